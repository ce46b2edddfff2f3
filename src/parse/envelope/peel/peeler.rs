//! Goes through a record's anchors from left to right. Each is either in a program's own text, which
//! is handed out, or inside quotes, which are opened and peeled in turn.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter};

use super::habits::{FirstLine, Habits};
use super::outside;
use crate::model::{DAY, Duration};
use crate::parse::envelope::anchor::{Hit, HitKind};
use crate::parse::envelope::block_lines::{
    Audience, BlockReader, Layout, MarkedText, Surroundings,
};
use crate::parse::envelope::fragments::{JoinOutcome, Joined};
use crate::parse::envelope::limits::DEPTH;
use crate::parse::envelope::paste::{self};
use crate::parse::envelope::quoting::{Clues, Location, Quoted};
use crate::parse::envelope::stamp::STAMP_DELAY;
use crate::parse::envelope::{
    Anchors, Line, Marker, Selection, Sinks, json, klog, marker, message, naming,
};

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
            JoinOutcome::Alone => self.whole_line(line, hit, around),
            JoinOutcome::Held => {}
            JoinOutcome::Completes(joined) => self.joined(&joined, around.outer),
            JoinOutcome::Displaces(joined) => {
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

/// What has become of a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Taken {
    Nothing,
    /// It was searched for `Line`s, but may still go on from a block's line.
    Lines,
    /// It has a marker, or was opened where a block's lines are.
    All,
}

/// All its indices only grow, so the work is linear in the line's length.
struct Walk<'w, 'a, 's, R> {
    peeler: &'w mut Peeler<'a, 's, R>,
    line: &'w [u8],
    around: Surroundings<'w>,
    /// The text before this has been opened, or handed out as an object or a block's line.
    claimed: usize,
    /// A message's anchor before this is in one that has been dealt with.
    messages_from: usize,
    /// The end of the last message that was handed out. Before it, only markers matter.
    given: usize,
    /// No object starts before this.
    objects_from: usize,
    /// The line number in `around` is that of this index.
    counted: usize,
    taken: Taken,
}

impl<'w, 'a, 's, R: BlockReader> Walk<'w, 'a, 's, R> {
    pub fn new(
        peeler: &'w mut Peeler<'a, 's, R>,
        line: &'w [u8],
        around: Surroundings<'w>,
    ) -> Self {
        let ([claimed, messages_from, given, objects_from, counted], taken) =
            ([0; 5], Taken::Nothing);
        Self { peeler, line, around, claimed, messages_from, given, objects_from, counted, taken }
    }

    pub fn run(mut self, mut next: Option<Hit>) -> Taken {
        while let Some(hit) = next {
            match hit.kind {
                HitKind::Marker => {
                    if let Some(mark) = marker::at(self.line, hit.start) {
                        self.at_mark(mark);
                    }
                }
                HitKind::Message { anchor } if hit.start >= self.messages_from => {
                    self.at_message(hit, anchor)
                }
                HitKind::Key { anchor } => self.at_key(hit, anchor),
                HitKind::QuotedKey { .. } => self.at_quoted_key(hit),
                HitKind::Message { .. } | HitKind::Banner => {}
            }
            next = self.hit_from(self.claimed.max(hit.end));
        }
        self.taken
    }

    fn hit_from(&self, from: usize) -> Option<Hit> {
        let (anchors, after_message) = (self.peeler.anchors, from.max(self.given));
        if from < self.given
            && let Some(mark) = anchors.possible_mark_in(self.line, from..self.given)
        {
            return Some(mark);
        }
        if after_message < self.line.len() {
            anchors.wanted(self.line, after_message)
        } else {
            None
        }
    }

    fn at_mark(&mut self, mark: Marker) {
        self.taken = Taken::All;
        if self.is_continuation(mark) {
            self.peeler.sinks.blocks.unmarked(self.line, self.around);
            return self.claim(self.line.len());
        }
        let (from, depth) = (self.claimed, self.around.depth);
        let clues = self.peeler.clues(depth, self.around.layout);
        let quoted = clues.around_mark(&self.line[from..], mark.after(from));
        match quoted.filter(|_| depth < DEPTH) {
            Some(quoted) => self.at_quoted_mark(mark, quoted.behind(from)),
            None => self.at_bare_mark(mark),
        }
    }

