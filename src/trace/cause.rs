//! Splits a block's time among its causes, counting overlapping time once.

use std::fmt;
use std::ops::{AddAssign, Index};

use super::Trace;
use super::catalogue::{Blame, Role};
use crate::parse::ItemKind;

/// Where time went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Admission webhooks.
    Webhook,
    /// The watch cache.
    Cache,
    /// Encoding the response and writing it to the client.
    Response,
    /// Reads and writes in etcd.
    Etcd,
    /// A list from etcd, or its response: from 1.32 the log does not tell them apart.
    EtcdOrResponse,
    /// The log does not say.
    Unknown,
}

impl Cause {
    /// Where two claim the same time, the earlier one has it: a webhook may run inside an etcd update.
    pub(crate) const ALL: [Self; 6] = [
        Self::Webhook,
        Self::Cache,
        Self::Response,
        Self::Etcd,
        Self::EtcdOrResponse,
        Self::Unknown,
    ];

    /// The value of `klogspan.cause`.
    pub fn as_str(self) -> &'static str {
        ["webhook", "cache", "response", "etcd", "etcd-or-response", "unknown"][self as usize]
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Nanoseconds by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Split([i64; Cause::ALL.len()]);

impl Index<Cause> for Split {
    type Output = i64;

    fn index(&self, cause: Cause) -> &i64 {
        &self.0[cause as usize]
    }
}

impl AddAssign for Split {
    fn add_assign(&mut self, other: Self) {
        Cause::ALL.into_iter().for_each(|cause| self.add(cause, other[cause]));
    }
}

impl Split {
    pub(super) fn of(trace: &Trace) -> Self {
        let mut claims = claims(trace);
        claims.sort_unstable_by_key(|claim| claim.start);
        let mut split = Self::default();
        let mut taken = 0;
        for cause in Cause::ALL {
            let (mut covered, mut reach) = (0, i64::MIN);
            for claim in claims.iter().filter(|claim| claim.cause <= cause) {
                covered += (claim.end - claim.start.max(reach)).max(0);
                reach = reach.max(claim.end);
            }
            (split.0[cause as usize], taken) = (covered - taken, covered);
        }
        if let Some(measured) = trace.audit().and_then(|event| event.latencies) {
            let mut evidence = Self::default();
            evidence.add(Cause::Webhook, measured.webhooks);
            evidence.add(Cause::Response, measured.response);
            evidence.add(Cause::Etcd, measured.etcd);
            split.learn_from(&evidence);
        }
        split
    }

    pub fn add(&mut self, cause: Cause, time: i64) {
        self.0[cause as usize] = self[cause].saturating_add(time);
    }

    /// Gives unexplained time to the causes for which `evidence` shows more than is known here.
    pub fn learn_from(&mut self, evidence: &Self) {
        for cause in Cause::ALL.into_iter().filter(|&cause| cause != Cause::Unknown) {
            let moved = (evidence[cause] - self[cause]).min(self[Cause::Unknown]).max(0);
            self.add(Cause::Unknown, -moved);
            self.add(cause, moved);
        }
    }

    pub fn total(&self) -> i64 {
        self.0.iter().fold(0, |sum, &time| sum.saturating_add(time))
    }

    /// The cause of more than half of the time. A wrong cause is worse than none.
    pub fn cause(&self) -> Cause {
        let half = self.total() / 2;
        let either = self[Cause::EtcdOrResponse]
            .saturating_add(self[Cause::Etcd])
            .saturating_add(self[Cause::Response]);
        let fallback = if self[Cause::EtcdOrResponse] > 0 && either > half {
            Cause::EtcdOrResponse
        } else {
            Cause::Unknown
        };
        Cause::ALL.into_iter().find(|&cause| self[cause] > half).unwrap_or(fallback)
    }
}

struct Claim {
    cause: Cause,
    start: i64,
    end: i64,
}

fn claims(trace: &Trace) -> Vec<Claim> {
    let block = &trace.block;
    let request = trace.request();
    let is_get =
        request.as_ref().is_some_and(|request| request.operation == "Get" && !request.is_stream());
    // These fields came with the versions that nest, and with the last that a block can be told from.
    let (nests, may_hide_response) =
        (trace.field("verb").is_some(), trace.field("api-version").is_some());
    let mut claims = Vec::with_capacity(trace.timings.len() + 2);
    claims.push(Claim { cause: Cause::Unknown, start: trace.start(), end: trace.end() });
    for (item, timing) in trace.timings.iter().enumerate() {
        let cause = match timing.facts.blame {
            Blame::On(cause) => cause,
            Blame::EtcdInGet if is_get => Cause::Etcd,
            Blame::EtcdIfNested if nests => Cause::Etcd,
            _ => continue,
        };
        let (start, mut end) = (timing.start, timing.end);
        let is_followed = || {
            block.items[item].kind != ItemKind::Nested
                || block.later_siblings(item).next().is_some()
        };
        if let Some((earliest, _)) = timing.open_end
            && timing.facts.role == Role::EtcdList
            && (may_hide_response || !block.is_complete)
            && !is_followed()
        {
            claims.push(Claim { cause: Cause::EtcdOrResponse, start, end });
            end = earliest.min(end);
        }
        claims.push(Claim { cause, start, end });
    }
    claims
}
