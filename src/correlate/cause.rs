//! Splits a trace's time among its causes. Overlapping time counts once, for the innermost evidence.

use std::cmp::Reverse;

use crate::model::{
    Callee, Cause, Duration, EventKind, Grammar, Instant, Interval, Latencies, Layer, Observation,
    Operation, Request, SLOW, Split, StorageFault, Trace,
};
use crate::parse::source::block;

/// `hedges` are the spans whose open ends may be a response's time.
pub fn split(trace: &Trace, hedges: &[usize]) -> Split {
    let request = trace.request();
    let mut claims = claims_of_spans(trace, 0, hedges);
    claims.extend(claims_of_lines(trace));
    if let Some(request) = request.as_ref().filter(|request| !request.is_stream()) {
        claims.extend(claim_of_a_bare_block(trace, request));
    }
    let mut split = resolve(claims, trace.interval());

    if let Some(record) = trace.record() {
        learn_from(&mut split, record.latencies);
    }
    let behind_storage = behind_storage(trace, request.as_ref());
    if behind_storage != Cause::Etcd {
        split.transfer(Cause::Etcd, behind_storage, Duration::MAX);
        split.transfer(Cause::EtcdOrResponse, Cause::Unknown, Duration::MAX);
    }
    if let Some(cause) = cause_of_failure(trace, request.as_ref()) {
        split.transfer(Cause::Unknown, cause, Duration::MAX);
    }
    split
}

/// What a wait for "storage" was a wait for.
fn behind_storage(trace: &Trace, request: Option<&Request<'_>>) -> Cause {
    let mut events = trace.evidence.iter().filter_map(Observation::event);
    if events.any(|event| event.kind == EventKind::KmsFailed) {
        return Cause::Kms;
    }
    let Some(request) = request else { return Cause::Etcd };
    let has_called_etcd = || {
        trace
            .spans
            .iter()
            .any(|span| span.layer == Layer::Etcd || matches!(span.callee, Some(Callee::Etcd)))
            || trace.record().is_some_and(|record| record.latencies.etcd.is_positive())
    };
    match block::storage_cause(&request.target) {
        Cause::Etcd if request.is_for_the_cache() && !has_called_etcd() => {
            // Any revision will do for `0`, so the cache does not wait. If it is not ready, etcd is asked.
            if request.parameter("resourceVersion") == Some("0") {
                Cause::Unknown
            } else {
                Cause::Cache
            }
        }
        cause => cause,
    }
}

/// The cause of the part whose spans, from `first`, are the last of the trace so far.
pub fn of_part(trace: &Trace, first: usize) -> Cause {
    resolve(claims_of_spans(trace, first, &[]), trace.spans[first].interval).cause()
}

#[derive(Clone, Copy)]
struct Claim {
    cause: Cause,
    depth: usize,
    interval: Interval,
}

impl Claim {
    /// The lowest wins. A call to another process runs inside a storage call, but is logged beside it.
    fn rank(&self) -> (Cause, Reverse<usize>, Cause) {
        (self.cause.min(Cause::Auth), Reverse(self.depth), self.cause)
    }
}

fn claims_of_spans(trace: &Trace, first: usize, hedges: &[usize]) -> Vec<Claim> {
    let mut claims = Vec::with_capacity(trace.spans.len() - first + 1);
    for (index, span) in trace.spans.iter().enumerate().skip(first) {
        let depth = std::iter::successors(span.parent, |&up| trace.spans[up].parent).count();
        if span.layer == Layer::Block && span.evidence == 0 && span.parent.is_some() {
            let before = Interval::new(trace.interval().start, span.interval.start);
            claims.push(Claim { cause: Cause::Queue, depth, interval: before });
        }
        let Some(cause) = span.blame else { continue };
        let mut interval = span.interval;
        if let Some(ends) = span.open_end.filter(|_| hedges.contains(&index)) {
            claims.push(Claim { cause: Cause::EtcdOrResponse, depth, interval });
            interval.end = ends.start.min(interval.end);
        }
        claims.push(Claim { cause, depth, interval });
    }
    claims
}

/// A webhook that timed out took all the time that it was given.
fn claims_of_lines(trace: &Trace) -> impl Iterator<Item = Claim> {
    let is_webhook = |seen: &&Observation| {
        seen.event().is_some_and(|event| matches!(event.kind, EventKind::WebhookFailed { .. }))
    };
    let lines = trace.evidence.iter().filter(is_webhook);
    lines.map(|line| Claim { cause: Cause::Webhook, depth: 0, interval: line.interval })
}

