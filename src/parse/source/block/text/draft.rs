//! The lines of one block, as they arrive.

use std::sync::Arc;

use super::DamageKind;
use super::limits::{BLOCK_BYTES, BLOCK_ITEMS};
use super::line::{BlockLine, BlockLineKind, KeptLine, has_error_field};
use super::repeats::{self, Arrival, RepeatedLines};
use super::tails::{HeaderTail, ItemTail};
use crate::model::{Duration, Log, MILLISECOND, Position, Slice};
use crate::parse::envelope::{Surroundings, klog};

/// The lines to wait for the end of an error message that may have ended already.
const SHORT_WAIT: usize = 256;
const USUAL_ITEMS_BYTES: usize = 384;

/// The header or the END line.
#[derive(Clone, Copy)]
pub struct Bound {
    body: Slice,
    pub total: Duration,
}

/// Whether lines with no marker may belong to a draft, and how many more of them.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Listening {
    #[default]
    No,
    /// Its last line has an error message, which may go on.
    InError { lines_left: usize },
    /// An error message has been interrupted or, newest first, may be about to end.
    InCase { lines_left: usize },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LineOrder {
    OldestFirst,
    NewestFirst,
}

/// Every slice in `lines`, `header` and `end` is of `text`. A refused draft has none of them.
#[derive(Default)]
pub struct Draft {
    pub(super) id: u64,
    pub log: Arc<Log>,
    /// The offset is that of its first line to arrive, and the number that of its header.
    pub position: Position,
    pub(super) last_offset: u64,
    pub(super) text: String,
    pub(super) lines: Vec<KeptLine>,
    pub(super) header: Option<Bound>,
    pub(super) end: Option<Bound>,
    /// The lines with a marker, kept or not, less repeats.
    pub(super) marked_lines: u64,
    pub(super) refusal: Option<DamageKind>,
    pub(super) listening: Listening,
    pub(super) has_klog_header: bool,
    repeats: RepeatedLines,
}

impl Draft {
    pub(super) fn new(id: u64, around: Surroundings<'_>) -> Self {
        Self {
            id,
            log: around.log.clone(),
            position: around.position,
            last_offset: around.position.last_offset,
            ..Self::default()
        }
    }

    pub(super) fn has_both_bounds(&self) -> bool {
        self.header.is_some() && self.end.is_some()
    }

    /// Up to 1.18, END is optional.
    pub(super) fn may_be_whole(&self) -> bool {
        let is_old = |header: Bound| {
            let tail = HeaderTail::last_in(header.body.of(&self.text).as_bytes());
            tail.is_some_and(|tail| tail.utc_offset.is_some())
        };
        self.has_both_bounds() || self.header.is_some_and(is_old)
    }

    /// The block's duration, by whichever of its bounds states one.
    pub(super) fn total(&self) -> Option<Duration> {
        self.header.or(self.end).map(|bound| bound.total)
    }

    pub(super) fn agrees_with(&self, total: Option<Duration>) -> bool {
        self.total()
            .zip(total)
            .is_none_or(|(ours, theirs)| (ours - theirs).abs() <= MILLISECOND * 2)
    }

    /// A block has one header and one END, though they may arrive more than once.
    pub(super) fn admits(&self, arrived: &BlockLine<'_>) -> bool {
        let is_repeat =
            |bound: Bound| repeats::is_same_text(bound.body.of(&self.text), arrived.body);
        match arrived.kind {
            BlockLineKind::Header => self.header.map_or_else(
                || self.refusal.is_none() && self.agrees_with(arrived.total),
                is_repeat,
            ),
            BlockLineKind::End => self.end.is_none_or(is_repeat),
            _ => true,
        }
    }

    pub(super) fn first_envelope(&self) -> &[u8] {
        self.lines.first().map_or("", |line| line.envelope().of(&self.text)).as_bytes()
    }

    pub(super) fn push(&mut self, arrived: &BlockLine<'_>, around: Surroundings<'_>) {
        self.last_offset = around.position.last_offset;
        let has_its_bound = match arrived.kind {
            BlockLineKind::Header => self.header.is_some(),
            BlockLineKind::End => self.end.is_some(),
            _ => self.has_both_bounds(),
        };
        let arrival = if has_its_bound { Arrival::Late } else { Arrival::InTime };
        if self.repeats.absorb(arrived, arrival, &mut self.lines, &self.text) {
            return;
        }
        self.marked_lines += 1;
        self.listening = Listening::No;
        if let Some(reason) = self.refusal.or_else(|| self.reason_to_refuse(arrived)) {
            return self.refuse(reason);
        }
        let has_error = arrived.kind == BlockLineKind::Item && has_error_field(arrived.body);
        let needs_envelope =
            has_error || arrived.kind == BlockLineKind::Header || self.lines.is_empty();
        let (outer, prefix) =
            if needs_envelope { (around.outer, arrived.prefix) } else { (&[][..], &[][..]) };
        let body =
            self.keep(Some(arrived.kind), arrived.indent, [outer, prefix, arrived.body], around);
        let bound = arrived.total.map(|total| Bound { body, total });
        match arrived.kind {
            BlockLineKind::Header => {
                self.header = bound;
                self.has_klog_header = arrived.klog_header.is_some();
                self.move_to(around);
            }
            BlockLineKind::End => self.end = bound,
            _ => {}
        }
        if self.header.is_none() {
            // Newest first, the rest of an error message comes before the line that it continues.
            self.listening = Listening::InCase { lines_left: SHORT_WAIT };
        } else if has_error && self.end.is_none() {
            let may_have_ended = ItemTail::last_in(arrived.body).is_some();
            let lines_left = if may_have_ended { SHORT_WAIT } else { BLOCK_ITEMS };
            self.listening = Listening::InError { lines_left };
        }
    }

