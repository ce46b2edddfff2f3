//! OTLP/JSON to a file or to standard output, one request a line.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Context;

use super::{Accepted, Answer, Refusal, RefusalKind};
use crate::export::encode::{Payload, json};

pub enum File {
    Stdout,
    Disk { file: fs::File, is_synced: bool },
}

impl File {
    pub fn open(path: &Path, durable: bool) -> anyhow::Result<(Self, String)> {
        if path == Path::new("-") {
            return Ok((Self::Stdout, "standard output".into()));
        }
        let file = fs::File::options()
            .create(true)
            .write(true)
            .append(durable)
            .truncate(!durable)
            .open(path);
        let mut file = file.with_context(|| format!("cannot write {}", path.display()))?;
        let found = file.metadata()?;
        // A crash may have left half a line, which must not spoil the next one.
        if durable && found.len() > 0 && last_byte(path).ok() != Some(b'\n') {
            file.write_all(b"\n")?;
        }
        Ok((Self::Disk { file, is_synced: durable && found.is_file() }, path.display().to_string()))
    }

    pub fn send(&self, payload: &Payload<'_>) -> Answer {
        self.write(&json::encode(payload)).map(|()| Accepted::default()).map_err(|error| Refusal {
            kind: if error.kind() == io::ErrorKind::BrokenPipe {
                RefusalKind::Closed
            } else {
                RefusalKind::Denied
            },
            message: error.to_string(),
        })
    }

    fn write(&self, line: &[u8]) -> io::Result<()> {
        match self {
            Self::Stdout => io::stdout().write_all(line),
            Self::Disk { file, is_synced } => {
                (&*file).write_all(line)?;
                if *is_synced { file.sync_data() } else { Ok(()) }
            }
        }
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (fs::File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte).map(|()| byte[0])
}
