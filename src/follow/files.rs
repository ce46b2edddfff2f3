//! What the rotation logic needs of a file system.

use std::io;

/// A file's unpacked bytes. It stays the same file when it is renamed or deleted.
pub trait Content {
    /// Fills `buffer` unless the file ends first.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    fn length(&mut self) -> io::Result<u64>;

    /// A compressed file never changes.
    fn is_compressed(&self) -> bool;

    /// A compressed file that is damaged.
    fn stops_early(&self) -> bool;
}

/// Device and inode. These are reused, so they identify a file only while it is open.
pub type FileId = (u64, u64);

/// Changes when a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub id: FileId,
    pub size: u64,
    pub modified: u128,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub name: String,
    pub stamp: Stamp,
    pub is_live: bool,
}

/// A live log and its rotations.
pub trait Family {
    type File: Content;

    /// Oldest first.
    fn list(&mut self) -> io::Result<Vec<Listed>>;

    /// Fails with `NotFound` if the name is no longer that file, and with `WouldBlock` if
    /// it is still being compressed.
    fn open(&mut self, listed: &Listed) -> io::Result<Self::File>;
}
