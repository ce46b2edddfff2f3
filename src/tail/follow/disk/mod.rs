//! The real file system. Plain reads and polling: a mapped file can kill the process when it is
//! truncated, and change notifications get lost.

mod family;
mod file;
mod folders;
mod found;
mod links;
mod utf16;
mod watch;

use std::fs::Metadata;
use std::time::UNIX_EPOCH;

use super::files::{FileId, FileStamp};
pub use family::{DiskRotations, OLDDIR_DEPTH};
pub use folders::Folders;
pub use found::{Fault, FoundLogs, live_paths};
pub use links::{destination_of, target_of};
pub use watch::Watch;

fn stamp_of(found: &Metadata) -> FileStamp {
    let modified = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    FileStamp {
        id: id_of(found),
        size: found.len(),
        modified: modified.unwrap_or_default().as_nanos(),
    }
}

#[cfg(unix)]
fn id_of(found: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    FileId { device: found.dev(), inode: found.ino() }
}

/// The standard library has no stable file index elsewhere. Content is checked in any case.
#[cfg(not(unix))]
fn id_of(found: &Metadata) -> FileId {
    let created = found.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let created = created.unwrap_or_default();
    FileId { device: created.as_secs(), inode: created.subsec_nanos().into() }
}
