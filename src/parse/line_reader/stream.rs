//! What is remembered of one server's lines, apart from any others that are mixed with them.

use std::sync::Arc;

use super::load::LoadCounter;
use super::undated::{Pending, Undated};
use crate::model::time::parse;
use crate::model::{
    Body, DAY, Duration, Emitter, EventKind, Log, MINUTE, Operation, Repetition, RequestLog,
    SECOND, UtcOffset, Written,
};
use crate::parse::envelope::Line;
use crate::parse::log_line::LogLine;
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
    pub earlier: EarlierLines,
    /// Its own lines have klog's header, which states no zone.
    has_local_clock: bool,
    has_starts_of_watches: bool,
    defrag_began: Option<Written>,
    /// The step of time in which each kind of error was last kept.
    floods: Vec<(EventKind, Duration)>,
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
    pub fn of(&mut self, line: &Line<'_>, out: &mut Pending) -> &mut Stream {
        let (emitter, label) = (line.emitter(), line.stream_label());
        let known = self.0.iter().rposition(|stream| {
            stream.is_in(line.log) && stream.emitter == emitter && stream.label.as_deref() == label
        });
        let index = known.unwrap_or_else(|| {
            if self.0.len() == STREAMS {
                self.0.remove(0).flush(out);
            }
            let (log, label) = (line.log.clone(), label.map(Into::into));
            self.0.push(Stream { log, emitter, label, ..Stream::default() });
            self.0.len() - 1
        });
        self.0[index..].rotate_left(1);
        let last = self.0.len() - 1;
        &mut self.0[last]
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
    pub fn admit(&mut self, mut statement: Statement, end: Written) -> Option<Statement> {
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
                return None;
            }
            _ => {}
        }
        Some(statement)
    }

    fn is_repeat(&mut self, kind: &EventKind, written: Written) -> bool {
        let step = on_a_scale(written).floor(FLOOD_STEP);
        if let Some((_, last)) = self.floods.iter_mut().find(|(known, _)| known == kind) {
            return std::mem::replace(last, step) == step;
        }
        if self.floods.len() == LIST_ITEMS {
            self.floods.remove(0);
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

    /// Adds a request to the load, unless it is a stream.
    pub fn count(
        &mut self,
        line: &Line<'_>,
        end: Written,
        outline: &Outline<'_>,
        request: &impl LoggedRequest,
        out: &mut Pending,
    ) {
        let earliest = self.earliest_request.get_or_insert(Duration::MAX);
        *earliest = on_a_scale(end).min(*earliest);
        self.has_starts_of_watches |= request.initial_list().is_some();
        // A policy may leave out the start. A watch that ended so soon did little more than list.
        let is_a_brief_one = || {
            outline.operation == Operation::Watch
                && outline.length <= MINUTE
                && !self.has_starts_of_watches
                && request.ends_a_watch_list()
        };
        if let Some(length) =
            request.initial_list().or_else(|| is_a_brief_one().then_some(outline.length))
        {
            let end = shifted(end, length - outline.length);
            // Before the log begins, this would be the only request that is known.
            if on_a_scale(end) >= *earliest {
                let list = Outline { operation: Operation::List, length, ..request.outline() };
                self.tally_at(line, end, list.log, out).add(&list, on_a_scale(end), request);
            }
        } else if !outline.is_stream() {
            self.tally_at(line, end, outline.log, out).add(outline, on_a_scale(end), request);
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
        out.lines.push(Undated { body: Body::Load(self.tally.load), ..self.observation });
    }
}

/// For comparing two times of one log that are close. A month with no year is taken at its longest.
fn on_a_scale(written: Written) -> Duration {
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