    /// Whether the line goes on from a block's, and only happens to hold a marker.
    fn is_continuation(&self, mark: Marker) -> bool {
        let (blocks, prefix) = (&self.peeler.sinks.blocks, &self.line[..mark.start]);
        self.claimed == 0
            && blocks.is_listening()
            && self.around.depth == self.peeler.habits.route.len()
            && klog::headers(prefix).next().is_none()
            && blocks.is_continuation(mark.id, prefix, self.around)
    }

    fn at_quoted_mark(&mut self, mark: Marker, quoted: Quoted) {
        if self.is_inside_a_message(&quoted) {
            self.peeler.sinks.blocks.quoted(mark.id, self.around);
            return self.claim(quoted.range.end + 1);
        }
        self.peeler.habits.note_location(self.around.depth, &quoted.location);
        self.count_lines_to(quoted.range.start);
        self.peeler.open(self.line, &quoted, marker::OPENING, self.around);
        self.claim(quoted.range.end + 1);
        // A row may have a second column with the same text.
        if matches!(quoted.location, Location::Cell { .. })
            && let Some(next) = marker::find(self.line, self.claimed)
            && self.line[next.start..]
                .starts_with(&self.line[mark.start.min(quoted.range.end)..quoted.range.end])
        {
            self.claim(self.line.len());
        }
    }

    fn at_bare_mark(&mut self, mark: Marker) {
        self.peeler.habits.route.truncate(self.around.depth);
        let next_mark = marker::find(self.line, mark.end);
        if let Some(lines) = self.unfolded(mark, next_mark) {
            for line in lines.split_str("\n") {
                self.peeler.changed_line(line, self.around);
            }
            return self.claim(self.line.len());
        }
        let (line, from, layout) = (self.line, self.claimed, self.around.layout);
        let text = MarkedText { line, from, mark, next_mark, layout };
        let end = self.peeler.sinks.blocks.marked(text, self.around);
        self.claim(end);
        self.around.layout = Layout::Crowded;
    }

    /// The block's lines, if this line is all of them. Its id shows that: no client knows it.
    fn unfolded(&self, first: Marker, next: Option<Marker>) -> Option<Vec<u8>> {
        const MOST_FOREIGN_MARKS: usize = 128;
        if self.claimed > 0 || self.around.depth == DEPTH {
            return None;
        }
        let later = std::iter::successors(next, |mark| marker::find(self.line, mark.end));
        paste::unfold(self.line, later.take(MOST_FOREIGN_MARKS).find(|mark| mark.id == first.id)?)
    }

    fn at_message(&mut self, hit: Hit, anchor: usize) {
        let from = self.claimed.max(self.messages_from);
        let (rest, inside) = (&self.line[from..], hit.start - from);
        let clues = self.peeler.clues(self.around.depth, self.around.layout);
        let quoted = if from == 0 {
            clues.around_message(rest, inside)
        } else {
            clues.around_later_message(rest, inside)
        };
        let Some(quoted) = quoted else {
            let text = message::around(rest, inside);
            let prefix = if self.is_alone(&rest[..text.start]) { &rest[..text.start] } else { &[] };
            return self.give_message(anchor, from + text.start..from + text.end, prefix);
        };
        if let Some(object) = message::logged_object(rest, &quoted) {
            let prefix = if from == 0 { &rest[..object.start] } else { &[] };
            return self.give_message(anchor, from + object.start..from + object.end, prefix);
        }
        let quoted = quoted.behind(from);
        if quoted.is_client_text() || self.around.depth == DEPTH {
            self.messages_from = self.line.len().min(quoted.range.end + 1);
            return;
        }
        self.open(hit, &quoted);
        // A shipper may add the message's fields to its record, or a second copy of it.
        let after = &self.line[self.claimed..];
        self.messages_from = self.claimed + json::element_length(after).unwrap_or(after.len());
    }

    /// Whether the text before a message is its prefix, and not the end of other messages.
    fn is_alone(&self, before: &[u8]) -> bool {
        self.around.layout == Layout::Alone
            && self.taken == Taken::Nothing
            && klog::headers(before).next().is_none()
    }

