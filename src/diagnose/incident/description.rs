//! What an incident cost, and whom.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::record::{FAILURE, VICTIMS, cause};
use super::scene::Scene;
use super::stretches::Stretch;
use super::{Explanation, Facts, Incident, errors, rules};
use crate::diagnose::track::TroubleTrack;
use crate::diagnose::{Call, Citation, Lease, Member, Name, Occurrence, Risk, figures, leases};
use crate::model::{
    Cause, Duration, ErrorDetail, EventKind, Interval, Reason, SLOW, Split, program,
};

/// A holder gives up this long after the trouble that it met is over, at most.
const LEASE_AFTERMATH: Duration = Duration::seconds(5);
const LISTED_REQUESTS: u64 = 400;
const WORST_CALLS: usize = 5;

pub fn describe(stretch: &Stretch, scene: Scene<'_>) -> Incident {
    let (facts, names) = (scene.facts, scene.facts.names);
    let errors = errors::of_an_incident(facts, stretch.interval, stretch.track);
    let (explanation, mut evidence) = match rules::diagnose(&scene) {
        Some(diagnosis) => (Ok(diagnosis.explanation), diagnosis.evidence),
        None if stretch.track == TroubleTrack::Errors => (
            Err(rules::lack(&scene)),
            errors.iter().filter(|it| it.is_notable).map(|it| it.example.clone()).collect(),
        ),
        None => (Err(rules::lack(&scene)), trouble_lines(&scene)),
    };
    let detail =
        explanation.as_ref().ok().and_then(|it| detail(&scene, it.reason(), &mut evidence));
    let all_calls = stretch.calls().map(|index| &facts.calls[index as usize]);
    let calls: Vec<&Call> = all_calls.filter(|call| call.is_selected).collect();
    let count = |wanted: fn(&Call) -> bool| calls.iter().filter(|call| wanted(call)).count() as u64;
    let requests = count(Call::is_request);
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
        figures::worst_hit(
            &figures::rank(calls.iter().copied().filter(is_victim), key),
            &[],
            VICTIMS,
        )
    };
    let restarts = scene.restarts.iter().rev();
    let restarted = restarts.map(|it| (it.started.writer, it.started.interval.start)).collect();
    // Trouble that never reaches etcd brings on no election, though one may fall into it.
    let mut elections = scene.interregnums.iter().rev().filter(|_| {
        may_cost_a_lease(stretch.track) || matches!(stretch.track, TroubleTrack::Member(_))
    });
    // A member that was cut off finds the same leader again, and that is no election.
    let new_leader = elections.find_map(|it| {
        let (old, new) = it.old_leader.zip(it.new_leader)?;
        (old != new).then_some((new, it.interval.end))
    });
    Incident {
        number: 0,
        piece: 1,
        request_spans: if requests <= LISTED_REQUESTS {
            calls.iter().filter(|call| call.is_request()).map(|call| call.span).collect()
        } else {
            Vec::new()
        },
        longest_call: calls.iter().map(|call| call.duration()).max().unwrap_or_default(),
        began: stretch.interval.start,
        has_watched_calls: calls.iter().any(|call| call.is_watched),
        worst_calls: worst(&calls),
        track: stretch.track,
        lines: scene
            .events
            .iter()
            .filter(|it| is_a_sign(it, stretch.track))
            .map(|it| it.lines)
            .sum(),
        errors,
        interval: stretch.interval,
        is_steady: stretch.is_steady(),
        servers: servers(&calls, &scene),
        is_partly_unplaced: calls.iter().any(|call| call.server.is_none()),
        requests,
        all_requests: all_requests(stretch, facts),
        background: count(|call| !call.is_request()),
        failed: count(|call| call.is_request() && call.has_failed),
        unfinished: count(|call| call.is_unfinished),
        slow: count(|call| call.is_request() && call.duration() >= SLOW),
        cause: cause(&split, explanation.as_ref().ok().map(Explanation::reason)),
        split,
        calls_by_cause,
        detail,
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
        leases: if may_cost_a_lease(stretch.track) {
            endangered(facts.renewals, stretch)
        } else {
            Vec::new()
        },
        restarted,
        new_leader: new_leader.map(|(id, time)| (facts.history.member(id), time)),
        load: scene.load,
    }
}

