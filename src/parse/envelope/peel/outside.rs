//! The envelope of a quoted line: its record without it.

use bstr::ByteSlice;

use crate::parse::envelope::quoting::table::ColumnNames;
use crate::parse::envelope::quoting::{Location, Quoted};

/// How much of the text on each side of a line is kept as its envelope.
const REACH: usize = 4 << 10;

/// `outer`, and then what stands around the quoted part. A table's cells get their columns' names.
pub fn text(
    record: &[u8],
    quoted: &Quoted,
    anchor: &[u8],
    outer: &[u8],
    columns: Option<&ColumnNames>,
) -> Vec<u8> {
    const LONGEST_NAMED_CELL: usize = 256;
    let (before, after) = within_reach(&record[..quoted.range.start], &record[quoted.range.end..]);
    let (after, after_copy) = without_copy(after, &record[quoted.range.clone()], anchor);
    let mut envelope = [outer, before, after, after_copy, b" "].concat();
    if let (&Location::Cell { delimiter, column }, Some(columns)) = (&quoted.location, columns) {
        for (index, (name, cell)) in columns.label(record, delimiter).enumerate() {
            if index != column && cell.len() < LONGEST_NAMED_CELL && !cell.contains_str(anchor) {
                envelope.extend([name, b"=", &cell.replace("\"", ""), b" "].concat());
            }
        }
    }
    envelope
}

/// The envelope of a line that is not quoted, but has text on both sides.
pub fn beside(before: &[u8], after: &[u8]) -> Vec<u8> {
    let (before, after) = within_reach(before, after);
    [before, after].concat()
}

fn within_reach<'a>(before: &'a [u8], after: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    (&before[before.len().saturating_sub(REACH)..], &after[..after.len().min(REACH)])
}

/// Some exports hold the line twice, `msg="…" raw="…"`, and what a client wrote must not name the
/// server. Gives what is before the copy, and what is after it if its end can be told.
fn without_copy<'a>(after: &'a [u8], line: &[u8], anchor: &[u8]) -> (&'a [u8], &'a [u8]) {
    let Some(copy) = memchr::memmem::find(after, anchor) else {
        return (after, &[]);
    };
    let after_copy = line.find(anchor).and_then(|start| after[copy..].strip_prefix(&line[start..]));
    (&after[..copy], after_copy.filter(|rest| !rest.contains_str(anchor)).unwrap_or_default())
}
