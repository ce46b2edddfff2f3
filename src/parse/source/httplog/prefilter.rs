//! Passes over the lines of no interest without parsing them, which is nearly all.
//!
//! Only a line that is escaped once at most is judged. Any doubt leaves it to the parser.

use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::FinderRev;

use super::{CLIENT_KEY, HttplogLine};
use crate::model::Duration;
use crate::model::time::parse;
use crate::parse::envelope::Needle;
use crate::parse::source::request::is_notable;

/// How far after its anchor a line is looked at.
const REACH: usize = 8 << 10;

/// Each needle has a bare quote, or comes after all that a client wrote, so none can be forged.
struct HttplogNeedles {
    latency: Needle,
    address: Needle,
    status: Needle,
}

static TEXT: LazyLock<HttplogNeedles> =
    LazyLock::new(|| HttplogNeedles::new(["\" latency=\"", "srcIP=\"", " resp="]));
/// Inside one string, such as Docker's. A client's quote has three backslashes there.
static QUOTED_TEXT: LazyLock<HttplogNeedles> =
    LazyLock::new(|| HttplogNeedles::new(["\\\" latency=\\\"", "srcIP=\\\"", " resp="]));
static JSON: LazyLock<HttplogNeedles> =
    LazyLock::new(|| HttplogNeedles::new(["\"latency\":\"", "\"srcIP\":", "\"resp\":"]));

/// A stack that is logged with a failure names the same files: `httplog.go:257 +0x6a`. So does an
/// envelope's field that holds only the file.
pub fn may_be_logged_here(record: &[u8], anchor: usize) -> bool {
    match after_caller(record, anchor) {
        Some(rest) => !rest.starts_with(b" +0x"),
        None => !matches!(record[anchor..].strip_prefix(b"httplog.go"), Some([b'"' | b'\\', ..])),
    }
}

/// Whether the message that has [`CLIENT_KEY`] at `key` has not been judged by its caller.
pub fn lacks_its_caller(record: &[u8], key: usize) -> bool {
    static CALLER: LazyLock<FinderRev<'static>> = LazyLock::new(|| FinderRev::new("httplog.go:"));
    let before = &record[key.saturating_sub(REACH)..key];
    CALLER.rfind(before).is_none_or(|caller| before[caller..].contains_str(CLIENT_KEY))
}

pub fn may_be_notable(record: &[u8], anchor: usize) -> bool {
    let outcome = match after_caller(record, anchor) {
        Some([b']', b' ', b'"', rest @ ..]) => {
            rest.starts_with(b"HTTP\"").then(|| TEXT.outcome(rest))
        }
        Some([b']', b' ', b'\\', b'"', rest @ ..]) => {
            rest.starts_with(b"HTTP\\\"").then(|| QUOTED_TEXT.outcome(rest))
        }
        Some([b']', b' ', rest @ ..]) => {
            HttplogLine::of_words(rest).map(|access| Some((access.latency, access.status?)))
        }
        Some([b'"', rest @ ..]) => {
            rest.starts_with(b",\"msg\":\"HTTP\"").then(|| JSON.outcome(rest))
        }
        _ => return may_be_logged_here(record, anchor),
    };
    outcome.flatten().is_none_or(|(length, status)| is_notable(length, Some(status)))
}

/// What follows `httplog.go:134`.
fn after_caller(record: &[u8], anchor: usize) -> Option<&[u8]> {
    let text = record.get(anchor..record.len().min(anchor + REACH))?;
    let line = text.strip_prefix(b"httplog.go:").or_else(|| text.strip_prefix(b"wrap.go:"))?;
    Some(parse::split_digits(line).1)
}

impl HttplogNeedles {
    fn new(needles: [&'static str; 3]) -> Self {
        let [latency, address, status] = needles.map(Needle::new);
        Self { latency, address, status }
    }

    fn outcome(&self, line: &[u8]) -> Option<(Duration, u16)> {
        let rest = self.latency.after(line)?;
        let (latency, rest) = rest.split_at(rest.iter().position(|byte| b"\"\\".contains(byte))?);
        // The status is the last thing on a bare line, which spares two searches.
        let at_the_end = rest.last_chunk::<9>().and_then(|end| end.strip_prefix(b" resp="));
        let status = at_the_end.or_else(|| self.status.after(self.address.after(rest)?))?;
        let (digits, rest) = status.split_first_chunk::<3>()?;
        let status =
            parse::number(digits).filter(|_| !rest.first().is_some_and(u8::is_ascii_digit))?;
        Some((length(latency)?, status as u16))
    }
}

/// Nearly all take microseconds or under 100 ms, and then how long exactly is of no interest.
fn length(latency: &[u8]) -> Option<Duration> {
    match latency {
        [_, b'.', .., b'm', b's'] | [_, _, b'.', .., b'm', b's'] | [.., 0xb5, b's'] => {
            Some(Duration::ZERO)
        }
        _ => parse::duration(latency),
    }
}
