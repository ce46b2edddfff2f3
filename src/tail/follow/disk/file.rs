//! An open file, unpacked as it is read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::id_of;
use super::utf16::Utf16Text;
use crate::read::input::unpack::{Codec, Format, decode, utf16};
use crate::read::input::{HEAD, is_own_output};
use crate::tail::follow::files::{FileContent, FileId};

/// A compressed file that stops early and is older than this is damaged, not unfinished.
const COMPRESSING: Duration = Duration::from_secs(30);

pub struct DiskFile {
    /// Shared with its decoder, which so takes no second descriptor.
    file: Arc<File>,
    form: Storage,
}

enum Storage {
    /// Too little is written yet to tell.
    Undecided,
    Plain,
    Utf16(Utf16Text),
    Packed(Packed),
    /// Spans that we wrote, under whatever name. They read as empty, or we would feed on them.
    OwnOutput,
}

struct Packed {
    compression: Codec,
    length: u64,
    stops_early: bool,
    cursor: Option<Unpacking>,
}

struct Unpacking {
    decoder: Box<dyn Read>,
    offset: u64,
}

impl DiskFile {
    /// Fails as [`Rotations::open`](crate::tail::follow::files::Rotations::open) says.
    pub fn open(name: &str, id: FileId) -> io::Result<Self> {
        let file = Arc::new(File::open(name)?);
        if id_of(&file.metadata()?) != id {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut opened = Self { file, form: Storage::Undecided };
        opened.decide()?;
        Ok(opened)
    }

    /// A file may be empty when it is opened, and is so again after `copytruncate`.
    fn decide(&mut self) -> io::Result<()> {
        let is_open_to_change = match &self.form {
            Storage::Undecided => true,
            Storage::Utf16(text) => !text.is_still_in(&self.file)?,
            Storage::Plain | Storage::Packed(_) | Storage::OwnOutput => false,
        };
        if !is_open_to_change {
            return Ok(());
        }
        (&*self.file).rewind()?;
        let head = head_of(&*self.file)?;
        self.form = match Format::of(&head) {
            Format::Compressed(compression) => unpack(&self.file, compression)?,
            Format::OwnOutput => Storage::OwnOutput,
            _ if matches!(head[..], [] | [0xfe | 0xff]) => Storage::Undecided,
            _ => Utf16Text::starting_with(head).map_or(Storage::Plain, Storage::Utf16),
        };
        Ok(())
    }
}

fn head_of(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(HEAD).read_to_end(&mut head)?;
    Ok(head)
}

/// The first bytes of the file at `path` or, if it is compressed, of what it holds.
pub fn unpacked_head(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let head = head_of(&file)?;
    let Format::Compressed(compression) = Format::of(&head) else { return Ok(head) };
    file.rewind()?;
    head_of(compression.decoder(file)?)
}

/// Reads a compressed file through, since nothing else gives its length.
fn unpack(file: &Arc<File>, compression: Codec) -> io::Result<Storage> {
    let mut decoder = Unpacking::at_start(file, compression)?.decoder;
    let mut head = Vec::new();
    let head_read = decoder.by_ref().take(HEAD).read_to_end(&mut head);
    if is_own_output(&head) {
        return Ok(Storage::OwnOutput);
    }
    let mut length = Counter(head.len() as u64);
    let stops_early = head_read.is_err() || io::copy(&mut decoder, &mut length).is_err();
    if stops_early && is_recent(file.metadata()?.modified()?) {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    Ok(Storage::Packed(Packed { compression, length: length.0, stops_early, cursor: None }))
}

/// A file server's clock may be ahead of ours.
fn is_recent(time: SystemTime) -> bool {
    time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < COMPRESSING
}

impl Unpacking {
    fn at_start(file: &Arc<File>, compression: Codec) -> io::Result<Self> {
        (&**file).rewind()?;
        let mut unpacked = compression.decoder(file.clone())?;
        let mut mark = Vec::new();
        // Damage shows again when the rest is read.
        _ = unpacked.by_ref().take(2).read_to_end(&mut mark);
        let is_utf16 = utf16(&mark).is_some();
        let bytes = io::Cursor::new(mark).chain(unpacked);
        // Any other text keeps its bytes, so that its offsets are those that it had uncompressed.
        Ok(Self {
            decoder: if is_utf16 { Box::new(decode(bytes)) } else { Box::new(bytes) },
            offset: 0,
        })
    }
}

impl Packed {
    fn read_at(&mut self, file: &Arc<File>, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = offset.min(self.length);
        let mut cursor = match self.cursor.take() {
            Some(cursor) if cursor.offset <= offset => cursor,
            _ => Unpacking::at_start(file, self.compression)?,
        };
        io::copy(&mut cursor.decoder.by_ref().take(offset - cursor.offset), &mut io::sink())?;
        let length = fill(cursor.decoder.by_ref().take(self.length - offset), buffer)?;
        cursor.offset = offset + length as u64;
        // A decoder holds buffers, which a file that was only being recognised must not keep.
        if cursor.offset < self.length {
            self.cursor = Some(cursor);
        }
        Ok(length)
    }
}

fn fill(mut source: impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match source.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(length) => filled += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

impl FileContent for DiskFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.decide()?;
        match &mut self.form {
            Storage::Utf16(text) => text.read_at(&self.file, offset, buffer),
            Storage::Plain => {
                self.file.seek(SeekFrom::Start(offset))?;
                fill(&*self.file, buffer)
            }
            Storage::Packed(packed) => packed.read_at(&self.file, offset, buffer),
            Storage::Undecided | Storage::OwnOutput => Ok(0),
        }
    }

    fn length(&mut self) -> io::Result<u64> {
        self.decide()?;
        Ok(match &mut self.form {
            Storage::Utf16(text) => text.length(&self.file)?,
            Storage::Plain => self.file.metadata()?.len(),
            Storage::Packed(packed) => packed.length,
            Storage::Undecided | Storage::OwnOutput => 0,
        })
    }

    fn is_compressed(&self) -> bool {
        matches!(self.form, Storage::Packed(_))
    }

    fn stops_early(&self) -> bool {
        matches!(&self.form, Storage::Packed(packed) if packed.stops_early)
    }
}

/// Keeps the count that `io::copy` does not return when it fails.
struct Counter(u64);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
