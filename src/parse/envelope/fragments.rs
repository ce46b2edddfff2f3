//! Joins the lines that a container runtime split into several records.

use std::ops::Range;
use std::sync::Arc;

use super::block_lines::Surroundings;
use super::limits::RECORD_BYTES;
use super::records::Attention;
use super::runtime::{self, Fragment, RecordEnding};
use super::{marker, message, streams};
use crate::model::{Log, Position};

/// Streams that may be in the middle of a line at once.
const STREAMS: usize = 8;
const DOCKER_SPLITS_AT: usize = 16 << 10;

/// A line, or the start of one.
pub struct Joined {
    pub depth: usize,
    pub log: Arc<Log>,
    pub position: Position,
    /// The newest record, with the text of all its fragments in place of its own.
    pub record: Vec<u8>,
    /// That text, in `record`.
    text: Range<usize>,
    stream: Vec<u8>,
}

impl Joined {
    fn append(&mut self, record: &[u8], text: Range<usize>) {
        self.record.truncate(self.text.end);
        self.record.splice(..self.text.start, record[..text.start].iter().copied());
        self.record.extend_from_slice(&record[text.start..]);
        self.text = text.start..text.end + self.text.len();
        debug_assert!(self.text.end <= self.record.len());
    }
}

pub enum JoinOutcome {
    /// The record stands alone.
    Alone,
    /// The record is held for the rest of its line.
    Held,
    Completes(Joined),
    /// The held text was a line after all. It comes first, and then the record must be offered again.
    Displaces(Joined),
}

/// Where a runtime's records have been seen.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum RuntimeRecords {
    #[default]
    Nowhere,
    Outermost,
    InsideAnEnvelope,
}

/// What the records so far show of the `\n` with which Docker ends a whole line.
#[derive(Clone, Copy, Default, PartialEq)]
enum DockerLineEnds {
    #[default]
    Unknown,
    Kept,
    Dropped,
}

#[derive(Default)]
pub struct Fragments {
    /// At most `STREAMS`, and one for each stream and depth. The one that grew last is last.
    held: Vec<Joined>,
    seen: RuntimeRecords,
    line_ends: DockerLineEnds,
}

impl Fragments {
    /// A fragment may hold only a part of an anchor, or none, so the search does not find it.
    pub fn attention(&self) -> Attention {
        match self.seen {
            RuntimeRecords::Nowhere => Attention::Anchors,
            RuntimeRecords::Outermost if self.held.is_empty() => Attention::AnchorsAndFragments,
            RuntimeRecords::Outermost | RuntimeRecords::InsideAnEnvelope => Attention::EveryLine,
        }
    }

    pub fn are_inside_an_envelope(&self) -> bool {
        self.seen == RuntimeRecords::InsideAnEnvelope
    }

    pub fn join(&mut self, record: &[u8], around: Surroundings<'_>) -> JoinOutcome {
        if self.held.is_empty() && runtime::is_plainly_complete(record) {
            self.note(RecordEnding::Complete, around.depth);
            return JoinOutcome::Alone;
        }
        let Some(fragment) = Fragment::of(record) else {
            return JoinOutcome::Alone;
        };
        if self.is_exported_line(&fragment) {
            return JoinOutcome::Alone;
        }
        self.note(fragment.ending, around.depth);
        let stream = &record[fragment.stream.clone()];
        let is_same_stream =
            |held: &Joined| held.depth == around.depth && streams::are_alike(&held.stream, stream);
        let earlier = self.held.iter().position(is_same_stream);
        let mut line = match earlier.map(|index| self.held.remove(index)) {
            None if fragment.ending == RecordEnding::Complete => return JoinOutcome::Alone,
            None if self.held.len() == STREAMS => {
                return JoinOutcome::Displaces(self.held.remove(0));
            }
            None => Joined {
                depth: around.depth,
                log: around.log.clone(),
                position: around.position,
                record: Vec::new(),
                text: 0..0,
                stream: stream.to_vec(),
            },
            Some(held)
                if self.is_doubtful(&fragment) && starts_line(&record[fragment.text.clone()]) =>
            {
                self.line_ends = DockerLineEnds::Dropped;
                return JoinOutcome::Displaces(held);
            }
            Some(held) if held.record.len() > RECORD_BYTES => return JoinOutcome::Displaces(held),
            Some(held) => held,
        };
        line.append(record, fragment.text);
        line.position.last_offset = around.position.last_offset;
        if fragment.ending == RecordEnding::Complete {
            return JoinOutcome::Completes(line);
        }
        self.held.push(line);
        debug_assert!(self.held.len() <= STREAMS);
        JoinOutcome::Held
    }

    pub fn held_from(&self) -> Option<u64> {
        self.held.iter().map(|held| held.position.offset).min()
    }

    /// Takes a line that has not grown since `offset`.
    pub fn take_stale(&mut self, offset: u64) -> Option<Joined> {
        let index = self.held.iter().position(|held| held.position.last_offset < offset)?;
        Some(self.held.remove(index))
    }

    fn note(&mut self, ending: RecordEnding, depth: usize) {
        let seen =
            if depth == 0 { RuntimeRecords::Outermost } else { RuntimeRecords::InsideAnEnvelope };
        self.seen = self.seen.max(seen);
        if ending == RecordEnding::Complete {
            self.line_ends = DockerLineEnds::Kept;
        }
    }

    /// Whether the record lacks a `\n` in a log that has yet to show one.
    fn is_doubtful(&self, fragment: &Fragment) -> bool {
        matches!(fragment.ending, RecordEnding::Unmarked | RecordEnding::UnmarkedInExport)
            && self.line_ends != DockerLineEnds::Kept
    }

    /// `{"stream":"stderr","log":"text"}` is a whole line, unless it is as long as Docker's parts.
    fn is_exported_line(&self, fragment: &Fragment) -> bool {
        let is_export = self.line_ends == DockerLineEnds::Dropped
            || fragment.ending == RecordEnding::UnmarkedInExport;
        self.is_doubtful(fragment)
            && is_export
            && fragment.text.len() < DOCKER_SPLITS_AT
            && self.held.is_empty()
    }
}

/// Text that starts with a header, a marker or a JSON key is not the rest of a line.
fn starts_line(text: &[u8]) -> bool {
    message::header_up_to(text, 0).is_some()
        || marker::at(text, 0).is_some()
        || text.starts_with(b"{\\\"")
}
