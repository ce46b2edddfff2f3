//! One line of a block, and where it ends when the log has lost its line breaks.

use super::tails::{HeaderTail, ItemTail, OldStep};
use crate::model::{DAY, Duration, Slice};
use crate::parse::envelope::{CLIENT_TEXT, Layout, MarkedText, Marker, klog, marker, trim_padding};

/// How much later than its end a block is logged, at most.
const LOGGING_DELAY: Duration = Duration::millis(100);
const END: &[u8] = b"END";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockLineKind {
    Header,
    /// A step or a nested trace.
    Item,
    /// A step in the grammar of 1.18 and earlier.
    OldStep,
    End,
    Unreadable,
    /// Text that only quotes a block.
    Embedded,
}

pub struct BlockLine<'a> {
    pub id: u64,
    pub kind: BlockLineKind,
    pub indent: usize,
    /// The text after the marker and the indentation.
    pub body: &'a [u8],
    /// Where that ends, in the text that it was read from.
    pub end: usize,
    /// The envelope's text before the marker, less klog's header.
    pub prefix: &'a [u8],
    pub klog_header: Option<klog::Header>,
    /// The whole block's duration, which the header and END state.
    pub total: Option<Duration>,
}

/// What the text after a marker turns out to be.
struct LineBody {
    kind: BlockLineKind,
    length: usize,
    total: Option<Duration>,
}

impl<'a> BlockLine<'a> {
    pub fn read(text: MarkedText<'a>) -> Self {
        let MarkedText { line, from, mark, next_mark, layout } = text;
        let before = &line[from..mark.start];
        let klog_header = klog::headers(before).next_back();
        let prefix = &before[..klog_header.map_or(before.len(), |header| header.start)];
        let start = line.len() - line[mark.end..].trim_ascii_start().len();
        let up_to_next = &line[start..next_mark.map_or(line.len(), |next| next.start)];
        let body = match up_to_next {
            [b'"', ..] => LineBody::header(text, start, klog_header),
            [b'-', b'-', b'-', b'"', ..] | [b'[', b'"', ..] => LineBody::item(text, start),
            _ => LineBody::old_step_or_end(up_to_next),
        };
        Self {
            id: mark.id,
            kind: body.kind,
            indent: (start - mark.end).saturating_sub(1),
            body: &line[start..start + body.length],
            end: start + body.length,
            prefix: if is_other_messages(prefix, layout) { &[] } else { prefix },
            klog_header,
            total: body.total,
        }
    }

    pub fn embedded(id: u64) -> Self {
        let kind = BlockLineKind::Embedded;
        Self { id, kind, indent: 0, body: &[], end: 0, prefix: &[], klog_header: None, total: None }
    }
}

impl LineBody {
    fn header(text: MarkedText<'_>, start: usize, klog_header: Option<klog::Header>) -> Self {
        let is_crowded = text.layout == Layout::Crowded;
        let is_whole = |body: &[u8]| {
            HeaderTail::last_in(body).is_some_and(|tail| {
                is_crowded || klog_header.is_some_and(|header| is_logged_on_time(tail, header))
            })
        };
        let body = &text.line[start..extent(text, start, is_whole)];
        let Some(tail) = HeaderTail::last_in(body) else {
            return Self { kind: BlockLineKind::Unreadable, length: body.len(), total: None };
        };
        // A block is a message of its own, so nothing stands between klog's header and its marker.
        let before = &text.line[text.from..text.mark.start];
        let is_quoted =
            !is_crowded && klog_header.is_some_and(|header| !header.message(before).is_empty());
        let kind = if is_quoted { BlockLineKind::Embedded } else { BlockLineKind::Header };
        Self { kind, length: tail.end, total: Some(tail.total) }
    }

