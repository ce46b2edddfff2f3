//! Where the message around an anchor starts and ends, in a line that has no quoting left.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memchr_iter;
use regex::bytes::Regex;

use super::limits::CLIENT_TEXT;
use super::quoting::{Location, Quoted};
use super::{Needle, json, klog, paste, pattern};
use crate::model::time::parse;

/// The start of the first logger's header in `text`: klog's, or that of etcd up to 3.4.
pub fn first_header(text: &[u8]) -> Option<usize> {
    let klog = klog::headers(text).next().map(|header| header.start);
    klog.or_else(|| memchr_iter(b'|', text).find_map(|bar| capnslog_header(text, bar)))
}

/// The start of the first logger's header, if that is at `inside` or before.
pub fn header_up_to(text: &[u8], inside: usize) -> Option<usize> {
    const ENOUGH: usize = "2020-01-02 03:04:05.123456 W | ".len();
    first_header(&text[..text.len().min(inside + ENOUGH)]).filter(|&start| start <= inside)
}

/// The start of `2020-01-02 03:04:05.123456 W | `, given its bar.
fn capnslog_header(text: &[u8], bar: usize) -> Option<usize> {
    let start = bar.checked_sub("2020-01-02 03:04:05.123456 W ".len())?;
    let (_, after_time) = parse::leading_local_time(&text[start..])?;
    matches!(after_time, [b' ', b'A'..=b'Z', b' ', b'|', b' ', ..]).then_some(start)
}

/// The message that holds the index `inside`.
pub fn around(line: &[u8], inside: usize) -> Range<usize> {
    let mut start = header_up_to(line, inside).unwrap_or_else(|| prefix_length(&line[..inside]));
    let mut end = line.len();
    for header in klog::headers(line) {
        if header.start <= start || !is_whole_message(&line[start..header.start]) {
            continue;
        }
        if header.start > inside {
            end = header.start;
            break;
        }
        start = header.start;
    }
    start..start + paste::trim_padding(&line[start..end]).len()
}

/// Whether a header after this text starts the next message, in a log that has lost its line
/// breaks. One inside `userAgent="I0102 …"` does not, but a stray quote must not hide all others.
fn is_whole_message(text: &[u8]) -> bool {
    text.ends_with(b" ") && (text.len() > CLIENT_TEXT || !json::is_string_open(text))
}

/// The prefixes that can be told from a message that has no header.
pub fn prefix_length(line: &[u8]) -> usize {
    static PREFIXES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x-u) ^
            (?: [*>]\ )?                                               # minikube, Markdown
            (?: [\w./-]*[./][\w./-]* : (?: \d+: )? | \d+: )?           # grep
            (?: \[pod/\S+\]\ | [\w.-]+\ +\|\ )?                        # kubectl --prefix, compose
            (?: (?: [\w.-]+\ )? \d{4}-\d\d-\d\dT\S+\ std(?:out|err)\ [FP]\  # CRI
              | (?: \w{3}\ +\d+\ [\d:.]+ | \d{4}-\d\d-\d\dT\S+ ) \ [\w.-]+\ [\w./@-]+ (?: \[\d+\] )? :\  # syslog
              | \d{4}-\d\d-\d\dT\S+\                                   # kubectl --timestamps
            )?",
        )
    });
    PREFIXES.find(line).map_or(0, |prefixes| prefixes.end())
}

/// The object around this string, if the program itself logs JSON: `{"ts":…,"msg":"…"}`.
/// A shipper may use the same keys, but its string then holds a line with a header, or more JSON.
pub fn logged_object(line: &[u8], string: &Quoted) -> Option<Range<usize>> {
    static KEYS: LazyLock<[Needle; 2]> = LazyLock::new(|| ["\"ts\"", "\"msg\""].map(Needle::new));
    let contents = &line[string.range.clone()];
    let holds_a_line =
        contents.starts_with(b"{\\\"") || header_up_to(contents, klog::LONGEST).is_some();
    if holds_a_line || !matches!(string.location, Location::Value { .. } | Location::ListOfLines) {
        return None;
    }
    let start = json::object_start(line, string.range.start.checked_sub(1)?)?;
    let is_whole_line = !line[..start].contains(&b'{') && json::is_one_element(&line[start..]);
    let end = if is_whole_line { line.len() } else { start + json::object_length(&line[start..]) };
    let has_keys = KEYS.iter().all(|key| key.is_in(&line[start..end]));
    (end > string.range.end && has_keys).then_some(start..end)
}

#[cfg(test)]
mod tests;
