//! How observations are laid out in the temporary file.

use std::ops::Range;
use std::sync::Mutex;

use tempfile::SpooledTempFile;

use crate::inventory::PassageId;
use crate::inventory::clock::Probe;
use crate::model::{Instant, Interval};

pub type Store = Mutex<SpooledTempFile>;

/// Comes before each record, so that it can be ordered or passed over without decoding it.
pub struct RecordHeader {
    pub length: usize,
    pub probe: Probe,
}

impl RecordHeader {
    pub const BYTES: usize = 40;

    pub fn encode(&self) -> [u8; Self::BYTES] {
        let Probe { interval, id, object, is_failure } = self.probe;
        let (start, end) = (interval.start.unix_nanos(), interval.end.unix_nanos());
        let words = [
            self.length as i64,
            start,
            end,
            i64::from(id) << 32 | i64::from(object),
            is_failure.into(),
        ];
        std::array::from_fn(|byte| words[byte / 8].to_le_bytes()[byte % 8])
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let (words, _) = bytes.as_chunks();
        let [length, start, end, names, is_failure] =
            std::array::from_fn(|word| i64::from_le_bytes(words[word]));
        let interval =
            Interval::new(Instant::from_unix_nanos(start), Instant::from_unix_nanos(end));
        let (id, object, is_failure) = ((names >> 32) as u32, names as u32, is_failure != 0);
        Self { length: length as usize, probe: Probe { interval, id, object, is_failure } }
    }
}

/// Records of one passage, in order.
pub struct SortedRun {
    pub passage: PassageId,
    pub first_end: Instant,
    pub bytes: Range<u64>,
}
