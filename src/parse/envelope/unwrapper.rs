//! The envelope's one state machine.

use std::sync::Arc;

use bstr::ByteSlice;

use super::anchor::HitKind;
use super::block_lines::{BlockReader, Layout, Surroundings};
use super::heading::Headings;
use super::peel::{self, Habits, Peeler};
use super::records::{Attention, CandidateLines, DatedLines, Record, RecordKind, Records, Supply};
use super::{Anchors, Line, Selection, Sinks, marker, naming};
use crate::model::{Log, Position};

/// Turns the bytes of logs, in pieces of any size, into lines.
pub struct Unwrapper {
    anchors: Arc<Anchors>,
    input: Arc<Log>,
    /// The part of the input under the last banner.
    section: Arc<Log>,
    records: Records,
    dated: DatedLines,
    headings: Headings,
    habits: Habits,
}

impl Unwrapper {
    pub fn new(input: Arc<Log>, anchors: Arc<Anchors>) -> Self {
        let (records, dated, headings, habits) = Default::default();
        Self { anchors, section: input.clone(), input, records, dated, headings, habits }
    }

    /// Goes on with another input. A line may run on into a rotation.
    pub fn open(&mut self, input: Arc<Log>, sinks: &mut Sinks<'_, impl BlockReader>) {
        if input.continues {
            self.records.end_file();
            self.scan(Supply::More, sinks);
            self.tell_last(sinks.lines);
        } else {
            self.interrupt(sinks);
            self.headings.clear();
            self.habits = Habits::default();
        }
        self.section = input.clone();
        self.input = input;
        self.records.start_file();
        self.dated = DatedLines::of_section_at(self.records.consumed());
    }

    /// `found` is what [`CandidateLines::ahead`] found in `bytes`, if that was called.
    pub fn feed(
        &mut self,
        bytes: &[u8],
        found: Option<CandidateLines>,
        sinks: &mut Sinks<'_, impl BlockReader>,
    ) {
        match found {
            Some(candidates) => self.records.push_searched(bytes, candidates),
            None => self.records.push(bytes),
        }
        self.scan(Supply::More, sinks);
    }

    /// The place of the next byte that is fed. Nothing if a banner or a heading names its log.
    pub fn position_in_the_input(&mut self) -> Option<Position> {
        let is_bare = Arc::ptr_eq(&self.section, &self.input) && self.headings.log().is_none();
        is_bare.then(|| self.records.end())
    }

    pub fn has_fragments_inside_envelopes(&self) -> bool {
        self.habits.fragments.are_inside_an_envelope()
    }

    /// Takes the text so far as ended: what follows does not continue its last line.
    pub fn interrupt(&mut self, sinks: &mut Sinks<'_, impl BlockReader>) {
        self.scan(Supply::Ended, sinks);
        self.release_fragments(u64::MAX, sinks);
        self.tell_last(sinks.lines);
        self.dated = DatedLines::of_section_at(self.records.fed());
    }

    /// Stops waiting for the rest of the lines that have not grown since `offset` bytes had been fed.
    pub fn expire(&mut self, offset: u64, sinks: &mut Sinks<'_, impl BlockReader>) {
        if offset == self.records.fed() && self.is_waiting_text_of_use() {
            self.scan(Supply::Ended, sinks);
        }
        self.release_fragments(offset, sinks);
    }

    /// Hands out the last dated line so far, as [`Selection::Last`].
    fn tell_last(&mut self, take: &mut dyn FnMut(Line<'_>)) {
        let end = self.records.consumed();
        self.tell_last_before(end, take);
    }

    /// The offset from which the input must be read again to rebuild all that is still held here.
    pub fn held_from(&self) -> u64 {
        self.habits.fragments.held_from().into_iter().fold(self.records.consumed(), u64::min)
    }

    /// Whether the unfinished last line is the whole first or last line of a block.
    fn is_waiting_text_of_use(&self) -> bool {
        let text = self.records.waiting();
        self.anchors.possible_mark(text).is_some()
            && (text.contains_str(marker::FIRST_LINE_END)
                || text.contains_str(marker::LAST_LINE_END))
    }

    fn scan(&mut self, supply: Supply, sinks: &mut Sinks<'_, impl BlockReader>) {
        if supply == Supply::Ended {
            self.records.end_file();
        }
        loop {
            let attention = if sinks.blocks.is_listening() {
                Attention::EveryLine
            } else {
                self.habits.attention()
            };
            let Some(record) = self.records.next(attention, supply, &self.anchors) else {
                return self.tell_first(self.records.consumed(), supply, sinks.lines);
            };
            match self.section_after(&record) {
                Some(section) => self.start_section(section, &record, sinks),
                None => {
                    self.tell_first(record.position.last_offset + 1, supply, sinks.lines);
                    self.peel(&record, sinks);
                }
            }
        }
    }

    fn section_after(&self, record: &Record) -> Option<Arc<Log>> {
        record.hit.filter(|hit| hit.kind == HitKind::Banner && record.kind == RecordKind::Line)?;
        naming::section(self.records.text(record), &self.input)
    }

    fn start_section(
        &mut self,
        section: Arc<Log>,
        banner: &Record,
        sinks: &mut Sinks<'_, impl BlockReader>,
    ) {
        self.tell_first(banner.position.offset, Supply::Ended, sinks.lines);
        self.release_fragments(u64::MAX, sinks);
        self.tell_last_before(banner.position.offset, sinks.lines);
        self.section = section;
        self.dated = DatedLines::of_section_at(self.records.consumed());
        self.habits = Habits::default();
    }

    fn peel(&mut self, record: &Record, sinks: &mut Sinks<'_, impl BlockReader>) {
        let text = self.records.text(record);
        let mut around =
            Surroundings::of_record(self.headings.log().unwrap_or(&self.section), record.position);
        if record.kind == RecordKind::Segment {
            around.layout = Layout::Crowded;
        }
        Peeler { anchors: &self.anchors, habits: &mut self.habits, sinks }
            .record(text, record.hit, around);
        if record.kind == RecordKind::Element {
            self.headings.read(text, &self.section, &self.anchors);
        } else {
            self.headings.clear();
        }
    }

    fn release_fragments(&mut self, offset: u64, sinks: &mut Sinks<'_, impl BlockReader>) {
        while let Some(line) = self.habits.fragments.take_stale(offset) {
            Peeler { anchors: &self.anchors, habits: &mut self.habits, sinks }.joined(&line, &[]);
        }
    }

    fn tell_first(&mut self, end: u64, supply: Supply, take: &mut dyn FnMut(Line<'_>)) {
        if let Some(record) = self.dated.first(&mut self.records, end, supply) {
            self.tell(Selection::First, &record, take);
        }
    }

    fn tell_last_before(&mut self, end: u64, take: &mut dyn FnMut(Line<'_>)) {
        if let Some(record) = self.dated.last(&mut self.records, end) {
            self.tell(Selection::Last, &record, take);
        }
    }

    fn tell(&self, edge: Selection, record: &Record, take: &mut dyn FnMut(Line<'_>)) {
        let around = Surroundings::of_record(&self.section, record.position);
        peel::edge(edge, self.records.text(record), around, &self.anchors, take);
    }
}
