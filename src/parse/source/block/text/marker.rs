//! The `Trace[N]:` that starts each line of a block.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::model::time::parse;
use crate::parse::envelope::{Mark, Marking};

const OPENING: &[u8] = b"Trace[";

pub const MARKING: Marking =
    Marking { opening: OPENING, mark_at, first_line_end: b"s):", last_line_end: b"] END" };

/// The first marker from `from` on.
pub fn find(text: &[u8], from: usize) -> Option<Mark> {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(OPENING));
    FINDER.find_iter(&text[from..]).find_map(|found| mark_at(text, from + found))
}

fn mark_at(text: &[u8], start: usize) -> Option<Mark> {
    let (digits, rest) = parse::split_digits(text[start..].strip_prefix(OPENING)?);
    let rest = rest.strip_prefix(b"]:")?;
    // The name comes after the indentation, and the `---` or `[` that opens an item.
    let body = rest.trim_ascii_start();
    let name = body.strip_prefix(b"---").or_else(|| body.strip_prefix(b"[")).unwrap_or(body);
    Some(Mark {
        start,
        end: text.len() - rest.len(),
        name: text.len() - name.len(),
        id: parse::number(digits)?.unsigned_abs(),
    })
}
