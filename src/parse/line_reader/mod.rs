//! Reads each line by the table of sources, and notes who wrote it.

#[cfg(any(test, fuzzing))]
pub mod invariants;
mod labels;
mod load;
mod receipts;
mod stream;
#[cfg(test)]
pub mod tests;
mod undated;

pub use undated::Undated;

use self::stream::Streams;
use self::undated::Pending;
use super::demand::Demand;
use super::envelope::{Line, Selection};
use super::log_line::{LogLine, json_time, values_of};
use super::source::audit::{self, AuditEvent, Skip};
use super::source::request::LoggedRequest;
use super::source::table::{self, AKS_ROW, AUDIT_EVENT, GKE_ENTRY};
use super::source::{Statement, httplog};
use crate::model::{Body, Duration, EventKind, Load, RequestRecord, Written, program_length};
use crate::parse::source::{text, unknown};
use receipts::Receipts;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AuditCounts {
    /// The events that were handed in. Under [`Demand::Notable`], the search passes over most.
    pub events: u64,
    /// The events that are cut short, or lack what every event has.
    pub unreadable: u64,
}

impl std::ops::AddAssign for AuditCounts {
    fn add_assign(&mut self, more: Self) {
        self.events += more.events;
        self.unreadable += more.unreadable;
    }
}

pub struct LineReader {
    demand: Demand,
    streams: Streams,
    receipts: Receipts,
    pub pending: Pending,
    pub audit_counts: AuditCounts,
}

impl LineReader {
    pub fn new(demand: Demand) -> Self {
        let (streams, receipts, pending, audit_counts) = Default::default();
        Self { demand, streams, receipts, pending, audit_counts }
    }

    /// A second's load is added once its log is two seconds further on, or at its last line.
    pub fn read(&mut self, line: &Line<'_>) {
        match line.selection {
            AUDIT_EVENT => self.read_audit_event(line, audit::parse(line.text)),
            AKS_ROW => {
                if let Some((text, envelope)) = &audit::aks::event_of(line.text) {
                    let envelope = &[envelope, line.envelope].concat();
                    self.read_audit_event(&Line { text, envelope, ..*line }, audit::parse(text));
                }
            }
            GKE_ENTRY => {
                if let Some(text) = &audit::gke::event_of(line.text) {
                    let mut parsed = audit::parse(text);
                    parsed.iter_mut().for_each(|event| event.is_a_summary = true);
                    self.read_audit_event(&Line { text, ..*line }, parsed);
                }
            }
            Selection::Anchor(_) => self.read_message(line),
            Selection::First => self.read_edge(line),
            Selection::Last => {
                self.streams.flush(Some(line.log), &mut self.pending);
                self.read_edge(line);
            }
        }
    }

    /// Adds the load of the seconds that are still open.
    pub fn flush(&mut self) {
        self.streams.flush(None, &mut self.pending);
        self.receipts.release_all_but(0, &mut self.pending);
    }

    fn read_edge(&mut self, line: &Line<'_>) {
        let of_an_audit_event = time_at_the_edge(line, audit::WRITTEN_AT);
        let time = of_an_audit_event
            .or_else(|| self.streams.of(line, &mut self.pending).time_of(&LogLine::of(line)))
            .or_else(|| time_at_the_edge(line, "ts"))
            .or_else(|| line.stamp());
        // An audit log in which nothing is notable must still be known for one.
        let body = of_an_audit_event.map_or(Body::Edge, |_| Body::Load(Load::default()));
        if let Some(time) = time {
            self.pending.add(line, time, Statement::new(body));
        }
    }

