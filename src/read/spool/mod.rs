//! Puts observations in the order of their ends, in bounded memory, whatever order they come in.
//!
//! They are encoded as they come, sorted a few megabytes at a time, and written as runs. Past a
//! size the runs go to a temporary file that has no name, so nobody else can open it and nothing
//! is left behind. Reading merges the runs.

mod cursor;
mod runs;
mod sorter;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use crate::inventory::clock::Probe;
use crate::inventory::{PassageId, Placement};
use crate::model::{Instant, Observation};
use cursor::Cursor;
pub use runs::SortedRun;
use runs::{RecordHeader, Store};
pub use sorter::Sorter;

const IN_MEMORY_BYTES: usize = 8 << 20;

/// Several [`Sorter`]s may write to it at once.
pub struct Spool {
    store: Arc<Store>,
    /// In the order of their passages.
    runs: Vec<SortedRun>,
}

impl Spool {
    pub fn new() -> Self {
        // Where no file can be made, as in a read-only container, memory is better than no answer.
        let in_memory = if tempfile::tempfile().is_ok() { IN_MEMORY_BYTES } else { usize::MAX };
        Self { store: Arc::new(Mutex::new(SpooledTempFile::new(in_memory))), runs: Vec::new() }
    }

    pub fn sorter(&self) -> Sorter {
        Sorter::new(self.store.clone())
    }

    /// Takes what one sorter wrote, whose passages are numbered on from `first_passage`.
    pub fn add(&mut self, mut runs: Vec<SortedRun>, first_passage: PassageId) {
        runs.sort_by_key(|run| run.passage);
        let renumbered = |run: SortedRun| SortedRun { passage: first_passage + run.passage, ..run };
        self.runs.extend(runs.into_iter().map(renumbered));
    }

    /// The probes of one passage, in no order. They end early if the file cannot be read.
    pub fn probes(&self, passage: PassageId) -> impl Iterator<Item = Probe> {
        let from_its_first = &self.runs[self.runs.partition_point(|run| run.passage < passage)..];
        from_its_first.iter().take_while(move |run| run.passage == passage).flat_map(move |run| {
            let mut cursor = Cursor::new(run);
            std::iter::from_fn(move || Some(cursor.next(&self.store).ok()??.0.probe))
        })
    }

    /// Calls `take` with all observations, in the order of their corrected ends, while it returns true.
    /// Of those that end together, a bystander's come last, so that a quotation is the repeat.
    pub fn merge(
        &self,
        placements: &[Placement],
        mut take: impl FnMut(Observation) -> bool,
    ) -> io::Result<()> {
        let turn = |index: usize, end: Instant| {
            let placement = &placements[self.runs[index].passage];
            Reverse((placement.instant(end), placement.origin.bystander.is_some(), index))
        };
        let mut cursors: Vec<_> = self.runs.iter().map(Cursor::new).collect();
        let mut turns: BinaryHeap<_> =
            self.runs.iter().enumerate().map(|(index, run)| turn(index, run.first_end)).collect();
        while let Some(Reverse((.., index))) = turns.pop() {
            let (placement, cursor) = (&placements[self.runs[index].passage], &mut cursors[index]);
            let Some((header, record)) = cursor.next(&self.store)? else { continue };
            let (position, body) = borsh::from_slice(record)?;
            let (interval, clock) = placement.correct(header.probe.interval);
            if !take(Observation {
                origin: placement.origin.clone(),
                position,
                interval,
                clock,
                body,
            }) {
                break;
            }
            turns
                .extend(cursor.peek(&self.store)?.map(|next| turn(index, next.probe.interval.end)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::{Inventory, Survey};
    use crate::model::{Body, Event, EventKind, Position};
    use crate::model::{Duration, Interval};

    #[test]
    fn observations_come_back_whole_and_in_order_from_a_file() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut spool, mut written) = (Spool::new(), Vec::new());
        let (mut sorter, mut survey) = (spool.sorter(), Survey::default());
        for line in 0..400 {
            let end = Instant::default() + Duration::millis(random.i64(0..100));
            let text =
                random.alphabetic().to_string().repeat(random.usize(0..3 * cursor::READ_BYTES));
            written.push((end, line, text.clone()));
            let seen = Observation {
                origin: Arc::default(),
                position: Position { line, ..Position::default() },
                interval: Interval::at(end),
                clock: Default::default(),
                body: Body::Event(Box::new(Event::new(EventKind::Routine, text))),
            };
            let probe = Probe::of(&seen);
            sorter.push(&seen, survey.note(&seen, probe), probe).unwrap();
        }
        spool.add(sorter.finish().unwrap(), 0);
        let (_, placements) = Inventory::take(&survey.finish(), None, |it| spool.probes(it));
        assert!(spool.runs.len() > 2 && spool.store.lock().unwrap().is_rolled());

        let mut read = Vec::new();
        let take = |seen: Observation| {
            read.push((seen.interval.end, seen.position.line, seen.event().unwrap().text.clone()));
            true
        };
        spool.merge(&placements, take).unwrap();
        written.sort();
        assert!(read == written);
        assert_eq!(spool.probes(0).count(), 400);
    }
}
