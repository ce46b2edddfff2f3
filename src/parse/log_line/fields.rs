//! Named values, as a JSON object or as `key="value"` pairs, read where they stand.
//!
//! Nothing is decoded until it is asked for, and a text that is cut short gives its whole values.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::model::time::parse;
use crate::model::{Duration, Instant, scan};
use crate::parse::envelope::{string_length, unescape};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A string's contents, still escaped.
    Quoted(&'a [u8]),
    /// A number, a word, an object or a list.
    Bare(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn raw(self) -> &'a [u8] {
        let (Self::Quoted(text) | Self::Bare(text)) = self;
        text
    }

    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Quoted(text) if scan::first(text, *b"\\").is_some() => unescape(text).into(),
            _ => self.raw().into(),
        }
    }

    pub fn duration(self) -> Option<Duration> {
        parse::duration(&self.bytes())
    }

    pub fn instant(self) -> Option<Instant> {
        parse::leading_instant(&self.bytes())
    }

    /// Exports also write a number as a string, or with a fraction.
    pub fn number<N: TryFrom<i64>>(self) -> Option<N> {
        let (digits, [] | [b'.', ..]) = parse::split_digits(self.raw()) else { return None };
        parse::number(digits)?.try_into().ok()
    }

    /// None, unless it is an object.
    pub fn members(self) -> Fields<'a> {
        match self {
            Self::Bare(text) => Fields::of_object(text),
            Self::Quoted(_) => Fields::NONE,
        }
    }

    /// None, unless it is a list.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let mut rest = if let Self::Bare([b'[', rest @ ..]) = self { rest } else { &[] };
        std::iter::from_fn(move || {
            let (element, after) = json_value(after_comma(rest))?;
            rest = after;
            Some(element)
        })
    }
}

/// The fields that have not been read yet.
#[derive(Clone, Copy, Debug)]
pub enum Fields<'a> {
    Json(&'a [u8]),
    Pairs(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field<'a> {
    /// Still escaped.
    pub key: &'a [u8],
    pub value: Value<'a>,
}

impl<'a> Fields<'a> {
    pub const NONE: Self = Self::Pairs(&[]);

    pub fn of_object(text: &'a [u8]) -> Self {
        text.trim_ascii_start().strip_prefix(b"{").map_or(Self::NONE, Self::Json)
    }

    /// All of them, for a reader that looks up several.
    pub fn listed(self) -> Vec<Field<'a>> {
        let mut all = Vec::with_capacity(24);
        all.extend(self);
        all
    }

    pub fn get(mut self, key: &str) -> Option<Value<'a>> {
        self.find(|field| field.key == key.as_bytes()).map(|field| field.value)
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        let (field, after) = match *self {
            Self::Json(rest) => member(rest)?,
            Self::Pairs(rest) => pair(rest)?,
        };
        let (Self::Json(rest) | Self::Pairs(rest)) = self;
        *rest = after;
        Some(field)
    }
}

/// The values of `key`, as `"key":` or ` key=`, at any depth of a text whose structure is not known.
pub fn values_of<'a>(text: &'a [u8], key: &str) -> impl Iterator<Item = Value<'a>> {
    text.find_iter(key).filter_map(|start| {
        let before = start.checked_sub(1)?;
        let (field, _) = match text[before] {
            b'"' => member(&text[before..])?,
            b' ' => pair(&text[start..])?,
            _ => return None,
        };
        (field.key == key.as_bytes()).then_some(field.value)
    })
}

/// The contents of the whole string that `text` starts with, and what follows it.
#[inline]
pub fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.strip_prefix(b"\"")?;
    let (contents, rest) = inside.split_at(string_length(inside));
    Some((contents, rest.strip_prefix(b"\"")?))
}

fn after_comma(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    text.strip_prefix(b",").map_or(text, <[u8]>::trim_ascii_start)
}

fn member(text: &[u8]) -> Option<(Field<'_>, &[u8])> {
    let (key, rest) = quoted(after_comma(text))?;
    let (value, rest) = json_value(rest.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start())?;
    Some((Field { key, value }, rest))
}

fn json_value(text: &[u8]) -> Option<(Value<'_>, &[u8])> {
    let length = match text.first()? {
        b'"' => return quoted(text).map(|(contents, rest)| (Value::Quoted(contents), rest)),
        b'{' | b'[' => bracketed_length(text)?,
        _ => text.iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '))?,
    };
    (length > 0).then(|| (Value::Bare(&text[..length]), &text[length..]))
}

/// The length of the object or list that `text` starts with, if it is whole.
fn bracketed_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match text.get(at)? {
            b'"' => at += 1 + string_length(&text[at + 1..]),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

#[inline]
fn pair(text: &[u8]) -> Option<(Field<'_>, &[u8])> {
    let text = text.trim_ascii_start();
    let (key, rest) = text.split_at(scan::first(text, *b"= ")?);
    let rest = rest.strip_prefix(b"=")?;
    let length = match rest.first() {
        Some(b'"') => {
            let (contents, rest) = quoted(rest)?;
            return Some((Field { key, value: Value::Quoted(contents) }, rest));
        }
        Some(b'{' | b'[') => bracketed_length(rest)?,
        _ => scan::first(rest, *b" ").unwrap_or(rest.len()),
    };
    Some((Field { key, value: Value::Bare(&rest[..length]) }, &rest[length..]))
}
