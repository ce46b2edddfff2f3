//! The rules that name a reason. Each gives nothing unless its evidence accounts for the incident.

mod apiserver;
mod callee;
mod diagnosis;
mod etcd_down;
mod etcd_slow;
mod heavy_client;
mod lack;
#[cfg(test)]
mod tests;

use super::reason::{Explanation, Reason};
use super::scene::Scene;
pub use diagnosis::{Diagnosis, distinct};
use diagnosis::{cite_each_writer, holds};
pub use lack::{lack, lack_of_etcds_log};

/// The first that holds gives the reason. So a cause stands before what it can bring on, and what a
/// line states before what is inferred.
const RULES: &[fn(&Scene<'_>) -> Option<Diagnosis>] = &[
    etcd_down::over_quota,
    etcd_down::no_quorum,
    etcd_slow::defragmentation,
    etcd_slow::slow_sync,
    etcd_down::election,
    etcd_down::unreachable,
    apiserver::restart,
    callee::failing_kms,
    etcd_slow::slow_sql,
    heavy_client::flood,
    heavy_client::slow_lists,
    heavy_client::large_reads,
    etcd_slow::late_leader,
    etcd_slow::slow_member,
    apiserver::paused,
    callee::slow_or_failing,
    etcd_slow::slow_peers,
    apiserver::slow_path_to_etcd,
];

pub fn diagnose(scene: &Scene<'_>) -> Option<Diagnosis> {
    // A defragmentation, an election or a restart may look like any pattern, and these logs hide them.
    let lacks_info = scene.facts.history.lacks_info(scene.interval);
    let is_a_guess = |it: &Explanation| {
        lacks_info
            && it.is_inferred()
            && it.reason().is_in_etcd()
            && it.reason() != Reason::EtcdQuorum
    };
    RULES.iter().find_map(|rule| rule(scene).filter(|it| !is_a_guess(&it.explanation)))
}
