//! OTLP/JSON to a file or to standard output, one request a line.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::{Accepted, Answer, Refusal, RefusalKind};

pub enum Sink {
    Stdout,
    /// Written as it is, and never opened again.
    Opened(File),
    /// Whichever file has this name just now, since it may be rotated. Each line is synced.
    Named(PathBuf),
}

impl Sink {
    pub fn append_to(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        Ok(if file.metadata()?.is_file() { Self::Named(path.into()) } else { Self::Opened(file) })
    }

    pub fn send(&self, line: &[u8]) -> Answer {
        let written = match self {
            Self::Stdout => io::stdout().write_all(line),
            Self::Opened(file) => (&*file).write_all(line),
            Self::Named(path) => append(path, line),
        };
        written.map(|()| Accepted::default()).map_err(|error| {
            let is_closed = error.kind() == io::ErrorKind::BrokenPipe;
            let kind = if is_closed { RefusalKind::Closed } else { RefusalKind::Denied };
            Refusal { kind, message: error.to_string() }
        })
    }
}

/// A file that lost its name during the write may have been compressed without the line, so the
/// line is then written again.
fn append(path: &Path, line: &[u8]) -> io::Result<()> {
    loop {
        let mut file = File::options().create(true).read(true).append(true).open(path)?;
        if ends_in_half_a_line(&mut file)? {
            file.write_all(b"\n")?;
        }
        file.write_all(line)?;
        file.sync_data()?;
        if fs::exists(path)? && Handle::from_path(path)? == Handle::from_file(file)? {
            return Ok(());
        }
    }
}

/// A crash or a full disk leaves one, which must not spoil the next.
fn ends_in_half_a_line(file: &mut File) -> io::Result<bool> {
    if file.metadata()?.len() == 0 {
        return Ok(false);
    }
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}