/// Nothing where its own requests are no fair share of them: some are filtered out, or in no log of requests.
fn all_requests(stretch: &Stretch, facts: &Facts<'_>) -> Option<u64> {
    let calls = stretch.calls().map(|index| &facts.calls[index as usize]);
    let (mut ended, mut unfinished) = (0, 0);
    for call in calls.filter(|call| call.is_request()) {
        if !call.is_selected || (call.status.is_none() && !call.is_unfinished) {
            return None;
        }
        *if call.is_unfinished { &mut unfinished } else { &mut ended } += 1;
    }
    // What ended in an earlier turn was counted with an earlier piece.
    let time = Interval { start: stretch.interval.start.max(facts.turn.start), ..stretch.interval };
    Some(facts.load.requests_in(time)).filter(|&all| all >= ended).map(|all| all + unfinished)
}

/// Only those that are sent as spans. The first has etcd's side, if any of them does.
fn worst(calls: &[&Call]) -> Vec<Call> {
    let mut calls = Vec::from_iter(calls.iter().filter(|it| it.is_watched && !it.is_unfinished));
    calls.sort_by_key(|it| Reverse(it.duration() + FAILURE * i64::from(it.has_failed)));
    // The worst of each kind comes before the second of any.
    let mut seen: HashMap<Name, usize> = HashMap::default();
    let mut ranked = Vec::from_iter(calls.into_iter().map(|call| {
        let rank = seen.entry(call.name).and_modify(|count| *count += 1).or_default();
        ((!call.is_request(), *rank), *call)
    }));
    ranked.sort_by_key(|&(rank, _)| rank);
    let mut calls = Vec::from_iter(ranked.into_iter().map(|(_, call)| call));
    if let Some(place) = calls.iter().position(|it| it.has_etcds_side && it.is_request()) {
        calls[..=place].rotate_right(1);
    }
    calls.into_iter().take(WORST_CALLS).cloned().collect()
}

/// What most of the lines that state the reason say. One of those comes first in the evidence, if it has none.
fn detail(scene: &Scene<'_>, reason: Reason, evidence: &mut Vec<Citation>) -> Option<ErrorDetail> {
    let (mut stating, mut lines) = (scene.stating(reason), HashMap::<ErrorDetail, u64>::default());
    for event in &stating {
        event
            .detail
            .into_iter()
            .for_each(|detail| *lines.entry(detail).or_default() += event.lines);
    }
    let (detail, _) = lines.into_iter().max_by_key(|&(detail, lines)| (lines, detail.words()))?;
    stating.retain(|event| event.detail == Some(detail));
    if !stating.iter().any(|event| evidence.contains(&event.citation)) {
        evidence.splice(0..0, stating.first().map(|event| event.citation.clone()));
    }
    Some(detail)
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
    let is_telling = |it: &&&Occurrence| {
        it.is_a_servers_error() || is_a_sign(it, scene.track) || it.is_an_unknown_fatal_error()
    };
    let error = scene
        .events
        .iter()
        .filter(is_telling)
        .max_by_key(|it| (it.unknown_error().is_some(), it.lines));
    let call = scene.cite_slowest_call(|_| true);
    let lines = [call, scene.cite_slowest_record(&scene.etcd), error.map(|it| it.citation.clone())];
    lines.into_iter().flatten().collect()
}

/// Whether it is one of the lines that make trouble on a track other than the core's.
fn is_a_sign(event: &Occurrence, track: TroubleTrack) -> bool {
    match track {
        TroubleTrack::Core => false,
        TroubleTrack::Recurring => {
            matches!(event.kind, EventKind::TimedOut { .. } | EventKind::LateHeartbeat)
        }
        _ => event.track == track,
    }
}

/// A renewal passes through none of the others.
fn may_cost_a_lease(track: TroubleTrack) -> bool {
    use TroubleTrack::*;
    matches!(
        track,
        Core | Queue | Credentials | Recurring | Callee(Cause::Webhook | Cause::Auth, _)
    )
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
