//! The ways in which an envelope quotes a line: backslash escapes (JSON, logfmt, Go) and table
//! cells (CSV). The way is read off the line itself, so that no format needs to be named.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3, memmem, memrchr_iter};

use super::marker::Marker;
use crate::parse::klog;

const DELIMITERS: &[u8] = b",;\t|";

/// Where in its record the text is, so that it can be found in records that have no marker.
#[derive(Clone, Debug, PartialEq)]
pub enum Slot {
    /// The value after the nth occurrence of a key. In an array, the nth string.
    Value {
        key: Vec<u8>,
        nth: usize,
    },
    Cell {
        delimiter: u8,
        column: usize,
    },
    /// An array of strings, each a line.
    Lines,
    /// A whole line with its quotes doubled: a cell that spans lines, or one copied from a viewer.
    Doubled,
}

impl Slot {
    /// A cell of the table that has this row of names. Which one is learned from the first marker.
    pub fn of_table(names: &[u8]) -> Option<Self> {
        let is_separator = |pair: &&[u8]| b",;\t".contains(&pair[0]) && pair[1] != b' ';
        let delimiter = names
            .windows(2)
            .find(is_separator)
            .filter(|_| !names.iter().any(|byte| b"{[:=".contains(byte)))?[0];
        Some(Self::Cell { delimiter, column: 0 })
    }
}

/// The quoted part of a record.
pub struct Quoted {
    pub range: Range<usize>,
    pub slot: Slot,
}

impl Quoted {
    /// The string or cell that `marker` is in, if any. `last` is where the previous line was.
    pub fn around(text: &[u8], marker: Marker, last: Option<&Slot>) -> Option<Self> {
        let name = marker.name(text);
        let before = &text[..marker.start];
        let escapes = name.iter().take_while(|&&b| b == b'\\').count();
        match (&name[escapes..], escapes) {
            ([b'"', b'"', b' ', ..], 0) => None,
            ([b'"', b'"', b',' | b'}' | b']' | b' ', ..], 1..) => {
                Some(Self::string(text, marker.start))
            }
            ([b'"', b'"', ..], _) => {
                Some(Self::cell(text, marker, last).unwrap_or(Self::doubled(text)))
            }
            // Unless the quote closes a string that ends just after the marker.
            ([b'"', rest @ ..], 0) if rest[string_length(rest)..].starts_with(b"\" ") => None,
            (_, 1..) => Some(Self::string(text, marker.start)),
            // END and the steps of the old grammar have no name to show how quotes are written.
            _ if matches!(last, Some(Slot::Cell { .. })) => Self::cell(text, marker, last),
            _ if before.is_empty() && last.is_none() && text.ends_with(b"END") => None,
            _ if memchr(b'"', before).is_none() => Self::cell(text, marker, last)
                .or_else(|| (last == Some(&Slot::Doubled)).then(|| Self::doubled(text))),
            _ if unescaped_quotes(before).count().is_multiple_of(2) => {
                Self::cell(text, marker, last)
            }
            _ if before.ends_with(b"\"\"") && !before.ends_with(b"\\\"\"") => {
                Self::cell(text, marker, last)
            }
            _ => Some(Self::string(text, marker.start)),
        }
    }

    /// The backslash-quoted string around `inside`.
    pub fn string(text: &[u8], inside: usize) -> Self {
        let opening = unescaped_quotes(&text[..inside]).next();
        let before = &text[..opening.unwrap_or(0)];
        let key = key_at_end(before);
        let nth = if key.is_empty() {
            unescaped_quotes(before).count() / 2
        } else {
            memmem::find_iter(before, key).count() - 1
        };
        Self {
            range: opening.map_or(0, |quote| quote + 1)..inside + string_length(&text[inside..]),
            slot: Slot::Value { key: key.to_vec(), nth },
        }
    }

    /// The whole array, if this string is one of several lines in it and not one column of a row.
    pub fn or_its_array(self, text: &[u8], last: Option<&Slot>) -> Self {
        if !matches!(&self.slot, Slot::Value { key, .. } if key.is_empty()) {
            return self;
        }
        let range = array_around(text, self.range.clone());
        let is_log = |other: &[u8]| {
            Marker::find(other, 0).is_some() || klog::headers(other).next().is_some()
        };
        let has_lines = last == Some(&Slot::Lines)
            || is_log(&text[range.start..self.range.start])
            || is_log(&text[self.range.end..range.end]);
        if has_lines { Self { range, slot: Slot::Lines } } else { self }
    }

    /// The cell around `inside`, in a row with this delimiter.
    pub fn cell_around(text: &[u8], inside: usize, delimiter: u8) -> Option<Self> {
        let (column, range) =
            cells(text, delimiter).enumerate().find(|(_, cell)| cell.end > inside)?;
        Some(Self { range, slot: Slot::Cell { delimiter, column } })
    }

