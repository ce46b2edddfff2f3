//! The records in which a container runtime writes a line: in one, or split over several.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use super::{Needle, json, marker, pattern};
use crate::model::scan;

const LONGEST_TIME: usize = "2026-01-02T15:04:05.123456789+01:00".len();

/// A runtime's record: some text, and whether the line goes on after it.
#[derive(Debug, PartialEq)]
pub struct Fragment {
    pub text: Range<usize>,
    /// What names the stream.
    pub stream: Range<usize>,
    pub ending: RecordEnding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordEnding {
    /// CRI's `F`, or the final `\n` of Docker's text.
    Complete,
    /// CRI's `P`.
    Partial,
    /// Docker's only sign of a partial line is the lack of `\n`, which exporters also drop.
    Unmarked,
    /// An unmarked record with keys that are not in Docker's order, so an exporter has been at it.
    UnmarkedInExport,
}

impl Fragment {
    pub fn of(record: &[u8]) -> Option<Self> {
        let from_json = || Self::shipped(record).or_else(|| Self::docker(record));
        (may_be_json(record) && has_a_runtimes_key(record))
            .then(from_json)
            .flatten()
            .or_else(|| Self::cri(record))
    }

    /// `TIME stderr P text`, perhaps after another prefix.
    fn cri(record: &[u8]) -> Option<Self> {
        static STREAM: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" std"));
        const LONGEST_PREFIX: usize = 320;
        let at = STREAM.find(&record[..record.len().min(LONGEST_PREFIX)])?;
        let (ending, text) = cri_flag(&record[at..])?;
        let prefix = &record[..at];
        let follows_time = matches!(prefix.last(), Some(b'0'..=b'9' | b'Z'));
        let is_record = follows_time && !opens_quoting(prefix) && marker::find(prefix, 0).is_none();
        is_record.then(|| Self {
            text: record.len() - text.len()..record.len(),
            stream: 0..at + " stderr".len(),
            ending,
        })
    }

    /// A CRI record that a shipper such as Fluent Bit made into JSON: `{"logtag":"P","log":"text"}`.
    fn shipped(record: &[u8]) -> Option<Self> {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:logtag|_p)": ?"[PF]""#));
        static TEXT: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:log|message)": ?""#));
        let is_partial = FLAG.find(record)?.as_bytes().ends_with(b"P\"");
        let start = TEXT.find(record)?.end();
        Some(Self {
            text: start..start + json::string_length(&record[start..]),
            stream: 0..0,
            ending: if is_partial { RecordEnding::Partial } else { RecordEnding::Complete },
        })
    }

    /// `{"log":"text\n","stream":…`, with its keys in any order.
    fn docker(record: &[u8]) -> Option<Self> {
        static TEXT: LazyLock<Regex> = LazyLock::new(|| pattern(r#""log":\s*""#));
        static STREAM: LazyLock<Regex> = LazyLock::new(|| pattern(r#",?\s*"stream":"#));
        let key = TEXT.find(record)?;
        let text = key.end()..key.end() + json::string_length(&record[key.end()..]);
        let (before, after) = (&record[..key.start()], &record[text.end..]);
        let stream_after = STREAM.find(after);
        let stream = match stream_after {
            Some(_) => text.end..record.len(),
            None => STREAM.find(before).map(|_| 0..key.start())?,
        };
        let is_in_dockers_order = matches!(before.trim_ascii(), b"" | b"{")
            && stream_after.is_some_and(|key| key.start() <= 1);
        let ending = if record[text.clone()].strip_suffix(b"n").is_some_and(json::ends_in_escape) {
            RecordEnding::Complete
        } else if is_in_dockers_order {
            RecordEnding::Unmarked
        } else {
            RecordEnding::UnmarkedInExport
        };
        Some(Self { text, stream, ending })
    }
}

/// Whether this is a record just as a runtime writes it, and ends its line. Nearly all are, and it
/// takes a few bytes to see.
pub fn is_plainly_complete(record: &[u8]) -> bool {
    match record {
        [b'2', _, _, _, b'-', ..] => memchr(b' ', &record[..record.len().min(LONGEST_TIME + 1)])
            .and_then(|blank| cri_flag(&record[blank..]))
            .is_some_and(|(ending, _)| ending == RecordEnding::Complete),
        _ if record.starts_with(b"{\"log\":\"") => memrchr(b'\\', record).is_some_and(|last| {
            record[last..].starts_with(b"\\n\",\"stream\":")
                && !json::ends_in_escape(&record[..last])
        }),
        _ => false,
    }
}

/// The length of what a runtime, or `kubectl logs --timestamps`, puts before a whole line.
#[inline]
pub fn stamp_length(record: &[u8]) -> usize {
    let [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] = record else { return 0 };
    let Some(blank) = scan::first(record, *b" ").filter(|&at| at <= LONGEST_TIME) else { return 0 };
    match cri_flag(&record[blank..]) {
        Some((RecordEnding::Complete, text)) => record.len() - text.len(),
        _ => blank + 1,
    }
}

/// Whether a line may be, or hold, a record that does not end its line.
pub fn may_be_partial(line: &[u8]) -> bool {
    if is_plainly_complete(line) {
        return false;
    }
    ((may_be_json(line) || json::opens_element(line)) && has_a_runtimes_key(line))
        || Fragment::cri(line).is_some_and(|record| record.ending == RecordEnding::Partial)
}

/// An indented record starts after its brace.
fn may_be_json(record: &[u8]) -> bool {
    matches!(record.trim_ascii_start(), [b'{' | b'"', ..])
}

/// Spares a program's own JSON the patterns, which are slow on text that is full of quotes.
fn has_a_runtimes_key(record: &[u8]) -> bool {
    static KEYS: LazyLock<[Needle; 3]> =
        LazyLock::new(|| [r#""log":"#, r#""logtag":"#, r#""_p":"#].map(Needle::new));
    KEYS.iter().any(|key| key.is_in(record))
}

/// The flag and the text in ` stderr F text`.
fn cri_flag(after_time: &[u8]) -> Option<(RecordEnding, &[u8])> {
    let (b" stderr " | b" stdout ", [flag, rest @ ..]) = after_time.split_first_chunk()? else {
        return None;
    };
    let ending = match flag {
        b'F' => RecordEnding::Complete,
        b'P' => RecordEnding::Partial,
        _ => return None,
    };
    Some((ending, if rest.is_empty() { rest } else { rest.strip_prefix(b" ")? }))
}

/// After `msg="`, `\"` or `17,` the record is inside another envelope, which must come off first.
fn opens_quoting(prefix: &[u8]) -> bool {
    !memchr_iter(b'"', prefix).count().is_multiple_of(2)
        || prefix.contains(&b',')
        || prefix.contains_str("\\\"")
}

#[cfg(test)]
mod tests;
