//! The bytes of one log, in pieces of any size, to its observations.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use crate::model::time::{Instant, Zone};
use crate::model::{Log, Observation};
use crate::parse::source::block::text::{Damage, DamageKind};
use crate::parse::source::{Dating, Demand, LineReader, Observer, Scanner, Sought};

pub struct Intake {
    scanner: Scanner,
    lines: LineReader,
    observer: Observer,
}

impl Intake {
    pub fn new(log: Arc<Log>, zone: Option<Zone>, now: Instant) -> Self {
        static SOUGHT: LazyLock<Sought> =
            LazyLock::new(|| LineReader::new(Demand::Notable).sought());
        Self {
            scanner: Scanner::new(log, &SOUGHT),
            lines: LineReader::new(Demand::Notable),
            observer: Observer::new(zone, now),
        }
    }

    /// For a log that is taken up in the middle.
    pub fn after(mut self, dating: Dating) -> Self {
        self.observer.dater.resume(dating);
        self
    }

    /// Goes on with another file of the log.
    pub fn open(&mut self, log: Arc<Log>) {
        self.scanner.open(log, &mut |line| self.lines.read(line));
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.scanner.feed(bytes, &mut |line| self.lines.read(line));
    }

    /// Gives up waiting for any line.
    pub fn finish(&mut self) {
        self.scanner.finish(&mut |line| self.lines.read(line));
    }

    /// Gives up on the lines and blocks that have not grown since `offset` bytes had been fed.
    pub fn expire(&mut self, offset: u64) {
        self.scanner.expire(offset, &mut |line| self.lines.read(line));
    }

    /// The offset from which the log must be read again to rebuild all that is still held here.
    pub fn held_from(&self) -> u64 {
        let waiting = self.lines.statements.first().map(|statement| statement.position.offset);
        waiting.into_iter().fold(self.scanner.held_from(), u64::min)
    }

    /// What is ready, in the order of its ends. A line waits for the blocks before it, whose
    /// headers have the year that it lacks.
    pub fn observations(&mut self) -> Vec<Observation> {
        self.observations_before(self.scanner.held_from())
    }

    /// The same, with no wait for lines that come out of order, or for a block that is unfinished.
    pub fn observations_so_far(&mut self) -> Vec<Observation> {
        self.scanner.release_whole();
        self.observations_before(u64::MAX)
    }

    fn observations_before(&mut self, offset: u64) -> Vec<Observation> {
        let drafts = self.scanner.drafts().drain(..);
        let mut ready: Vec<_> = drafts.filter_map(|draft| self.observer.block(draft)).collect();
        let statements = self.lines.statements.extract_if(.., |it| it.position.offset <= offset);
        ready.extend(statements.filter_map(|statement| self.observer.statement(statement)));
        ready.sort_by_key(|observation| observation.interval.end);
        ready
    }

    pub fn take_damage(&mut self) -> BTreeMap<DamageKind, Damage> {
        std::mem::take(&mut self.observer.damage)
    }
}
