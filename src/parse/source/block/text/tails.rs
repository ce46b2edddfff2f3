//! The times with which each kind of line ends. They are matched from the right, since a client
//! writes some of the text before them.

use memchr::{memchr, memrchr_iter};

use crate::model::time::parse;
use crate::model::{Duration, LocalTime, UtcOffset};

/// ` (START) (total time: DURATION):`
#[derive(Clone, Copy)]
pub struct HeaderTail {
    pub start: usize,
    pub end: usize,
    /// The start on the server's clock.
    pub local_start: LocalTime,
    /// Only the old grammar states it.
    pub utc_offset: Option<UtcOffset>,
    pub total: Duration,
}

impl HeaderTail {
    pub fn last_in(text: &[u8]) -> Option<Self> {
        memrchr_iter(b'(', text).find_map(|open| {
            let rest = text[open..].strip_prefix(b"(total time: ")?;
            let length = memchr(b')', &rest[..rest.len().min(32)])?;
            let time = text[..open].strip_suffix(b") ")?;
            let time_open = memrchr_iter(b'(', time).next()?;
            let (local_start, utc_offset) = match time[time_open + 1..].strip_prefix(b"started: ") {
                Some(zoned) => {
                    parse::zoned_time(zoned).map(|(local, offset)| (local, Some(offset)))?
                }
                None => (parse::header_time(&time[time_open + 1..])?, None),
            };
            Some(Self {
                start: time_open.checked_sub(1)?,
                end: text.len() - rest.len() + length + 1,
                local_start,
                utc_offset,
                total: parse::duration(&rest[..length])?.or_zero(),
            })
        })
    }
}

/// ` 527ms (15:04:05.000)]`
#[derive(Clone, Copy)]
pub struct ItemTail {
    pub start: usize,
    pub end: usize,
    pub duration: Duration,
    /// The time since midnight.
    pub clock: Duration,
    /// The nested traces that it closes.
    pub closes: usize,
}

impl ItemTail {
    pub fn last_in(text: &[u8]) -> Option<Self> {
        memrchr_iter(b'(', text).find_map(|open| {
            let (clock, [b')', after @ ..]) = text[open + 1..].split_at_checked(12)? else {
                return None;
            };
            let number = text[..open].strip_suffix(b"ms ")?;
            let length =
                number.iter().rev().take_while(|b| b.is_ascii_digit() || **b == b'-').count();
            let closes = after.iter().take_while(|&&b| b == b']').count();
            let before = &number[..number.len() - length];
            Some(Self {
                start: before.strip_suffix(b" ").unwrap_or(before).len(),
                end: text.len() - after.len() + closes,
                duration: parse::duration(&text[before.len()..open - 1])?,
                clock: parse::clock(clock)?,
                closes,
            })
        })
    }
}

/// `[SINCE START] [DURATION] text`
pub struct OldStep<'a> {
    pub since_start: Duration,
    pub duration: Duration,
    pub text: &'a [u8],
}

impl<'a> OldStep<'a> {
    pub fn of(body: &'a [u8]) -> Option<Self> {
        let bracketed = |text: &'a [u8]| {
            let rest = text.strip_prefix(b"[")?;
            let length = memchr(b']', &rest[..rest.len().min(32)])?;
            Some((parse::duration(&rest[..length])?, rest[length + 1..].trim_ascii_start()))
        };
        let (since_start, rest) = bracketed(body)?;
        let (duration, text) = bracketed(rest)?;
        // What a wrapped or cut END leaves is no step.
        let is_stump = b"END".starts_with(text) && text != b"END";
        (!is_stump).then_some(Self { since_start, duration, text })
    }
}
