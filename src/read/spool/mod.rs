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

use crate::inventory::{ClockGroupId, Corrections, ZoneProbe};
use crate::model::{Instant, Observation};
use cursor::Cursor;
pub use runs::SpoolSection;
use runs::{RecordHeader, SortedRun, Store};
pub use sorter::Sorter;

const IN_MEMORY_BYTES: usize = 8 << 20;

/// Several [`Sorter`]s may write to it at once.
pub struct Spool {
    store: Arc<Store>,
    sections: Vec<SpoolSection>,
}

impl Spool {
    pub fn new() -> Self {
        // Where no file can be made, as in a read-only container, memory is better than no answer.
        let in_memory = if tempfile::tempfile().is_ok() { IN_MEMORY_BYTES } else { usize::MAX };
        Self { store: Arc::new(Mutex::new(SpooledTempFile::new(in_memory))), sections: Vec::new() }
    }

    pub fn sorter(&self) -> Sorter {
        Sorter::new(self.store.clone())
    }

    /// Observations that end together come in the order in which their sections were added.
    pub fn add(&mut self, section: SpoolSection) {
        self.sections.push(section);
    }

    fn runs(&self) -> impl Iterator<Item = (&SpoolSection, &SortedRun)> {
        self.sections.iter().flat_map(|section| section.runs.iter().map(move |run| (section, run)))
    }

    /// The probes of one group, in no order. They end early if the file cannot be read.
    pub fn probes(&self, group: ClockGroupId) -> impl Iterator<Item = ZoneProbe> {
        self.runs().filter(move |(_, run)| run.group == group).flat_map(move |(_, run)| {
            let mut cursor = Cursor::new(run);
            std::iter::from_fn(move || Some(cursor.next(&self.store).ok()??.0.probe))
        })
    }

    /// Calls `take` with all observations, in the order of their corrected ends, while it returns true.
    pub fn merge(
        &self,
        corrections: &Corrections,
        mut take: impl FnMut(Observation) -> bool,
    ) -> io::Result<()> {
        let mut cursors: Vec<_> =
            self.runs().map(|(section, run)| (section, run.group, Cursor::new(run))).collect();
        let firsts = self.runs().map(|(_, run)| corrections.instant(run.group, run.first_end));
        let mut next_ends: BinaryHeap<Reverse<(Instant, usize)>> =
            firsts.zip(0..).map(Reverse).collect();
        while let Some(Reverse((_, index))) = next_ends.pop() {
            let (section, group, ref mut cursor): (&SpoolSection, ClockGroupId, Cursor) =
                cursors[index];
            let Some((header, record)) = cursor.next(&self.store)? else { continue };
            let (origin, position, clock, body): (usize, _, _, _) = borsh::from_slice(record)?;
            let (origin, interval) = (section.origins[origin].clone(), header.probe.interval);
            let mut seen = Observation { origin, position, interval, clock, body };
            corrections.apply(group, &mut seen);
            if !take(seen) {
                break;
            }
            if let Some(next) = cursor.peek(&self.store)? {
                next_ends
                    .push(Reverse((corrections.instant(group, next.probe.interval.end), index)));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Body, Event, EventKind, Position};
    use crate::model::{Duration, Interval};

    #[test]
    fn observations_come_back_whole_and_in_order_from_a_file() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut spool, mut written) = (Spool::new(), Vec::new());
        let mut sorter = spool.sorter();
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
                body: Body::Event(Box::new(Event { kind: EventKind::Routine, text })),
            };
            sorter.push(&seen, ClockGroupId::CERTAIN, ZoneProbe::of(&seen)).unwrap();
        }
        let section = sorter.finish().unwrap();
        spool.add(section);
        assert!(spool.runs().count() > 2 && spool.store.lock().unwrap().is_rolled());

        let mut read = Vec::new();
        let take = |seen: Observation| {
            read.push((seen.interval.end, seen.position.line, seen.event().unwrap().text.clone()));
            true
        };
        spool.merge(&Corrections::default(), take).unwrap();
        written.sort();
        assert!(read == written);
        assert_eq!(spool.probes(ClockGroupId::CERTAIN).count(), 400);
    }
}
