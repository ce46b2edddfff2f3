//! Which zone a log's text is in. It is never the zone of the machine that reads it.

use std::str::FromStr;
use std::sync::Arc;

use chrono::{DateTime, MappedLocalTime, Offset, TimeZone};
use chrono_tz::Tz;

use crate::parse::gotime::{self, DAY, HOUR, MINUTE, SECOND};
use crate::parse::{Block, Grammar, Source, envelope};

/// The time zone of a log's text: a name such as `Asia/Kolkata`, or an offset such as `+05:30`.
#[derive(Clone, Copy, Debug)]
pub struct Zone(Rules);

#[derive(Clone, Copy, Debug)]
enum Rules {
    Named(Tz),
    Fixed(i64),
}

/// The text names no time zone.
#[derive(Debug, thiserror::Error)]
#[error("no such time zone; give a name such as Europe/Berlin, or an offset such as +05:30")]
pub struct UnknownZone;

impl FromStr for Zone {
    type Err = UnknownZone;

    fn from_str(text: &str) -> Result<Self, UnknownZone> {
        let fixed = gotime::offset(text.as_bytes()).map(Rules::Fixed);
        fixed
            .or_else(|| Tz::from_str_insensitive(text).ok().map(Rules::Named))
            .map(Self)
            .ok_or(UnknownZone)
    }
}

impl Zone {
    /// The offsets that a local time may have: two that differ in the hour that autumn repeats.
    pub(crate) fn offsets(self, local: i64) -> [i64; 2] {
        let zone = match self.0 {
            Rules::Named(zone) => zone,
            Rules::Fixed(offset) => return [offset; 2],
        };
        let naive = |time| DateTime::from_timestamp_nanos(time).naive_utc();
        let offsets = match zone.offset_from_local_datetime(&naive(local)) {
            MappedLocalTime::Single(offset) => [offset; 2],
            MappedLocalTime::Ambiguous(first, second) => [first, second],
            // Spring skips this time, so the server's clock had not changed yet.
            MappedLocalTime::None => [zone.offset_from_utc_datetime(&naive(local - DAY)); 2],
        };
        offsets.map(|offset| i64::from(offset.fix().local_minus_utc()) * SECOND)
    }
}

/// The offset of a zone in use that is within `tolerance` of `difference`.
pub fn real_offset(difference: i64, tolerance: i64) -> Option<i64> {
    const ODD_MINUTES: [i64; 13] =
        [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825];
    const QUARTER: i64 = 15 * MINUTE;
    let offset = (difference + QUARTER / 2).div_euclid(QUARTER) * QUARTER;
    let is_real = (offset % HOUR == 0 && (-12..=14).contains(&(offset / HOUR)))
        || ODD_MINUTES.contains(&(offset / MINUTE));
    (is_real && (difference - offset).abs() <= tolerance).then_some(offset)
}

pub fn is_stamped(block: &Block) -> bool {
    envelope::instants(block.envelope()).next().is_some()
}

/// An envelope may also say when the line was shipped, so the instant that fits best is taken.
pub fn shown_offset(block: &Block) -> Option<i64> {
    let fit = |instant: i64| {
        let difference = block.local_start + block.duration() - instant;
        let offset = real_offset(difference, envelope::STAMP_DELAY)?;
        Some(((difference - offset).abs(), -offset))
    };
    envelope::instants(block.envelope()).filter_map(fit).min().map(|(_, negated)| -negated)
}

#[derive(Default)]
pub struct ZoneResolver {
    given: Option<Zone>,
    previous: Option<Previous>,
}

struct Previous {
    source: Arc<Source>,
    end: i64,
    inferred: Option<i64>,
}

impl ZoneResolver {
    pub fn new(given: Option<Zone>) -> Self {
        Self { given, previous: None }
    }

    /// The block's offset from UTC, and whether we chose it: neither the block nor the user gave it.
    pub fn offset(&mut self, block: &Block) -> (i64, bool) {
        if let Grammar::Old { utc_offset } = block.grammar {
            return (utc_offset, false);
        }
        let local_end = block.local_start + block.duration();
        let previous =
            self.previous.as_ref().filter(|previous| previous.source.family == block.source.family);
        // A line that a shipper stamped late is still in the zone of the one before it.
        let inferred =
            shown_offset(block).or_else(|| previous?.inferred.filter(|_| is_stamped(block)));
        let offset = match self.given.map(|zone| zone.offsets(block.local_start)) {
            None => inferred.unwrap_or(0),
            Some(offsets) => {
                // Blocks are logged as they end, so a step against their order is the repeated hour.
                let (direction, [usual, other]) = if block.is_newest_first {
                    (-1, [offsets[1], offsets[0]])
                } else {
                    (1, offsets)
                };
                let is_against = previous.is_some_and(|previous| {
                    direction * (local_end - usual - previous.end) < -MINUTE
                });
                inferred.filter(|offset| offsets.contains(offset)).unwrap_or(if is_against {
                    other
                } else {
                    usual
                })
            }
        };
        if self.given.is_some() || inferred.is_some() {
            self.previous =
                Some(Previous { source: block.source.clone(), end: local_end - offset, inferred });
        }
        (offset, self.given.is_none())
    }
}
