//! Who makes the load: all requests, added up by the names that the user chose.

mod habits;
mod rows;
mod sketch;

pub use habits::{Habit, HabitKind};
pub use rows::{Dimension, RowFigures, TopRow};

use super::distinct::Selected;
use crate::model::{Duration, Instant, Interval, MINUTE, Times};
use habits::HabitLog;
use rows::TopRows;

/// The logs are taken to have a hole where no request ended for longer.
const LONGEST_PAUSE: Duration = MINUTE;

/// It takes requests in about the order of their ends.
pub struct TopCounter {
    by: Vec<Dimension>,
    split: Option<Instant>,
    rows: TopRows,
    habits: HabitLog,
    covered: Times,
    last_second: Option<Instant>,
}

pub struct Top {
    pub by: Vec<Dimension>,
    /// The greatest first: by their time or, with a split, by how much that changed.
    pub rows: Vec<TopRow>,
    /// The rows that were dropped to bound the memory, added up. Some of it may belong to those above.
    pub dropped: Option<TopRow>,
    pub habits: Vec<Habit>,
    /// The times in which the logs have requests, whether those meet the filters or not.
    pub covered: Times,
    pub split: Option<Instant>,
}

impl TopCounter {
    pub fn new(by: Vec<Dimension>, split: Option<Instant>) -> Self {
        let (rows, habits, covered, last_second) = Default::default();
        Self { by, split, rows, habits, covered, last_second }
    }

    pub fn add(&mut self, selected: &Selected<'_>) {
        let second = selected.seen.interval;
        if !selected.load.requests.is_empty() {
            let last = self.last_second.replace(second.end);
            let goes_on = last.filter(|&last| second.start - last <= LONGEST_PAUSE);
            self.covered
                .push(Interval::new(goes_on.unwrap_or(second.end).min(second.start), second.end));
        }
        self.rows.add(selected, &self.by, self.split);
        self.habits.add(selected);
    }

    /// `range` is the time that was asked about.
    pub fn finish(self, range: Interval) -> Top {
        let within = self.covered.iter().filter(|it| it.overlaps(range));
        let covered = within.map(|it| it.clipped_to(range)).collect();
        let (rows, dropped) = self.rows.finish();
        let (by, split, habits) = (self.by, self.split, self.habits.finish());
        let mut top = Top { by, rows, dropped, habits, covered, split };
        top.rank();
        top
    }
}

impl Top {
    /// From the first request that the logs have to the last.
    pub fn range(&self) -> Option<Interval> {
        self.covered.iter().reduce(Interval::hull)
    }

    /// How much time the logs cover before the split, and after it.
    pub fn lengths(&self) -> [Duration; 2] {
        let split = self.split.unwrap_or(Instant::MAX);
        let before = self.covered.shared_with(Interval::new(Instant::MIN, split));
        [before, self.covered.length() - before]
    }

    /// The figures of all rows, before the split and after it.
    pub fn totals(&self) -> TopRow {
        let mut sum = TopRow::default();
        self.rows.iter().chain(&self.dropped).for_each(|row| sum.absorb(row));
        sum
    }

    fn rank(&mut self) {
        let lengths = self.lengths().map(|length| length.ratio(MINUTE).max(f64::MIN_POSITIVE));
        let has_split = self.split.is_some();
        // The two sides are seldom equally long, so their rates are compared.
        let weight = |[before, after]: [f64; 2]| {
            if has_split { (after / lengths[1] - before / lengths[0]).abs() } else { before }
        };
        self.rows.sort_by_cached_key(|row| {
            let usages = row.sides.each_ref().map(|side| side.usage);
            let by_time = weight(usages.map(|it| it.time.as_millis()));
            let by_number = weight(usages.map(|it| (it.requests + it.watches) as f64));
            // The bits of numbers that are not negative are in their order.
            (std::cmp::Reverse([by_time, by_number].map(f64::to_bits)), row.names.clone())
        });
    }
}
