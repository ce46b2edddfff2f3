//! Who is there, and what their logs cover, for logs that are still being written.
//!
//! It claims what `logs` would claim of the same lines: a log covers the time up to its last line. Only
//! for a log that is known to be alive does it claim more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Platform;
use super::bystanders::{self, ApiserverEvidence, CallCounts, EtcdEvidence};
use super::content::{Content, kind_of, kind_of_service};
use super::logs::LONGEST_HEALTHY_SILENCE;
use crate::model::{
    Body, Bystander, Emitter, Event, EventKind, Instance, Instant, Interval, LogKind, MemberId,
    Observation, Origin, SECOND, Service, UsedLog, UtcOffset, ZoneBasis,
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
    /// The servers whose logs decide nothing, by all that is known so far.
    #[serde(skip)]
    set_aside: BTreeMap<Arc<str>, Bystander>,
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
    namespace: Option<Arc<str>>,
    #[serde(flatten)]
    content: Content,
    /// Which member of etcd it is, and which members it last listed.
    member: Option<MemberId>,
    voters: Vec<MemberId>,
}

impl Roster {
    pub fn note(&mut self, seen: &Observation) {
        let Some(server) = self.note_presence(seen) else { return };
        server.note_content(seen);
        let stated = server.content.platform;
        if self.platform == Platform::Unknown {
            self.platform = stated.or(Platform::of_origin(&seen.origin)).unwrap_or_default();
        }
    }

    /// A quiet log's next line shows that nothing is missing up to it. It may be noted many times.
    pub fn note_upcoming(&mut self, seen: &Observation) {
        self.note_presence(seen);
    }

    fn note_presence(&mut self, seen: &Observation) -> Option<&mut KnownServer> {
        if seen.origin.bystander.is_some() {
            return None;
        }
        if seen.clock.basis != ZoneBasis::Absolute {
            self.offset = seen.clock.offset;
        }
        if !self.servers.contains_key(&seen.origin.server) {
            self.admit(seen);
        }
        let server = self.servers.get_mut(&seen.origin.server)?;
        server.note_presence(seen);
        Some(server)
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

    /// Judges the servers as a census of the lines so far would. Returns those whose standing has changed.
    /// `namespaces` are those of the apiservers whose logs are followed, be they silent so far.
    pub fn sort_out<'a>(
        &mut self,
        namespaces: impl Iterator<Item = &'a str>,
        calls_of: impl Fn(&str) -> CallCounts,
    ) -> Vec<(Arc<str>, Option<Bystander>)> {
        let mut found =
            BTreeMap::from_iter(self.add_ons().map(|it| (it.clone(), Bystander::AddOn)));
        let apiservers = || self.servers.values().filter(|it| it.serves_requests());
        let mut apiservers = ApiserverEvidence {
            has_any_log: apiservers().next().is_some(),
            namespaces: apiservers().filter_map(|it| it.namespace.as_deref()).collect(),
        };
        namespaces.for_each(|it| _ = apiservers.namespaces.insert(it));
        let members = || self.servers.iter().filter(|(_, it)| it.kinds.contains(&LogKind::Etcd));
        let evidence = Vec::from_iter(members().map(|(name, member)| EtcdEvidence {
            content: member.content.clone(),
            namespace: member.namespace.clone(),
            calls: calls_of(name),
        }));
        let are_others = bystanders::are_of_another_etcd(&evidence, &apiservers);
        for ((name, member), is_other) in members().zip(are_others) {
            // An etcd inside k3s is its own.
            if is_other && !member.serves_requests() {
                found.insert(name.clone(), Bystander::OtherEtcd);
            }
        }
        let before = std::mem::replace(&mut self.set_aside, found);
        let standings = self.servers.keys().map(|name| (name, self.set_aside.get(name).copied()));
        let changed = standings.filter(|&(name, now)| before.get(name).copied() != now);
        changed.map(|(name, now)| (name.clone(), now)).collect()
    }

    fn add_ons(&self) -> impl Iterator<Item = &Arc<str>> {
        let is_the_core = |it: &KnownServer| it.serves_requests() && it.content.is_of_the_core;
        let has_the_core = self.servers.values().any(is_the_core);
        let is_one = move |it: &KnownServer| {
            has_the_core
                && it.kinds.contains(&LogKind::Apiserver)
                && bystanders::is_an_add_on(it.content.requests, it.content.is_of_the_core)
        };
        self.servers.iter().filter(move |(_, it)| is_one(it)).map(|(name, _)| name)
    }

    pub fn bystanders(&self) -> impl Iterator<Item = &Arc<str>> {
        self.set_aside.keys()
    }

    pub fn is_set_aside(&self, server: &str) -> bool {
        self.set_aside.contains_key(server)
    }

    /// By kind and name. Another etcd's are left out, and an add-on's is another program's.
    pub fn logs(&self) -> Vec<UsedLog> {
        let mut logs = Vec::new();
        for (name, server) in &self.servers {
            let says_most = |kind: &&LogKind| **kind != LogKind::Other || server.kinds.len() == 1;
            let counts_as = |&kind: &LogKind| match (self.set_aside.get(name), kind) {
                (Some(Bystander::AddOn), LogKind::Apiserver) => Some(LogKind::Other),
                (None | Some(Bystander::AddOn), _) => Some(kind),
                _ => None,
            };
            let kinds = server.kinds.iter().filter(says_most).filter_map(counts_as);
            logs.extend(kinds.map(|kind| server.log(name, kind)));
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
    fn serves_requests(&self) -> bool {
        self.kinds.contains(&LogKind::Apiserver) || self.kinds.contains(&LogKind::Audit)
    }

    fn note_content(&mut self, seen: &Observation) {
        self.content.note(seen);
        match seen.event().map(|event| &event.kind) {
            Some(EventKind::Members { ids }) => self.voters.clone_from(ids),
            Some(
                &EventKind::IsMember { id }
                | &EventKind::LeaderLost { member: id, .. }
                | &EventKind::LeaderElected { member: id, .. },
            ) => self.member = Some(id),
            _ => {}
        }
    }

    fn note_presence(&mut self, seen: &Observation) {
        let line = Interval::at(seen.interval.end);
        self.kinds.extend(kind_of(seen));
        if self.namespace.is_none() {
            self.namespace.clone_from(&seen.origin.namespace);
        }
        self.range = self.range.hull(if seen.request().is_some() { line } else { seen.interval });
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
        let would_have_info =
            self.range.length() > LONGEST_HEALTHY_SILENCE || self.content.has_slow_calls;
        UsedLog {
            kind,
            name: name.clone(),
            range: self.range,
            unbroken: self.unbroken.iter().map(|part| part.padded(SECOND)).collect(),
            lacks_info: kind == LogKind::Etcd && would_have_info && !self.content.has_info,
        }
    }
}
