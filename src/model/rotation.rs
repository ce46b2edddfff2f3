//! The names that the kubelet, logrotate and the apiserver give to rotated logs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

const COMPRESSED: [&str; 4] = [".gz", ".zst", ".bz2", ".xz"];

/// Orders the files of one log from oldest to newest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    Numbered(Reverse<u16>),
    /// A file that is named by date may be rotated in its turn.
    Dated(String, Box<Age>),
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
        let (live_name, age) = match rotated(name) {
            Some((name, age)) => match rotated(&name) {
                Some((live_name, Age::Dated(date, _))) => (live_name, Age::Dated(date, age.into())),
                _ => (name, age),
            },
            None => (name.into(), Age::Live),
        };
        Self { live_name, age, is_compressed }
    }
}

/// Takes one rotation's mark off a name. It may stand before `.log` or after it.
fn rotated(name: &str) -> Option<(String, Age)> {
    match name.strip_suffix(".log") {
        Some(stem) => {
            let (stem, age) = dated(stem)
                .or_else(|| numbered(stem, NumberPlace::BeforeLog))
                .or_else(|| previous(stem))?;
            Some((format!("{stem}.log"), age))
        }
        None => match dated(name).or_else(|| numbered(name, NumberPlace::AtTheEnd)) {
            Some((stem, age)) => Some((stem.into(), age)),
            None => rotated_by_the_apiserver(name),
        },
    }
}

/// `api-previous.log`, as people call what `kubectl logs --previous` gives.
fn previous(stem: &str) -> Option<(&str, Age)> {
    let marked = stem.strip_suffix("previous").or_else(|| stem.strip_suffix("prev"))?;
    Some((marked.strip_suffix(['-', '_', '.'])?, Age::Numbered(Reverse(0))))
}

/// The apiserver puts the time before any extension: `audit-2024-01-02T15-04-05.000.jsonl`.
fn rotated_by_the_apiserver(name: &str) -> Option<(String, Age)> {
    let (dated_stem, extension) = name.rsplit_once('.')?;
    let (stem, age) = dated(dated_stem)?;
    let is_its_form = dated_stem.len() - stem.len() == "-2024-01-02T15-04-05.000".len();
    is_its_form.then(|| (format!("{stem}.{extension}"), age))
}

/// Where every file is named by date, as klog's own are, the name that they share.
pub fn undated(path: &str) -> String {
    let Rotation { live_name, age, .. } = Rotation::of(path);
    if matches!(age, Age::Dated(..)) { live_name } else { path.into() }
}

/// `0.log.20240102-150405`, `api.log-20240102`, `api.log-1704207845`, `audit-2024-01-02T15-04-05.000.log`.
fn dated(stem: &str) -> Option<(&str, Age)> {
    let before_digits = stem.trim_end_matches(|c: char| c.is_ascii_digit() || "-._T".contains(c));
    let (start, _) = stem
        .match_indices(['.', '-', '_'])
        .find(|&(at, _)| at >= before_digits.len() && is_date(&stem[at + 1..]))?;
    Some((&stem[..start], Age::Dated(stem[start + 1..].into(), Age::Live.into())))
}

fn is_date(text: &str) -> bool {
    let leading_digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_calendar_date = text.starts_with("20") && leading_digits >= 4 && digits >= 8;
    let is_epoch_time = text.starts_with('1') && leading_digits == 10;
    (is_calendar_date || is_epoch_time) && !names_a_server(text)
}

/// `20240220-10.20.30.40` ends in an address and `2024-02-20_1` in a number, not in a time of day.
fn names_a_server(date: &str) -> bool {
    let dots_after_the_day = date.bytes().skip(10).filter(|&byte| byte == b'.').count();
    dots_after_the_day > 1 || date.split(['-', '_']).any(|part| part.len() < 2)
}

/// Where in a name its number stands.
#[derive(Clone, Copy, PartialEq)]
enum NumberPlace {
    BeforeLog,
    AtTheEnd,
}

/// `api.log.1`, `api.1.log`, `api.log.old`, `cp1.1`. Neither `10.0.0.1` nor `v1.29.log` is a rotation.
fn numbered(name: &str, place: NumberPlace) -> Option<(&str, Age)> {
    let (stem, number) = name.rsplit_once('.')?;
    let before_digits = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let follows_digits = before_digits != stem;
    let ends_an_address = follows_digits && before_digits.ends_with('.');
    let ends_a_version = follows_digits && place == NumberPlace::BeforeLog;
    if number.len() > 3 || ends_an_address || ends_a_version {
        return None;
    }
    let number = if number == "old" { 0 } else { number.parse().ok()? };
    Some((stem, Age::Numbered(Reverse(number))))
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
            ("audit-2024-01-02T15-04-05.000.jsonl", "audit.jsonl"),
            ("api-20240102.txt", "api-20240102.txt"),
            ("node-10.0.0.1", "node-10.0.0.1"),
            ("api-v1.29.log", "api-v1.29.log"),
            ("apiserver-cp1.1.gz", "apiserver-cp1"),
            ("api.cp1.root.log.INFO.20240102-150405.77", "api.cp1.root.log.INFO"),
            ("api-20240220.log.1.gz", "api.log"),
            ("api-20240220.log-20240221", "api.log"),
            ("api-20240220-10.20.30.40.log", "api-20240220-10.20.30.40.log"),
            ("api_2024-02-20_1.log", "api_2024-02-20_1.log"),
            ("cp-201.log", "cp-201.log"),
            ("api.2.log.gz", "api.log"),
            ("api.log-1704207845", "api.log"),
            ("api.log.old", "api.log"),
            ("api-previous.log", "api.log"),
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
            "c-20240102.log.1",
            "c-20240101.log",
            "c-20240101.log.1",
        ];
        let ordered = [
            "b.log.10.gz",
            "b.log.1",
            "b.log",
            "0.log.20240101-150405.gz",
            "0.log.20240102-150405",
            "0.log",
            "c-20240101.log.1",
            "c-20240101.log",
            "c-20240102.log.1",
        ];
        assert_eq!(gather(names.to_vec(), |name| Path::new(name)), ordered);
    }
}
