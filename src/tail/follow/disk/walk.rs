//! Finds the logs that a pattern leads to.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::file::unpacked_head;
use super::folders::{Entry, Folder, Folders, Kind};
use crate::read::input::rotation::{Age, Rotation};
use crate::read::input::unpack::Format;
use crate::tail::follow::patterns::{Patterns, Route, Step};

pub struct Fault {
    pub path: PathBuf,
    pub cause: io::Error,
}

#[derive(Default)]
pub struct Walk {
    /// The live path of each log that has a matching file, or only rotations just now.
    pub logs: Vec<PathBuf>,
    /// Matching links that lead to nothing we can reach.
    pub dangling: Vec<Fault>,
    pub unreadable_folders: Vec<Fault>,
    /// Archives in a folder. They do not grow, so they are for `replay`.
    pub archives: Vec<PathBuf>,
    /// Another walk finds the same until one of these folders or empty files changes.
    pub watched: Vec<PathBuf>,
}

/// A folder, and how many steps of the route have led to it.
struct Stop {
    path: PathBuf,
    steps: usize,
}

impl Walk {
    /// The content of a log that `is_followed` already is not looked at again.
    pub fn of(patterns: &Patterns, folders: &Folders, is_followed: &dyn Fn(&Path) -> bool) -> Self {
        let mut walk = Self::default();
        let is_settled = |path: &Path| is_followed(path) || patterns.is_the_output(path);
        for route in patterns.routes() {
            walk.follow(&route, folders, &is_settled);
        }
        walk.logs.sort();
        walk.logs.dedup();
        walk.watched.sort();
        walk.watched.dedup();
        walk
    }

    fn follow(&mut self, route: &Route, folders: &Folders, is_settled: &dyn Fn(&Path) -> bool) {
        let mut visited = HashSet::new();
        // Links wait at the back, so that a folder is first reached by its own name.
        let mut stops = VecDeque::from([Stop { path: PathBuf::new(), steps: 0 }]);
        while let Some(Stop { path, steps }) = stops.pop_front() {
            let step = route.steps.get(steps);
            if let Some(Step::Into(name)) = step {
                stops.push_front(Stop { path: path.join(name), steps: steps + 1 });
                continue;
            }
            let Some(folder) = self.read(&path, folders) else { continue };
            if !visited.insert((folder.id, steps)) {
                continue;
            }
            let below = |name: &str, steps| Stop { path: path.join(name), steps };
            match step {
                Some(Step::Matching(pattern)) => {
                    for name in folder.subfolders.iter().filter(|name| pattern.matches(name)) {
                        stops.push_front(below(name, steps + 1));
                    }
                    let links = folder.links().filter(|name| pattern.matches(name));
                    let links = links.map(|name| below(name, steps + 1));
                    stops.extend(links.filter(|link| link.path.is_dir()));
                }
                Some(Step::AnyDepth) => {
                    for name in &folder.subfolders {
                        stops.push_front(below(name, steps));
                    }
                    let links = folder.links().map(|name| below(name, steps));
                    stops.extend(links.filter(|link| leads_elsewhere(&link.path, &path)));
                    stops.push_front(Stop { path, steps: steps + 1 });
                }
                Some(Step::Into(_)) | None => self.collect(&path, &folder, route, is_settled),
            }
        }
    }

    fn read(&mut self, path: &Path, folders: &Folders) -> Option<std::rc::Rc<Folder>> {
        self.watched.push(path.into());
        let cause = match folders.read(path) {
            Ok(folder) => return Some(folder),
            Err(cause) => cause,
        };
        let is_absent =
            matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
        let fault = Fault { path: path.into(), cause };
        if path.is_symlink() && !path.exists() {
            self.dangling.push(fault);
        } else if !is_absent {
            self.unreadable_folders.push(fault);
        }
        None
    }

    fn collect(
        &mut self,
        path: &Path,
        folder: &Folder,
        route: &Route,
        is_settled: &dyn Fn(&Path) -> bool,
    ) {
        for (live_name, entries) in &folder.logs {
            let is_log_wanted = route.file.matches(live_name);
            // The kubelet compresses by way of a `.tmp` file.
            for entry in entries.iter().filter(|entry| !entry.name.ends_with(".tmp")) {
                let is_wanted = route.file.matches(&entry.name);
                let is_own_log = is_wanted && !is_rotation(entry, live_name, folder);
                let log = path.join(if is_own_log { &entry.name } else { live_name });
                let is_a_log = if is_wanted || is_log_wanted {
                    self.leads_to_a_file(path, entry)
                } else {
                    route.takes_any_text
                        && !is_settled(&log)
                        && self.holds_text(path.join(&entry.name))
                };
                self.logs.extend(is_a_log.then_some(log));
            }
        }
    }

    fn holds_text(&mut self, path: PathBuf) -> bool {
        // Opening a pipe would wait for its writer.
        if !path.is_file() {
            return false;
        }
        match unpacked_head(&path) {
            // It may well be a log, and following it is what reports that it cannot be read.
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => return true,
            Ok(head) if !head.is_empty() => match Format::of(&head) {
                Format::Text => return true,
                Format::Zip | Format::Tar => self.archives.push(path),
                Format::Compressed(_) | Format::OwnOutput | Format::Binary => {}
            },
            // It is empty, or is still being compressed.
            Ok(_) | Err(_) => self.watched.push(path),
        }
        false
    }

    fn leads_to_a_file(&mut self, folder: &Path, entry: &Entry) -> bool {
        if entry.kind == Kind::File {
            return true;
        }
        let path = folder.join(&entry.name);
        match fs::metadata(&path) {
            Ok(found) => found.is_file(),
            Err(cause) => {
                self.dangling.push(Fault { path, cause });
                false
            }
        }
    }
}

/// `cp.1` may be a rotation of `cp`, or a server's name.
fn is_rotation(entry: &Entry, live_name: &str, folder: &Folder) -> bool {
    let is_dated = matches!(Rotation::of(&entry.name).age, Age::Dated(..));
    (is_dated && entry.kind == Kind::File)
        || folder.has(live_name)
        || (live_name.ends_with(".log") && !entry.name.ends_with(".log"))
}

/// Whether `link` is a folder, and not one that `folder` lies in: that would be a loop.
fn leads_elsewhere(link: &Path, folder: &Path) -> bool {
    link.is_dir()
        && matches!(
            (fs::canonicalize(link), fs::canonicalize(folder)),
            (Ok(target), Ok(here)) if !here.starts_with(&target)
        )
}
