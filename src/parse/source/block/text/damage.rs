//! The account of `Trace[N]:` lines that did not become whole spans.

use std::fmt;

/// What is wrong with some lines of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DamageKind {
    /// The block has no END line. It still becomes a trace.
    Cut,
    /// The lines belong to a block whose first line is not in the input.
    HeaderMissing,
    /// The line stops early: a terminal wrapped it, or a pager cut it.
    Unreadable,
    /// The text is quoted in another message, a user agent for example.
    Embedded,
    /// The block is longer than 1 MiB.
    TooLarge,
    /// The block has more than 10,000 steps and nested traces.
    TooManyItems,
    /// The block nests more than 64 traces deep.
    TooDeep,
}

impl fmt::Display for DamageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use super::limits::{BLOCK_BYTES, BLOCK_DEPTH, BLOCK_ITEMS};
        match self {
            Self::Cut => f.write_str("cut before END, kept and marked incomplete"),
            Self::HeaderMissing => f.write_str("left out, header missing"),
            Self::Unreadable => f.write_str("left out, hard-wrapped or cut by a pager"),
            Self::Embedded => f.write_str("left out, quoted inside another message"),
            Self::TooLarge => {
                write!(f, "refused, block over the limit of {} MiB", BLOCK_BYTES >> 20)
            }
            Self::TooManyItems => write!(f, "refused, block over the limit of {BLOCK_ITEMS} items"),
            Self::TooDeep => write!(f, "refused, block over the limit of {BLOCK_DEPTH} levels"),
        }
    }
}

/// All damage of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The blocks that it touches.
    pub blocks: u64,
    /// The `Trace[N]:` lines that it touches.
    pub lines: u64,
    /// The first few places, as `file:line`.
    pub places: Vec<String>,
}

impl Damage {
    const PLACES: usize = 5;

    pub(crate) fn absorb(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.lines += other.lines;
        self.places.extend(other.places);
        self.places.truncate(Self::PLACES);
    }

    pub(crate) fn add(&mut self, lines: u64, file: &str, line: u64) {
        self.blocks += 1;
        self.lines += lines;
        if self.places.len() < Self::PLACES {
            self.places.push(format!("{file}:{line}"));
        }
    }
}
