//! Takes envelopes off a record, outermost first, until a program's own text is left.

mod edge;
mod outside;
mod walk;

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter};

pub use edge::edge;

use super::anchor::{Hit, HitKind};
use super::block_lines::{Audience, BlockReader, Layout, Surroundings};
use super::fragments::{Fragments, Joined, Outcome};
use super::limits::DEPTH;
use super::paste::{self, GrepContext, Repairs};
use super::quoting::table::ColumnNames;
use super::quoting::{Clues, Location, Quoted};
use super::records::Attention;
use super::stamp::STAMP_DELAY;
use super::{Anchors, Sinks, klog, naming};
use crate::model::time::{DAY, Duration};
use crate::parse::envelope::marker;
use walk::{Taken, Walk};

/// What earlier records have shown of how a log is wrapped.
#[derive(Default)]
pub struct Habits {
    first_line: FirstLine,
    /// Where the last line was, outermost envelope first. At most `DEPTH` long.
    route: Vec<Location>,
    /// For each depth.
    repairs: [Repairs; DEPTH + 1],
    grep: GrepContext,
    pub fragments: Fragments,
}

#[derive(Default)]
enum FirstLine {
    #[default]
    Unseen,
    Data,
    Names(ColumnNames),
}

impl Habits {
    pub fn attention(&self) -> Attention {
        match self.first_line {
            FirstLine::Unseen => Attention::EveryLine,
            _ => self.fragments.attention(),
        }
    }

    fn note_first_line(&mut self, line: &[u8]) {
        self.first_line = ColumnNames::of(line).map_or(FirstLine::Data, FirstLine::Names);
        // Which column it is, the first anchor will show.
        let delimiter = self.columns().and_then(ColumnNames::delimiter);
        self.route.extend(delimiter.map(|delimiter| Location::Cell { delimiter, column: 0 }));
    }

    fn note_location(&mut self, depth: usize, location: &Location) {
        if self.route.get(depth) != Some(location) {
            self.route.truncate(depth);
            self.route.resize(depth + 1, location.clone());
        }
        debug_assert!(self.route.len() <= DEPTH);
    }

    fn columns(&self) -> Option<&ColumnNames> {
        match &self.first_line {
            FirstLine::Names(names) => Some(names),
            FirstLine::Unseen | FirstLine::Data => None,
        }
    }
}

pub struct Peeler<'a, 's, R> {
    pub anchors: &'a Anchors,
    pub habits: &'a mut Habits,
    pub sinks: &'a mut Sinks<'s, R>,
}

impl<R: BlockReader> Peeler<'_, '_, R> {
    /// `hit` is the record's first wanted one.
    pub fn record(&mut self, record: &[u8], hit: Option<Hit>, around: Surroundings<'_>) {
        if matches!(self.habits.first_line, FirstLine::Unseen) {
            self.habits.note_first_line(record);
        }
        match self.habits.grep.apply(record) {
            Cow::Borrowed(record) => self.line(record, hit, around),
            Cow::Owned(record) => self.line(&record, self.anchors.wanted(&record, 0), around),
        }
    }

    /// A line whose fragments have been joined.
    pub fn joined(&mut self, line: &Joined, outer: &[u8]) {
        let around = Surroundings {
            outer,
            depth: line.depth,
            ..Surroundings::of_record(&line.log, line.position)
        };
        self.changed_line(&line.record, around);
    }

    /// A line that may be a fragment of one.
    fn line(&mut self, line: &[u8], hit: Option<Hit>, around: Surroundings<'_>) {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        // A runtime's JSON would have escaped the key's quotes.
        if hit.is_some_and(Hit::is_key) && line.starts_with(b"{") {
            return self.whole_line(line, hit, around);
        }
        match self.habits.fragments.join(line, around) {
            Outcome::Alone => self.whole_line(line, hit, around),
            Outcome::Held => {}
            Outcome::Completes(joined) => self.joined(&joined, around.outer),
            Outcome::Displaces(joined) => {
                self.joined(&joined, around.outer);
                self.line(line, hit, around);
            }
        }
    }

