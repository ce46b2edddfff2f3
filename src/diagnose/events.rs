//! What the logs say happened besides requests. A flood of like lines is kept as one.

use foldhash::HashMap;

use super::siding::{Fact, Siding};
use super::track::TroubleTrack;
use super::{Citation, Name, Names};
use crate::model::{
    Cause, Duration, ErrorDetail, Event, EventKind, HOUR, Instant, Interest, Interval, Observation,
    Reason, Repetition, SECOND, ServerError, Service, Severity, Slack, SpanAddress, Trace,
    is_a_datastores,
};
use crate::parse::source;
use foldhash::HashSet;

/// Like lines with no more than this between them are one occurrence,
const PAUSE: Duration = Duration::seconds(2);
/// until it has lasted this long. So a long flood is cited near each thing that it explains.
pub const LONGEST_RUN: Duration = Duration::seconds(30);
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
    /// In how many different seconds they were written, where lines are counted by the second.
    pub(super) seconds: u64,
    pub(super) track: TroubleTrack,
    pub(super) detail: Option<ErrorDetail>,
    /// The greatest length that a line states.
    pub longest: Duration,
    /// The line that states it, or else the first.
    pub citation: Citation,
    /// When such lines began to recur.
    pub(super) since: Instant,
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
        (self.service == Service::Apiserver && is_a_datastores(address)).then_some(address)
    }

    pub(super) fn is_a_kill_of_an_apiserver(&self) -> bool {
        matches!(&self.kind, EventKind::Fault { reason: Reason::OutOfMemory, subject: Some(process) } if process == "kube-apiserver" || process.starts_with("k3s"))
    }

    pub(super) fn is_a_servers_error(&self) -> bool {
        self.kind.traits().error != ServerError::No && !self.is_a_requests_error
    }

    fn goes_on_at(&self, line: Interval) -> bool {
        self.interval.padded(PAUSE).overlaps(line) && line.end - self.interval.start <= LONGEST_RUN
    }

    pub(super) fn unknown_error(&self) -> Option<(&str, Severity)> {
        if let EventKind::UnknownError { place, severity } = &self.kind {
            Some((place, *severity))
        } else {
            None
        }
    }

    pub(super) fn is_an_unknown_fatal_error(&self) -> bool {
        matches!(self.unknown_error(), Some((_, Severity::Fatal)))
    }

    /// Whether a person would want it on a timeline.
    pub fn is_notable(&self) -> bool {
        self.kind.traits().interest != Interest::Bookkeeping
    }
}

impl Fact for Occurrence {
    fn witness(&self) -> Option<Name> {
        Some(self.writer)
    }

    fn end(&self) -> Instant {
        self.interval.end
    }
}

#[derive(Default)]
pub struct EventLog {
    occurrences: Vec<Occurrence>,
    aside: Siding<Occurrence>,
    /// The latest occurrence of each kind that floods, by its writer.
    latest: HashMap<(Name, EventKind), usize>,
    /// The number and the time of the last line that was made a span.
    last_span: Option<((u64, Instant), SpanAddress)>,
}

impl EventLog {
    /// The span of an event comes just before the event itself.
    pub fn note_span(&mut self, seen: &Observation, span: SpanAddress) {
        self.last_span = Some(((seen.position.line, seen.interval.end), span));
    }

    pub fn add(&mut self, seen: &Observation, event: &Event, names: &mut Names) {
        self.add_line(seen, seen.true_interval(), event, names);
    }

    /// Adds what a request failed with: what failed under the server or, failing that, its mere words.
    pub fn add_error_of(&mut self, trace: &Trace, names: &mut Names) {
        let Some(message) = trace.record().and_then(|record| record.message.as_deref()) else {
            return;
        };
        let unknown =
            || EventKind::UnknownError { place: fixed_words(message), severity: Severity::Error };
        let kind = source::failure_in(message).unwrap_or_else(unknown);
        let event = Event { detail: ErrorDetail::of(message), ..Event::new(kind, message.into()) };
        let (seen, end) =
            (&trace.evidence[trace.spans[0].evidence], Interval::at(trace.interval().end));
        self.add_line(seen, end, &event, names).is_a_requests_error = true;
    }

