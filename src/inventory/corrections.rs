//! Moves the times of each group to the year and the zone that were found for it.

use crate::model::{Clock, Instant, Interval, Observation, UtcOffset, Zone, ZoneBasis};

#[derive(Clone, Copy)]
pub(super) struct Correction {
    pub clock: Clock,
    pub years: i64,
    pub aligned: Option<UtcOffset>,
}

/// What is to be done to the times of each group. It keeps their order.
#[derive(Default)]
pub struct Corrections {
    pub(super) by_group: Vec<Correction>,
    pub(super) given: Option<Zone>,
}

impl Corrections {
    pub fn apply(&self, group: ClockGroupId, seen: &mut Observation) {
        if let Some(correction) = self.by_group.get(group.0) {
            seen.clock = self.corrected(correction, seen.interval.end).1;
            seen.interval = self.interval(group, seen.interval);
        }
    }

    pub fn interval(&self, group: ClockGroupId, interval: Interval) -> Interval {
        interval.shifted(self.instant(group, interval.end) - interval.end)
    }

    pub fn instant(&self, group: ClockGroupId, instant: Instant) -> Instant {
        self.by_group.get(group.0).map_or(instant, |it| self.corrected(it, instant).0)
    }

    pub fn offset(&self, group: ClockGroupId) -> Option<UtcOffset> {
        self.by_group.get(group.0)?.aligned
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClockGroupId(pub(super) usize);

impl ClockGroupId {
    /// The group of all whose times are certain.
    pub const CERTAIN: Self = Self(usize::MAX);
}
