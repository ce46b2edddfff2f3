//! The real file system behind a chain. Plain reads and polling: a mapped file can kill the
//! process when it is truncated, and change notifications get lost.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::files::{Content, Family, FileId, Listed, Stamp};
use crate::input::rotation::{Age, Rotation};
use crate::input::unpack::Compression;

/// A link's earlier targets are listed too, since they may not have been read to their end.
const TARGETS: usize = 3;

pub struct DiskFamily {
    path: PathBuf,
    /// What the path has resolved to, the latest last.
    pub targets: Vec<PathBuf>,
}

impl DiskFamily {
    pub fn new(path: PathBuf, targets: Vec<PathBuf>) -> Self {
        let mut family = Self { path, targets };
        family.resolve();
        family
    }

    fn resolve(&mut self) {
        let target = fs::canonicalize(&self.path)
            .ok()
            .or_else(|| self.targets.is_empty().then(|| self.path.clone()));
        if let Some(target) = target.filter(|target| self.targets.last() != Some(target)) {
            self.targets.retain(|earlier| *earlier != target);
            self.targets.push(target);
            self.targets.drain(..self.targets.len().saturating_sub(TARGETS));
        }
    }
}

impl Family for DiskFamily {
    type File = DiskFile;

    fn list(&mut self) -> io::Result<Vec<Listed>> {
        self.resolve();
        let mut listing: Vec<Listed> = Vec::new();
        for (index, target) in self.targets.iter().enumerate() {
            let files = match rotations(target) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                files => files?,
            };
            // Targets named by date are rotations of one another.
            listing.retain(|known| files.iter().all(|file| file.name != known.name));
            listing.extend(files.into_iter().map(|file| Listed {
                is_live: file.is_live && index + 1 == self.targets.len(),
                ..file
            }));
        }
        Ok(listing)
    }

    fn open(&mut self, listed: &Listed) -> io::Result<DiskFile> {
        let mut file = File::open(&listed.name)?;
        if file_id(&file.metadata()?) != listed.stamp.id {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut magic = Vec::new();
        Read::by_ref(&mut file).take(8).read_to_end(&mut magic)?;
        let mut opened = DiskFile { file, packed: None };
        if let Some(compression) = Compression::of(&magic) {
            let (mut decoder, mut length) = (opened.decoder(compression)?, Counter(0));
            let stops_early = io::copy(&mut decoder, &mut length).is_err();
            opened.packed =
                Some(Packed { compression, length: length.0, stops_early, decoder: None });
        }
        Ok(opened)
    }
}

/// The live file at `path` and its rotations, oldest first.
fn rotations(path: &Path) -> io::Result<Vec<Listed>> {
    let live_name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = live_name.strip_suffix(".log").unwrap_or(&live_name);
    let mut files = Vec::new();
    for entry in fs::read_dir(path.parent().unwrap_or(path))? {
        let entry = entry?;
        let Some(name) = entry.file_name().into_string().ok().filter(|name| name.starts_with(stem))
        else {
            continue;
        };
        let rotation = Rotation::of(&name);
        let is_live = name == live_name;
        if let Some(found) = (is_live || rotation.live_name == live_name)
            .then(|| fs::metadata(entry.path()).ok())
            .flatten()
            .filter(Metadata::is_file)
        {
            let modified =
                found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
            let stamp = Stamp { id: file_id(&found), size: found.len(), modified };
            let order =
                (is_live, if is_live { Age::Live } else { rotation.age }, rotation.is_compressed);
            files.push((
                order,
                Listed { name: entry.path().to_string_lossy().into_owned(), stamp, is_live },
            ));
        }
    }
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    // While a file is being compressed, its plain form is the whole one.
    files.dedup_by(|(later, _), (earlier, _)| (later.0, &later.1) == (earlier.0, &earlier.1));
    Ok(files.into_iter().map(|(_, listed)| listed).collect())
}

#[cfg(unix)]
fn file_id(found: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    (found.dev(), found.ino())
}

/// The standard library has no stable file index elsewhere. Content is checked in any case.
#[cfg(not(unix))]
fn file_id(found: &Metadata) -> FileId {
    let created = found
        .created()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .unwrap_or_default();
    (created.as_secs(), created.subsec_nanos().into())
}

pub struct DiskFile {
    file: File,
    packed: Option<Packed>,
}

struct Packed {
    compression: Compression,
    length: u64,
    stops_early: bool,
    /// With the offset that it has reached.
    decoder: Option<(Box<dyn Read>, u64)>,
}

impl DiskFile {
    fn decoder(&self, compression: Compression) -> io::Result<Box<dyn Read>> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        compression.decoder(file)
    }
}

impl Content for DiskFile {
    fn read_at(&mut self, offset: u64, mut buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = buffer.len() as u64;
        let Some(packed) = &mut self.packed else {
            self.file.seek(SeekFrom::Start(offset))?;
            return io::copy(&mut (&self.file).take(wanted), &mut buffer)
                .map(|length| length as usize);
        };
        let (compression, total) = (packed.compression, packed.length);
        let (mut decoder, reached) =
            match packed.decoder.take().filter(|&(_, reached)| reached <= offset) {
                Some(open) => open,
                None => (self.decoder(compression)?, 0),
            };
        io::copy(&mut decoder.by_ref().take(offset.min(total) - reached), &mut io::sink())?;
        let length = io::copy(
            &mut decoder.by_ref().take(wanted.min(total.saturating_sub(offset))),
            &mut buffer,
        )?;
        // A decoder holds buffers, which a file that was only being recognised must not keep.
        if let Some(packed) = self.packed.as_mut().filter(|_| offset + length < total) {
            packed.decoder = Some((decoder, offset + length));
        }
        Ok(length as usize)
    }

    fn length(&mut self) -> io::Result<u64> {
        self.packed
            .as_ref()
            .map_or_else(|| Ok(self.file.metadata()?.len()), |packed| Ok(packed.length))
    }

    fn is_compressed(&self) -> bool {
        self.packed.is_some()
    }

    fn stops_early(&self) -> bool {
        self.packed.as_ref().is_some_and(|packed| packed.stops_early)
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
