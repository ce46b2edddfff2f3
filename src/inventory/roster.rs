//! Who is there, and what their logs cover, for logs that are still being written.
//!
//! It claims what `logs` would claim of the same lines: a log covers the time up to its last line. Only
//! for a log that is known to be alive does it claim more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Platform;
use super::content::{Content, kind_of, kind_of_service};
use super::logs::LONGEST_HEALTHY_SILENCE;
use crate::model::{
    Body, Emitter, Event, EventKind, Instance, Instant, Interval, LogKind, MemberId, Observation,
    Origin, SECOND, Service, UsedLog, UtcOffset, ZoneBasis,
};

/// A log whose every line has another label must not fill the memory. The longest silent is dropped.
const MOST_SERVERS: usize = 256;
const KEPT_STRETCHES: usize = 4;

/// A server states much of this only as it starts, so `tail` saves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roster {
    servers: BTreeMap<Arc<str>, KnownServer>,
    /// The clock on which the latest line showed its time.
    pub offset: UtcOffset,
    pub platform: Platform,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct KnownServer {
    kinds: BTreeSet<LogKind>,
    range: Interval,
    /// The latest times in which nothing of its log seems to be missing.
    unbroken: Vec<Interval>,
    /// Some of the log was lost after the last of those.
    is_broken_off: bool,
    /// Its log was seen to grow.
    is_living: bool,
    has_info: bool,
    has_slow_calls: bool,
    /// Which member of etcd it is, and which members it last listed.
    member: Option<MemberId>,
    voters: Vec<MemberId>,
}

impl Roster {
    pub fn note(&mut self, seen: &Observation) {
        let origin = &seen.origin;
        if origin.bystander.is_some() {
            return;
        }
        let mut content = Content::default();
        content.note(seen);
        if self.platform == Platform::Unknown {
            self.platform = content.platform.or(Platform::of_origin(origin)).unwrap_or_default();
        }
        if seen.clock.basis != ZoneBasis::Absolute {
            self.offset = seen.clock.offset;
        }
        if !self.servers.contains_key(&origin.server) {
            self.admit(seen);
        }
        if let Some(server) = self.servers.get_mut(&origin.server) {
            server.note(seen, &content);
        }
    }

    fn admit(&mut self, first: &Observation) {
        if self.servers.len() == MOST_SERVERS
            && let Some((name, _)) = self.servers.iter().min_by_key(|(_, it)| it.range.end)
        {
            self.servers.remove(&name.clone());
        }
        let Emitter { service, instance } = &first.origin.emitter;
        // A pod's log is of its kind even when it has no line that shows that.
        let of_the_pod =
            matches!(instance, Some(Instance::Pod(_))).then(|| kind_of_service(service));
        let (kinds, range) = (of_the_pod.into_iter().collect(), Interval::at(first.interval.end));
        let server = KnownServer { kinds, range, ..KnownServer::default() };
        self.servers.insert(first.origin.server.clone(), server);
    }

    /// Some of some log was lost, so no silence up to its next line is evidence.
    pub fn note_gap(&mut self) {
        self.servers.values_mut().for_each(|server| server.is_broken_off = true);
    }

    /// The logs have been read to their ends, and etcd was at work at `time`. So those members had nothing
    /// to say whose logs are no old copies, as is known of `living` now and of others from earlier runs.
    pub fn note_silence<'a>(&mut self, living: impl Iterator<Item = &'a Arc<str>>, time: Instant) {
        for member in living {
            self.servers.entry(member.clone()).and_modify(|server| server.is_living = true);
        }
        for server in self.servers.values_mut().filter(|it| it.is_living && !it.is_broken_off) {
            if let Some(last) = server.unbroken.last_mut()
                && time - server.range.end <= LONGEST_HEALTHY_SILENCE
            {
                last.end = last.end.max(time);
            }
        }
    }

    /// By kind and name.
    pub fn logs(&self) -> Vec<UsedLog> {
        let mut logs = Vec::new();
        for (name, server) in &self.servers {
            let says_most = |kind: &&LogKind| **kind != LogKind::Other || server.kinds.len() == 1;
            logs.extend(server.kinds.iter().filter(says_most).map(|&kind| server.log(name, kind)));
        }
        logs.sort_by_key(|log| log.kind);
        logs
    }

    /// What the members of etcd have said of themselves, for a detector that has not seen those lines.
    pub fn introductions(&self) -> Vec<Observation> {
        let mut lines = Vec::new();
        for (name, server) in &self.servers {
            let emitter = Emitter { service: Service::Etcd, instance: None };
            let origin = Arc::new(Origin { emitter, server: name.clone(), ..Origin::default() });
            let own = server.member.map(|id| EventKind::IsMember { id });
            let voters = Some(server.voters.clone()).filter(|ids| !ids.is_empty());
            for kind in own.into_iter().chain(voters.map(|ids| EventKind::Members { ids })) {
                let (position, clock) = Default::default();
                let body = Body::Event(Event::new(kind, String::new()).into());
                let interval = Interval::at(server.range.start);
                lines.push(Observation { origin: origin.clone(), position, interval, clock, body });
            }
        }
        lines
    }
}

impl KnownServer {
    fn note(&mut self, seen: &Observation, content: &Content) {
        let line = Interval::at(seen.interval.end);
        self.kinds.extend(kind_of(seen));
        self.range = self.range.hull(if seen.request().is_some() { line } else { seen.interval });
        self.has_info |= content.has_info;
        self.has_slow_calls |= content.has_slow_calls;
        self.member = content.member().or(self.member);
        if let Some(Event { kind: EventKind::Members { ids }, .. }) = seen.event() {
            self.voters.clone_from(ids);
        }
        match self.unbroken.last_mut() {
            // After a restart, lines are read again.
            Some(last) if line.end <= last.end => {}
            Some(last) if !self.is_broken_off && line.end - last.end <= LONGEST_HEALTHY_SILENCE => {
                last.end = line.end;
            }
            _ => {
                self.unbroken.push(line);
                self.unbroken.drain(..self.unbroken.len().saturating_sub(KEPT_STRETCHES));
                self.is_broken_off = false;
            }
        }
    }

    fn log(&self, name: &Arc<str>, kind: LogKind) -> UsedLog {
        let would_have_info = self.range.length() > LONGEST_HEALTHY_SILENCE || self.has_slow_calls;
        UsedLog {
            kind,
            name: name.clone(),
            range: self.range,
            unbroken: self.unbroken.iter().map(|part| part.padded(SECOND)).collect(),
            lacks_info: kind == LogKind::Etcd && would_have_info && !self.has_info,
        }
    }
}
