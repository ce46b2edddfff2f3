//! What the user gives to be read, and why it could not be.

use std::fs::{self};
use std::io::{self};
use std::path::PathBuf;

/// Something to read logs from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// A file, a folder or an archive, compressed or not, or a glob that matches some.
    Path(PathBuf),
    /// Standard input.
    Stdin,
}

impl Input {
    /// Whether reading it uses it up.
    pub(crate) fn is_pipe(&self) -> bool {
        match self {
            Self::Path(path) => {
                fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
            }
            Self::Stdin => true,
        }
    }
}

/// How messages name standard input.
pub const STDIN: &str = "(stdin)";

/// An input that could not be read to its end. What came before the fault was read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {cause}")]
pub struct InputError {
    pub(super) name: String,
    pub(super) cause: io::Error,
}

impl InputError {
    /// The temporary file in which large logs are put in order has failed.
    pub(crate) fn of_spool(cause: io::Error) -> Self {
        let folder = std::env::temp_dir();
        let name = format!("it all, as a temporary file in {} (TMPDIR) failed", folder.display());
        Self { name, cause }
    }
}
