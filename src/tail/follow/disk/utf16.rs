//! A growing file of UTF-16, read as the UTF-8 that it stands for. Offsets count bytes of that.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use encoding_rs::Encoding;

use crate::read::input::HEAD;
use crate::read::input::unpack::utf16;

/// The file is decoded in pieces of this size, and any of them can be decoded by itself.
const PIECE_BYTES: u64 = 64 << 10;
const BYTE_ORDER_MARK: u64 = 2;

pub struct Utf16Text {
    encoding: &'static Encoding,
    /// The file's first bytes, which show whether it has been truncated and written anew.
    head: Vec<u8>,
    /// Where each piece starts, as far as the file has been read. Never empty.
    starts: Vec<DecodeStart>,
}

#[derive(Clone, Copy)]
struct DecodeStart {
    in_file: u64,
    in_text: u64,
}

impl Utf16Text {
    /// Nothing unless `head` starts with a byte-order mark.
    pub fn starting_with(head: Vec<u8>) -> Option<Self> {
        let starts = vec![DecodeStart { in_file: BYTE_ORDER_MARK, in_text: 0 }];
        Some(Self { encoding: utf16(&head)?, head, starts })
    }

    /// Whether the file is the one that was read so far, or has only grown.
    pub fn is_still_in(&self, file: &File) -> io::Result<bool> {
        let is_long_enough = file.metadata()?.len() >= self.starts[self.starts.len() - 1].in_file;
        // A short head tells little, but then there is no second piece to be wrong about.
        let is_telling = self.head.len() as u64 >= HEAD;
        Ok(is_telling && is_long_enough && bytes_at(file, 0, HEAD)? == self.head)
    }

    pub fn length(&mut self, file: &File) -> io::Result<u64> {
        let (start, text) = self.piece_at(file, u64::MAX)?;
        Ok(start + text.len() as u64)
    }

    pub fn read_at(&mut self, file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let (start, text) = self.piece_at(file, offset + filled as u64)?;
            let skipped = (offset + filled as u64 - start) as usize;
            let mut rest = text.as_bytes().get(skipped..).unwrap_or_default();
            match rest.read(&mut buffer[filled..])? {
                0 => break,
                length => filled += length,
            }
        }
        Ok(filled)
    }

    /// The piece that holds `offset`, or else the last, with the offset at which it starts.
    fn piece_at(&mut self, file: &File, offset: u64) -> io::Result<(u64, String)> {
        let mut index = self.starts.partition_point(|start| start.in_text <= offset) - 1;
        loop {
            let start = self.starts[index];
            let bytes = bytes_at(file, start.in_file, PIECE_BYTES)?;
            let whole = &bytes[..self.length_of_whole_characters(&bytes)];
            let (text, _) = self.encoding.decode_without_bom_handling(whole);
            let in_text = start.in_text + text.len() as u64;
            if offset < in_text || (bytes.len() as u64) < PIECE_BYTES {
                return Ok((start.in_text, text.into_owned()));
            }
            index += 1;
            self.starts.truncate(index);
            self.starts.push(DecodeStart { in_file: start.in_file + whole.len() as u64, in_text });
        }
    }

    /// The writer may be in the middle of a character, and so may the end of a piece.
    fn length_of_whole_characters(&self, bytes: &[u8]) -> usize {
        let (units, _) = bytes.as_chunks::<2>();
        let high_byte = usize::from(self.encoding == encoding_rs::UTF_16LE);
        let is_half_a_pair =
            units.last().is_some_and(|unit| matches!(unit[high_byte], 0xd8..=0xdb));
        2 * (units.len() - usize::from(is_half_a_pair))
    }
}

fn bytes_at(mut file: &File, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn any_part_reads_as_utf8_while_the_file_grows_by_any_amount() {
        let mut random = fastrand::Rng::with_seed(1);
        let plain: String =
            (0..90_000).filter_map(|_| random.choice(['a', 'µ', '監', '😀'])).collect();
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let encoded: Vec<u8> =
                format!("\u{feff}{plain}").encode_utf16().flat_map(to_bytes).collect();
            let mut file = tempfile::tempfile().unwrap();
            let mut text = Utf16Text::starting_with(encoded[..2].into()).unwrap();
            for piece in encoded.chunks(20_001) {
                file.seek(SeekFrom::End(0)).unwrap();
                file.write_all(piece).unwrap();
                let length = text.length(&file).unwrap() as usize;
                let (offset, mut buffer) = (random.usize(..length), vec![0; 150_000]);
                let read = text.read_at(&file, offset as u64, &mut buffer).unwrap();
                assert!(buffer[..read] == plain.as_bytes()[offset..length.min(offset + 150_000)]);
            }
            assert_eq!(text.length(&file).unwrap(), plain.len() as u64);
        }
    }
}
