//! Stretches of trouble, and why they happened.
//!
//! `stretches` finds when there was trouble, from its `signs`. For each, `scene` gathers what the
//! logs hold of that time, and the `rules` look there for a reason.

mod bursts;
mod facts;
mod reason;
mod rhythm;
mod rules;
mod scene;
mod signs;
mod stretches;

use std::cmp::Reverse;

pub use facts::Facts;
pub use reason::{Explanation, Lack, Reason};

use super::{Call, Citation, Lease, Member, Name, Ranked, Risk, UsageChange, figures, leases};
use crate::model::{Cause, Duration, Instant, Interval, MINUTE, SLOW, Split, program};
use scene::Scene;
use stretches::Stretch;

/// A holder gives up this long after the trouble that it met is over, at most.
const LEASE_AFTERMATH: Duration = Duration::seconds(5);
/// In ranking incidents, a failed request weighs as much as one that waited this long.
const FAILURE: Duration = Duration::seconds(2);
const VICTIMS: usize = 10;

/// A stretch of slow or failed requests, or of a server or etcd being down, across all servers.
// Its figures are of the calls that pass the filters.
#[derive(Clone, Debug)]
pub struct Incident {
    pub(crate) interval: Interval,
    /// It is the trouble that went on between other incidents.
    pub(crate) is_steady: bool,
    /// The apiservers that the logs show to be in it.
    pub(crate) servers: Vec<Name>,
    /// Some of its requests are from an audit log that does not say whose they are.
    pub(crate) is_partly_unplaced: bool,
    /// The slow and the failed requests in it.
    pub requests: u64,
    pub(crate) background: u64,
    /// Requests that the server failed or turned away.
    pub failed: u64,
    /// Requests whose receipt the audit log has, and not their end.
    pub(crate) unfinished: u64,
    /// Requests that took [`SLOW`] or more.
    pub(crate) slow: u64,
    pub(crate) split: Split,
    /// How many of its requests have each cause or, if it has none, how many background calls.
    pub(crate) calls_by_cause: [u64; Cause::ALL.len()],
    /// Where its requests waited.
    pub cause: Cause,
    /// Why it happened, or else what would help to tell.
    pub(crate) explanation: Result<Explanation, Lack>,
    /// What is missing of etcd's logs, where its reason may be only the symptom of another.
    pub(crate) etcd_lack: Option<Lack>,
    /// The members that the logs speak of, and whose own logs are missing.
    pub(crate) members_without_logs: Vec<Member>,
    /// A few lines: those that show the reason, or with no reason the trouble.
    pub evidence: Vec<Citation>,
    /// Who made the load. Empty with neither an audit log nor httplog.
    pub(crate) load: Vec<UsageChange>,
    /// Who suffered most. A client that is the reason is not among them.
    pub(crate) clients: Vec<Ranked>,
    pub(crate) namespaces: Vec<Ranked>,
    /// The leases that were lost or at risk, the worst first.
    pub(crate) leases: Vec<Lease>,
    /// The apiservers that restarted in it.
    pub(crate) restarted: Vec<Name>,
    /// etcd's leader at its end, if that changed.
    pub(crate) new_leader: Option<Member>,
}

impl Incident {
    /// When its first sign of trouble began.
    pub fn start_time(&self) -> std::time::SystemTime {
        self.interval.start.into()
    }

    /// How long it lasted.
    pub fn duration(&self) -> std::time::Duration {
        self.interval.length().into()
    }

    /// Its root cause, if the logs show one.
    pub fn reason(&self) -> Option<Reason> {
        self.explanation.as_ref().ok().map(Explanation::reason)
    }

    /// The client that is its reason.
    pub(crate) fn culprit(&self) -> Option<Name> {
        self.explanation.as_ref().ok()?.culprit()
    }

