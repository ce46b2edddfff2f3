//! Keeps the slowest traces of any number, in bounded memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Duration, Trace};

pub struct Slowest {
    /// Streams rank below all else, and of two equals the first to come ranks higher.
    traces: BTreeMap<(bool, Duration, Reverse<u64>), Trace>,
    most: usize,
    most_bytes: usize,
    bytes: usize,
    pub offered: u64,
}

impl Slowest {
    pub fn new(most: usize, most_bytes: usize) -> Self {
        Self { traces: BTreeMap::new(), most, most_bytes, bytes: 0, offered: 0 }
    }

    /// Whether a trace would be kept, for now.
    pub fn admits(&self, trace: &Trace) -> bool {
        let rank = (!trace.is_stream(), trace.interval().length(), Reverse(self.offered + 1));
        self.traces.len() < self.most
            || self.traces.first_key_value().is_some_and(|(lowest, _)| rank > *lowest)
    }

    pub fn offer(&mut self, trace: Trace) {
        let is_admitted = self.admits(&trace);
        self.offered += 1;
        let rank = (!trace.is_stream(), trace.interval().length(), Reverse(self.offered));
        if !is_admitted {
            return;
        }
        self.bytes += trace.size_bound();
        self.traces.insert(rank, trace);
        while self.traces.len() > self.most || self.bytes > self.most_bytes {
            self.bytes -= self.traces.pop_first().map_or(0, |(_, trace)| trace.size_bound());
        }
    }

    /// The slowest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Trace> + Clone {
        self.traces.values().rev()
    }
}
