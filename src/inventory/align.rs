//! Finds the year and the zone of a log that states neither, from the logs that were read with it.
//!
//! The observations of one server whose times are in the same doubt form a lane, and a lane is
//! corrected as a whole. Audit events and etcd's records state their zone. Where they and a lane
//! tell of the same work, the two ends differ by the lane's offset.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;

use super::LaneId;
use super::corrections::{Correction, Corrections};
use super::mark::{Likeness, Mark};
use crate::model::time::{Interval, UtcOffset, Yearless, Zone};
use crate::model::{Clock, Observation, YearBasis, ZoneBasis};

/// How much of a lane is compared with the other logs.
const SAMPLE: usize = 256;
/// An offset must line up this many times as much as all others together.
const MAJORITY: u64 = 3;
/// Further servers share the last lane.
const MOST_LANES: usize = 4096;

struct Lane {
    family: Arc<str>,
    server: Arc<str>,
    clock: Clock,
    range: Interval,
    /// Chosen by a hash, so that they are spread over the log and do not depend on its order.
    /// Quick requests, which only an id can line up, rank last.
    sample: BTreeMap<(bool, u64), Mark>,
}

/// Call [`lane_of`](Self::lane_of) for every observation, then [`corrections`](Self::corrections).
#[derive(Default)]
pub struct Aligner {
    lanes: Vec<Lane>,
    by_server: HashMap<(Arc<str>, Arc<str>, Clock), usize>,
    last: usize,
    /// The range of each log's observations whose year is known.
    dated: BTreeMap<Arc<str>, Option<Interval>>,
    has_certain_marks: bool,
}

impl Aligner {
    pub fn lane_of(&mut self, seen: &Observation, mark: Mark) -> LaneId {
        let (origin, clock) = (&seen.origin, seen.clock);
        if clock.year == YearBasis::Known {
            match self.dated.get_mut(&origin.family) {
                Some(range) => seen.interval.widen(range),
                None => _ = self.dated.insert(origin.family.clone(), Some(seen.interval)),
            }
            if clock.basis != ZoneBasis::Assumed {
                self.has_certain_marks |= mark.name != 0;
                return LaneId::CERTAIN;
            }
        }
        let is_its_lane = |lane: &Lane| {
            lane.clock == clock && lane.server == origin.server && lane.family == origin.family
        };
        if !self.lanes.get(self.last).is_some_and(is_its_lane) && self.lanes.len() < MOST_LANES {
            let (family, server) = (origin.family.clone(), origin.server.clone());
            self.last = *self
                .by_server
                .entry((family.clone(), server.clone(), clock))
                .or_insert_with(|| {
                    let sample = BTreeMap::new();
                    self.lanes.push(Lane { family, server, clock, range: seen.interval, sample });
                    self.lanes.len() - 1
                });
        }
        self.lanes[self.last].add(mark);
        LaneId(self.last)
    }

    /// Whether [`corrections`](Self::corrections) has any use for the marks of the certain lane.
    pub fn needs_marks(&self) -> bool {
        let is_open =
            |lane: &Lane| lane.clock.basis == ZoneBasis::Assumed && !lane.sample.is_empty();
        self.has_certain_marks && self.lanes.iter().any(is_open)
    }

    pub fn corrections(
        &self,
        given: Option<Zone>,
        certain: impl Iterator<Item = Mark>,
    ) -> Corrections {
        let by_lane = self.lanes.iter().map(|lane| Correction {
            clock: lane.clock,
            years: self.years_off(lane),
            aligned: None,
        });
        let mut corrections = Corrections { by_lane: by_lane.collect(), given };

        let mut samples: HashMap<u32, Vec<(&Lane, Mark)>> = HashMap::default();
        for (index, lane) in self.lanes.iter().enumerate() {
            for &mark in lane.sample.values().filter(|_| lane.clock.basis == ZoneBasis::Assumed) {
                let dated =
                    Mark { interval: corrections.interval(LaneId(index), mark.interval), ..mark };
                for name in mark.keys() {
                    samples.entry(name).or_default().push((lane, dated));
                }
            }
        }
        let mut votes: HashMap<(&str, &str), BTreeMap<Likeness, Votes>> = HashMap::default();
        for mark in certain {
            let namesakes = mark.keys().filter_map(|name| samples.get(&name)).flatten();
            for &(lane, sampled) in namesakes {
                if let Some((likeness, offset)) = sampled.offset_from(mark) {
                    let its_votes = votes.entry(lane.writer()).or_default();
                    *its_votes.entry(likeness).or_default().entry(offset).or_default() += 1;
                }
            }
        }
        for (lane, correction) in self.lanes.iter().zip(&mut corrections.by_lane) {
            let its_votes =
                votes.get(&lane.writer()).filter(|_| lane.clock.basis == ZoneBasis::Assumed);
            correction.aligned = its_votes.and_then(|votes| clear_winner(votes.values().next()?));
        }
        corrections
    }

    /// The years to add that bring a lane nearest to what is dated in its own log, or else in any.
    fn years_off(&self, lane: &Lane) -> i64 {
        if lane.clock.year == YearBasis::Known {
            return 0;
        }
        let own = self.dated.get(&lane.family);
        let ranges = self.dated.values().filter(|_| own.is_none()).chain(own).flatten();
        let end = lane.range.end.at(lane.clock.offset);
        let candidates = ranges.flat_map(|range| [range.start, range.end]).filter_map(|known| {
            let known = known.at(lane.clock.offset);
            let moved = Yearless::from(end).nearest(known)?;
            Some(((moved - known).abs(), moved.year() - end.year()))
        });
        candidates.min().map_or(0, |(_, years)| years)
    }
}

impl Lane {
    fn writer(&self) -> (&str, &str) {
        (&self.family, &self.server)
    }

    fn add(&mut self, mark: Mark) {
        self.range = self.range.hull(mark.interval);
        let rank =
            (mark.is_quick(), foldhash::quality::FixedState::default().hash_one(mark.interval));
        let is_full = self.sample.len() >= SAMPLE;
        if mark.name != 0
            && !(is_full && self.sample.last_key_value().is_some_and(|(&last, _)| last < rank))
        {
            self.sample.insert(rank, mark);
            if self.sample.len() > SAMPLE {
                self.sample.pop_last();
            }
        }
    }
}

type Votes = BTreeMap<UtcOffset, u64>;

pub fn clear_winner(votes: &Votes) -> Option<UtcOffset> {
    let (&offset, &most) = votes.iter().max_by_key(|&(_, count)| count)?;
    (most >= MAJORITY * (votes.values().sum::<u64>() - most)).then_some(offset)
}
