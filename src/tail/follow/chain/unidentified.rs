//! Works out which link a file is, by its content.
//!
//! A restart, a truncation and a compression are all the same case: a link has no open file, and
//! some listed file has its content. In doubt a file is read again: a repeat is cheaper than a hole.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::link::{Link, Loss, Whereabouts};
use super::unreadable::OpenFailure;
use super::{Chain, FileNotice, SavedFile, Start};
use crate::tail::follow::files::{FileContent, Listed, Rotations};
use crate::tail::follow::fingerprint::{Fingerprint, Likeness};

/// A file this short may start like another by chance.
const TELLING_BYTES: u64 = 32;
/// How many files are opened at a time to be identified, over and above the allowance.
const FEWEST_AT_A_TIME: usize = 2;
const MOST_AT_A_TIME: usize = 16;
/// How much one look may unpack to identify files. The rest waits for the next look.
pub const MOST_UNPACKED_BYTES: u64 = 64 << 20;

/// A listed file that no link is known to be.
pub struct Unidentified<F> {
    pub listed: Listed,
    file: F,
    print: Fingerprint,
}

impl<F: FileContent> Unidentified<F> {
    /// A live file may be truncated at any time, and what was learned of it is then false.
    pub fn is_intact(&mut self) -> io::Result<bool> {
        Ok(!self.listed.is_live() || self.print.is_true_of(&mut self.file)?)
    }

    fn repeats(&self, print: &Fingerprint, file: &mut F) -> io::Result<bool> {
        Ok(match self.print.compare(print, file)? {
            Likeness::Same => true,
            Likeness::Longer => self.print.length >= TELLING_BYTES,
            // The open file may have grown since its fingerprint was taken.
            Likeness::Shorter | Likeness::TooShortToTell => self.print.is_true_of(file)?,
            Likeness::Different => false,
        })
    }
}

/// The newest of the unknown files, opened.
pub struct UnknownFiles<F> {
    /// Oldest first.
    pub files: Vec<Unidentified<F>>,
    pub refusals: Vec<OpenFailure>,
    /// The older ones, which are not opened yet.
    pub waiting: Vec<Listed>,
    pub unpacked_bytes: u64,
}

impl<A: Rotations> Chain<A> {
    /// Oldest first. An empty file has no identity yet.
    pub(super) fn unknown_files(&self, listing: &[Listed]) -> Vec<Listed> {
        let is_unknown = |listed: &&Listed| {
            listed.stamp.size > 0
                && !self.copies.contains(&listed.stamp)
                && !self.links.iter().any(|link| link.is(listed))
        };
        listing.iter().filter(is_unknown).cloned().collect()
    }

    /// Newest first, since a new link's place is found from the links that are newer than it.
    /// Nothing if the listing is stale.
    pub(super) fn open_batch(&mut self, unknown: Vec<Listed>) -> Option<UnknownFiles<A::File>> {
        let size = self.allowance.clamp(FEWEST_AT_A_TIME, MOST_AT_A_TIME);
        let mut batch = UnknownFiles {
            files: Vec::new(),
            refusals: Vec::new(),
            waiting: unknown,
            unpacked_bytes: 0,
        };
        while batch.files.len() < size
            && batch.unpacked_bytes < MOST_UNPACKED_BYTES
            && let Some(listed) = batch.waiting.pop()
        {
            match self.open_unknown(&listed) {
                Ok(unknown) => {
                    if unknown.file.is_compressed() {
                        batch.unpacked_bytes += unknown.print.length;
                    }
                    batch.files.insert(0, unknown);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    batch.waiting.push(listed);
                    break;
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) =>
                {
                    return None;
                }
                Err(error) => batch.refusals.push(OpenFailure { listed, cause: error.to_string() }),
            }
        }
        Some(batch)
    }

    fn open_unknown(&mut self, listed: &Listed) -> io::Result<Unidentified<A::File>> {
        let mut file = self.family.open(&listed.name, listed.stamp.id)?;
        let print = Fingerprint::default().extended(&mut file)?;
        Ok(Unidentified { listed: listed.clone(), file, print })
    }

