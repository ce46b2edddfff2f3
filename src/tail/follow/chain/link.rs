//! One file of a chain: where it is, and how far it has been read and delivered.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use crate::tail::follow::files::{FileContent, FileStamp, Listed};
use crate::tail::follow::fingerprint::Fingerprint;
use crate::tail::live::Lane;
use serde::{Deserialize, Serialize};

pub enum Whereabouts<F> {
    Open {
        file: F,
        stamp: FileStamp,
        /// When it left the listing.
        deleted: Option<Duration>,
    },
    /// Listed, and opened again if there is more to read.
    Closed { stamp: FileStamp },
    /// It has or may have unread text, so if no listed file has its content, that is a gap.
    Sought(Loss),
    /// Read to its end. It is remembered for a while, in case it turns up compressed.
    Gone { since: Duration },
}

/// How we lost sight of a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Missing,
    /// Its bytes may live on in a copy.
    Truncated,
}

/// What a check of an open file found.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    Intact,
    Truncated,
}

/// A part of the file that was handed out.
struct HandedOut {
    group_offset: u64,
    file_offset: u64,
    length: u64,
}

pub struct Link<F> {
    /// Here `offset` is how far it has been read.
    pub saved: SavedFile,
    pub whereabouts: Whereabouts<F>,
    /// The listed copy of a file that is deleted, which shows its place among the others.
    pub twin: Option<FileStamp>,
    pub lane: Lane,
    /// Linked since the last whole look.
    pub is_new: bool,
    pub is_break_due: bool,
    /// When it was last seen to grow.
    pub grew: Option<Duration>,
    /// The bytes at its start that the user does not want.
    pub skipped: u64,
    /// In order, and all before `saved.offset`.
    undelivered: VecDeque<HandedOut>,
}

impl<F: FileContent> Link<F> {
    pub fn new(saved: SavedFile, lane: Lane, now: Duration) -> Self {
        let mut link = Self {
            is_break_due: saved.precedes_gap,
            saved,
            whereabouts: Whereabouts::Gone { since: now },
            twin: None,
            lane,
            is_new: false,
            grew: None,
            skipped: 0,
            undelivered: VecDeque::new(),
        };
        link.lose(now);
        link
    }

    pub fn unread(&self) -> u64 {
        self.saved.fingerprint.length.saturating_sub(self.saved.offset)
    }

    /// Unread, or handed out and not confirmed.
    pub fn undelivered(&self) -> u64 {
        self.undelivered
            .iter()
            .map(|stretch| stretch.length)
            .fold(self.unread(), u64::saturating_add)
    }

    pub fn is_delivered(&self) -> bool {
        self.unread() == 0 && !self.has_text_under_way()
    }

    pub fn has_text_under_way(&self) -> bool {
        !self.undelivered.is_empty()
    }

