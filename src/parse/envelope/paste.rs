//! Undoes what terminals, web pages, grep and syslog do to text.
//!
//! A client may put the same bytes in its user agent, so each repair needs evidence from a part of
//! the line that no client writes.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::{memchr, memchr3};
use regex::bytes::Regex;

use super::anchor::ESCAPE;
use super::{Anchors, marker, pattern};
use crate::model::time::parse;
use crate::parse::envelope::Marker;

const NO_BREAK_SPACE: &str = "\u{a0}";
const OPENING_QUOTE: &str = "“";
const CLOSING_QUOTE: &str = "”";

/// The repairs that the last line with an anchor needed. Lines with none get the same.
#[derive(Clone, Copy, Default)]
pub struct Repairs {
    strips_colours: bool,
    mends_spaces: bool,
}

impl Repairs {
    pub fn apply<'a>(&mut self, line: &'a [u8], anchors: &Anchors) -> Cow<'a, [u8]> {
        let mut line = Cow::Borrowed(line);
        let [space, quote] = [NO_BREAK_SPACE, OPENING_QUOTE].map(|text| text.as_bytes()[0]);
        if memchr3(ESCAPE, space, quote, &line).is_none() {
            return line;
        }
        if let Some(lead) = lead(&line, anchors) {
            self.strips_colours = is_coloured(&line, lead);
        }
        if self.strips_colours {
            line = without_colours(&line).into_owned().into();
        }
        if let Some(lead) = lead(&line, anchors) {
            self.mends_spaces = has_no_break_spaces(&line, lead);
        }
        if self.mends_spaces {
            line = line.replace(NO_BREAK_SPACE, " ").into();
        }
        if marker::find(&line, 0).is_some_and(|mark| has_curly_quotes(&line, mark)) {
            line = line.replace(OPENING_QUOTE, "\"").replace(CLOSING_QUOTE, "\"").into();
        }
        line
    }
}

pub fn without_colours(line: &[u8]) -> Cow<'_, [u8]> {
    match memchr(ESCAPE, line) {
        Some(_) => anstream::adapter::strip_bytes(line).into_vec().into(),
        None => line.into(),
    }
}

/// The line up to the first quote after its anchor. A client's text comes later.
fn lead<'a>(line: &'a [u8], anchors: &Anchors) -> Option<&'a [u8]> {
    let at = anchors.possible_mark(line).or_else(|| Some(anchors.any(line, 0)?.start))?;
    Some(&line[..memchr(b'"', &line[at..]).map_or(line.len(), |quote| at + quote)])
}

/// stern colours its prefix. grep colours its match, wherever that is, and adds "erase line".
fn is_coloured(line: &[u8], lead: &[u8]) -> bool {
    lead.contains(&ESCAPE) || line.contains_str("m\x1b[K")
}

/// A web page puts them in the padding of klog's header, or between the times that end a line.
fn has_no_break_spaces(line: &[u8], lead: &[u8]) -> bool {
    const TIMES: usize = 24;
    let times = &line[line.len().saturating_sub(TIMES)..];
    lead.contains_str(NO_BREAK_SPACE) || times.contains_str(NO_BREAK_SPACE)
}

/// A forum or a word processor writes the name as `“Get”`.
fn has_curly_quotes(line: &[u8], mark: Marker) -> bool {
    line[mark.name..].starts_with_str(OPENING_QUOTE)
}

/// The line without the backslashes that Markdown and Jira put before punctuation, if it has no
/// marker but one with such a backslash.
pub fn unescape_markup(line: &[u8], anchors: &Anchors) -> Option<Vec<u8>> {
    static ESCAPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\([[:punct:]])"));
    let (punctuation, word) = marker::OPENING.split_last()?;
    let after_word = &line[anchors.possible_mark(line)? + word.len()..];
    if !after_word.starts_with(&[b'\\', *punctuation]) || marker::find(line, 0).is_some() {
        return None;
    }
    let plain = ESCAPED.replace_all(line, b"$1").into_owned();
    marker::find(&plain, 0).is_some().then_some(plain)
}

/// The lines of a block that was written as one, given the second of its markers.
pub fn unfold(line: &[u8], second: Marker) -> Option<Vec<u8>> {
    let breaks_with = |escape: &str| line[..second.start].ends_with_str(escape);
    if breaks_with("#012") {
        // rsyslog writes each control character in octal.
        return Some(line.replace("#012", "\n").replace("#011", "\t").replace("#015", "\r"));
    }
    let escape = ["\\n", "<br>"].into_iter().find(|escape| breaks_with(escape))?;
    Some(line.replace(escape, "\n"))
}

/// Takes off a terminal's padding and the right edge of a frame, such as k9s draws.
pub fn trim_padding(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_end();
    ["│", "┃", "║", " |"]
        .iter()
        .find_map(|edge| line.strip_suffix(edge.as_bytes()))
        .map_or(line, <[u8]>::trim_ascii_end)
}

/// grep writes `a.log:7:` before a match, but `a.log-8-` before the lines around it, where the
/// name then runs into the text. This gives those lines the match's prefix.
#[derive(Default)]
pub struct GrepContext {
    /// The file of the last match. Empty if there has been none.
    file: Vec<u8>,
    is_numbered: bool,
}

impl GrepContext {
    pub fn apply<'a>(&mut self, line: &'a [u8]) -> Cow<'a, [u8]> {
        if let Some(as_match) = self.as_match(line) {
            return as_match.into();
        }
        if let Some((file, rest)) = split_match(line) {
            file.clone_into(&mut self.file);
            self.is_numbered = number_length(rest, b':').is_some();
        }
        line.into()
    }

    fn as_match(&self, line: &[u8]) -> Option<Vec<u8>> {
        if self.file.is_empty() {
            return None;
        }
        let rest = line.strip_prefix(self.file.as_slice())?.strip_prefix(b"-")?;
        if !self.is_numbered {
            return Some([&self.file, &b":"[..], rest].concat());
        }
        let (number, text) = rest.split_at(number_length(rest, b'-')?);
        Some([&self.file, &b":"[..], number, b":", &text[1..]].concat())
    }
}

/// The file's name and the rest, in `logs/a.log:text`. pdsh's `10.0.0.1: text` has a blank, and in
/// `a.log-2026-01-02T15:04:05` the colon is a clock's.
fn split_match(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/.-_".contains(byte);
    let (file, rest) = line.split_at(line.iter().take_while(is_in_name).count());
    let rest = rest.strip_prefix(b":").filter(|rest| !rest.starts_with(b" "))?;
    let is_path = file.iter().any(|byte| b"/.".contains(byte));
    (is_path && !super::streams::ends_in_hour(file)).then_some((file, rest))
}

/// The length of the number that `text` starts with, if `separator` follows it.
fn number_length(text: &[u8], separator: u8) -> Option<usize> {
    let (digits, rest) = parse::split_digits(text);
    (!digits.is_empty() && rest.first() == Some(&separator)).then_some(digits.len())
}

#[cfg(test)]
mod tests;
