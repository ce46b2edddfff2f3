//! The rules that name a reason. Each gives nothing unless its evidence accounts for the incident.

mod apiserver;
mod callee;
mod diagnosis;
mod etcd_down;
mod etcd_slow;
mod heavy_client;
mod lack;
mod queue;
mod stated;
#[cfg(test)]
mod tests;

use super::Explanation;
use super::scene::Scene;
use crate::diagnose::track::TroubleTrack;
use crate::model::Reason;
pub use diagnosis::{Diagnosis, distinct};
use diagnosis::{cite_each_writer, holds};
pub use lack::{lack, lack_of_etcds_log};
pub use stated::ONSET;

type Rule = fn(&Scene<'_>) -> Option<Diagnosis>;

/// The first that holds gives the reason. So a cause stands before what it can bring on, and what a
/// line states before what is inferred.
const OF_THE_CORE: &[Rule] = &[
    stated::bad_certificate,
    stated::member_gone,
    heavy_client::lists_at_a_kill,
    stated::out_of_memory,
    etcd_down::over_quota,
    etcd_down::no_quorum,
    etcd_slow::defragmentation,
    etcd_slow::slow_sync,
    apiserver::host_paused,
    etcd_down::election,
    etcd_down::unreachable,
    apiserver::restart,
    callee::failing_kms,
    etcd_slow::slow_sql,
    heavy_client::flood,
    heavy_client::slow_lists,
    heavy_client::large_reads,
    etcd_slow::compaction,
    etcd_slow::late_leader,
    etcd_slow::slow_member,
    apiserver::stood_still,
    apiserver::throttled,
    apiserver::paused,
    callee::slow_audit_backend,
    callee::slow_or_failing,
    queue::flow_control,
    queue::slow_sign_in,
    etcd_slow::slow_peers,
    apiserver::slow_path_to_etcd,
];

/// A server that stands still has all of that time put down to whatever a request was in.
fn rules_of(track: TroubleTrack) -> &'static [Rule] {
    use apiserver::{host_paused, paused, stood_still, throttled};
    match track {
        TroubleTrack::Core | TroubleTrack::Queue => OF_THE_CORE,
        TroubleTrack::Callee(..) => {
            &[host_paused, stood_still, throttled, paused, callee::slow_or_failing]
        }
        TroubleTrack::Aggregated(_) => &[host_paused, stood_still, stated::aggregated_api],
        TroubleTrack::Credentials => &[stated::credentials],
        TroubleTrack::Decryption => &[stated::encryption_key],
        TroubleTrack::Member(_) => &[etcd_down::member_down],
        TroubleTrack::Recurring | TroubleTrack::Errors => &[],
    }
}

pub fn all_that_hold(scene: &Scene<'_>) -> impl Iterator<Item = Diagnosis> {
    rules_of(scene.track).iter().filter_map(|rule| rule(scene))
}

pub fn diagnose(scene: &Scene<'_>) -> Option<Diagnosis> {
    // A defragmentation, an election or a restart may look like any pattern, and these logs hide them.
    let lacks_info = scene.facts.history.lacks_info(scene.interval);
    let is_a_guess = |it: &Explanation| {
        lacks_info
            && it.is_inferred()
            && it.reason().is_in_etcd()
            && it.reason() != Reason::EtcdQuorum
    };
    all_that_hold(scene).find(|it| !is_a_guess(&it.explanation))
}
