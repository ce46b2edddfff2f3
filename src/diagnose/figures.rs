//! Counts, percentiles and rankings.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Call, Name, WebhookUse};
use crate::model::{Cause, Duration, Split};

const SLOWEST: usize = 20;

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
}

/// A row of a ranking. They come by the most time.
#[derive(Clone, Copy, Debug)]
pub struct Ranked {
    pub name: Name,
    pub tally: Tally,
}

pub(super) fn rank<'a>(
    calls: impl IntoIterator<Item = &'a Call>,
    key: impl Fn(&Call) -> Option<Name>,
) -> Vec<Ranked> {
    let mut tallies: HashMap<Name, Tally> = HashMap::default();
    for call in calls {
        if let Some(name) = key(call) {
            tallies.entry(name).or_default().add(call.duration(), call.has_failed);
        }
    }
    ranked(tallies)
}

/// The rows of two rankings, added up by their names.
pub(super) fn merged(one: &[Ranked], other: &[Ranked]) -> Vec<Ranked> {
    let mut tallies: HashMap<Name, Tally> = HashMap::default();
    for &Ranked { name, tally } in one.iter().chain(other) {
        let sum = tallies.entry(name).or_default();
        sum.count += tally.count;
        sum.failed += tally.failed;
        sum.total += tally.total;
        sum.longest = sum.longest.max(tally.longest);
    }
    ranked(tallies)
}

pub(super) fn ranked(tallies: HashMap<Name, Tally>) -> Vec<Ranked> {
    let mut rows: Vec<_> =
        tallies.into_iter().map(|(name, tally)| Ranked { name, tally }).collect();
    rows.sort_by_key(|row| (-row.tally.total, row.name));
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
    pub percentiles: Percentiles,
    /// Indices into the report's calls, the slowest first.
    pub slowest: Vec<usize>,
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
    pub(super) fn of(calls: &[Call]) -> Self {
        let uses = || calls.iter().flat_map(|call| &call.webhooks);
        let mut figures = Self {
            servers: rank(calls.iter(), |call| call.server),
            webhooks: rank_webhooks(uses(), Cause::Webhook),
            conversions: rank_webhooks(uses(), Cause::Conversion),
            clients: rank(calls.iter(), |call| call.client),
            users: rank(calls.iter(), |call| call.user),
            resources: rank(calls.iter(), |call| call.resource),
            namespaces: rank(calls.iter(), |call| call.namespace),
            ..Self::default()
        };
        for call in calls.iter() {
            figures.count(call);
        }
        figures.order_by_duration(calls);
        figures
    }

    fn count(&mut self, call: &Call) {
        self.split += call.split;
        if !call.is_request() {
            self.background += 1;
            return;
        }
        self.requests += 1;
        self.failed += u64::from(call.has_failed);
        self.requests_by_cause[call.cause as usize] += 1;
        match call.status {
            Some(status) => *self.statuses.entry(status).or_default() += 1,
            None if call.is_unfinished => self.unfinished += 1,
            None => self.without_status += 1,
        }
    }

    fn order_by_duration(&mut self, calls: &[Call]) {
        let requests = calls.iter().enumerate().filter(|(_, call)| call.is_request());
        let mut order: Vec<_> = requests.map(|(index, call)| (-call.duration(), index)).collect();
        if order.is_empty() {
            return;
        }
        let [p50, p90, p99, max] = [50, 90, 99, 100].map(|percent| {
            let place = order.len() * (100 - percent) / 100;
            -order.select_nth_unstable(place).1.0
        });
        if order.len() > SLOWEST {
            order.select_nth_unstable(SLOWEST);
            order.truncate(SLOWEST);
        }
        order.sort_unstable();
        self.percentiles = Percentiles { p50, p90, p99, max };
        self.slowest = order.iter().map(|&(_, index)| index).collect();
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
    let mut tallies: HashMap<Name, Tally> = HashMap::default();
    for used in uses.filter(|used| used.cause == cause) {
        let tally = tallies.entry(used.name).or_default();
        match used.duration {
            Some(duration) => tally.add(duration, false),
            None => tally.failed += 1,
        }
    }
    ranked(tallies)
}
