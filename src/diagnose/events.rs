//! What the logs say happened besides requests. A flood of like lines is kept as one.

use foldhash::HashMap;

use super::{Citation, Name, Names};
use crate::model::{
    Cause, Duration, Event, EventKind, Instant, Interest, Interval, Observation, Repetition,
    ServerError, Service, Trace,
};
use crate::parse::source;

/// Like lines with no more than this between them are one occurrence,
const PAUSE: Duration = Duration::seconds(2);
/// until it has lasted this long. So a long flood is cited near each thing that it explains.
const LONGEST_RUN: Duration = Duration::seconds(30);
/// gRPC dials again after two minutes at most.
const RECURRENCE: Duration = Duration::seconds(130);
const CHRONIC: Duration = Duration::seconds(300);

/// One line, or a run of like lines by one writer.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub kind: EventKind,
    pub service: Service,
    /// The server or the member.
    pub writer: Name,
    pub interval: Interval,
    pub lines: u64,
    /// The greatest length that a line states.
    pub longest: Duration,
    /// The line that states it, or else the first.
    pub citation: Citation,
    /// When such lines began to recur.
    since: Instant,
    /// It is from the status of a request, and not from a line of the server's own.
    pub(super) is_a_requests_error: bool,
}

impl Occurrence {
    /// Whether such lines have come for so long that they explain nothing new.
    pub(super) fn is_chronic(&self) -> bool {
        self.interval.start - self.since > CHRONIC
    }

    /// The webhook or plugin that it says has failed.
    pub(super) fn callee(&self) -> Option<Cause> {
        if let ServerError::Callee(cause) = self.kind.traits().error { Some(cause) } else { None }
    }

    /// The address of a datastore that could not be dialled. It is empty if the line has none.
    pub(super) fn failed_datastore(&self) -> Option<&str> {
        let EventKind::DialFailed { address } = &self.kind else { return None };
        let address = address.as_deref().unwrap_or_default();
        // Plugins, proxies and tracing collectors are dialled over gRPC too.
        let is_socket = address.starts_with(['/', '@']) || address.ends_with(".sock");
        let is_anothers = (is_socket && !address.contains("kine")) || address.ends_with(":4317");
        (self.service == Service::Apiserver && !is_anothers).then_some(address)
    }

    pub(super) fn is_a_servers_error(&self) -> bool {
        self.kind.traits().error != ServerError::No && !self.is_a_requests_error
    }

    fn goes_on_at(&self, line: Interval) -> bool {
        self.interval.padded(PAUSE).overlaps(line) && line.end - self.interval.start <= LONGEST_RUN
    }

    /// Whether a person would want it on a timeline.
    pub fn is_notable(&self) -> bool {
        self.kind.traits().interest != Interest::Bookkeeping
    }
}

#[derive(Default)]
pub struct EventLog {
    occurrences: Vec<Occurrence>,
    /// The latest occurrence of each kind that floods, by its writer.
    latest: HashMap<(Name, EventKind), usize>,
}

impl EventLog {
    pub fn add(&mut self, seen: &Observation, event: &Event, names: &mut Names) -> &mut Occurrence {
        self.add_line(
            seen,
            seen.true_interval(),
            without_particulars(&event.kind),
            &event.text,
            names,
        )
    }

    /// Adds what a request failed with, if that names what failed under the server.
    pub fn add_error_of(&mut self, trace: &Trace, names: &mut Names) {
        let message = trace.record().and_then(|record| record.message.as_deref());
        if let Some((message, kind)) = message.and_then(|it| Some((it, source::failure_in(it)?))) {
            let (seen, end) =
                (&trace.evidence[trace.spans[0].evidence], Interval::at(trace.interval().end));
            self.add_line(seen, end, kind, message, names).is_a_requests_error = true;
        }
    }

    fn add_line(
        &mut self,
        seen: &Observation,
        interval: Interval,
        kind: EventKind,
        message: &str,
        names: &mut Names,
    ) -> &mut Occurrence {
        let writer = names.intern(&seen.origin.server);
        let (file, line) = (&seen.origin.file, seen.position.line);
        let citation = || Citation { file: file.clone(), line, text: message.into() };
        let mut since = interval.start;
        if kind.traits().repetition != Repetition::Single {
            let next = self.occurrences.len();
            let latest = self.latest.entry((writer, kind.clone())).or_insert(next);
            match self.occurrences.get(*latest) {
                Some(run) if run.goes_on_at(interval) => {
                    let run = &mut self.occurrences[*latest];
                    run.interval = run.interval.hull(interval);
                    run.lines += 1;
                    if interval.length() > run.longest {
                        run.longest = interval.length();
                        run.citation = citation();
                    }
                    return run;
                }
                Some(run) if interval.start - run.interval.end <= RECURRENCE => since = run.since,
                _ => {}
            }
            *latest = next;
        }
        self.occurrences.push_mut(Occurrence {
            kind,
            service: seen.origin.emitter.service.clone(),
            writer,
            interval,
            lines: 1,
            longest: interval.length(),
            citation: citation(),
            since,
            is_a_requests_error: false,
        })
    }

    /// In the order of their starts.
    pub fn finish(mut self) -> Vec<Occurrence> {
        self.occurrences.sort_by_cached_key(|occurrence| occurrence.interval.start);
        self.occurrences
    }
}

/// Timeouts are alike, whichever request they are of.
fn without_particulars(kind: &EventKind) -> EventKind {
    match kind {
        EventKind::TimedOut { .. } => {
            EventKind::TimedOut { audit_id: None, method: String::new(), path: String::new() }
        }
        _ => kind.clone(),
    }
}
