//! Passes over the events of no interest without parsing them, which is nearly all.
//!
//! Only the apiserver's own layout is judged. Any other, and any doubt, leaves it to the parser.

use std::sync::LazyLock;

use super::layout::{self, TIMESTAMP};
use crate::model::Duration;
use crate::model::time::parse;
use crate::parse::envelope::Needle;
use crate::parse::log_line::quoted;
use crate::parse::source::request::is_notable;

/// A longer record has bodies, or is many events.
const LONGEST: usize = 64 << 10;

struct PrefilterNeedles {
    code: Needle,
    failed_open: Needle,
    masters: Needle,
    watch_list: Needle,
}

static NEEDLES: LazyLock<PrefilterNeedles> = LazyLock::new(|| PrefilterNeedles {
    code: Needle::new("\"code\":"),
    failed_open: Needle::new("failed-open"),
    masters: Needle::new("system:masters"),
    watch_list: Needle::new("sendInitialEvents=true"),
});

/// The start of an event, from its anchor on.
struct Opening<'a> {
    stage: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Opening<'a> {
    fn at(record: &'a [u8], anchor: usize) -> Option<Self> {
        let (_, rest) = quoted(record.get(anchor..)?.strip_prefix(b"auditID\":")?)?;
        let (stage, rest) = quoted(rest.strip_prefix(b",\"stage\":")?)?;
        Some(Self { stage, rest })
    }
}

pub fn is_early_stage(stage: &[u8]) -> bool {
    matches!(stage, b"RequestReceived" | b"ResponseStarted")
}

/// `text` holds the request's URI.
pub fn starts_a_watch_list(stage: &[u8], text: &[u8]) -> bool {
    stage == b"ResponseStarted" && is_a_watch_list(text)
}

pub fn is_a_watch_list(text: &[u8]) -> bool {
    NEEDLES.watch_list.is_in(text)
}

pub fn may_be_exempt(text: &[u8]) -> bool {
    NEEDLES.masters.is_in(text)
}

pub fn may_be_notable(record: &[u8], anchor: usize) -> bool {
    let Some(Opening { stage, rest, .. }) = Opening::at(record, anchor) else { return true };
    if is_early_stage(stage) {
        return false;
    }
    record.len() > LONGEST
        || outcome(rest).is_none_or(|(length, status)| is_notable(length, Some(status)))
        || may_have_failed_open(record)
}

pub fn may_have_failed_open(event: &[u8]) -> bool {
    NEEDLES.failed_open.is_in(event)
}

/// The length and the status. No quote in a string is bare, so only a key can match a needle.
fn outcome(event: &[u8]) -> Option<(Duration, u16)> {
    let ([digits @ .., b'}'], rest) = NEEDLES.code.after(event)?.split_first_chunk::<4>()? else {
        return None;
    };
    let [received, completed] = layout::times(rest)?;
    Some((within_a_day(received, completed)?, parse::number(digits)? as u16))
}

fn within_a_day(start: &[u8; TIMESTAMP], end: &[u8; TIMESTAMP]) -> Option<Duration> {
    const DATE: usize = "2026-01-02T".len();
    let clock = |stamp: &[u8]| parse::clock(stamp[DATE..].strip_suffix(b"Z")?);
    (start[..DATE] == end[..DATE]).then_some(clock(end)? - clock(start)?)
}
