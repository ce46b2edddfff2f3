//! Finds the logs that a pattern leads to.

use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::Pattern;

use super::file::unpacked_head;
use super::folders::{Folders, LogFile, LogFolder};
use crate::model::rotation::{Age, Rotation};
use crate::read::input::unpack::Format;
use crate::read::input::walk::is_absent;
use crate::tail::follow::patterns::Patterns;

pub struct Fault {
    pub path: PathBuf,
    pub cause: io::Error,
}

#[derive(Default)]
pub struct FoundLogs {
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

/// The logs that are there now.
pub fn live_paths(patterns: &Patterns) -> Vec<PathBuf> {
    FoundLogs::of(patterns, &Folders::default(), &|_| false).logs
}

impl FoundLogs {
    /// The content of a log that `is_followed` already is not looked at again.
    pub fn of(patterns: &Patterns, folders: &Folders, is_followed: &dyn Fn(&Path) -> bool) -> Self {
        let mut found = Self::default();
        let is_settled = |path: &Path| is_followed(path) || patterns.is_the_output(path);
        for (route, takes_any_text) in patterns.routes() {
            for (path, folder) in route.folders(|path| found.read(path, folders)) {
                let may_be_new_text = |log: &Path| takes_any_text && !is_settled(log);
                found.collect(&path, &folder, &route.file, &may_be_new_text);
            }
        }
        found.logs.sort();
        found.logs.dedup();
        found.watched.sort();
        found.watched.dedup();
        found
    }

    fn read(&mut self, path: &Path, folders: &Folders) -> Option<LogFolder> {
        self.watched.push(path.into());
        let cause = match folders.read(path) {
            Ok(folder) => return Some(folder),
            Err(cause) => cause,
        };
        let is_absent = is_absent(&cause);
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
        folder: &LogFolder,
        wanted: &Pattern,
        may_be_new_text: &dyn Fn(&Path) -> bool,
    ) {
        for (live_name, entries) in folder.logs.iter() {
            let is_log_wanted = wanted.matches(live_name);
            // The kubelet compresses by way of a `.tmp` file.
            for entry in entries.iter().filter(|entry| !entry.name.ends_with(".tmp")) {
                let is_wanted = wanted.matches(&entry.name);
                let is_own_log = is_wanted && !is_rotation(entry, live_name, folder);
                let log = path.join(if is_own_log { &entry.name } else { live_name });
                let is_a_log = if is_wanted || is_log_wanted {
                    self.leads_to_a_file(path, entry)
                } else {
                    may_be_new_text(&log) && self.holds_text(path.join(&entry.name))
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

    fn leads_to_a_file(&mut self, folder: &Path, entry: &LogFile) -> bool {
        if !entry.is_link {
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
fn is_rotation(entry: &LogFile, live_name: &str, folder: &LogFolder) -> bool {
    let is_dated = matches!(Rotation::of(&entry.name).age, Age::Dated(..));
    (is_dated && !entry.is_link)
        || folder.has(live_name)
        || (live_name.ends_with(".log") && !entry.name.ends_with(".log"))
}
