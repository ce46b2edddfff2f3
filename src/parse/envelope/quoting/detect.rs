//! Reads off a line whether its anchor is inside quotes, and of which kind.

use bstr::ByteSlice;
use memchr::memchr;

use super::table::{self, ColumnNames};
use super::{Location, Quoted, list_around};
use crate::parse::envelope::anchor::Hit;
use crate::parse::envelope::block_lines::Layout;
use crate::parse::envelope::{Anchors, CLIENT_TEXT, Marker, json, klog, marker, message};

/// What is known besides the line itself.
#[derive(Clone, Copy)]
pub struct Clues<'a> {
    pub anchors: &'a Anchors,
    /// Where the text was in the last record.
    pub last: Option<&'a Location>,
    pub columns: Option<&'a ColumnNames>,
    pub layout: Layout,
}

/// How the quote before a marked line's name is written.
#[derive(Debug, PartialEq)]
enum NameQuote {
    /// `"Get" url:`
    Plain,
    /// `\"Get\" url:`
    Escaped,
    /// `""Get"" url:`
    Doubled,
    /// The line has no quoted name.
    Absent,
}

impl NameQuote {
    fn of(name: &[u8]) -> Self {
        let escapes = name.iter().take_while(|&&byte| byte == b'\\').count();
        match (escapes, &name[escapes..]) {
            // An empty name.
            (0, [b'"', b'"', b' ', ..]) => Self::Plain,
            // The string ends just after the name's quote.
            (1.., [b'"', b'"', b',' | b'}' | b']' | b' ', ..]) => Self::Escaped,
            (_, [b'"', b'"', ..]) => Self::Doubled,
            // With no second quote, this one closes a string that ends just after the marker.
            (0, [b'"', rest @ ..]) if rest[json::string_length(rest)..].starts_with(b"\" ") => {
                Self::Plain
            }
            (1.., _) => Self::Escaped,
            _ => Self::Absent,
        }
    }
}

