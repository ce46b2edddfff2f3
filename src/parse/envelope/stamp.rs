//! The times in an envelope.

use bstr::ByteSlice;
use memchr::memchr_iter;

use crate::model::time::parse;
use crate::model::{Duration, Instant, Written};

/// How late an envelope may stamp a line, for the two times to be compared.
pub const STAMP_DELAY: Duration = Duration::seconds(30);

/// When an envelope says that its line was written, as fully as it says it.
pub(super) fn of(envelope: &[u8]) -> Option<Written> {
    let starts = |is_late| {
        number_starts(envelope).filter(move |&at| is_time_of_arrival(&envelope[..at]) == is_late)
    };
    let at_numbers = || starts(false).map(|at| &envelope[at..]);
    // A counter may look like an epoch time, so a spelled-out one goes first.
    let instant = at_numbers()
        .find_map(parse::leading_instant)
        .or_else(|| at_numbers().find_map(parse::leading_epoch));
    let local = || at_numbers().find_map(parse::leading_local_time);
    let yearless =
        || (0..envelope.len()).find_map(|at| parse::leading_syslog_time(&envelope[at..]));
    instant
        .map(Written::Instant)
        .or_else(|| local().map(|(time, _)| Written::Local(time)))
        .or_else(|| yearless().map(Written::Yearless))
        .or_else(|| {
            starts(true).find_map(|at| leading_instant(&envelope[at..])).map(Written::Instant)
        })
}

/// Whether `before` ends with the key of the time at which a log store got the line, which may be
/// seconds after it was written: `"receiveTimestamp": "`, `"ingestionTime":`.
fn is_time_of_arrival(before: &[u8]) -> bool {
    let up_to_key = before.trim_end_with(|c| "\"\\:= ".contains(c));
    let length =
        up_to_key.iter().rev().take_while(|&&b| b.is_ascii_alphabetic() || b == b'_').count();
    let key = &up_to_key[up_to_key.len() - length..];
    let starts_with = |word: &str| {
        key.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    ["receive", "ingest", "observed"].into_iter().any(starts_with)
}

fn leading_instant(text: &[u8]) -> Option<Instant> {
    parse::leading_instant(text).or_else(|| parse::leading_epoch(text))
}

/// The instants in `envelope`: times with a zone, and epoch seconds down to nanoseconds.
pub fn instants(envelope: &str) -> impl Iterator<Item = Instant> {
    let text = envelope.as_bytes();
    number_starts(text).filter_map(move |at| leading_instant(&text[at..]))
}

/// Where each `2026-01-02T15:04:05` or `2026-01-02 15:04:05` starts.
pub(super) fn dates(text: &[u8]) -> impl Iterator<Item = usize> {
    const FIRST_COLON: usize = "2026-01-02T15".len();
    memchr_iter(b':', text)
        .filter_map(|colon| colon.checked_sub(FIRST_COLON))
        .filter(|&start| parse::leading_local_time(&text[start..]).is_some())
}

/// Years and epoch times both start with a 1 or a 2.
fn number_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'1', b'2', text)
        .filter(|&at| at == 0 || !text[at - 1].is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::UtcOffset;

    #[test]
    fn a_stamp_has_what_the_envelope_states() {
        let instant = Instant::from_unix_nanos(1_715_087_671_000_000_000);
        let local = instant.at(UtcOffset::UTC);
        for (envelope, expected) in [
            ("2024-05-07T13:14:31Z stderr F ", Some(Written::Instant(instant))),
            ("2024-05-07 15:14:31 +0200", Some(Written::Instant(instant))),
            ("1715087671000,", Some(Written::Instant(instant))),
            (r#""ts":1715087671.2"#, Some(Written::Instant(instant))),
            ("seq=1000000001 at=2024-05-07T13:14:31Z", Some(Written::Instant(instant))),
            (r#"May  7 13:14:31 time="2024-05-07 13:14:31""#, Some(Written::Local(local))),
            ("<30>May  7 13:14:31 n1 k3s[7]: ", Some(Written::Yearless(local.into()))),
            (
                r#""receiveTimestamp": "2024-05-07T13:14:35Z", "timestamp": "2024-05-07T13:14:31Z""#,
                Some(Written::Instant(instant)),
            ),
            (r#""ingestionTime":1715087671000"#, Some(Written::Instant(instant))),
            ("mei 07 13:14:31 n1 k3s[7]: ", None),
            ("api.log:12:", None),
        ] {
            assert_eq!(of(envelope.as_bytes()), expected, "{envelope}");
            let is_instant = matches!(expected, Some(Written::Instant(_)));
            assert_eq!(instants(envelope).last(), is_instant.then_some(instant), "{envelope}");
        }
    }
}
