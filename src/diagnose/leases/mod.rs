//! Whether leaders kept their leases.
//!
//! client-go gives a holder one deadline for all of its attempts, until an Update succeeds. Up to
//! 0.29 an attempt is a Get and then an Update. From 0.30 the Update comes first, and the pair
//! follows only if that fails. Holders are told by what they do: many do not have
//! `leader-election` in their user agent.

mod deadline;
mod lease;
mod renewal;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use foldhash::HashMap;

pub use deadline::Deadline;
pub use lease::{Lease, Risk};

use super::{Call, Name, Names, Occurrence};
use crate::model::{
    Duration, EventKind, Instant, Interval, Operation, Request, Service, Slack, Trace,
};
use renewal::{Attempt, AttemptOutcome, Candidate};

/// These leases elect nobody.
const HEARTBEATS: [&str; 3] =
    ["kube-node-lease/", "kube-system/apiserver-", "kube-system/kube-apiserver-"];
/// A holder says that it has lost its lease this soon after its last attempt.
const FAREWELL: Duration = Duration::seconds(5);

#[derive(Default)]
pub struct LeaseLog {
    attempts: Vec<Attempt>,
    scratch: String,
}

impl LeaseLog {
    pub fn add(&mut self, call: &Call, request: &Request<'_>, trace: &Trace, names: &mut Names) {
        let target = request.target;
        let is_write = matches!(request.operation, Operation::Update | Operation::Patch);
        let is_read = request.operation == Operation::Get && call.status != Some(404);
        if target.resource != "leases" || !(is_write || is_read) {
            return;
        }
        let Some((namespace, name)) = target.namespace.zip(target.name) else { return };
        self.scratch.clear();
        self.scratch.extend([namespace, "/", name]);
        let is_conflict = || trace.error().is_some_and(|it| it.contains("cannot be fulfilled"));
        self.attempts.push(Attempt {
            lease: names.intern(&self.scratch),
            asker: Candidate { client: call.client, address: call.address, user: call.user },
            interval: call.interval,
            is_write,
            outcome: match call.status {
                Some(..400) => AttemptOutcome::NoFailure,
                Some(409) => AttemptOutcome::Conflict,
                Some(_) => AttemptOutcome::Failed,
                None if !call.has_failed => AttemptOutcome::NoFailure,
                None if is_conflict() => AttemptOutcome::Conflict,
                None => AttemptOutcome::ErrorInBlock,
            },
            stated_deadline: deadline::stated_by(request),
            is_selected: call.is_selected,
        });
    }

    pub fn forget_before(&mut self, time: Instant) {
        self.attempts.retain(|attempt| attempt.interval.end >= time);
        self.attempts.release_slack();
    }

    /// Every renewal that the logs show, in the order of their ends.
    pub fn renewals(
        &mut self,
        given: Option<Duration>,
        events: &[Occurrence],
        names: &mut Names,
    ) -> Vec<Lease> {
        self.attempts.sort_unstable_by_key(|attempt| (attempt.lease, attempt.interval));
        let mut renewals = Vec::new();
        for attempts in self.attempts.chunk_by(|one, other| one.lease == other.lease) {
            let name = &names[attempts[0].lease];
            let is_heartbeat = HEARTBEATS.iter().any(|start| name.starts_with(start));
            let deadline = |attempt: &Attempt| {
                let client = names.get(attempt.asker.client).unwrap_or_default();
                let known = given.or(attempt.stated_deadline).map(Deadline::Known);
                (!is_heartbeat).then(|| known.unwrap_or_else(|| deadline::usual(name, client)))
            };
            renewal::judge_all(attempts, deadline, &mut renewals);
        }
        renewals.sort_by_cached_key(|lease| lease.renewal.end);
        settle(&mut renewals, events, names);
        renewals
    }
}

/// A holder's own line settles what became of its lease.
fn settle(renewals: &mut Vec<Lease>, events: &[Occurrence], names: &mut Names) {
    let mut lease_of_writer: HashMap<Name, Name> = HashMap::default();
    let mut last_loss: HashMap<Name, Interval> = HashMap::default();
    let mut unseen = Vec::new();
    for event in events {
        let name = match (&event.kind, &event.service) {
            (EventKind::LeaseAcquired { lease } | EventKind::LeaseNotRenewed { lease }, _) => {
                names.intern(lease)
            }
            (EventKind::LeadershipLost, Service::Other(program)) => {
                let held = lease_of_writer.get(&event.writer).copied();
                held.or(deadline::lease_of(program).map(|it| names.intern(it)))
                    .unwrap_or(event.writer)
            }
            (EventKind::LeadershipLost, _) => {
                lease_of_writer.get(&event.writer).copied().unwrap_or(event.writer)
            }
            _ => continue,
        };
        lease_of_writer.insert(event.writer, name);
        if matches!(event.kind, EventKind::LeaseAcquired { .. }) {
            continue;
        }
        // Most holders say it twice: that they failed to renew, and that they exit.
        let near = event.interval.padded(FAREWELL);
        if last_loss.insert(name, event.interval).is_some_and(|last| near.overlaps(last)) {
            continue;
        }
        let first = renewals.partition_point(|lease| lease.renewal.end < near.start);
        let last = renewals.partition_point(|lease| lease.renewal.end <= near.end);
        let is_its = |it: &&mut Lease| it.name == name && it.renewal.start < event.interval.end;
        let its_renewals = renewals[first..last].iter_mut().filter(is_its);
        let lease = match its_renewals.max_by_key(|it| (it.risk, it.renewal.length())) {
            Some(lease) => lease,
            None => unseen.push_mut(Lease {
                name,
                client: None,
                renewal: event.interval,
                has_failed: true,
                deadline: Some(Deadline::Unknown),
                risk: Risk::Lost,
                loss: None,
                is_selected: false,
            }),
        };
        lease.risk = Risk::Lost;
        lease.has_failed = true;
        lease.loss = Some(event.citation.clone());
    }
    renewals.append(&mut unseen);
    renewals.sort_by_key(|lease| lease.renewal.end);
}

/// Each lease with its worst renewal: the greatest risk first, then elections, then the slowest.
pub fn worst_of_each<'a>(renewals: impl IntoIterator<Item = &'a Lease>) -> Vec<Lease> {
    let gravity =
        |it: &Lease| (it.risk, it.loss.is_some(), it.deadline.is_some(), it.renewal.length());
    let mut worst: HashMap<Name, &Lease> = HashMap::default();
    for lease in renewals {
        let known = worst.entry(lease.name).or_insert(lease);
        if gravity(lease) > gravity(known) {
            *known = lease;
        }
    }
    let mut leases: Vec<Lease> = worst.into_values().cloned().collect();
    leases.sort_by_key(|lease| (Reverse(gravity(lease)), lease.name));
    leases
}