impl Clues<'_> {
    /// The string or cell that `marker` is in, if any.
    pub fn around_mark(self, text: &[u8], mark: Marker) -> Option<Quoted> {
        // Amid other messages, the quotes before a marker prove nothing.
        if self.layout == Layout::Crowded && !text[mark.name..].starts_with(b"\\") {
            return None;
        }
        let quoted = match NameQuote::of(&text[mark.name..]) {
            NameQuote::Plain => return None,
            NameQuote::Escaped => Quoted::string(text, mark.start),
            NameQuote::Doubled => self.marks_cell(text, mark).unwrap_or(Quoted::doubled_line(text)),
            NameQuote::Absent => self.around_nameless_mark(text, mark)?,
        };
        Some(self.or_its_list(text, quoted))
    }

    /// With no name to go by, the last record and the quotes before the marker decide.
    fn around_nameless_mark(self, text: &[u8], mark: Marker) -> Option<Quoted> {
        let before = &text[..mark.start];
        let is_in_table = matches!(self.last, Some(Location::Cell { .. }));
        let follows_doubled_quote = before.ends_with(b"\"\"") && !before.ends_with(b"\\\"\"");
        if !is_in_table && json::is_string_open(before) && !follows_doubled_quote {
            return Some(Quoted::string(text, mark.start));
        }
        let is_inside_open_cell =
            self.last == Some(&Location::DoubledLine) && !before.contains(&b'"');
        self.marks_cell(text, mark)
            .or_else(|| is_inside_open_cell.then(|| Quoted::doubled_line(text)))
    }

    fn marks_cell(self, text: &[u8], mark: Marker) -> Option<Quoted> {
        let delimiter = match self.last {
            Some(Location::Cell { delimiter, .. }) => *delimiter,
            _ => table::plain_delimiter(text[..mark.start].last())
                .or_else(|| table::plain_delimiter(self.after_last_line(&text[mark.start..])))
                .or_else(|| table::delimiter_around_quotes(text, mark.start))?,
        };
        Quoted::cell(text, mark.start, delimiter).filter(|cell| is_part_of_row(text, cell))
    }

    /// The byte after a block's last line, which is short and needs no quotes.
    fn after_last_line(self, from_mark: &[u8]) -> Option<&u8> {
        const LONGEST: usize = 96;
        let end = marker::LAST_LINE_END;
        if from_mark.ends_with(end) {
            return None;
        }
        from_mark.get(from_mark[..from_mark.len().min(LONGEST)].find(end)? + end.len())
    }

    /// The string or cell around a key whose own quotes are escaped or doubled.
    pub fn around_quoted_key(self, text: &[u8], key: Hit) -> Quoted {
        let is_doubled =
            text[key.end..].iter().skip_while(|&&byte| byte == b'\\').take(2).eq(b"\"\"");
        if !is_doubled {
            return self.or_its_list(text, Quoted::string(text, key.start));
        }
        let cell = table::delimiter_around_quotes(text, key.start)
            .and_then(|delimiter| Quoted::cell(text, key.start, delimiter));
        cell.unwrap_or(Quoted::doubled_line(text))
    }

    /// The string or cell that holds the whole message around `inside`, if any.
    pub fn around_message(self, line: &[u8], inside: usize) -> Option<Quoted> {
        self.around_start(line, inside, |start| {
            let in_table = || {
                let doubled = || has_doubled_quotes(line).then(|| Quoted::doubled_line(line));
                self.messages_cell(line, start).or_else(doubled)
            };
            let is_row = self.layout == Layout::Alone || !klog::starts_with_header(&line[start..]);
            is_row.then(in_table).flatten().or_else(|| self.messages_string(line, start))
        })
    }

    /// The quotes around a message in the rest of a line, which is no table's row.
    pub fn around_later_message(self, rest: &[u8], inside: usize) -> Option<Quoted> {
        self.around_start(rest, inside, |start| self.messages_string(rest, start))
    }

    /// A message has quotes of its own, so those before its header count, where it has one.
    fn around_start(
        self,
        text: &[u8],
        inside: usize,
        around: impl Fn(usize) -> Option<Quoted>,
    ) -> Option<Quoted> {
        let quoted = match message::header_up_to(text, inside) {
            None => around(inside)?,
            Some(start) => match around(start)? {
                quoted if quoted.range.end > inside => quoted,
                _ => around(inside)?,
            },
        };
        Some(self.or_its_list(text, quoted))
    }

    fn messages_string(self, text: &[u8], inside: usize) -> Option<Quoted> {
        let before = &text[..inside];
        if self.layout == Layout::Crowded && klog::starts_with_header(&text[inside..]) {
            // A part of a very long string has no quotes around it, but escaped line breaks.
            let line = &text[inside..text.len().min(inside + CLIENT_TEXT)];
            let is_in_string =
                before.ends_with(b"\\n") || line[..json::string_length(line)].contains_str("\\n");
            return is_in_string.then(|| Quoted::string(text, inside));
        }
        let string = json::is_string_open(before).then(|| Quoted::string(text, inside))?;
        is_a_value(text, &string).then_some(string)
    }

    fn messages_cell(self, text: &[u8], inside: usize) -> Option<Quoted> {
        if json::opens_element(text) || json::is_member(text) {
            return None;
        }
        let starts_message = || klog::starts_with_header(&text[inside..]);
        let delimiter = table::delimiter_around_quotes(text, inside)
            .or_else(|| self.columns?.delimiter_of(text))
            .or_else(|| {
                table::plain_delimiter(text[..inside].last()).filter(|_| starts_message())
            })?;
        let cell = Quoted::cell(text, inside, delimiter)?;
        // In `{"a":"b","c":"text"}` after a prefix, commas and quotes can line up by chance.
        let is_in_json = memchr(b'{', &text[..cell.range.start]).is_some_and(|brace| {
            json::opens_element(&text[brace..]) && !text[brace..].starts_with(b"{\"\"")
        });
        (is_part_of_row(text, &cell) && !is_in_json).then_some(cell)
    }

    /// The whole list, if this string is one of several lines in it and not one column of a row:
    /// `["I0102 …","I0102 …"]`, but not `["1767348001000","I0102 …"]`.
    fn or_its_list(self, text: &[u8], quoted: Quoted) -> Quoted {
        if !matches!(&quoted.location, Location::Value { key, .. } if key.is_empty()) {
            return quoted;
        }
        let range = list_around(text, quoted.range.clone());
        let is_log = |other: &[u8]| {
            self.anchors.any(other, 0).is_some() || klog::headers(other).next().is_some()
        };
        let has_lines = self.last == Some(&Location::ListOfLines)
            || is_log(&text[range.start..quoted.range.start])
            || is_log(&text[quoted.range.end..range.end]);
        if has_lines { Quoted { range, location: Location::ListOfLines } } else { quoted }
    }
}

/// A "cell" that is the whole line is none. One that starts the line unquoted, yet holds `""`, is
/// the inside of a cell that spans lines.
fn is_part_of_row(text: &[u8], cell: &Quoted) -> bool {
    let is_inner_line = cell.range.start == 0 && text[cell.range.clone()].contains_str("\"\"");
    cell.range != (0..text.len()) && !is_inner_line
}

/// `] ""HTTP"" verb=`, as a viewer copies a cell. An empty value, `name="" verb=`, is no sign of it.
fn has_doubled_quotes(text: &[u8]) -> bool {
    let from_first_quote = memchr(b'"', text).map(|quote| &text[quote..]);
    matches!(from_first_quote, Some([b'"', b'"', next, ..]) if next.is_ascii_alphanumeric())
}

/// An envelope's string has a key or is in a list. Prose such as `with result "…"` is a message's.
fn is_a_value(text: &[u8], string: &Quoted) -> bool {
    let before_quote = text[..string.range.start.saturating_sub(1)].trim_ascii_end();
    matches!(before_quote.last(), None | Some(b':' | b'=' | b'[' | b',' | b'{'))
}
