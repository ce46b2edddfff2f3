//! Reads a run back, a buffer at a time.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::PoisonError;

use super::{RecordHeader, SortedRun, Store};

pub const READ_BYTES: usize = 32 << 10;

/// A place in a run. It has a buffer only from its first record to its last.
pub struct Cursor {
    unread: Range<u64>,
    buffer: Vec<u8>,
    /// `buffer[..taken]` has been handed out.
    taken: usize,
}

impl Cursor {
    pub fn new(run: &SortedRun) -> Self {
        Self { unread: run.bytes.clone(), buffer: Vec::new(), taken: 0 }
    }

    pub fn peek(&mut self, store: &Store) -> io::Result<Option<RecordHeader>> {
        if self.unread.is_empty() && self.taken == self.buffer.len() {
            (self.buffer, self.taken) = (Vec::new(), 0);
            return Ok(None);
        }
        self.fill(store, RecordHeader::BYTES)?;
        Ok(Some(RecordHeader::decode(&self.buffer[self.taken..])))
    }

    pub fn next(&mut self, store: &Store) -> io::Result<Option<(RecordHeader, &[u8])>> {
        let Some(header) = self.peek(store)? else { return Ok(None) };
        self.fill(store, RecordHeader::BYTES + header.length)?;
        let start = self.taken + RecordHeader::BYTES;
        self.taken = start + header.length;
        Ok(Some((header, &self.buffer[start..self.taken])))
    }

    /// Afterwards the buffer holds at least `wanted` bytes that have not been handed out.
    fn fill(&mut self, store: &Store, wanted: usize) -> io::Result<()> {
        let held = self.buffer.len() - self.taken;
        if held >= wanted {
            return Ok(());
        }
        self.buffer.drain(..std::mem::take(&mut self.taken));
        let more = (wanted.max(READ_BYTES) as u64).min(self.unread.end - self.unread.start);
        self.buffer.resize(held + more as usize, 0);
        let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
        store.seek(SeekFrom::Start(self.unread.start))?;
        store.read_exact(&mut self.buffer[held..])?;
        self.unread.start += more;
        assert!(self.buffer.len() >= wanted, "a run holds whole records");
        Ok(())
    }
}
