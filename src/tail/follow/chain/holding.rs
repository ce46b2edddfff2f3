//! Which files stay open. An open file can be read after it is deleted, but it takes a descriptor
//! and keeps its disk space from being freed.

use std::time::Duration;

use super::Chain;
use super::link::{Link, Loss, MOST_OPEN_FILES, Whereabouts};
use crate::tail::follow::files::{FileContent, Listed, Rotations};

/// How long an old file is watched for late writes, or remembered.
const GRACE: Duration = Duration::from_secs(30);
/// With no newer file, a deleted one's writer may well still be there.
const LAST_FILE_GRACE: Duration = Duration::from_hours(1);
const MOST_DELETED_BYTES: u64 = 1 << 30;

impl<A: Rotations> Chain<A> {
    /// Sets how many files may stay open. With none at all, each is open only while it is read.
    pub fn allow(&mut self, files: usize, now: Duration) {
        self.allowance = files.min(MOST_OPEN_FILES);
        self.keep_to_allowance(now);
    }

    /// Whether the file that is being read is one too many.
    pub fn is_over_allowance(&self) -> bool {
        self.links.iter().filter(|link| link.is_open()).count() > self.allowance
    }

    /// Notes which files have been renamed, and which have left the listing.
    pub(super) fn note_whereabouts(&mut self, listing: &[Listed], now: Duration) {
        let count = self.links.len();
        for (index, link) in self.links.iter_mut().enumerate() {
            let listed = listing.iter().find(|listed| link.is(listed));
            if let Some(listed) = listed {
                link.saved.name.clone_from(&listed.name);
            }
            match (&mut link.whereabouts, listed) {
                (Whereabouts::Open { stamp, deleted, .. }, Some(listed)) => {
                    *stamp = listed.stamp;
                    *deleted = None;
                }
                (Whereabouts::Open { deleted, .. }, None) => *deleted = deleted.or(Some(now)),
                (Whereabouts::Closed { .. }, None) => {
                    // The last file may have grown since it was closed.
                    if index + 1 == count && !link.saved.precedes_gap {
                        link.seek(Loss::Missing);
                    } else {
                        link.lose(now);
                    }
                    self.copies.clear();
                }
                _ => {}
            }
        }
    }

    /// Closes the files that are done with, and the oldest deleted ones if they take too much space.
    pub(super) fn let_go(&mut self, now: Duration) {
        let mut deleted_bytes: u64 = 0;
        for index in (0..self.links.len()).rev() {
            let is_last = index + 1 == self.links.len();
            let link = &self.links[index];
            let Whereabouts::Open { deleted, .. } = link.whereabouts else { continue };
            if deleted.is_some() {
                deleted_bytes = deleted_bytes.saturating_add(link.saved.fingerprint.length);
            }
            let grace = if is_last { LAST_FILE_GRACE } else { GRACE };
            let is_quiet = deleted.max(link.grew).is_none_or(|event| now - event > grace);
            // A late write to a listed file changes its stamp, and it is then found again.
            let is_done = link.unread() == 0 && is_quiet && (deleted.is_some() || !is_last);
            let is_too_much = deleted.is_some() && !is_last && deleted_bytes > MOST_DELETED_BYTES;
            if is_done || is_too_much {
                self.close(index, now);
            }
        }
    }

    /// Closes first what can be opened again, and of that what will be deleted last.
    pub(super) fn keep_to_allowance(&mut self, now: Duration) {
        if !self.is_over_allowance() {
            return;
        }
        let last = self.links.len() - 1;
        let being_read = self.next_link().filter(|_| self.is_being_read);
        let (deleted, mut to_close): (Vec<usize>, Vec<usize>) = (0..=last)
            .filter(|&index| self.links[index].is_open() && Some(index) != being_read)
            .partition(|&index| self.links[index].is_deleted());
        let live = to_close.pop_if(|index| *index == last);
        to_close.reverse();
        to_close.extend(live);
        to_close.extend(deleted);
        to_close.truncate(to_close.len().saturating_sub(self.allowance));
        for index in to_close {
            self.close(index, now);
        }
    }

    fn close(&mut self, index: usize, now: Duration) {
        self.links[index].close(now);
        // A copy may now be all that is left of it.
        if !self.links[index].is_closed() {
            self.copies.clear();
        }
    }

    /// Returns whether the link is open. If not, the next look finds its file, or says what is wrong.
    pub(super) fn reopen(&mut self, index: usize) -> bool {
        let link = &mut self.links[index];
        if let Whereabouts::Closed { stamp } = link.whereabouts {
            if let Ok(mut file) = self.family.open(&link.saved.name, stamp.id)
                && matches!(link.saved.fingerprint.is_true_of(&mut file), Ok(true))
            {
                link.open(file, stamp);
            } else {
                link.seek(Loss::Missing);
                self.copies.clear();
            }
        }
        link.is_open()
    }

    /// Only after a whole look: until then, a link may just not have met its file.
    pub(super) fn forget_the_gone(&mut self, now: Duration) {
        // Nothing will finish what the last file of a lane left unfinished.
        for lane in self.links.chunk_by_mut(|one, other| one.lane == other.lane) {
            if let Some(last) = lane.last_mut().filter(|last| is_long_gone(last, now)) {
                last.is_break_due |= !last.is_delivered();
            }
        }
        self.links
            .retain(|link| !is_long_gone(link, now) || link.is_break_due || !link.is_delivered());
        self.handed_out.retain(|lane, _| self.links.iter().any(|link| link.lane == *lane));
    }
}

fn is_long_gone<F: FileContent>(link: &Link<F>, now: Duration) -> bool {
    matches!(link.whereabouts, Whereabouts::Gone { since } if now - since > GRACE)
}
