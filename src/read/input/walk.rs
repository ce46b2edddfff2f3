//! The one walk through folders, for the commands that read logs and for the one that follows them.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use glob::{Pattern, PatternError};

/// A glob taken apart: the way to some folders, and the names that are wanted there.
pub struct Route {
    pub steps: Vec<Step>,
    pub file: Pattern,
}

pub enum Step {
    Into(OsString),
    Matching(Pattern),
    /// `**`
    AnyDepth,
}

/// What a folder holds. Pipes and devices are left out.
#[derive(Default)]
pub struct Folder {
    pub subfolders: Vec<OsString>,
    pub files: Vec<OsString>,
    pub links: Vec<OsString>,
}

impl Folder {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut folder = Self::default();
        for entry in fs::read_dir(or_here(path))? {
            let entry = entry?;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folder.subfolders.push(entry.file_name()),
                Ok(kind) if kind.is_file() => folder.files.push(entry.file_name()),
                Ok(kind) if kind.is_symlink() => folder.links.push(entry.file_name()),
                _ => {}
            }
        }
        folder.subfolders.sort();
        folder.links.sort();
        Ok(folder)
    }
}

impl Route {
    pub fn of(glob: &str) -> Result<Self, PatternError> {
        let mut path = PathBuf::from(glob);
        if path.ends_with("**") {
            path.push("*");
        }
        let file = Pattern::new(&path.file_name().unwrap_or_default().to_string_lossy())?;
        let folders = path.parent().into_iter().flat_map(Path::components);
        Ok(Self { steps: folders.map(step).collect::<Result<_, _>>()?, file })
    }

    /// The folders at its end, each once. `read` lists a folder, and notes why if it cannot.
    pub fn folders<F: AsRef<Folder>>(
        &self,
        mut read: impl FnMut(&Path) -> Option<F>,
    ) -> Vec<(PathBuf, F)> {
        let (mut found, mut visited) = (Vec::new(), HashSet::new());
        // Each place has the number of steps that led to it, and the folder at which `**` began.
        // Links wait at the back, so that a folder is first reached by its own name.
        let mut places = VecDeque::from([(PathBuf::new(), 0, None)]);
        while let Some((path, steps, mut root)) = places.pop_front() {
            let step = self.steps.get(steps);
            if let Some(Step::Into(name)) = step {
                places.push_front((path.join(name), steps + 1, root));
                continue;
            }
            let Some(folder) = read(&path) else { continue };
            let real_path = fs::canonicalize(or_here(&path)).unwrap_or_else(|_| path.clone());
            if !visited.insert((real_path.clone(), steps)) {
                continue;
            }
            let (pattern, next) = match step {
                Some(Step::Matching(pattern)) => (Some(pattern), steps + 1),
                Some(Step::AnyDepth) => {
                    root.get_or_insert(real_path);
                    (None, steps)
                }
                Some(Step::Into(_)) | None => {
                    found.push((path, folder));
                    continue;
                }
            };
            let matching = |names: &[OsString]| -> Vec<PathBuf> {
                let fits =
                    |name: &&OsString| pattern.is_none_or(|it| it.matches(&name.to_string_lossy()));
                names.iter().filter(fits).map(|name| path.join(name)).collect()
            };
            // A link to a folder that holds the root would lead far beyond what was asked for.
            let holds_root = |it: PathBuf| root.as_ref().is_some_and(|root| root.starts_with(it));
            let leads_on =
                |it: &PathBuf| it.is_dir() && !fs::canonicalize(it).is_ok_and(holds_root);
            for subfolder in matching(&folder.as_ref().subfolders) {
                places.push_front((subfolder, next, root.clone()));
            }
            let links = matching(&folder.as_ref().links).into_iter().filter(leads_on);
            places.extend(links.map(|link| (link, next, root.clone())));
            if pattern.is_none() {
                places.push_front((path, steps + 1, root));
            }
        }
        found
    }
}

fn step(component: Component<'_>) -> Result<Step, PatternError> {
    let text = component.as_os_str().to_string_lossy();
    Ok(match component {
        Component::Normal(_) if text == "**" => Step::AnyDepth,
        Component::Normal(_) if text.contains(['*', '?', '[']) => {
            Step::Matching(Pattern::new(&text)?)
        }
        _ => Step::Into(component.as_os_str().into()),
    })
}

fn or_here(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// Whether the error says only that there is no such folder, which a glob may well meet.
pub fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
