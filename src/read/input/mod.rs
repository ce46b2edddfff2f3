//! Files, folders, archives and pipes to streams of text.

mod document;
mod find;
mod given;
mod own_output;
pub(crate) mod unpack;
pub(crate) mod walk;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::model::rotation;
use find::FoundFile;
pub(crate) use find::Listing;
pub use given::{Input, InputError, STDIN};
pub(crate) use own_output::is_own_output;
#[cfg(feature = "cli")]
pub(crate) use unpack::HEAD;
use unpack::Unpacker;
pub(crate) use unpack::{InputNotes, Visit};

impl<P: AsRef<Path>> From<P> for Input {
    /// `-` is standard input.
    fn from(path: P) -> Self {
        let path = path.as_ref();
        if path == Path::new("-") { Self::Stdin } else { Self::Path(path.into()) }
    }
}

pub(crate) const SMALL_FILE: u64 = 1 << 20;

/// Bytes on disk, for a progress bar.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub read: AtomicU64,
    pub total: AtomicU64,
}

/// A part of the inputs that can be read beside the others: no line or block runs on out of it.
pub(crate) enum Share {
    Files(Vec<FoundFile>),
    Stdin,
}

impl Share {
    /// All of `inputs`, in order, and those that could not be found.
    pub fn all_of(inputs: &[Input], progress: &Progress) -> (Vec<Self>, Vec<InputError>) {
        let Listing { files, errors } = Listing::of(inputs);
        let (mut shares, mut bytes) = (Vec::new(), 0);
        for file in files {
            let its_bytes = file.bytes();
            // A small file is not worth a share of its own.
            let is_small = its_bytes < SMALL_FILE && bytes < SMALL_FILE * 4;
            match shares.last_mut() {
                Some(Self::Files(earlier))
                    if is_small || earlier.last().is_some_and(|it| may_run_on(it, &file)) =>
                {
                    earlier.push(file);
                    bytes += its_bytes;
                }
                _ => {
                    shares.push(Self::Files(vec![file]));
                    bytes = its_bytes;
                }
            }
        }
        shares.extend(
            inputs.iter().any(|input| matches!(input, Input::Stdin)).then_some(Self::Stdin),
        );
        progress.read.store(0, Ordering::Relaxed);
        progress.total.store(shares.iter().map(Self::bytes).sum(), Ordering::Relaxed);
        (shares, errors)
    }

    /// The files that the user named, and that neither are nor hold one of `families`.
    pub fn named_but_not_among(&self, families: &BTreeSet<Arc<str>>) -> Vec<String> {
        let Self::Files(files) = self else { return Vec::new() };
        let is_among = |name: &String| {
            let members = format!("{name}!");
            let next =
                families.range::<str, _>((Bound::Included(&*members), Bound::Unbounded)).next();
            families.contains(&*rotation::Rotation::of(name).live_name)
                || next.is_some_and(|family| family.starts_with(&members))
        };
        let named = files.iter().filter(|file| file.is_named);
        named.map(|file| file.path.display().to_string()).filter(|name| !is_among(name)).collect()
    }

    /// Its size on disk. A pipe has none.
    pub fn bytes(&self) -> u64 {
        let Self::Files(files) = self else { return 0 };
        files.iter().map(FoundFile::bytes).sum()
    }

    /// Shows `visit` each of its texts. A log's rotated files come oldest first. Those in `root`
    /// are named from there.
    pub fn read(&self, root: &Path, progress: &Progress, visit: &mut Visit<'_>) -> InputNotes {
        let mut unpacker = Unpacker::new(visit);
        let Self::Files(files) = self else {
            unpacker.stream(STDIN, &mut Counted(io::stdin(), progress));
            return unpacker.notes;
        };
        for FoundFile { path, is_named } in files {
            let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
            // The kubelet's path names the pod, however the user spelled it.
            let real =
                fs::canonicalize(path).map_or(name.clone(), |real| real.display().to_string());
            match File::open(path) {
                Ok(file) => unpacker.file(&name, &real, *is_named, Counted(file, progress)),
                Err(cause) => unpacker.fail(&name, cause),
            }
        }
        unpacker.notes
    }
}

/// Rotations, and the pieces that `split` or an export makes, differ only in how their names end.
fn may_run_on(earlier: &FoundFile, later: &FoundFile) -> bool {
    let stem = |file: &FoundFile| {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let end = name.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(0);
        name[..end].trim_end_matches(['-', '_']).to_owned()
    };
    earlier.path.parent() == later.path.parent() && stem(earlier) == stem(later)
}

struct Counted<'a, R>(R, &'a Progress);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.read.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

impl<R: Seek> Seek for Counted<'_, R> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}

/// How much is read at a time: enough to be cheap, and little enough to stay in the CPU's cache.
pub(crate) const CHUNK: usize = 512 << 10;

/// Calls `take` with each chunk of `text`. The bytes before an error are not lost.
pub(crate) fn chunks(
    text: &mut dyn Read,
    buffer: &mut Vec<u8>,
    mut take: impl FnMut(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        let (mut filled, mut outcome) = (0, Ok(true));
        while filled < CHUNK && matches!(outcome, Ok(true)) {
            // Most files are small, and clearing a whole chunk for each would take longer than reading it.
            if filled == buffer.len() {
                buffer.resize((filled * 2).clamp(CHUNK / 16, CHUNK), 0);
            }
            outcome = match text.read(&mut buffer[filled..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(true),
                read => read.inspect(|length| filled += length).map(|length| length > 0),
            };
        }
        buffer.truncate(filled);
        take(buffer)?;
        if !outcome? {
            return Ok(());
        }
    }
}
