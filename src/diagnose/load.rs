//! Who made the load: all requests, fast ones too, kept only for the time near trouble.

use std::collections::VecDeque;
use std::ops::AddAssign;

use foldhash::HashMap;

use super::repeats::RepeatedRequests;
use super::{Name, Names};
use crate::model::{
    CountedRequest, Duration, Instant, Interval, Load, MINUTE, Observation, RequestLog, Requester,
    SECOND,
};

/// The load during an incident is compared with that of this long before it.
const BASELINE: Duration = MINUTE;
/// A trace is handed out up to about two minutes after the load of its start.
const UNDECIDED: Duration = Duration::seconds(240);
const LISTED: usize = 8;
/// The requesters of one second that keep their names. The less busy are counted as one.
const NAMED_REQUESTERS: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub requests: u64,
    pub lists: u64,
    /// Answered with 429.
    pub throttled: u64,
    pub time: Duration,
}

impl Usage {
    fn of(request: &CountedRequest) -> Self {
        let (lists, throttled) = (request.is_list.into(), request.is_throttled.into());
        Self { requests: 1, lists, throttled, time: request.time }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.lists += other.lists;
        self.throttled += other.throttled;
        self.time += other.time;
    }
}

/// What one user asked for through one program.
#[derive(Clone, Copy, Debug)]
pub struct UsageChange {
    pub client: Option<Name>,
    pub user: Option<Name>,
    /// No FlowSchema can hold it back.
    pub is_exempt: bool,
    pub during: Usage,
    /// In as long a time before, on average. Nothing if the logs do not reach back.
    pub before: Option<Usage>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct RequesterNames {
    client: Option<Name>,
    user: Option<Name>,
    is_exempt: bool,
}

struct Second {
    start: Instant,
    log: RequestLog,
    shares: Box<[(RequesterNames, Usage)]>,
}

#[derive(Default)]
pub struct LoadLog {
    /// In the order of time.
    kept: Vec<Second>,
    undecided: VecDeque<Second>,
    /// From the baseline of the latest stretch of trouble to its end.
    wanted: Option<Interval>,
    first: Option<Instant>,
    repeats: RepeatedRequests,
}

impl LoadLog {
    pub fn add(&mut self, seen: &Observation, load: &Load, names: &mut Names) {
        let start = seen.interval.start.floor(SECOND);
        self.first.get_or_insert(start);
        let mut usages: Vec<_> = load.requesters.iter().map(|it| (it, Usage::default())).collect();
        for request in self.repeats.unseen(seen, load) {
            usages[usize::from(request.requester)].1 += Usage::of(request);
        }
        usages.retain(|(_, usage)| usage.requests > 0);
        let others = Requester { client: Requester::OTHERS.into(), ..Requester::default() };
        keep_the_busiest(&mut usages, &others);
        let shares = usages.into_iter().map(|(requester, usage)| {
            let [client, user] =
                [&requester.client, &requester.user].map(|it| names.intern_given(&**it));
            (RequesterNames { client, user, is_exempt: requester.is_exempt }, usage)
        });
        self.undecided.push_back(Second { start, log: load.log, shares: shares.collect() });
        self.decide_before(start - UNDECIDED);
    }

    pub fn note_trouble(&mut self, interval: Interval) {
        let near = Interval::new(interval.start - BASELINE - SECOND, interval.end + SECOND);
        if self.wanted.is_some_and(|wanted| wanted.end < near.start) {
            self.decide_before(near.start - BASELINE);
            self.wanted = self.wanted.filter(|wanted| wanted.end >= near.start - BASELINE);
        }
        near.widen(&mut self.wanted);
    }

    pub fn finish(&mut self) {
        self.decide_before(Instant::MAX);
        self.kept.sort_by_key(|second| second.start);
    }

    fn decide_before(&mut self, limit: Instant) {
        while let Some(second) = self.undecided.pop_front_if(|second| second.start < limit) {
            if self.wanted.is_some_and(|wanted| wanted.contains(Interval::at(second.start))) {
                self.kept.push(second);
            }
        }
    }

