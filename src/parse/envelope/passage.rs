//! Text that runs over several lines, each of which starts with the same mark.
//!
//! Only a passage's reader knows where such a line ends, and whether a line with no mark goes on
//! from it. So these lines go to a [`PassageReader`], which answers back.

use std::borrow::Cow;
use std::sync::Arc;

use crate::model::{Log, Position};

/// How to know the lines of a passage.
#[derive(Clone, Copy)]
pub struct Marking {
    /// What every mark starts with. Its last byte is punctuation, which may have been escaped.
    pub opening: &'static [u8],
    /// The mark that starts at this index, if one does.
    pub mark_at: fn(text: &[u8], start: usize) -> Option<Mark>,
    /// What a passage's first line ends with.
    pub first_line_end: &'static [u8],
    /// What its last line ends with.
    pub last_line_end: &'static [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub start: usize,
    pub end: usize,
    /// Where the line's quoted name starts, if it has one. That quote shows how all are written.
    pub name: usize,
    /// The same on all lines of a passage, and not known to any client.
    pub id: u64,
}

impl Mark {
    /// The same mark in a text that lacks the first `dropped` bytes.
    pub(super) fn after(self, dropped: usize) -> Self {
        let Self { start, end, name, id } = self;
        Self { start: start - dropped, end: end - dropped, name: name - dropped, id }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// As far as is known, the line is one message.
    Alone,
    /// The line holds several messages: the log has lost its line breaks.
    Crowded,
}

/// An unwrapped line with a mark in it.
#[derive(Clone, Copy)]
pub struct MarkedText<'a> {
    pub line: &'a [u8],
    /// What stands before this index belongs to earlier marks.
    pub from: usize,
    pub mark: Mark,
    pub next_mark: Option<Mark>,
    pub layout: Layout,
}

/// Where a line was found, and what was around it.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub log: &'a Arc<Log>,
    pub position: Position,
    /// The text outside the quotes that the line was in.
    pub outer: &'a [u8],
    /// How many quotings have been opened to reach it.
    pub(super) depth: usize,
    pub(super) layout: Layout,
    pub(super) audience: Audience,
}

/// Who may be given text that has no mark. One record can go on from a passage's line and hold an
/// anchor too, each in another of its strings, and neither must then be handed out twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    All,
    /// The text is not where the passage's lines are.
    Lines,
    /// The record has had its [`Line`](super::Line)s.
    Passages,
}

impl<'a> Surroundings<'a> {
    pub fn of_record(log: &'a Arc<Log>, position: Position) -> Self {
        Self { log, position, outer: &[], depth: 0, layout: Layout::Alone, audience: Audience::All }
    }

    /// The same, for what follows `text` in a record of several lines.
    pub(super) fn below(mut self, text: &[u8]) -> Self {
        self.position.line += memchr::memchr_iter(b'\n', text).count() as u64;
        self
    }

    /// All that surrounds a line with this prefix.
    pub fn envelope(&self, prefix: &'a [u8]) -> Cow<'a, [u8]> {
        match (self.outer, prefix) {
            ([], only) | (only, []) => only.into(),
            (outer, prefix) => [outer, prefix].concat().into(),
        }
    }
}

pub trait PassageReader {
    /// Takes the passage's line at the mark, and returns where in the text it ends.
    fn marked(&mut self, text: MarkedText<'_>, around: Surroundings<'_>) -> usize;

    /// Notes a mark that another message only quotes, in a user agent for example.
    fn quoted(&mut self, id: u64, around: Surroundings<'_>);

    /// Takes a line with no mark, which may go on from the one before.
    fn unmarked(&mut self, line: &[u8], around: Surroundings<'_>);

    /// Whether lines with no mark are of any use just now.
    fn is_listening(&self) -> bool;

    /// Whether a mark with this id and prefix is mere text, in a line that goes on from another.
    fn is_continuation(&self, id: u64, prefix: &[u8], around: Surroundings<'_>) -> bool;
}
