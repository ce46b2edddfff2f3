//! Unwraps a log's first or last dated line, which has no anchor to go by. Its date stands in.

use bstr::ByteSlice;

use super::outside;
use crate::parse::envelope::block_lines::Surroundings;
use crate::parse::envelope::limits::DEPTH;
use crate::parse::envelope::quoting::{Clues, Quoted};
use crate::parse::envelope::records::is_dated;
use crate::parse::envelope::{Anchors, Line, Selection, klog, marker, message, paste, stamp};

pub fn edge(
    edge: Selection,
    record: &[u8],
    around: Surroundings<'_>,
    anchors: &Anchors,
    take: &mut dyn FnMut(Line<'_>),
) {
    let record = &*paste::without_colours(record);
    let date = date_in(record, edge);
    let clues = Clues { anchors, last: None, columns: None, layout: around.layout };
    let quoted = clues.around_message(record, date);
    let text = match &quoted {
        Some(quoted) if holds_a_line(record, quoted) && around.depth < DEPTH => {
            let outer = outside::text(record, quoted, marker::OPENING, around.outer, None);
            let inner = quoted.decode(record);
            let mut dated = inner.split_str("\n").filter(|line| is_dated(line));
            let line = if edge == Selection::First { dated.next() } else { dated.last() };
            let inside = Surroundings { outer: &outer, depth: around.depth + 1, ..around };
            return self::edge(edge, line.unwrap_or(&inner), inside, anchors, take);
        }
        _ => message::around(record, date.max(message::prefix_length(record))),
    };
    let envelope = around.envelope(&record[..text.start]);
    let Surroundings { log, position, .. } = around;
    take(Line { selection: edge, text: &record[text], envelope: &envelope, log, position });
}

/// The innermost sign of a date: a header, JSON inside a string, or else any.
fn date_in(record: &[u8], edge: Selection) -> usize {
    let last_header = || Some(klog::headers(record).next_back()?.start);
    (edge == Selection::Last)
        .then(last_header)
        .flatten()
        .or_else(|| message::first_header(record))
        .or_else(|| record.find("{\\\"").or_else(|| record.find("{\"\"")))
        .or_else(|| stamp::dates(record).next())
        .unwrap_or(0)
}

/// A string that is no longer than a timestamp is one. One without a date, such as an audit
/// event's annotation, is no line either.
fn holds_a_line(record: &[u8], quoted: &Quoted) -> bool {
    quoted.range.len() > "2026-01-02T15:04:05.123456789+01:00".len()
        && is_dated(&quoted.decode(record))
        && message::logged_object(record, quoted).is_none()
}
