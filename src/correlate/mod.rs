//! Observations to traces. Nothing here does I/O or reads a clock.
//!
//! Observations come in the order of their ends, and each is held until nothing later can join it.
//! Joins are decided once for each second of the logs' time, from what had ended by then. So the
//! same logs give the same spans, however they were cut into pieces on their way here.

mod assemble;
mod cause;
mod counts;
mod duplicates;
mod errors;
mod etcd;
mod group;
mod ids;
mod layout;
#[cfg(feature = "cli")]
mod live;
mod matching;
mod parts;
mod records;
mod schedule;
#[cfg(test)]
mod tests;
mod unfinished;

use std::vec::Drain;

pub use assemble::alone;
pub use counts::Counts;
#[cfg(feature = "cli")]
pub use etcd::EtcdState;
#[cfg(feature = "cli")]
pub use ids::{print, shift};
#[cfg(feature = "cli")]
pub use live::{HttplogHabit, SETTLE};

use crate::model::{Body, Finding, Instant, Observation};
use duplicates::{Novelty, SeenObservations};
use etcd::EtcdSide;
use group::Group;
use schedule::{Cutoff, LONGEST_HOLD, TICK};
use unfinished::Unfinished;

/// With more held than this, all is decided at once. No real server is slow so often in a minute.
const MOST_HELD: usize = 100_000;

/// Call [`push`](Self::push) for each observation, [`advance`](Self::advance) when all logs are
/// known to have got further, and [`finish`](Self::finish) at the end. Take the findings at any time.
#[derive(Default)]
pub struct Correlator {
    /// All that ended before this has been pushed.
    now: Instant,
    seen: SeenObservations,
    groups: Vec<Group>,
    etcd: EtcdSide,
    /// Lines that may mark a request as failed.
    errors: Vec<Observation>,
    unfinished: Unfinished,
    findings: Vec<Finding>,
    counts: Counts,
}

impl Correlator {
    pub fn push(&mut self, observation: Observation) {
        let end = observation.interval.end;
        let has_time_run_back = end < self.now - LONGEST_HOLD;
        if has_time_run_back || self.held_count() >= MOST_HELD {
            self.decide(Cutoff::at(Instant::MAX));
            self.now = end.floor(TICK);
        }
        self.advance(end);
        self.unfinished.decide(end, &mut self.findings);
        if observation.request().is_some_and(|record| record.is_unfinished) {
            return self.unfinished.hold(observation);
        }
        self.unfinished.note(&observation);
        // A repeated load still shows what its log covers, and its requests are counted once later.
        if matches!(observation.body, Body::Load(_)) {
            return self.findings.push(Finding::Context(observation));
        }

        let novelty = self.seen.admit(&observation);
        let is_block = matches!(observation.body, Body::Block(_));
        self.counts.duplicate_blocks += u64::from(is_block && novelty != Novelty::New);
        if novelty == Novelty::Repeat {
            return;
        }
        match observation.body {
            Body::Block(_) | Body::Request(_) => self.groups.push(Group::new(observation)),
            Body::Etcd(_) => self.etcd.push(observation),
            Body::Event(_) => self.push_event(observation),
            Body::Load(_) | Body::Edge => {}
        }
    }

    /// Nothing that ended before `frontier` is still to come.
    pub fn advance(&mut self, frontier: Instant) {
        let last_tick = frontier.floor(TICK);
        while self.now < last_tick {
            // Seconds in which nothing falls due decide nothing, and are passed over.
            let next_tick = self.first_due().map_or(last_tick, |due| due.floor(TICK) + TICK);
            self.now = next_tick.clamp(self.now + TICK, last_tick);
            if next_tick <= self.now {
                self.decide(Cutoff::at(self.now));
            }
        }
    }

    /// Decides all that is held, with no wait for more.
    pub fn finish(&mut self) {
        self.decide(Cutoff::at(Instant::MAX));
        self.unfinished.decide(Instant::MAX, &mut self.findings);
    }

    pub fn findings(&mut self) -> Drain<'_, Finding> {
        self.findings.drain(..)
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The evidence that is in no finding yet.
    pub fn held(&self) -> impl Iterator<Item = &Observation> {
        let grouped = self.groups.iter().flat_map(Group::evidence);
        grouped.chain(self.etcd.held()).chain(&self.errors)
    }

    fn held_count(&self) -> usize {
        self.groups.len() + self.etcd.held().len() + self.errors.len()
    }

    fn first_due(&self) -> Option<Instant> {
        let lines = self.etcd.held().iter().chain(&self.errors).map(schedule::line_due);
        self.groups.iter().map(|group| group.due).chain(lines).min()
    }

    fn push_event(&mut self, event: Observation) {
        if let Some(span) = self.etcd.span_of(&event) {
            self.findings.push(Finding::Trace(alone(span)));
        }
        if errors::may_mark_a_request(&event) {
            self.errors.push(event.clone());
        }
        self.findings.push(Finding::Context(event));
    }

    fn decide(&mut self, deadline: Cutoff) {
        self.seen.drop_lesser_copies(&mut self.groups);
        self.counts.ambiguous += records::join(&mut self.groups, deadline);
        parts::join(&mut self.groups, deadline);
        errors::join(&mut self.errors, &mut self.groups, deadline);
        let lone_calls = self.etcd.join(&mut self.groups, deadline);
        self.counts.etcd_calls += lone_calls.len() as u64;
        self.findings.extend(lone_calls.into_iter().map(|call| Finding::Trace(alone(call))));

        for group in self.groups.extract_if(.., |group| deadline.has_passed(group.due)) {
            group.count(&mut self.counts);
            assemble::hand_out(group, &mut self.findings);
        }
    }
}