    /// The busiest askers of an incident, by the most time. `calm_since` is the end of the one before.
    pub fn change(&self, incident: Interval, calm_since: Instant) -> Vec<UsageChange> {
        let during =
            Interval::new(incident.start.floor(SECOND), incident.end.floor(SECOND) + SECOND);
        let earliest = self.first.unwrap_or(Instant::MAX).max(calm_since).floor(SECOND) + SECOND;
        let before = Interval::new(earliest.max(during.start - BASELINE), during.start);
        // An audit log and httplog count the same requests, and only the audit log knows users.
        let Some(log) = self.seconds(during).iter().map(|second| second.log).min() else {
            return Vec::new();
        };
        let earlier = self.totals(before, log);
        let scale = during.length().ratio(before.length());
        let change = |(asker, during): (RequesterNames, Usage)| UsageChange {
            client: asker.client,
            user: asker.user,
            is_exempt: asker.is_exempt,
            during,
            before: (before.length() >= SECOND)
                .then(|| scaled(earlier.get(&asker).copied().unwrap_or_default(), scale)),
        };
        let mut changes: Vec<_> = self.totals(during, log).into_iter().map(change).collect();
        changes.sort_by_key(|change| (-change.during.time, change.client, change.user));
        // A flood of quick requests takes little time, and must not drop off the list.
        let busiest = changes.iter().map(|change| change.during.requests).max();
        let mut place = 0;
        changes.retain(|change| {
            place += 1;
            place <= LISTED
                || (Some(change.during.requests) == busiest && change.during.requests > 9)
        });
        changes
    }

    fn seconds(&self, range: Interval) -> &[Second] {
        let from = |time| self.kept.partition_point(|second| second.start < time);
        self.kept.get(from(range.start)..from(range.end)).unwrap_or_default()
    }

    fn totals(&self, range: Interval, log: RequestLog) -> HashMap<RequesterNames, Usage> {
        let mut totals: HashMap<RequesterNames, Usage> = HashMap::default();
        for second in self.seconds(range).iter().filter(|second| second.log == log) {
            for &(asker, usage) in &second.shares {
                *totals.entry(asker).or_default() += usage;
            }
        }
        totals
    }
}

/// They are ranked by their part of the requests or of the time, whichever is more.
fn keep_the_busiest<'a>(usages: &mut Vec<(&'a Requester, Usage)>, others: &'a Requester) {
    let sum = |usages: &[(&Requester, Usage)]| {
        let mut sum = Usage::default();
        usages.iter().for_each(|&(_, usage)| sum += usage);
        sum
    };
    let total = sum(usages);
    let weight = |usage: &Usage| {
        usage.time.ratio(total.time).max(usage.requests as f64 / total.requests as f64)
    };
    usages.sort_by(|(_, one), (_, other)| weight(other).total_cmp(&weight(one)));
    if usages.len() > NAMED_REQUESTERS {
        let rest = usages.split_off(NAMED_REQUESTERS);
        usages.push((others, sum(&rest)));
    }
}

fn scaled(usage: Usage, factor: f64) -> Usage {
    let scale = |count: u64| (count as f64 * factor).round() as u64;
    Usage {
        requests: scale(usage.requests),
        lists: scale(usage.lists),
        throttled: scale(usage.throttled),
        time: Duration::from_nanos((usage.time.nanos() as f64 * factor) as i64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_second_keeps_its_total_and_its_heaviest_name() {
        let named = |client: &str| Requester { client: client.into(), ..Requester::default() };
        let (light, heavy, others) = (named("light"), named("heavy"), named(Requester::OTHERS));
        let usage =
            |millis| Usage { requests: 1, time: Duration::millis(millis), ..Usage::default() };
        let mut usages = vec![(&light, usage(1)); 200];
        usages.insert(100, (&heavy, usage(90)));
        keep_the_busiest(&mut usages, &others);
        assert_eq!((usages.len(), &*usages[0].0.client), (NAMED_REQUESTERS + 1, "heavy"));
        assert_eq!(usages.iter().map(|(_, usage)| usage.requests).sum::<u64>(), 201);
    }
}
