//! Works out which file on disk is which link of the chain.
//!
//! A restart, a truncation and a compression are all the same case: a link has no open file, and
//! some listed file has its content. In doubt a file is read again: a repeat is cheaper than a hole.

use std::io;
use std::time::Duration;

use super::{Chain, Link, Notice, SavedFile};
use crate::follow::files::{Content, Family, Listed};
use crate::follow::fingerprint::{Fingerprint, Likeness};

/// How long a file that has left the listing is watched for late writes, or remembered.
const GRACE: Duration = Duration::from_secs(30);
/// With no newer file, its writer may well still be there.
const LAST_FILE_GRACE: Duration = Duration::from_hours(1);
const OPEN_FILES: usize = 256;
/// The disk space that we keep from being freed, by holding deleted files open.
const DELETED_BYTES: u64 = 1 << 30;
/// A file this short may start like another by chance.
const TELLING_BYTES: u64 = 32;

/// A listed file that no link is known to be.
struct Stranger<F> {
    listed: Listed,
    file: F,
    print: Fingerprint,
}

impl<A: Family> Chain<A> {
    /// Looks at the files again. Call it also while reading is paused: an open file outlives its name.
    pub fn refresh(&mut self, now: Duration, notices: &mut Vec<Notice>) -> io::Result<()> {
        self.is_behind_listing = true;
        self.check_open_files(now)?;
        let listing = self.family.list()?;
        self.let_go(&listing, now);
        let Some((mut strangers, is_all)) = self.open_strangers(&listing, notices) else {
            return Ok(());
        };
        let copies = self.take_copies(&mut strangers)?;
        // A rotation in the meantime could have made a liar of any of the above. Next time, then.
        let has_news = !strangers.is_empty()
            || !copies.is_empty()
            || self.links.iter().any(|link| link.is_sought);
        if has_news && !self.is_unchanged(&listing, &mut strangers, now)? {
            return Ok(());
        }

        for stranger in strangers {
            if !self.place(stranger, &listing, now, notices)? {
                return Ok(());
            }
        }
        self.copies.extend(copies.iter().map(|listed| listed.stamp));
        if is_all {
            self.give_up_on_the_missing(notices);
            self.forget_the_gone(now);
            if std::mem::take(&mut self.skips_to_end) {
                self.links
                    .iter_mut()
                    .for_each(|link| link.saved.offset = link.saved.fingerprint.length);
            }
        }
        // A writer moves on to a new file only when it is done with the old one, so the old one's
        // length must be taken after the new one was seen.
        self.is_behind_listing = !self.check_open_files(now)? || !is_all;
        Ok(())
    }

    /// Notes how the open files have grown, newest first. Returns whether none was truncated.
    fn check_open_files(&mut self, now: Duration) -> io::Result<bool> {
        let mut are_intact = true;
        for link in self.links.iter_mut().rev() {
            let Some(file) = link.file.as_mut().filter(|file| !file.is_compressed()) else {
                continue;
            };
            match (link.saved.fingerprint.extended(file), link.saved.fingerprint.is_true_of(file)?)
            {
                (Ok(grown), true) if grown.length > link.saved.fingerprint.length => {
                    (link.saved.fingerprint, link.seen) = (grown, now)
                }
                (_, true) => {}
                (_, false) => {
                    (link.file, link.stamp, link.is_sought, link.was_truncated) =
                        (None, None, true, true);
                    self.copies.clear();
                    are_intact = false;
                }
            }
        }
        Ok(are_intact)
    }

    /// Closes the files that are done with, and the oldest deleted ones if we hold too much.
    fn let_go(&mut self, listing: &[Listed], now: Duration) {
        let count = self.links.len();
        let (mut open_files, mut deleted_bytes) = (0, 0);
        for (index, link) in self.links.iter_mut().enumerate().rev() {
            let listed = listing.iter().find(|listed| link.is(listed));
            if let Some(listed) = listed {
                (link.stamp, link.seen) = (Some(listed.stamp), now);
                link.saved.name.clone_from(&listed.name);
            }
            let Some(file) = &link.file else { continue };
            open_files += 1;
            deleted_bytes += if listed.is_none() { link.saved.fingerprint.length } else { 0 };
            let is_settled = match listed {
                // A late write changes its stamp, and it is then found again.
                Some(listed) => {
                    index + 1 < count
                        && !listed.is_live
                        && (file.is_compressed()
                            || listed.stamp.size == link.saved.fingerprint.length)
                }
                None => now - link.seen > if index + 1 < count { GRACE } else { LAST_FILE_GRACE },
            };
            let is_too_much = listed.is_none()
                && index + 1 < count
                && (open_files >= OPEN_FILES || deleted_bytes > DELETED_BYTES);
            if (is_settled && link.unread() == 0) || is_too_much {
                (link.file, link.is_sought, link.seen) = (None, link.unread() > 0, now);
                self.copies.clear();
            }
        }
        self.copies.retain(|stamp| listing.iter().any(|listed| listed.stamp == *stamp));
        self.unreadable.retain(|name| listing.iter().any(|listed| listed.name == *name));
    }

