//! What to look for, and the one search that finds it all.

use std::ops::Range;

use aho_corasick::{AhoCorasick, Match, MatchKind, packed};
use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::naming::BANNER_OPENINGS;
use super::{json, klog, marker};

/// Some text that each line of one kind holds.
#[derive(Clone, Copy)]
pub struct Anchor {
    /// It has no quote or backslash, so it looks the same however deeply the line is escaped.
    /// Of two that start at one place, only the longer is seen. One that is the file in klog's
    /// header decides for its whole message.
    pub text: &'static [u8],
    pub shape: Shape,
    pub is_wanted: Prefilter,
}

/// A cheap look at a record with the anchor at `at`, which spares unwrapping it. It is asked again
/// inside each envelope, so it must agree with itself under any escaping.
pub type Prefilter = fn(record: &[u8], at: usize) -> bool;

/// What a [`Line`](super::Line) is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// From the logger's header on; or a whole JSON object that has `ts` and `msg`; or else the
    /// innermost string, or the record less its prefixes.
    Message,
    /// The JSON object in which the anchor is a key. Other anchors inside it are not looked at.
    JsonObject,
}

/// A place where something that is looked for stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hit {
    pub start: usize,
    pub end: usize,
    pub kind: HitKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HitKind {
    /// Perhaps a marker, and perhaps one that colours or Markdown have broken up.
    Marker,
    /// Perhaps a section's banner.
    Banner,
    Message {
        anchor: usize,
    },
    /// `"auditID":`
    Key {
        anchor: usize,
    },
    /// `\"auditID\":` or `""auditID"":`
    QuotedKey {
        anchor: usize,
    },
}

impl Hit {
    /// The same hit in a text that lacks the first `dropped` bytes.
    pub fn after(self, dropped: usize) -> Self {
        Self { start: self.start - dropped, end: self.end - dropped, ..self }
    }

    pub fn is_key(self) -> bool {
        matches!(self.kind, HitKind::Key { .. })
    }
}

/// Anchors, ready to be searched for. Making them takes as long as reading a small log.
pub struct Anchors {
    pub(in crate::parse) anchors: Vec<Anchor>,
    /// One for each anchor.
    finders: Vec<Finder<'static>>,
    mark_word: Finder<'static>,
    /// The anchors' texts, then the marker's word, then the banners' openings.
    all: Searcher,
    /// None of those has a digit, or holds another before its own end. So the text up to one's end shows what it is.
    are_distinct: bool,
}

/// Left to itself, the automaton hunts for a few patterns by single bytes that it takes to be rare,
/// such as the `=` and `T` that logs are full of.
enum Searcher {
    Packed(packed::Searcher),
    /// For a CPU with no vector instructions, or for more than 64 patterns.
    Automaton(AhoCorasick),
}

impl Searcher {
    fn new(patterns: &[&[u8]]) -> Self {
        let mut packed =
            packed::Config::new().match_kind(packed::MatchKind::LeftmostLongest).builder();
        packed.extend(patterns).build().map(Self::Packed).unwrap_or_else(|| {
            let automaton =
                AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns);
            Self::Automaton(automaton.expect("anchors are few and short"))
        })
    }

    fn find(&self, text: &[u8]) -> Option<Match> {
        match self {
            Self::Packed(searcher) => searcher.find(text),
            Self::Automaton(searcher) => searcher.find(text),
        }
    }
}

impl Anchors {
    pub fn new(anchors: Vec<Anchor>) -> Self {
        let texts = anchors.iter().map(|anchor| anchor.text);
        let patterns = Vec::from_iter(texts.clone().chain([marker::WORD]).chain(BANNER_OPENINGS));
        let is_distinct = |text: &&[u8]| {
            !text.iter().any(u8::is_ascii_digit)
                && !patterns.iter().any(|other| other[..other.len() - 1].contains_str(text))
        };
        Self {
            finders: texts.map(Finder::new).collect(),
            mark_word: Finder::new(marker::WORD),
            all: Searcher::new(&patterns),
            are_distinct: patterns.iter().all(is_distinct),
            anchors,
        }
    }

    /// The first hit from `from` on that its source wants.
    pub(super) fn wanted(&self, record: &[u8], from: usize) -> Option<Hit> {
        self.wanted_from(record, self.any(record, from)?)
    }

    /// `hit` if its source wants it, or else the next such.
    pub(super) fn wanted_from(&self, record: &[u8], mut hit: Hit) -> Option<Hit> {
        loop {
            if self.is_wanted(record, hit) {
                return Some(hit);
            }
            if ends_last_header(&record[hit.end..]) || self.sole_object(record, hit).is_some() {
                return None;
            }
            hit = self.any(record, hit.end)?;
        }
    }

