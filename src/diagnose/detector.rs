//! Finds incidents in a stream of findings. It holds only the last few minutes, however long the logs are.
//!
//! Every few minutes of the logs' time it settles all up to some calm moment, and hands that out.
//! Trouble that has no such moment comes out in pieces, which share an incident's number.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::calls::CallMaker;
use super::clients::Namesakes;
use super::etcd::EtcdLog;
use super::events::EventLog;
use super::history::History;
use super::incident::{self, Facts, Numbering};
use super::leases::LeaseLog;
use super::load::LoadLog;
use super::siding::Siding;
use super::{Call, Incident, Lease, LoggedError, Names, Occurrence, StartUp, Work};
#[cfg(feature = "cli")]
use crate::model::Times;
use crate::model::{
    Body, Bystander, Duration, Finding, Instant, Interval, Layer, LogKind, NANOSECOND, Observation,
    Request, Slack, Subject, Trace, UsedLog,
};

/// A request is handed out up to two minutes after it began, so what is newer may still grow.
const HORIZON: Duration = Duration::seconds(130);
const STEP: Duration = Duration::seconds(300);
/// The load, the errors and the leases of an incident are compared with those of this long before it.
const LOOK_BACK: Duration = Duration::seconds(135);
/// No request that is further than this from an incident bears on it. One may take a minute.
pub const REACH: Duration = Duration::seconds(200);
/// With so many more calls than at the last turn, the next comes early and waits for no calm.
const MOST_NEW_CALLS: usize = 100_000;

/// What will not change any more.
#[derive(Default)]
pub struct Settled {
    pub incidents: Vec<Incident>,
    /// Each has the number of its incident.
    pub calls: Vec<Call>,
    pub events: Vec<Occurrence>,
    pub errors: Vec<LoggedError>,
    pub renewals: Vec<Lease>,
    /// The times in which trouble went on for over a minute.
    pub long_spells: Vec<Interval>,
}

/// What would come out if the logs ended here. It may still change.
#[cfg(feature = "cli")]
pub struct Outlook {
    pub incidents: Vec<Incident>,
    pub renewals: Vec<Lease>,
    /// The times in which a turn would cut new trouble in two, even such as is no incident yet.
    pub new_trouble: Times,
}

/// What a detector needs in order to go on where another stopped. `tail` saves it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DetectorMemory {
    /// All that ended by then has been handed out.
    pub settled: Instant,
    numbering: Numbering,
}

impl Default for DetectorMemory {
    fn default() -> Self {
        Self { settled: Instant::MIN, numbering: Numbering::default() }
    }
}

/// What is wanted of a trace. Every trace helps to explain the others.
#[derive(Clone, Copy)]
pub struct Marks {
    /// It counts in the figures.
    pub is_selected: bool,
    /// It is shown or sent.
    pub is_watched: bool,
}

/// What the detector took a finding for.
pub enum Intake {
    /// It is no trace of a server's own work, or is from a log that decides nothing.
    Context,
    StartUpPoll,
    Stream,
    Call,
    /// It decides nothing, so the detector does not keep it.
    OtherProgram(Box<Call>),
}

/// Call [`advance`](Self::advance) after each finding that is added, and [`finish`](Self::finish) at the end.
pub struct Detector {
    pub names: Names,
    pub logs: Vec<UsedLog>,
    /// The servers that decide nothing, where that was not known as their lines were read.
    pub bystanders: Vec<Arc<str>>,
    /// How long the holders of leases may take to renew them, if the user knows.
    renew_deadline: Option<Duration>,
    window: FactWindow,
    maker: CallMaker,
    pub namesakes: Namesakes,
    start_up: StartUp,
    pub memory: DetectorMemory,
    /// The calls that ended by then were counted by an earlier run.
    resumed_at: Instant,
    /// The time of the logs at the last turn, and the calls that were left then.
    last_turn: Option<(Instant, usize)>,
}

#[derive(Default)]
struct FactWindow {
    calls: Vec<Call>,
    calls_aside: Siding<Call>,
    events: EventLog,
    request_errors: EventLog,
    etcd: EtcdLog,
    load: LoadLog,
    leases: LeaseLog,
}

impl Detector {
    pub fn new(logs: Vec<UsedLog>, renew_deadline: Option<Duration>) -> Self {
        Self { logs, renew_deadline, ..Self::resume(DetectorMemory::default()) }
    }

    /// It must be given the findings again from [`needs_all_from`](Self::needs_all_from) on.
    pub fn resume(memory: DetectorMemory) -> Self {
        let (names, logs, renew_deadline, window, maker, namesakes, start_up, last_turn) =
            Default::default();
        Self {
            names,
            logs,
            bystanders: Vec::new(),
            renew_deadline,
            window,
            maker,
            namesakes,
            start_up,
            resumed_at: memory.settled,
            memory,
            last_turn,
        }
    }