    fn item(text: MarkedText<'_>, start: usize) -> Self {
        let is_whole =
            |body: &[u8]| text.layout == Layout::Crowded && ItemTail::last_in(body).is_some();
        Self {
            kind: BlockLineKind::Item,
            length: extent(text, start, is_whole) - start,
            total: None,
        }
    }

    fn old_step_or_end(text: &[u8]) -> Self {
        let Some(step) = OldStep::of(text) else {
            return Self { kind: BlockLineKind::Unreadable, length: text.len(), total: None };
        };
        let times = text.len() - step.text.len();
        if step.text.starts_with(END) {
            return Self {
                kind: BlockLineKind::End,
                length: times + END.len(),
                total: Some(step.since_start),
            };
        }
        Self {
            kind: BlockLineKind::OldStep,
            length: times + old_steps_text(step.text).len(),
            total: None,
        }
    }
}

/// Whether what stands before a line is the end of earlier messages, and no envelope.
fn is_other_messages(prefix: &[u8], layout: Layout) -> bool {
    layout == Layout::Crowded
        || prefix.len() > CLIENT_TEXT
        || klog::headers(prefix).next().is_some()
}

/// A client can put times in its user agent, but cannot know when the block will be logged.
fn is_logged_on_time(tail: HeaderTail, header: klog::Header) -> bool {
    let lag = (header.clock - tail.local_start.time_of_day() - tail.total).rem_euclid(DAY);
    !(LOGGING_DELAY..DAY - LOGGING_DELAY).contains(&lag)
}

/// Nothing marks an old step's end. But none holds an envelope's punctuation, klog's header, or
/// the two blanks before a next column.
fn old_steps_text(text: &[u8]) -> &[u8] {
    let punctuation = text.iter().position(|byte| b"\"\t`{|#\\".contains(byte));
    let next_message = klog::headers(text).next().map(|header| header.start);
    let next_column = text.windows(2).position(|pair| pair == b"  ");
    let end = [punctuation, next_message, next_column].into_iter().flatten().min();
    trim_padding(&text[..end.unwrap_or(text.len())])
}

/// Where a line that holds client text ends. A later marker with the same id ends it for certain,
/// since no client can know the id. Any other may be inside a value.
fn extent(text: MarkedText<'_>, start: usize, is_whole: impl Fn(&[u8]) -> bool) -> usize {
    const MOST_MARKERS: usize = 128;
    let MarkedText { line, mark, next_mark: mut next, .. } = text;
    let mut plausible = None;
    for _ in 0..MOST_MARKERS {
        let Some(later) = next else { break };
        if later.id == mark.id && !is_header(line, later) {
            return later.start;
        }
        match plausible {
            None if is_whole(&line[start..later.start]) => plausible = Some(later.start),
            Some(end) if later.start - end > CLIENT_TEXT => break,
            _ => {}
        }
        if later.id == mark.id {
            return plausible.unwrap_or(later.start);
        }
        next = marker::find(line, later.end);
    }
    plausible.or(next.map(|later| later.start)).unwrap_or(line.len())
}

fn is_header(line: &[u8], mark: Marker) -> bool {
    line[mark.end..].trim_ascii_start().starts_with(b"\"")
}

/// Whether an item's text has the one field that may span lines.
pub fn has_error_field(body: &[u8]) -> bool {
    memchr::memchr_iter(b':', body)
        .any(|colon| body[..colon].ends_with(b"err") || body[..colon].ends_with(b"error"))
}

#[derive(Clone, Copy)]
pub struct KeptLine {
    /// Nothing for a line with no marker.
    pub kind: Option<BlockLineKind>,
    pub indent: usize,
    pub body: Slice,
    /// The outer envelope and, right after it, the prefix. Kept only where they are needed.
    pub outer: Slice,
    pub prefix: Slice,
    pub number: u64,
    /// How many times it has arrived.
    pub copies: u32,
}

impl KeptLine {
    pub fn envelope(&self) -> Slice {
        Slice::new(self.outer.range().start..self.prefix.range().end)
    }
}