    fn at_key(&mut self, hit: Hit, anchor: usize) {
        let object = self.object_around(hit);
        let before = &self.line[self.objects_from..object.start];
        let is_first = self.objects_from == 0;
        if klog::headers(before).next().is_none() {
            let after = &self.line[object.end..];
            let is_one_of_a_list = before.trim_ascii_end().ends_with(b"[") || !is_first;
            if is_one_of_a_list {
                let prefix = &self.line[..self.line.find_byte(b'{').unwrap_or(0)];
                self.give(anchor, object.clone(), prefix);
            } else if after.is_empty() {
                self.give(anchor, object.clone(), before);
            } else {
                self.give(anchor, object.clone(), &super::outside::beside(before, after));
            }
        }
        self.objects_from = object.end;
        self.claim(object.end);
    }

    /// As much of it as the line has.
    fn object_around(&self, key: Hit) -> Range<usize> {
        if self.objects_from == 0
            && let Some(start) = self.peeler.anchors.sole_object(self.line, key)
        {
            return start..self.line.trim_ascii_end().len();
        }
        let (from, quote) = (self.objects_from, key.start.saturating_sub(1).max(self.objects_from));
        let start = json::object_start(&self.line[from..], quote - from)
            .map_or(quote, |start| from + start);
        start..key.end.max(start + json::object_length(&self.line[start..]))
    }

    fn at_quoted_key(&mut self, hit: Hit) {
        let from = self.claimed;
        let clues = self.peeler.clues(self.around.depth, self.around.layout);
        let quoted = clues.around_quoted_key(&self.line[from..], hit.after(from)).behind(from);
        if self.is_inside_a_message(&quoted) || self.around.depth == DEPTH {
            self.claim(quoted.range.end + 1);
        } else {
            self.open(hit, &quoted);
        }
    }

    /// A klog message that quotes an anchor is about something else, a request for example.
    fn is_inside_a_message(&self, quoted: &Quoted) -> bool {
        let before = &self.line[self.claimed..quoted.range.start];
        let unquoted = &before[..before.find_byte(b'"').unwrap_or(before.len())];
        quoted.is_client_text() || klog::headers(unquoted).next().is_some()
    }

    /// Opens the quotes around a hit that is no marker.
    fn open(&mut self, hit: Hit, quoted: &Quoted) {
        self.count_lines_to(quoted.range.start);
        let (habits, mut around) = (&mut *self.peeler.habits, self.around);
        // The route is the block's for as long as more of its lines may come.
        if !self.peeler.sinks.blocks.is_listening() {
            habits.note_location(around.depth, &quoted.location);
        }
        if habits.route.get(around.depth) == Some(&quoted.location) {
            self.taken = Taken::All;
        } else if around.audience == Audience::Blocks {
            return self.claim(quoted.range.end + 1);
        } else {
            around.audience = Audience::Lines;
        }
        self.peeler.open(self.line, quoted, &self.line[hit.start..hit.end], around);
        self.claim(quoted.range.end + 1);
    }

    /// A marker inside the message must still be accounted for, so the text is not claimed.
    fn give_message(&mut self, anchor: usize, text: Range<usize>, prefix: &[u8]) {
        self.messages_from = text.end;
        self.given = text.end;
        self.taken = self.taken.max(Taken::Lines);
        self.give(anchor, text, prefix);
    }

    fn give(&mut self, anchor: usize, text: Range<usize>, prefix: &[u8]) {
        let Surroundings { log, position, audience, .. } = self.around;
        if audience == Audience::Blocks {
            return;
        }
        let envelope = self.around.envelope(prefix);
        (self.peeler.sinks.lines)(Line {
            selection: Selection::Anchor(anchor),
            text: &self.line[text],
            envelope: &envelope,
            log,
            position,
        });
    }

    fn count_lines_to(&mut self, index: usize) {
        if let Some(uncounted) = self.line.get(self.counted..index) {
            self.around = self.around.below(uncounted);
            self.counted = index;
        }
    }

    fn claim(&mut self, end: usize) {
        self.claimed = end.clamp(self.claimed, self.line.len());
        self.taken = self.taken.max(Taken::Lines);
    }
}
