//! What is remembered of one server's lines, apart from any others that are mixed with them.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::load::{self, Countable, LoadCounter};
use super::undated::{Pending, Undated};
use crate::model::time::parse;
use crate::model::{
    Body, CountedKind, DAY, Duration, Emitter, EventKind, ListedRequest, Log, MINUTE, Operation,
    Repetition, RequestLog, SECOND, UtcOffset, Written,
};
use crate::parse::envelope::Line;
use crate::parse::inquiry::{Inquiry, InquiryDetail};
use crate::parse::log_line::LogLine;
use crate::parse::shortlist::KnownFloor;
use crate::parse::source::limits::{LIST_ITEMS, STREAMS};
use crate::parse::source::request::{LoggedRequest, Outline};
use crate::parse::source::{EarlierLines, Statement};

/// Of a flood of one error, one line in this time is kept.
const FLOOD_STEP: Duration = Duration::millis(100);

/// The one that was used last comes last.
#[derive(Default)]
pub struct Streams(Vec<Stream>);

#[derive(Default)]
pub struct Stream {
    log: Arc<Log>,
    emitter: Emitter,
    label: Option<String>,
    /// A hash of those three.
    writer: u64,
    /// Nothing but its log names it.
    is_bare: bool,
    floor: KnownFloor,
    pub earlier: EarlierLines,
    /// Its own lines have klog's header, which states no zone.
    has_local_clock: bool,
    has_starts_of_watches: bool,
    defrag_began: Option<Written>,
    /// The step of time in which each kind of error was last kept.
    floods: Vec<(EventKind, Duration)>,
    /// By a hash of their words, the lines of those kinds that have been read, with each one's index there.
    flood_lines: HashMap<u64, usize>,
    seconds: Vec<OpenSecond>,
    /// The first line of each kind in this second, which counts the like lines after it.
    tallied: (Duration, Vec<Undated>),
    /// The end of the earliest request so far, on the scale of [`on_a_scale`].
    earliest_request: Option<Duration>,
}

/// A second whose requests are being counted.
struct OpenSecond {
    start: Written,
    tally: LoadCounter,
    /// It has the origin and the place of the first request, and gets the load at the end.
    observation: Undated,
}

impl Streams {
    #[inline]
    pub fn of(&mut self, line: &Line<'_>, out: &mut Pending) -> &mut Stream {
        // Nearly every line is of the same stream as the one before, and has no name around it.
        let goes_on =
            |last: &Stream| last.is_bare && Arc::ptr_eq(&last.log, line.log) && line.is_bare();
        if !self.0.last().is_some_and(goes_on) {
            self.move_to_the_end(line, out);
        }
        let last = self.0.len() - 1;
        &mut self.0[last]
    }

    fn move_to_the_end(&mut self, line: &Line<'_>, out: &mut Pending) {
        let (emitter, label) = (line.emitter(), line.stream_label());
        let known = self.0.iter().rposition(|stream| {
            stream.is_in(line.log) && stream.emitter == emitter && stream.label.as_deref() == label
        });
        let index = known.unwrap_or_else(|| {
            if self.0.len() == STREAMS {
                self.0.remove(0).flush(out);
            }
            let (log, label) = (line.log.clone(), label.map(Into::into));
            let writer = FixedState::default().hash_one((&log.family, &emitter, &label));
            let is_bare = label.is_none() && emitter == log.emitter;
            self.0.push(Stream { log, emitter, label, writer, is_bare, ..Stream::default() });
            self.0.len() - 1
        });
        self.0[index..].rotate_left(1);
    }

    /// Closes the seconds of one log, or of all.
    pub fn flush(&mut self, log: Option<&Arc<Log>>, out: &mut Pending) {
        for stream in &mut self.0 {
            if log.is_none_or(|log| stream.is_in(log)) {
                stream.flush(out);
            }
        }
    }
}

impl Stream {
    fn is_in(&self, log: &Arc<Log>) -> bool {
        Arc::ptr_eq(&self.log, log) || self.log.family == log.family
    }

