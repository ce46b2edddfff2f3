//! One end of a range of time, as a user gave it.

use super::{DAY, Duration, Instant, Interval, LocalTime, UtcOffset};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Instant(Instant),
    /// A time with no zone, as someone would copy it from the log or from our output.
    OnTheLogsClock(LocalTime),
    /// A time with no date either. [`Moment::dated`] gives it one.
    TimeOfDay(Duration),
}

/// The logs hold a time of day more than once.
#[derive(Debug, thiserror::Error)]
#[error("the logs run from {range}, so a time of day needs its date: '{example}'")]
pub struct UnclearDay {
    range: String,
    example: String,
}

impl Moment {
    /// Nothing for a time of day that has no date yet.
    pub fn instant(self, offset: UtcOffset) -> Option<Instant> {
        match self {
            Self::Instant(instant) => Some(instant),
            Self::OnTheLogsClock(local) => Some(local.in_zone(offset)),
            Self::TimeOfDay(_) => None,
        }
    }

    /// On the clock that it was given on. That of an instant is UTC.
    pub fn time_of_day(self) -> Duration {
        match self {
            Self::Instant(instant) => instant.at(UtcOffset::UTC).time_of_day(),
            Self::OnTheLogsClock(local) => local.time_of_day(),
            Self::TimeOfDay(time) => time,
        }
    }

    /// Puts a time of day on the one day that `logs` can mean.
    pub fn dated(self, logs: Interval, offset: UtcOffset) -> Result<Self, UnclearDay> {
        let Self::TimeOfDay(time) = self else { return Ok(self) };
        let (first, last) = (logs.start.at(offset), logs.end.at(offset));
        let on_first_day = first.midnight() + time;
        if logs.is_within_one_day(offset) {
            return Ok(Self::OnTheLogsClock(on_first_day));
        }
        let next = if on_first_day < first { on_first_day + DAY } else { on_first_day };
        if next + DAY <= last {
            let example = next.format("%F %H:%M");
            return Err(UnclearDay { range: logs.describe(offset), example });
        }
        // A time that the logs do not reach is on the side of them that it is nearer to.
        let is_before = next > last && first - (next - DAY) < next - last;
        Ok(Self::OnTheLogsClock(if is_before { next - DAY } else { next }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::HOUR;

    #[test]
    fn a_time_of_day_takes_the_only_day_that_it_can_mean() {
        let at = |hours| LocalTime::date(2026, 1, 2).unwrap() + HOUR * hours;
        for (logs, asked, expected) in [
            ([9, 11], 10, Some(10)),
            ([9, 11], 23, Some(23)),
            ([22, 26], 23, Some(23)),
            ([22, 26], 1, Some(25)),
            ([22, 26], 21, Some(21)),
            ([22, 26], 3, Some(27)),
            ([9, 35], 10, None),
        ] {
            let [start, end] = logs.map(|hours| at(hours).in_zone(UtcOffset::UTC));
            let dated =
                Moment::TimeOfDay(HOUR * asked).dated(Interval { start, end }, UtcOffset::UTC);
            assert_eq!(dated.ok(), expected.map(|hours| Moment::OnTheLogsClock(at(hours))));
        }
    }
}
