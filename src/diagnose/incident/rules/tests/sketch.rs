//! An incident that is made by hand, for one rule to judge. Its times are in milliseconds.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnose::calls::samples::{call, millis};
use crate::diagnose::etcd::samples::record;
use crate::diagnose::etcd::{Activity, EtcdLog};
use crate::diagnose::events::EventLog;
use crate::diagnose::history::History;
use crate::diagnose::incident::rules::Diagnosis;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::incident::stretches::Stretch;
use crate::diagnose::incident::{Facts, signs};
use crate::diagnose::load::LoadLog;
use crate::diagnose::{Call, Names, Usage, UsageChange, Work};
use crate::model::{
    Body, Cause, Duration, Emitter, Event, EventKind, Instant, Interval, LogKind, Observation,
    Operation, Origin, Reason, Service, UsedLog,
};

pub const APISERVER: &str = "apiserver";

#[derive(Default)]
pub struct Sketch {
    names: Names,
    calls: Vec<Call>,
    events: EventLog,
    etcd: EtcdLog,
    logs: Vec<UsedLog>,
    load: Vec<UsageChange>,
}

impl Sketch {
    /// A Get that waited for etcd.
    pub fn call(&mut self, time: Range<i64>, client: &str) -> &mut Call {
        self.request(time, client, Operation::Get, Cause::Etcd)
    }

    pub fn request(
        &mut self,
        time: Range<i64>,
        client: &str,
        operation: Operation,
        cause: Cause,
    ) -> &mut Call {
        let [client, resource] = [client, "pods"].map(|name| Some(self.names.intern(name)));
        let call = self.calls.push_mut(call(millis(time.start, time.end)));
        (call.client, call.resource) = (client, resource);
        (call.work, call.cause) = (Work::Request(operation), cause);
        call.split.add(cause, call.interval.length());
        call
    }

    /// Any writer but the apiserver is a member of etcd.
    pub fn event(&mut self, writer: &str, time: Range<i64>, kind: EventKind) {
        let service = if writer == APISERVER { Service::Apiserver } else { Service::Etcd };
        let emitter = Emitter { service, instance: None };
        let seen = Observation {
            origin: Arc::new(Origin { emitter, server: writer.into(), ..Origin::default() }),
            position: Default::default(),
            interval: millis(time.start, time.end),
            clock: Default::default(),
            body: Body::Edge,
        };
        self.events.add(&seen, &Event::new(kind, String::new()), &mut self.names);
    }

    pub fn record(&mut self, member: &str, time: Range<i64>, activity: Activity, bytes: u32) {
        let (member, interval) = (self.names.intern(member), millis(time.start, time.end));
        self.etcd.records.push(record(member, interval, activity, bytes));
    }

    /// Of three members, these have logs that cover all of the time.
    pub fn etcd_logs(&mut self, members: &[&str]) {
        self.event(members[0], -99_000..-99_000, EventKind::Members { ids: vec![1, 2, 3] });
        let range = millis(-99_000, 999_000);
        let log = |&name: &&str| UsedLog {
            kind: LogKind::Etcd,
            name: name.into(),
            range,
            unbroken: [range].into_iter().collect(),
            lacks_info: false,
        };
        self.logs.extend(members.iter().map(log));
    }

    /// The busiest client comes first.
    pub fn load(&mut self, lists: u64, requests_before: u64, time: i64) {
        let time = Duration::millis(time);
        self.load.push(UsageChange {
            lengths: Default::default(),
            client: None,
            user: None,
            is_exempt: false,
            during: Usage { requests: lists, lists, time, ..Usage::default() },
            before: Some(Usage { requests: requests_before, ..Usage::default() }),
        });
    }

    /// The incident lasts from its first call's start to its last one's end.
    pub fn judged_by(mut self, rule: fn(&Scene<'_>) -> Option<Diagnosis>) -> Option<Reason> {
        self.etcd.sort(&[]);
        let events = self.events.sorted(&[]);
        let history = History::new(events, &self.logs, &mut self.names);
        let facts = Facts {
            turn: Interval::new(Instant::MIN, Instant::MAX),
            logs: &self.logs,
            names: &self.names,
            calls: &self.calls,
            events,
            request_errors: &[],
            etcd: &self.etcd,
            history: &history,
            load: &LoadLog::default(),
            renewals: &[],
            only_apiserver: None,
        };
        let stretch = Stretch {
            interval: self.calls.iter().map(|it| it.interval).reduce(|a, b| a.hull(b)).unwrap(),
            signs: signs::all(&facts),
            ..Stretch::default()
        };
        let scene = Scene { load: self.load, ..Scene::new(&stretch, Instant::MIN, &facts) };
        rule(&scene).map(|diagnosis| diagnosis.explanation.reason())
    }
}
