//! Opens compression and archives by their content, and never writes to disk.

use std::io::{self, BufReader, Cursor, Read, Seek};
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::document::is_document;
use super::own_output::{is_fetch_record, is_own_state};
use super::{InputError, is_own_output};
use crate::inventory::FetchRecord;
use crate::model::Log;
use crate::model::rotation::{self, Rotation};
use crate::parse::envelope;

/// Compressions and archives inside one another.
const NESTING: usize = 8;
/// Enough to tell what a file is.
pub const HEAD: u64 = 4096;
/// A zip's index is at its end. One that we cannot seek in is held in memory up to this size.
const ZIP_IN_MEMORY: u64 = 32 << 20;
const XZ_MEMORY: u64 = 128 << 20;
const LONGEST_FETCH_RECORD: u64 = 16 << 20;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// Takes one text. An error of the kind `BrokenPipe` ends all reading.
pub type Visit<'a> = dyn FnMut(Arc<Log>, &mut dyn Read) -> io::Result<()> + 'a;

#[derive(Clone, Copy)]
pub enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Codec {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    pub fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let packed = BufReader::with_capacity(64 << 10, packed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz => {
                let stream = liblzma::stream::Stream::new_stream_decoder(
                    XZ_MEMORY,
                    liblzma::stream::CONCATENATED,
                )?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream))
            }
        })
    }
}

/// What a file is, by its first [`HEAD`] bytes.
#[derive(Clone, Copy)]
pub enum Format {
    Compressed(Codec),
    Zip,
    Tar,
    /// Spans, a page, a state file or the record of a fetch. Reading them as a log would feed on our own words.
    OwnOutput,
    Binary,
    Text,
}

impl Format {
    pub fn of(head: &[u8]) -> Self {
        match Codec::of(head) {
            Some(compression) => Self::Compressed(compression),
            None if head.starts_with(ZIP_MAGIC) => Self::Zip,
            None if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) => Self::Tar,
            None if is_own_output(head) || is_own_state(head) || is_fetch_record(head) => {
                Self::OwnOutput
            }
            None if is_binary(head) => Self::Binary,
            None => Self::Text,
        }
    }
}

/// UTF-8 from whatever a byte-order mark announces.
pub fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

#[derive(Clone, Copy)]
struct Provenance<'a> {
    name: &'a str,
    /// The path that may name a pod.
    real: &'a str,
    is_named: bool,
    depth: usize,
}

/// What the inputs had besides text.
#[derive(Default)]
pub struct InputNotes {
    pub errors: Vec<InputError>,
    /// Each with the name of its file.
    pub fetches: Vec<(String, FetchRecord)>,
}

pub struct Unpacker<'a, 'b> {
    visit: &'a mut Visit<'b>,
    pub notes: InputNotes,
    is_cancelled: bool,
    last: Option<Rotation>,
}

impl<'a, 'b> Unpacker<'a, 'b> {
    pub fn new(visit: &'a mut Visit<'b>) -> Self {
        Self { visit, notes: InputNotes::default(), is_cancelled: false, last: None }
    }

    pub fn fail(&mut self, name: &str, cause: io::Error) {
        self.is_cancelled |= cause.kind() == io::ErrorKind::BrokenPipe;
        if !self.is_cancelled {
            self.notes.errors.push(InputError { name: name.into(), cause });
        }
    }

    pub fn file(&mut self, name: &str, real: &str, is_named: bool, mut file: impl Read + Seek) {
        let place = Provenance { name, real, is_named, depth: 0 };
        let mut magic = Vec::new();
        let outcome =
            file.by_ref().take(ZIP_MAGIC.len() as u64).read_to_end(&mut magic).and_then(|_| {
                if magic == ZIP_MAGIC && file.rewind().is_ok() {
                    return self.zip(place, BufReader::new(file));
                }
                self.open(place, &mut Cursor::new(magic).chain(file))
            });
        self.note(name, outcome);
    }

    pub fn stream(&mut self, name: &str, bytes: &mut dyn Read) {
        let outcome = self.open(Provenance { name, real: name, is_named: true, depth: 0 }, bytes);
        self.note(name, outcome);
    }

    fn note(&mut self, name: &str, outcome: io::Result<()>) {
        if let Err(cause) = outcome {
            self.fail(name, cause);
        }
    }

