//! One writer's text in a live log: what is parsed of it, and what is delivered.

use std::collections::VecDeque;
use std::sync::Arc;

use super::ledger::{Ledger, Standing};
use crate::model::{Duration, Instant, Log};
use crate::parse::Decoder;

/// How long a block may stay unfinished, with all of the log read, before it is sent as incomplete.
pub const END_WAIT: Duration = Duration::seconds(30);
/// Or for how much of the log. A server writes a block all at once.
const END_WAIT_BYTES: u64 = 1 << 20;

/// A run of files that continue one another. A log has several only if it has several writers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane(u64);

impl Lane {
    /// Counts on, and returns a lane that has not been used.
    pub fn advance(&mut self) -> Self {
        self.0 += 1;
        *self
    }
}

/// At `seen` by the wall clock, the log was `bytes` long.
pub struct Length {
    pub seen: Instant,
    pub bytes: u64,
}

pub struct LaneState {
    /// Nothing once the lane has parted, and its text is being read again in others.
    pub decoder: Option<Decoder>,
    file: Arc<Log>,
    fed: u64,
    /// When it was read to its end.
    ends: VecDeque<Length>,
    pub ledger: Ledger,
}

impl LaneState {
    pub fn new(decoder: Decoder, file: Arc<Log>) -> Self {
        Self {
            decoder: Some(decoder),
            file,
            fed: 0,
            ends: VecDeque::new(),
            ledger: Ledger::default(),
        }
    }

    pub fn feed(&mut self, file: Arc<Log>, text: &[u8]) {
        let Some(decoder) = &mut self.decoder else { return };
        // A link may lead to another pod's file than before.
        if self.file.name != file.name {
            decoder.open(file.clone());
            self.file = file;
        }
        decoder.feed(text, None);
        decoder.expire(self.fed.saturating_sub(END_WAIT_BYTES));
        self.fed += text.len() as u64;
    }

    pub fn has_undelivered(&self) -> bool {
        self.ledger.prints(Standing::Open).next().is_some()
    }

    pub fn parsed(&self) -> u64 {
        self.decoder.as_ref().map_or(u64::MAX, Decoder::held_from)
    }

    pub fn position(&self) -> u64 {
        self.ledger.position(self.parsed())
    }

    /// Time counts only here: while we are behind, a block's END may be waiting on disk.
    pub fn note_end(&mut self, now: Instant) {
        if self.ends.back().is_none_or(|end| end.bytes < self.fed) {
            self.ends.push_back(Length { seen: now, bytes: self.fed });
        }
        while let Some(end) = self.ends.pop_front_if(|end| now - end.seen >= END_WAIT) {
            if let Some(decoder) = &mut self.decoder {
                decoder.expire(end.bytes);
            }
        }
    }
}
