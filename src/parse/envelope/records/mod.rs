//! Cuts a stream into records, passing over those that have no anchor.
//!
//! A record is usually a line. In a JSON document it is one element, which may be a part of a line
//! or several lines. A line of any length is handed out in segments. The records are the same
//! whatever the sizes of the pieces in which the stream comes.

mod buffer;
mod candidates;
mod cut;
mod dated;
mod terms;

use std::ops::Range;

use super::Anchors;
use super::anchor::{Hit, HitKind};
use super::json::{self, ObjectEnd};
use super::limits::{OBJECT_BYTES, OBJECT_LEAD};
use crate::model::Position;
use buffer::Buffer;
pub use candidates::CandidateLines;
use cut::{Cut, Cutter, ELEMENT_REACH, SEGMENT};
pub use dated::{DatedLines, is_dated};
pub use terms::{Attention, RecordKind, Supply};
use terms::{Syntax, Within};

pub struct Record {
    pub kind: RecordKind,
    pub position: Position,
    /// Its first wanted hit.
    pub hit: Option<Hit>,
    text: Range<u64>,
}

/// Its offsets keep this order: `object_floor <= floor <= cursor <= buffer.end()`.
#[derive(Default)]
pub struct Records {
    buffer: Buffer,
    /// No record starts before it, but for one that reaches back from a line that has not been passed.
    cursor: u64,
    within: Within,
    /// Where the last record ended. Members do not reach back past it.
    floor: u64,
    /// Where the last object ended. An object reaches back past other records, but not past this.
    object_floor: u64,
    /// Among the lines that were searched last.
    candidates: CandidateLines,
    /// The candidate lines that came with the last piece.
    candidates_ahead: Option<CandidateLines>,
    /// The syntax of the last record with a marker, and so of the unmarked ones around it.
    syntax: Syntax,
    /// An object whose end has not come.
    open_object: Option<OpenObject>,
}

struct OpenObject {
    start: u64,
    key_end: u64,
    end: ObjectEnd,
}

