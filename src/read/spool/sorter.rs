//! Encodes observations as they come, and writes them as sorted runs.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, PoisonError};
use std::thread::{self, JoinHandle};

use foldhash::HashMap;

use super::{RecordHeader, SortedRun, SpoolSection, Store};
use crate::inventory::{ClockGroupId, ZoneProbe};
use crate::model::{Instant, Observation, Origin};

const RUN_BYTES: usize = 4 << 20;
const WRITE_BYTES: usize = 256 << 10;

/// A batch's runs, one for each group, and the batch emptied.
type WrittenRuns = io::Result<(Vec<SortedRun>, SortBuffer)>;

pub struct Sorter {
    store: Arc<Store>,
    section: SpoolSection,
    batch: SortBuffer,
    /// The batch before, which another thread writes: the kernel is slow to find pages for it.
    writing: Option<JoinHandle<WrittenRuns>>,
    origin_numbers: HashMap<Arc<Origin>, usize>,
    last_origin: usize,
}

#[derive(Default)]
struct SortBuffer {
    bytes: Vec<u8>,
    records: Vec<SpooledRecord>,
}

struct SpooledRecord {
    group: ClockGroupId,
    end: Instant,
    bytes: Range<usize>,
}

impl Sorter {
    pub(super) fn new(store: Arc<Store>) -> Self {
        let (section, batch, origin_numbers) = Default::default();
        Self { store, section, batch, writing: None, origin_numbers, last_origin: 0 }
    }

    pub fn push(
        &mut self,
        seen: &Observation,
        group: ClockGroupId,
        probe: ZoneProbe,
    ) -> io::Result<()> {
        let record = (self.number_of(&seen.origin), seen.position, seen.clock, &seen.body);
        let SortBuffer { bytes, records } = &mut self.batch;
        let start = bytes.len();
        bytes.extend([0; RecordHeader::BYTES]);
        borsh::to_writer(&mut *bytes, &record)?;
        let header = RecordHeader { length: bytes.len() - start - RecordHeader::BYTES, probe };
        bytes[start..start + RecordHeader::BYTES].copy_from_slice(&header.encode());
        records.push(SpooledRecord { group, end: seen.interval.end, bytes: start..bytes.len() });
        if bytes.len() >= RUN_BYTES {
            let spare = self.wait_for_writing()?;
            let (full, store) = (std::mem::replace(&mut self.batch, spare), self.store.clone());
            self.writing = Some(thread::Builder::new().spawn(move || full.write(&store))?);
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<SpoolSection> {
        self.wait_for_writing()?;
        self.section.runs.extend(self.batch.write(&self.store)?.0);
        Ok(self.section)
    }

    /// Returns an empty batch.
    fn wait_for_writing(&mut self) -> io::Result<SortBuffer> {
        let Some(writing) = self.writing.take() else { return Ok(SortBuffer::default()) };
        let (runs, spare) = writing.join().unwrap_or_else(|it| std::panic::resume_unwind(it))?;
        self.section.runs.extend(runs);
        Ok(spare)
    }

    fn number_of(&mut self, origin: &Arc<Origin>) -> usize {
        let origins = &mut self.section.origins;
        if !origins.get(self.last_origin).is_some_and(|last| Arc::ptr_eq(last, origin)) {
            self.last_origin = *self.origin_numbers.entry(origin.clone()).or_insert_with(|| {
                origins.push(origin.clone());
                origins.len() - 1
            });
        }
        self.last_origin
    }
}

impl SortBuffer {
    fn write(mut self, store: &Store) -> WrittenRuns {
        self.records.sort_by_key(|record| (record.group, record.end));
        let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut offset, mut runs) = (store.seek(SeekFrom::End(0))?, Vec::new());
        let mut out = BufWriter::with_capacity(WRITE_BYTES, &mut *store);
        for records in self.records.chunk_by(|one, other| one.group == other.group) {
            let start = offset;
            // Most came in order, and are written in long stretches with no copy.
            for stretch in records.chunk_by(|one, next| one.bytes.end == next.bytes.start) {
                let bytes = stretch[0].bytes.start..stretch[stretch.len() - 1].bytes.end;
                offset += bytes.len() as u64;
                out.write_all(&self.bytes[bytes])?;
            }
            runs.push(SortedRun {
                group: records[0].group,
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