    pub fn read_audit_event(&mut self, line: &Line<'_>, parsed: Result<AuditEvent<'_>, Skip>) {
        if !matches!(parsed, Err(Skip::Receipt)) {
            self.receipts.answer(line);
        }
        match parsed {
            Ok(event) => self.read_request(line, Written::Instant(event.end()), &event),
            Err(Skip::Receipt) if self.demand.counts_requests() => {
                self.receipts.hold(line, &mut self.pending)
            }
            Err(Skip::Receipt | Skip::Early) => {}
            Err(Skip::Unreadable) if audit::is_only_a_mention(line.text) => {
                return self.read_message(line);
            }
            Err(Skip::Unreadable) => self.audit_counts.unreadable += 1,
        }
        self.audit_counts.events += 1;
    }

    fn read_message(&mut self, line: &Line<'_>) {
        let logged = LogLine::of(line);
        if let Some(request) = httplog::parse(&logged) {
            if let Some(end) = logged.time.or_else(|| line.stamp()) {
                self.read_request(line, end, &request);
            }
            return;
        }
        let stream = self.streams.of(line, &mut self.pending);
        let time = stream.time_of(&logged);
        if time.is_some_and(|end| stream.is_known_to_repeat(&logged, end)) {
            return;
        }
        let Some(statement) = table::read(&logged, &mut stream.earlier) else {
            if self.demand.is_for_incidents()
                && logged.severity.is_some()
                && let Some((service, kind)) = unknown::kind(&logged, &line.emitter().service)
                && let Some(end) = time.or_else(|| line.stamp())
            {
                stream.tally(
                    line,
                    end,
                    kind,
                    |kind| unknown::statement(&logged, service, kind),
                    &mut self.pending,
                );
            }
            return;
        };
        if let Some(end) = end_of(&statement, time).or_else(|| line.stamp())
            && let Some(statement) = stream.admit(statement, &logged, end)
        {
            self.pending.add(line, end, statement);
        }
    }

    pub fn read_request(&mut self, line: &Line<'_>, end: Written, request: &impl LoggedRequest) {
        let (outline, pending) = (request.outline(), &mut self.pending);
        if self.demand.counts_requests() {
            let stream = self.streams.of(line, pending);
            stream.count(line, end, (request, &outline), self.demand.inquiry(), pending);
        }
        // A load balancer's probe may have no credentials at all, and asks for no resource.
        if outline.status == Some(401)
            && outline.path.starts_with(b"/api")
            && self.demand.is_for_incidents()
        {
            let client = text::name(&outline.user_agent[..program_length(&outline.user_agent)]);
            let kind = EventKind::Unauthorized { client, log: outline.log };
            self.streams.of(line, pending).tally(
                line,
                end,
                kind,
                |kind| Statement::event(kind, &outline.path),
                pending,
            );
        }
        let is_asked_for = self.demand.ids().iter().any(|wanted| wanted.matches(&outline.id));
        if (request.has_ended() && (is_asked_for || outline.is_notable()))
            || (is_asked_for && outline.is_refused_in_the_audit_log())
        {
            let identity = outline.identity(stream::on_a_scale(end));
            let record = RequestRecord { identity, ..request.record() };
            let statement = Statement::new(Body::Request(Box::new(record)));
            pending.add(line, end, Statement { length: outline.length, ..statement });
        }
    }
}

/// A log's first or last line may be one member of a record, or a whole array of records.
fn time_at_the_edge(line: &Line<'_>, key: &str) -> Option<Written> {
    // A number is known to be whole only by what follows it.
    let text = [line.text, b"\n"].concat();
    let mut times = values_of(&text, key).filter_map(json_time);
    if line.selection == Selection::Last { times.last() } else { times.next() }
}

/// A line may state when its work began, and how long that took by a clock that is never set. If
/// the host's clock jumped in between, only the time of the line itself is right.
fn end_of(statement: &Statement, logged: Option<Written>) -> Option<Written> {
    const LONGEST_DELAY: Duration = Duration::seconds(10);
    match (statement.end, logged) {
        (Some(Written::Instant(end)), Some(Written::Instant(line)))
            if (line - end).abs() > LONGEST_DELAY =>
        {
            logged
        }
        (stated, _) => stated.or(logged),
    }
}
