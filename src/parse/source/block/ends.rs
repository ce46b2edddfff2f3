//! Recovers when each nested trace ended.
//!
//! A nested trace's printed duration runs to the moment of logging, and so says nothing. The items
//! around it bound its end, and often fix it. `docs/spans.md` gives the rules and their accuracy.

use super::catalogue::Role;
use super::timing::{Timing, last_read};
use crate::model::{Block, Duration, Instant, Interval, ItemKind, MILLISECOND, SECOND};

/// An end that is open by more than this is marked as an estimate.
const CERTAIN: Duration = Duration::millis(20);
/// Clocks are truncated to this.
const TICK: Duration = MILLISECOND;
/// Keeps the work linear in a block of thousands of items.
const NEIGHBOURS: usize = 64;

pub fn recover(block: &Block, timings: &mut [Timing]) {
    // At -v=4 every item is printed, and only then one that took no time.
    let is_verbose =
        block.items.iter().any(|item| item.kind == ItemKind::Step && !item.duration.is_positive());
    for item in 1..timings.len() {
        if block.items[item].kind == ItemKind::Nested {
            let (end, open_end) = EndClues { block, timings, is_verbose }.end(item);
            timings[item] = Timing { end, open_end, ..timings[item] };
        }
    }
}

/// The audit log says how long the response took, and a read from storage ends where that begins.
pub fn settle(block: &Block, timings: &mut [Timing], response: Duration) {
    let response_start = timings[0].end - response;
    if let Some(read) = last_read(block, timings).map(|item| &mut timings[item])
        && let Some(bounds) = read.open_end
        && response.is_positive()
        && response_start >= bounds.start - CERTAIN
    {
        read.end = response_start.max(bounds.start).min(bounds.end);
        read.open_end = None;
    }
}

struct EndClues<'a> {
    block: &'a Block,
    timings: &'a [Timing],
    is_verbose: bool,
}

impl EndClues<'_> {
    fn end(&self, item: usize) -> (Instant, Option<Interval>) {
        let Timing { start, facts, .. } = self.timings[item];
        let latest = self.latest(item).max(start);
        let earliest = self.earliest(item).min(latest);
        let parent_end = self.timings[self.block.items[item].parent].end.max(start);
        let last_step = self.block.children(item).last().filter(|&child| self.is_step(child));
        let next_step = self.block.later_siblings(item).next().filter(|&next| self.is_step(next));
        let is_final = |step: &usize| match self.role(*step) {
            Role::CacheReady => facts.role == Role::CacheGet,
            role => role == Role::LastStep,
        };

        if let Some(step) = next_step.filter(|_| self.is_verbose) {
            // A step counts from the end of the item before it, even where that makes it negative.
            return (self.counted_from(step).clamp(start, parent_end), None);
        }
        if let Some(step) = last_step.filter(is_final) {
            return ((self.timings[step].clock + TICK).clamp(start, parent_end), None);
        }
        let end =
            if last_step.is_some() && !self.is_verbose && latest - earliest > MILLISECOND * 100 {
                earliest + TICK
            } else if facts.role.is_admission() && last_step.is_none() && self.block.is_complete {
                // It timed out, and timeouts are whole seconds.
                let rounded = start + (latest - start).floor(SECOND);
                if rounded >= earliest.max(start + SECOND) && latest - rounded < SECOND / 2 {
                    rounded
                } else {
                    latest
                }
            } else {
                latest
            };
        (
            end.min(parent_end),
            (latest - earliest > CERTAIN)
                .then_some(Interval::new(earliest, latest.min(parent_end))),
        )
    }

    fn earliest(&self, item: usize) -> Instant {
        let own = self.earliest_alone(item);
        if self.role(item) != Role::GuaranteedUpdate {
            return own;
        }
        // A webhook that passes is followed by a step of the update's. So one that starts after the
        // last step may belong to the next object of a collection.
        let last_step =
            self.block.children(item).last().map_or(Instant::MAX, |step| self.timings[step].clock);
        let inside = |&later: &usize| {
            self.role(later) == Role::InsideUpdate
                || (self.role(later).is_admission() && self.timings[later].start < last_step)
        };
        let later = self.block.later_siblings(item).take(NEIGHBOURS).take_while(inside);
        later
            .map(|later| {
                if self.is_step(later) {
                    self.timings[later].clock
                } else {
                    self.earliest_alone(later)
                }
            })
            .fold(own, Instant::max)
    }

    fn earliest_alone(&self, item: usize) -> Instant {
        let printed_from = self.timings[item].start
            + if self.is_verbose { Duration::ZERO } else { self.role(item).threshold() };
        self.block
            .children(item)
            .map(|child| self.timings[child].clock)
            .fold(printed_from, Instant::max)
    }

    fn latest(&self, item: usize) -> Instant {
        let parent = self.block.items[item].parent;
        let by_siblings = self
            .block
            .later_siblings(item)
            .take(NEIGHBOURS)
            .filter_map(|later| self.bound_from(item, later));
        // A sibling that began while it was surely still running ran beside it.
        let running_until = self.earliest_alone(item) - TICK * 2;
        let by_siblings = by_siblings.filter(|&bound| bound >= running_until);
        by_siblings.chain(self.bound_from_update(item)).fold(self.timings[parent].end, Instant::min)
            + TICK
    }

    /// The time by which a later sibling shows that `item` was over.
    fn bound_from(&self, item: usize, later: usize) -> Option<Instant> {
        let clock = self.timings[later].clock;
        let webhook = |item| self.block.field(item, "webhook");
        match (self.role(item), self.role(later)) {
            (
                Role::GuaranteedUpdate,
                Role::InsideUpdate | Role::MutatingWebhook | Role::ValidatingWebhook,
            ) => None,
            (Role::ValidatingWebhook, Role::ValidatingWebhook)
                if webhook(item) != webhook(later) =>
            {
                None
            }
            _ if !self.is_step(later) => Some(clock),
            (_, Role::ResponseWritten) => Some(self.counted_from(later)),
            // The step may count from something that happened inside or beside this trace.
            (Role::GuaranteedUpdate | Role::ValidatingWebhook, _) => Some(clock),
            _ => Some(self.counted_from(later)),
        }
    }

    /// A webhook inside `GuaranteedUpdate` is over by that update's next step.
    fn bound_from_update(&self, item: usize) -> Option<Instant> {
        if !self.role(item).is_admission() {
            return None;
        }
        let is_update = |&earlier: &usize| {
            self.role(earlier) == Role::GuaranteedUpdate
                && self.block.items[earlier].parent == self.block.items[item].parent
        };
        let update = (1..item).rev().take(4 * NEIGHBOURS).find(is_update)?;
        let earliest = self.earliest_alone(item).max(self.timings[item].start + TICK);
        self.block
            .children(update)
            .map(|step| self.timings[step].clock)
            .find(|&clock| clock >= earliest)
    }

    fn counted_from(&self, step: usize) -> Instant {
        self.timings[step].clock - self.block.items[step].duration
    }

    fn role(&self, item: usize) -> Role {
        self.timings[item].facts.role
    }

    fn is_step(&self, item: usize) -> bool {
        self.block.items[item].kind == ItemKind::Step
    }
}
