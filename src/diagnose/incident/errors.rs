//! The errors that no row of the table knows: those that flood a log, and those that came with an incident.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Facts;
use crate::diagnose::track::TroubleTrack;
use crate::diagnose::{Citation, Name, Occurrence};
use crate::model::{Duration, Instant, Interval, SECOND, Service, Severity};

/// An error floods a log once it has come in so many seconds, with no long pause.
const FLOOD_SECONDS: u64 = 20;
/// Or once it has this many lines in a few minutes, however they are spread.
const FLOOD_LINES: u64 = 100;
/// Lasting trouble brings on only the errors that begin this near to its own start.
pub const ONSET: Duration = Duration::seconds(35);
/// Bounds the memory where a log has no end of different errors.
const MOST_ROWS: usize = 4096;
/// It came with an incident if it has this many lines, and this many times as many as before.
const SEVERAL: u64 = 3;
const GROWTH: f64 = 4.0;
const BASELINE: Duration = Duration::seconds(120);
const KEPT_WITH_AN_INCIDENT: usize = 8;

/// The lines that one process wrote from one place in its source.
#[derive(Clone, Debug)]
pub struct LoggedError {
    pub writer: Name,
    pub count: u64,
    pub interval: Interval,
    pub example: Citation,
    /// It flooded a log, or came with an incident. The others are counted in case they will.
    pub is_notable: bool,
    place: Box<str>,
    seconds: u64,
    severity: Severity,
    /// The controllers' errors are mostly about the workloads that they look after.
    is_a_servers: bool,
}

impl LoggedError {
    fn of(event: &Occurrence) -> Option<Self> {
        let (place, severity) = event.unknown_error()?;
        Some(Self {
            writer: event.writer,
            count: event.lines,
            interval: event.interval,
            example: event.citation.clone(),
            is_notable: false,
            place: place.into(),
            seconds: event.seconds,
            severity,
            is_a_servers: !matches!(event.service, Service::Other(_)) && !event.is_a_requests_error,
        })
    }

    fn absorb(&mut self, more: &Self) {
        self.is_notable |= more.is_notable;
        self.count += more.count;
        self.seconds += more.seconds;
        self.interval = self.interval.hull(more.interval);
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.writer == other.writer && self.place == other.place
    }

    /// A warning that floods a log is only listed, and so is an error that comes now and then.
    fn opens_an_incident(&self) -> bool {
        let is_dense = SECOND * 3 * self.count as i64 >= self.interval.length();
        self.is_a_servers
            && self.severity > Severity::Warning
            && self.seconds >= FLOOD_SECONDS
            && is_dense
    }
}

/// Each run of like errors among those that end within `time`.
fn runs(facts: &Facts<'_>, time: Interval) -> Vec<LoggedError> {
    let events = [facts.events, facts.request_errors]
        .into_iter()
        .flat_map(|events| starting_by(events, time));
    let counts = |it: &&Occurrence| it.interval.end > time.start && it.interval.end <= time.end;
    let mut by_place: BTreeMap<(Name, Box<str>), Vec<LoggedError>> = BTreeMap::new();
    for (event, error) in events.filter(counts).filter_map(|it| Some((it, LoggedError::of(it)?))) {
        if error.severity < Severity::Fatal && facts.history.is_of_a_start(event) {
            continue;
        }
        let runs = by_place.entry((error.writer, error.place.clone())).or_default();
        match runs.last_mut() {
            Some(run)
                if run.interval.padded(TroubleTrack::Errors.lull()).overlaps(error.interval) =>
            {
                run.absorb(&error)
            }
            _ => runs.push(error),
        }
    }
    by_place.into_values().flatten().collect()
}

/// Those that may end within `time`.
fn starting_by(events: &[Occurrence], time: Interval) -> &[Occurrence] {
    let from = |time: Instant| events.partition_point(|event| event.interval.start <= time);
    events.get(from(time.start - BASELINE)..from(time.end)).unwrap_or_default()
}

/// A flood may have begun before the turn.
fn recent_runs(facts: &Facts<'_>) -> Vec<LoggedError> {
    runs(facts, Interval::new(facts.turn.start - BASELINE, facts.turn.end))
}

/// Each run that ends in the turn.
pub fn of_the_turn(facts: &Facts<'_>) -> Vec<LoggedError> {
    let (mut recent, mut errors) = (BTreeMap::new(), runs(facts, facts.turn));
    for run in recent_runs(facts) {
        let (lines, seconds) = recent.entry((run.writer, run.place)).or_insert((0, 0));
        (*lines, *seconds) = (*lines + run.count, run.seconds.max(*seconds));
    }
    for error in &mut errors {
        let (lines, seconds) = recent[&(error.writer, error.place.clone())];
        error.is_notable = lines >= FLOOD_LINES || seconds >= FLOOD_SECONDS;
    }
    errors
}

/// The times of the floods that may open an incident, in the order of their starts.
pub fn dense_floods(facts: &Facts<'_>) -> Vec<Interval> {
    let floods = recent_runs(facts)
        .into_iter()
        .filter(|it| it.opens_an_incident() && facts.is_of_this_turn(it.interval));
    let mut times = Vec::from_iter(floods.map(|it| it.interval));
    times.sort_unstable();
    times
}

/// The notable ones are those that made it, or that began or surged with it.
pub fn of_an_incident(
    facts: &Facts<'_>,
    incident: Interval,
    track: TroubleTrack,
) -> Vec<LoggedError> {
    let during = incident.padded(SECOND).clipped_to(facts.turn);
    let (mut errors, before) = (Vec::new(), runs(facts, Interval::ending(during.start, BASELINE)));
    add_to(&mut errors, runs(facts, during));
    for error in &mut errors {
        let earlier: u64 = before.iter().filter(|it| it.is_like(error)).map(|it| it.count).sum();
        let has_surged =
            error.count as f64 >= GROWTH * earlier as f64 * during.length().ratio(BASELINE);
        let is_telling =
            error.severity == Severity::Fatal || (error.count >= SEVERAL && has_surged);
        error.is_notable = match track {
            TroubleTrack::Core => is_telling,
            TroubleTrack::Errors => error.opens_an_incident(),
            _ => is_telling && error.interval.start - incident.start <= ONSET,
        };
    }
    keep_the_worst(&mut errors);
    errors
}

/// The gravest and then the most frequent come first.
pub fn keep_the_worst(errors: &mut Vec<LoggedError>) {
    errors.sort_by_key(|it| Reverse((it.is_notable, it.severity, it.is_a_servers, it.count)));
    errors.truncate(KEPT_WITH_AN_INCIDENT);
}

/// Like errors become one row.
pub fn add_to(rows: &mut Vec<LoggedError>, more: Vec<LoggedError>) {
    for error in more {
        match rows.iter().rposition(|row| row.is_like(&error)) {
            Some(index) => rows[index].absorb(&error),
            None if rows.len() < MOST_ROWS => rows.push(error),
            None => {}
        }
    }
}
