//! The `Trace[N]:` that starts each line of a block.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::model::time::parse;

/// What every marker starts with. The bracket may have been escaped, so only the word is searched for.
pub const OPENING: &[u8] = b"Trace[";
pub const WORD: &[u8] = b"Trace";
/// What a block's first line ends with, and what its last line does.
pub const FIRST_LINE_END: &[u8] = b"s):";
pub const LAST_LINE_END: &[u8] = b"] END";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub start: usize,
    pub end: usize,
    /// Where the line's quoted name starts, if it has one. That quote shows how all are written.
    pub name: usize,
    /// The same on all lines of a block, and not known to any client.
    pub id: u64,
}

impl Marker {
    /// The same marker in a text that lacks the first `dropped` bytes.
    pub(super) fn after(self, dropped: usize) -> Self {
        let Self { start, end, name, id } = self;
        Self { start: start - dropped, end: end - dropped, name: name - dropped, id }
    }
}

/// The first marker from `from` on.
pub fn find(text: &[u8], from: usize) -> Option<Marker> {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(OPENING));
    FINDER.find_iter(&text[from..]).find_map(|found| at(text, from + found))
}

/// The marker that starts at this index, if one does.
pub fn at(text: &[u8], start: usize) -> Option<Marker> {
    let (digits, rest) = parse::split_digits(text[start..].strip_prefix(OPENING)?);
    let rest = rest.strip_prefix(b"]:")?;
    // The name comes after the indentation, and the `---` or `[` that opens an item.
    let body = rest.trim_ascii_start();
    let name = body.strip_prefix(b"---").or_else(|| body.strip_prefix(b"[")).unwrap_or(body);
    Some(Marker {
        start,
        end: text.len() - rest.len(),
        name: text.len() - name.len(),
        id: parse::number(digits)?.unsigned_abs(),
    })
}
