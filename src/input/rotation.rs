//! The names that the kubelet, logrotate and the apiserver give to rotated logs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

const COMPRESSED: [&str; 4] = [".gz", ".zst", ".bz2", ".xz"];

/// Orders the files of one log from oldest to newest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    Numbered(Reverse<u16>),
    Dated(String),
    Live,
}

/// What a file's name says about it.
#[derive(Debug, PartialEq)]
pub struct Rotation {
    /// The name that it had while it was being written.
    pub live_name: String,
    pub age: Age,
    pub is_compressed: bool,
}

impl Rotation {
    pub fn of(name: &str) -> Self {
        let plain = COMPRESSED.iter().find_map(|ending| name.strip_suffix(ending));
        let is_compressed = plain.is_some();
        let name = plain.unwrap_or(name);
        let (live_name, age) =
            dated(name).or_else(|| numbered(name)).unwrap_or((name.into(), Age::Live));
        Self { live_name, age, is_compressed }
    }
}

/// `0.log.20240102-150405`, `api.log-20240102`, `api.log.2024-01-02`, `audit-2024-01-02T15-04-05.000.log`.
fn dated(name: &str) -> Option<(String, Age)> {
    let (stem, extension) = name.strip_suffix(".log").map_or((name, ""), |stem| (stem, ".log"));
    let length =
        stem.bytes().rev().take_while(|b| b.is_ascii_digit() || b"-._T".contains(b)).count();
    let (start, _) = stem
        .match_indices(['.', '-', '_'])
        .find(|&(at, _)| at >= stem.len() - length && stem[at + 1..].starts_with("20"))?;
    let date = &stem[start + 1..];
    let is_date = date.bytes().filter(u8::is_ascii_digit).count() >= 8
        && date.bytes().take(4).all(|b| b.is_ascii_digit());
    is_date.then(|| (format!("{}{extension}", &stem[..start]), Age::Dated(date.into())))
}

/// `api.log.1`, `syslog.12`. An address such as `10.0.0.1` is no rotation.
fn numbered(name: &str) -> Option<(String, Age)> {
    let (stem, number) = name.rsplit_once('.')?;
    let is_rotation = number.len() <= 3 && !stem.ends_with(|c: char| c.is_ascii_digit());
    Some((stem.into(), Age::Numbered(Reverse(number.parse().ok().filter(|_| is_rotation)?))))
}

/// Brings each log's files together, oldest first, and otherwise keeps the order.
pub fn gather<T>(mut files: Vec<T>, path: impl Fn(&T) -> &Path) -> Vec<T> {
    let mut places = HashMap::new();
    files.sort_by_cached_key(|file| {
        let Rotation { live_name, age, .. } = Rotation::of(&path(file).to_string_lossy());
        let next = places.len();
        (*places.entry(live_name).or_insert(next), age)
    });
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotations_share_their_live_name() {
        for (name, live) in [
            ("a/0.log.20240102-150405.gz", "a/0.log"),
            ("api.log-20240102", "api.log"),
            ("api.log.12.zst", "api.log"),
            ("audit-2024-01-02T15-04-05.000.log.gz", "audit.log"),
            ("node-10.0.0.1", "node-10.0.0.1"),
            ("cp-201.log", "cp-201.log"),
        ] {
            assert_eq!(Rotation::of(name).live_name, live);
        }
    }

    #[test]
    fn files_are_gathered_oldest_first() {
        let names = [
            "b.log",
            "0.log",
            "b.log.1",
            "0.log.20240102-150405",
            "0.log.20240101-150405.gz",
            "b.log.10.gz",
        ];
        let ordered = [
            "b.log.10.gz",
            "b.log.1",
            "b.log",
            "0.log.20240101-150405.gz",
            "0.log.20240102-150405",
            "0.log",
        ];
        assert_eq!(gather(names.to_vec(), |name| Path::new(name)), ordered);
    }
}
