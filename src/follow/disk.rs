//! The real file system behind a chain. Plain reads and polling: a mapped file can kill the
//! process when it is truncated, and change notifications get lost.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::files::{Content, Family, FileId, Listed, Stamp};
use crate::input::rotation::{Age, Rotation, undated};
use crate::input::unpack::Compression;

/// A link's earlier targets are listed too, since they may not have been read to their end.
const TARGETS: usize = 3;
/// A compressed file that stops early and is older than this is damaged, not unfinished.
const COMPRESSING: Duration = Duration::from_secs(30);

pub struct DiskFamily {
    path: PathBuf,
    /// What the path has resolved to, the latest last.
    pub targets: Vec<PathBuf>,
    names: [Names; TARGETS],
}

impl DiskFamily {
    pub fn new(path: PathBuf, targets: Vec<PathBuf>) -> Self {
        let mut family = Self { path, targets, names: Default::default() };
        family.resolve();
        family
    }

    fn resolve(&mut self) {
        let target =
            target_of(&self.path).or_else(|| self.targets.is_empty().then(|| self.path.clone()));
        if let Some(target) = target.filter(|target| self.targets.last() != Some(target)) {
            self.targets.retain(|earlier| *earlier != target);
            self.targets.push(target);
            self.names = Default::default();
            self.targets.drain(..self.targets.len().saturating_sub(TARGETS));
        }
    }
}

/// The live path that `path` leads to.
pub fn target_of(path: &Path) -> Option<PathBuf> {
    let target = fs::canonicalize(path).ok()?;
    Some(target.to_str().map_or_else(|| target.clone(), |target| undated(target).into()))
}

impl Family for DiskFamily {
    type File = DiskFile;

    fn list(&mut self) -> io::Result<Vec<Listed>> {
        self.resolve();
        let mut listing: Vec<Listed> = Vec::new();
        for (index, (target, names)) in self.targets.iter().zip(&mut self.names).enumerate() {
            let files = match rotations(target, names) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                files => files?,
            };
            // One target may be a rotation of another.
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
            if stops_early && is_recent(opened.file.metadata()?.modified()?, COMPRESSING) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            opened.packed =
                Some(Packed { compression, length: length.0, stops_early, decoder: None });
        }
        Ok(opened)
    }
}

/// The names in a folder that belong to one log.
#[derive(Default)]
struct Names {
    /// When the folder last changed, if that is long enough ago to tell a later change from it.
    settled_at: Option<SystemTime>,
    names: Vec<String>,
}

impl Names {
    /// Reading a large folder five times a second would be most of an idle process's work.
    fn refresh(&mut self, folder: &Path, live_name: &str) -> io::Result<()> {
        let modified = fs::metadata(folder)?.modified()?;
        if self.settled_at != Some(modified) {
            let stem = live_name.strip_suffix(".log").unwrap_or(live_name);
            let is_ours = |name: &String| {
                name.starts_with(stem)
                    && (name == live_name || Rotation::of(name).live_name == live_name)
            };
            let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
            self.names = entries
                .iter()
                .filter_map(|entry| entry.file_name().into_string().ok())
                .filter(is_ours)
                .collect();
            self.settled_at = (!is_recent(modified, Duration::from_secs(3))).then_some(modified);
        }
        Ok(())
    }
}

fn is_recent(time: SystemTime, within: Duration) -> bool {
    time.elapsed().is_ok_and(|age| age < within)
        || time.duration_since(SystemTime::now()).is_ok_and(|ahead| ahead < within)
}

/// The live file at `path` and its rotations, oldest first.
fn rotations(path: &Path, known: &mut Names) -> io::Result<Vec<Listed>> {
    let live_name = path.file_name().unwrap_or_default().to_string_lossy();
    known.refresh(path.parent().unwrap_or(path), &live_name)?;
    let mut files = Vec::new();
    for name in &known.names {
        let path = path.with_file_name(name);
        let Some(found) = fs::metadata(&path).ok().filter(Metadata::is_file) else { continue };
        let modified = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let (stamp, is_live) =
            (Stamp { id: file_id(&found), size: found.len(), modified }, *name == live_name);
        let Rotation { age, is_compressed, .. } = Rotation::of(name);
        let place = (is_live, if is_live { Age::Live } else { age });
        files.push((
            place,
            is_compressed,
            Listed { name: path.to_string_lossy().into_owned(), stamp, is_live },
        ));
    }
    // Some compressors keep a file's time only to the second.
    files.sort_by_key(|(place, is_compressed, listed)| {
        (place.clone(), listed.stamp.modified / 1_000_000_000, *is_compressed)
    });
    // While a file is being compressed, its plain form is the whole one. An older twin is another file.
    files.dedup_by(|(later, is_compressed, _), (earlier, ..)| later == earlier && *is_compressed);
    Ok(files.into_iter().map(|(.., listed)| listed).collect())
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
