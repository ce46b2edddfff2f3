//! Who made the load: all requests, fast ones too, for the last few minutes.

use foldhash::HashMap;

use super::repeats::RepeatedRequests;
use super::usage::Usage;
use super::{Name, Names};
use crate::model::{
    Duration, Instant, Interval, Label, Load, MINUTE, Observation, RequestLog, SECOND, Slack,
};

/// The load during an incident is compared with that of this long before it.
const BASELINE: Duration = MINUTE;
const LISTED: usize = 8;
/// The requesters of one second that keep their names. The less busy are counted as one.
const NAMED_REQUESTERS: usize = 64;
/// The client that stands for those.
const OTHERS: &str = "(others)";

/// What one user asked for through one program.
#[derive(Clone, Copy, Debug)]
pub struct UsageChange {
    pub client: Option<Name>,
    pub user: Option<Name>,
    /// No FlowSchema can hold it back.
    pub is_exempt: bool,
    pub during: Usage,
    /// How long that time was, and how much time before it is known.
    pub lengths: [Duration; 2],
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
    has_stored: bool,
    shares: Vec<RequesterShare>,
}

/// One requester's part of a second. `tail` holds tens of thousands, so its counts are narrow.
#[derive(Clone, Copy)]
struct RequesterShare {
    requester: RequesterNames,
    counts: [u32; 6],
    time: Duration,
}

impl RequesterShare {
    fn new(requester: RequesterNames, usage: Usage) -> Self {
        let Usage { requests, watches, lists, creates, failed, throttled, time } = usage;
        let counts = [requests, watches, lists, creates, failed, throttled];
        Self { requester, counts: counts.map(|it| it.try_into().unwrap_or(u32::MAX)), time }
    }

    fn usage(&self) -> Usage {
        let [requests, watches, lists, creates, failed, throttled] = self.counts.map(u64::from);
        Usage { requests, watches, lists, creates, failed, throttled, time: self.time }
    }
}

#[derive(Default)]
pub struct LoadLog {
    /// In the order of time.
    kept: Vec<Second>,
    first: Option<Instant>,
    /// For each kind of log, since one kind must be enough to count a second.
    repeats: [RepeatedRequests; 2],
    /// By their hashes. They are looked up anew each minute, since names that seem unused are forgotten.
    known_labels: HashMap<u64, RequesterNames>,
    known_since: Instant,
}

