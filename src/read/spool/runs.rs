//! How observations are laid out in the temporary file.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use crate::inventory::{LaneId, Mark};
use crate::model::Origin;
use crate::model::time::{Instant, Interval};

pub type Store = Mutex<SpooledTempFile>;

/// Comes before each record, so that it can be ordered or passed over without decoding it.
pub struct Header {
    pub length: usize,
    pub mark: Mark,
}

impl Header {
    pub const BYTES: usize = 32;

    pub fn encode(&self) -> [u8; Self::BYTES] {
        let Mark { interval, name } = self.mark;
        let words = [
            self.length as i64,
            interval.start.unix_nanos(),
            interval.end.unix_nanos(),
            name as i64,
        ];
        std::array::from_fn(|byte| words[byte / 8].to_le_bytes()[byte % 8])
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let (words, _) = bytes.as_chunks();
        let [length, start, end, name] =
            std::array::from_fn(|word| i64::from_le_bytes(words[word]));
        let interval =
            Interval::new(Instant::from_unix_nanos(start), Instant::from_unix_nanos(end));
        Self { length: length as usize, mark: Mark { interval, name: name as u64 } }
    }
}

/// Records of one lane, in order.
pub struct Run {
    pub lane: LaneId,
    pub first_end: Instant,
    pub bytes: Range<u64>,
}

/// What one sorter wrote.
#[derive(Default)]
pub struct Section {
    pub runs: Vec<Run>,
    /// Its records name their origins by their places here.
    pub origins: Vec<Arc<Origin>>,
}
