//! A log's files on disk: the live one, and its rotations beside it or in logrotate's `olddir`.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::file::DiskFile;
use super::folders::{Folders, LogFolder};
use super::{stamp_of, target_of};
use crate::model::rotation::{Age, Rotation};
use crate::tail::follow::files::{FileId, FileRole, Listed, Rotations};

/// A link's earlier targets are listed too, since they may not have been read to their end.
const TARGETS: usize = 3;
/// How far below a log's folder its rotations are looked for, and in how many folders.
pub const OLDDIR_DEPTH: usize = 3;
const MOST_FOLDERS: usize = 1000;

pub struct DiskRotations {
    path: PathBuf,
    /// What the path has resolved to, the latest last.
    targets: Vec<LinkTarget>,
    folders: Folders,
    /// The name of the last file in the last listing.
    newest: Option<PathBuf>,
}

impl DiskRotations {
    pub fn new(path: PathBuf, targets: Vec<PathBuf>, folders: Folders) -> Self {
        let targets = targets.into_iter().map(|path| LinkTarget::new(path, &folders)).collect();
        let mut family = Self { path, targets, folders, newest: None };
        family.resolve();
        family
    }

    pub fn targets(&self) -> impl Iterator<Item = &Path> {
        self.targets.iter().map(|target| target.path.as_path())
    }

    pub fn has_olddir(&self, folder: &Path) -> bool {
        self.targets.iter().any(|target| target.olddirs.contains(folder))
    }

    /// Whether nothing is left of the log, not even a link that leads nowhere.
    pub fn is_gone(&self) -> bool {
        self.newest.is_none() && self.path.symlink_metadata().is_err()
    }

    /// The paths that change when the log is written or rotated.
    pub fn paths_to_watch(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.path.clone()];
        paths.extend(self.newest.clone().filter(|newest| *newest != self.path));
        for target in &self.targets {
            paths.push(target.folder().into());
            paths.extend(target.olddirs.iter().cloned());
        }
        paths
    }

    fn resolve(&mut self) {
        let path = match target_of(&self.path) {
            Some(path) => path,
            None if self.targets.is_empty() => self.path.clone(),
            None => return,
        };
        if self.targets.last().is_none_or(|latest| latest.path != path) {
            self.targets.retain(|earlier| earlier.path != path);
            self.targets.push(LinkTarget::new(path, &self.folders));
            self.targets.drain(..self.targets.len().saturating_sub(TARGETS));
        }
    }
}

impl Rotations for DiskRotations {
    type File = DiskFile;

    fn list(&mut self) -> io::Result<Vec<Listed>> {
        self.resolve();
        let mut listing: Vec<Listed> = Vec::new();
        for target in &self.targets {
            let files = match target.list(&self.folders) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
                files => files?,
            };
            // One target may be a rotation of another.
            listing.retain(|earlier| files.iter().all(|file| file.name != earlier.name));
            for earlier in listing.iter_mut().filter(|earlier| earlier.is_live()) {
                earlier.role = FileRole::Rotated;
            }
            listing.extend(files);
        }
        self.newest = listing.last().map(|listed| listed.name.clone().into());
        Ok(listing)
    }

    fn search(&mut self) {
        for target in &mut self.targets {
            target.find_olddirs(&self.folders);
        }
    }

    fn open(&mut self, name: &str, id: FileId) -> io::Result<DiskFile> {
        DiskFile::open(name, id)
    }
}

/// A live path, and the folders that hold its rotations.
struct LinkTarget {
    path: PathBuf,
    olddirs: BTreeSet<PathBuf>,
    /// Folders that have held a live file of the same name, which is another server's log.
    foreign: BTreeSet<PathBuf>,
}

impl LinkTarget {
    fn new(path: PathBuf, folders: &Folders) -> Self {
        let mut target = Self { path, olddirs: BTreeSet::new(), foreign: BTreeSet::new() };
        target.find_olddirs(folders);
        target
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn live_name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// An `olddir` holds rotations of our name, and no log of that name that they could be from.
    fn find_olddirs(&mut self, folders: &Folders) {
        self.olddirs.clear();
        let Ok(home) = folders.read(self.folder()) else { return };
        let live_name = self.live_name().to_owned();
        // Where no file has the bare name, `api-20240102.log` is as live as a file gets.
        let may_be_dated_log = |folder: &LogFolder| {
            !home.has(&live_name) && folder.names_of(&live_name).any(|name| name.ends_with(".log"))
        };
        let mut queue: VecDeque<_> =
            home.listing.subfolders.iter().map(|name| (self.folder().join(name), 1)).collect();
        for _ in 0..MOST_FOLDERS {
            let Some((path, depth)) = queue.pop_front() else { break };
            let Ok(folder) = folders.read(&path) else { continue };
            if folder.names_of(&live_name).any(|name| Rotation::of(name).age == Age::Live) {
                self.foreign.insert(path.clone());
            }
            if self.foreign.contains(&path) || may_be_dated_log(&folder) {
                continue;
            }
            if depth < OLDDIR_DEPTH {
                queue.extend(
                    folder.listing.subfolders.iter().map(|name| (path.join(name), depth + 1)),
                );
            }
            if folder.names_of(&live_name).next().is_some() {
                self.olddirs.insert(path);
            }
        }
    }

    /// Oldest first.
    fn list(&self, folders: &Folders) -> io::Result<Vec<Listed>> {
        let mut files = self.rotations_in(self.folder(), folders)?;
        for olddir in &self.olddirs {
            // The next search will drop an `olddir` that is gone or closed to us.
            files.extend(self.rotations_in(olddir, folders).unwrap_or_default());
        }
        files.sort_by(|one, other| one.order().cmp(&other.order()));
        // While a file is being compressed, its plain form is the whole one. An older twin is another file.
        files.dedup_by(|later, earlier| {
            later.listed.role == FileRole::Compressed
                && later.listed.name.starts_with(&earlier.listed.name)
                && later.age == earlier.age
        });
        let mut listing: Vec<Listed> = files.into_iter().map(|file| file.listed).collect();
        listing.extend(listed(&self.path, FileRole::Live));
        Ok(listing)
    }

    fn rotations_in(&self, path: &Path, folders: &Folders) -> io::Result<Vec<Aged>> {
        let aged = |name: &str| {
            let Rotation { age, is_compressed, .. } = Rotation::of(name);
            let role = if is_compressed { FileRole::Compressed } else { FileRole::Rotated };
            Some(Aged { age, listed: listed(&path.join(name), role)? })
        };
        let folder = folders.read(path)?;
        let names = folder.names_of(self.live_name()).filter(|&name| name != self.live_name());
        Ok(names.filter_map(aged).collect())
    }
}

struct Aged {
    age: Age,
    listed: Listed,
}

impl Aged {
    fn order(&self) -> impl Ord {
        (&self.age, self.listed.stamp.second(), self.listed.role, &self.listed.name)
    }
}

fn listed(path: &Path, role: FileRole) -> Option<Listed> {
    let found = fs::metadata(path).ok().filter(Metadata::is_file)?;
    Some(Listed { name: path.to_string_lossy().into_owned(), stamp: stamp_of(&found), role })
}
