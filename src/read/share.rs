//! One share of the inputs, from its text to its section of the spool.
//!
//! Its chunks are sieved on all threads. One decoder reads what is left of them, in their order.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::Summary;
use super::conveyor::{self, Put};
use super::spool::{SortedRun, Sorter};
use crate::inventory::clock::Probe;
use crate::inventory::{Passage, Survey};
use crate::model::{Focus, Log};
use crate::parse::envelope::CandidateLines;
use crate::parse::{self, Decoder, Demand, Sieved};
use crate::read::input::{self, InputNotes, Progress, Share};

pub struct ShareOutcome {
    pub summary: Summary,
    pub passages: Vec<Passage>,
    pub runs: io::Result<Vec<SortedRun>>,
}

pub struct ShareReader<'a> {
    pub demand: &'a Demand,
    pub focus: Option<&'a Focus>,
    pub decoder: Decoder,
    pub survey: Survey,
    pub sorter: Sorter,
    pub summary: Summary,
}

enum Piece<Look> {
    Start(Arc<Log>),
    Chunk(Vec<u8>, Look),
    /// The rest of the file could not be read.
    Cut,
}

/// What any thread can make of a chunk.
enum ChunkLook {
    Sieved(Sieved),
    Searched(CandidateLines),
}

/// The kernel is slow to find pages for new ones.
#[derive(Default)]
struct SpareBuffers(Mutex<Vec<Vec<u8>>>);

impl SpareBuffers {
    fn take(&self) -> Vec<u8> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    fn give(&self, buffer: Vec<u8>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
    }
}

impl ShareReader<'_> {
    pub fn read(
        mut self,
        share: &Share,
        root: &Path,
        progress: &Progress,
        threads: usize,
    ) -> ShareOutcome {
        let (demand, focus, spare) = (self.demand, self.focus, &SpareBuffers::default());
        let look = |piece: Piece<Arc<Log>>| match piece {
            Piece::Start(log) => Piece::Start(log),
            Piece::Chunk(chunk, log) => {
                let searched =
                    || ChunkLook::Searched(CandidateLines::ahead(&chunk, demand.anchors()));
                let look = parse::sieve(&chunk, &log, demand, focus)
                    .map_or_else(searched, ChunkLook::Sieved);
                Piece::Chunk(chunk, look)
            }
            Piece::Cut => Piece::Cut,
        };
        let cut_into_pieces = |put: &mut Put<'_, _>| pieces(share, root, progress, spare, put);
        let (notes, spooled) =
            conveyor::run(threads, cut_into_pieces, look, |piece| self.decode(piece, spare));
        self.finish(notes, spooled)
    }

    fn decode(&mut self, piece: Piece<ChunkLook>, spare: &SpareBuffers) -> io::Result<()> {
        match piece {
            Piece::Start(log) => self.decoder.open(log),
            Piece::Chunk(chunk, look) => {
                self.summary.text_bytes += chunk.len() as u64;
                match look {
                    ChunkLook::Sieved(sieved) => self.decoder.feed_sieved(&chunk, sieved),
                    ChunkLook::Searched(found) => self.decoder.feed(&chunk, Some(found)),
                }
                spare.give(chunk);
            }
            Piece::Cut => self.decoder.interrupt(),
        }
        self.spool()
    }

    fn spool(&mut self) -> io::Result<()> {
        let mut ready = self.decoder.drain(u64::MAX);
        ready.sort_by_key(|seen| seen.position.offset);
        let mut kept = ready.into_iter().filter_map(|seen| match self.focus {
            Some(focus) => focus.thin_out(seen),
            None => Some(seen),
        });
        kept.try_for_each(|seen| {
            let probe = Probe::of(&seen);
            self.sorter.push(&seen, self.survey.note(&seen, probe), probe)
        })
    }

    fn finish(mut self, notes: InputNotes, spooled: io::Result<()>) -> ShareOutcome {
        self.decoder.finish();
        let spooled = spooled.and_then(|()| self.spool());
        let Self { mut summary, mut decoder, sorter, survey, .. } = self;
        (summary.errors, summary.fetches) = (notes.errors, notes.fetches);
        summary.audit = decoder.lines.audit_counts;
        summary.add_damage(decoder.take_damage());
        ShareOutcome {
            summary,
            passages: survey.finish(),
            runs: spooled.and_then(|()| sorter.finish()),
        }
    }
}

/// Each chunk comes with its log.
fn pieces(
    share: &Share,
    root: &Path,
    progress: &Progress,
    spare: &SpareBuffers,
    put: &mut Put<'_, Piece<Arc<Log>>>,
) -> InputNotes {
    let mut buffer = Vec::new();
    share.read(root, progress, &mut |log: Arc<Log>, text: &mut dyn Read| {
        put(Piece::Start(log.clone()))?;
        let outcome = input::chunks(text, &mut buffer, |chunk| {
            put(Piece::Chunk(std::mem::take(chunk), log.clone()))?;
            *chunk = spare.take();
            Ok(())
        });
        outcome.or_else(|cause| put(Piece::Cut).and(Err(cause)))
    })
}
