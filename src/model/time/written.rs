//! A time as a line writes it, which may lack its zone and its year.

use super::{DAY, Duration, Instant, LocalTime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Instant(Instant),
    Local(LocalTime),
    Yearless(Yearless),
}

/// A day and a time, as in a klog header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Yearless {
    pub month: u8,
    pub day: u8,
    pub time_of_day: Duration,
}

impl Yearless {
    /// In whichever year puts it nearest to `known`. Nothing if no year near it has that day.
    pub fn nearest(self, known: LocalTime) -> Option<LocalTime> {
        let year = known.year();
        // Most lines are from the day of the line before.
        let same_year = self.in_year(year).filter(|time| (*time - known).abs() < DAY * 182);
        let around = (year - 2..=year + 2).filter_map(|year| self.in_year(year));
        same_year.or_else(|| around.min_by_key(|time| (*time - known).abs()))
    }

    /// In the latest year that does not put it after `now` in every zone.
    pub fn latest(self, now: LocalTime) -> Option<LocalTime> {
        let years = (now.year() - 8..=now.year() + 1).rev();
        years.filter_map(|year| self.in_year(year)).find(|time| *time <= now + DAY)
    }

    fn in_year(self, year: i64) -> Option<LocalTime> {
        Some(LocalTime::date(year, self.month.into(), self.day.into())? + self.time_of_day)
    }
}

impl From<LocalTime> for Yearless {
    fn from(time: LocalTime) -> Self {
        use chrono::Datelike;
        let date = time.naive();
        Self { month: date.month() as u8, day: date.day() as u8, time_of_day: time.time_of_day() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(year: i64, month: i64, day: i64) -> LocalTime {
        LocalTime::date(year, month, day).unwrap()
    }

    #[test]
    fn the_year_is_found_across_new_year_and_leap_days() {
        let [eve, leap_day] = [day(2020, 12, 31), day(2020, 2, 29)].map(Yearless::from);
        assert_eq!(eve.nearest(day(2026, 1, 1)), Some(day(2025, 12, 31)));
        assert_eq!(leap_day.nearest(day(2025, 1, 1)), Some(day(2024, 2, 29)));
        assert_eq!(eve.latest(day(2026, 6, 1)), Some(day(2025, 12, 31)));
        assert_eq!(eve.latest(day(2026, 12, 30)), Some(day(2026, 12, 31)));
        assert_eq!(leap_day.latest(day(2027, 6, 1)), Some(day(2024, 2, 29)));
    }
}
