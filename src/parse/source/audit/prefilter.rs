//! Passes over the events of no interest without parsing them, which is nearly all.
//!
//! Only the apiserver's own layout is judged. Any other, and any doubt, leaves it to the parser.

use std::sync::LazyLock;

use super::layout;
use crate::model::Duration;
use crate::parse::envelope::Needle;
use crate::parse::log_line::{Value, quoted};
use crate::parse::source::request::is_notable;

/// A longer record has bodies, or is many events.
const LONGEST: usize = 64 << 10;

struct PrefilterNeedles {
    failed_open: Needle,
    masters: Needle,
    watch_list: Needle,
}

static NEEDLES: LazyLock<PrefilterNeedles> = LazyLock::new(|| PrefilterNeedles {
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
    let Some(Opening { stage, rest }) = Opening::at(record, anchor) else { return true };
    !is_early_stage(stage) && quick_request(stage, rest).is_none()
}

/// The id of a whole event that can be no part of a trace, the time of day at which it was written,
/// and how long its request had taken by then.
pub fn glance(event: &[u8]) -> Option<(&[u8], Duration, Duration)> {
    let [id, stage, rest] = layout::opening(event)?;
    let (end, length) = quick_request(stage, rest)?;
    Some((id, end, length))
}

fn quick_request(stage: &[u8], rest: &[u8]) -> Option<(Duration, Duration)> {
    if rest.len() > LONGEST || !layout::is_whole(rest) {
        return None;
    }
    let (code, rest) = if stage == b"RequestReceived" { (None, rest) } else { layout::code(rest)? };
    let ([received, completed], annotations) = layout::times(rest)?;
    let (end, length) = layout::end_and_length(received, completed)?;
    let is_quick =
        !is_notable(length, code.and_then(Value::number)) && !may_have_failed_open(annotations);
    is_quick.then_some((end, length))
}

pub fn may_have_failed_open(event: &[u8]) -> bool {
    NEEDLES.failed_open.is_in(event)
}
