//! What a clock on a wall shows, and how far that is from UTC.

use std::fmt;
use std::ops::{Add, Sub};

use borsh::{BorshDeserialize, BorshSerialize};
use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime};
use serde::{Deserialize, Serialize};

use super::{DAY, Duration, HOUR, Instant, MINUTE};

/// A date and a time with no zone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[derive(BorshSerialize, BorshDeserialize)]
pub struct LocalTime(pub(super) Duration);

impl LocalTime {
    /// The start of that day, if there is such a day in the years that we read.
    pub fn date(year: i64, month: i64, day: i64) -> Option<Self> {
        let year = (1971..2200).contains(&year).then_some(year as i32)?;
        let date = NaiveDate::from_ymd_opt(year, month.try_into().ok()?, day.try_into().ok()?)?;
        Some(Self(DAY * date.to_epoch_days().into()))
    }

    /// The instant at which a clock at `offset` shows it.
    pub fn in_zone(self, offset: UtcOffset) -> Instant {
        Instant::from_unix_nanos((self.0 - offset.0).nanos())
    }

    pub fn midnight(self) -> Self {
        Self(self.0.floor(DAY))
    }

    pub fn time_of_day(self) -> Duration {
        self - self.midnight()
    }

    pub fn year(self) -> i64 {
        self.naive().year().into()
    }

    /// The same day and time in another year, or the last of February in one that has no leap day.
    pub fn plus_years(self, years: i64) -> Self {
        if years == 0 {
            return self;
        }
        let (date, months) = (self.naive(), Months::new(12 * years.unsigned_abs().min(300) as u32));
        let moved = if years < 0 {
            date.checked_sub_months(months)
        } else {
            date.checked_add_months(months)
        };
        let nanoseconds = moved.and_then(|moved| moved.and_utc().timestamp_nanos_opt());
        nanoseconds.map_or(self, |nanoseconds| Self(Duration::from_nanos(nanoseconds)))
    }

    /// By a `strftime` pattern.
    pub fn format(self, pattern: &str) -> String {
        self.naive().format(pattern).to_string()
    }

    pub(super) fn naive(self) -> NaiveDateTime {
        DateTime::from_timestamp_nanos(self.0.nanos()).naive_utc()
    }
}

impl Instant {
    /// What a clock at `offset` shows.
    pub fn at(self, offset: UtcOffset) -> LocalTime {
        LocalTime(Duration::from_nanos(self.unix_nanos()) + offset.ahead())
    }
}

impl Add<Duration> for LocalTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl Sub<Duration> for LocalTime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl Sub for LocalTime {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0 - earlier.0
    }
}

/// How far a clock is ahead of UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct UtcOffset(Duration);

impl UtcOffset {
    pub const UTC: Self = Self(Duration::ZERO);
    /// The offsets of the zones that are furthest behind and furthest ahead.
    pub const EXTREMES: [Self; 2] =
        [Self(Duration::seconds(-12 * 3600)), Self(Duration::seconds(14 * 3600))];

    pub const fn new(ahead: Duration) -> Self {
        Self(ahead)
    }

    pub const fn ahead(self) -> Duration {
        self.0
    }

    /// Every zone is a whole number of quarter hours from UTC.
    pub fn nearest(ahead: Duration) -> Self {
        let quarter = MINUTE * 15;
        Self((ahead + quarter / 2).floor(quarter))
    }

    /// The offset of a zone in use at which `local` is within `tolerance` of `instant`.
    pub fn between(local: LocalTime, instant: Instant, tolerance: Duration) -> Option<Self> {
        const ODD_MINUTES: [i64; 13] =
            [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825];
        let difference = local.in_zone(Self::UTC) - instant;
        let nearest = Self::nearest(difference);
        let [least, most] = Self::EXTREMES;
        let is_real = (nearest.0 % HOUR == Duration::ZERO && (least..=most).contains(&nearest))
            || ODD_MINUTES.iter().any(|&minutes| nearest.0 == MINUTE * minutes);
        (is_real && (difference - nearest.0).abs() <= tolerance).then_some(nearest)
    }

    /// `+05:30`, or nothing for UTC.
    pub fn numeric(self) -> Option<String> {
        let sign = if self < Self::UTC { '-' } else { '+' };
        let minutes = self.0.abs().nanos() / MINUTE.nanos();
        (self != Self::UTC).then(|| format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60))
    }
}

/// `UTC`, or `UTC+05:30`.
impl fmt::Display for UtcOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UTC{}", self.numeric().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SECOND;

    #[test]
    fn only_offsets_in_use_are_found() {
        let noon = LocalTime::date(2026, 1, 2).unwrap() + HOUR * 12;
        let found = |ahead| {
            let offset = UtcOffset::between(noon + ahead, noon.in_zone(UtcOffset::UTC), SECOND);
            offset.map(|offset| offset.to_string())
        };
        assert_eq!(found(MINUTE * 330 + SECOND).as_deref(), Some("UTC+05:30"));
        assert_eq!(found(HOUR * -8).as_deref(), Some("UTC-08:00"));
        assert_eq!(found(-SECOND).as_deref(), Some("UTC"));
        assert_eq!([MINUTE * 90, HOUR * 15, SECOND * 2].map(found), [None, None, None]);
    }
}
