//! Passes over the parts of a log that are nowhere near a wanted audit-id.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use super::id_search::{IdFindings, IdSearch};
use super::skipped::{Ends, Skipped};
use crate::model::{Duration, IdPattern};
use crate::parse::envelope::Passed;
use crate::parse::{Decoder, Demand};
use crate::read::{Evidence, Reader};

/// On each side of a wanted id, chunks are read until they cover this long, or are this many.
/// An incident of a minute, and the minute around it that bears on it, are then among them.
const NEAR: Duration = Duration::seconds(130);
const NEAR_CHUNKS: usize = 32;
/// A text that lies across two chunks has no more than this in either.
const SEAM_BYTES: usize = 64;

/// Reads only what lies near `ids` in the text. The evidence's summary covers only those places.
pub fn gather(reader: &Reader, ids: &[IdPattern], demand: &Demand) -> (Evidence, Skipped) {
    let (search, skipped) = (IdSearch::new(ids), Mutex::new(Skipped::default()));
    let evidence = reader.gather_by(demand, &|share_reader, share| {
        let (mut focus, look) = (Focus::new(&search), |chunk: &[u8]| search.through(chunk));
        let outcome =
            share_reader.read(share, &reader.progress, look, |decoder, chunk| match chunk {
                Some((text, found)) => focus.feed(text, found, decoder),
                None => focus.flush(decoder),
            });
        skipped.lock().unwrap_or_else(PoisonError::into_inner).absorb(focus.skipped);
        outcome
    });
    (evidence, skipped.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Feeds a decoder only the chunks that hold a wanted id, and those near them.
/// A block that reaches further comes out cut, and the caller must then read everything.
struct Focus<'a> {
    search: &'a IdSearch,
    /// The end of the last chunk.
    seam: Vec<u8>,
    /// Neither fed nor skipped yet.
    undecided: VecDeque<HeldChunk>,
    /// What has been fed since a wanted id, until that is enough.
    since_hit: Option<Extent>,
    pub skipped: Skipped,
}

#[derive(Default)]
struct HeldChunk {
    text: Vec<u8>,
    passed: Passed,
    ends: Option<Ends>,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    chunks: usize,
    time: Duration,
}

impl Extent {
    fn with(self, more: &HeldChunk) -> Self {
        let time = self.time + more.ends.map(Ends::apart).unwrap_or_default();
        Self { chunks: self.chunks + 1, time }
    }

    fn is_enough(self) -> bool {
        self.time >= NEAR || self.chunks >= NEAR_CHUNKS
    }
}

impl<'a> Focus<'a> {
    pub fn new(search: &'a IdSearch) -> Self {
        let (seam, undecided, since_hit, skipped) = Default::default();
        Self { search, seam, undecided, since_hit, skipped }
    }

    /// Swaps `text` for a buffer that is done with.
    pub fn feed(&mut self, text: &mut Vec<u8>, found: IdFindings, decoder: &mut Decoder) {
        let in_seam = self.search_seam(text);
        self.skipped.has_other_logs |= found.has_other_logs || in_seam.has_other_logs;
        let has_id = found.has_id || in_seam.has_id;
        let chunk =
            HeldChunk { passed: found.passed, ends: Ends::of(text), text: std::mem::take(text) };
        let is_near = has_id || self.since_hit.is_some();
        let since_hit = self.since_hit.map(|it| it.with(&chunk)).filter(|it| !it.is_enough());
        self.since_hit = if has_id { Some(Extent::default()) } else { since_hit };
        self.undecided.push_back(chunk);
        if is_near {
            *text = self.feed_undecided(decoder);
        }
        while self.undecided.iter().skip(1).fold(Extent::default(), Extent::with).is_enough() {
            *text = self.skip_oldest(decoder);
        }
    }

    /// Call it at the end of each file.
    pub fn flush(&mut self, decoder: &mut Decoder) {
        // What ends a file may be near an id at the start of its next rotation.
        while self.undecided.len() > 1 {
            self.skip_oldest(decoder);
        }
        self.feed_undecided(decoder);
    }

    fn search_seam(&mut self, text: &[u8]) -> IdFindings {
        self.seam.extend(text.iter().take(SEAM_BYTES));
        let found = self.search.through(&self.seam);
        text[text.len().saturating_sub(SEAM_BYTES)..].clone_into(&mut self.seam);
        found
    }

    fn skip_oldest(&mut self, decoder: &mut Decoder) -> Vec<u8> {
        let HeldChunk { text, passed, ends } = self.undecided.pop_front().unwrap_or_default();
        self.skipped.add_chunk(ends);
        decoder.skip(&text, passed);
        text
    }

    /// Returns the last one's buffer.
    fn feed_undecided(&mut self, decoder: &mut Decoder) -> Vec<u8> {
        let mut spare = Vec::new();
        for chunk in self.undecided.drain(..) {
            decoder.feed(&chunk.text, None);
            spare = chunk.text;
        }
        spare
    }
}