    fn open(&mut self, place: Provenance<'_>, bytes: &mut dyn Read) -> io::Result<()> {
        if self.is_cancelled {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if place.depth > NESTING {
            return Err(io::Error::other(format!(
                "archives nest more than {NESTING} deep; unpack this one first"
            )));
        }
        let mut head = Vec::new();
        let damage = bytes.take(HEAD).read_to_end(&mut head).err();
        let has_ended = damage.is_some() || (head.len() as u64) < HEAD;
        let mut bytes = head.as_slice().chain(bytes.take(if has_ended { 0 } else { u64::MAX }));
        let inner = Provenance { depth: place.depth + 1, ..place };
        let outcome = match Format::of(&head) {
            Format::Compressed(compression) => self.open(inner, &mut compression.decoder(bytes)?),
            Format::Zip => self.unseekable_zip(place, &mut bytes),
            Format::Tar => self.tar(place, &mut bytes),
            Format::OwnOutput if is_fetch_record(&head) => {
                let record = serde_json::from_reader(decode(bytes.take(LONGEST_FETCH_RECORD)))?;
                self.notes.fetches.push((place.name.into(), record));
                Ok(())
            }
            Format::OwnOutput | Format::Binary if !place.is_named => Ok(()),
            Format::OwnOutput | Format::Binary | Format::Text => {
                self.text(place, &head, &mut bytes)
            }
        };
        damage.map_or(outcome, Err)
    }

    fn text(&mut self, place: Provenance<'_>, head: &[u8], bytes: &mut dyn Read) -> io::Result<()> {
        let is_document = is_document(head);
        let rotation = Rotation::of(place.name);
        let continues = (self.last.as_ref())
            .is_some_and(|last| last.live_name == rotation.live_name && last.age < rotation.age);
        let log = Log { continues, is_document, ..envelope::log_at(place.name, place.real) };
        self.last = Some(rotation);
        (self.visit)(Arc::new(log), &mut decode(bytes))
    }

    /// A damaged member does not keep the others from being read.
    fn member(
        &mut self,
        archive: Provenance<'_>,
        path: &str,
        bytes: io::Result<impl Read>,
    ) -> io::Result<()> {
        let name = format!("{}!{path}", archive.name);
        let place =
            Provenance { name: &name, real: path, is_named: false, depth: archive.depth + 1 };
        let outcome = bytes.and_then(|mut bytes| self.open(place, &mut bytes));
        self.note(&name, outcome);
        if self.is_cancelled { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }

    fn tar(&mut self, place: Provenance<'_>, bytes: &mut dyn Read) -> io::Result<()> {
        let mut archive = tar::Archive::new(bytes);
        archive.set_ignore_zeros(true);
        for entry in archive.entries()? {
            let entry = entry?;
            if matches!(
                entry.header().entry_type(),
                tar::EntryType::Regular | tar::EntryType::GNUSparse
            ) {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.member(place, &path, Ok(entry))?;
            }
        }
        Ok(())
    }

    fn zip(&mut self, place: Provenance<'_>, mut bytes: impl Read + Seek) -> io::Result<()> {
        let damage = match zip::ZipArchive::new(&mut bytes) {
            Ok(mut archive) => {
                let name = |index| Some((index, archive.name_for_index(index)?.ok()?.into_owned()));
                let members =
                    rotation::gather((0..archive.len()).filter_map(name).collect(), |(_, path)| {
                        path.as_ref()
                    });
                return members.iter().try_for_each(|(index, path)| {
                    self.member(place, path, archive.by_index(*index).map_err(Into::into))
                });
            }
            Err(damage) => damage,
        };
        bytes.rewind()?;
        self.zip_from_the_front(place, &mut bytes).and(Err(damage.into()))
    }

    fn unseekable_zip(&mut self, place: Provenance<'_>, bytes: &mut dyn Read) -> io::Result<()> {
        let mut held = Vec::new();
        let damage = bytes.take(ZIP_IN_MEMORY).read_to_end(&mut held).err();
        if (held.len() as u64) < ZIP_IN_MEMORY {
            let outcome = self.zip(place, Cursor::new(held));
            return damage.map_or(outcome, Err);
        }
        self.zip_from_the_front(place, &mut held.as_slice().chain(bytes))
    }

    fn zip_from_the_front(
        &mut self,
        place: Provenance<'_>,
        mut bytes: &mut dyn Read,
    ) -> io::Result<()> {
        while let Some(member) = zip::read::read_zipfile_from_stream(&mut bytes)? {
            let path = String::from_utf8_lossy(member.name_raw()).into_owned();
            self.member(place, &path, Ok(member))?;
        }
        Ok(())
    }
}

/// The kind of UTF-16 that a byte-order mark announces.
pub fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|&it| it != encoding_rs::UTF_8)
}

/// NULs alone prove nothing: UTF-16 has them, and so has a log that was truncated under its writer.
fn is_binary(head: &[u8]) -> bool {
    utf16(head).is_none() && head.contains(&0) && head.iter().any(|byte| (1..7).contains(byte))
}
