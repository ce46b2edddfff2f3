//! The rules that name a reason. Each gives nothing unless its evidence accounts for the incident.

mod apiserver;
mod callee;
mod diagnosis;
mod etcd_down;
mod etcd_slow;
mod heavy_client;
#[cfg(test)]
mod tests;

use super::Lack;
use super::scene::Scene;
use crate::model::Cause;
pub use diagnosis::{Diagnosis, distinct};
use diagnosis::{cite_each_writer, holds};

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
    RULES.iter().find_map(|rule| rule(scene))
}

pub fn lack(scene: &Scene<'_>) -> Lack {
    let history = scene.facts.history;
    let cause = scene.split.cause();
    let is_about_load = matches!(cause, Cause::Queue | Cause::Response | Cause::Cache);
    if is_about_load || scene.is_seen_by_every_member() {
        match cause {
            Cause::Unknown if !scene.calls.is_empty() && !scene.load.is_empty() => Lack::Blocks,
            _ if scene.load.is_empty() => Lack::AuditLog,
            _ => Lack::Metrics,
        }
    } else if !history.has_etcd_log() {
        if history.has_kine { Lack::DatabaseLog } else { Lack::EtcdLog }
    } else if history.witnesses(scene.interval).next().is_none() {
        Lack::EtcdLogOfThatTime
    } else {
        Lack::OtherMembersLogs
    }
}
