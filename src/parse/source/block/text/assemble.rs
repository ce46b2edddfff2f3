//! Sorts lines into blocks, whatever their order and however many servers wrote them.

use super::draft::{Draft, Listening};
use super::line::{BlockLine, BlockLineKind};
use super::queue::{DraftQueue, Ticket};
use crate::model::Log;
use crate::parse::envelope::{
    BlockReader, MarkedText, Surroundings, are_different_servers, streams,
};

/// Drafts that may be waiting for lines with no marker at once.
const LISTENERS: usize = 8;
/// A whole block waits for this many newer ones. More would push the drafts out of the CPU's cache.
const WHOLE_BLOCKS: usize = 128;

#[derive(Default)]
pub struct Assembler {
    /// Even whole drafts stay a while: an export may hold repeats, or lines out of order.
    open: DraftQueue,
    /// Drafts that lack a header or an END, which another file may have.
    halves: DraftQueue,
    listeners: Vec<Ticket>,
    closed: Vec<Draft>,
}

impl Assembler {
    pub fn closed(&mut self) -> &mut Vec<Draft> {
        &mut self.closed
    }

    /// No line that follows belongs to an open draft.
    pub fn interrupt(&mut self) {
        let last = self.open.tickets().next_back();
        for ticket in self.open.tickets() {
            if let Some(draft) = self.open.take(ticket) {
                self.retire(draft, Sequel::of(ticket, last));
            }
        }
    }

    pub fn release_whole(&mut self) {
        let last = self.open.tickets().next_back();
        for ticket in self.open.tickets() {
            if self.open.get(ticket).is_some_and(|draft| is_whole(draft, Sequel::of(ticket, last)))
            {
                self.closed.extend(self.open.take(ticket));
            }
        }
    }

    /// Closes the drafts whose last line came before `offset`.
    pub fn expire(&mut self, offset: u64) {
        for queue in [&mut self.halves, &mut self.open] {
            for ticket in queue.tickets() {
                if queue.get(ticket).is_some_and(|draft| draft.last_offset < offset) {
                    self.closed.extend(queue.take(ticket));
                }
            }
        }
    }

    pub fn held_from(&self) -> Option<u64> {
        self.open.drafts().chain(self.halves.drafts()).map(|draft| draft.position.offset).min()
    }

    fn add(&mut self, line: &BlockLine<'_>, around: Surroundings<'_>) {
        let owner =
            if line.kind == BlockLineKind::Embedded { None } else { self.owner(line, around) };
        let ticket = owner.unwrap_or_else(|| self.open.put(Draft::new(line.id, around)));
        let mut listens = false;
        self.open.change(ticket, |draft| {
            draft.push(line, around);
            listens = draft.listening != Listening::No;
        });
        if listens && !self.listeners.contains(&ticket) {
            if self.listeners.len() == LISTENERS {
                self.listeners.remove(0);
            }
            self.listeners.push(ticket);
        }
        self.keep_within_limits();
    }

    fn retire(&mut self, mut draft: Draft, sequel: Sequel) {
        draft.stop_listening();
        if is_whole(&draft, sequel) || draft.total().is_none() {
            return self.closed.push(draft);
        }
        let is_other_half = |other: &Draft| {
            other.header.is_some() != draft.header.is_some() && other.agrees_with(draft.total())
        };
        let ticket = self
            .halves
            .with_id(draft.id)
            .find(|(_, other)| is_other_half(other))
            .map(|(ticket, _)| ticket);
        if let Some(mut other) = ticket.and_then(|ticket| self.halves.take(ticket)) {
            if other.header.is_some() {
                std::mem::swap(&mut draft, &mut other);
            }
            draft.adopt(other);
            return self.closed.push(draft);
        }
        self.halves.put(draft);
        while let Some(oldest) = self.halves.take_excess() {
            self.closed.push(oldest);
        }
    }

    /// The id nearly always decides. Ids repeat, though, between servers and after a restart.
    fn owner(&self, line: &BlockLine<'_>, around: Surroundings<'_>) -> Option<Ticket> {
        let envelope = around.envelope(line.prefix);
        let may_own = |(_, draft): &(Ticket, &Draft)| {
            draft.admits(line)
                && !are_different_emitters(&draft.log, around.log)
                && !are_different_servers(&envelope, draft.first_envelope())
        };
        let mut candidates = self.open.with_id(line.id).filter(may_own);
        let first = candidates.next()?;
        let Some(second) = candidates.next() else {
            return Some(first.0);
        };
        let fit = |(ticket, draft): &(Ticket, &Draft)| {
            let likeness = streams::likeness(&envelope, draft.first_envelope());
            (draft.agrees_with(line.total), likeness, !draft.has_both_bounds(), *ticket)
        };
        [first, second].into_iter().chain(candidates).max_by_key(fit).map(|(ticket, _)| ticket)
    }

    fn keep_within_limits(&mut self) {
        while let Some(settled) = self.open.take_oldest_if(WHOLE_BLOCKS, Draft::has_both_bounds) {
            self.closed.push(settled);
        }
        while let Some(oldest) = self.open.take_excess() {
            self.retire(oldest, Sequel::AnotherBlock);
        }
        self.listeners.retain(|&ticket| {
            self.open.get(ticket).is_some_and(|draft| draft.listening != Listening::No)
        });
    }
}

/// What has come after a draft.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    AnotherBlock,
    Nothing,
}

impl Sequel {
    fn of(ticket: Ticket, last: Option<Ticket>) -> Self {
        if Some(ticket) == last { Self::Nothing } else { Self::AnotherBlock }
    }
}

/// Whether banners or headings keep two lines apart.
fn are_different_emitters(one: &Log, other: &Log) -> bool {
    let instances = one.emitter.instance.as_ref().zip(other.emitter.instance.as_ref());
    one.emitter.service != other.emitter.service
        || instances.is_some_and(|(one, other)| one != other)
}

/// Only a later block shows that one in the old grammar, with no END, was not cut.
fn is_whole(draft: &Draft, sequel: Sequel) -> bool {
    draft.has_both_bounds() || (sequel == Sequel::AnotherBlock && draft.may_be_whole())
}

impl BlockReader for Assembler {
    fn marked(&mut self, text: MarkedText<'_>, around: Surroundings<'_>) -> usize {
        let line = BlockLine::read(text);
        self.add(&line, around);
        line.end
    }

    fn quoted(&mut self, id: u64, around: Surroundings<'_>) {
        self.add(&BlockLine::embedded(id), around);
    }

    fn unmarked(&mut self, line: &[u8], around: Surroundings<'_>) {
        for &ticket in &self.listeners {
            self.open.change(ticket, |draft| draft.push_unmarked(line, around));
        }
        self.keep_within_limits();
    }

    fn is_listening(&self) -> bool {
        !self.listeners.is_empty()
    }

    fn is_continuation(&self, id: u64, prefix: &[u8], around: Surroundings<'_>) -> bool {
        // Where headers have no klog prefix, only being in the same record shows that a line is not one.
        let would_show = |draft: &Draft| {
            draft.has_klog_header || draft.position.offset == around.position.offset
        };
        let is_same_server = |draft: &Draft| {
            !are_different_servers(&around.envelope(prefix), draft.first_envelope())
        };
        let is_in_error = |draft: &Draft| matches!(draft.listening, Listening::InError { .. });
        let mut listeners = self.listeners.iter().filter_map(|&ticket| self.open.get(ticket));
        listeners.any(|draft| is_in_error(draft) && would_show(draft) && is_same_server(draft))
            && self.open.with_id(id).next().is_none()
    }
}
