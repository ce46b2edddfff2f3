//! Guesses which times a question is about, before any log has been read. A wrong guess costs only time.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::input::unpack::{Format, HEAD};
use super::input::{self, Input, Listing, SMALL_FILE};
use crate::model::time::parse;
use crate::model::{DAY, Duration, Filter, Focus, IdPattern, MINUTE, Moment, UtcOffset, Zone};
use crate::parse::envelope::klog;

/// Nothing where no shortcut is likely to be quicker. Each stretch is widened by `margin`.
pub fn focus(
    inputs: &[Input],
    zone: Option<Zone>,
    filter: &Filter,
    margin: Duration,
) -> Option<Focus> {
    let is_about_some_times =
        !filter.audit_ids.is_empty() || filter.since.or(filter.until).is_some();
    // A wrong guess has the inputs read again, which a pipe cannot be, and which unpacks them again.
    if !is_about_some_times || inputs.iter().any(Input::is_pipe) {
        return None;
    }
    let mut files =
        Vec::from_iter(Listing::of(inputs).files.into_iter().map(|it| (it.bytes(), it.path)));
    files.sort();
    let large = &files[files.partition_point(|&(bytes, _)| bytes < SMALL_FILE)..];
    let heads: Vec<Vec<u8>> =
        large.iter().map(|(_, path)| head(path).ok()).collect::<Option<_>>()?;
    if heads.is_empty() || !heads.iter().all(|head| matches!(Format::of(head), Format::Text)) {
        return None;
    }
    let mut focus = Focus::default();
    focus.skips_blocks =
        large.len() == files.len() && heads.iter().all(|it| klog::headers(it).next().is_some());
    for id in &filter.audit_ids {
        let end = files.iter().find_map(|(_, path)| first_time_of(id, path))?;
        focus.add(end - MINUTE - margin, MINUTE + margin * 2);
    }
    if filter.audit_ids.is_empty() {
        for (start, length) in ranges(filter, zone)? {
            focus.add(start - margin, length + margin * 2);
        }
    }
    Some(focus)
}

fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(HEAD).read_to_end(&mut head)?;
    Ok(head)
}

/// The range's first time of day and its length: in UTC, and in the zone that the user gave.
fn ranges(filter: &Filter, zone: Option<Zone>) -> Option<Vec<(Duration, Duration)>> {
    let given = filter.since.or(filter.until)?;
    let offset = match (given, zone) {
        (Moment::Instant(instant), Some(zone)) => {
            zone.offsets(instant.at(UtcOffset::UTC)).first_time
        }
        _ => UtcOffset::UTC,
    };
    let start = filter.since.map_or(Duration::ZERO, Moment::time_of_day);
    let length = match [filter.since, filter.until].map(|moment| moment?.instant(UtcOffset::UTC)) {
        [Some(since), Some(until)] => until - since,
        // With no other end, the logs are taken to begin or to end on that day.
        _ => {
            filter.until.map_or(DAY - start, |until| (until.time_of_day() - start).rem_euclid(DAY))
        }
    };
    (length < DAY).then(|| vec![(start, length), (start + offset.ahead(), length)])
}

/// The time of day of the first line that has the id.
fn first_time_of(id: &IdPattern, path: &Path) -> Option<Duration> {
    let (finder, mut found) = (Finder::new(id.usual_start()), None);
    _ = input::chunks(&mut File::open(path).ok()?, &mut Vec::new(), |chunk| {
        let mut places = finder.find_iter(chunk).filter(|&at| is_after_its_key(&chunk[..at]));
        found = places
            .find_map(|at| time_of_the_line(chunk, at).filter(|_| id.may_match(&chunk[at..])));
        found.map_or(Ok(()), |_| Err(io::ErrorKind::BrokenPipe.into()))
    });
    found
}

/// `audit-id:`, `auditID":"` or `audit-ID="`, however it is quoted.
fn is_after_its_key(before: &[u8]) -> bool {
    let key = before.trim_end_with(|it| "\"\\:= ".contains(it));
    key.len() < before.len() && (key.ends_with(b"-id") || key.ends_with(b"ID"))
}

fn time_of_the_line(text: &[u8], inside: usize) -> Option<Duration> {
    let line = text[text[..inside].rfind_byte(b'\n').map_or(0, |end| end + 1)..].lines().next()?;
    let of_an_event = || {
        let (_, rest) = line.split_once_str("stageTimestamp")?;
        let (time, _) = parse::leading_local_time(rest.trim_start_with(|it| !it.is_ascii_digit()))?;
        Some(time.time_of_day())
    };
    klog::headers(line).next().map(|header| header.clock).or_else(of_an_event)
}
