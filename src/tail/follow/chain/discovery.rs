//! One look at a log's files: links what is new, and reports what is missing.
//!
//! The writer and the rotator go on meanwhile. So whatever a look learns is acted on only if a
//! second listing agrees with the first, and a loss is declared only once every file is known.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use super::link::{Check, Link};
use super::unidentified::{MOST_UNPACKED_BYTES, Unidentified, UnknownFiles};
use super::unreadable::OpenFailure;
use super::{Chain, FileNotice, Start, View};
use crate::tail::follow::files::{FileStamp, Listed, Rotations};

/// Whatever the files do, a look must end.
const MOST_ROUNDS: usize = 64;

/// How a round of identifying files ended.
enum Round {
    /// Every file is known, or no more can be known just now.
    Last,
    More {
        unpacked_bytes: u64,
    },
}

impl<A: Rotations> Chain<A> {
    /// Looks at the files again. Call it also while reading is paused: an open file outlives its name.
    pub fn refresh(&mut self, now: Duration, notices: &mut Vec<FileNotice>) -> io::Result<()> {
        let outcome = self.look(now, notices);
        if outcome.is_err() {
            // By the time that the files can be read, their end may be much later.
            self.start = Start::Beginning;
        }
        self.keep_to_allowance(now);
        outcome
    }

    fn look(&mut self, now: Duration, notices: &mut Vec<FileNotice>) -> io::Result<()> {
        if self.view == View::Whole {
            self.view = View::Stale;
        }
        let mut unpacked = 0;
        for _ in 0..MOST_ROUNDS {
            let Round::More { unpacked_bytes } = self.round(now, notices)? else { break };
            unpacked += unpacked_bytes;
            if unpacked >= MOST_UNPACKED_BYTES {
                break;
            }
            self.keep_to_allowance(now);
        }
        Ok(())
    }

    fn round(&mut self, now: Duration, notices: &mut Vec<FileNotice>) -> io::Result<Round> {
        self.check_open_files(now)?;
        let listing = self.family.list()?;
        self.note_whereabouts(&listing, now);
        self.let_go(now);
        if !self.copies.is_empty() {
            let stamps: HashSet<FileStamp> = listing.iter().map(|listed| listed.stamp).collect();
            self.copies.retain(|stamp| stamps.contains(stamp));
        }

        let mut unknown = self.unknown_files(&listing);
        // A copy of the live file can be told from a rotation only while the live file is open.
        if !unknown.is_empty() && self.links.last().is_some_and(Link::is_closed) {
            self.reopen(self.links.len() - 1);
            unknown = self.unknown_files(&listing);
        }
        let Some(UnknownFiles { mut files, refusals, waiting, unpacked_bytes }) =
            self.open_batch(unknown)
        else {
            return Ok(Round::Last);
        };
        let has_opened = !files.is_empty();
        let copies = self.take_copies(&mut files)?;
        let has_news = !files.is_empty()
            || !copies.is_empty()
            || self
                .links
                .iter()
                .any(|link| link.is_sought() || link.is_new || link.was_deleted_at(now))
            || self.unreadable.differ_from(&refusals);
        if has_news && !self.is_unchanged(&listing, &mut files, now)? {
            return Ok(Round::Last);
        }
        if !self.link_all(files, &listing, now, notices)? {
            return Ok(Round::Last);
        }
        self.copies.extend(copies.iter().map(|listed| listed.stamp));
        if self.start == Start::End {
            let unopened = waiting.iter().chain(refusals.iter().map(|refusal| &refusal.listed));
            self.history = unopened.map(|listed| listed.stamp).collect();
            self.start = Start::Beginning;
        }

        if waiting.is_empty() {
            self.conclude(&listing, refusals, now, notices)?;
            return Ok(Round::Last);
        }
        let are_unwanted = waiting.iter().all(|listed| self.history.contains(&listed.stamp));
        self.view = if are_unwanted { View::Stale } else { View::Partial };
        Ok(if has_opened { Round::More { unpacked_bytes } } else { Round::Last })
    }

    /// Notes how the open files have grown, newest first.
    fn check_open_files(&mut self, now: Duration) -> io::Result<Check> {
        let mut found = Check::Intact;
        for link in self.links.iter_mut().rev() {
            if link.check(now)? == Check::Truncated {
                self.copies.clear();
                found = Check::Truncated;
            }
        }
        Ok(found)
    }