    /// What is earlier bears on no incident that is still to come.
    pub fn needs_all_from(&self) -> Instant {
        self.memory.settled - LOOK_BACK
    }

    pub fn add(&mut self, finding: &Finding, marks: Marks) -> Intake {
        self.names.now = self.names.now.max(finding.end());
        match finding {
            Finding::Trace(trace) => return self.add_trace(trace, marks),
            Finding::Context(seen) if seen.bears_on_the_control_plane() => self.add_context(seen),
            Finding::Context(_) | Finding::Unremarkable(_) => {}
        }
        Intake::Context
    }

    fn add_context(&mut self, seen: &Observation) {
        self.start_up.note(seen);
        let (window, names) = (&mut self.window, &mut self.names);
        match &seen.body {
            Body::Event(event) => {
                window.etcd.add_event(seen, event, names);
                window.events.add(seen, event, names);
            }
            Body::Load(load) => window.load.add(seen, load, names),
            _ => {}
        }
    }

    fn add_trace(&mut self, trace: &Trace, marks: Marks) -> Intake {
        if trace.origin().bystander.is_some_and(|why| why != Bystander::AddOn) {
            return Intake::Context;
        }
        self.add_etcds_side(trace, marks);
        let request = trace.request();
        if trace.subject == Subject::Etcd {
            Intake::Context
        } else if self.start_up.explains(trace) {
            Intake::StartUpPoll
        } else if request.map_or(trace.subject == Subject::Watch, |it| it.is_stream()) {
            Intake::Stream
        } else {
            self.add_call(trace, request.as_ref(), marks)
        }
    }

    fn add_etcds_side(&mut self, trace: &Trace, marks: Marks) {
        let span_of = |evidence: usize| {
            let span = trace.spans.iter().find(|span| span.evidence == evidence);
            span.filter(|_| marks.is_watched).map(|span| trace.address_of(span))
        };
        for (index, seen) in trace.evidence.iter().enumerate() {
            if let Some(call) = seen.etcd_call().filter(|_| seen.bears_on_the_control_plane()) {
                let record = self.window.etcd.add_call(seen, call, &mut self.names);
                record.is_joined = trace.subject != Subject::Etcd;
                record.span = record.is_quoted().then(|| span_of(index)).flatten();
            }
        }
        if trace.spans[0].layer == Layer::EtcdEvent
            && let Some(span) = span_of(0)
        {
            self.window.events.note_span(&trace.evidence[0], span);
        }
    }

    fn add_call(&mut self, trace: &Trace, request: Option<&Request<'_>>, marks: Marks) -> Intake {
        let (window, names) = (&mut self.window, &mut self.names);
        let mut call = self.maker.call(trace, request, names);
        (call.is_selected, call.is_watched) = (marks.is_selected, marks.is_watched);
        if call.work == Work::OtherProgram {
            return Intake::OtherProgram(call.into());
        }
        if let Some(request) = request.filter(|_| !call.is_unfinished) {
            window.leases.add(&call, request, trace, names);
            if call.has_failed {
                window.request_errors.add_error_of(trace, names);
            }
        }
        self.namesakes.note(&call, names);
        if call.interval.end > self.resumed_at {
            window.calls.push(call);
        }
        Intake::Call
    }

    /// The logs have got as far as `now`.
    pub fn advance(&mut self, now: Instant) -> Option<Settled> {
        let patience = self.patience_of_a_turn_at(now)?;
        // Turns keep to one grid, whichever quick requests were read.
        let late = self.last_turn.map_or(Duration::ZERO, |(last, _)| (now - last).rem_euclid(STEP));
        let now = if patience.is_positive() { now - late } else { now };
        let settled = self.settle(now - HORIZON, patience);
        self.last_turn = Some((now, self.window.calls.len()));
        Some(settled)
    }

    /// Nothing if no turn is due.
    pub fn patience_of_a_turn_at(&mut self, now: Instant) -> Option<Duration> {
        let (last, left) = *self.last_turn.get_or_insert((now, 0));
        let is_crowded = self.window.calls.len() > left + MOST_NEW_CALLS;
        if is_crowded { Some(Duration::ZERO) } else { (now - last >= STEP).then_some(STEP) }
    }

    /// The numbers of those that a later piece may be added to.
    pub fn unfinished_incidents(&self) -> Vec<u32> {
        self.memory.numbering.latest().collect()
    }

    pub fn finish(&mut self) -> Settled {
        self.settle(Instant::MAX, Duration::ZERO)
    }

