//! Finds the ends of JSON's strings, objects and elements, in text that need not be valid JSON.

use bstr::ByteSlice;
use memchr::{memchr, memchr2_iter, memrchr2};

use super::limits::OBJECT_LEAD;
use crate::model::scan;

/// Enough to tell what a bracket opens.
const PEEK: usize = 32;

/// The length of a backslash-quoted string's contents. A line break ends an unclosed string.
#[inline]
pub fn string_length(text: &[u8]) -> usize {
    let mut escaped = usize::MAX;
    for at in scan::all(text, *b"\"\\\n") {
        match text[at] {
            b'\n' => return at,
            _ if at == escaped => {}
            b'"' => return at,
            _ => escaped = at + 1,
        }
    }
    text.len()
}

/// The quotes that no backslash escapes, from the right. They are too close together for `memrchr`.
pub fn unescaped_quotes(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).rev().filter(|&at| text[at] == b'"' && !ends_in_escape(&text[..at]))
}

/// Whether a string is open at the end of `text`.
pub fn is_string_open(text: &[u8]) -> bool {
    let quotes = match memchr(b'\\', text) {
        Some(_) => unescaped_quotes(text).count(),
        None => bytecount::count(text, b'"'),
    };
    !quotes.is_multiple_of(2)
}

/// Whether a backslash escapes the byte after `text`.
pub fn ends_in_escape(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Whether this follows a key's last letter: `":` or `" :`.
pub fn closes_key(after: &[u8]) -> bool {
    after.starts_with(b"\":") || after.starts_with(b"\" :")
}

/// Whether a key ends here inside other quotes: `\":`, `\\\":`, `"":`, or `\u0022:` as .NET writes it.
pub fn closes_quoted_key(after: &[u8]) -> bool {
    let mut rest = after;
    while let [b'\\', b'u', b'0', b'0', b'2', b'2', later @ ..] | [b'\\' | b'"', later @ ..] = rest
    {
        rest = later;
    }
    rest.len() < after.len() && (rest.starts_with(b":") || rest.starts_with(b" :"))
}

/// The brace that opens the object around `inside`, which is in no string.
pub fn object_start(text: &[u8], inside: usize) -> Option<usize> {
    let floor = inside.saturating_sub(OBJECT_LEAD);
    // Most keys are near the start of their line, with no other brace between.
    if floor == 0 && text.starts_with(b"{") && memrchr2(b'{', b'}', &text[..inside]) == Some(0) {
        return Some(0);
    }
    let (mut at, mut depth) = (inside, 0_usize);
    while at > floor {
        at -= 1;
        match text[at] {
            b'"' => at = floor + unescaped_quotes(&text[floor..at]).next()?,
            b'}' => depth += 1,
            b'{' if depth == 0 => return Some(at),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The length of the object that `text` starts with, or of as much as there is of it.
pub fn object_length(text: &[u8]) -> usize {
    ObjectEnd::default().find(text).unwrap_or(text.len())
}

/// The search for an object's end. It goes on where it stopped, once more text has come.
#[derive(Default)]
pub struct ObjectEnd {
    at: usize,
    depth: usize,
    is_in_string: bool,
}

impl ObjectEnd {
    /// The length of the object that `text` starts with, up to its brace or to where it was cut.
    pub fn find(&mut self, text: &[u8]) -> Option<usize> {
        while let Some(&byte) = text.get(self.at) {
            let starts_line = self.at > 0 && text[self.at - 1] == b'\n';
            if starts_line && (self.is_in_string || !may_start_inner_line(byte)) {
                return Some(self.at - 1);
            }
            self.at += 1;
            match byte {
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' => self.at += 1,
                _ if self.is_in_string => {}
                b'{' => self.depth += 1,
                b'}' if self.depth <= 1 => return Some(self.at),
                b'}' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}

/// Any other line is the next record, so the object before it was cut short.
fn may_start_inner_line(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'"' | b'}' | b']')
}

/// Whether `text` starts like JSON: `{"`, `[{`, `[17,`. The prefixes `[12.345]` and `[pod/a]` do not.
pub fn opens_element(text: &[u8]) -> bool {
    match text {
        [b'[', number @ ..] if number.first().is_some_and(u8::is_ascii_digit) => {
            number.iter().take(PEEK).find(|byte| !matches!(byte, b'0'..=b'9' | b'.')) == Some(&b',')
        }
        [b'{' | b'[', b'"' | b'{' | b'[', ..] | [b'{' | b'[', b' ', b'"' | b'{', ..] => true,
        _ => false,
    }
}

/// `{"field":"@message","value":…}` is one of a list that describes one record, and not a record.
fn is_name_and_value(after_brace: &[u8]) -> bool {
    let rest = after_brace.trim_ascii_start();
    rest.starts_with_str("\"field\"") || rest.starts_with_str("\"key\"")
}

/// The length up to the line's end, or to where one element closes and the next opens: `},{"`.
/// Nothing if the text ends before that can be told.
pub fn element_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut has_closed) = (0, false);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => at += 1 + string_length(&text[at + 1..]),
            b'{' | b'[' if has_closed => {
                let ahead = &text[at + 1..];
                if ahead.len() < PEEK && !ahead.contains(&b'\n') {
                    return None;
                }
                if opens_element(&text[at..]) && !is_name_and_value(ahead) {
                    return Some(at);
                }
            }
            _ => {}
        }
        if text.get(at) == Some(&b'\n') {
            return Some(at + 1);
        }
        has_closed = matches!(byte, b'}' | b']') || (has_closed && matches!(byte, b',' | b' '));
        at += 1;
    }
    None
}

/// Whether `text` is plainly one object, with no list of elements inside. Most lines of JSON are,
/// and looking at their few closing brackets is faster than following their strings.
pub fn is_one_element(text: &[u8]) -> bool {
    let is_followed_by_more = |closing: usize| {
        let next = text[closing + 1..].iter().find(|byte| !matches!(byte, b',' | b' '));
        matches!((text[closing], next), (_, Some(b'{' | b'[')) | (b'}', Some(b']')))
    };
    text.starts_with(b"{")
        && text.ends_with(b"}")
        && !memchr2_iter(b'}', b']', text).any(is_followed_by_more)
}

/// Whether a line is one of an indented document: `    "message": "…",`.
pub fn is_member(line: &[u8]) -> bool {
    line.first().is_some_and(u8::is_ascii_whitespace) && line.trim_ascii_start().starts_with(b"\"")
}

/// Whether the indented line that `text` starts with is in the same element as the line before it.
pub fn continues_element(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'{', rest @ ..] => is_name_and_value(rest),
        [b'"' | b'}' | b']' | b'0'..=b'9' | b'n', ..] => text[0].is_ascii_whitespace(),
        _ => false,
    }
}

#[cfg(test)]
mod tests;