    fn cell(text: &[u8], marker: Marker, last: Option<&Slot>) -> Option<Self> {
        let delimiter = match last {
            Some(Slot::Cell { delimiter, .. }) => *delimiter,
            _ => row_delimiter(text, marker.start)?,
        };
        let cell = Self::cell_around(text, marker.start, delimiter)?;
        let is_whole_line = cell.range == (0..text.len());
        // A cell that starts the line unquoted may be the inside of a cell that spans lines.
        let is_inner_line =
            cell.range.start == 0 && memmem::find(&text[cell.range.clone()], b"\"\"").is_some();
        (!is_whole_line && !is_inner_line).then_some(cell)
    }

    fn doubled(text: &[u8]) -> Self {
        Self { range: 0..text.len(), slot: Slot::Doubled }
    }

    /// The text in `slot` of a record that has no marker.
    pub fn at(text: &[u8], slot: &Slot) -> Option<Self> {
        let range = match slot {
            Slot::Doubled => 0..text.len(),
            Slot::Lines => {
                let start = memchr(b'"', text)? + 1;
                array_around(text, start..start + string_length(&text[start..]))
            }
            Slot::Cell { delimiter, column } => cells(text, *delimiter).nth(*column)?,
            Slot::Value { key, nth } if key.is_empty() => {
                let quotes: Vec<usize> = unescaped_quotes(text).collect();
                let start = quotes.iter().rev().nth(2 * nth)? + 1;
                start..start + string_length(&text[start..])
            }
            Slot::Value { key, nth } => {
                let start = memmem::find_iter(text, key).nth(*nth)? + key.len();
                match &text[start..] {
                    [b'"', rest @ ..] => start + 1..start + 1 + string_length(rest),
                    bare => start..start + memchr(b' ', bare).unwrap_or(bare.len()),
                }
            }
        };
        Some(Self { range, slot: slot.clone() })
    }

    pub fn decode(&self, text: &[u8]) -> Vec<u8> {
        let quoted = &text[self.range.clone()];
        match self.slot {
            Slot::Value { .. } => unescape(quoted),
            Slot::Lines => {
                let lines = std::iter::successors(Some(0..string_length(quoted)), |line| {
                    next_string(quoted, line.end)
                });
                let mut lines: Vec<Vec<u8>> = lines.map(|line| unescape(&quoted[line])).collect();
                lines
                    .iter_mut()
                    .filter(|line| !line.ends_with(b"\n"))
                    .for_each(|line| line.push(b'\n'));
                lines.concat()
            }
            Slot::Cell { .. } | Slot::Doubled => undouble(quoted),
        }
    }

    /// Whether the key says that a client wrote this text, as in a request line or an audit event.
    pub fn is_client_text(&self) -> bool {
        const CLIENT_KEYS: [&[u8]; 6] =
            [b"useragent", b"uri", b"requesturi", b"auditid", b"err", b"error"];
        let Slot::Value { key, .. } = &self.slot else {
            return false;
        };
        let letters = || key.iter().filter(|b| b.is_ascii_alphabetic()).map(u8::to_ascii_lowercase);
        CLIENT_KEYS.iter().any(|known| letters().eq(known.iter().copied()))
    }
}

/// The delimiter that stands before or after the cell around `inside`.
pub fn row_delimiter(text: &[u8], inside: usize) -> Option<u8> {
    let after_end = || {
        text.get(inside + memmem::find(&text[inside..text.len().min(inside + 96)], b"] END")? + 5)
    };
    let is_plain = |byte: &&u8| matches!(byte, b',' | b';');
    if let Some(&beside) =
        text[..inside].last().filter(is_plain).or_else(|| after_end().filter(is_plain))
    {
        return Some(beside);
    }
    memchr(b'"', &text[..inside])?;
    DELIMITERS.iter().copied().find(|&delimiter| {
        let cell = cells(text, delimiter).find(|cell| cell.end > inside);
        cell.is_some_and(|cell| {
            text[..cell.start].ends_with(b"\"")
                && text.get(cell.end + 1).is_none_or(|&b| b == delimiter)
        })
    })
}

/// The contents of each cell, without their quotes.
pub fn cells(row: &[u8], delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let mut start = next?;
        let mut closing = None;
        if row.get(start) == Some(&b'"') {
            start += 1;
            closing = Some(start + cell_length(&row[start..]));
        }
        let from = closing.unwrap_or(start);
        let separator = memchr(delimiter, &row[from..]).map(|found| from + found);
        next = separator.map(|at| at + 1);
        Some(start..closing.or(separator).unwrap_or(row.len()))
    })
}