    /// etcd's client states the zone that the lines around it leave in doubt. It must stay on their
    /// clock, or its lines would lie hours from them for as long as they are taken for UTC.
    pub fn time_of(&mut self, entry: &LogLine<'_>) -> Option<Written> {
        self.has_local_clock |= matches!(entry.time, Some(Written::Yearless(_)));
        if let Some(Written::Instant(instant)) = entry.time
            && self.has_local_clock
            && entry.file() == b"retry_interceptor.go"
            && let Some((local, _)) =
                entry.get("ts").and_then(|it| parse::leading_local_time(it.raw()))
            && local.in_zone(UtcOffset::UTC) != instant
        {
            return Some(Written::Local(local));
        }
        entry.time
    }

    /// The statement as earlier lines complete it, or nothing if it only repeats one.
    pub fn admit(
        &mut self,
        mut statement: Statement,
        line: &LogLine<'_>,
        end: Written,
    ) -> Option<Statement> {
        let Body::Event(event) = &statement.body else { return Some(statement) };
        match &event.kind {
            EventKind::DefragBegan => self.defrag_began = Some(end),
            // Text logs do not say how long it took.
            EventKind::Defragmented => {
                if let (Some(began), Duration::ZERO) = (self.defrag_began.take(), statement.length)
                {
                    statement.length = (on_a_scale(end) - on_a_scale(began)).or_zero();
                }
            }
            kind if kind.traits().repetition == Repetition::Floods && self.is_repeat(kind, end) => {
                // One with an end of its own rests on an earlier line too.
                let index = self.floods.iter().position(|(known, _)| known == kind);
                if let Some(index) = index.filter(|_| statement.end.is_none()) {
                    if self.flood_lines.len() == LIST_ITEMS {
                        self.flood_lines.clear();
                    }
                    self.flood_lines.insert(line.hash_of_its_words(), index);
                }
                return None;
            }
            _ => {}
        }
        Some(statement)
    }

    /// Whether it would not be admitted, going by an earlier line with the same words. It need not be read then.
    pub fn is_known_to_repeat(&self, line: &LogLine<'_>, end: Written) -> bool {
        let step = on_a_scale(end).floor(FLOOD_STEP);
        self.floods.iter().any(|&(_, last)| last == step)
            && self
                .flood_lines
                .get(&line.hash_of_its_words())
                .is_some_and(|&it| self.floods[it].1 == step)
    }

    fn is_repeat(&mut self, kind: &EventKind, written: Written) -> bool {
        let step = on_a_scale(written).floor(FLOOD_STEP);
        if let Some((_, last)) = self.floods.iter_mut().find(|(known, _)| known == kind) {
            return std::mem::replace(last, step) == step;
        }
        if self.floods.len() == LIST_ITEMS {
            self.floods.remove(0);
            self.flood_lines.clear();
        }
        self.floods.push((kind.clone(), step));
        false
    }

    /// Counts a line of this kind. Only the first in each second is read, with `read`.
    pub fn tally(
        &mut self,
        line: &Line<'_>,
        end: Written,
        kind: EventKind,
        read: impl FnOnce(EventKind) -> Statement,
        out: &mut Pending,
    ) {
        let (second, lines) = &mut self.tallied;
        let now = on_a_scale(end).floor(SECOND);
        if std::mem::replace(second, now) != now || lines.len() == LIST_ITEMS {
            out.lines.append(lines);
        }
        let mut events = lines.iter_mut().filter_map(|it| {
            if let Body::Event(event) = &mut it.body { Some(event) } else { None }
        });
        match events.find(|event| event.kind == kind) {
            Some(event) => event.lines = event.lines.saturating_add(1),
            None => lines.push(out.attribute(line, end, read(kind))),
        }
    }

