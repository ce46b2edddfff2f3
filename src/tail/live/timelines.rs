//! One correlator for all logs that are at about the same time.
//!
//! There is nearly always just one. A log that is hours off would end every wait of the others, or
//! they all of its own, so it gets another.

use crate::correlate::{Correlator, EtcdState, HttplogHabit};
use crate::model::{Duration, Finding, Instant, Observation, Slack};

/// Longer than the correlator holds anything.
const NEAR: Duration = Duration::seconds(120);
/// By the wall clock, for one that is not the last to have been used.
const LIFETIME: Duration = Duration::seconds(600);
const MOST_TIMELINES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimelineId(u64);

struct Timeline {
    id: TimelineId,
    correlator: Correlator,
    /// The end of the last observation.
    reached: Instant,
    /// The wall clock then.
    used: Instant,
}

#[derive(Default)]
pub struct Timelines {
    /// The one that was used last comes last.
    all: Vec<Timeline>,
    next_id: u64,
    /// What the first one starts with.
    saved_memory: EtcdState,
    /// The findings of timelines that were ended.
    findings: Vec<Finding>,
    has_changed: bool,
}

impl Slack for Timelines {
    fn release_slack(&mut self) {
        self.all.iter_mut().for_each(|timeline| timeline.correlator.release_slack());
    }
}

impl Timelines {
    pub fn new(saved_memory: EtcdState) -> Self {
        Self { saved_memory, ..Self::default() }
    }

    pub fn ids(&self) -> impl Iterator<Item = TimelineId> {
        self.all.iter().map(|timeline| timeline.id)
    }

    /// One that is near, or else the nearest that can move on to it. Nothing if all are far past it.
    pub fn for_time(&self, time: Instant) -> Option<TimelineId> {
        let near = self.all.iter().rfind(|it| (it.reached - time).abs() <= NEAR);
        let earlier = || self.all.iter().filter(|it| it.reached < time).max_by_key(|it| it.reached);
        near.or_else(earlier).map(|timeline| timeline.id)
    }

    pub fn push(&mut self, seen: Observation, now: Instant) {
        let end = seen.interval.end;
        let id = self.for_time(end);
        let mut timeline = match self.all.iter().position(|it| Some(it.id) == id) {
            Some(place) => self.all.remove(place),
            None => self.begin(),
        };
        // The wall clock may have moved it on, past lines that were then written late.
        timeline.correlator.rewind(end);
        timeline.correlator.push(seen);
        self.end_the_unused(now);
        self.all.push(Timeline { reached: end, used: now, ..timeline });
        self.has_changed = true;
    }

    fn begin(&mut self) -> Timeline {
        self.next_id += 1;
        let (reached, used) = Default::default();
        let correlator = Correlator::remembering(self.memory());
        Timeline { id: TimelineId(self.next_id), correlator, reached, used }
    }

    fn end_the_unused(&mut self, now: Instant) {
        while self.all.len() >= MOST_TIMELINES
            || self.all.first().is_some_and(|oldest| now - oldest.used > LIFETIME)
        {
            let mut correlator = self.all.remove(0).correlator;
            correlator.finish();
            self.findings.extend(correlator.findings());
        }
    }

    pub fn advance(&mut self, id: TimelineId, frontier: Instant) {
        for timeline in self.all.iter_mut().filter(|timeline| timeline.id == id) {
            timeline.correlator.advance(frontier);
            self.has_changed = true;
        }
    }

    pub fn hasten(&mut self, has_settled: &dyn Fn(&Observation) -> bool, records: HttplogHabit) {
        for timeline in &mut self.all {
            self.has_changed |= timeline.correlator.hasten(has_settled, records);
        }
    }

    pub fn finish(&mut self) {
        for timeline in &mut self.all {
            timeline.correlator.finish();
            self.has_changed = true;
        }
    }

    /// Returns whether what is held may have changed since the last call.
    pub fn take_findings(&mut self, findings: &mut Vec<Finding>) -> bool {
        findings.append(&mut self.findings);
        findings.extend(self.all.iter_mut().flat_map(|timeline| timeline.correlator.findings()));
        std::mem::take(&mut self.has_changed)
    }

    /// A server that hangs or is gone writes no later line that would show a request to be overdue.
    pub fn give_up_on_the_unfinished(&mut self, now: Instant) {
        for timeline in &mut self.all {
            timeline.correlator.give_up_on_the_unfinished(timeline.reached + (now - timeline.used));
        }
    }

    pub fn undecided(&self) -> impl Iterator<Item = &Observation> {
        self.all.iter().flat_map(|timeline| timeline.correlator.undecided())
    }

    pub fn held_offsets(&self) -> impl Iterator<Item = u64> {
        let held = self.all.iter().flat_map(|timeline| timeline.correlator.held());
        held.flat_map(|seen| {
            let others = seen.etcd_call().map_or(&[][..], |call| &call.other_offsets);
            others.iter().copied().chain([seen.position.offset])
        })
    }

    pub fn dues(&self) -> impl Iterator<Item = (&Observation, Instant)> {
        self.all.iter().flat_map(|timeline| timeline.correlator.dues())
    }

    pub fn dues_of(&self, id: TimelineId) -> impl Iterator<Item = (&Observation, Instant)> {
        self.all.iter().filter(move |it| it.id == id).flat_map(|it| it.correlator.dues())
    }

    pub fn memory(&self) -> EtcdState {
        self.all.last().map_or_else(|| self.saved_memory.clone(), |it| it.correlator.memory())
    }
}