    fn is_unchanged(
        &mut self,
        listing: &[Listed],
        files: &mut [Unidentified<A::File>],
        now: Duration,
    ) -> io::Result<bool> {
        self.family.search();
        let again = self.family.list()?;
        let is_same = |(then, now): (&Listed, &Listed)| {
            let is_closed = |link: &Link<_>| link.is_closed() && link.is(then);
            then.name == now.name
                && then.stamp.id == now.stamp.id
                && (then.stamp == now.stamp || !self.links.iter().any(is_closed))
        };
        Ok(listing.len() == again.len()
            && listing.iter().zip(&again).all(is_same)
            && files.last_mut().map_or(Ok(true), Unidentified::is_intact)?
            && self.check_open_files(now)? == Check::Intact)
    }

    /// Gives each unidentified file to the link that has its content, and then the others to new links.
    /// Returns false if the live file was truncated meanwhile.
    fn link_all(
        &mut self,
        files: Vec<Unidentified<A::File>>,
        listing: &[Listed],
        now: Duration,
        notices: &mut Vec<FileNotice>,
    ) -> io::Result<bool> {
        let mut newcomers = Vec::new();
        for mut unknown in files {
            let found = self.link_of(&mut unknown)?;
            if !unknown.is_intact()? {
                return Ok(false);
            }
            match found {
                Some(index) => self.attach(index, unknown, now, notices),
                None => newcomers.push(unknown),
            }
        }
        for newcomer in newcomers {
            self.add_link(newcomer, listing, now, notices);
        }
        Ok(true)
    }

    /// Every listed file is now known, so what has not been found is lost.
    fn conclude(
        &mut self,
        listing: &[Listed],
        refusals: Vec<OpenFailure>,
        now: Duration,
        notices: &mut Vec<FileNotice>,
    ) -> io::Result<()> {
        self.note_unreadable(refusals, listing, notices);
        self.note_unseen_rotations(listing, notices);
        for link in &mut self.links {
            link.is_new = false;
            // A file that is there but cannot be opened may be the one.
            if link.is_sought() && !self.unreadable.has_name(&link.saved.name) {
                let lost = link.unread();
                let file = link.saved.name.clone();
                notices.push(FileNotice::Gap { file, bytes: (lost > 0).then_some(lost) });
                link.give_up(now);
            }
        }
        self.forget_the_gone(now);
        self.view = View::Stale;
        // A writer moves on to a new file only when it is done with the old one, so the old one's
        // length must be taken after the new one was seen.
        if self.check_open_files(now)? == Check::Intact {
            self.view = View::Whole;
        }
        Ok(())
    }

    fn note_unreadable(
        &mut self,
        refusals: Vec<OpenFailure>,
        listing: &[Listed],
        notices: &mut Vec<FileNotice>,
    ) {
        let is_at_stake = |listed: &Listed| {
            let is_awaited = |link: &Link<_>| link.is_sought() && link.saved.name == listed.name;
            !self.history.contains(&listed.stamp) && !self.links.iter().any(is_awaited)
        };
        for file in self.unreadable.update(refusals, listing, is_at_stake, notices) {
            // Reading goes on with the next file, which does not continue the one before.
            let place = self.place_of(&file, listing);
            if let Some(before) = self.links[..place].iter_mut().rfind(|link| !link.is_sought()) {
                before.is_break_due = true;
            }
        }
    }

    /// Files are deleted oldest first. If even the oldest is new to us, and has been rotated,
    /// others may have come and gone since the last look.
    fn note_unseen_rotations(&self, listing: &[Listed], notices: &mut Vec<FileNotice>) {
        let [oldest, _, ..] = listing else { return };
        let Some(index) = self.links.iter().position(|link| link.is(oldest)) else { return };
        let (known, listed) = self.links.split_at(index);
        // One that is sought is a gap in any case.
        if let Some(last) = known.last().filter(|last| !last.is_sought())
            && listed.iter().all(|link| link.is_new)
        {
            notices.push(FileNotice::Gap { file: last.saved.name.clone(), bytes: None });
        }
    }
}
