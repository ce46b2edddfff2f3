//! Counts, percentiles and rankings.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Call, Name, WebhookUse};
use crate::model::{Cause, Duration, Split};

/// How often something was involved, and for how long.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub failed: u64,
    pub total: Duration,
    pub longest: Duration,
}

impl Tally {
    pub(super) fn add(&mut self, duration: Duration, has_failed: bool) {
        self.count += 1;
        self.failed += u64::from(has_failed);
        self.total += duration;
        self.longest = self.longest.max(duration);
    }

    pub(super) fn add_webhook_call(&mut self, used: &WebhookUse) {
        match used.duration {
            Some(duration) => self.add(duration, false),
            None => self.failed += 1,
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.failed += other.failed;
        self.total += other.total;
        self.longest = self.longest.max(other.longest);
    }
}

/// A row of a ranking. They come by the most time.
#[derive(Clone, Copy, Debug)]
pub struct Ranked {
    pub name: Name,
    pub tally: Tally,
}

pub(super) type Tallies<Key = Name> = IndexMap<Key, Tally, RandomState>;

pub(super) fn rank<'a>(
    calls: impl IntoIterator<Item = &'a Call>,
    key: impl Fn(&Call) -> Option<Name>,
) -> Vec<Ranked> {
    let mut tallies = Tallies::default();
    for call in calls {
        if let Some(name) = key(call) {
            tallies.entry(name).or_default().add(call.duration(), call.has_failed);
        }
    }
    ranked(tallies)
}

/// The rows of two rankings, added up by their names.
pub(super) fn merged(one: &[Ranked], other: &[Ranked]) -> Vec<Ranked> {
    let mut tallies = Tallies::default();
    for &Ranked { name, tally } in one.iter().chain(other) {
        tallies.entry(name).or_default().absorb(tally);
    }
    ranked(tallies)
}

/// Equal rows stay in the order of their first calls. That of their names depends on what else was read.
pub(super) fn ranked(tallies: Tallies) -> Vec<Ranked> {
    let mut rows: Vec<_> =
        tallies.into_iter().map(|(name, tally)| Ranked { name, tally }).collect();
    rows.sort_by_key(|row| -row.tally.total);
    rows
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Percentiles {
    pub p50: Duration,
    pub p90: Duration,
    pub p99: Duration,
    pub max: Duration,
}

/// Background calls count in the split, and for servers, webhooks and resources. All else is of
/// API requests alone.
#[derive(Default)]
pub struct Figures {
    pub requests: u64,
    pub background: u64,
    pub failed: u64,
    pub unfinished: u64,
    /// Other requests whose outcome no log gives.
    pub without_status: u64,
    pub statuses: BTreeMap<u16, u64>,
    pub split: Split,
    pub requests_by_cause: [u64; Cause::ALL.len()],
    /// Background calls are among these.
    pub calls_by_cause: [u64; Cause::ALL.len()],
    /// Some call is counted only because it failed.
    pub has_quick_failures: bool,
    pub percentiles: Percentiles,
    /// The slowest first.
    pub slowest: Vec<Call>,
    pub servers: Vec<Ranked>,
    /// Here `failed` counts the calls that failed open.
    pub webhooks: Vec<Ranked>,
    /// By CRD.
    pub conversions: Vec<Ranked>,
    pub clients: Vec<Ranked>,
    pub users: Vec<Ranked>,
    pub resources: Vec<Ranked>,
    pub namespaces: Vec<Ranked>,
}

impl Figures {
    pub fn calls(&self) -> u64 {
        self.requests + self.background
    }

    /// The causes that took any time, by the most.
    pub fn causes(&self) -> Vec<Cause> {
        let mut causes: Vec<Cause> =
            Cause::ALL.into_iter().filter(|&cause| self.split[cause].is_positive()).collect();
        causes.sort_by_key(|&cause| -self.split[cause]);
        causes
    }
}

pub(super) fn rank_webhooks<'a>(
    uses: impl Iterator<Item = &'a WebhookUse>,
    cause: Cause,
) -> Vec<Ranked> {
    let mut tallies = Tallies::default();
    for used in uses.filter(|used| used.cause == cause) {
        tallies.entry(used.name).or_default().add_webhook_call(used);
    }
    ranked(tallies)
}
