//! Finds audit events in a stream, bare or quoted by an export. Only those that may be of use are parsed.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::event::RawEvent;
use super::join::Join;
use crate::parse::limits::ENVELOPE_DEPTH;
use crate::parse::quoting::{self, Quoted};

/// An event with both bodies is a few times etcd's limit for an object at most.
const EVENT_BYTES: usize = 16 << 20;
/// How far an event may start before its id. With sorted keys, the annotations come first.
const BEFORE_ID: usize = 64 << 10;
/// How far after its id an event's path is looked for.
const AFTER_ID: usize = 1024;
const KEY: &[u8] = b"auditID";

static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(KEY));

#[derive(Default)]
pub struct EventScanner {
    buffer: Vec<u8>,
    /// Ids before this index have been dealt with.
    cursor: usize,
    /// An unfinished event is tried again when the buffer is this long, which keeps the work linear.
    awaited: usize,
}

enum Parsed {
    Event(Box<RawEvent>),
    Unfinished,
    Invalid,
}

impl EventScanner {
    pub fn feed(&mut self, bytes: &[u8], join: &mut Join) {
        let passed = &self.buffer[..self.cursor];
        let is_line_start = |&at: &usize| passed.get(at + 1) == Some(&b'{');
        let nearest = self.cursor.saturating_sub(BEFORE_ID);
        let spent = memchr::memrchr_iter(b'\n', passed)
            .take_while(|&at| at > nearest)
            .find(is_line_start)
            .unwrap_or(nearest);
        self.buffer.drain(..spent);
        (self.cursor, self.awaited) = (self.cursor - spent, self.awaited.saturating_sub(spent));
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= self.awaited {
            self.scan(false, join);
        }
    }

    pub fn finish(&mut self, join: &mut Join) {
        self.scan(true, join);
        *self = Self::default();
    }

    fn scan(&mut self, at_end: bool, join: &mut Join) {
        let text = self.buffer.as_slice();
        while let Some(key) = FINDER.find(&text[self.cursor..]).map(|found| self.cursor + found) {
            self.cursor = key;
            if text.len() < key + AFTER_ID && !at_end {
                return;
            }
            let after = &text[key + KEY.len()..text.len().min(key + AFTER_ID)];
            if let Some(id) = value_start(after) {
                let path = || {
                    value_start(&after[memmem::find(after, b"requestURI")? + b"requestURI".len()..])
                };
                if join.may_want(id, path) {
                    match parse(text, key, 0) {
                        Parsed::Event(event) => {
                            event.finished().into_iter().for_each(|event| join.offer(event))
                        }
                        Parsed::Unfinished if !at_end && text.len() - key < EVENT_BYTES => {
                            self.awaited = text.len() + (text.len() - key) / 2;
                            return;
                        }
                        Parsed::Unfinished | Parsed::Invalid => join.summary.unreadable_events += 1,
                    }
                }
                join.summary.events += 1;
            }
            self.cursor = key + KEY.len();
        }
        self.cursor = self.cursor.max(text.len().saturating_sub(KEY.len()));
    }
}

/// The text from the start of a JSON string value, given the text after its key's last letter.
fn value_start(text: &[u8]) -> Option<&[u8]> {
    let mut value = text;
    // .NET writes a quote as `\u0022`.
    while let [b'\\', b'u', b'0', b'0', b'2', b'2', rest @ ..]
    | [b'\\' | b'"' | b':' | b' ' | b'[', rest @ ..] = value
    {
        value = rest;
    }
    let punctuation = &text[..text.len() - value.len()];
    (punctuation.contains(&b':') && punctuation.first() != Some(&b':')).then_some(value)
}

/// The event whose id has its key at `key`.
fn parse(text: &[u8], key: usize, depth: usize) -> Parsed {
    let nearest = key.saturating_sub(BEFORE_ID);
    let (text, key) = (&text[nearest..], key - nearest);
    let after = &text[key + KEY.len()..];
    if after.starts_with(b"\":") || after.starts_with(b"\" ") {
        return bare(text, key);
    }
    let line_start = memchr::memrchr(b'\n', &text[..key]).map_or(0, |newline| newline + 1);
    let (text, key) = (&text[line_start..], key - line_start);
    let is_cell = after.iter().skip_while(|&&byte| byte == b'\\').take(2).eq(b"\"\"");
    let quoted = if is_cell {
        let row = &text[..memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()).max(key)];
        quoting::row_delimiter(row, key)
            .and_then(|delimiter| Quoted::cell_around(row, key, delimiter))
    } else {
        Some(Quoted::string(text, key))
    };
    let Some(quoted) = quoted.filter(|quoted| depth < ENVELOPE_DEPTH && quoted.range.start <= key)
    else {
        return Parsed::Invalid;
    };
    let earlier_keys = FINDER.find_iter(&text[quoted.range.start..key]).count();
    let inner = quoted.decode(text);
    match FINDER.find_iter(&inner).nth(earlier_keys).map(|key| parse(&inner, key, depth + 1)) {
        Some(event @ Parsed::Event(_)) => event,
        _ if quoted.range.end + 1 >= text.len() => Parsed::Unfinished,
        _ => Parsed::Invalid,
    }
}

/// Braces also occur in strings, so the event starts at the nearest from which it parses.
fn bare(text: &[u8], key: usize) -> Parsed {
    const MOST_BRACES: usize = 64;
    for start in memchr::memrchr_iter(b'{', &text[..key]).take(MOST_BRACES) {
        let mut events =
            serde_json::Deserializer::from_slice(&text[start..]).into_iter::<RawEvent>();
        match events.next() {
            Some(Ok(event)) if start + events.byte_offset() > key => {
                return Parsed::Event(Box::new(event));
            }
            // That is the event before this one.
            Some(Ok(_)) => break,
            Some(Err(error)) if error.is_eof() => return Parsed::Unfinished,
            _ => {}
        }
    }
    Parsed::Invalid
}
