//! Knows a file by its content, through renames, copies and compression.

use std::cmp::Ordering;
use std::io;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::files::FileContent;

const WINDOW: u64 = 256;
const FIRST_PROBE: u64 = 64;
/// The hash of a run of NULs, which says nothing about a file.
const BLANK: u64 = 0;

/// Samples of a file's first `length` bytes. This is stored, so how they are taken must not change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub length: u64,
    /// Hashes of the bytes before offsets 64, 128, 256 and so on. They recognise a shorter copy too.
    probes: Vec<u64>,
    /// The hash of the bytes before `length`.
    end: u64,
}

/// How a file compares with the one that a fingerprint was taken of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    Different,
    Same,
    Longer,
    /// Its probes show that it is the start of that file.
    Shorter,
    /// It has no probe to show whether it is the start of that file.
    TooShortToTell,
}

impl Fingerprint {
    /// The fingerprint of `file` as it is now, taking this one as true of its start.
    pub fn extended(&self, file: &mut impl FileContent) -> io::Result<Self> {
        let length = file.length()?;
        if length <= self.length {
            return Ok(self.clone());
        }
        let mut probes = self.probes.clone();
        for offset in probe_offsets().skip(probes.len()).take_while(|&offset| offset <= length) {
            probes.push(hash_before(file, offset)?);
        }
        Ok(Self { length, probes, end: hash_before(file, length)? })
    }

    /// An empty file, or one of NULs alone, has no identity.
    pub fn is_blank(&self) -> bool {
        self.end == BLANK && self.probes.iter().all(|&hash| hash == BLANK)
    }

    /// Whether `file` still starts with the bytes that this was taken of.
    pub fn is_true_of(&self, file: &mut impl FileContent) -> io::Result<bool> {
        for (offset, hash) in
            probe_offsets().zip(self.probes.iter().copied()).chain([(self.length, self.end)])
        {
            match hash_before(file, offset) {
                Ok(found) if found == hash => {}
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// `print` is the fingerprint of `file`.
    pub fn compare(&self, print: &Self, file: &mut impl FileContent) -> io::Result<Likeness> {
        let common = || self.probes.iter().zip(&print.probes);
        if common().any(|(ours, theirs)| ours != theirs) {
            return Ok(Likeness::Different);
        }
        Ok(match print.length.cmp(&self.length) {
            Ordering::Equal if print.end == self.end => Likeness::Same,
            Ordering::Greater if self.is_true_of(file)? => Likeness::Longer,
            Ordering::Less if common().any(|(&hash, _)| hash != BLANK) => Likeness::Shorter,
            Ordering::Less => Likeness::TooShortToTell,
            Ordering::Equal | Ordering::Greater => Likeness::Different,
        })
    }
}

fn probe_offsets() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(FIRST_PROBE), |offset| offset.checked_mul(2))
}

fn hash_before(file: &mut impl FileContent, offset: u64) -> io::Result<u64> {
    // Windows do not overlap, so that a compressed file is read forwards only.
    let is_later_probe = offset.is_power_of_two() && offset > FIRST_PROBE;
    let size = WINDOW.min(if is_later_probe { offset / 2 } else { offset });
    let window = &mut [0; WINDOW as usize][..size as usize];
    if file.read_at(offset - size, window)? < window.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(if window.iter().all(|&byte| byte == 0) { BLANK } else { xxh3_64(window) })
}
