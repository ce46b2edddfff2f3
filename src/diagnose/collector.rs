//! Takes findings, keeps a little of each, and makes the report.

use super::etcd::EtcdLog;
use super::events::EventLog;
use super::history::History;
use super::incident::{self, Facts};
use super::leases::{self, LeaseLog};
use super::load::LoadLog;
use super::{Call, Calls, Figures, Name, Names, Report, StartUp, Work, clients, figures};
use crate::inventory::{BlindSpot, Blindness, Inventory, Visibility};
use crate::model::{
    Body, Bystander, Duration, Filter, Finding, Interval, LogKind, Observation, Subject, Trace,
    UsedLog,
};

/// What a report needs to know besides the findings.
pub struct Setting {
    pub inventory: Inventory,
    pub visibility: Visibility,
    /// Every apiserver's own log would have a block for a slow request.
    pub shows_blocks: bool,
    pub blind_spots: Vec<BlindSpot>,
    /// How long the holders of leases may take to renew them, if the user knows.
    pub renew_deadline: Option<Duration>,
}

#[derive(Default)]
pub struct Collector {
    filter: Filter,
    names: Names,
    calls: Calls,
    events: EventLog,
    request_errors: EventLog,
    etcd: EtcdLog,
    load: LoadLog,
    leases: LeaseLog,
    traces: u64,
    parts: u64,
    streams: u64,
    start_up: StartUp,
    start_up_polls: u64,
}

impl Collector {
    pub fn new(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }

    pub fn add(&mut self, finding: &Finding) {
        match finding {
            Finding::Trace(trace) => self.add_trace(trace),
            Finding::Context(seen) if seen.bears_on_the_control_plane() => self.add_context(seen),
            Finding::Context(_) | Finding::Unremarkable(_) => {}
        }
    }

    fn add_context(&mut self, seen: &Observation) {
        self.start_up.note(seen);
        match &seen.body {
            Body::Event(event) => {
                self.etcd.add_event(seen, event, &mut self.names);
                if self.events.add(seen, event, &mut self.names).is_notable() {
                    self.load.note_trouble(seen.interval);
                }
            }
            Body::Load(load) => self.load.add(seen, load, &mut self.names),
            _ => {}
        }
    }

    fn add_trace(&mut self, trace: &Trace) {
        if trace.origin().bystander.is_some_and(|why| why != Bystander::AddOn) {
            return;
        }
        for seen in &trace.evidence {
            if let Some(call) = seen.etcd_call().filter(|_| seen.bears_on_the_control_plane()) {
                let record = self.etcd.add_call(seen, call, &mut self.names);
                record.is_joined = trace.subject != Subject::Etcd;
            }
        }
        if trace.subject == Subject::Etcd {
            self.load.note_trouble(trace.interval());
            return;
        }
        let (request, is_selected) = (trace.request(), self.filter.matches(trace));
        let is_stream = request.map_or(trace.subject == Subject::Watch, |it| it.is_stream());
        if self.start_up.explains(trace) {
            self.start_up_polls += u64::from(is_selected);
            return;
        }
        if is_selected {
            let parts = trace.block_count().saturating_sub(1);
            self.traces += 1 + parts;
            self.parts += parts;
            self.streams += u64::from(is_stream);
        }
        if is_stream {
            return;
        }
        let call = self.calls.push(trace, request.as_ref(), is_selected, &mut self.names);
        if call.work == Work::OtherProgram {
            return;
        }
        if let Some(request) = request.as_ref().filter(|_| !call.is_unfinished) {
            self.leases.add(call, request, trace, &mut self.names);
            if call.has_failed {
                self.request_errors.add_error_of(trace, &mut self.names);
            }
        }
        self.load.note_trouble(call.interval);
    }

