//! Files that are listed but cannot be opened. With no content to go by, they are known by their
//! stamps, so that one which goes unread is a gap.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::FileNotice;
use crate::tail::follow::files::{FileRole, FileStamp, Listed};

/// A file that could not be opened in this look.
pub struct OpenFailure {
    pub listed: Listed,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct UnreadableFile {
    listed: Listed,
    /// How many files were listed before it.
    place: usize,
    /// The bytes that are lost with it, and that no link counts.
    at_stake: u64,
    /// Each run says once that it cannot read it.
    #[serde(skip)]
    is_from_this_run: bool,
}

impl UnreadableFile {
    /// Files only grow and move towards the oldest. One that reuses an inode starts as the newest.
    fn is(&self, listed: &Listed, place: usize) -> bool {
        let (then, now) = (self.listed.stamp, listed.stamp);
        // A device may have another number after a reboot.
        let is_unchanged =
            (then.id.inode, then.size, then.modified) == (now.id.inode, now.size, now.modified);
        is_unchanged || (then.id == now.id && then.size <= now.size && place <= self.place)
    }
}

/// Whether `heir` may be the file's compressed form, or the copy made before it was truncated.
fn may_live_on_in(file: &Listed, heir: &Listed, listed_before: &BTreeSet<FileStamp>) -> bool {
    heir.stamp.second() >= file.stamp.second()
        && match (file.role, heir.role) {
            (FileRole::Live, FileRole::Rotated) => heir.stamp.size >= file.stamp.size,
            (FileRole::Live | FileRole::Rotated, FileRole::Compressed) => {
                !listed_before.contains(&heir.stamp)
            }
            _ => false,
        }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    files: Vec<UnreadableFile>,
    /// The whole listing that `files` are from.
    listed_before: BTreeSet<FileStamp>,
}

impl Unreadable {
    pub fn count(&self) -> usize {
        self.files.len()
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.at_stake).fold(0, u64::saturating_add)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.listed.name == name)
    }

    pub fn differ_from(&self, refusals: &[OpenFailure]) -> bool {
        let known = self.files.iter().map(|file| file.listed.stamp);
        !known.eq(refusals.iter().map(|refusal| refusal.listed.stamp))
    }

    /// Takes all the refusals of a whole look, and returns the files that are new among them.
    pub fn update(
        &mut self,
        refusals: Vec<OpenFailure>,
        listing: &[Listed],
        is_at_stake: impl Fn(&Listed) -> bool,
        notices: &mut Vec<FileNotice>,
    ) -> Vec<Listed> {
        let (still_there, vanished): (Vec<UnreadableFile>, Vec<UnreadableFile>) =
            std::mem::take(&mut self.files).into_iter().partition(|file| {
                listing.iter().enumerate().any(|(place, listed)| file.is(listed, place))
            });
        let mut heirs = HashSet::new();
        for UnreadableFile { listed, at_stake, .. } in vanished {
            let is_heir = |heir: &&Listed| {
                !heirs.contains(&heir.stamp) && may_live_on_in(&listed, heir, &self.listed_before)
            };
            if let Some(heir) = listing.iter().find(is_heir) {
                heirs.insert(heir.stamp);
            } else if at_stake > 0 {
                let bytes = (listed.role != FileRole::Compressed).then_some(at_stake);
                notices.push(FileNotice::Gap { file: listed.name, bytes });
            }
        }

        let mut new = Vec::new();
        for OpenFailure { listed, cause } in refusals {
            let place = listing.iter().take_while(|older| older.name != listed.name).count();
            let at_stake = if is_at_stake(&listed) { listed.stamp.size } else { 0 };
            let is_known = heirs.contains(&listed.stamp)
                || still_there.iter().any(|file| file.is_from_this_run && file.is(&listed, place));
            if !is_known {
                notices.push(FileNotice::Unreadable { file: listed.name.clone(), cause });
                new.push(listed.clone());
            }
            self.files.push(UnreadableFile { listed, place, at_stake, is_from_this_run: true });
        }
        self.listed_before.clear();
        if !self.files.is_empty() {
            self.listed_before.extend(listing.iter().map(|listed| listed.stamp));
        }
        new
    }
}
