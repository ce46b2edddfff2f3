//! The apiserver writes an event's keys in one order, so its values can be found without reading
//! the rest. Any other layout, and any doubt, is left to the parser.
//!
//! No quote in a string is bare, so only a key can match a needle.

use std::sync::LazyLock;

use crate::model::time::parse;
use crate::model::{Duration, Interval, UtcOffset, scan};
use crate::parse::envelope::Needle;
use crate::parse::log_line::{Fields, Value, quoted};

pub const OPENING: &[u8] = br#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"#;
const DATE: usize = "2026-01-02T".len();
const TIMESTAMP: usize = "2026-01-02T15:04:05.000000Z".len();

#[derive(Debug, Default, PartialEq)]
pub struct Values<'a> {
    pub id: Option<Value<'a>>,
    pub stage: Option<Value<'a>>,
    pub uri: Option<Value<'a>>,
    pub verb: Option<Value<'a>>,
    pub user: Option<Value<'a>>,
    pub user_agent: Option<Value<'a>>,
    pub code: Option<Value<'a>>,
    pub received: Option<Value<'a>>,
    pub completed: Option<Value<'a>>,
}

/// An export fills in the keys that an event lacks, and may put each value in a list.
pub fn stated(value: Value<'_>) -> Option<Value<'_>> {
    match value.elements().next().unwrap_or(value) {
        Value::Quoted(text) if is_a_filler(text) => None,
        Value::Bare(b"null" | [b'{' | b'[', ..]) => None,
        value => Some(value),
    }
}

fn is_a_filler(text: &[u8]) -> bool {
    matches!(text, b"" | b"-")
}

struct LayoutNeedles {
    id: Needle,
    user_agent: Needle,
    status: Needle,
    received: Needle,
}

static NEEDLES: LazyLock<LayoutNeedles> = LazyLock::new(|| LayoutNeedles {
    id: Needle::new("\"auditID\":"),
    user_agent: Needle::new("\"userAgent\":"),
    status: Needle::new("\"responseStatus\":"),
    received: Needle::new("\"requestReceivedTimestamp\":\""),
});

/// The id, the stage and what follows them.
#[inline(always)]
pub fn opening(event: &[u8]) -> Option<[&[u8]; 3]> {
    let (_, rest) = unescaped(event.strip_prefix(OPENING)?)?;
    let (id, rest) = unescaped(rest.strip_prefix(b",\"auditID\":")?)?;
    let (stage, rest) = unescaped(rest.strip_prefix(b",\"stage\":")?)?;
    Some([id, stage, rest])
}

/// Whether what follows an event's opening is the rest of it. One that is cut may run on into
/// the next, and a body may hold an event of its own.
pub fn is_whole(rest: &[u8]) -> bool {
    rest.trim_ascii_end().ends_with(b"}") && !NEEDLES.id.is_in(rest)
}

/// Where in an event to look for what few events have.
#[derive(Clone, Copy)]
pub struct EventParts<'a> {
    /// From its URI to its user agent, with the user's groups between them.
    pub head: &'a [u8],
    /// Whether its URI, its verb, its user or its user agent may need unescaping.
    pub may_have_escapes: bool,
    /// Its annotations.
    pub tail: &'a [u8],
}

impl<'a> EventParts<'a> {
    pub fn anywhere_in(event: &'a [u8]) -> Self {
        Self { head: event, may_have_escapes: true, tail: event }
    }
}

