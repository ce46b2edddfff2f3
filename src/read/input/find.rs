//! Which files the user's paths, folders and globs lead to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::Pattern;

use super::walk::{Folder, Route, Step, is_absent};
use super::{Input, InputError};
use crate::model::rotation;

pub struct FoundFile {
    pub path: PathBuf,
    /// The user named this very file, so it is read even if it does not look like a log.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Listing {
    /// Each file once. A log's rotated files come together, oldest first.
    pub files: Vec<FoundFile>,
    pub errors: Vec<InputError>,
}

impl Listing {
    pub fn of(inputs: &[Input]) -> Self {
        let mut listing = Self::default();
        for input in inputs {
            match input {
                Input::Path(path) if path.is_dir() => {
                    let steps = vec![Step::Into(path.into()), Step::AnyDepth];
                    let file = Pattern::new("*").expect("the pattern is a constant");
                    listing.add_routes(&[Route { steps, file }]);
                }
                Input::Path(path) => match as_glob(path) {
                    Some(glob) => listing.add_glob(glob),
                    None => listing.files.push(FoundFile { path: path.clone(), is_named: true }),
                },
                Input::Stdin => {}
            }
        }
        // Two routes may meet one folder that cannot be read.
        listing.errors.dedup_by(|one, other| one.name == other.name);
        let mut seen = HashSet::new();
        listing.files.retain(|file| {
            seen.insert(fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone()))
        });
        listing.files = rotation::gather(listing.files, |file| &file.path);
        listing
    }

    /// Adds the files that the routes lead to, in the order of their paths.
    fn add_routes(&mut self, routes: &[Route]) {
        let mut paths = Vec::new();
        for route in routes {
            let read = |path: &Path| match Folder::read(path) {
                Ok(folder) => Some(Box::new(folder)),
                Err(cause) if is_absent(&cause) => None,
                // A folder that may be entered but not listed still gives up a file by its name.
                Err(_) if path.join(route.file.as_str()).is_file() => Some(Box::new(Folder {
                    files: vec![route.file.as_str().into()],
                    ..Folder::default()
                })),
                Err(cause) => {
                    self.fail(path, cause);
                    None
                }
            };
            for (path, folder) in route.folders(read) {
                let names = folder.files.iter().chain(&folder.links);
                let wanted = names.filter(|name| route.file.matches(&name.to_string_lossy()));
                paths.extend(wanted.map(|name| path.join(name)));
            }
        }
        paths.sort();
        paths.dedup();
        paths.into_iter().for_each(|path| self.add_entry(path));
    }

    /// Follows links to files, as in /var/log/containers. Leaves out pipes and devices.
    fn add_entry(&mut self, path: PathBuf) {
        match fs::metadata(&path) {
            Ok(found) if found.is_file() => self.files.push(FoundFile { path, is_named: false }),
            Err(error) if is_named_like_a_log(&path) => {
                let cause = match fs::read_link(&path) {
                    Ok(to) => {
                        io::Error::other(format!("it is a link to {}: {error}", to.display()))
                    }
                    Err(_) => error,
                };
                self.fail(&path, cause);
            }
            _ => {}
        }
    }

    /// A folder that matches stands for all that is below it.
    fn add_glob(&mut self, glob: &str) {
        let before = self.files.len() + self.errors.len();
        let plain = glob.trim_start_matches("./");
        let from_here = if plain.starts_with("**") { format!("./{plain}") } else { plain.into() };
        let names_folders = ["/", "/.", "/.."].iter().any(|end| glob.ends_with(end));
        let globs = [format!("{from_here}/**"), from_here];
        let routes = globs.iter().take(if names_folders { 1 } else { 2 }).map(|it| Route::of(it));
        match Pattern::new(glob).and_then(|_| routes.collect::<Result<Vec<_>, _>>()) {
            Ok(routes) => self.add_routes(&routes),
            Err(error) => self.fail(glob.as_ref(), io::Error::other(error)),
        }
        if self.files.len() + self.errors.len() == before {
            self.fail(glob.as_ref(), io::Error::new(io::ErrorKind::NotFound, "no file matches"));
        }
    }

    fn fail(&mut self, path: &Path, cause: io::Error) {
        self.errors.push(InputError { name: path.display().to_string(), cause });
    }
}

/// A link that leads nowhere has only its name to go by, and most, like `/var/log/README`, are no loss.
fn is_named_like_a_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".log", ".json", ".INFO"].iter().any(|mark| name.contains(mark))
}

/// A file whose name only looks like a glob is that file.
fn as_glob(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists())
}

impl FoundFile {
    /// Its size on disk. A pipe has none.
    pub fn bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |found| found.len())
    }
}