    #[cfg(feature = "cli")]
    pub fn outlook(&mut self) -> Outlook {
        let mut numbering = self.memory.numbering.clone();
        self.with_facts(Instant::MAX, |facts, _| {
            let new_trouble = incident::new_trouble(facts, &numbering);
            let found = incident::find(facts, Duration::ZERO, &mut numbering).incidents;
            let renewals = facts.renewals.iter().filter(|it| facts.is_of_this_turn(it.renewal));
            Outlook {
                incidents: found.into_iter().map(|(incident, _)| incident).collect(),
                renewals: renewals.cloned().collect(),
                new_trouble,
            }
        })
    }

    /// For a user that keeps nothing of what was handed out. Its memory is then bounded for ever.
    #[cfg(feature = "cli")]
    pub fn forget_old_names(&mut self) {
        self.names.forget_unused_since(self.needs_all_from() - HORIZON);
        self.namesakes.drop_the_forgotten(&self.names);
    }

    /// How many calls, and records of etcd's, it has memory for.
    #[cfg(test)]
    pub fn room(&self) -> usize {
        self.window.calls.capacity() + self.window.etcd.records.capacity()
    }

    /// For when the logs have long been silent, and all their incidents are handed out.
    #[cfg(feature = "cli")]
    pub fn forget_all_so_far(&mut self) {
        self.forget_facts_before(self.names.now + HORIZON);
    }

    /// Up to `limit`, or to a calm moment at most `patience` before it.
    pub fn settle(&mut self, limit: Instant, patience: Duration) -> Settled {
        let (found, events, renewals) = self.with_facts(limit, |facts, numbering| {
            let found = incident::find(facts, patience, numbering);
            let facts = Facts { turn: Interval::new(facts.turn.start, found.until), ..*facts };
            let events = facts
                .events
                .iter()
                .filter(|it| it.is_notable() && facts.is_of_this_turn(it.interval));
            let renewals = facts.renewals.iter().filter(|it| facts.is_of_this_turn(it.renewal));
            (found, events.cloned().collect(), renewals.cloned().collect())
        });
        let (calls, mut incidents) = (&mut self.window.calls, Vec::new());
        for (incident, its_calls) in found.incidents {
            for index in its_calls {
                calls[index as usize].incident = Some(incident.number);
            }
            incidents.push(incident);
        }
        let calls =
            calls.drain(..calls.partition_point(|it| it.interval.end <= found.until)).collect();
        self.memory.settled = found.until;
        self.forget_facts_before(self.needs_all_from());
        let (errors, long_spells) = (found.errors, found.long_spells);
        Settled { incidents, calls, events, errors, renewals, long_spells }
    }

    /// The facts of a turn that ends at `limit`.
    fn with_facts<T>(
        &mut self,
        limit: Instant,
        take: impl FnOnce(&Facts<'_>, &mut Numbering) -> T,
    ) -> T {
        let (window, names, settled) = (&mut self.window, &mut self.names, self.memory.settled);
        let bystanders = Vec::from_iter(self.bystanders.iter().map(|name| names.intern(name)));
        // What is settled stays so.
        window.calls_aside.forget_before(settled + NANOSECOND);
        window.calls_aside.sort_out(&mut window.calls, &bystanders);
        window.calls.sort_by_cached_key(|call| call.interval.end);
        self.namesakes.tell_apart(&mut window.calls, names);
        window.etcd.sort(&bystanders);
        let events = window.events.sorted(&bystanders);
        let request_errors = window.request_errors.sorted(&bystanders);
        let renewals = window.leases.renewals(self.renew_deadline, events, names);
        let history = History::new(events, &self.logs, names);
        let mut apiservers =
            self.logs.iter().filter(|log| log.kind == LogKind::Apiserver).map(|log| &log.name);
        let only_apiserver = apiservers.next().filter(|first| apiservers.all(|it| it == *first));
        let facts = Facts {
            only_apiserver: only_apiserver.map(|name| names.intern(name)),
            turn: Interval::new(settled, limit.max(settled)),
            logs: &self.logs,
            names,
            calls: &window.calls,
            events,
            request_errors,
            etcd: &window.etcd,
            history: &history,
            load: &window.load,
            renewals: &renewals,
        };
        take(&facts, &mut self.memory.numbering)
    }

    fn forget_facts_before(&mut self, time: Instant) {
        let window = &mut self.window;
        window.calls.retain(|call| call.interval.end >= time);
        window.calls.release_slack();
        window.calls_aside.forget_before(time);
        window.events.forget_before(time);
        window.request_errors.forget_before(time);
        window.etcd.forget_before(time);
        window.load.forget_before(time);
        window.leases.forget_before(time);
        self.maker.quotes.forget_before(time);
    }
}
