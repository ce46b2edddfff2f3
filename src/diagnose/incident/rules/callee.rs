//! The apiserver waited for a webhook, a plugin or a proxy, or was failed by one.

use super::{Diagnosis, cite_each_writer, holds};
use crate::diagnose::incident::Explanation;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::{Call, Name, Occurrence, Work, figures};
use crate::model::{Cause, EventKind, SLOW};

/// A server that is itself in trouble times out a call or two.
const SEVERAL_FAILURES: u64 = 3;

/// Encryption runs inside a storage call, so a block puts its time down to etcd.
pub fn failing_kms(scene: &Scene<'_>) -> Option<Diagnosis> {
    let lines = failures(scene, Cause::Kms);
    let is_new = lines.iter().any(|line| !line.is_chronic());
    if !is_new || !scene.is_touched_by(lines.iter().map(|line| line.interval)) {
        return None;
    }
    describe(scene, Cause::Kms)
}

pub fn slow_or_failing(scene: &Scene<'_>) -> Option<Diagnosis> {
    let cause = scene.split.cause();
    if cause.is_callee() && scene.split.total() >= SLOW {
        return describe(scene, cause);
    }
    // Requests that failed at once took no time, and a stock server does not say where time went.
    let is_unexplained = cause == Cause::Unknown || scene.split.total() < SLOW;
    let accounts_for_it = |&callee: &Cause| {
        let lines = failures(scene, callee);
        lines.iter().map(|line| line.lines).sum::<u64>() >= SEVERAL_FAILURES
            && scene.is_touched_by(lines.iter().map(|line| line.interval))
            && (callee != Cause::Webhook || !has_slow_reads(scene))
    };
    let callees = [Cause::Webhook, Cause::Conversion, Cause::Auth];
    describe(scene, callees.into_iter().find(accounts_for_it).filter(|_| is_unexplained)?)
}

/// In blocking mode each request waits for a call with its one event, before its handler or after.
pub fn slow_audit_backend(scene: &Scene<'_>) -> Option<Diagnosis> {
    let is_one = |call: &Call| call.work == Work::BlockingAudit;
    let calls = Vec::from_iter(scene.calls.iter().filter(|call| is_one(call)));
    let requests = scene.calls.iter().filter(|call| call.is_request()).count();
    if (calls.len() as u64) < SEVERAL_FAILURES
        || calls.len() * 2 < requests
        || !scene.is_touched_by(calls.iter().map(|it| it.interval))
    {
        return None;
    }
    let (longest, count) = (calls.iter().map(|call| call.duration()).max()?, calls.len() as u64);
    holds(Explanation::SlowAudit { longest, count }, scene.cite_slowest_call(is_one))
}

/// Admission never holds up a read, so it cannot explain calls of which over a fifth are reads.
fn has_slow_reads(scene: &Scene<'_>) -> bool {
    scene.calls.iter().filter(|call| call.is_read()).count() * 5 > scene.calls.len()
}

fn describe(scene: &Scene<'_>, cause: Cause) -> Option<Diagnosis> {
    let names = scene.facts.names;
    let mut tallies = figures::Tallies::default();
    scene.calls.iter().for_each(|call| figures::tally_webhooks(&mut tallies, call, cause));
    let slowest = figures::ranked(tallies).first().copied();
    let timed = slowest.filter(|it| it.tally.total >= SLOW);

    let mut lines = failures(scene, cause);
    let most_failed = lines.iter().max_by_key(|line| line.lines).and_then(|it| named(it));
    let name =
        timed.map(|it| &names[it.name]).or(most_failed).or(names.get(slowest.map(|it| it.name)));
    // A conversion's error names a kind, where its block names the CRD.
    lines.retain(|line| cause != Cause::Webhook || named(line) == name);
    let used = |call: &Call, wanted: Name| call.webhooks.iter().any(|it| it.name == wanted);
    let call =
        scene.cite_slowest_call(|it| timed.map_or(it.cause == cause, |row| used(it, row.name)));
    let waits = scene.calls.iter().map(|call| call.split[cause]);
    let explanation = Explanation::Callee {
        cause,
        name: name.map(String::from),
        longest: timed.map(|it| it.tally.longest).or(waits.max()).filter(|&it| it >= SLOW),
        failures: lines.iter().map(|line| line.lines).sum(),
    };
    holds(explanation, cite_each_writer(&lines).into_iter().chain(call))
}

/// A webhook that fails open at once harms no request. A request's own error counts only where
/// the server's line about it is missing.
fn failures<'a>(scene: &Scene<'a>, callee: Cause) -> Vec<&'a Occurrence> {
    let is_harmless = |event: &Occurrence| {
        matches!(event.kind, EventKind::WebhookFailed { failed_open: true, .. })
            && event.longest < SLOW
    };
    let mut lines = scene.events.clone();
    lines.retain(|event| event.callee() == Some(callee) && !is_harmless(event));
    if lines.iter().any(|line| !line.is_a_requests_error) {
        lines.retain(|line| !line.is_a_requests_error);
    }
    lines
}

fn named(failure: &Occurrence) -> Option<&str> {
    match &failure.kind {
        EventKind::WebhookFailed { webhook: name, .. }
        | EventKind::ConversionFailed { kind: name } => Some(name),
        _ => None,
    }
}