    /// A whole line that has not been searched in its present form.
    fn changed_line(&mut self, line: &[u8], around: Surroundings<'_>) {
        self.whole_line(line, self.anchors.wanted(line, 0), around);
    }

    fn whole_line(&mut self, line: &[u8], hit: Option<Hit>, around: Surroundings<'_>) {
        let line = self.habits.repairs[around.depth].apply(line, self.anchors);
        let hit = match &line {
            Cow::Borrowed(_) => hit,
            Cow::Owned(line) => self.anchors.wanted(line, 0),
        };
        let may_be_marked_up =
            |hit: Hit| hit.kind == HitKind::Marker && line[hit.end..].starts_with(b"\\");
        if hit.is_some_and(may_be_marked_up)
            && let Some(plain) = paste::unescape_markup(&line, self.anchors)
        {
            return self.changed_line(&plain, around);
        }
        match Walk::new(self, &line, around).run(hit) {
            Taken::Nothing => self.unmarked(&line, around),
            Taken::Lines if around.audience != Audience::Lines => {
                self.unmarked(&line, Surroundings { audience: Audience::Blocks, ..around });
            }
            Taken::Lines | Taken::All => {}
        }
    }

    /// A line with no marker is taken to be wrapped as the last one was.
    fn unmarked(&mut self, line: &[u8], around: Surroundings<'_>) {
        let is_listening = self.sinks.blocks.is_listening() && around.audience != Audience::Lines;
        match self.habits.route.get(around.depth) {
            None if is_listening => self.sinks.blocks.unmarked(line, around),
            Some(location) if is_listening || self.habits.fragments.are_inside_an_envelope() => {
                if let Some(quoted) = Quoted::at(line, location) {
                    let around = around.below(&line[..quoted.range.start]);
                    self.open(line, &quoted, marker::OPENING, around);
                }
            }
            _ => {}
        }
    }

    /// Goes on inside the quoted part of a record. `anchor` is the text that led there, and
    /// `around` has the number of the line on which the part starts.
    fn open(&mut self, record: &[u8], quoted: &Quoted, anchor: &[u8], around: Surroundings<'_>) {
        let outer = outside::text(record, quoted, anchor, around.outer, self.habits.columns());
        let text = quoted.decode(record);
        let text = text.strip_suffix(b"\n").unwrap_or(&text);
        let whole_log = is_whole_log(text).then(|| naming::under(around.log, &outer));
        let mut inside = match &whole_log {
            Some(log) => Surroundings { log, outer: &[], ..around },
            None => Surroundings { outer: &outer, ..around },
        };
        inside.depth += 1;
        inside.layout = Layout::Alone;
        if is_indented_json(text) {
            return self.changed_line(text, inside);
        }
        let spans_lines = memchr(b'\n', &record[quoted.range.clone()]).is_some();
        for line in text.split_str("\n") {
            self.line(line, self.anchors.wanted(line, 0), inside);
            inside.position.line += u64::from(spans_lines);
        }
    }

    fn clues(&self, depth: usize, layout: Layout) -> Clues<'_> {
        let (last, columns) = (self.habits.route.get(depth), self.habits.columns());
        Clues { anchors: self.anchors, last, columns: columns.filter(|_| depth == 0), layout }
    }
}

/// An object over several lines is kept in one piece.
fn is_indented_json(text: &[u8]) -> bool {
    text.starts_with(b"{\n ") && text.ends_with(b"}")
}

/// Whether lines of `text` were logged too far apart for one timestamp to fit them all. An envelope
/// around a whole log, such as a ticket, cannot say when each line was written.
fn is_whole_log(text: &[u8]) -> bool {
    // A block may quote other logs in an error message.
    if text.starts_with(marker::OPENING) {
        return false;
    }
    let starts = std::iter::once(0).chain(memchr_iter(b'\n', text).map(|newline| newline + 1));
    let mut headers = starts.filter_map(|start| klog::header_at(text, start));
    let is_apart = |gap: Duration| (STAMP_DELAY..DAY - STAMP_DELAY).contains(&gap.abs());
    headers.next().is_some_and(|first| headers.any(|other| is_apart(other.clock - first.clock)))
}
