//! A stretch of time.

use serde::{Deserialize, Serialize};

use super::{Duration, Instant, UtcOffset};

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Interval {
    pub start: Instant,
    pub end: Instant,
}

impl Interval {
    pub const fn new(start: Instant, end: Instant) -> Self {
        Self { start, end }
    }

    pub const fn at(instant: Instant) -> Self {
        Self::new(instant, instant)
    }

    /// Logs write a line when the work is over, with how long it took.
    pub fn ending(end: Instant, length: Duration) -> Self {
        Self::new(end - length.or_zero(), end)
    }

    pub fn length(self) -> Duration {
        self.end - self.start
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// The part that lies within `range`. It ends before it starts if the two do not overlap.
    pub(crate) fn clipped_to(self, range: Self) -> Self {
        Self::new(self.start.max(range.start), self.end.min(range.end))
    }

    /// How long both lasted at once.
    pub fn shared_with(self, other: Self) -> Duration {
        self.clipped_to(other).length().or_zero()
    }

    /// The shortest interval that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// Grows `range` to hold this interval too.
    pub fn widen(self, range: &mut Option<Self>) {
        *range = Some(range.map_or(self, |range| range.hull(self)));
    }

    pub fn padded(self, margin: Duration) -> Self {
        Self::new(self.start - margin, self.end + margin)
    }

    pub fn shifted(self, shift: Duration) -> Self {
        Self::new(self.start + shift, self.end + shift)
    }

    pub fn is_within_one_day(self, offset: UtcOffset) -> bool {
        self.start.at(offset).midnight() == self.end.at(offset).midnight()
    }

    /// `2026-01-02 15:04:05 to 15:09:00 UTC+05:30`
    pub fn describe(self, offset: UtcOffset) -> String {
        let end_pattern = if self.is_within_one_day(offset) { "%T" } else { "%F %T" };
        let (start, end) = (self.start.at(offset), self.end.at(offset));
        format!("{} to {} {offset}", start.format("%F %T"), end.format(end_pattern))
    }
}