    /// The time that was waited, with failures and outages weighed in. A lost lease outweighs all.
    fn harm(&self) -> (bool, Duration) {
        let has_lost_a_lease = self.leases.iter().any(|lease| lease.risk == Risk::Lost);
        let waited = self.split.total() + FAILURE * self.failed as i64;
        // Most of a flood's waiting is its own.
        let by_others: Duration = self.clients.iter().map(|client| client.tally.total).sum();
        let waited = if self.culprit().is_some() { by_others + waited / 10 } else { waited };
        let harm = waited + self.interval.length();
        // What is always there counts for a minute of it, so that the bursts come first.
        let minutes = self.interval.length().nanos() / MINUTE.nanos();
        (has_lost_a_lease, if self.is_steady { waited / minutes.max(1) } else { harm })
    }
}

pub(super) struct FoundIncidents {
    /// The worst first, each with the indices of its calls.
    pub incidents: Vec<(Incident, Vec<u32>)>,
    pub long_spells: Vec<Interval>,
    /// The times of those that the filters leave out.
    pub left_out: Vec<Interval>,
}

/// An incident with no call that passes the filters is kept only if `is_wanted` says so.
pub(super) fn find(facts: &Facts<'_>, is_wanted: impl Fn(Interval) -> bool) -> FoundIncidents {
    let stretches = stretches::find(facts);
    let chosen = stretches.incidents.into_iter().flat_map(|it| whole_or_parts(it, facts));
    let chosen: Vec<Stretch> = chosen.collect();
    let mut ends: Vec<Instant> = chosen.iter().map(|it| it.interval.end).collect();
    ends.sort_unstable();
    let (mut incidents, mut left_out) = (Vec::new(), Vec::new());
    for stretch in chosen {
        let has_selected =
            stretch.calls.iter().any(|&index| facts.calls[index as usize].is_selected);
        if has_selected || is_wanted(stretch.interval) {
            let earlier = &ends[..ends.partition_point(|&end| end < stretch.interval.start)];
            let scene =
                Scene::new(&stretch, earlier.last().copied().unwrap_or(Instant::MIN), facts);
            incidents.push((describe(&stretch, scene), stretch.calls));
        } else {
            left_out.push(stretch.interval);
        }
    }
    incidents.sort_by_cached_key(|(incident, _)| Reverse(incident.harm()));
    FoundIncidents { incidents, long_spells: stretches.long_spells, left_out }
}

/// Long trouble with bursts is one incident only if one reason accounts for all of it.
fn whole_or_parts(mut whole: Stretch, facts: &Facts<'_>) -> Vec<Stretch> {
    let parts = std::mem::take(&mut whole.parts);
    let reason = |stretch: &Stretch| {
        Some(rules::diagnose(&Scene::new(stretch, Instant::MIN, facts))?.explanation.reason())
    };
    let agrees =
        |part: &Stretch, shared| reason(part).map_or(!part.is_steady(), |own| own == shared);
    let has_one_reason =
        || reason(&whole).is_some_and(|shared| parts.iter().all(|part| agrees(part, shared)));
    if parts.is_empty() || has_one_reason() { vec![whole] } else { parts }
}