    pub(super) fn is_wanted(&self, record: &[u8], hit: Hit) -> bool {
        match hit.kind {
            HitKind::Marker | HitKind::Banner => true,
            HitKind::Message { anchor }
            | HitKind::Key { anchor }
            | HitKind::QuotedKey { anchor } => (self.anchors[anchor].is_wanted)(record, hit.start),
        }
    }

    /// Whether `hit`, which is the first in `earlier`, is surely the first in `later` too.
    /// In a run of like lines, that is told much faster than it is found.
    pub(super) fn recurs(&self, hit: Hit, earlier: &[u8], later: &[u8]) -> bool {
        let deciding = ..hit.end + "\" :".len();
        self.are_distinct
            && matches!(hit.kind, HitKind::Message { .. } | HitKind::Key { .. })
            && earlier
                .get(deciding)
                .zip(later.get(deciding))
                .is_some_and(|(earlier, later)| are_alike_but_for_digits(earlier, later))
    }

    /// The first hit from `from` on, wanted or not.
    pub(super) fn any(&self, text: &[u8], mut from: usize) -> Option<Hit> {
        // Most lines of a block start with their marker.
        if text.get(from..)?.starts_with(marker::OPENING) {
            let end = from + marker::WORD.len();
            return Some(Hit { start: from, end, kind: HitKind::Marker });
        }
        loop {
            let found = self.all.find(&text[from..])?;
            let (start, end) = (from + found.start(), from + found.end());
            if let Some(kind) = self.kind(found.pattern().as_usize(), &text[end..]) {
                return Some(Hit { start, end, kind });
            }
            from = start + 1;
        }
    }

    fn kind(&self, index: usize, after: &[u8]) -> Option<HitKind> {
        match self.anchors.get(index).map(|anchor| anchor.shape) {
            Some(Shape::Message) => Some(HitKind::Message { anchor: index }),
            Some(Shape::JsonObject) if json::closes_key(after) => {
                Some(HitKind::Key { anchor: index })
            }
            Some(Shape::JsonObject) => {
                json::closes_quoted_key(after).then_some(HitKind::QuotedKey { anchor: index })
            }
            None if index == self.anchors.len() => {
                self.may_end_mark(after).then_some(HitKind::Marker)
            }
            None => Some(HitKind::Banner),
        }
    }

    /// The start of the object that has `hit` as a key, if it plainly runs to the record's end.
    /// That holds for every line of an audit log, and spares following its brackets.
    pub(super) fn sole_object(&self, record: &[u8], hit: Hit) -> Option<usize> {
        let HitKind::Key { anchor } = hit.kind else { return None };
        let record = record.trim_ascii_end();
        let may_close_a_list = record.ends_with(b"]}");
        let start = memchr::memchr(b'{', &record[..hit.start])?;
        let is_sole = record.ends_with(b"}")
            && !may_close_a_list
            && memchr::memchr(b'{', &record[start + 1..hit.start]).is_none()
            && self.finders[anchor].find(&record[hit.end..]).is_none();
        is_sole.then_some(start)
    }

    /// `grep --color` puts a code after the word, and Markdown a backslash.
    fn may_end_mark(&self, after_word: &[u8]) -> bool {
        after_word.first().is_some_and(|byte| matches!(*byte, b'[' | ESCAPE | b'\\'))
    }

    /// The first place that may be a marker, whole or broken up.
    pub(super) fn possible_mark(&self, text: &[u8]) -> Option<usize> {
        let length = marker::WORD.len();
        self.mark_word.find_iter(text).find(|at| self.may_end_mark(&text[at + length..]))
    }

    /// The first place within `range` that may be a marker, as a hit.
    pub(super) fn possible_mark_in(&self, text: &[u8], range: Range<usize>) -> Option<Hit> {
        let start = range.start + self.possible_mark(&text[range])?;
        Some(Hit { start, end: start + marker::WORD.len(), kind: HitKind::Marker })
    }
}

/// Whether this follows the file's name in the header of a record's last message: `:134] "HTTP" …`.
/// Another header or a marker would have a bracket, and one byte is found faster than all anchors.
fn ends_last_header(after: &[u8]) -> bool {
    klog::after_file(after).is_some_and(|message| memchr::memchr(b']', message).is_none())
}

/// Whether two texts of one length differ only in their digits. A chunk takes a few instructions.
fn are_alike_but_for_digits(one: &[u8], other: &[u8]) -> bool {
    const CHUNK: usize = 16;
    let are_alike_at = |at: usize| {
        let pairs = one[at..at + CHUNK].iter().zip(&other[at..at + CHUNK]);
        pairs.fold(true, |all, (a, b)| all & ((a == b) | (a.is_ascii_digit() & b.is_ascii_digit())))
    };
    // The last chunk overlaps the one before it.
    one.len().checked_sub(CHUNK).is_some_and(|last| {
        (0..one.len().div_ceil(CHUNK)).all(|chunk| are_alike_at((chunk * CHUNK).min(last)))
    })
}

pub const ESCAPE: u8 = 0x1b;
