//! Rows and cells, as CSV and its kin write them.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

pub const DELIMITERS: &[u8] = b",;\t|";

/// A log's first line, if it may name a table's columns.
pub struct ColumnNames(Vec<u8>);

impl ColumnNames {
    /// `timestamp,message,stream` may name columns. `2026-01-02,…` may not: names hold no year.
    pub fn of(first_line: &[u8]) -> Option<Self> {
        const LONGEST: usize = 4 << 10;
        let has_year = || first_line.windows(4).any(|run| run.iter().all(u8::is_ascii_digit));
        (first_line.len() <= LONGEST && !has_year()).then(|| Self(first_line.to_vec()))
    }

    /// Prose has a blank after its commas, and JSON and logfmt have punctuation that names lack.
    pub fn delimiter(&self) -> Option<u8> {
        let is_record = self.0.iter().any(|byte| b"{[:=".contains(byte));
        let separates = |pair: &&[u8]| b",;\t".contains(&pair[0]) && pair[1] != b' ';
        self.0.windows(2).find(separates).filter(|_| !is_record).map(|pair| pair[0])
    }

    /// The delimiter, if `row` has as many cells as there are names.
    pub fn delimiter_of(&self, row: &[u8]) -> Option<u8> {
        let fits =
            |&delimiter: &u8| cells(row, delimiter).count() == cells(&self.0, delimiter).count();
        self.delimiter().filter(fits)
    }

    /// Each cell of `row` with its column's name.
    pub fn label<'a>(
        &'a self,
        row: &'a [u8],
        delimiter: u8,
    ) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let names = cells(&self.0, delimiter).map(|name| self.0[name].trim_ascii());
        names.zip(cells(row, delimiter).map(|cell| &row[cell]))
    }
}

/// The contents of each cell, without their quotes.
pub fn cells(row: &[u8], delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let mut start = next?;
        let mut closing = None;
        if row.get(start) == Some(&b'"') {
            start += 1;
            closing = Some(start + cell_length(&row[start..]));
        }
        let from = closing.unwrap_or(start);
        let separator = memchr(delimiter, &row[from..]).map(|found| from + found);
        next = separator.map(|at| at + 1);
        Some(start..closing.or(separator).unwrap_or(row.len()))
    })
}

/// The length of a quoted cell's contents.
pub fn cell_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(quote) = memchr(b'"', &text[at..]).map(|found| at + found) {
        if text.get(quote + 1) != Some(&b'"') {
            return quote;
        }
        at = quote + 2;
    }
    text.len()
}

/// The delimiter with which `inside` is in a well-formed quoted cell: `17,"text",x`.
pub fn delimiter_around_quotes(row: &[u8], inside: usize) -> Option<u8> {
    memchr(b'"', &row[..inside])?;
    DELIMITERS.iter().copied().find(|&delimiter| {
        cells(row, delimiter).find(|cell| cell.end > inside).is_some_and(|cell| {
            cell.start <= inside
                && row[..cell.start].ends_with(b"\"")
                && row.get(cell.end + 1).is_none_or(|&next| next == delimiter)
        })
    })
}

/// A byte beside a cell that needs no quotes, if it is a delimiter: `17,text,x`. Tabs and bars also
/// pad plain lines, so they show nothing.
pub fn plain_delimiter(beside: Option<&u8>) -> Option<u8> {
    beside.copied().filter(|byte| matches!(byte, b',' | b';'))
}

/// Makes each `""` a quote. A lone quote before a delimiter closes a cell that began on an earlier line.
pub fn undouble(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut from = 0;
    for quote in memchr_iter(b'"', text) {
        if quote < from {
            continue;
        }
        if text.get(quote + 1) == Some(&b'"') {
            plain.extend_from_slice(&text[from..=quote]);
            from = quote + 2;
        } else if text.get(quote + 1).is_none_or(|next| DELIMITERS.contains(next)) {
            plain.extend_from_slice(&text[from..quote]);
            return plain;
        }
    }
    plain.extend_from_slice(&text[from..]);
    plain
}