#[inline(always)]
pub fn values([id, stage, head]: [&[u8]; 3]) -> Option<(Values<'_>, EventParts<'_>)> {
    let mut may_have_escapes = false;
    let mut quoted =
        |text| unescaped(text).or_else(|| quoted(text).inspect(|_| may_have_escapes = true));
    let (uri, rest) = quoted(head.strip_prefix(b",\"requestURI\":")?)?;
    let (verb, rest) = quoted(rest.strip_prefix(b",\"verb\":")?)?;
    let (user, rest) = quoted(rest.strip_prefix(b",\"user\":{\"username\":")?)?;
    if !is_whole(rest) {
        return None;
    }
    let (user_agent, rest) = quoted(NEEDLES.user_agent.after(rest)?)?;
    // Among the user's extra keys it would be followed by others, and in a body it would follow the status.
    let head = &head[..head.len() - rest.len()];
    if !(rest.starts_with(b",\"objectRef\":") || rest.starts_with(b",\"responseStatus\":"))
        || NEEDLES.status.is_in(head)
    {
        return None;
    }
    let (code, after_code) = code(rest)?;
    let ([received, completed], tail) = times(after_code)?;
    let stated = |text| Some(Value::Quoted(text)).filter(|_| !is_a_filler(text));
    let values = Values {
        id: stated(id),
        stage: stated(stage),
        uri: stated(uri),
        verb: stated(verb),
        user: stated(user),
        user_agent: stated(user_agent),
        code,
        received: stated(received),
        completed: stated(completed),
    };
    Some((values, EventParts { head, may_have_escapes, tail }))
}

/// As [`quoted`], for a string with no escape.
#[inline(always)]
fn unescaped(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.strip_prefix(b"\"")?;
    let (contents, rest) = inside.split_at(scan::first(inside, *b"\"\\\n")?);
    Some((contents, rest.strip_prefix(b"\"")?))
}

/// The code of the response's status, and a place after its start.
#[inline(always)]
pub fn code(rest: &[u8]) -> Option<(Option<Value<'_>>, &[u8])> {
    let status = NEEDLES.status.after(rest)?;
    Some(
        match status
            .strip_prefix(br#"{"metadata":{},"code":"#)
            .and_then(<[u8]>::split_first_chunk::<4>)
        {
            Some(([code @ .., b'}'], rest)) => (Some(Value::Bare(code)), rest),
            _ => (Fields::of_object(status).get("code"), status),
        },
    )
}

/// When the request was received, and when it got this far, from the end of an event that is whole.
/// What follows them is given too.
#[inline(always)]
pub fn times(end: &[u8]) -> Option<([&[u8; TIMESTAMP]; 2], &[u8])> {
    let with_no_bodies = end.strip_prefix(b",\"requestReceivedTimestamp\":\"");
    // A body may have the same key, so the last is the event's own.
    let after = |text| NEEDLES.received.after(text);
    let last = || std::iter::successors(after(end), |&rest| after(rest)).last();
    let (received, rest) = with_no_bodies.or_else(last)?.split_first_chunk()?;
    let (completed, rest) = rest.strip_prefix(b"\",\"stageTimestamp\":\"")?.split_first_chunk()?;
    rest.starts_with(b"\"").then_some(([received, completed], rest))
}

/// From one stamp to the other, where [`end_and_length`] can read them.
#[inline(always)]
pub fn interval(start: &[u8], end: &[u8]) -> Option<Interval> {
    let (time_of_day, length) = end_and_length(start, end)?;
    let day = parse::date(end[..DATE].strip_suffix(b"T")?)?;
    let end = (day + time_of_day).in_zone(UtcOffset::UTC);
    Some(Interval { start: end - length, end })
}

/// The time of day of the second stamp, and how long after the first it is. Nothing unless both are
/// of one day, in the apiserver's own form.
#[inline(always)]
pub fn end_and_length(start: &[u8], end: &[u8]) -> Option<(Duration, Duration)> {
    let [start, end]: [&[u8; TIMESTAMP]; 2] = [start.try_into().ok()?, end.try_into().ok()?];
    let began = parse::clock(start[DATE..].strip_suffix(b"Z")?)?;
    let ended = parse::clock(end[DATE..].strip_suffix(b"Z")?)?;
    (start[..DATE] == end[..DATE]).then_some((ended, ended - began))
}
