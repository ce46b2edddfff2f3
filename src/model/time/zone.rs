//! Time zones. A log's zone is never taken from the machine that reads it.

use std::fmt;
use std::str::FromStr;

use chrono::{MappedLocalTime, Offset, TimeZone};
use chrono_tz::Tz;

use super::{DAY, Duration, LocalTime, UtcOffset, parse};

/// The time zone of a log's text: a name such as `Asia/Kolkata`, or an offset such as `+05:30`.
#[derive(Clone, Copy, Debug)]
pub struct Zone(Rules);

#[derive(Clone, Copy, Debug)]
enum Rules {
    Named(Tz),
    Fixed(UtcOffset),
}

/// The text names no time zone.
#[derive(Debug, thiserror::Error)]
#[error("no such time zone; give a name such as Europe/Berlin, or an offset such as +05:30")]
pub struct UnknownZone;

impl FromStr for Zone {
    type Err = UnknownZone;

    fn from_str(text: &str) -> Result<Self, UnknownZone> {
        let fixed = parse::offset(text.as_bytes()).map(Rules::Fixed);
        let named = || Tz::from_str_insensitive(text).ok().map(Rules::Named);
        fixed.or_else(named).map(Self).ok_or(UnknownZone)
    }
}

/// As it can be read again.
impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Rules::Named(zone) => f.pad(zone.name()),
            Rules::Fixed(offset) => f.pad(offset.numeric().as_deref().unwrap_or("UTC")),
        }
    }
}

/// The offsets that a local time may have. They differ only in the hour that autumn repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offsets {
    pub first_time: UtcOffset,
    pub second_time: UtcOffset,
}

impl Zone {
    pub(crate) fn offsets(self, local: LocalTime) -> Offsets {
        let zone = match self.0 {
            Rules::Named(zone) => zone,
            Rules::Fixed(offset) => return Offsets { first_time: offset, second_time: offset },
        };
        let offsets = match zone.offset_from_local_datetime(&local.naive()) {
            MappedLocalTime::Single(offset) => [offset; 2],
            MappedLocalTime::Ambiguous(first, second) => [first, second],
            // Spring skips this time, so the server's clock had not changed yet.
            MappedLocalTime::None => [zone.offset_from_utc_datetime(&(local - DAY).naive()); 2],
        };
        let [first_time, second_time] = offsets
            .map(|offset| UtcOffset::new(Duration::seconds(offset.fix().local_minus_utc().into())));
        Offsets { first_time, second_time }
    }
}
