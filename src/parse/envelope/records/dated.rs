//! The first and the last line of a section that have a date, which show what time it covers.

use std::ops::Range;

use bstr::ByteSlice;

use super::{Record, RecordKind, Records, Supply};
use crate::model::Position;
use crate::parse::envelope::limits::OBJECT_LEAD;
use crate::parse::envelope::{klog, stamp};

/// How far from a section's edge such a line is looked for. The buffer keeps this much.
const REACH: u64 = OBJECT_LEAD as u64;

/// Whether a line has a klog header, a date with a time, or the `ts` of a program's own JSON.
pub fn is_dated(line: &[u8]) -> bool {
    klog::headers(line).next().is_some()
        || stamp::dates(line).next().is_some()
        || line.contains_str("\"ts\"")
        || line.contains_str("\\\"ts\\\"")
}

#[derive(Default)]
pub struct DatedLines {
    section_start: u64,
    /// Where the search for the first goes on. It is over once this is `REACH` into the section.
    searched: u64,
}

impl DatedLines {
    pub fn of_section_at(start: u64) -> Self {
        Self { section_start: start, searched: start }
    }

    /// The section's first dated line, once only, and if it lies before `end`.
    pub fn first(&mut self, records: &mut Records, end: u64, supply: Supply) -> Option<Record> {
        let limit = self.section_start + REACH;
        while self.searched < end.min(limit) {
            let (start, text) =
                (self.searched, records.buffer.between(self.searched, end.min(limit)));
            let length = match text.find_byte(b'\n') {
                Some(length) => length,
                None if end >= limit => text.len(),
                None => supply.all_of(text)?,
            };
            if is_dated(&text[..length]) {
                self.searched = limit;
                return Some(records.line(start..start + length as u64));
            }
            self.searched += length as u64 + 1;
        }
        None
    }

    /// The section's last dated line before `end`.
    pub fn last(&self, records: &mut Records, end: u64) -> Option<Record> {
        let reach = end.saturating_sub(REACH).max(self.section_start).min(end);
        let mut line_end = end;
        for line in records.buffer.between(reach, end).rsplit(|&byte| byte == b'\n') {
            let start = line_end - line.len() as u64;
            if is_dated(line) {
                return Some(records.line(start..line_end));
            }
            line_end = start.saturating_sub(1);
        }
        None
    }
}

impl Records {
    fn line(&mut self, text: Range<u64>) -> Record {
        let line = self.buffer.line_at(text.start);
        let position = Position { line, offset: text.start, last_offset: text.end - 1 };
        Record { kind: RecordKind::Line, position, hit: None, text }
    }
}