    /// Adds a request to the load.
    pub fn count(
        &mut self,
        line: &Line<'_>,
        end: Written,
        (logged, outline): (&impl LoggedRequest, &Outline<'_>),
        inquiry: Option<&Inquiry>,
        out: &mut Pending,
    ) {
        self.count_initial_list(line, end, (logged, outline), out);
        let (kind, is_refused) = (load::kind_of(outline), outline.is_refused_in_the_audit_log());
        let is_stream = kind.is_stream();
        if outline.status == Some(401) && !is_stream {
            self.tally_at(line, end, outline.log, out).load.unauthenticated += 1;
        }
        if !(logged.has_ended() || is_refused) || ((is_stream || is_refused) && inquiry.is_none()) {
            return;
        }
        let detail = inquiry.filter(|it| it.wants(line.text, outline, logged)).map(|it| &it.detail);
        let (writer, mut floor) = (self.writer ^ outline.log as u64, self.floor);
        let request = Countable { logged, outline, end: on_a_scale(end), kind, detail };
        let counted = self.tally_at(line, end, outline.log, out).add(request);
        if let Some(InquiryDetail::Record(shortlist)) = detail {
            // A notable request reaches the search through the correlator, with all that joins it.
            counted.is_wanted = !(outline.is_notable() && logged.has_ended());
            if counted.is_wanted && shortlist.admits(counted, on_a_scale(end), writer, &mut floor) {
                let (position, record) = (line.position, logged.record());
                counted.listing = Some(Box::new(ListedRequest { position, record }));
            }
            self.floor = floor;
        }
    }

    /// The start of an informer's watch counts as a list.
    fn count_initial_list(
        &mut self,
        line: &Line<'_>,
        end: Written,
        (logged, outline): (&impl LoggedRequest, &Outline<'_>),
        out: &mut Pending,
    ) {
        let earliest = *self
            .earliest_request
            .insert(on_a_scale(end).min(self.earliest_request.unwrap_or(Duration::MAX)));
        if outline.operation != Operation::Watch {
            return;
        }
        self.has_starts_of_watches |= logged.initial_list().is_some();
        // A policy may leave out the start. A watch that ended so soon did little more than list.
        let is_a_brief_one = || {
            outline.length <= MINUTE && !self.has_starts_of_watches && logged.ends_a_watch_list()
        };
        let Some(length) =
            logged.initial_list().or_else(|| is_a_brief_one().then_some(outline.length))
        else {
            return;
        };
        let end = shifted(end, length - outline.length);
        // Before the log begins, this would be the only request that is known.
        if on_a_scale(end) >= earliest && !outline.is_refused_in_the_audit_log() {
            let outline = &Outline { operation: Operation::List, length, ..logged.outline() };
            let (kind, detail) = (CountedKind::InitialList, None);
            let list = Countable { logged, outline, end: on_a_scale(end), kind, detail };
            self.tally_at(line, end, outline.log, out).add(list);
        }
    }

    /// Lines come a little out of order, so a second stays open while its neighbours are written.
    fn tally_at(
        &mut self,
        line: &Line<'_>,
        end: Written,
        kind: RequestLog,
        out: &mut Pending,
    ) -> &mut LoadCounter {
        let start = shifted(end, -on_a_scale(end).rem_euclid(SECOND));
        // One file may hold both kinds of line, each with a clock of its own.
        let is_it = |second: &OpenSecond| {
            second.start == start && second.tally.load.log == kind && !second.tally.is_full()
        };
        if let Some(index) = self.seconds.iter().position(is_it) {
            return &mut self.seconds[index].tally;
        }
        let is_over = |second: &mut OpenSecond| {
            let is_far = (on_a_scale(second.start) - on_a_scale(start)).abs() > SECOND;
            second.tally.is_full() || (second.tally.load.log == kind && is_far)
        };
        for second in self.seconds.extract_if(.., is_over) {
            second.close(out);
        }
        let statement = Statement::new(Body::Edge).lasting(SECOND);
        let observation = out.attribute(line, shifted(start, SECOND), statement);
        &mut self
            .seconds
            .push_mut(OpenSecond { start, tally: LoadCounter::new(kind), observation })
            .tally
    }

    fn flush(&mut self, out: &mut Pending) {
        out.lines.append(&mut self.tallied.1);
        for second in self.seconds.drain(..) {
            second.close(out);
        }
    }
}

impl OpenSecond {
    fn close(self, out: &mut Pending) {
        out.lines.push(Undated { body: Body::Load(self.tally.finish()), ..self.observation });
    }
}

/// For comparing two times of one log that are close. A month with no year is taken at its longest.
pub fn on_a_scale(written: Written) -> Duration {
    match written {
        Written::Instant(instant) => Duration::from_nanos(instant.unix_nanos()),
        Written::Local(local) => on_a_scale(Written::Instant(local.in_zone(UtcOffset::UTC))),
        Written::Yearless(time) => {
            DAY * (i64::from(time.month) * 31 + i64::from(time.day)) + time.time_of_day
        }
    }
}

fn shifted(written: Written, shift: Duration) -> Written {
    match written {
        Written::Instant(instant) => Written::Instant(instant + shift),
        Written::Local(local) => Written::Local(local + shift),
        Written::Yearless(mut time) => {
            time.time_of_day += shift;
            Written::Yearless(time)
        }
    }
}