impl LoadLog {
    pub fn add(&mut self, seen: &Observation, load: &Load, names: &mut Names) {
        let start = seen.interval.start.floor(SECOND);
        self.first.get_or_insert(start);
        if (start - self.known_since).abs() > MINUTE {
            self.known_labels.clear();
            self.known_since = start;
        }
        let mut usages =
            Vec::from_iter(load.labels.indices().map(|it| (Some(it), Usage::default())));
        for request in self.repeats[load.log as usize].unseen(seen, &load.requests) {
            usages[usize::from(request.label)].1 += Usage::of(request);
        }
        usages.retain(|(_, usage)| usage.requests > 0);
        keep_the_busiest(&mut usages);
        let mut name = |label: Label<'_>| {
            let [client, user] = [label.client, label.user].map(|it| names.intern_given(it));
            RequesterNames { client, user, is_exempt: label.is_exempt }
        };
        let share = |(label, usage): (Option<u16>, Usage)| match label {
            Some(index) => {
                let known = self.known_labels.entry(load.labels.hash(index));
                RequesterShare::new(*known.or_insert_with(|| name(load.labels.get(index))), usage)
            }
            None => RequesterShare::new(name(Label { client: OTHERS, ..Label::default() }), usage),
        };
        let shares = Vec::from_iter(usages.into_iter().map(share));
        let second = self.second_at(start, load.log);
        second.has_stored |= load.has_stored;
        // A name may then stand twice, which only adding up the seconds has to mind.
        second.shares.extend_from_slice(&shares);
    }

    /// One second's load may come in several parts, and from several servers.
    fn second_at(&mut self, start: Instant, log: RequestLog) -> &mut Second {
        let place = self.kept.binary_search_by_key(&(start, log), |it| (it.start, it.log));
        let place = place.unwrap_or_else(|place| {
            self.kept.insert(place, Second { start, log, has_stored: false, shares: Vec::new() });
            place
        });
        &mut self.kept[place]
    }

    pub fn forget_before(&mut self, time: Instant) {
        self.kept.drain(..self.kept.partition_point(|second| second.start < time));
        self.kept.release_slack();
        self.repeats.iter_mut().for_each(|it| it.forget_before(time));
    }

    pub fn covers(&self, time: Interval) -> bool {
        !self.seconds(time.padded(SECOND)).is_empty()
    }

    /// The whole seconds within `time` in which some write succeeded, and how many it has in all.
    pub fn seconds_with_writes(&self, time: Interval) -> (i64, i64) {
        let within = Interval::new(time.start.floor(SECOND) + SECOND, time.end.floor(SECOND));
        let seconds = self.seconds(within).chunk_by(|one, other| one.start == other.start);
        let with_writes = seconds.filter(|logs| logs.iter().any(|it| it.has_stored)).count();
        (with_writes as i64, within.length().or_zero().nanos() / SECOND.nanos())
    }

    /// The longest time that overlaps `time` and in which no request ended, and how many usually would.
    pub fn longest_silence(&self, time: Interval) -> Option<(Interval, u64)> {
        let around = self.seconds(time.padded(SECOND * 2));
        let busy =
            Vec::from_iter(around.iter().filter(|it| !it.shares.is_empty()).map(|it| it.start));
        let gaps =
            busy.windows(2).map(|pair| Interval::new((pair[0] + SECOND).min(pair[1]), pair[1]));
        let silence = gaps.max_by_key(|gap| gap.length())?;
        let before = Interval::new(silence.start - BASELINE, silence.start);
        let requests: u64 = self
            .totals(before, self.seconds(before).first()?.log)
            .values()
            .map(|it| it.requests)
            .sum();
        Some((silence, (requests as f64 * silence.length().ratio(BASELINE)) as u64))
    }

    /// How many requests ended in the seconds that `time` touches.
    pub fn requests_in(&self, time: Interval) -> u64 {
        let seconds = self.seconds(whole_seconds(time));
        let log = seconds.iter().map(|second| second.log).min();
        let shares = seconds.iter().filter(|it| Some(it.log) == log).flat_map(|it| &it.shares);
        shares.map(|share| share.usage().requests).sum()
    }

    /// The busiest askers of an incident, by the most time. `calm_since` is the end of the one before.
    pub fn change(
        &self,
        incident: Interval,
        calm_since: Instant,
        names: &Names,
    ) -> Vec<UsageChange> {
        let mut changes = self.all_changes(incident, calm_since, names);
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

    pub fn all_changes(
        &self,
        incident: Interval,
        calm_since: Instant,
        names: &Names,
    ) -> Vec<UsageChange> {
        let during = whole_seconds(incident);
        let earliest = self.first.unwrap_or(Instant::MAX).max(calm_since).floor(SECOND) + SECOND;
        let before = Interval::new(earliest.max(during.start - BASELINE), during.start);
        // An audit log and httplog count the same requests, and only the audit log knows users.
        let Some(log) = self.seconds(during).iter().map(|second| second.log).min() else {
            return Vec::new();
        };
        let earlier = self.totals(before, log);
        let scale = during.length().ratio(before.length());
        let lengths = [during.length(), before.length()];
        let change = |(asker, during): (RequesterNames, Usage)| UsageChange {
            client: asker.client,
            user: asker.user,
            is_exempt: asker.is_exempt,
            during,
            lengths,
            before: (before.length() >= SECOND)
                .then(|| earlier.get(&asker).copied().unwrap_or_default().scaled(scale)),
        };
        let mut changes: Vec<_> = self.totals(during, log).into_iter().map(change).collect();
        changes.sort_by_key(|it| {
            (-it.during.time, names.get(it.client), names.get(it.user), it.is_exempt)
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
            for share in &second.shares {
                *totals.entry(share.requester).or_default() += share.usage();
            }
        }
        totals
    }
}

fn whole_seconds(time: Interval) -> Interval {
    Interval::new(time.start.floor(SECOND), time.end.floor(SECOND) + SECOND)
}

/// They are ranked by their part of the requests or of the time, whichever is more. The rest have no label.
fn keep_the_busiest(usages: &mut Vec<(Option<u16>, Usage)>) {
    if usages.len() <= NAMED_REQUESTERS {
        return;
    }
    let sum = |usages: &[(Option<u16>, Usage)]| {
        let mut sum = Usage::default();
        usages.iter().for_each(|&(_, usage)| sum += usage);
        sum
    };
    let total = sum(usages);
    let weight = |usage: &Usage| {
        usage.time.ratio(total.time).max(usage.requests as f64 / total.requests as f64)
    };
    usages.sort_by(|(_, one), (_, other)| weight(other).total_cmp(&weight(one)));
    let rest = usages.split_off(NAMED_REQUESTERS);
    usages.push((None, sum(&rest)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_second_keeps_its_total_and_its_heaviest_name() {
        let usage =
            |millis| Usage { requests: 1, time: Duration::millis(millis), ..Usage::default() };
        let mut usages = vec![(Some(0), usage(1)); 200];
        usages.insert(100, (Some(1), usage(90)));
        keep_the_busiest(&mut usages);
        assert_eq!((usages.len(), usages[0].0), (NAMED_REQUESTERS + 1, Some(1)));
        assert_eq!(usages.iter().map(|(_, usage)| usage.requests).sum::<u64>(), 201);
    }
}
