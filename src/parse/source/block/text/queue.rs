//! A bounded queue of drafts that can be searched by block id.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::Draft;
use super::limits::{OPEN_BLOCKS, OPEN_BYTES};

/// Names a draft for as long as it is in the queue.
pub type Ticket = u64;

struct QueuePlace {
    draft: Option<Draft>,
    /// The previous draft with the same id.
    namesake: Option<Ticket>,
}

/// The first place is never empty. Tickets only grow, so one that is out of date finds nothing.
#[derive(Default)]
pub struct DraftQueue {
    places: VecDeque<QueuePlace>,
    /// The ticket of `places[0]`.
    first: Ticket,
    /// By block id. It may name an empty place, whose namesake leads on.
    newest: HashMap<u64, Ticket>,
    /// The weight of all drafts.
    bytes: usize,
}

impl DraftQueue {
    pub fn put(&mut self, draft: Draft) -> Ticket {
        let ticket = self.tickets().end;
        self.bytes += weight(&draft);
        let namesake = self.newest.insert(draft.id, ticket);
        self.places.push_back(QueuePlace { draft: Some(draft), namesake });
        ticket
    }

    pub fn tickets(&self) -> std::ops::Range<Ticket> {
        self.first..self.first + self.places.len() as Ticket
    }

    pub fn get(&self, ticket: Ticket) -> Option<&Draft> {
        self.place(ticket)?.draft.as_ref()
    }

    pub fn change(&mut self, ticket: Ticket, change: impl FnOnce(&mut Draft)) {
        let place =
            ticket.checked_sub(self.first).and_then(|index| self.places.get_mut(index as usize));
        if let Some(draft) = place.and_then(|place| place.draft.as_mut()) {
            self.bytes -= weight(draft);
            change(draft);
            self.bytes += weight(draft);
        }
    }

    pub fn take(&mut self, ticket: Ticket) -> Option<Draft> {
        let place = self.places.get_mut(ticket.checked_sub(self.first)? as usize)?;
        let draft = place.draft.take()?;
        self.bytes -= weight(&draft);
        if let Some(newest) = self.newest.remove(&draft.id) {
            let successor = if newest == ticket { place.namesake } else { Some(newest) };
            self.newest.extend(
                successor.filter(|&ticket| ticket >= self.first).map(|ticket| (draft.id, ticket)),
            );
        }
        while self.places.front().is_some_and(|place| place.draft.is_none()) {
            self.places.pop_front();
            self.first += 1;
        }
        if self.newest.len() > 4 * OPEN_BLOCKS {
            self.newest.retain(|_, ticket| *ticket >= self.first);
        }
        debug_assert!(!self.places.is_empty() || self.bytes == 0);
        Some(draft)
    }

    /// The oldest draft, if the queue holds too much.
    pub fn take_excess(&mut self) -> Option<Draft> {
        (self.places.len() > OPEN_BLOCKS || self.bytes > OPEN_BYTES)
            .then(|| self.take(self.first))?
    }

    /// The oldest draft, if more than `kept` are in the queue and it is ready.
    pub fn take_oldest_if(&mut self, kept: usize, is_ready: fn(&Draft) -> bool) -> Option<Draft> {
        (self.places.len() > kept && is_ready(self.get(self.first)?))
            .then(|| self.take(self.first))?
    }

    /// The latest few drafts with this id, newest first.
    pub fn with_id(&self, id: u64) -> impl Iterator<Item = (Ticket, &Draft)> {
        const MOST: usize = 16;
        std::iter::successors(self.newest.get(&id).copied(), |&ticket| self.place(ticket)?.namesake)
            .take(MOST)
            .filter_map(|ticket| Some((ticket, self.get(ticket)?)))
    }

    pub fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.places.iter().filter_map(|place| place.draft.as_ref())
    }

    fn place(&self, ticket: Ticket) -> Option<&QueuePlace> {
        self.places.get(ticket.checked_sub(self.first)? as usize)
    }
}

fn weight(draft: &Draft) -> usize {
    draft.text.len() + size_of_val(draft.lines.as_slice())
}