    pub(super) fn push_unmarked(&mut self, line: &[u8], around: Surroundings<'_>) {
        if self.text.len() + around.outer.len() + line.len() > BLOCK_BYTES / 2 {
            self.listening = Listening::No;
            return;
        }
        if matches!(self.listening, Listening::InError { .. }) {
            self.last_offset = around.position.last_offset;
        }
        self.listening = match self.listening {
            Listening::InError { lines_left: left @ 2.. }
                if klog::headers(line).next().is_none() =>
            {
                Listening::InError { lines_left: left - 1 }
            }
            Listening::InError { lines_left: left @ 2.. }
            | Listening::InCase { lines_left: left @ 2.. } => {
                Listening::InCase { lines_left: left - 1 }
            }
            _ => Listening::No,
        };
        self.keep(None, 0, [around.outer, &[], line], around);
    }

    /// Lets go of the lines that were kept in case they led to the end of an error message.
    pub(super) fn stop_listening(&mut self) {
        let is_of_use = |line: &KeptLine| {
            line.kind.is_some() || ItemTail::last_in(line.body.of(&self.text).as_bytes()).is_some()
        };
        let kept = self.lines.iter().rposition(is_of_use).map_or(0, |last| last + 1);
        if let Some(first_dropped) = self.lines.get(kept) {
            self.text.truncate(first_dropped.outer.range().start);
            self.text.shrink_to_fit();
            self.lines.truncate(kept);
            self.lines.shrink_to_fit();
        }
    }

    /// Joins a header and an END that were found apart, in files read out of order for example.
    pub(super) fn adopt(&mut self, mut tail: Self) {
        self.orient();
        tail.orient();
        let shift = self.text.len();
        let moved =
            |slice: Slice| Slice::new(slice.range().start + shift..slice.range().end + shift);
        self.text.push_str(&tail.text);
        self.lines.extend(tail.lines.iter().map(|line| KeptLine {
            body: moved(line.body),
            outer: moved(line.outer),
            prefix: moved(line.prefix),
            ..*line
        }));
        self.end = tail.end;
        self.marked_lines += tail.marked_lines;
    }

    /// Turns a block that came newest line first, and returns how it came.
    pub(super) fn orient(&mut self) -> LineOrder {
        let mut kinds = self.lines.iter().filter_map(|line| line.kind);
        match kinds.next().zip(kinds.next_back()) {
            Some((BlockLineKind::End, _) | (_, BlockLineKind::Header)) => {
                self.lines.reverse();
                LineOrder::NewestFirst
            }
            _ => LineOrder::OldestFirst,
        }
    }

    /// A block is where its header is.
    fn move_to(&mut self, around: Surroundings<'_>) {
        self.position.line = around.position.line;
        // Nearly always it is there already.
        if !Arc::ptr_eq(&self.log, around.log) {
            self.log = around.log.clone();
        }
    }

    /// Adds a line, and returns where its body went.
    fn keep(
        &mut self,
        kind: Option<BlockLineKind>,
        indent: usize,
        [outer, prefix, body]: [&[u8]; 3],
        around: Surroundings<'_>,
    ) -> Slice {
        if self.lines.is_empty() {
            self.text.reserve(outer.len() + prefix.len() + body.len() + USUAL_ITEMS_BYTES);
        }
        let [outer, prefix, body] =
            [outer, prefix, body].map(|part| Slice::append(&mut self.text, part));
        let number = around.position.line;
        self.lines.push(KeptLine { kind, indent, body, outer, prefix, number, copies: 1 });
        body
    }

    fn reason_to_refuse(&self, arrived: &BlockLine<'_>) -> Option<DamageKind> {
        const BOUNDS: u64 = 2;
        if arrived.kind == BlockLineKind::Embedded {
            Some(DamageKind::Embedded)
        } else if self.text.len() + arrived.body.len() > BLOCK_BYTES {
            Some(DamageKind::TooLarge)
        } else {
            (self.marked_lines > BLOCK_ITEMS as u64 + BOUNDS).then_some(DamageKind::TooManyItems)
        }
    }

    fn refuse(&mut self, reason: DamageKind) {
        self.refusal = Some(reason);
        self.text = String::new();
        self.lines = Vec::new();
        self.header = None;
        self.end = None;
    }
}
