//! Encodes observations as they come, and writes them as sorted runs.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, PoisonError};
use std::thread::{self, JoinHandle};

use super::{RecordHeader, SortedRun, Store};
use crate::inventory::PassageId;
use crate::inventory::clock::Probe;
use crate::model::{Instant, Observation};

const RUN_BYTES: usize = 4 << 20;
const WRITE_BYTES: usize = 256 << 10;

/// A batch's runs, one for each passage, and the batch emptied.
type WrittenRuns = io::Result<(Vec<SortedRun>, SortBuffer)>;

pub struct Sorter {
    store: Arc<Store>,
    runs: Vec<SortedRun>,
    batch: SortBuffer,
    /// The batch before, which another thread writes: the kernel is slow to find pages for it.
    writing: Option<JoinHandle<WrittenRuns>>,
}

#[derive(Default)]
struct SortBuffer {
    bytes: Vec<u8>,
    records: Vec<SpooledRecord>,
}

struct SpooledRecord {
    passage: PassageId,
    end: Instant,
    bytes: Range<usize>,
}

impl Sorter {
    pub(super) fn new(store: Arc<Store>) -> Self {
        Self { store, runs: Vec::new(), batch: SortBuffer::default(), writing: None }
    }

    pub fn push(&mut self, seen: &Observation, passage: PassageId, probe: Probe) -> io::Result<()> {
        let record = (seen.position, &seen.body);
        let SortBuffer { bytes, records } = &mut self.batch;
        let start = bytes.len();
        bytes.extend([0; RecordHeader::BYTES]);
        borsh::to_writer(&mut *bytes, &record)?;
        let header = RecordHeader { length: bytes.len() - start - RecordHeader::BYTES, probe };
        bytes[start..start + RecordHeader::BYTES].copy_from_slice(&header.encode());
        records.push(SpooledRecord { passage, end: seen.interval.end, bytes: start..bytes.len() });
        if bytes.len() >= RUN_BYTES {
            let spare = self.wait_for_writing()?;
            let (full, store) = (std::mem::replace(&mut self.batch, spare), self.store.clone());
            self.writing = Some(thread::Builder::new().spawn(move || full.write(&store))?);
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Vec<SortedRun>> {
        self.wait_for_writing()?;
        self.runs.extend(self.batch.write(&self.store)?.0);
        Ok(self.runs)
    }

    /// Returns an empty batch.
    fn wait_for_writing(&mut self) -> io::Result<SortBuffer> {
        let Some(writing) = self.writing.take() else { return Ok(SortBuffer::default()) };
        let (runs, spare) = writing.join().unwrap_or_else(|it| std::panic::resume_unwind(it))?;
        self.runs.extend(runs);
        Ok(spare)
    }
}

impl SortBuffer {
    fn write(mut self, store: &Store) -> WrittenRuns {
        self.records.sort_by_key(|record| (record.passage, record.end));
        let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut offset, mut runs) = (store.seek(SeekFrom::End(0))?, Vec::new());
        let mut out = BufWriter::with_capacity(WRITE_BYTES, &mut *store);
        for records in self.records.chunk_by(|one, other| one.passage == other.passage) {
            let start = offset;
            // Most came in order, and are written in long stretches with no copy.
            for stretch in records.chunk_by(|one, next| one.bytes.end == next.bytes.start) {
                let bytes = stretch[0].bytes.start..stretch[stretch.len() - 1].bytes.end;
                offset += bytes.len() as u64;
                out.write_all(&self.bytes[bytes])?;
            }
            runs.push(SortedRun {
                passage: records[0].passage,
                first_end: records[0].end,
                bytes: start..offset,
            });
        }
        out.flush()?;
        self.bytes.clear();
        self.records.clear();
        Ok((runs, self))
    }
}