    fn add_line(
        &mut self,
        seen: &Observation,
        interval: Interval,
        event: &Event,
        names: &mut Names,
    ) -> &mut Occurrence {
        let (writer, kind) = (names.intern(&seen.origin.server), without_particulars(&event.kind));
        let (file, line) = (&seen.origin.file, seen.position.line);
        let span = self.last_span.filter(|&(its, _)| its == (line, seen.interval.end));
        let citation = || Citation {
            file: file.clone(),
            line,
            text: event.text.as_str().into(),
            time: interval.end,
            writer: Some(writer),
            span: span.map(|(_, span)| span),
        };
        let mut since = interval.start;
        if kind.traits().repetition != Repetition::Single {
            let next = self.occurrences.len();
            let latest = self.latest.entry((writer, kind.clone())).or_insert(next);
            match self.occurrences.get(*latest) {
                Some(run) if run.goes_on_at(interval) => {
                    let run = &mut self.occurrences[*latest];
                    run.seconds +=
                        u64::from(interval.end.floor(SECOND) > run.interval.end.floor(SECOND));
                    run.interval = run.interval.hull(interval);
                    run.lines += u64::from(event.lines);
                    // The line that is cited must have the words that the run is said to have.
                    let is_longest = interval.length() > run.longest;
                    if (is_longest && event.detail == run.detail)
                        || (run.detail.is_none() && event.detail.is_some())
                    {
                        (run.citation, run.detail) = (citation(), event.detail);
                    }
                    run.longest = run.longest.max(interval.length());
                    return run;
                }
                Some(run) if interval.start - run.interval.end <= RECURRENCE => since = run.since,
                _ => {}
            }
            *latest = next;
        }
        self.occurrences.push_mut(Occurrence {
            track: TroubleTrack::of_event(&kind, names),
            kind,
            service: seen.origin.emitter.service.clone(),
            writer,
            interval,
            lines: event.lines.into(),
            seconds: 1,
            detail: event.detail,
            longest: interval.length(),
            citation: citation(),
            since,
            is_a_requests_error: false,
        })
    }

    /// In the order of their starts, and without those of the `bystanders`.
    pub fn sorted(&mut self, bystanders: &[Name]) -> &[Occurrence] {
        self.aside.sort_out(&mut self.occurrences, bystanders);
        self.occurrences.sort_by_cached_key(|occurrence| occurrence.interval.start);
        self.find_the_latest();
        &self.occurrences
    }

    /// It keeps what shows how each process stands: the last hour of its life, and its last line of each kind.
    pub fn forget_before(&mut self, time: Instant) {
        let mut later_kinds = HashSet::default();
        self.occurrences.reverse();
        self.occurrences.retain(|it| {
            let is_last = later_kinds.insert((it.writer, std::mem::discriminant(&it.kind)));
            let is_of_its_life =
                it.kind.traits().repetition == Repetition::Single && it.interval.end >= time - HOUR;
            it.interval.end >= time || is_of_its_life || is_last
        });
        self.occurrences.reverse();
        self.occurrences.release_slack();
        self.aside.forget_before(time);
        self.find_the_latest();
    }

    fn find_the_latest(&mut self) {
        let runs = self
            .occurrences
            .iter()
            .enumerate()
            .filter(|(_, it)| it.kind.traits().repetition != Repetition::Single);
        self.latest = runs.map(|(index, run)| ((run.writer, run.kind.clone()), index)).collect();
    }
}

/// The first words of a message, less any that may differ from one request to the next.
fn fixed_words(message: &str) -> String {
    const WORDS: usize = 12;
    let is_fixed =
        |word: &&str| word.chars().all(|it| it.is_ascii_alphabetic() || ",:;()".contains(it));
    Vec::from_iter(message.split(' ').take(WORDS).filter(is_fixed)).join(" ")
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
