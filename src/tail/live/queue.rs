//! One log's observations, put in the order of their ends.

use std::collections::VecDeque;

use super::Lane;
use super::ledger::LedgerKey;
use crate::model::{Duration, Instant, Observation, Slack};

/// Lines that are this far out of order are sorted, as they would be in a whole log. That takes in
/// a clock that is set back by less than the correlator holds its evidence.
const DISORDER: Duration = Duration::seconds(65);
/// A queue that holds this much waits no longer for such lines.
const FULL_BYTES: usize = 2 << 20;
/// About what an observation takes besides its text.
const OVERHEAD_BYTES: usize = 512;

pub struct Queued {
    pub observation: Observation,
    pub lane: Lane,
    pub key: LedgerKey,
    /// The wall clock when it was known to be on disk.
    pub written: Instant,
    pub read: Instant,
}

impl Queued {
    pub fn end(&self) -> Instant {
        self.observation.interval.end
    }

    fn bytes(&self) -> usize {
        self.observation.body.text_bytes() + OVERHEAD_BYTES
    }

    /// A block that was cut is given up on late, and then takes its place in the log.
    fn goes_before(&self, other: &Self) -> bool {
        let is_earlier_in_the_log = self.lane == other.lane && self.key < other.key;
        self.end() < other.end() && (other.end() - self.end() <= DISORDER || is_earlier_in_the_log)
    }
}

#[derive(Default)]
pub struct Queue {
    items: VecDeque<Queued>,
    bytes: usize,
    /// The end of the last that was taken.
    reached: Option<Instant>,
}

impl Slack for Queue {
    fn release_slack(&mut self) {
        self.items.release_slack();
    }
}

impl Queue {
    pub fn push(&mut self, item: Queued) {
        let later = self.items.iter().rev().take_while(|other| item.goes_before(other)).count();
        self.bytes += item.bytes();
        self.items.insert(self.items.len() - later, item);
    }

    pub fn pop(&mut self) -> Option<Queued> {
        let first = self.items.pop_front()?;
        self.bytes -= first.bytes();
        self.reached = Some(first.end());
        Some(first)
    }

    /// Puts them in the order of the times that `change` gives them.
    pub fn change_times(&mut self, mut change: impl FnMut(&mut Observation)) {
        for mut item in std::mem::take(self).items {
            change(&mut item.observation);
            self.push(item);
        }
    }

    /// The end of the first, unless the log's clock was set far back just before it.
    pub fn first_unless_set_back(&self) -> Option<Instant> {
        let end = self.first()?.end();
        self.reached.is_none_or(|reached| reached - end <= DISORDER).then_some(end)
    }

    /// Whether that happened at about `time`. A log that is still there is about to follow, since
    /// a host has one clock, and this one must not run ahead of it.
    pub fn was_set_back_near(&self, time: Instant) -> bool {
        self.first_unless_set_back().is_none()
            && self.reached.is_some_and(|it| (it - time).abs() <= DISORDER)
    }

    pub fn first(&self) -> Option<&Queued> {
        self.items.front()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Observation> {
        self.items.iter().map(|item| &item.observation)
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Whether the log has gone on so far that no line of it can come before the first.
    pub fn has_left_its_first_behind(&self) -> bool {
        let ends = self.items.front().zip(self.items.back());
        ends.is_some_and(|(first, last)| (last.end() - first.end()).abs() > DISORDER)
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    /// Only a log that is read when it is not wanted gets this far.
    pub fn is_overflowing(&self) -> bool {
        self.bytes >= 2 * FULL_BYTES
    }
}

/// Sorts what was read at once by its ends. What follows a clock's one long step back stays after it.
pub fn put_in_order(read: &mut [Observation]) {
    read.sort_by_key(|seen| seen.position.offset);
    let steps_back = |pair: &[Observation]| pair[0].interval.end - pair[1].interval.end > DISORDER;
    let steps = Vec::from_iter(
        read.windows(2).enumerate().filter(|(_, it)| steps_back(it)).map(|(at, _)| at + 1),
    );
    let (before, after) = read.split_at_mut(if let [only] = steps[..] { only } else { 0 });
    for run in [before, after] {
        run.sort_by_key(|seen| seen.interval.end);
    }
}
