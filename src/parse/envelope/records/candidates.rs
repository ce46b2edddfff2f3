//! Finds the lines that may be of use, without splitting the text between them into lines.

use std::collections::VecDeque;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::Attention;
use super::cut::SEGMENT;
use crate::parse::envelope::anchor::Hit;
use crate::parse::envelope::{Anchors, json, klog, runtime};

/// The lines of one chunk that hold an anchor, such as `Trace[` or `auditID`. Only these are
/// unwrapped. They depend on nothing but the text, so another thread can find them ahead.
#[derive(Default)]
pub struct CandidateLines {
    /// The offset from which the other places here count.
    origin: u64,
    lines: Range<usize>,
    attention: Attention,
    candidates: VecDeque<CandidateLine>,
}

struct CandidateLine {
    line_start: usize,
    /// The least attention that wants the line.
    attention: Attention,
    /// The line's first wanted hit, if that is known.
    hit: Option<Hit>,
}

impl CandidateLines {
    /// For a piece of a stream, which may start and end in the middle of a line.
    pub fn ahead(piece: &[u8], anchors: &Anchors) -> Self {
        let start = memchr(b'\n', piece).map_or(piece.len(), |newline| newline + 1);
        Self::from_line(piece, start, anchors)
    }

    /// For a piece that has a line's start at `start`.
    pub fn from_line(piece: &[u8], start: usize, anchors: &Anchors) -> Self {
        let first_line = piece[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
        // If this guess is too low, the reader searches the piece again.
        let attention = if runtime::is_plainly_complete(first_line) {
            Attention::AnchorsAndFragments
        } else {
            Attention::Anchors
        };
        Self::of(piece, start, attention, anchors)
    }

    /// For the whole lines of `text` from `start` on.
    pub(super) fn of(text: &[u8], start: usize, attention: Attention, anchors: &Anchors) -> Self {
        let end = memrchr(b'\n', text).map_or(start, |newline| newline + 1);
        let mut search =
            Search { text: &text[..end], attention, anchors, candidates: VecDeque::new() };
        search.run(start);
        Self { origin: 0, lines: start..end, attention, candidates: search.candidates }
    }

    /// These lines, for a text that lies at this offset.
    pub(super) fn at(self, origin: u64) -> Self {
        Self { origin, ..self }
    }

    pub(super) fn lines(&self) -> Range<u64> {
        self.origin + self.lines.start as u64..self.origin + self.lines.end as u64
    }

    pub(super) fn cover(&self, offset: u64, attention: Attention) -> bool {
        self.lines().contains(&offset) && attention <= self.attention
    }

    /// The start of the first such line from `offset` on, and its hit.
    pub(super) fn next(&mut self, offset: u64, attention: Attention) -> Option<(u64, Option<Hit>)> {
        loop {
            let candidate = self.candidates.front()?;
            let line_start = self.origin + candidate.line_start as u64;
            if line_start >= offset && candidate.attention <= attention {
                return Some((line_start, candidate.hit));
            }
            self.candidates.pop_front();
        }
    }
}

struct Search<'a> {
    /// It ends with a line break.
    text: &'a [u8],
    attention: Attention,
    anchors: &'a Anchors,
    candidates: VecDeque<CandidateLine>,
}

impl Search<'_> {
    fn run(&mut self, mut from: usize) {
        let mut last = None;
        while let Some((line_start, hit)) = self.next_hit(from, last) {
            self.note_fragments(from..line_start);
            last = Some((line_start, hit));
            from = line_start + self.judge(line_start, hit) + 1;
        }
        self.note_fragments(from..self.text.len());
    }

    /// The start of the next line with a hit, and the first hit in that line.
    fn next_hit(&self, from: usize, last: Option<(usize, Hit)>) -> Option<(usize, Hit)> {
        let text = self.text;
        if let Some((start, hit)) = last
            && self.anchors.recurs(hit, &text[start..], &text[from..])
        {
            return Some((from, hit));
        }
        let hit = self.anchors.any(text, from)?;
        let line_start = memrchr(b'\n', &text[from..hit.start]).map_or(from, |at| from + at + 1);
        Some((line_start, hit.after(line_start)))
    }

    /// Notes the line if it must be looked at, and returns its length.
    fn judge(&mut self, line_start: usize, first: Hit) -> usize {
        let rest = &self.text[line_start..];
        let end_from = |at: usize| at + memchr(b'\n', &rest[at..]).unwrap_or_default();
        // Most hits are in klog's header. One search then ends the line and shows that it has no other.
        let (length, is_only_hit) = match klog::after_file(&rest[first.end..]) {
            Some(message) => {
                let bracket = memchr2(b'\n', b']', message).unwrap_or_default();
                let at = rest.len() - message.len() + bracket;
                if rest[at] == b'\n' { (at, true) } else { (end_from(at), false) }
            }
            None => (end_from(first.end), false),
        };
        let line = &rest[..length];
        // A source is asked about a whole record, and such a line is more or less than one.
        let is_no_record = length >= SEGMENT || (first.is_key() && json::is_member(line));
        let hit = match (is_no_record, is_only_hit) {
            (true, _) => None,
            (_, true) => self.anchors.is_wanted(line, first).then_some(first),
            _ => self.anchors.wanted_from(line, first),
        };
        if is_no_record || hit.is_some() {
            self.candidates.push_back(CandidateLine {
                line_start,
                attention: Attention::Anchors,
                hit,
            });
        } else {
            self.note_fragment(line_start, line);
        }
        length
    }

    fn note_fragments(&mut self, lines: Range<usize>) {
        if lines.is_empty() || self.attention == Attention::Anchors {
            return;
        }
        let (text, mut start) = (self.text, lines.start);
        for end in memchr_iter(b'\n', &text[lines.clone()]).map(|at| lines.start + at) {
            self.note_fragment(start, &text[start..end]);
            start = end + 1;
        }
    }

    fn note_fragment(&mut self, line_start: usize, line: &[u8]) {
        let attention = Attention::AnchorsAndFragments;
        if self.attention >= attention && runtime::may_be_partial(line) {
            self.candidates.push_back(CandidateLine { line_start, attention, hit: None });
        }
    }
}
