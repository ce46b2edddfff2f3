//! What a log's own lines say about who wrote it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Platform;
use crate::model::{Body, EventKind, LogKind, MemberId, Observation, RequestLog, Service, Target};
use crate::parse::source::block::{self, Role};

/// More ids than this are from no one cluster.
const MOST_IDS: usize = 64;
/// Where the keys have a prefix of their own, these show them to be Kubernetes'.
const COMMON_RESOURCES: [&str; 9] = [
    "configmaps",
    "endpoints",
    "events",
    "health",
    "leases",
    "masterleases",
    "namespaces",
    "nodes",
    "pods",
];
/// k3s and RKE2 keep these beside Kubernetes' own.
const KEYS_OF_DISTRIBUTIONS: [&str; 3] = ["k3s/", "rke2/", "/bootstrap"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    /// The members of etcd that speak of themselves in it.
    pub own_ids: BTreeSet<MemberId>,
    /// Those, and all that they speak of.
    pub cluster_ids: BTreeSet<MemberId>,
    /// It lists all members, so one that it does not name is of another cluster.
    pub has_member_list: bool,
    /// It has a line that etcd logs only at the level `info`.
    pub has_info: bool,
    pub has_slow_calls: bool,
    pub has_kubernetes_keys: bool,
    pub has_other_keys: bool,
    /// All of them, where the load is counted.
    pub requests: u64,
    /// It has a line or a request that only kube-apiserver itself would have.
    pub is_of_the_core: bool,
    pub platform: Option<Platform>,
}

impl Content {
    pub fn note(&mut self, seen: &Observation) {
        match &seen.body {
            Body::Event(event) => self.note_event(&event.kind),
            Body::Etcd(call) => {
                // Each slow call has a trace, and that is no warning.
                self.has_info |= call.records.trace;
                self.has_slow_calls = true;
                if let Some(key) = call.key.as_ref().filter(|_| !self.has_kubernetes_keys) {
                    self.note_key(key);
                }
            }
            Body::Load(load) => {
                self.requests += load.requests.len() as u64;
                self.is_of_the_core |= load.has_core_requests;
                let by_users = || load.labels.users().find_map(Platform::of_user);
                self.platform = self.platform.or_else(by_users);
            }
            _ => {}
        }
    }

    fn note_event(&mut self, kind: &EventKind) {
        use EventKind::*;
        self.has_info |= matches!(
            kind,
            Started { .. }
                | Serving
                | Stopping
                | IsMember { .. }
                | Members { .. }
                | LeaderLost { .. }
                | LeaderElected { .. }
                | PeerBack
                | DefragBegan
                | Defragmented
                | Compacted
        );
        match *kind {
            IsMember { id } => self.note_ids(Some(id), &[id]),
            Members { ref ids } => {
                self.has_member_list |= !ids.is_empty();
                self.note_ids(None, ids);
            }
            LeaderLost { member, leader } | LeaderElected { member, leader, .. } => {
                self.note_ids(Some(member), &[member, leader]);
            }
            PeerLost { peer } | PeerUnreachable { peer } => self.note_ids(None, &[peer]),
            Started { version: Some(ref version) } => {
                self.is_of_the_core = true;
                self.platform = self.platform.or(Platform::of_version(version));
            }
            _ => {}
        }
    }

    fn note_ids(&mut self, own: Option<MemberId>, named: &[MemberId]) {
        if self.cluster_ids.len() < MOST_IDS {
            self.own_ids.extend(own);
            self.cluster_ids.extend(named);
        }
    }

    fn note_key(&mut self, key: &str) {
        let target = Target::of_etcd_key(key);
        let has_its_prefix = key.contains("/registry/") || key.contains(".io/");
        if has_its_prefix || !target.group.is_empty() || COMMON_RESOURCES.contains(&target.resource)
        {
            self.has_kubernetes_keys = true;
        } else if !KEYS_OF_DISTRIBUTIONS.iter().any(|start| key.starts_with(start)) {
            // Health checks use keys of one word, in any cluster.
            self.has_other_keys |= !target.resource.is_empty();
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.own_ids.extend(&other.own_ids);
        self.cluster_ids.extend(&other.cluster_ids);
        self.has_member_list |= other.has_member_list;
        self.has_info |= other.has_info;
        self.has_slow_calls |= other.has_slow_calls;
        self.has_kubernetes_keys |= other.has_kubernetes_keys;
        self.has_other_keys |= other.has_other_keys;
        self.requests += other.requests;
        self.is_of_the_core |= other.is_of_the_core;
        self.platform = self.platform.or(other.platform);
    }

    /// Nothing where the lines of several members are mixed.
    pub fn member(&self) -> Option<MemberId> {
        self.own_ids.first().copied().filter(|_| self.own_ids.len() == 1)
    }
}

/// The kind of log that it shows its own to be. A first or last line shows none.
pub fn kind_of(seen: &Observation) -> Option<LogKind> {
    Some(match &seen.body {
        Body::Edge => return None,
        Body::Request(record) if record.log == RequestLog::Audit => LogKind::Audit,
        Body::Load(load) if load.log == RequestLog::Audit => LogKind::Audit,
        Body::Event(event)
            if matches!(event.kind, EventKind::UnknownError { .. })
                && seen.origin.emitter.service != Service::Etcd =>
        {
            LogKind::Other
        }
        Body::Event(event) if let Some(kind) = event.kind.traits().log => kind,
        // Any program that uses client-go may log a slow reflector.
        Body::Block(logged) if block::role(logged.name(0)) == Role::Unknown => LogKind::Other,
        _ => kind_of_service(&seen.origin.emitter.service),
    })
}

pub fn kind_of_service(service: &Service) -> LogKind {
    match service {
        Service::Apiserver => LogKind::Apiserver,
        Service::Etcd => LogKind::Etcd,
        Service::Other(_) => LogKind::Other,
    }
}
