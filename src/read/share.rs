//! One share of the inputs, from its text to its section of the spool.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::Summary;
use super::ahead::{self, Ending, Piece};
use super::focus::Focus;
use super::id_search::IdSearch;
use super::spool::{Section, Sorter};
use crate::inventory::{Aligner, LaneId, LogCatalogue, Mark};
use crate::model::{Log, Observation};
use crate::parse::source::{LineReader, Observer, Scanner, Sought};
use crate::read::input::{InputError, Progress, Share};

/// What all shares tell about their logs as wholes.
pub type Survey = Mutex<(Aligner, LogCatalogue)>;
pub type Outcome = (Summary, io::Result<Section>);

pub struct ShareReader<'a> {
    pub scanner: Scanner,
    pub lines: LineReader,
    pub observer: Observer,
    pub survey: &'a Survey,
    pub sorter: Sorter,
    pub summary: Summary,
}

impl ShareReader<'_> {
    pub fn read_all(mut self, share: &Share, progress: &Progress, sought: &Sought) -> Outcome {
        let look = |chunk: &[u8]| sought.candidates(chunk);
        let read = ahead::read(share, progress, look, |piece| {
            match piece {
                Piece::Start(log) => self.start(log),
                Piece::Chunk(chunk, candidates) => {
                    self.summary.text_bytes += chunk.len() as u64;
                    self.scanner
                        .feed_searched(chunk, candidates, &mut |line| self.lines.read(line));
                }
                Piece::End(ending) => self.end(ending),
            }
            self.spool()
        });
        self.finish(read)
    }

    pub fn read_near_ids(mut self, share: &Share, progress: &Progress, ids: &IdSearch) -> Outcome {
        let (mut focus, look) = (Focus::new(ids), |chunk: &[u8]| ids.through(chunk));
        let read = ahead::read(share, progress, look, |piece| {
            match piece {
                Piece::Start(log) => self.start(log),
                Piece::Chunk(chunk, found) => {
                    self.summary.text_bytes += chunk.len() as u64;
                    focus.feed(chunk, found, &mut self.scanner, &mut self.lines);
                }
                Piece::End(ending) => {
                    focus.flush(&mut self.scanner, &mut self.lines);
                    self.end(ending);
                }
            }
            self.spool()
        });
        self.summary.skipped = focus.skipped;
        self.finish(read)
    }

    fn start(&mut self, log: Arc<Log>) {
        self.scanner.open(log, &mut |line| self.lines.read(line));
    }

    fn end(&mut self, ending: Ending) {
        if ending == Ending::Cut {
            self.scanner.interrupt(&mut |line| self.lines.read(line));
        }
    }

    /// Interprets, dates and spools what has been scanned.
    fn spool(&mut self) -> io::Result<()> {
        let (drafts, statements) = (self.scanner.drafts(), &mut self.lines.statements);
        let mut seen = Vec::with_capacity(drafts.len() + statements.len());
        seen.extend(drafts.drain(..).filter_map(|it| self.observer.block(it)));
        seen.extend(statements.drain(..).filter_map(|it| self.observer.statement(it)));
        let mut placed = seen.iter().zip(self.place(&seen));
        placed.try_for_each(|(seen, (lane, mark))| self.sorter.push(seen, lane, mark))
    }

    fn place(&self, observations: &[Observation]) -> Vec<(LaneId, Mark)> {
        let (aligner, logs) = &mut *self.survey.lock().unwrap_or_else(PoisonError::into_inner);
        let place = |seen| {
            let mark = Mark::of(seen);
            let lane = aligner.lane_of(seen, mark);
            logs.note(seen, lane);
            (lane, mark)
        };
        observations.iter().map(place).collect()
    }

    fn finish(mut self, (errors, spooled): (Vec<InputError>, io::Result<()>)) -> Outcome {
        self.scanner.finish(&mut |line| self.lines.read(line));
        self.lines.flush();
        let spooled = spooled.and_then(|()| self.spool());
        let Self { mut summary, lines, observer, sorter, .. } = self;
        summary.errors = errors;
        summary.audit = lines.sources.audit_counts();
        summary.add_damage(observer.damage);
        (summary, spooled.and_then(|()| sorter.finish()))
    }
}
