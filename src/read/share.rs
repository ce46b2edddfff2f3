//! One share of the inputs, from its text to its section of the spool.

use std::io;
use std::sync::{Mutex, PoisonError};

use super::Summary;
use super::ahead::{self, FileEnding, Piece};
use super::spool::{Sorter, SpoolSection};
use crate::inventory::{Aligner, ClockGroupId, LogCatalogue, ZoneProbe};
use crate::model::Observation;
use crate::parse::envelope::CandidateLines;
use crate::parse::{Decoder, Demand};
use crate::read::input::{InputError, Progress, Share};

/// What all shares tell about their logs as wholes.
pub type Survey = Mutex<(Aligner, LogCatalogue)>;
pub type ShareOutcome = (Summary, io::Result<SpoolSection>);

pub struct ShareReader<'a> {
    pub decoder: Decoder,
    pub survey: &'a Survey,
    pub sorter: Sorter,
    pub summary: Summary,
}

impl ShareReader<'_> {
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
        let seen = self.decoder.drain(u64::MAX);
        let mut placed = seen.iter().zip(self.place(&seen));
        placed.try_for_each(|(seen, (group, probe))| self.sorter.push(seen, group, probe))
    }

    fn place(&self, observations: &[Observation]) -> Vec<(ClockGroupId, ZoneProbe)> {
        let (aligner, logs) = &mut *self.survey.lock().unwrap_or_else(PoisonError::into_inner);
        let place = |seen| {
            let probe = ZoneProbe::of(seen);
            let group = aligner.group_of(seen, probe);
            logs.note(seen, group);
            (group, probe)
        };
        observations.iter().map(place).collect()
    }

    fn finish(mut self, (errors, spooled): (Vec<InputError>, io::Result<()>)) -> ShareOutcome {
        self.decoder.finish();
        let spooled = spooled.and_then(|()| self.spool());
        let Self { mut summary, mut decoder, sorter, .. } = self;
        summary.errors = errors;
        summary.audit = decoder.lines.audit_counts;
        summary.add_damage(decoder.take_damage());
        (summary, spooled.and_then(|()| sorter.finish()))
    }
}
