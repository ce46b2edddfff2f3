//! One log as a chain of files, read in order across rotations. No I/O and no clock of its own.
//!
//! Call [`Chain::refresh`] to look at the files, [`Chain::read`] until it has no more, and
//! [`Chain::confirm`] as the text is delivered. [`Chain::checkpoint`] says where to resume.
//!
//! | File | Job |
//! | --- | --- |
//! | `link` | One file: where it is, and how far it is read and delivered |
//! | `discovery` | One look at the listing, and what is missing from it |
//! | `unidentified` | Which link a file is, by its content |
//! | `unreadable` | Files that are there but cannot be opened |
//! | `holding` | Which files stay open |
//! | `reading` | Text in order, and lanes for files that are written side by side |

mod discovery;
mod holding;
mod link;
mod notice;
mod reading;
mod unidentified;
mod unreadable;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::files::{FileStamp, Rotations};
use crate::tail::live::Lane;
use link::MOST_OPEN_FILES;
pub use link::SavedFile;
use link::{Link, Loss};
pub use notice::FileNotice;
pub use unreadable::Unreadable;

/// Where to start in files that have no saved position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Beginning,
    /// What is there at the first look is taken as read.
    End,
}

/// How much the links say about the files that are there.
#[derive(Clone, Copy, Debug, PartialEq)]
enum View {
    Whole,
    /// The links are in order, but there may be newer text.
    Stale,
    /// Older files have yet to be linked, so reading must wait.
    Partial,
}

pub struct Chain<A: Rotations> {
    pub family: A,
    /// Oldest first. Those of one lane lie together.
    links: Vec<Link<A::File>>,
    view: View,
    start: Start,
    /// The files that were there when we started at the end, and that the first look did not open.
    history: HashSet<FileStamp>,
    /// Listed files that only repeat a link.
    copies: HashSet<FileStamp>,
    unreadable: Unreadable,
    /// The bytes that each lane has been given.
    handed_out: HashMap<Lane, u64>,
    next_lane: Lane,
    /// How many files may stay open, besides the one that is being read.
    allowance: usize,
    is_being_read: bool,
    has_warned_of_copies: bool,
}

impl<A: Rotations> Chain<A> {
    pub fn new(family: A, saved: Vec<SavedFile>, start: Start, now: Duration) -> Self {
        let mut next_lane = Lane::default();
        let lane = next_lane.advance();
        let mut links: Vec<_> = saved.into_iter().map(|file| Link::new(file, lane, now)).collect();
        // The last file may have grown while we were down.
        if let Some(last) = links.last_mut().filter(|last| !last.saved.precedes_gap) {
            last.seek(Loss::Missing);
        }
        Self {
            family,
            links,
            view: View::Partial,
            start,
            history: HashSet::new(),
            copies: HashSet::new(),
            unreadable: Unreadable::default(),
            handed_out: HashMap::new(),
            next_lane,
            allowance: MOST_OPEN_FILES,
            is_being_read: false,
            has_warned_of_copies: false,
        }
    }

    /// The lane's text is delivered up to `offset`, which must never go back.
    pub fn confirm(&mut self, lane: Lane, offset: u64) {
        for link in self.links.iter_mut().filter(|link| link.lane == lane) {
            link.confirm(offset);
        }
    }

    /// What to store so that reading resumes after what is confirmed.
    pub fn checkpoint(&self) -> Vec<SavedFile> {
        // Until a look is whole, nobody has checked that no file is missing before a new one.
        let checked = self.links.iter().filter(|link| !link.is_new || link.saved.offset > 0);
        let mut files: Vec<SavedFile> = checked.map(Link::checkpoint).collect();
        // The next run must not miss a file that this one has seen out.
        if self.view == View::Whole
            && self.links.last().is_some_and(Link::is_over)
            && let Some(last) = files.last_mut()
        {
            last.precedes_gap = true;
        }
        files
    }

    /// The bytes that the last look found to be there for reading.
    pub fn unread(&self) -> u64 {
        self.links.iter().map(Link::unread).fold(0, u64::saturating_add)
    }

    /// Unread or unconfirmed, those of unreadable files too.
    pub fn bytes_behind(&self) -> u64 {
        self.links.iter().map(Link::undelivered).fold(self.unreadable.bytes(), u64::saturating_add)
    }

    /// To be saved, so that one which is deleted meanwhile is a gap in the next run.
    pub fn unreadable(&self) -> &Unreadable {
        &self.unreadable
    }

    pub fn with_unreadable(self, unreadable: Unreadable) -> Self {
        Self { unreadable, ..self }
    }

    pub fn has_lane(&self, lane: Lane) -> bool {
        self.links.iter().any(|link| link.lane == lane)
    }

    /// Whether every file of the log is gone, and has been for a while.
    pub fn is_gone(&self) -> bool {
        self.links.is_empty() && self.unreadable.count() == 0
    }

    /// Whether a look would find nothing new, if the listing has not changed.
    pub fn is_at_rest(&mut self) -> bool {
        self.view == View::Whole
            && self.unreadable.count() == 0
            && self.links.iter_mut().all(Link::is_at_rest)
    }
}
