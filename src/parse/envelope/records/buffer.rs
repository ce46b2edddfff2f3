//! The bytes that have been fed and are still needed, and the numbers of their lines.

use bstr::ByteSlice;

use crate::parse::envelope::limits::OBJECT_LEAD;

/// A window on the stream. All its indices are offsets, which count every byte that was ever fed.
#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    /// The offset of `bytes[0]`.
    start: u64,
    /// An offset in the window, up to which lines have been counted.
    counted: u64,
    /// The line breaks between the current file's start and `counted`.
    newlines: u64,
    line_ends: LineEnds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum LineEnds {
    /// The file started at this offset, and too little of it has come.
    Unknown { since: u64 },
    /// LF or CRLF.
    Lf,
    /// A lone CR, as some Mac programs write. Each is made an LF as it comes in.
    Cr,
}

impl Default for LineEnds {
    fn default() -> Self {
        Self::Unknown { since: 0 }
    }
}

impl LineEnds {
    /// More than any first line, and less than is ever cut into records without a line break.
    const SAMPLE: usize = 64 << 10;

    /// Judges by a file's text up to its first LF. One stray CR does not make a Mac's file.
    fn of(start_of_file: &[u8]) -> Self {
        let sample = &start_of_file[..start_of_file.len().min(Self::SAMPLE)];
        let is_cr = match sample.split_once_str("\n") {
            Some((line, _)) => !line.ends_with(b"\r") && bytecount::count(line, b'\r') > 1,
            None => sample.contains(&b'\r'),
        };
        if is_cr { Self::Cr } else { Self::Lf }
    }
}

impl Buffer {
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// The text from `offset` on, or from the window's start if that is later.
    pub fn from(&self, offset: u64) -> &[u8] {
        &self.bytes[self.index(offset)..]
    }

    pub fn between(&self, start: u64, end: u64) -> &[u8] {
        &self.bytes[self.index(start)..self.index(end)]
    }

    fn index(&self, offset: u64) -> usize {
        offset.saturating_sub(self.start) as usize
    }

    /// Adds `bytes`. Of the text before `needed`, at least `OBJECT_LEAD` stays.
    pub fn push(&mut self, bytes: &[u8], needed: u64) {
        let spent = self.index(needed).saturating_sub(OBJECT_LEAD);
        // Moving the rest for each of many small pushes would cost more than they do.
        if spent >= OBJECT_LEAD / 4 {
            self.line_at(self.start + spent as u64);
            self.bytes.drain(..spent);
            self.start += spent as u64;
        }
        let fresh = self.end();
        self.bytes.extend_from_slice(bytes);
        match self.line_ends {
            LineEnds::Unknown { since }
                if bytes.contains(&b'\n') || self.from(since).len() >= LineEnds::SAMPLE =>
            {
                self.settle_line_ends();
            }
            LineEnds::Cr => self.replace_crs(fresh),
            LineEnds::Unknown { .. } | LineEnds::Lf => {}
        }
        debug_assert!((self.start..=self.end()).contains(&self.counted));
    }

    /// Decides how lines end by the text so far, if there is any.
    pub fn settle_line_ends(&mut self) {
        if let LineEnds::Unknown { since } = self.line_ends
            && since < self.end()
        {
            self.line_ends = LineEnds::of(self.from(since));
            if self.line_ends == LineEnds::Cr {
                self.replace_crs(since);
            }
        }
    }

    fn replace_crs(&mut self, from: u64) {
        let from = self.index(from);
        for byte in &mut self.bytes[from..] {
            if *byte == b'\r' {
                *byte = b'\n';
            }
        }
    }

    /// Whether the bytes that were pushed are known to stay as they came.
    pub fn is_as_pushed(&self) -> bool {
        self.line_ends == LineEnds::Lf
    }

    /// What is pushed next is the start of another file.
    pub fn start_file(&mut self) {
        self.counted = self.end();
        self.newlines = 0;
        self.line_ends = LineEnds::Unknown { since: self.end() };
    }

    /// The number of the line that holds `offset`.
    pub fn line_at(&mut self, offset: u64) -> u64 {
        let count = |text| bytecount::count(text, b'\n') as u64;
        if offset < self.counted {
            return self.newlines.saturating_sub(count(self.between(offset, self.counted))) + 1;
        }
        self.newlines += count(self.between(self.counted, offset));
        self.counted = offset;
        self.newlines + 1
    }
}
