//! Finds incidents in a stream of findings. It holds only the last few minutes, however long the logs are.
//!
//! Every few minutes of the logs' time it settles all up to some calm moment, and hands that out.
//! Trouble that has no such moment comes out in pieces, which share an incident's number.

use super::calls::CallMaker;
use super::clients::Namesakes;
use super::etcd::EtcdLog;
use super::events::EventLog;
use super::history::History;
use super::incident::{self, Facts, Numbering};
use super::leases::LeaseLog;
use super::load::LoadLog;
use super::{Call, Incident, Lease, LoggedError, Names, Occurrence, Work};
use crate::model::{
    Body, Duration, Instant, Interval, LogKind, Observation, Request, Subject, Trace, UsedLog,
};

/// A request is handed out up to two minutes after it began, so what is newer may still grow.
const HORIZON: Duration = Duration::seconds(130);
const STEP: Duration = Duration::seconds(300);
/// The load, the errors and the leases of an incident are compared with those of this long before it.
const LOOK_BACK: Duration = Duration::seconds(135);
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

/// Call [`advance`](Self::advance) after each finding that is added, and [`finish`](Self::finish) at the end.
pub struct Detector {
    pub names: Names,
    logs: Vec<UsedLog>,
    /// How long the holders of leases may take to renew them, if the user knows.
    renew_deadline: Option<Duration>,
    window: FactWindow,
    maker: CallMaker,
    pub namesakes: Namesakes,
    numbering: Numbering,
    /// All that ended by then has been handed out.
    settled: Instant,
    /// The time of the logs at the last turn, and the calls that were left then.
    last_turn: Option<(Instant, usize)>,
}

#[derive(Default)]
struct FactWindow {
    calls: Vec<Call>,
    events: EventLog,
    request_errors: EventLog,
    etcd: EtcdLog,
    load: LoadLog,
    leases: LeaseLog,
}

impl Detector {
    pub fn new(logs: Vec<UsedLog>, renew_deadline: Option<Duration>) -> Self {
        let (names, window, maker, namesakes, numbering, last_turn) = Default::default();
        Self {
            names,
            logs,
            renew_deadline,
            window,
            maker,
            namesakes,
            numbering,
            settled: Instant::MIN,
            last_turn,
        }
    }

    pub fn add_context(&mut self, seen: &Observation) {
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

    pub fn add_etcds_calls(&mut self, trace: &Trace) {
        for seen in trace.evidence.iter().filter(|seen| seen.bears_on_the_control_plane()) {
            if let Some(call) = seen.etcd_call() {
                let record = self.window.etcd.add_call(seen, call, &mut self.names);
                record.is_joined = trace.subject != Subject::Etcd;
            }
        }
    }

    /// Returns the call at once if it is another program's, which decides nothing.
    pub fn add_call(
        &mut self,
        trace: &Trace,
        request: Option<&Request<'_>>,
        mark: impl FnOnce(&mut Call),
    ) -> Option<Call> {
        let (window, names) = (&mut self.window, &mut self.names);
        let mut call = self.maker.call(trace, request, names);
        mark(&mut call);
        if call.work == Work::OtherProgram {
            return Some(call);
        }
        if let Some(request) = request.filter(|_| !call.is_unfinished) {
            window.leases.add(&call, request, trace, names);
            if call.has_failed {
                window.request_errors.add_error_of(trace, names);
            }
        }
        self.namesakes.note(&call, names);
        window.calls.push(call);
        None
    }

    /// The logs have got as far as `now`.
    pub fn advance(&mut self, now: Instant) -> Option<Settled> {
        let (last, left) = *self.last_turn.get_or_insert((now, 0));
        let is_crowded = self.window.calls.len() > left + MOST_NEW_CALLS;
        if now - last < STEP && !is_crowded {
            return None;
        }
        let settled = self.settle(now - HORIZON, if is_crowded { Duration::ZERO } else { STEP });
        self.last_turn = Some((now, self.window.calls.len()));
        Some(settled)
    }

    /// The numbers of those that a later piece may be added to.
    pub fn unfinished_incidents(&self) -> Vec<u32> {
        self.numbering.latest().collect()
    }

    pub fn finish(&mut self) -> Settled {
        self.settle(Instant::MAX, Duration::ZERO)
    }

    /// Up to `limit`, or to a calm moment at most `patience` before it.
    fn settle(&mut self, limit: Instant, patience: Duration) -> Settled {
        let (window, names) = (&mut self.window, &mut self.names);
        window.calls.sort_by_cached_key(|call| call.interval.end);
        self.namesakes.tell_apart(&mut window.calls, names);
        window.etcd.sort();
        let (events, request_errors) = (window.events.sorted(), window.request_errors.sorted());
        let mut renewals = window.leases.renewals(self.renew_deadline, events, names);
        let history = History::new(events, &self.logs, names);
        let mut apiservers =
            self.logs.iter().filter(|log| log.kind == LogKind::Apiserver).map(|log| &log.name);
        let only_apiserver = apiservers.next().filter(|first| apiservers.all(|it| it == *first));
        let facts = Facts {
            only_apiserver: only_apiserver.map(|name| names.intern(name)),
            turn: Interval::new(self.settled, limit),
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
        let found = incident::find(&facts, patience, &mut self.numbering);

        let (since, until) = (self.settled, found.until);
        let is_new = |time: Interval| since < time.end && time.end <= until;
        let events =
            events.iter().filter(|it| it.is_notable() && is_new(it.interval)).cloned().collect();
        renewals.retain(|lease| is_new(lease.renewal));
        let mut incidents = Vec::new();
        for (incident, its_calls) in found.incidents {
            its_calls
                .into_iter()
                .for_each(|index| window.calls[index as usize].incident = Some(incident.number));
            incidents.push(incident);
        }
        let calls = window
            .calls
            .drain(..window.calls.partition_point(|it| it.interval.end <= until))
            .collect();
        self.forget_all_before(until);
        Settled {
            incidents,
            calls,
            events,
            errors: found.errors,
            renewals,
            long_spells: found.long_spells,
        }
    }

    fn forget_all_before(&mut self, settled: Instant) {
        let (window, time) = (&mut self.window, settled - LOOK_BACK);
        self.settled = settled;
        window.events.forget_before(time);
        window.request_errors.forget_before(time);
        window.etcd.forget_before(time);
        window.load.forget_before(time);
        window.leases.forget_before(time);
        self.maker.quotes.forget_before(time);
    }
}
