//! Hands out the links' text in order.
//!
//! A writer is done with a file before it begins the next. So a file that has more to read after a
//! later one was begun is not continued by it: they have two writers, or the older was found late.
//! The chain then parts between them into two lanes, which are read as two logs.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::link::Whereabouts;
use super::{Chain, View};
use crate::model::Log;
use crate::parse::envelope;
use crate::tail::follow::files::{FileContent, Rotations};
use crate::tail::live::ReadEvent;

impl<A: Rotations> Chain<A> {
    /// Reads up to `most` bytes into `buffer`.
    pub fn read(
        &mut self,
        buffer: &mut Vec<u8>,
        most: usize,
        now: Duration,
    ) -> io::Result<ReadEvent> {
        buffer.clear();
        let next = self.read_next(buffer, most);
        self.is_being_read = matches!(next, Ok(ReadEvent::Text { .. } | ReadEvent::Break { .. }));
        self.keep_to_allowance(now);
        next
    }

    fn read_next(&mut self, buffer: &mut Vec<u8>, most: usize) -> io::Result<ReadEvent> {
        if self.view == View::Partial {
            return Ok(ReadEvent::Blocked);
        }
        while let Some(index) = self.next_link() {
            let overtaker = self.overtaker_of(index);
            let link = &mut self.links[index];
            if link.unread() == 0 && link.is_break_due {
                link.is_break_due = false;
                // Too late a break would cut the block that a later file is in the middle of.
                if overtaker.is_none() {
                    return Ok(ReadEvent::Break { lane: link.lane });
                }
            } else if !self.reopen(index) {
                return Ok(ReadEvent::Blocked);
            } else if let Some(overtaker) = overtaker {
                // Parting reads files again, so it must be known where each of them is.
                let is_at_hand = self.reopen(overtaker) || self.links[overtaker].is_gone();
                if self.view != View::Whole || !is_at_hand {
                    return Ok(ReadEvent::Blocked);
                }
                self.part(index, overtaker)?;
            } else {
                return self.read_link(index, buffer, most);
            }
        }
        Ok(if self.view == View::Whole { ReadEvent::CaughtUp } else { ReadEvent::Blocked })
    }

    /// The first link with more to give. One whose file we may not open holds up no other.
    pub(super) fn next_link(&self) -> Option<usize> {
        self.links.iter().position(|link| {
            if link.is_sought() {
                !self.unreadable.has_name(&link.saved.name)
            } else {
                link.unread() > 0 || link.is_break_due
            }
        })
    }

    fn read_link(
        &mut self,
        index: usize,
        buffer: &mut Vec<u8>,
        most: usize,
    ) -> io::Result<ReadEvent> {
        let link = &mut self.links[index];
        let wanted = link.unread().min(most as u64) as usize;
        let Whereabouts::Open { file, .. } = &mut link.whereabouts else {
            return Ok(ReadEvent::Blocked);
        };
        buffer.resize(wanted, 0);
        let length = file.read_at(link.saved.offset, buffer)?;
        // The file may have been truncated and written again since it was last looked at.
        if length < wanted || !(file.is_compressed() || link.saved.fingerprint.is_true_of(file)?) {
            buffer.clear();
            return Ok(ReadEvent::Blocked);
        }
        // A writer that keeps its offset through a truncation leaves a run of NULs.
        let blank = buffer.iter().take_while(|&&byte| byte == 0).count();
        buffer.drain(..blank);
        link.saved.offset += blank as u64;

        let handed_out = self.handed_out.entry(link.lane).or_default();
        link.hand_out(buffer.len() as u64, *handed_out);
        *handed_out += buffer.len() as u64;
        Ok(ReadEvent::Text { lane: link.lane, file: described(&link.saved.name) })
    }

    /// The first later link of the same lane that has been begun.
    fn overtaker_of(&self, index: usize) -> Option<usize> {
        let lane = self.links[index].lane;
        (index + 1..self.links.len()).find(|&later| {
            let link = &self.links[later];
            let was_given_up = link.saved.precedes_gap && link.is_gone();
            link.lane == lane && link.saved.offset > 0 && !was_given_up
        })
    }

    /// Splits a lane before `overtaker`. Both halves begin again at what is not yet delivered.
    fn part(&mut self, overtaken: usize, overtaker: usize) -> io::Result<()> {
        // To have passed over a file's leading NULs is not to have begun it.
        let later = &mut self.links[overtaker];
        if later.byte_before(later.saved.offset)? == Some(0) && !later.has_text_under_way() {
            later.saved.offset = 0;
            return Ok(());
        }

        let earlier = &mut self.links[overtaken];
        let lane = earlier.lane;
        let was_spliced =
            !matches!(earlier.byte_before(earlier.resumes_at())?, None | Some(b'\n' | 0));
        let (older, newer) = (self.next_lane.advance(), self.next_lane.advance());
        for (index, link) in self.links.iter_mut().enumerate() {
            if link.lane != lane {
                continue;
            }
            // Half a line was joined to another file's first, and nothing shows where the blocks
            // that this spoiled begin or end.
            let is_spoiled = was_spliced && index >= overtaken;
            let can_reread = link.is_open() || link.is_closed();
            let offset = if is_spoiled && can_reread { link.skipped } else { link.resumes_at() };
            link.restart(offset, if index < overtaker { older } else { newer });
        }
        Ok(())
    }
}

fn described(file: &str) -> Arc<Log> {
    Arc::new(Log { continues: true, ..envelope::log_at(file, file) })
}