    /// Takes out the files that repeat a file which can still be read: a compressed twin, or
    /// the copy that logrotate makes before it truncates.
    pub(super) fn take_copies(
        &mut self,
        files: &mut Vec<Unidentified<A::File>>,
    ) -> io::Result<Vec<Listed>> {
        let mut copies = Vec::new();
        let mut live = files.pop_if(|unknown| unknown.listed.is_live());
        for unknown in std::mem::take(files) {
            let mut is_copy = unknown.print.is_blank();
            for link in &mut self.links {
                let print = &link.saved.fingerprint;
                is_copy |= match &mut link.whereabouts {
                    Whereabouts::Open { file, deleted, .. } => {
                        let repeats = unknown.repeats(print, file)?;
                        if repeats && deleted.is_some() {
                            link.twin = Some(unknown.listed.stamp);
                        }
                        repeats
                    }
                    Whereabouts::Closed { .. } => unknown.print == *print,
                    Whereabouts::Sought(_) | Whereabouts::Gone { .. } => false,
                };
            }
            if let Some(live) = &mut live {
                is_copy |= unknown.repeats(&live.print, &mut live.file)?;
            }
            if is_copy { copies.push(unknown.listed) } else { files.push(unknown) }
        }
        files.extend(live.filter(|live| !live.print.is_blank()));
        Ok(copies)
    }

    /// The link that has lost its file, and whose content this file has.
    pub(super) fn link_of(&self, unknown: &mut Unidentified<A::File>) -> io::Result<Option<usize>> {
        let is_live = unknown.listed.is_live();
        let mut found = None;
        for (index, link) in self.links.iter().enumerate() {
            if link.is_open() || link.is_closed() || (is_live && index + 1 < self.links.len()) {
                continue;
            }
            let print = &link.saved.fingerprint;
            let likeness = print.compare(&unknown.print, &mut unknown.file)?;
            let fits = match likeness {
                Likeness::Same => true,
                Likeness::Longer => link.is_sought() || print.length >= TELLING_BYTES,
                Likeness::Shorter => link.is_sought() && !is_live,
                Likeness::TooShortToTell | Likeness::Different => false,
            };
            if fits && (found.is_none() || likeness == Likeness::Same) {
                found = Some(index);
            }
        }
        Ok(found)
    }

    /// Gives a link its file.
    pub(super) fn attach(
        &mut self,
        index: usize,
        unknown: Unidentified<A::File>,
        now: Duration,
        notices: &mut Vec<FileNotice>,
    ) {
        let Unidentified { listed, file, print } = unknown;
        let link = &mut self.links[index];
        let known_length = link.saved.fingerprint.length;
        let lost = known_length.saturating_sub(link.saved.offset.max(print.length));
        if lost > 0 || (file.stops_early() && !link.saved.precedes_gap) {
            notices.push(FileNotice::Gap {
                file: listed.name.clone(),
                bytes: (lost > 0).then_some(lost),
            });
            link.note_gap_after();
        }
        if matches!(link.whereabouts, Whereabouts::Sought(Loss::Truncated))
            && !self.has_warned_of_copies
        {
            notices.push(FileNotice::CopyTruncate { file: link.saved.name.clone() });
            self.has_warned_of_copies = true;
        }
        if !link.is_new && !file.is_compressed() && print.length > known_length {
            link.grew = Some(now);
        }
        link.saved.offset = link.saved.offset.min(print.length);
        link.saved.fingerprint = print;
        link.saved.name = listed.name;
        link.open(file, listed.stamp);
    }

    pub(super) fn add_link(
        &mut self,
        unknown: Unidentified<A::File>,
        listing: &[Listed],
        now: Duration,
        notices: &mut Vec<FileNotice>,
    ) {
        let has_grown =
            !unknown.file.is_compressed() && unknown.print.length > unknown.listed.stamp.size;
        let is_history = self.history.contains(&unknown.listed.stamp) && !has_grown;
        let is_unwanted = self.start == Start::End || is_history;
        let index = self.place_of(&unknown.listed, listing);
        let lane = match self.links.get(index.saturating_sub(1)) {
            Some(neighbour) => neighbour.lane,
            None => self.next_lane.advance(),
        };
        let mut link = Link::new(SavedFile::default(), lane, now);
        link.is_new = true;
        // Damage to a file that nobody wants is no loss.
        link.saved.precedes_gap = is_unwanted && unknown.file.stops_early();
        self.links.insert(index, link);
        self.attach(index, unknown, now, notices);
        if is_unwanted {
            self.links[index].skip_to_end();
        }
    }

    /// Where a link for `file` belongs: before those whose files are listed after it.
    pub(super) fn place_of(&self, file: &Listed, listing: &[Listed]) -> usize {
        let newer = listing.rsplit(|listed| listed.name == file.name).next().unwrap_or_default();
        let is_newer = |link: &Link<_>| {
            newer.iter().any(|listed| link.is(listed) || link.twin == Some(listed.stamp))
        };
        self.links.iter().position(is_newer).unwrap_or(self.links.len())
    }
}