    /// The strangers in order, and whether that is all of them. Nothing if the listing is stale.
    fn open_strangers(
        &mut self,
        listing: &[Listed],
        notices: &mut Vec<Notice>,
    ) -> Option<(Vec<Stranger<A::File>>, bool)> {
        let room =
            OPEN_FILES.saturating_sub(self.links.iter().filter(|link| link.file.is_some()).count());
        let mut strangers = Vec::new();
        for listed in listing {
            // An empty file has no identity yet.
            if listed.stamp.size == 0
                || self.copies.contains(&listed.stamp)
                || self.links.iter().any(|link| link.is(listed))
            {
                continue;
            }
            if strangers.len() == room {
                return Some((strangers, false));
            }
            let opened = self
                .family
                .open(listed)
                .and_then(|mut file| Ok((Fingerprint::default().extended(&mut file)?, file)));
            match opened {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    return Some((strangers, false));
                }
                Ok((print, file)) => {
                    strangers.push(Stranger { listed: listed.clone(), file, print })
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof
                    ) =>
                {
                    return None;
                }
                Err(error) => {
                    if self.unreadable.insert(listed.name.clone()) {
                        notices.push(Notice::Unreadable {
                            file: listed.name.clone(),
                            cause: error.to_string(),
                        });
                    }
                }
            }
        }
        Some((strangers, true))
    }

    /// Takes out the strangers that repeat a file which can still be read: a compressed twin, or
    /// the copy that logrotate makes before it truncates.
    fn take_copies(&mut self, strangers: &mut Vec<Stranger<A::File>>) -> io::Result<Vec<Listed>> {
        let mut copies = Vec::new();
        let mut live = strangers.pop_if(|stranger| stranger.listed.is_live);
        for stranger in std::mem::take(strangers) {
            let open = self
                .links
                .iter_mut()
                .filter_map(|link| Some((&link.saved.fingerprint, link.file.as_mut()?)));
            let mut is_copy = stranger.print.is_blank();
            for (print, file) in open.chain(live.as_mut().map(|live| (&live.print, &mut live.file)))
            {
                is_copy |= match stranger.print.compare(print, file)? {
                    Likeness::Same => true,
                    Likeness::Longer => stranger.print.length >= TELLING_BYTES,
                    // The open file may have grown since its fingerprint was taken.
                    Likeness::Shorter { .. } => stranger.print.is_true_of(file)?,
                    Likeness::Different => false,
                };
            }
            if is_copy { copies.push(stranger.listed) } else { strangers.push(stranger) }
        }
        strangers.extend(live.filter(|live| !live.print.is_blank()));
        Ok(copies)
    }

    fn is_unchanged(
        &mut self,
        listing: &[Listed],
        strangers: &mut [Stranger<A::File>],
        now: Duration,
    ) -> io::Result<bool> {
        let again = self.family.list()?;
        let is_same = |(one, other): (&Listed, &Listed)| {
            one.name == other.name && one.stamp.id == other.stamp.id
        };
        let is_live_intact = match strangers.last_mut().filter(|stranger| stranger.listed.is_live) {
            Some(live) => live.print.is_true_of(&mut live.file)?,
            None => true,
        };
        Ok(listing.len() == again.len()
            && listing.iter().zip(&again).all(is_same)
            && is_live_intact
            && self.check_open_files(now)?)
    }

    /// Gives a stranger to the link that has its content, or to a new one, unless it is truncated meanwhile.
    fn place(
        &mut self,
        mut stranger: Stranger<A::File>,
        listing: &[Listed],
        now: Duration,
        notices: &mut Vec<Notice>,
    ) -> io::Result<bool> {
        let count = self.links.len();
        let mut found = None;
        for (index, link) in self.links.iter().enumerate().filter(|(_, link)| link.file.is_none()) {
            let print = &link.saved.fingerprint;
            let likeness = print.compare(&stranger.print, &mut stranger.file)?;
            let fits = match likeness {
                _ if stranger.listed.is_live && index + 1 < count => false,
                Likeness::Same => true,
                Likeness::Longer => link.is_sought || print.length >= TELLING_BYTES,
                Likeness::Shorter { has_evidence } => {
                    has_evidence && link.is_sought && !stranger.listed.is_live
                }
                Likeness::Different => false,
            };
            if fits && (found.is_none() || likeness == Likeness::Same) {
                found = Some(index);
            }
        }
        if stranger.listed.is_live && !stranger.print.is_true_of(&mut stranger.file)? {
            return Ok(false);
        }
        let index = found.unwrap_or_else(|| self.add_link(&stranger.listed, listing, now, notices));
        let (link, name) = (&mut self.links[index], stranger.listed.name);
        let lost = link
            .saved
            .fingerprint
            .length
            .saturating_sub(link.saved.offset.max(stranger.print.length));
        if lost > 0 || (stranger.file.stops_early() && !link.saved.precedes_gap) {
            notices.push(Notice::Gap {
                file: name.clone(),
                bytes: Some(lost).filter(|&lost| lost > 0),
            });
            (link.saved.precedes_gap, link.is_break_due) = (true, true);
        }
        link.saved.offset = link.saved.offset.min(stranger.print.length);
        (link.saved.fingerprint, link.file, link.stamp) =
            (stranger.print, Some(stranger.file), Some(stranger.listed.stamp));
        (link.is_sought, link.seen) = (false, now);
        let file = std::mem::replace(&mut link.saved.name, name);
        if std::mem::take(&mut link.was_truncated)
            && !std::mem::replace(&mut self.has_warned_of_copies, true)
        {
            notices.push(Notice::CopyTruncate { file });
        }
        Ok(true)
    }

    /// A new link goes last, unless it is an older file that could not be opened before.
    fn add_link(
        &mut self,
        new: &Listed,
        listing: &[Listed],
        now: Duration,
        notices: &mut Vec<Notice>,
    ) -> usize {
        let newer = &listing
            [listing.iter().position(|listed| listed.name == new.name).unwrap_or_default() + 1..];
        let next = self.links.iter().position(|link| newer.iter().any(|listed| link.is(listed)));
        // Files are deleted oldest first. If even the oldest is new to us, others may have come and
        // gone since the last look.
        let is_oldest_rotation = !new.is_live && newer.len() + 1 == listing.len() && next.is_none();
        if let Some(last) = self.links.last().filter(|last| is_oldest_rotation && !last.is_sought) {
            notices.push(Notice::Gap { file: last.saved.name.clone(), bytes: None });
        }
        let index = next.unwrap_or(self.links.len());
        let link = self.link(
            SavedFile {
                name: new.name.clone(),
                fingerprint: Fingerprint::default(),
                offset: 0,
                precedes_gap: false,
            },
            now,
        );
        self.links.insert(index, link);
        index
    }

    /// Only after a whole look: until then, a link may just not have met its file.
    fn forget_the_gone(&mut self, now: Duration) {
        let is_undelivered =
            |link: &Link<A::File>| self.stretches.iter().any(|stretch| stretch.link == link.key);
        self.links.retain(|link| {
            link.file.is_some()
                || link.is_sought
                || link.is_break_due
                || now - link.seen <= GRACE
                || is_undelivered(link)
        });
    }

    fn give_up_on_the_missing(&mut self, notices: &mut Vec<Notice>) {
        // A file that is there but cannot be opened may be the one.
        for link in self
            .links
            .iter_mut()
            .filter(|link| link.is_sought && !self.unreadable.contains(&link.saved.name))
        {
            let lost = link.unread();
            notices.push(Notice::Gap {
                file: link.saved.name.clone(),
                bytes: Some(lost).filter(|&lost| lost > 0),
            });
            link.saved.precedes_gap = true;
            (link.saved.offset, link.is_break_due) = (link.saved.fingerprint.length, true);
            (link.is_sought, link.was_truncated) = (false, false);
        }
    }
}

impl<F> Link<F> {
    /// Once a file is closed its inode may be reused, so only an unchanged stamp will do.
    fn is(&self, listed: &Listed) -> bool {
        self.stamp.is_some_and(|stamp| {
            if self.file.is_some() { stamp.id == listed.stamp.id } else { stamp == listed.stamp }
        })
    }
}
