//! Where a record starts and ends. Each function gives nothing while that cannot yet be told.

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memrchr};

use super::{RecordKind, Supply, Syntax, Within};
use crate::parse::envelope::anchor::Hit;
use crate::parse::envelope::limits::RECORD_BYTES;
use crate::parse::envelope::quoting::table;
use crate::parse::envelope::{Anchors, json, klog, marker};

/// A line longer than this is cut into segments.
pub const SEGMENT: usize = 128 << 10;
/// How far an element of an indented document reaches before and after its text.
pub const ELEMENT_REACH: usize = 8 << 10;

pub(super) struct Cut {
    pub kind: RecordKind,
    /// How far the record starts before the text.
    pub lead: usize,
    /// How far it reaches into the text.
    pub length: usize,
}

impl Cut {
    fn new(kind: RecordKind, length: usize) -> Self {
        Self { kind, lead: 0, length }
    }
}

pub(super) struct Cutter<'a> {
    pub before: &'a [u8],
    /// The end of `before` that is in no record.
    pub passed: &'a [u8],
    pub text: &'a [u8],
    pub supply: Supply,
    pub anchors: &'a Anchors,
}

impl Cutter<'_> {
    /// The record at the start of the text. `hit` is the first line's, if that is known.
    pub fn cut(&self, within: Within, syntax: Syntax, hit: Option<Hit>) -> Option<Cut> {
        let text = self.text;
        if within == Within::Document {
            return self.element();
        }
        let line = match memchr(b'\n', &text[..text.len().min(SEGMENT)]) {
            Some(newline) => &text[..=newline],
            None if text.len() < SEGMENT => &text[..self.supply.all_of(text)?],
            None if json::opens_element(text) => return self.element(),
            None => return self.segment(),
        };
        if within == Within::LongLine {
            return Some(Cut::new(RecordKind::Segment, line.len()));
        }
        if !json::opens_element(line) && !json::is_member(line) {
            return self.row(line);
        }
        match hit.or_else(|| self.anchors.any(line, 0)) {
            // An error message in a plain log may have lines that look like JSON.
            None if syntax == Syntax::Text => self.row(line),
            _ if json::is_member(line) => self.members(),
            // An object may hold lists of objects, between which it must not be cut.
            Some(hit) if hit.is_key() => Some(Cut::new(RecordKind::Line, line.len())),
            _ if json::is_one_element(line.trim_ascii_end()) => {
                Some(Cut::new(RecordKind::LastElement, line.len()))
            }
            _ => self.element(),
        }
    }

    fn row(&self, line: &[u8]) -> Option<Cut> {
        Some(Cut::new(RecordKind::Line, row(self.text, line.len(), self.supply)?))
    }

    fn segment(&self) -> Option<Cut> {
        Some(Cut::new(RecordKind::Segment, segment(self.text, self.supply, self.anchors)?))
    }

    fn element(&self) -> Option<Cut> {
        let text = self.text;
        match json::element_length(&text[..text.len().min(RECORD_BYTES)]) {
            Some(length) if text[length - 1] == b'\n' => {
                Some(Cut::new(RecordKind::LastElement, length))
            }
            Some(length) => Some(Cut::new(RecordKind::Element, length)),
            None if text.len() < RECORD_BYTES => {
                Some(Cut::new(RecordKind::LastElement, self.supply.all_of(text)?))
            }
            None => self.segment(),
        }
    }

    /// `jq` spreads a program's own JSON over lines. Its message is the object, braces and all.
    fn members(&self) -> Option<Cut> {
        let (mut lead, mut length) =
            (members_before(self.passed), members_after(self.text, self.supply)?);
        let earlier = self.before[..self.before.len() - lead].trim_ascii_end();
        if let Some(before_brace) = earlier.strip_suffix(b"{") {
            lead = self.before.len() - before_brace.len();
        }
        length += usize::from(self.text[length..].starts_with(b"}"));
        Some(Cut { kind: RecordKind::Members, lead, length })
    }
}

/// The first line of `text`, which is `line` long, or the whole row if a cell stays open after it.
fn row(text: &[u8], line: usize, supply: Supply) -> Option<usize> {
    if !leaves_cell_open(&text[..line]) {
        return Some(line);
    }
    let window = &text[line..text.len().min(RECORD_BYTES)];
    let after_cell = window.get(table::cell_length(window) + 1..).unwrap_or_default();
    let opens_next_rows_cell = after_cell
        .first()
        .is_some_and(|next| !table::DELIMITERS.contains(next) && !b"\r\n".contains(next));
    match memchr(b'\n', after_cell) {
        // Then this row was cut short.
        _ if opens_next_rows_cell => Some(line),
        Some(newline) => Some(line + window.len() - after_cell.len() + newline + 1),
        None if text.len() >= RECORD_BYTES => Some(line),
        None => supply.all_of(text),
    }
}

/// Whether a cell holds a whole block, of which this is the first line.
fn leaves_cell_open(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(marker::FIRST_LINE_END)
        && marker::find(line, 0).is_some_and(|mark| line[mark.name..].starts_with(b"\"\""))
        && !memchr_iter(b'"', line).count().is_multiple_of(2)
}

/// The length of the lines at the end of `before` that are in one element with the line after them.
fn members_before(before: &[u8]) -> usize {
    let mut start = before.len();
    while start > 0 {
        let previous = memrchr(b'\n', &before[..start - 1]).map_or(0, |newline| newline + 1);
        if before.len() - previous >= ELEMENT_REACH || !json::continues_element(&before[previous..])
        {
            break;
        }
        start = previous;
    }
    before.len() - start
}

/// The first line of `text`, and those after it that are in the same element.
fn members_after(text: &[u8], supply: Supply) -> Option<usize> {
    let mut ends = memchr_iter(b'\n', text).map(|newline| newline + 1).peekable();
    let first = ends.peek().copied().unwrap_or(text.len());
    if text.len() < first + 2 * ELEMENT_REACH && supply == Supply::More {
        return None;
    }
    let mut last = first;
    for end in ends.take_while(|end| end - first < ELEMENT_REACH) {
        last = end;
        if !json::continues_element(&text[end..text.len().min(end + ELEMENT_REACH)]) {
            break;
        }
    }
    Some(last)
}

/// The next part of a very long line. It ends between two messages if it can.
fn segment(text: &[u8], supply: Supply, anchors: &Anchors) -> Option<usize> {
    for size in [SEGMENT, RECORD_BYTES] {
        let window = &text[..text.len().min(size)];
        if let Some(newline) = memchr(b'\n', window) {
            return Some(newline + 1);
        }
        if text.len() < size {
            return supply.all_of(text);
        }
        if anchors.any(window, 0).is_none() {
            // What is held back may be the prefix of an anchor to come.
            return Some(size - ELEMENT_REACH);
        }
        if let Some(cut) = last_gap_between_messages(window) {
            return Some(cut);
        }
    }
    Some(RECORD_BYTES)
}

fn last_gap_between_messages(text: &[u8]) -> Option<usize> {
    let block_end = marker::LAST_LINE_END;
    let header = klog::headers(text).next_back().map(|header| header.start);
    header.filter(|&start| start > 0).or_else(|| Some(text.rfind(block_end)? + block_end.len()))
}
