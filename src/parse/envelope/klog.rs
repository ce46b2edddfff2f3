//! The header that klog puts before a message: `I0102 15:04:05.000000   1 file.go:12] `.

use crate::model::Duration;
use crate::model::time::parse;

/// Where the dot is in `I0102 15:04:05.000000`.
const DOT: usize = 14;
const TIME_END: usize = 21;
/// A header is never longer.
pub const LONGEST: usize = 512;

#[derive(Clone, Copy)]
pub struct Header {
    pub start: usize,
    /// The time since midnight.
    pub clock: Duration,
}

impl Header {
    /// The text between this header and the end of `text`.
    pub fn message(self, text: &[u8]) -> &[u8] {
        let rest = &text[self.start..];
        memchr::memchr(b']', &rest[..rest.len().min(LONGEST)])
            .map_or(&[], |end| rest[end + 1..].trim_ascii())
    }
}

pub fn headers(text: &[u8]) -> impl DoubleEndedIterator<Item = Header> {
    memchr::memchr_iter(b'.', text).filter_map(|dot| header_at(text, dot.checked_sub(DOT)?))
}

/// The message, if `text` is the end of a header after its file's name: `:134] "HTTP" …`.
pub fn after_file(text: &[u8]) -> Option<&[u8]> {
    parse::split_digits(text.strip_prefix(b":")?).1.strip_prefix(b"]")
}

/// The header that `text` starts with, and the index of its caller, which follows the thread's id.
pub fn header_and_caller(text: &[u8]) -> Option<(Header, usize)> {
    let header = header_at(text, 0)?;
    let (_, after_thread) = parse::split_digits(text[TIME_END..].trim_ascii_start());
    Some((header, text.len() - after_thread.strip_prefix(b" ")?.len()))
}

pub fn starts_with_header(text: &[u8]) -> bool {
    header_at(text, 0).is_some()
}

pub fn header_at(text: &[u8], start: usize) -> Option<Header> {
    let [b'I' | b'W' | b'E' | b'F', m0, m1, d0, d1, b' ', time @ ..] =
        text[start..].first_chunk::<TIME_END>()?
    else {
        return None;
    };
    parse::number(&[*m0, *m1, *d0, *d1])?;
    Some(Header { start, clock: parse::clock(time)? })
}

#[cfg(test)]
mod tests;