impl Records {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.push(bytes, self.consumed());
    }

    /// Adds `bytes`, with what [`CandidateLines::ahead`] found in `bytes`.
    pub fn push_searched(&mut self, bytes: &[u8], candidates: CandidateLines) {
        let candidates = candidates.at(self.fed());
        self.push(bytes);
        self.candidates_ahead = Some(candidates).filter(|_| self.buffer.is_as_pushed());
    }

    /// The place of the next byte that is pushed.
    pub fn end(&mut self) -> Position {
        let offset = self.fed();
        Position { line: self.buffer.line_at(offset), offset, last_offset: offset }
    }

    /// Stops waiting for an LF that would show how this file's lines end.
    pub fn end_file(&mut self) {
        self.buffer.settle_line_ends();
    }

    pub fn start_file(&mut self) {
        self.buffer.start_file();
    }

    pub fn fed(&self) -> u64 {
        self.buffer.end()
    }

    /// The offset from which text may still become a record.
    pub fn consumed(&self) -> u64 {
        self.open_object.as_ref().map_or(self.cursor, |object| object.start.min(self.cursor))
    }

    /// The text that has not been passed.
    pub fn waiting(&self) -> &[u8] {
        self.buffer.from(self.cursor)
    }

    /// Valid until the next push.
    pub fn text(&self, record: &Record) -> &[u8] {
        self.buffer.between(record.text.start, record.text.end)
    }

    pub fn next(
        &mut self,
        attention: Attention,
        supply: Supply,
        anchors: &Anchors,
    ) -> Option<Record> {
        debug_assert!(self.object_floor <= self.floor && self.floor <= self.cursor);
        if self.open_object.is_some() {
            return self.close_object(supply, anchors);
        }
        let known_hit = match (self.within, attention) {
            (Within::LineStart, Attention::Anchors | Attention::AnchorsAndFragments) => {
                self.pass_over(attention, anchors)
            }
            _ => None,
        };
        if self.waiting().is_empty() {
            if supply == Supply::Ended {
                self.floor = self.cursor;
                self.object_floor = self.cursor;
                self.within = Within::LineStart;
            }
            return None;
        }
        let reach = self.cursor.saturating_sub(ELEMENT_REACH as u64);
        let cutter = Cutter {
            before: self.buffer.between(reach, self.cursor),
            passed: self.buffer.between(reach.max(self.floor), self.cursor),
            text: self.waiting(),
            supply,
            anchors,
        };
        let Cut { kind, lead, length } = cutter.cut(self.within, self.syntax, known_hit)?;
        let range = self.cursor - lead as u64..self.cursor + length as u64;
        let text = self.buffer.between(range.start, range.end);
        let hit = match (kind, known_hit) {
            (RecordKind::Line | RecordKind::LastElement, Some(_)) => known_hit,
            (RecordKind::Line, None) => anchors.wanted(without_newline(text), 0),
            _ => {
                let first = anchors.any(text, 0);
                // An object's values may hold any phrase, and may come before its key.
                let mut hits = std::iter::successors(first, |hit| anchors.any(text, hit.end));
                let key = hits.find(|hit| !matches!(hit.kind, HitKind::Message { .. }));
                if let Some(key) = key.filter(|key| key.is_key() && key.start >= lead) {
                    self.open_object(range.start + key.start as u64, range.start + key.end as u64);
                    return self.close_object(supply, anchors);
                }
                first.and_then(|hit| anchors.wanted_from(without_newline(text), hit))
            }
        };
        Some(self.take(kind, range, hit, supply))
    }

    /// Moves the cursor to the next line that must be looked at.
    fn pass_over(&mut self, attention: Attention, anchors: &Anchors) -> Option<Hit> {
        loop {
            if !self.candidates.cover(self.cursor, attention) {
                self.candidates = self.search(attention, anchors)?;
            }
            match self.candidates.next(self.cursor, attention) {
                Some((line_start, hit)) => {
                    self.cursor = line_start;
                    return hit;
                }
                None => self.cursor = self.candidates.lines().end,
            }
        }
    }

    /// The stops among the next lines. Nothing if the very next is unfinished, or very long.
    fn search(&mut self, attention: Attention, anchors: &Anchors) -> Option<CandidateLines> {
        let cursor = self.cursor;
        self.candidates_ahead.take_if(|ahead| ahead.cover(cursor, attention)).or_else(|| {
            let searched = self.candidates_ahead.as_ref().map(|ahead| ahead.lines().start);
            let end = searched.filter(|&start| start > cursor).unwrap_or(self.fed());
            let text = self.buffer.between(cursor, end.min(cursor + SEGMENT as u64));
            let candidates = CandidateLines::of(text, 0, attention, anchors).at(cursor);
            (!candidates.lines().is_empty()).then_some(candidates)
        })
    }

    fn open_object(&mut self, key_start: u64, key_end: u64) {
        let quote = key_start.saturating_sub(1).max(self.object_floor);
        let reach = quote.saturating_sub(OBJECT_LEAD as u64).max(self.object_floor);
        let lead = self.buffer.between(reach, quote);
        let lead_length =
            json::object_start(lead, lead.len()).map_or(0, |start| lead.len() - start);
        let start = quote - lead_length as u64;
        self.open_object = Some(OpenObject { start, key_end, end: ObjectEnd::default() });
    }

    fn close_object(&mut self, supply: Supply, anchors: &Anchors) -> Option<Record> {
        let object = self.open_object.as_mut()?;
        let text = self.buffer.from(object.start);
        let length = match object.end.find(&text[..text.len().min(OBJECT_BYTES)]) {
            Some(length) => length,
            None if text.len() >= OBJECT_BYTES => OBJECT_BYTES,
            None => supply.all_of(text)?,
        };
        let range = object.start..object.key_end.max(object.start + length as u64);
        self.open_object = None;
        self.object_floor = range.end;
        let hit = anchors.wanted(self.buffer.between(range.start, range.end), 0);
        Some(self.take(RecordKind::Object, range, hit, supply))
    }

    /// Moves the cursor past a record.
    fn take(
        &mut self,
        kind: RecordKind,
        range: Range<u64>,
        hit: Option<Hit>,
        supply: Supply,
    ) -> Record {
        debug_assert!(self.cursor < range.end && range.end <= self.fed());
        let whole = self.buffer.between(range.start, range.end);
        let text = range.start..range.start + without_newline(whole).len() as u64;
        let ends_line =
            text.end < range.end || (supply == Supply::Ended && range.end == self.fed());
        self.within = match kind {
            _ if ends_line => Within::LineStart,
            RecordKind::Segment | RecordKind::Line => Within::LongLine,
            _ => Within::Document,
        };
        if kind == RecordKind::Element || hit.is_some_and(|hit| hit.kind == HitKind::Marker) {
            let is_text = matches!(kind, RecordKind::Line | RecordKind::Segment);
            self.syntax = if is_text { Syntax::Text } else { Syntax::Json };
        }
        self.cursor = range.end;
        self.floor = range.end;
        let line = self.buffer.line_at(range.start);
        let position = Position { line, offset: range.start, last_offset: range.end - 1 };
        Record { kind, position, hit, text }
    }
}

fn without_newline(text: &[u8]) -> &[u8] {
    text.strip_suffix(b"\n").unwrap_or(text)
}

#[cfg(test)]
mod tests;
