//! The rules that name a reason. Each gives nothing unless its evidence accounts for the incident.

mod apiserver;
mod callee;
mod etcd_down;
mod etcd_slow;
mod heavy_client;
#[cfg(test)]
mod tests;

use super::scene::Scene;
use super::{Explanation, Lack};
use crate::diagnose::{Citation, Name, Occurrence};
use crate::model::Cause;

const CITED_LINES: usize = 4;

/// The first that holds gives the reason. So a cause stands before what it can bring on, and what a
/// line states before what is inferred.
const RULES: [fn(&Scene<'_>) -> Option<Diagnosis>; 18] = [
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

pub struct Diagnosis {
    pub explanation: Explanation,
    /// The most telling line comes first.
    pub evidence: Vec<Citation>,
}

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

/// A rule that holds.
fn shown(explanation: Explanation, lines: impl IntoIterator<Item = Citation>) -> Option<Diagnosis> {
    let mut evidence: Vec<Citation> = Vec::new();
    for line in lines {
        if evidence.len() < CITED_LINES && !evidence.contains(&line) {
            evidence.push(line);
        }
    }
    Some(Diagnosis { explanation, evidence })
}

/// The longest of each writer's events, or else its first. The longest of all comes first.
fn cite_each_writer(events: &[&Occurrence]) -> Vec<Citation> {
    let mut events = events.to_vec();
    events.sort_by_key(|event| (event.writer, -event.longest));
    events.dedup_by_key(|event| event.writer);
    events.sort_by_key(|event| (-event.longest, event.interval.start));
    events.into_iter().map(|event| event.citation.clone()).collect()
}

pub fn distinct(names: impl IntoIterator<Item = Name>) -> Vec<Name> {
    let mut names: Vec<Name> = names.into_iter().collect();
    names.sort_unstable();
    names.dedup();
    names
}
