//! Undoes what terminals, web pages and syslog do to text.
//!
//! A client may put the same bytes in its user agent, so each repair needs evidence from a part of
//! the line that no client writes.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::{memchr, memmem};
use regex::bytes::Regex;

use super::marker::{self, ESCAPE, Marker};
use super::pattern;

/// What stands for a line break when a whole block is written on one line.
const LINE_BREAKS: [&[u8]; 3] = [b"#012", b"\\n", b"<br>"];
const SYSLOG_ESCAPES: [(&[u8], &[u8]); 2] = [(b"#011", b"\t"), (b"#015", b"\r")];
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
const CURLY_QUOTES: [&[u8]; 2] = ["“".as_bytes(), "”".as_bytes()];
/// The end of a line that is all times.
const TAIL_BYTES: usize = 24;

/// The repairs that the last line with a marker needed. Lines with no marker get the same.
#[derive(Clone, Copy, Default)]
pub struct Repairs {
    colour: bool,
    spaces: bool,
}

impl Repairs {
    pub fn apply<'a>(&mut self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let mut line = Cow::Borrowed(line);
        if memchr::memchr3(ESCAPE, NO_BREAK_SPACE[0], CURLY_QUOTES[0][0], &line).is_none() {
            return line;
        }
        let ours = |line: &[u8]| {
            let at = marker::candidate(line)?;
            Some(memchr(b'"', &line[at..]).map_or(line.len(), |quote| at + quote))
        };
        if let Some(end) = ours(&line) {
            // grep's own codes end in "erase line", wherever the match was.
            self.colour =
                line[..end].contains(&ESCAPE) || memmem::find(&line, b"m\x1b[K").is_some();
        }
        if self.colour {
            static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[mK]"));
            line = Cow::Owned(COLOUR.replace_all(&line, b"").into_owned());
        }
        if let Some(end) = ours(&line) {
            let mut parts =
                [&line[..end], &line[line.len().saturating_sub(TAIL_BYTES)..]].into_iter();
            self.spaces = parts.any(|part| memmem::find(part, NO_BREAK_SPACE).is_some());
        }
        if self.spaces {
            line = Cow::Owned(replace(&line, NO_BREAK_SPACE, b" "));
        }
        if Marker::find(&line, 0)
            .is_some_and(|marker| marker.name(&line).starts_with(CURLY_QUOTES[0]))
        {
            line = Cow::Owned(
                CURLY_QUOTES
                    .iter()
                    .fold(line.into_owned(), |line, quote| replace(&line, quote, b"\"")),
            );
        }
        line
    }
}

/// The line without the backslashes that Markdown and Jira put before punctuation, if its marker has them.
pub fn unescape_markup(line: &[u8]) -> Option<Vec<u8>> {
    static ESCAPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\([[:punct:]])"));
    line[marker::candidate(line)?..]
        .starts_with(b"Trace\\[")
        .then(|| ESCAPED.replace_all(line, b"$1").into_owned())
}

/// The lines of a block that was written as one, given a marker and the next one of that block.
pub fn unfold(line: &[u8], second: Marker) -> Option<Vec<u8>> {
    let line_break = LINE_BREAKS.iter().find(|escape| line[..second.start].ends_with(escape))?;
    let lines = replace(line, line_break, b"\n");
    let is_syslog = *line_break == LINE_BREAKS[0];
    Some(
        SYSLOG_ESCAPES
            .iter()
            .filter(|_| is_syslog)
            .fold(lines, |text, (from, to)| replace(&text, from, to)),
    )
}

/// Takes off a terminal's padding and the right edge of a frame.
pub fn trim_padding(mut line: &[u8]) -> &[u8] {
    line = line.trim_ascii_end();
    ["│", "┃", "║", " |"]
        .iter()
        .find_map(|edge| line.strip_suffix(edge.as_bytes()))
        .map_or(line, <[u8]>::trim_ascii_end)
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(text.len());
    let mut done = 0;
    for at in memmem::find_iter(text, from) {
        replaced.extend_from_slice(&text[done..at]);
        replaced.extend_from_slice(to);
        done = at + from.len();
    }
    replaced.extend_from_slice(&text[done..]);
    replaced
}