fn describe(stretch: &Stretch, scene: Scene<'_>) -> Incident {
    let (facts, names) = (scene.facts, scene.facts.names);
    let (explanation, evidence) = match rules::diagnose(&scene) {
        Some(diagnosis) => (Ok(diagnosis.explanation), diagnosis.evidence),
        None => (Err(rules::lack(&scene)), trouble_lines(&scene)),
    };
    let all_calls = stretch.calls.iter().map(|&index| &facts.calls[index as usize]);
    let calls: Vec<&Call> = all_calls.filter(|call| call.is_selected).collect();
    let count = |wanted: fn(&Call) -> bool| calls.iter().filter(|call| wanted(call)).count() as u64;
    let mut split = Split::default();
    for call in &calls {
        split += call.split;
    }
    let has_requests = calls.iter().any(|call| call.is_request());
    let mut calls_by_cause = [0; Cause::ALL.len()];
    for call in calls.iter().filter(|call| call.is_request() == has_requests) {
        calls_by_cause[call.cause as usize] += 1;
    }
    let culprit = names.get(explanation.as_ref().ok().and_then(Explanation::culprit));
    let victims = |key: fn(&Call) -> Option<Name>| {
        let is_victim = |call: &&Call| {
            let client = names.get(call.client);
            culprit.is_none() || (client != culprit && client.map(program) != culprit)
        };
        let mut ranking = figures::rank(calls.iter().copied().filter(is_victim), key);
        ranking.truncate(VICTIMS);
        ranking
    };
    let restarted = rules::distinct(scene.restarts.iter().map(|it| it.started.writer));
    let new_leader = scene.interregnums.iter().rev().find_map(|it| it.new_leader);
    Incident {
        interval: stretch.interval,
        is_steady: stretch.is_steady(),
        servers: servers(&calls, &scene),
        is_partly_unplaced: calls.iter().any(|call| call.server.is_none()),
        requests: count(Call::is_request),
        background: count(|call| !call.is_request()),
        failed: count(|call| call.is_request() && call.has_failed),
        unfinished: count(|call| call.is_unfinished),
        slow: count(|call| call.is_request() && call.duration() >= SLOW),
        cause: cause(&split, explanation.as_ref().ok().map(Explanation::reason)),
        split,
        calls_by_cause,
        explanation,
        etcd_lack: rules::lack_of_etcds_log(&scene),
        members_without_logs: facts
            .history
            .members_without_logs(stretch.interval.start)
            .into_iter()
            .map(Member::Id)
            .collect(),
        evidence,
        clients: victims(|call| call.client),
        namespaces: victims(|call| call.namespace),
        leases: endangered(facts.renewals, stretch),
        restarted,
        new_leader: new_leader.map(|id| facts.history.member(id)),
        load: scene.load,
    }
}

/// Time that no log explains was spent where the reason is.
fn cause(split: &Split, reason: Option<Reason>) -> Cause {
    let mut split = *split;
    if let Some(cause) = reason.and_then(Reason::cause) {
        split.transfer(Cause::Unknown, cause, Duration::MAX);
    }
    split.cause()
}

/// The servers whose calls are in it or, where no call names one, those that logged errors.
fn servers(calls: &[&Call], scene: &Scene<'_>) -> Vec<Name> {
    let mut servers: Vec<Name> = calls.iter().filter_map(|call| call.server).collect();
    servers.extend(scene.restarts.iter().map(|restart| restart.started.writer));
    if servers.is_empty() {
        let errors = scene.events.iter().filter(|event| event.is_a_servers_error());
        servers.extend(errors.map(|event| event.writer));
        servers.extend(scene.facts.only_apiserver.filter(|_| !calls.is_empty()));
    }
    let mut servers = rules::distinct(servers);
    servers.sort_by_key(|&server| &scene.facts.names[server]);
    servers
}

fn trouble_lines(scene: &Scene<'_>) -> Vec<Citation> {
    let error = scene.events.iter().filter(|it| it.is_a_servers_error()).max_by_key(|it| it.lines);
    let call = scene.cite_slowest_call(|_| true);
    let lines = [call, scene.cite_slowest_record(&scene.etcd), error.map(|it| it.citation.clone())];
    lines.into_iter().flatten().collect()
}

fn endangered(renewals: &[Lease], stretch: &Stretch) -> Vec<Lease> {
    let incident = stretch.interval;
    let until = |time| renewals.partition_point(|lease| lease.renewal.end < time);
    let ended = &renewals[until(incident.start)..until(incident.end + LEASE_AFTERMATH)];
    let began_in_it = |it: &Lease| it.renewal.start <= incident.end || it.loss.is_some();
    let is_a_bursts = |it: &Lease| stretch.has_gap_at(it.renewal.padded(LEASE_AFTERMATH));
    let at_risk = ended.iter().filter(|it| it.risk >= Risk::Possible);
    leases::worst_of_each(at_risk.filter(|it| began_in_it(it) && !is_a_bursts(it)))
}
