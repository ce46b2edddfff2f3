//! Which files the user's paths, folders and globs lead to.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::{Input, InputError, rotation};

pub struct Found {
    pub path: PathBuf,
    /// The user named this very file, so it is read even if it does not look like a log.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Listing {
    /// Each file once. A log's rotated files come together, oldest first.
    pub files: Vec<Found>,
    pub errors: Vec<InputError>,
}

impl Listing {
    pub fn of(inputs: &[Input]) -> Self {
        let mut listing = Self::default();
        for input in inputs {
            match input {
                Input::Path(path) if path.is_dir() => listing.add_below(path, |_| true),
                Input::Path(path) => match as_glob(path) {
                    Some(glob) => listing.add_glob(glob),
                    None => listing.files.push(Found { path: path.clone(), is_named: true }),
                },
                Input::Stdin => {}
            }
        }
        let mut seen = HashSet::new();
        listing.files.retain(|file| {
            seen.insert(fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone()))
        });
        listing.files = rotation::gather(listing.files, |file| &file.path);
        listing
    }

    /// Adds the files at or below `root` that `is_wanted` takes, by their path from there.
    fn add_below(&mut self, root: &Path, is_wanted: impl Fn(&Path) -> bool) {
        // Links may lead to one folder by many ways, or to one that holds the root.
        let real_root = fs::canonicalize(root).unwrap_or_default();
        let mut entered: HashSet<PathBuf> = real_root.ancestors().map(PathBuf::from).collect();
        let mut folders = VecDeque::from([root.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            for entry in WalkDir::new(folder).sort_by_file_name() {
                match entry {
                    Ok(link)
                        if link.depth() > 0 && link.path_is_symlink() && link.path().is_dir() =>
                    {
                        let is_new =
                            fs::canonicalize(link.path()).is_ok_and(|it| entered.insert(it));
                        folders.extend(is_new.then(|| link.into_path()));
                    }
                    Ok(entry) if entry.path().strip_prefix(root).is_ok_and(&is_wanted) => {
                        self.add_entry(entry.into_path());
                    }
                    Ok(_) => {}
                    Err(error) => {
                        let path = error.path().unwrap_or(root).to_owned();
                        self.fail(&path, error.into());
                    }
                }
            }
        }
    }

    /// Follows links to files, as in /var/log/containers. Leaves out pipes and devices.
    fn add_entry(&mut self, path: PathBuf) {
        match fs::metadata(&path) {
            Ok(found) if found.is_file() => self.files.push(Found { path, is_named: false }),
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

    fn add_glob(&mut self, glob: &str) {
        let before = self.files.len() + self.errors.len();
        if let Err(error) = self.add_matches(glob) {
            self.fail(glob.as_ref(), io::Error::other(error));
        } else if self.files.len() + self.errors.len() == before {
            self.fail(glob.as_ref(), io::Error::new(io::ErrorKind::NotFound, "no file matches"));
        }
    }

    /// From `**` on, the folders are walked here: the glob crate would follow links that loop.
    fn add_matches(&mut self, glob: &str) -> Result<(), glob::PatternError> {
        Pattern::new(glob)?;
        let (roots, below) = match glob.find("**") {
            None => (glob, "**"),
            Some(0) => (".", glob),
            Some(at) => glob.split_at(at),
        };
        let below = Pattern::new(below.trim_end_matches('/'))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let is_wanted =
            |path: &Path| path.ancestors().any(|part| below.matches_path_with(part, options));
        for root in glob::glob(roots)? {
            match root {
                Ok(root) => self.add_below(&root, is_wanted),
                Err(error) => {
                    let path = error.path().to_owned();
                    self.fail(&path, error.into());
                }
            }
        }
        Ok(())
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
