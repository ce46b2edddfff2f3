//! One log as a chain of files, read in order across rotations. No I/O and no clock of its own.

mod discovery;

use std::collections::{HashSet, VecDeque};
use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::files::{Content, Family, Stamp};
use super::fingerprint::Fingerprint;

/// Something that an operator should know.
#[derive(Debug, PartialEq)]
pub enum Notice {
    /// Some of the log is gone. Without a count, nothing is known to be lost, but something may be.
    Gap {
        file: String,
        bytes: Option<u64>,
    },
    /// The log is rotated by copy and truncation, which can lose lines unseen.
    CopyTruncate {
        file: String,
    },
    Unreadable {
        file: String,
        cause: String,
    },
}

/// What comes next from a log.
#[derive(Debug, PartialEq)]
pub enum Reading {
    /// The buffer holds more text, or none but there is more to come.
    Text,
    /// Text is missing here: what follows does not continue what came before.
    Break,
    /// Everything written so far has been read.
    CaughtUp,
    /// There is more, but it cannot be read just now.
    Blocked,
}

/// A file of the chain, as the state file holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    /// Its latest name, for messages alone.
    pub name: String,
    pub fingerprint: Fingerprint,
    /// Where reading resumes. All blocks that start before this are delivered.
    pub offset: u64,
    /// Text is missing between this file and the next.
    pub precedes_gap: bool,
}

struct Link<F> {
    /// Here `offset` is how far it has been read.
    saved: SavedFile,
    key: u64,
    file: Option<F>,
    /// Where it was last seen.
    stamp: Option<Stamp>,
    /// We did not let go of it ourselves, so if it cannot be found that is a gap.
    is_sought: bool,
    was_truncated: bool,
    was_read: bool,
    is_break_due: bool,
    /// When it last grew or was listed.
    seen: Duration,
}

impl<F> Link<F> {
    fn unread(&self) -> u64 {
        self.saved.fingerprint.length.saturating_sub(self.saved.offset)
    }
}

/// Where a part of the text that was handed out came from.
struct Stretch {
    start: u64,
    length: u64,
    link: u64,
    file_offset: u64,
}

pub struct Chain<A: Family> {
    pub family: A,
    links: Vec<Link<A::File>>,
    next_key: u64,
    /// Listed files that only repeat a link.
    copies: HashSet<Stamp>,
    unreadable: HashSet<String>,
    stretches: VecDeque<Stretch>,
    /// The bytes handed out so far.
    offset: u64,
    is_behind_listing: bool,
    has_warned_of_copies: bool,
    /// All that the first whole look finds is taken as read.
    pub skips_to_end: bool,
    /// The link that was read last, if its text stopped inside a line.
    open_line: Option<u64>,
    /// The link that was read last came before one that has been read from.
    is_out_of_turn: bool,
}

impl<A: Family> Chain<A> {
    pub fn new(family: A, saved: Vec<SavedFile>, now: Duration) -> Self {
        let mut chain = Self {
            family,
            links: Vec::new(),
            next_key: 0,
            copies: HashSet::new(),
            unreadable: HashSet::new(),
            stretches: VecDeque::new(),
            offset: 0,
            is_behind_listing: true,
            has_warned_of_copies: false,
            skips_to_end: false,
            open_line: None,
            is_out_of_turn: false,
        };
        let count = saved.len();
        for (index, file) in saved.into_iter().enumerate() {
            let mut link = chain.link(file, now);
            // The last file may have grown while we were down.
            link.is_sought = link.unread() > 0 || (index + 1 == count && !link.saved.precedes_gap);
            chain.links.push(link);
        }
        chain
    }

    /// The name of the file that `read` will read next.
    pub fn next_file(&self) -> Option<&str> {
        self.links.iter().find(|link| link.unread() > 0).map(|link| &*link.saved.name)
    }

    pub fn read(&mut self, buffer: &mut Vec<u8>, most: usize) -> io::Result<Reading> {
        buffer.clear();
        let next = self
            .links
            .iter()
            .position(|link| link.unread() > 0 || link.is_break_due || link.is_sought);
        let Some((link, later)) = next
            .filter(|_| !self.skips_to_end)
            .and_then(|index| self.links[index..].split_first_mut())
        else {
            return Ok(if self.is_behind_listing { Reading::Blocked } else { Reading::CaughtUp });
        };
        if link.unread() == 0 && std::mem::take(&mut link.is_break_due) {
            return Ok(Reading::Break);
        }
        let unread = link.unread();
        let Some(file) = &mut link.file else {
            return Ok(Reading::Blocked);
        };
        // A late write to an old file, or an old file found late, does not continue another's line.
        let is_out_of_turn = later.iter().any(|later| later.was_read);
        if (is_out_of_turn || self.is_out_of_turn)
            && self.open_line.take_if(|key| *key != link.key).is_some()
        {
            buffer.push(b'\n');
            self.offset += 1;
            return Ok(Reading::Text);
        }
        buffer.resize(unread.min(most as u64) as usize, 0);
        let length = file.read_at(link.saved.offset, buffer)?;
        // The file may have been truncated and written again since it was last looked at.
        if length < buffer.len()
            || !(file.is_compressed() || link.saved.fingerprint.is_true_of(file)?)
        {
            buffer.clear();
            return Ok(Reading::Blocked);
        }
        // A writer that keeps its offset through a truncation leaves a run of NULs.
        let blank = buffer.iter().take_while(|&&byte| byte == 0).count();
        buffer.drain(..blank);
        let stretch = Stretch {
            start: self.offset,
            length: buffer.len() as u64,
            link: link.key,
            file_offset: link.saved.offset + blank as u64,
        };
        link.saved.offset += length as u64;
        (link.was_read, self.is_out_of_turn) = (true, is_out_of_turn);
        self.open_line =
            buffer.last().map_or(self.open_line, |&last| (last != b'\n').then_some(link.key));
        self.offset += stretch.length;
        match self.stretches.back_mut() {
            Some(last)
                if (last.link, last.file_offset + last.length)
                    == (stretch.link, stretch.file_offset) =>
            {
                last.length += stretch.length
            }
            _ if stretch.length > 0 => self.stretches.push_back(stretch),
            _ => {}
        }
        Ok(Reading::Text)
    }

    /// What to store so that reading resumes at `offset`, which must never go back.
    pub fn checkpoint(&mut self, offset: u64) -> Vec<SavedFile> {
        self.stretches.retain(|stretch| stretch.start + stretch.length > offset);
        let saved = |link: &Link<A::File>| {
            let first = self.stretches.iter().find(|stretch| stretch.link == link.key);
            let resume = first.map_or(link.saved.offset, |stretch| {
                stretch.file_offset + offset.saturating_sub(stretch.start)
            });
            SavedFile { offset: resume.min(link.saved.fingerprint.length), ..link.saved.clone() }
        };
        self.links.iter().map(saved).collect()
    }

    pub fn unread(&self) -> u64 {
        self.links.iter().fold(0, |sum, link| sum.saturating_add(link.unread()))
    }

    /// Whether every file of the log is gone, and has been for a while.
    pub fn is_gone(&self) -> bool {
        self.links.is_empty()
    }

    fn link(&mut self, saved: SavedFile, now: Duration) -> Link<A::File> {
        self.next_key += 1;
        let is_break_due = saved.precedes_gap;
        Link {
            saved,
            key: self.next_key,
            file: None,
            stamp: None,
            is_sought: false,
            was_truncated: false,
            was_read: false,
            is_break_due,
            seen: now,
        }
    }
}
