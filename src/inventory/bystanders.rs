//! Which logs look like the control plane's, and are not.

use std::collections::BTreeSet;
use std::ops::AddAssign;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::content::Content;
use crate::model::MemberId;

/// A control plane's own etcd runs in one of these, or beside its apiserver.
const SYSTEM_NAMESPACES: [&str; 2] = ["kube-system", "openshift-etcd"];
/// kube-apiserver serves its own lease among any this many requests.
const TELLING_REQUESTS: u64 = 20;
/// Of this many slow calls, some are always found among the requests of the apiservers that made them.
pub const TELLING_CALLS: u64 = 8;
/// Keeps the work linear. No control plane has so many members.
const MOST_MEMBERS: usize = 512;

/// What is known of one member of some etcd cluster, or of all of a cluster's together.
#[derive(Clone, Default)]
pub struct EtcdEvidence {
    pub content: Content,
    pub namespace: Option<Arc<str>>,
    pub calls: CallCounts,
}

/// A member's slow calls that were looked for among the requests, and how many of those were found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallCounts {
    pub sought: u64,
    pub found: u64,
}

impl AddAssign for CallCounts {
    fn add_assign(&mut self, more: Self) {
        self.sought += more.sought;
        self.found += more.found;
    }
}

/// What is known of the apiservers.
pub struct ApiserverEvidence<'a> {
    pub has_any_log: bool,
    pub namespaces: BTreeSet<&'a str>,
}

/// By the number of requests in its log, and whether any was one that only kube-apiserver serves.
pub fn is_an_add_on(requests: u64, is_of_the_core: bool) -> bool {
    requests >= TELLING_REQUESTS && !is_of_the_core
}

/// For each member, whether its cluster is one that the apiservers do not use.
pub fn are_of_another_etcd(
    members: &[EtcdEvidence],
    apiservers: &ApiserverEvidence<'_>,
) -> Vec<bool> {
    if members.len() > MOST_MEMBERS {
        return vec![false; members.len()];
    }
    let clusters: Vec<EtcdEvidence> = members.iter().map(|it| cluster_of(it, members)).collect();
    let is_at_home = |cluster: &EtcdEvidence| {
        let namespace = cluster.namespace.as_deref()?;
        Some(SYSTEM_NAMESPACES.contains(&namespace) || apiservers.namespaces.contains(namespace))
    };
    let in_use = clusters.iter().find(|cluster| cluster.is_in_use());
    let has_a_likelier = in_use.is_some() || clusters.iter().any(|it| is_at_home(it) == Some(true));
    // A log that is given alone is the one that the user wants to know about.
    let has_company = apiservers.has_any_log
        || has_a_likelier
        || clusters.iter().any(|it| it.content.has_kubernetes_keys);
    let is_another = |cluster: &EtcdEvidence| {
        let Content { has_kubernetes_keys, has_other_keys, .. } = cluster.content;
        let CallCounts { sought, found } = cluster.calls;
        let is_unused = sought >= TELLING_CALLS && found * 10 < sought;
        let is_elsewhere = is_at_home(cluster) == Some(false);
        if cluster.is_in_use() {
            false
        } else if has_kubernetes_keys {
            (is_elsewhere && has_a_likelier)
                || (is_unused && in_use.is_some_and(|it| it.is_apart_from(cluster)))
        } else {
            (has_other_keys || is_elsewhere) && has_company
        }
    };
    clusters.iter().map(is_another).collect()
}

/// How many clusters these members are of at least, if no call shows one of them to be in use.
pub fn clusters_in_doubt(members: &[EtcdEvidence]) -> usize {
    let mut apart: Vec<&EtcdEvidence> = Vec::new();
    for member in members.iter().take(MOST_MEMBERS).filter(|it| it.content.has_member_list) {
        if apart.iter().all(|it| it.is_apart_from(member)) {
            apart.push(member);
        }
    }
    if members.iter().any(EtcdEvidence::is_in_use) { 0 } else { apart.len() }
}

/// The member together with all that speak of the same members, unless either rules the other out.
fn cluster_of(member: &EtcdEvidence, members: &[EtcdEvidence]) -> EtcdEvidence {
    let is_a_peer =
        |it: &&EtcdEvidence| !it.ids().is_disjoint(member.ids()) && !it.is_apart_from(member);
    let peers = members.iter().filter(is_a_peer).filter(|it| !std::ptr::eq(*it, member));
    peers.fold(member.clone(), |mut cluster, peer| {
        cluster.content.absorb(&peer.content);
        cluster.calls += peer.calls;
        cluster
    })
}

impl EtcdEvidence {
    fn ids(&self) -> &BTreeSet<MemberId> {
        &self.content.cluster_ids
    }

    fn is_in_use(&self) -> bool {
        self.calls.found * 2 >= TELLING_CALLS && self.calls.found * 5 >= self.calls.sought
    }

    /// Members that were set up alike have one id in different clusters, but not the same peers.
    fn is_apart_from(&self, other: &Self) -> bool {
        let have_one_id = !self.content.own_ids.is_disjoint(&other.content.own_ids);
        let have_lists = self.content.has_member_list && other.content.has_member_list;
        (have_one_id && have_lists && self.ids() != other.ids())
            || self.rules_out(other)
            || other.rules_out(self)
    }

    /// A log that was cut short may name only some members, and may not say which it is itself.
    fn rules_out(&self, other: &Self) -> bool {
        let theirs = &other.content.own_ids;
        let shares_no_id = !self.content.own_ids.is_empty() && self.ids().is_disjoint(other.ids());
        !theirs.is_empty()
            && self.ids().is_disjoint(theirs)
            && (self.content.has_member_list || shares_no_id)
    }
}