    pub fn is_open(&self) -> bool {
        matches!(self.whereabouts, Whereabouts::Open { .. })
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.whereabouts, Whereabouts::Closed { .. })
    }

    pub fn is_sought(&self) -> bool {
        matches!(self.whereabouts, Whereabouts::Sought(_))
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.whereabouts, Whereabouts::Gone { .. })
    }

    pub fn was_deleted_at(&self, time: Duration) -> bool {
        matches!(self.whereabouts, Whereabouts::Open { deleted, .. } if deleted == Some(time))
    }

    /// Whether it is held open with no name.
    pub fn is_deleted(&self) -> bool {
        matches!(self.whereabouts, Whereabouts::Open { deleted: Some(_), .. })
    }

    /// Deleted, delivered, and with no sign of a writer since.
    pub fn is_over(&self) -> bool {
        self.is_delivered()
            && match self.whereabouts {
                Whereabouts::Open { deleted: Some(deleted), .. } => self.grew <= Some(deleted),
                Whereabouts::Gone { .. } => true,
                _ => false,
            }
    }

    /// Once a file is closed its inode may be reused, so only an unchanged stamp will do.
    pub fn is(&self, listed: &Listed) -> bool {
        match &self.whereabouts {
            Whereabouts::Open { stamp, .. } => stamp.id == listed.stamp.id,
            Whereabouts::Closed { stamp } => *stamp == listed.stamp,
            Whereabouts::Sought(_) | Whereabouts::Gone { .. } => false,
        }
    }

    pub fn is_at_rest(&mut self) -> bool {
        match &mut self.whereabouts {
            Whereabouts::Open { file, .. } => {
                file.length().is_ok_and(|length| length == self.saved.fingerprint.length)
            }
            Whereabouts::Sought(_) => false,
            Whereabouts::Closed { .. } | Whereabouts::Gone { .. } => true,
        }
    }

    /// Notes how far an open file has grown.
    pub fn check(&mut self, now: Duration) -> io::Result<Check> {
        let file = match &mut self.whereabouts {
            Whereabouts::Open { file, .. } if !file.is_compressed() => file,
            _ => return Ok(Check::Intact),
        };
        let known = &mut self.saved.fingerprint;
        // In this order: new samples are of the same file only if the old ones hold afterwards.
        let extended = known.extended(file);
        if !known.is_true_of(file)? {
            self.seek(Loss::Truncated);
            return Ok(Check::Truncated);
        }
        if let Ok(extended) = extended
            && extended.length > known.length
        {
            *known = extended;
            self.grew = Some(now);
        }
        Ok(Check::Intact)
    }

    /// Nothing at the file's start, or if it is not open.
    pub fn byte_before(&mut self, offset: u64) -> io::Result<Option<u8>> {
        let (Whereabouts::Open { file, .. }, 1..) = (&mut self.whereabouts, offset) else {
            return Ok(None);
        };
        let mut byte = [0];
        Ok((file.read_at(offset - 1, &mut byte)? == 1).then_some(byte[0]))
    }

    pub fn open(&mut self, file: F, stamp: FileStamp) {
        self.whereabouts = Whereabouts::Open { file, stamp, deleted: None };
    }

    pub fn close(&mut self, now: Duration) {
        let Whereabouts::Open { file, stamp, deleted } = &self.whereabouts else { return };
        if deleted.is_some() {
            self.lose(now);
        } else if !file.is_compressed() && stamp.size > self.saved.fingerprint.length {
            // Its stamp would hide the growth that we have not sampled.
            self.seek(Loss::Missing);
        } else {
            self.whereabouts = Whereabouts::Closed { stamp: *stamp };
        }
    }

    pub fn seek(&mut self, loss: Loss) {
        self.whereabouts = Whereabouts::Sought(loss);
    }

    /// The file is out of reach, which matters only if some of it is unread.
    pub fn lose(&mut self, now: Duration) {
        if self.unread() > 0 {
            self.seek(Loss::Missing);
        } else {
            self.whereabouts = Whereabouts::Gone { since: now };
        }
    }

    pub fn give_up(&mut self, now: Duration) {
        self.saved.offset = self.saved.fingerprint.length;
        self.whereabouts = Whereabouts::Gone { since: now };
        self.note_gap_after();
    }

    pub fn note_gap_after(&mut self) {
        self.saved.precedes_gap = true;
        self.is_break_due = true;
    }

    pub fn skip_to_end(&mut self) {
        self.saved.offset = self.saved.fingerprint.length;
        self.skipped = self.saved.offset;
    }

    /// The next `length` bytes went to the lane at `group_offset`.
    pub fn hand_out(&mut self, length: u64, group_offset: u64) {
        let file_offset = self.saved.offset;
        self.saved.offset += length;
        match self.undelivered.back_mut() {
            Some(last) if last.file_offset + last.length == file_offset => last.length += length,
            _ if length == 0 => {}
            _ => self.undelivered.push_back(HandedOut { group_offset, file_offset, length }),
        }
    }

    pub fn confirm(&mut self, group_offset: u64) {
        self.undelivered.retain_mut(|stretch| {
            let delivered = group_offset.saturating_sub(stretch.group_offset).min(stretch.length);
            stretch.group_offset += delivered;
            stretch.file_offset += delivered;
            stretch.length -= delivered;
            stretch.length > 0
        });
    }

    /// Where the first byte that is not delivered lies.
    pub fn resumes_at(&self) -> u64 {
        let offset = self.undelivered.front().map_or(self.saved.offset, |first| first.file_offset);
        offset.min(self.saved.fingerprint.length)
    }

    pub fn checkpoint(&self) -> SavedFile {
        SavedFile { offset: self.resumes_at(), ..self.saved.clone() }
    }

    /// Goes back to `offset`, to be read in another lane.
    pub fn restart(&mut self, offset: u64, lane: Lane) {
        self.saved.offset = offset;
        self.lane = lane;
        self.undelivered.clear();
        self.is_break_due |= self.saved.precedes_gap;
        if let Whereabouts::Gone { since } = self.whereabouts {
            self.lose(since);
        }
    }
}

/// A file of the chain, as the state file holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    /// Its latest name, for messages alone.
    pub name: String,
    pub fingerprint: Fingerprint,
    /// Where reading resumes. All blocks that start before this are delivered.
    pub offset: u64,
    /// The file is over, and the next one does not continue it.
    pub precedes_gap: bool,
}

/// For one log.
pub const MOST_OPEN_FILES: usize = 256;
