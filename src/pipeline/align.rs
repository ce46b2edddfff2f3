//! Finds the year and the zone of a log that states neither, from the logs that were read with it.
//!
//! The observations of one server whose times are in the same doubt form a lane, and a lane is
//! corrected as a whole. Audit events and etcd's records state their zone. Where they and a lane
//! tell of the same work, the two ends differ by the lane's offset.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Body, Clock, EventKind, Observation, SLOW, YearBasis, ZoneBasis};
use crate::time::{Duration, Instant, Interval, UtcOffset, Yearless, Zone};

/// How much of a lane is compared with the other logs.
const SAMPLE: usize = 256;
/// Two accounts of one piece of work agree in length this well, and two hosts' clocks that well.
const SAME_LENGTH: Duration = Duration::millis(30);
const SAME_CLOCK: Duration = Duration::seconds(1);
/// An offset must line up this many times as much as all others together.
const MAJORITY: u64 = 3;
/// Further servers share the last lane.
const MOST_LANES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaneId(usize);

impl LaneId {
    /// The lane of all whose times are certain.
    pub const CERTAIN: Self = Self(usize::MAX);
}

/// The little of an observation that is needed to line it up with another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub interval: Interval,
    /// Its [`Names`] in one word. It is 0 if there are none.
    pub name: u64,
}

impl Mark {
    pub fn of(seen: &Observation) -> Self {
        let hash = |text: Option<&str>| text.map_or(0, |text| xxh3_64(text.as_bytes()) as u32);
        let (object, id) = (hash(slow_object(seen)), hash(audit_id(seen)));
        Self { interval: seen.interval, name: u64::from(id) << 32 | u64::from(object) }
    }

    fn names(self) -> Names {
        Names { object: self.name as u32, id: (self.name >> 32) as u32 }
    }

    /// Another mark can be like it only if they share one of these.
    pub fn keys(self) -> impl Iterator<Item = u32> {
        self.names().all()
    }

    /// The offset at which this mark, whose times were taken for UTC, may be the same work.
    pub fn offset_from(self, certain: Self) -> Option<(Likeness, UtcOffset)> {
        let (likeness, local) = (self.likeness(certain)?, self.interval.end.at(UtcOffset::UTC));
        Some((likeness, UtcOffset::between(local, certain.interval.end, SAME_CLOCK)?))
    }

    /// Whether the two may tell of the same work, if their clocks allow it.
    fn likeness(self, other: Self) -> Option<Likeness> {
        let (ours, theirs) = (self.names(), other.names());
        if ours.id != 0 && theirs.id != 0 {
            return (ours.id == theirs.id).then_some(Likeness::SameId);
        }
        let is_as_long = (self.interval.length() - other.interval.length()).abs() <= SAME_LENGTH;
        (ours.object == theirs.object && is_as_long).then_some(Likeness::SameObjectAndLength)
    }
}

/// Hashes, with 0 for none.
#[derive(Clone, Copy)]
struct Names {
    object: u32,
    id: u32,
}

impl Names {
    fn all(self) -> impl Iterator<Item = u32> {
        [self.object, self.id].into_iter().filter(|&name| name != 0)
    }
}

/// The stronger comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Likeness {
    SameId,
    SameObjectAndLength,
}

/// The last segment of its path or key, if it was slow enough to be in other logs too.
fn slow_object(seen: &Observation) -> Option<&str> {
    let place = match &seen.body {
        _ if seen.interval.length() < SLOW - SAME_LENGTH => None,
        Body::Block(block) => block.path().or_else(|| block.field(0, "key")),
        Body::Request(record) => Some(&*record.path),
        Body::Etcd(call) => call.key.as_deref(),
        _ => None,
    };
    let path = place?.trim_end_matches('/');
    let start = memchr::memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1);
    Some(&path[start..]).filter(|segment| !segment.is_empty())
}

fn audit_id(seen: &Observation) -> Option<&str> {
    match &seen.body {
        Body::Block(block) => block.audit_id(),
        Body::Request(record) => record.audit_id(),
        Body::Event(event) => match &event.kind {
            EventKind::TimedOut { audit_id, .. } => audit_id.as_deref(),
            _ => None,
        },
        _ => None,
    }
}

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
        let is_quick = mark.names().object == 0;
        let rank = (is_quick, foldhash::quality::FixedState::default().hash_one(mark.interval));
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

#[derive(Clone, Copy)]
struct Correction {
    clock: Clock,
    years: i64,
    aligned: Option<UtcOffset>,
}

/// What is to be done to the times of each lane. It keeps their order.
#[derive(Default)]
pub struct Corrections {
    by_lane: Vec<Correction>,
    given: Option<Zone>,
}

impl Corrections {
    pub fn apply(&self, lane: LaneId, seen: &mut Observation) {
        if let Some(correction) = self.by_lane.get(lane.0) {
            seen.clock = self.corrected(correction, seen.interval.end).1;
            seen.interval = self.interval(lane, seen.interval);
        }
    }

    pub fn interval(&self, lane: LaneId, interval: Interval) -> Interval {
        interval.shifted(self.instant(lane, interval.end) - interval.end)
    }

    pub fn instant(&self, lane: LaneId, instant: Instant) -> Instant {
        self.by_lane.get(lane.0).map_or(instant, |it| self.corrected(it, instant).0)
    }

    pub fn offset(&self, lane: LaneId) -> Option<UtcOffset> {
        self.by_lane.get(lane.0)?.aligned
    }

    fn corrected(&self, correction: &Correction, instant: Instant) -> (Instant, Clock) {
        let Correction { mut clock, years, aligned } = *correction;
        let local = instant.at(clock.offset).plus_years(years);
        if let Some(offset) = aligned {
            clock = Clock { offset, basis: ZoneBasis::Aligned, ..clock };
        } else if let Some(zone) = self.given.filter(|_| years != 0) {
            clock.offset = zone.offsets(local).first_time;
        }
        (local.in_zone(clock.offset), clock)
    }
}
