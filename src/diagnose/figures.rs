//! Counts, percentiles and rankings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Call, Name};
use crate::model::{Cause, Duration, Split};

/// How often something was involved, and for how long.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub failed: u64,
    /// For a webhook: the requests that went on though it had failed.
    pub failed_open: u64,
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

    /// A background call adds only its time, so that every ranking counts the same requests.
    pub(super) fn add_share(&mut self, call: &Call, time: Duration) {
        self.count += u64::from(call.is_request());
        self.failed += u64::from(call.is_request() && call.has_failed);
        self.total += time;
        self.longest = self.longest.max(time);
    }

    /// Failures count before seconds.
    pub fn harm(self) -> (u64, Duration) {
        (self.failed, self.total)
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.failed += other.failed;
        self.failed_open += other.failed_open;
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

/// The rows of two rankings, added up by their names. Only the `most` who suffered worst are kept.
pub(super) fn worst_hit(one: &[Ranked], other: &[Ranked], most: usize) -> Vec<Ranked> {
    let mut tallies = Tallies::default();
    for &Ranked { name, tally } in one.iter().chain(other) {
        tallies.entry(name).or_default().absorb(tally);
    }
    let mut rows = ranked(tallies);
    rows.sort_by_key(|row| Reverse(row.tally.harm()));
    rows.truncate(most);
    rows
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

/// Background calls add to the times. The counts of the rankings are of API requests alone.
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

/// `cause` says whether admission webhooks are meant, or those for conversion.
pub(super) fn tally_webhooks(tallies: &mut Tallies, call: &Call, cause: Cause) {
    let uses = || call.webhooks.iter().filter(move |used| used.cause == cause);
    for (index, used) in uses().enumerate() {
        let (tally, time) =
            (tallies.entry(used.name).or_default(), used.duration.unwrap_or_default());
        // A request counts once, however often it called the webhook.
        if uses().take(index).any(|earlier| earlier.name == used.name) {
            tally.absorb(Tally { total: time, longest: time, ..Tally::default() });
        } else {
            tally.add_share(call, time);
        }
        tally.failed_open += u64::from(used.has_failed_open);
    }
}
