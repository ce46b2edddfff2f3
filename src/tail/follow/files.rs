//! What the rotation logic needs of a file system.

use std::io;

use serde::{Deserialize, Serialize};

/// A file's unpacked bytes. It stays the same file when it is renamed or deleted.
pub trait FileContent {
    /// Fills `buffer` unless the file ends first.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    fn length(&mut self) -> io::Result<u64>;

    /// A compressed file never changes.
    fn is_compressed(&self) -> bool;

    /// A compressed file that is damaged.
    fn stops_early(&self) -> bool;
}

/// These are reused, so they identify a file only while it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// Changes when a file does, but not when it is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileStamp {
    pub id: FileId,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: u128,
}

impl FileStamp {
    /// Some compressors keep a file's time only to the second.
    pub fn second(&self) -> u128 {
        self.modified / 1_000_000_000
    }
}

/// What a file's name says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FileRole {
    Live,
    Rotated,
    Compressed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    pub stamp: FileStamp,
    pub role: FileRole,
}

impl Listed {
    pub fn is_live(&self) -> bool {
        self.role == FileRole::Live
    }
}

/// A live log and its rotations.
pub trait Rotations {
    type File: FileContent;

    /// Oldest first.
    fn list(&mut self) -> io::Result<Vec<Listed>>;

    /// Looks for new places that rotations are kept in, which costs too much for every `list`.
    fn search(&mut self);

    /// Fails with `NotFound` if the name is no longer that file, and with `WouldBlock` if
    /// it is still being compressed.
    fn open(&mut self, name: &str, id: FileId) -> io::Result<Self::File>;
}
