//! One item of a block, with its meaning and its true times.

use super::catalogue::{Meaning, Role};
use crate::model::{Block, Instant, Interval, ItemKind, Operation};

/// One for each of a block's items.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub facts: Meaning,
    /// What the log prints: a step's end, or a trace's start.
    pub clock: Instant,
    pub start: Instant,
    pub end: Instant,
    /// The earliest and the latest end, where the log leaves it open.
    pub open_end: Option<Interval>,
}

impl Timing {
    pub fn interval(&self) -> Interval {
        Interval::new(self.start, self.end)
    }
}

/// The read from storage that a Get or a List ends with, if it is printed.
pub fn last_read(block: &Block, timings: &[Timing]) -> Option<usize> {
    let is_nested = |&item: &usize| block.items[item].kind == ItemKind::Nested;
    let last = block.children(0).filter(is_nested).last()?;
    let is_reading =
        matches!(timings[0].facts.role, Role::Request(Operation::Get | Operation::List));
    (is_reading && timings[last].facts.role.is_read()).then_some(last)
}
