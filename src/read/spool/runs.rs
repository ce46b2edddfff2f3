//! How observations are laid out in the temporary file.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use crate::inventory::{ClockGroupId, ZoneProbe};
use crate::model::{Instant, Interval, Origin};

pub type Store = Mutex<SpooledTempFile>;

/// Comes before each record, so that it can be ordered or passed over without decoding it.
pub struct RecordHeader {
    pub length: usize,
    pub probe: ZoneProbe,
}

impl RecordHeader {
    pub const BYTES: usize = 32;

    pub fn encode(&self) -> [u8; Self::BYTES] {
        let ZoneProbe { interval, name } = self.probe;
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
        Self { length: length as usize, probe: ZoneProbe { interval, name: name as u64 } }
    }
}

/// Records of one group, in order.
pub struct SortedRun {
    pub group: ClockGroupId,
    pub first_end: Instant,
    pub bytes: Range<u64>,
}

/// What one sorter wrote.
#[derive(Default)]
pub struct SpoolSection {
    pub runs: Vec<SortedRun>,
    /// Its records name their origins by their places here.
    pub origins: Vec<Arc<Origin>>,
}