/// A read that prints no item at all still says something by that.
fn claim_of_a_bare_block(trace: &Trace, request: &Request<'_>) -> Option<Claim> {
    let logged = trace.block().filter(|logged| logged.items.len() == 1 && logged.is_whole())?;
    let interval = trace.evidence[0].interval;
    let cause = match (request.operation, block::may_hide_its_response(logged)) {
        // A read of 500 ms would be printed, so most of a longer list is its response.
        (Operation::List, true) if request.is_for_the_cache() && interval.length() > SLOW * 2 => {
            Cause::Response
        }
        (Operation::List, true) => Cause::EtcdOrResponse,
        (Operation::Get, _)
            if request.parameter("resourceVersion").is_some_and(|it| !it.is_empty()) =>
        {
            Cause::Cache
        }
        (Operation::Get, _)
            if trace.record().is_none() && block::CACHE_PATIENCE.contains(&interval.length()) =>
        {
            return None;
        }
        // A Get that fails, with NotFound for example, does nothing after its read.
        (Operation::Get, false) if logged.grammar == Grammar::Current => Cause::Etcd,
        _ => return None,
    };
    Some(Claim { cause, depth: 0, interval })
}

fn resolve(mut claims: Vec<Claim>, whole: Interval) -> Split {
    claims.sort_unstable_by_key(|claim| claim.interval.start);
    let mut ranks: Vec<_> = claims.iter().map(Claim::rank).collect();
    ranks.sort_unstable();
    ranks.dedup();

    let (mut split, mut taken) = (Split::default(), Duration::ZERO);
    for rank @ (.., cause) in ranks {
        let (mut covered, mut reach): (Duration, Instant) = (Duration::ZERO, whole.start);
        for claim in claims.iter().filter(|claim| claim.rank() <= rank) {
            let end = claim.interval.end.min(whole.end);
            covered += (end - claim.interval.start.max(reach)).or_zero();
            reach = reach.max(end);
        }
        split.add(cause, covered - taken);
        taken = covered;
    }
    split.add(Cause::Unknown, whole.length() - taken);
    split
}

/// Gives time that is unexplained, or hedged, to what the server measured more of than is known here.
fn learn_from(split: &mut Split, measured: Latencies) {
    let mut learn = |cause, measured: Duration, open: &[Cause]| {
        for &from in open {
            split.transfer(from, cause, measured - split[cause]);
        }
    };
    let hedged = &[Cause::EtcdOrResponse, Cause::Unknown];
    learn(Cause::Auth, measured.auth, &[Cause::Queue, Cause::Unknown]);
    learn(Cause::Queue, measured.queue, &[Cause::Unknown]);
    learn(Cause::Webhook, measured.webhooks, &[Cause::Unknown]);
    learn(Cause::Response, measured.response, hedged);
    learn(Cause::Etcd, measured.etcd, hedged);
    // A large answer takes long to decode, as it does to encode.
    learn(Cause::Response, measured.response + measured.decode, hedged);
}

/// Where the time of a failed request went, if the way that it failed shows that.
fn cause_of_failure(trace: &Trace, request: Option<&Request<'_>>) -> Option<Cause> {
    let timed_out_in_etcd = |seen: &Observation| {
        matches!(
            seen.event().map(|event| &event.kind),
            Some(EventKind::StorageFailed {
                fault: StorageFault::TimedOut | StorageFault::LeaderChanged,
                ..
            })
        )
    };
    // Priority and fairness gives no message. The watch cache and a disruption budget do.
    let was_turned_away = request.is_some_and(|request| {
        let may_be_anothers_answer = request.target.subresource == Some("eviction")
            || block::storage_cause(&request.target) == Cause::Unknown;
        request.status == Some(429) && !may_be_anothers_answer
    }) && trace.block().is_none()
        && trace.record().is_some_and(|record| {
            record.message.is_none()
                && (record.user.is_some() || record.latencies.queue.is_positive())
        });
    if trace.evidence.iter().any(timed_out_in_etcd) {
        Some(Cause::Etcd)
    } else {
        was_turned_away.then_some(Cause::Queue)
    }
}