/// The length of a quoted cell's contents.
pub fn cell_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(quote) = memchr(b'"', &text[at..]).map(|found| at + found) {
        if text.get(quote + 1) != Some(&b'"') {
            return quote;
        }
        at = quote + 2;
    }
    text.len()
}

/// The length of a backslash-quoted string's contents. A line break ends an unclosed string.
pub fn string_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr3(b'"', b'\\', b'\n', rest)) {
        at += found;
        if text[at] != b'\\' {
            return at;
        }
        at += if text.get(at + 1) == Some(&b'\n') { 1 } else { 2 };
    }
    text.len()
}

/// From the first to the last of the strings that stand side by side with `string`.
fn array_around(text: &[u8], string: Range<usize>) -> Range<usize> {
    let previous = |&start: &usize| {
        let before = text[..start]
            .strip_suffix(b"\"")?
            .trim_ascii_end()
            .strip_suffix(b",")?
            .strip_suffix(b"\"")?;
        Some(unescaped_quotes(before).next().map_or(0, |quote| quote + 1))
    };
    let start = std::iter::successors(Some(string.start), previous).last().unwrap_or(string.start);
    let last =
        std::iter::successors(Some(string.clone()), |string| next_string(text, string.end)).last();
    start..last.unwrap_or(string).end
}

fn next_string(text: &[u8], end: usize) -> Option<Range<usize>> {
    let rest = text[end..].strip_prefix(b"\",")?.trim_ascii_start().strip_prefix(b"\"")?;
    Some(text.len() - rest.len()..text.len() - rest.len() + string_length(rest))
}

/// From the right.
fn unescaped_quotes(text: &[u8]) -> impl Iterator<Item = usize> {
    memrchr_iter(b'"', text)
        .filter(|&at| text[..at].iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 0)
}

/// The `"key": ` or `key=` that `text` ends with.
fn key_at_end(text: &[u8]) -> &[u8] {
    let Some((b':' | b'=', name)) = text.trim_ascii_end().split_last() else {
        return &[];
    };
    let name = name.trim_ascii_end();
    let length = name.iter().rev().take_while(|b| !b" \t\n,{[".contains(b)).count();
    &text[name.len() - length..]
}

/// Undoes the escapes of JSON and of Go's `%q`. What is neither stays as it is.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some(backslash) = memchr(b'\\', text) {
        plain.extend_from_slice(&text[..backslash]);
        text = &text[backslash + 1..];
        match escape(text, &mut plain) {
            Some(length) => text = &text[length..],
            None => plain.push(b'\\'),
        }
    }
    plain.extend_from_slice(text);
    plain
}

/// Appends what the escape at the start of `text` stands for, and returns its length.
fn escape(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    let hex =
        |range: Range<usize>| u32::from_str_radix(str::from_utf8(text.get(range)?).ok()?, 16).ok();
    let (code, length) = match *text.first()? {
        b'x' => {
            plain.push(hex(1..3)? as u8);
            return Some(3);
        }
        b'U' => (hex(1..9)?, 9),
        b'u' => match (hex(1..5)?, text.get(5..7), hex(7..11)) {
            (high @ 0xd800..0xdc00, Some(b"\\u"), Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 11)
            }
            (code, ..) => (code, 5),
        },
        letter => (b"\"\\/\n\r\t\x08\x0c\x07\x0b"[memchr(letter, b"\"\\/nrtbfav")?].into(), 1),
    };
    let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(length)
}

/// A lone quote closes a cell that began on an earlier line, or opens one.
fn undouble(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut from = 0;
    for quote in memchr_iter(b'"', text) {
        if quote < from {
            continue;
        }
        if text.get(quote + 1) == Some(&b'"') {
            plain.extend_from_slice(&text[from..=quote]);
            from = quote + 2;
        } else if text.get(quote + 1).is_none_or(|next| DELIMITERS.contains(next)) {
            plain.extend_from_slice(&text[from..quote]);
            return plain;
        }
    }
    plain.extend_from_slice(&text[from..]);
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_and_go_escapes_are_undone() {
        let escaped = br#"\"a\\b\/\n\t\u003c\ud83d\ude00\U0001f600\xc2\xb5\a \q\u12"#;
        assert_eq!(String::from_utf8(unescape(escaped)).unwrap(), "\"a\\b/\n\t<😀😀µ\x07 \\q\\u12");
    }

    #[test]
    fn cells_may_hold_the_delimiter_and_quotes() {
        let row = br#"1,"a,""b""",,"open"#;
        let cells: Vec<_> = cells(row, b',').map(|cell| undouble(&row[cell])).collect();
        assert_eq!(cells, [&b"1"[..], b"a,\"b\"", b"", b"open"]);
    }
}
