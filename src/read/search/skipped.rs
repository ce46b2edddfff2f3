//! What a search near some ids passed over.

use crate::model::time::parse;
use crate::model::{DAY, Duration, Interval, SECOND, UtcOffset, Yearless};
use crate::parse::envelope::klog;

/// A chunk's first and last klog headers are looked for this far from its ends.
const EDGE: usize = 32 << 10;

#[derive(Debug, Default)]
pub struct Skipped {
    /// It had lines that might have joined the traces.
    pub has_other_logs: bool,
    /// Nothing for a chunk with no klog headers.
    chunks: Vec<Option<Ends>>,
}

/// The times of a chunk's first and last line.
#[derive(Clone, Copy, Debug)]
pub struct Ends([Yearless; 2]);

impl Ends {
    pub fn of(chunk: &[u8]) -> Option<Self> {
        let time = |text: &[u8], header: klog::Header| {
            let [month, day] = [1, 3].map(|at| parse::number(&text[header.start + at..][..2]));
            Some(Yearless { month: month? as u8, day: day? as u8, time_of_day: header.clock })
        };
        let (head, tail) =
            (&chunk[..chunk.len().min(EDGE)], &chunk[chunk.len().saturating_sub(EDGE)..]);
        let first = time(head, klog::headers(head).next()?)?;
        Some(Self([first, time(tail, klog::headers(tail).next_back()?)?]))
    }

    /// By the shorter way round the clock.
    pub fn apart(self) -> Duration {
        let Self([first, last]) = self;
        let difference = (last.time_of_day - first.time_of_day).abs();
        difference.min(DAY - difference)
    }
}

impl Skipped {
    pub fn add_chunk(&mut self, ends: Option<Ends>) {
        self.chunks.push(ends);
    }

    pub fn absorb(&mut self, other: Self) {
        self.has_other_logs |= other.has_other_logs;
        self.chunks.extend(other.chunks);
    }

    pub fn is_nothing(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Whether a line may have been written in `interval`, on a clock at `offset`.
    pub fn may_hold(&self, interval: Interval, offset: UtcOffset) -> bool {
        let at = |time: Yearless| {
            Some(Interval::at(time.nearest(interval.start.at(offset))?.in_zone(offset)))
        };
        // Where time runs back, one log ends and another begins, and their ends are not known.
        let range = |Ends([first, last])| {
            let (first, last) = (at(first)?, at(last)?);
            (first <= last.shifted(SECOND)).then(|| first.hull(last))
        };
        self.chunks.iter().any(|times| times.and_then(range).is_none_or(|it| it.overlaps(interval)))
    }
}
