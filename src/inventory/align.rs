//! Finds the year and the zone of a log that states neither, from the logs that were read with it.
//!
//! The observations of one server whose times are in the same doubt form a group, and a group is
//! corrected as a whole. Audit events and etcd's records state their zone. Where they and a group
//! tell of the same work, the two ends differ by the group's offset.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;

use super::ClockGroupId;
use super::corrections::{Correction, Corrections};
use super::probe::{ProbeMatch, ZoneProbe};
use crate::model::{Clock, Interval, Observation, UtcOffset, YearBasis, Yearless, Zone, ZoneBasis};

/// How much of a group is compared with the other logs.
const SAMPLE: usize = 256;
/// An offset must line up this many times as much as all others together.
const MAJORITY: u64 = 3;
/// Further servers share the last group.
const MOST_LANES: usize = 4096;

struct ClockGroup {
    family: Arc<str>,
    server: Arc<str>,
    clock: Clock,
    range: Interval,
    /// Chosen by a hash, so that they are spread over the log and do not depend on its order.
    /// Quick requests, which only an id can line up, rank last.
    sample: BTreeMap<(bool, u64), ZoneProbe>,
}

/// Call [`group_of`](Self::group_of) for every observation, then [`corrections`](Self::corrections).
#[derive(Default)]
pub struct Aligner {
    groups: Vec<ClockGroup>,
    by_server: HashMap<(Arc<str>, Arc<str>, Clock), usize>,
    last: usize,
    /// The range of each log's observations whose year is known.
    dated: BTreeMap<Arc<str>, Option<Interval>>,
    has_certain_marks: bool,
}

impl Aligner {
    pub fn group_of(&mut self, seen: &Observation, probe: ZoneProbe) -> ClockGroupId {
        let (origin, clock) = (&seen.origin, seen.clock);
        if clock.year == YearBasis::Known {
            match self.dated.get_mut(&origin.family) {
                Some(range) => seen.interval.widen(range),
                None => _ = self.dated.insert(origin.family.clone(), Some(seen.interval)),
            }
            if clock.basis != ZoneBasis::Assumed {
                self.has_certain_marks |= probe.name != 0;
                return ClockGroupId::CERTAIN;
            }
        }
        let is_its_lane = |group: &ClockGroup| {
            group.clock == clock && group.server == origin.server && group.family == origin.family
        };
        if !self.groups.get(self.last).is_some_and(is_its_lane) && self.groups.len() < MOST_LANES {
            let (family, server) = (origin.family.clone(), origin.server.clone());
            self.last = *self
                .by_server
                .entry((family.clone(), server.clone(), clock))
                .or_insert_with(|| {
                    let sample = BTreeMap::new();
                    self.groups.push(ClockGroup {
                        family,
                        server,
                        clock,
                        range: seen.interval,
                        sample,
                    });
                    self.groups.len() - 1
                });
        }
        self.groups[self.last].add(probe);
        ClockGroupId(self.last)
    }

    /// Whether [`corrections`](Self::corrections) has any use for the probes of the certain group.
    pub fn needs_probes(&self) -> bool {
        let is_open = |group: &ClockGroup| {
            group.clock.basis == ZoneBasis::Assumed && !group.sample.is_empty()
        };
        self.has_certain_marks && self.groups.iter().any(is_open)
    }

    pub fn corrections(
        &self,
        given: Option<Zone>,
        certain: impl Iterator<Item = ZoneProbe>,
    ) -> Corrections {
        let by_group = self.groups.iter().map(|group| Correction {
            clock: group.clock,
            years: self.years_off(group),
            aligned: None,
        });
        let mut corrections = Corrections { by_group: by_group.collect(), given };

        let mut samples: HashMap<u32, Vec<(&ClockGroup, ZoneProbe)>> = HashMap::default();
        for (index, group) in self.groups.iter().enumerate() {
            for &probe in group.sample.values().filter(|_| group.clock.basis == ZoneBasis::Assumed)
            {
                let dated = ZoneProbe {
                    interval: corrections.interval(ClockGroupId(index), probe.interval),
                    ..probe
                };
                for name in probe.keys() {
                    samples.entry(name).or_default().push((group, dated));
                }
            }
        }
        let mut votes: HashMap<(&str, &str), BTreeMap<ProbeMatch, OffsetVotes>> =
            HashMap::default();
        for probe in certain {
            let namesakes = probe.keys().filter_map(|name| samples.get(&name)).flatten();
            for &(group, sampled) in namesakes {
                if let Some((likeness, offset)) = sampled.offset_from(probe) {
                    let its_votes = votes.entry(group.writer()).or_default();
                    *its_votes.entry(likeness).or_default().entry(offset).or_default() += 1;
                }
            }
        }
        for (group, correction) in self.groups.iter().zip(&mut corrections.by_group) {
            let its_votes =
                votes.get(&group.writer()).filter(|_| group.clock.basis == ZoneBasis::Assumed);
            correction.aligned = its_votes.and_then(|votes| clear_winner(votes.values().next()?));
        }
        corrections
    }

    /// The years to add that bring a group nearest to what is dated in its own log, or else in any.
    fn years_off(&self, group: &ClockGroup) -> i64 {
        if group.clock.year == YearBasis::Known {
            return 0;
        }
        let own = self.dated.get(&group.family);
        let ranges = self.dated.values().filter(|_| own.is_none()).chain(own).flatten();
        let end = group.range.end.at(group.clock.offset);
        let candidates = ranges.flat_map(|range| [range.start, range.end]).filter_map(|known| {
            let known = known.at(group.clock.offset);
            let moved = Yearless::from(end).nearest(known)?;
            Some(((moved - known).abs(), moved.year() - end.year()))
        });
        candidates.min().map_or(0, |(_, years)| years)
    }
}

impl ClockGroup {
    fn writer(&self) -> (&str, &str) {
        (&self.family, &self.server)
    }

    fn add(&mut self, probe: ZoneProbe) {
        self.range = self.range.hull(probe.interval);
        let rank =
            (probe.is_quick(), foldhash::quality::FixedState::default().hash_one(probe.interval));
        let is_full = self.sample.len() >= SAMPLE;
        if probe.name != 0
            && !(is_full && self.sample.last_key_value().is_some_and(|(&last, _)| last < rank))
        {
            self.sample.insert(rank, probe);
            if self.sample.len() > SAMPLE {
                self.sample.pop_last();
            }
        }
    }
}

type OffsetVotes = BTreeMap<UtcOffset, u64>;

pub fn clear_winner(votes: &OffsetVotes) -> Option<UtcOffset> {
    let (&offset, &most) = votes.iter().max_by_key(|&(_, count)| count)?;
    (most >= MAJORITY * (votes.values().sum::<u64>() - most)).then_some(offset)
}
