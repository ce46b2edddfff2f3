//! The bytes of logs, in pieces of any size, to their observations.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::dating::{Dater, Dating};
use super::demand::Demand;
use super::envelope::{self, CandidateLines, Line, Sinks, Unwrapper};
use super::line_reader::{LineReader, Undated};
use super::sieve::Sieved;
use super::source::block;
use super::source::block::text::{Assembler, Damage, DamageKind, Draft};
use crate::model::{Body, Instant, Interval, Log, Observation, Zone};

/// A line is read as soon as it is whole. A block is held a while, for lines that come out of order.
pub struct Decoder {
    unwrapper: Unwrapper,
    blocks: Assembler,
    pub lines: LineReader,
    dater: Dater,
    /// The lines of blocks that are in no observation.
    damage: BTreeMap<DamageKind, Damage>,
}

impl Decoder {
    pub fn new(log: Arc<Log>, demand: Demand, zone: Option<Zone>, now: Instant) -> Self {
        Self {
            unwrapper: Unwrapper::new(log, demand.anchors().clone()),
            blocks: Assembler::default(),
            lines: LineReader::new(demand),
            dater: Dater::new(zone, now),
            damage: BTreeMap::new(),
        }
    }

    /// Goes on with another log. A line or a block may run on into a rotation.
    pub fn open(&mut self, log: Arc<Log>) {
        let continues = log.continues;
        self.scan(|unwrapper, sinks| unwrapper.open(log, sinks));
        if !continues {
            self.blocks.interrupt();
        }
    }

    /// `found` are the candidates in `bytes`, if another thread has searched them already.
    pub fn feed(&mut self, bytes: &[u8], found: Option<CandidateLines>) {
        self.scan(|unwrapper, sinks| unwrapper.feed(bytes, found, sinks));
    }

    /// The same as feeding it all of `bytes`, which another thread has sieved.
    pub fn feed_sieved(&mut self, bytes: &[u8], sieved: Sieved) {
        let Sieved { first_line, rest, candidates, taken, audit_counts } = sieved;
        // That line may end a banner, and the sieve knew nothing of banners before its chunk.
        self.feed(&bytes[..first_line], None);
        let Some(start) = self.unwrapper.position_in_the_input() else {
            return self.feed(&bytes[first_line..], None);
        };
        self.feed(&rest, Some(candidates));
        self.lines.audit_counts += audit_counts;
        let lines = &mut self.lines.pending.lines;
        lines.extend(
            taken.into_iter().map(|line| Undated { position: line.position.after(start), ..line }),
        );
        lines.sort_by_key(|line| line.position.offset);
    }

    /// Takes the text so far as ended: what follows does not continue its last line.
    pub fn interrupt(&mut self) {
        self.scan(Unwrapper::interrupt);
        self.blocks.interrupt();
    }

    /// Gives up waiting for anything.
    pub fn finish(&mut self) {
        self.interrupt();
        self.blocks.expire(u64::MAX);
        self.lines.flush();
    }

    /// The offset from which the log must be read again to rebuild all that is still held here.
    pub fn held_from(&self) -> u64 {
        let waiting = self.lines.pending.lines.first().map(|line| line.position.offset);
        waiting.into_iter().fold(self.unfinished_from(), u64::min)
    }

    /// The offset of the first line or block that may still grow.
    pub fn unfinished_from(&self) -> u64 {
        self.blocks.held_from().into_iter().fold(self.unwrapper.held_from(), u64::min)
    }

    /// The blocks that are closed, and then the lines up to `offset`. Blocks come first because
    /// their headers have the year that a line lacks.
    pub fn drain(&mut self, offset: u64) -> Vec<Observation> {
        let mut drafts = std::mem::take(self.blocks.closed());
        let mut ready = Vec::with_capacity(drafts.len() + self.lines.pending.lines.len());
        ready.extend(drafts.drain(..).filter_map(|draft| self.date_block(draft)));
        *self.blocks.closed() = drafts;
        for line in self.lines.pending.lines.extract_if(.., |it| it.position.offset <= offset) {
            let Undated { origin, position, end, stamp, length, body } = line;
            if let Some((end, clock)) = self.dater.line(&origin.family, end, stamp) {
                let interval = Interval::ending(end, length);
                ready.push(Observation { origin, position, interval, clock, body });
            }
        }
        ready
    }

    pub fn take_damage(&mut self) -> BTreeMap<DamageKind, Damage> {
        std::mem::take(&mut self.damage)
    }

    /// For a log that is taken up in the middle.
    pub fn resume(&mut self, dating: Dating) {
        self.dater.resume(dating);
    }

    /// Gives up on the lines and blocks that have not grown since `offset` bytes had been fed.
    pub fn expire(&mut self, offset: u64) {
        self.scan(|unwrapper, sinks| unwrapper.expire(offset, sinks));
        self.blocks.expire(offset);
    }

    /// Closes the whole blocks now, instead of holding them for lines that come out of order.
    pub fn release_whole_blocks(&mut self) {
        self.blocks.release_whole();
    }

    fn scan(&mut self, step: impl FnOnce(&mut Unwrapper, &mut Sinks<'_, Assembler>)) {
        let lines = &mut |line: Line<'_>| self.lines.read(&line);
        step(&mut self.unwrapper, &mut Sinks { blocks: &mut self.blocks, lines });
    }

    fn date_block(&mut self, mut draft: Draft) -> Option<Observation> {
        let (block, loss) = draft.take_block(block::may_hold);
        if let Some(loss) = loss {
            self.damage.entry(loss.kind).or_default().add(loss.lines, &loss.source.name, loss.line);
        }
        let mut block = Box::new(block?);
        block.redact();
        let emitter = envelope::emitter(block.envelope(), &draft.log);
        let label = envelope::streams::label(block.envelope());
        let origin = self.lines.pending.origins.of(emitter, label, &draft.log);
        let clock = self.dater.block(&origin.family, &block);
        let start = block.local_start.in_zone(clock.offset);
        let (position, interval) = (draft.position, Interval::new(start, start + block.duration()));
        Some(Observation { origin, position, interval, clock, body: Body::Block(block) })
    }
}
