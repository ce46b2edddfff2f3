//! What the cutting of records is told, and what it finds.

/// Which records are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    #[default]
    Anchors,
    /// Also those in which a container runtime may have split a line.
    AnchorsAndFragments,
    EveryLine,
}

/// Whether more text may follow what has been fed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    More,
    Ended,
}

impl Supply {
    /// The length of a record whose end is not in `text`: all of it, once no more can come.
    pub fn all_of(self, text: &[u8]) -> Option<usize> {
        (self == Self::Ended).then_some(text.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// A line, or a table's row of several.
    Line,
    /// JSON with no line breaks inside, up to the line's end.
    LastElement,
    /// An element of a JSON document, with more elements after it on its line.
    Element,
    /// Some lines of an indented JSON document.
    Members,
    /// The object of which an anchor is a key, over several lines or in a very long one.
    Object,
    /// A part of a very long line.
    Segment,
}

/// What the cursor stands in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Within {
    #[default]
    LineStart,
    /// A line of JSON, outside any string.
    Document,
    /// A very long line of anything.
    LongLine,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Syntax {
    #[default]
    Text,
    Json,
}
