//! Text that runs over several lines, each of which starts with the same marker.
//!
//! Only a block's reader knows where such a line ends, and whether a line with no marker goes on
//! from it. So these lines go to a [`BlockReader`], which answers back.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Line, Marker};
use crate::model::{Log, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// As far as is known, the line is one message.
    Alone,
    /// The line holds several messages: the log has lost its line breaks.
    Crowded,
}

/// An unwrapped line with a marker in it.
#[derive(Clone, Copy)]
pub struct MarkedText<'a> {
    pub line: &'a [u8],
    /// What stands before this index belongs to earlier markers.
    pub from: usize,
    pub mark: Marker,
    pub next_mark: Option<Marker>,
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

/// Who may be given text that has no marker. One record can go on from a block's line and hold an
/// anchor too, each in another of its strings, and neither must then be handed out twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    All,
    /// The text is not where the block's lines are.
    Lines,
    /// The record has had its [`Line`](super::Line)s.
    Blocks,
}

impl<'a> Surroundings<'a> {
    pub fn of_record(log: &'a Arc<Log>, position: Position) -> Self {
        Self { log, position, outer: &[], depth: 0, layout: Layout::Alone, audience: Audience::All }
    }

    /// The surroundings of what follows `text` in a record of several lines.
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

pub trait BlockReader {
    /// Takes the block's line at the marker, and returns where in the text it ends.
    fn marked(&mut self, text: MarkedText<'_>, around: Surroundings<'_>) -> usize;

    /// Notes a marker that another message only quotes, in a user agent for example.
    fn quoted(&mut self, id: u64, around: Surroundings<'_>);

    /// Takes a line with no marker, which may go on from the one before.
    fn unmarked(&mut self, line: &[u8], around: Surroundings<'_>);

    /// Whether lines with no marker are of any use just now.
    fn is_listening(&self) -> bool;

    /// Whether a marker with this id and prefix is mere text, in a line that goes on from another.
    fn is_continuation(&self, id: u64, prefix: &[u8], around: Surroundings<'_>) -> bool;
}

/// Where what is found goes.
pub struct Sinks<'a, R> {
    pub blocks: &'a mut R,
    pub lines: &'a mut dyn FnMut(Line<'_>),
}
