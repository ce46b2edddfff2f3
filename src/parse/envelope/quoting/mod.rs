//! The ways in which an envelope quotes a line: in a string (JSON, logfmt, Go) or in a cell (CSV).

mod detect;
mod escapes;
pub mod table;

use std::ops::Range;

use memchr::{memchr, memchr2_iter};

pub use detect::Clues;
pub use escapes::unescape;

use super::json::{string_length, unescaped_quotes};

/// Where in its record the text is, so that it can be found in records that have no anchor.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// The value after the nth occurrence of a key. With no key, the nth string.
    Value {
        key: Vec<u8>,
        nth: usize,
    },
    Cell {
        delimiter: u8,
        column: usize,
    },
    /// An array of strings, each a line.
    ListOfLines,
    /// A whole line with its quotes doubled: a cell that spans lines, or one copied from a viewer.
    DoubledLine,
}

/// The quoted part of a record.
#[derive(Debug)]
pub struct Quoted {
    pub range: Range<usize>,
    pub location: Location,
}

impl Quoted {
    /// The backslash-quoted string around `inside`. In a part of a long line it may have no quotes.
    fn string(text: &[u8], inside: usize) -> Self {
        let opening = unescaped_quotes(&text[..inside]).next();
        let before = &text[..opening.unwrap_or(0)];
        let key = key_at_end(before);
        let nth = if key.is_empty() {
            unescaped_quotes(before).count() / 2
        } else {
            key_ends(&before[..before.len() - key.len()], key).count()
        };
        Self {
            range: opening.map_or(0, |quote| quote + 1)..inside + string_length(&text[inside..]),
            location: Location::Value { key: key.to_vec(), nth },
        }
    }

    /// The cell around `inside`, in a row with this delimiter.
    fn cell(text: &[u8], inside: usize, delimiter: u8) -> Option<Self> {
        let (column, range) =
            table::cells(text, delimiter).enumerate().find(|(_, cell)| cell.end > inside)?;
        Some(Self { range, location: Location::Cell { delimiter, column } })
    }

    fn doubled_line(text: &[u8]) -> Self {
        Self { range: 0..text.len(), location: Location::DoubledLine }
    }

    /// The text at `location` in a record that has no anchor.
    pub fn at(text: &[u8], location: &Location) -> Option<Self> {
        let string_from = |start: usize| start..start + string_length(&text[start..]);
        let range = match location {
            Location::DoubledLine => 0..text.len(),
            Location::ListOfLines => list_around(text, string_from(memchr(b'"', text)? + 1)),
            Location::Cell { delimiter, column } => table::cells(text, *delimiter).nth(*column)?,
            Location::Value { key, nth } if key.is_empty() => {
                let quotes: Vec<usize> = unescaped_quotes(text).collect();
                string_from(quotes.iter().rev().nth(2 * nth)? + 1)
            }
            Location::Value { key, nth } => {
                let start = key_ends(text, key).nth(*nth)?;
                match &text[start..] {
                    [b'"', ..] => string_from(start + 1),
                    // logfmt leaves a single word unquoted.
                    word => start..start + memchr(b' ', word).unwrap_or(word.len()),
                }
            }
        };
        Some(Self { range, location: location.clone() })
    }

    /// The same part of a text that has `added` more bytes in front.
    pub fn behind(self, added: usize) -> Self {
        Self { range: self.range.start + added..self.range.end + added, ..self }
    }

    pub fn decode(&self, text: &[u8]) -> Vec<u8> {
        let quoted = &text[self.range.clone()];
        match self.location {
            Location::Value { .. } => unescape(quoted),
            Location::Cell { .. } | Location::DoubledLine => table::undouble(quoted),
            Location::ListOfLines => {
                let mut lines = Vec::with_capacity(quoted.len());
                for string in strings_from(quoted, 0..string_length(quoted)) {
                    let line = unescape(&quoted[string]);
                    lines.extend_from_slice(line.strip_suffix(b"\n").unwrap_or(&line));
                    lines.push(b'\n');
                }
                lines
            }
        }
    }

    /// Whether the key says that a client wrote this text: `userAgent="…"`, `"requestURI":"…"`.
    pub fn is_client_text(&self) -> bool {
        const CLIENT_KEYS: [&[u8]; 6] =
            [b"useragent", b"uri", b"requesturi", b"auditid", b"err", b"error"];
        let Location::Value { key, .. } = &self.location else {
            return false;
        };
        let letters = || key.iter().filter(|b| b.is_ascii_alphabetic()).map(u8::to_ascii_lowercase);
        CLIENT_KEYS.iter().any(|known| letters().eq(known.iter().copied()))
    }
}

/// From the first to the last of the strings that stand side by side with `string`.
fn list_around(text: &[u8], string: Range<usize>) -> Range<usize> {
    let previous = |&start: &usize| {
        let before = text[..start].strip_suffix(b"\"")?.trim_ascii_end().strip_suffix(b"\",")?;
        Some(unescaped_quotes(before).next().map_or(0, |quote| quote + 1))
    };
    let start = std::iter::successors(Some(string.start), previous).last().unwrap_or(string.start);
    start..strings_from(text, string.clone()).last().unwrap_or(string).end
}

/// `first`, and the strings that follow it with only commas between.
fn strings_from(text: &[u8], first: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(Some(first), |string| {
        let rest =
            text[string.end..].strip_prefix(b"\",")?.trim_ascii_start().strip_prefix(b"\"")?;
        let start = text.len() - rest.len();
        Some(start..start + string_length(rest))
    })
}

/// Where each occurrence of `key` ends. Making a searcher would cost more than this search does.
fn key_ends(text: &[u8], key: &[u8]) -> impl Iterator<Item = usize> {
    let blanks = key.len() - key.trim_ascii_end().len();
    let signs = memchr2_iter(b':', b'=', text);
    signs
        .map(move |sign| sign + 1 + blanks)
        .filter(move |&end| text.get(..end).is_some_and(|up_to_it| up_to_it.ends_with(key)))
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

#[cfg(test)]
mod tests;