    pub fn finish(self, setting: Setting) -> Report {
        let Self { filter, mut names, mut calls, mut etcd, mut load, .. } = self;
        let inventory = setting.inventory;
        let is_in_range = |interval| filter.covers(interval, inventory.offset);
        let asks_only_about_time = filter.audit_ids.is_empty() && !filter.narrows_more_than_time();
        let is_wanted = |interval| asks_only_about_time && is_in_range(interval);

        let is_others = |call: &mut Call| call.work == Work::OtherProgram;
        let others: Vec<Call> =
            calls.rows.extract_if(.., is_others).filter(|it| it.is_selected).collect();
        calls.rows.sort_by_cached_key(|call| call.interval.end);
        clients::tell_apart(&mut calls.rows, &mut names);
        etcd.finish();
        load.finish();
        let mut events = self.events.finish();
        let mut renewals = self.leases.finish(setting.renew_deadline, &events, &mut names);
        renewals.retain(|lease| lease.is_selected || is_wanted(lease.renewal));

        let history = History::new(&events, &inventory.logs, &mut names);
        let facts = Facts {
            only_apiserver: only_apiserver(&inventory.logs, &mut names),
            logs: &inventory.logs,
            shows_blocks: setting.shows_blocks,
            names: &names,
            calls: &calls,
            events: &events,
            request_errors: &self.request_errors.finish(),
            etcd: &etcd,
            history: &history,
            load: &load,
            renewals: &renewals,
        };
        let found = incident::find(&facts, is_wanted);
        let visibility = least_visibility(setting.visibility, &setting.blind_spots);
        let mut blind_spots = setting.blind_spots;
        blind_spots.extend(found.left_out.into_iter().filter(|&it| is_in_range(it)).map(
            |interval| BlindSpot {
                server: None,
                interval: Some(interval),
                why: Blindness::FilteredOut,
            },
        ));
        let mut incidents = Vec::new();
        for (incident, members) in found.incidents {
            for index in members {
                calls.rows[index as usize].incident = Some(incidents.len() as u32);
            }
            incidents.push(incident);
        }
        calls.rows.retain(|call| call.is_selected);
        events.retain(|event| event.is_notable() && is_in_range(event.interval));

        let leases = leases::worst_of_each(&renewals);
        let of_calls = calls.iter().chain(&others).map(|call| call.interval);
        let of_the_rest =
            incidents.iter().map(|it| it.interval).chain(leases.iter().map(|it| it.renewal));
        let etcd_calls = etcd.records.iter().filter(|it| it.is_call() && is_wanted(it.interval));
        Report {
            clock: inventory.offset,
            range: of_calls.chain(of_the_rest).reduce(Interval::hull),
            figures: Figures::of(&calls),
            incidents,
            long_spells: found.long_spells,
            events,
            leases,
            other_programs: figures::rank(&others, |call| Some(call.name)),
            etcd_members: figures::rank_members(etcd_calls),
            traces: self.traces,
            parts: self.parts,
            streams: self.streams,
            start_up_polls: self.start_up_polls,
            sources: inventory.logs,
            drifts: inventory.drifts,
            unchecked_clocks: inventory.unchecked_clocks,
            visibility,
            blind_spots,
            etcd_clusters: inventory.etcd_clusters,
            platform: inventory.platform,
            filters: Vec::new(),
            calls,
            names,
        }
    }
}

fn only_apiserver(sources: &[UsedLog], names: &mut Names) -> Option<Name> {
    let mut servers = sources.iter().filter(|log| log.kind == LogKind::Apiserver);
    let first = &servers.next()?.name;
    servers.all(|log| log.name == *first).then(|| names.intern(first))
}

/// One server that shows less, or one run of it, is enough to hide a slow request.
fn least_visibility(at_best: Visibility, blind_spots: &[BlindSpot]) -> Visibility {
    let in_spot = |spot: &BlindSpot| match spot.why {
        Blindness::NoRequestLog(visibility) => visibility,
        // None of these shows that a request which was served is missing from the logs.
        Blindness::FewerLogsThanServers { .. }
        | Blindness::RepeatedTime
        | Blindness::Unhealthy
        | Blindness::Refusals => at_best,
        _ if at_best == Visibility::Blind => Visibility::Blind,
        _ => Visibility::Unknown,
    };
    blind_spots.iter().map(in_spot).min().unwrap_or(at_best)
}
