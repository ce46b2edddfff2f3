//! One share of the inputs, from its text to its section of the spool.

use std::io;

use super::Summary;
use super::ahead::{self, FileEnding, Piece};
use super::spool::{SortedRun, Sorter};
use crate::inventory::clock::Probe;
use crate::inventory::{Passage, Survey};
use crate::parse::envelope::CandidateLines;
use crate::parse::{Decoder, Demand};
use crate::read::input::{InputError, Progress, Share};

pub struct ShareOutcome {
    pub summary: Summary,
    pub passages: Vec<Passage>,
    pub runs: io::Result<Vec<SortedRun>>,
}

pub struct ShareReader {
    pub decoder: Decoder,
    pub survey: Survey,
    pub sorter: Sorter,
    pub summary: Summary,
}

impl ShareReader {
    pub fn read_all(self, share: &Share, progress: &Progress, demand: &Demand) -> ShareOutcome {
        let look = |chunk: &[u8]| CandidateLines::ahead(chunk, demand.anchors());
        self.read(share, progress, look, |decoder, chunk| {
            if let Some((text, candidates)) = chunk {
                decoder.feed(text, Some(candidates));
            }
        })
    }

    /// `feed` is given each chunk with what `look` found in it, and nothing at the end of each file.
    pub fn read<T: Send>(
        mut self,
        share: &Share,
        progress: &Progress,
        look: impl Fn(&[u8]) -> T + Sync,
        mut feed: impl FnMut(&mut Decoder, Option<(&mut Vec<u8>, T)>),
    ) -> ShareOutcome {
        let read = ahead::read(share, progress, &look, |piece| {
            match piece {
                Piece::Start(log) => self.decoder.open(log.clone()),
                Piece::Chunk(chunk, found) => {
                    self.summary.text_bytes += chunk.len() as u64;
                    let found = found.take().unwrap_or_else(|| look(chunk));
                    feed(&mut self.decoder, Some((chunk, found)));
                }
                Piece::End(ending) => {
                    feed(&mut self.decoder, None);
                    if *ending == FileEnding::Cut {
                        self.decoder.interrupt();
                    }
                }
            }
            self.spool()
        });
        self.finish(read)
    }

    fn spool(&mut self) -> io::Result<()> {
        let mut ready = self.decoder.drain(u64::MAX);
        ready.sort_by_key(|seen| seen.position.offset);
        ready.iter().try_for_each(|seen| {
            let probe = Probe::of(seen);
            self.sorter.push(seen, self.survey.note(seen, probe), probe)
        })
    }

    fn finish(mut self, (errors, spooled): (Vec<InputError>, io::Result<()>)) -> ShareOutcome {
        self.decoder.finish();
        let spooled = spooled.and_then(|()| self.spool());
        let Self { mut summary, mut decoder, sorter, survey } = self;
        summary.errors = errors;
        summary.audit = decoder.lines.audit_counts;
        summary.add_damage(decoder.take_damage());
        ShareOutcome {
            summary,
            passages: survey.finish(),
            runs: spooled.and_then(|()| sorter.finish()),
        }
    }
}
