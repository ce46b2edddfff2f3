//! Takes up the logs that the patterns lead to, each once, by whatever ways it is reached.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Followed, Logs, News};
use crate::tail::follow::chain::{Chain, Start};
use crate::tail::follow::disk::{
    DiskRotations, FoundLogs, OLDDIR_DEPTH, Watch, destination_of, target_of,
};
use crate::tail::follow::files::Rotations;
use crate::tail::follow::state::SavedLog;

/// The name of the followed log that each live path belongs to.
type Owners = HashMap<PathBuf, String>;

impl Logs {
    pub(super) fn find(&mut self, now: Duration, start: Start) {
        let is_followed = |path: &Path| self.followed.contains_key(&*path.to_string_lossy());
        let FoundLogs { logs: mut found, dangling, unreadable_folders, archives, mut watched } =
            FoundLogs::of(&self.patterns, &self.folders, &is_followed);
        found.retain(|path| !is_followed(path));
        let new_archives = archives.iter().filter(|&path| !self.archives.contains(path));
        self.news.extend(new_archives.map(|path| News::Archive(path.display().to_string())));
        self.archives = archives.into_iter().collect();
        // A file's own name is taken before a link's, and a log before its `olddir`.
        found.sort_by_cached_key(|path| (path.is_symlink(), path.components().count()));

        let mut owners = self.owners();
        for path in self.saved_paths().into_iter().chain(found) {
            self.follow(path, &mut owners, now, start);
        }
        self.drop_olddirs(&owners);
        self.share_descriptors(now);

        self.unreadable_folders = unreadable_folders.len();
        for folder in unreadable_folders {
            self.note_fault(folder.path.display().to_string(), &folder.cause);
        }
        watched.extend(dangling.iter().map(|link| link.path.clone()));
        self.dangling.update(dangling, |destination| owners.contains_key(destination), now);
        self.watch.renew(watched, now);
        self.folders.forget_unused();
    }

    fn owners(&self) -> Owners {
        let mut owners = Owners::new();
        for (name, followed) in &self.followed {
            let targets = followed.chain.family.targets();
            owners.extend(targets.map(|target| (target.into(), name.clone())));
        }
        owners
    }

    /// A saved log whose files are all gone must be looked at too, to report the gap.
    fn saved_paths(&self) -> Vec<PathBuf> {
        let is_covered = |log: &&SavedLog| {
            let mut names = log.files.iter().map(|file| &file.name).chain([&log.path]);
            names.any(|name| self.patterns.covers(name.as_ref()))
        };
        self.dormant.values().filter(is_covered).map(|log| log.path.clone().into()).collect()
    }

    fn follow(&mut self, path: PathBuf, owners: &mut Owners, now: Duration, start: Start) {
        let name = path.to_string_lossy().into_owned();
        let target = target_of(&path).unwrap_or_else(|| destination_of(&path));
        if self.followed.contains_key(&name)
            || owners.contains_key(&target)
            || self.is_in_an_olddir(&target, owners)
        {
            return;
        }
        let SavedLog { targets, files, unreadable, .. } =
            self.dormant.remove(&name).unwrap_or_default();
        // The link may have led to other files meanwhile, and nothing shows which.
        if let Some(last) = targets.last()
            && Path::new(last) != target
            && path.is_symlink()
            && path.exists()
        {
            self.news.push(News::Moved { link: name.clone(), from: last.clone() });
        }
        let targets = targets.into_iter().map(PathBuf::from).collect();
        let family = DiskRotations::new(path, targets, self.folders.clone());
        owners.extend(family.targets().map(|target| (target.into(), name.clone())));
        owners.insert(target, name.clone());
        let chain = Chain::new(family, files, start, now).with_unreadable(unreadable);
        let followed = Followed { chain, watch: Watch::default(), is_failing: false };
        self.followed.insert(name.clone(), followed);
        self.news.push(News::Found(name));
    }

    /// Whether the rotations that suggest a log at `target` belong to one in a folder above.
    fn is_in_an_olddir(&mut self, target: &Path, owners: &Owners) -> bool {
        let (Some(folder), Some(live_name)) = (target.parent(), target.file_name()) else {
            return false;
        };
        folder.ancestors().skip(1).take(OLDDIR_DEPTH).any(|above| {
            let owner = owners.get(&above.join(live_name));
            let Some(owner) = owner.and_then(|name| self.followed.get_mut(name)) else {
                return false;
            };
            let family = &mut owner.chain.family;
            if !family.has_olddir(folder) && !target.exists() {
                family.search();
            }
            family.has_olddir(folder) && !target.exists()
        })
    }

    /// An `olddir` passes for a log of its own until the log above it appears.
    fn drop_olddirs(&mut self, owners: &Owners) {
        for (target, name) in owners {
            let has_no_other_target =
                |followed: &Followed| followed.chain.family.targets().count() == 1;
            if self.followed.get(name).is_some_and(has_no_other_target)
                && self.is_in_an_olddir(target, owners)
            {
                self.drop_log(name);
            }
        }
    }

    fn share_descriptors(&mut self, now: Duration) {
        let count = self.followed.len().max(1);
        let (each, left_over) = (self.descriptors / count, self.descriptors % count);
        for (index, followed) in self.followed.values_mut().enumerate() {
            let files = each + usize::from(index < left_over);
            followed.chain.allow(files, now);
        }
    }
}
