//! All that the logs hold of one incident, and the measures that the rules share.

use foldhash::HashSet;

use super::stretches::Stretch;
use super::{Facts, signs};
use crate::diagnose::etcd::{Activity, EtcdRecord};
use crate::diagnose::history::{Downtime, Interregnum, Restart};
use crate::diagnose::track::TroubleTrack;
use crate::diagnose::{Call, Citation, Occurrence, UsageChange};
use crate::model::{Cause, Duration, EventKind, Instant, Interval, Reason, SLOW, Split, Times};

/// Hosts' clocks may be this far apart.
pub const SKEW: Duration = Duration::millis(400);
/// Nothing that overlaps an incident, and is no sign of it, begins further before it.
const LOOK_BACK: Duration = Duration::seconds(35);
const MOST_OF_THE_TIME: f64 = 0.75;

pub struct Scene<'a> {
    pub facts: &'a Facts<'a>,
    pub interval: Interval,
    pub track: TroubleTrack,
    /// The slow and the failed, whatever the filters.
    pub calls: Vec<&'a Call>,
    pub split: Split,
    pub events: Vec<&'a Occurrence>,
    pub etcd: Vec<&'a EtcdRecord>,
    pub restarts: Vec<&'a Restart<'a>>,
    /// Less those that were planned.
    pub interregnums: Vec<&'a Interregnum<'a>>,
    pub has_a_handover: bool,
    pub downtimes: Vec<&'a Downtime<'a>>,
    pub load: Vec<UsageChange>,
}

impl<'a> Scene<'a> {
    /// `calm_since` is the end of the incident before it.
    pub fn new(stretch: &Stretch, calm_since: Instant, facts: &'a Facts<'a>) -> Self {
        let interval = stretch.interval;
        let its_calls = stretch.calls().map(|index| &facts.calls[index as usize]);
        let calls: Vec<&Call> = its_calls.filter(|call| signs::is_trouble(call, facts)).collect();
        let mut split = Split::default();
        for call in &calls {
            split += call.split;
        }
        let mut events = near(facts.events, stretch, |event| event.interval);
        events.extend(near(facts.request_errors, stretch, |event| event.interval));
        let tracks: HashSet<TroubleTrack> = stretch.signs.iter().map(|sign| sign.track).collect();
        events.retain(|event| {
            event.track == TroubleTrack::Core
                || (tracks.contains(&event.track) && facts.is_of_this_turn(event.interval))
        });
        let history = facts.history;
        let (handovers, interregnums): (Vec<_>, _) = history
            .interregnums
            .iter()
            .filter(|it| is_its(stretch, it.interval))
            .partition(|it| it.is_planned);
        Self {
            facts,
            track: stretch.track,
            has_a_handover: !handovers.is_empty(),
            downtimes: history.downtimes.iter().filter(|it| is_its(stretch, it.down)).collect(),
            interval,
            calls,
            split,
            events,
            etcd: near(&facts.etcd.records, stretch, |record| record.interval),
            restarts: history.restarts.iter().filter(|it| is_its(stretch, it.down)).collect(),
            interregnums,
            load: facts.load.change(interval, calm_since, facts.names),
        }
    }

    pub fn events(&self, wanted: impl Fn(&EventKind) -> bool) -> Vec<&'a Occurrence> {
        self.events.iter().copied().filter(|event| wanted(&event.kind)).collect()
    }

    /// The lines that state this root cause.
    pub fn stating(&self, reason: Reason) -> Vec<&'a Occurrence> {
        self.events(|kind| kind.supports() == Some(reason))
    }

    pub fn etcd(&self, activity: Activity) -> Vec<&'a EtcdRecord> {
        self.etcd.iter().copied().filter(|record| record.activity == activity).collect()
    }

    /// Whether the logs put most of the time somewhere that trouble in etcd cannot reach.
    pub fn is_elsewhere_than_storage(&self) -> bool {
        let elsewhere = |&cause: &Cause| cause.is_callee() || cause == Cause::Response;
        Cause::ALL.into_iter().filter(elsewhere).map(|cause| self.split.share(cause)).sum::<f64>()
            > MOST_OF_THE_TIME
    }

    /// Whether `delays` were under way for much of the time in which storage was waited for.
    ///
    /// So one slow sync explains the seconds around it, and not an hour of trouble that it fell in.
    pub fn is_explained_by(&self, delays: impl IntoIterator<Item = Interval>) -> bool {
        let (delays, waits) = (cover(delays), self.storage_waits());
        let covered: Duration = waits.iter().map(|&wait| delays.shared_with(wait)).sum();
        let total: Duration = waits.iter().map(|wait| wait.length()).sum();
        let covers_two_fifths = covered >= total * 2 / 5;
        !delays.is_empty() && !self.is_elsewhere_than_storage() && covers_two_fifths
    }

    /// Whether half of the calls were running at one of the `faults`, or just after.
    pub fn is_touched_by(&self, faults: impl IntoIterator<Item = Interval>) -> bool {
        let faults = cover(faults);
        let is_touched =
            |call: &&&Call| faults.shared_with(call.interval.padded(SKEW)).is_positive();
        !faults.is_empty() && self.calls.iter().filter(is_touched).count() * 2 >= self.calls.len()
    }

    /// The apiserver's waits that may have been for storage or, where it logs none, etcd's own.
    fn storage_waits(&self) -> Vec<Interval> {
        let may_be_storage =
            |call: &&&Call| !call.cause.is_callee() && call.cause != Cause::Response;
        let waits: Vec<_> =
            self.calls.iter().filter(may_be_storage).map(|call| call.interval).collect();
        if !waits.is_empty() {
            return waits;
        }
        let etcds = self.etcd.iter().filter(|it| it.is_call() && it.interval.length() >= SLOW);
        etcds.map(|record| record.interval).collect()
    }

    /// Whether the log of every member of etcd covers it, so that their silence means something.
    pub fn is_seen_by_every_member(&self) -> bool {
        let history = self.facts.history;
        let size = history.size_at(self.interval.start);
        size.is_some_and(|size| history.witnesses(self.interval).len() >= size)
    }

    pub fn cite_slowest_call(&self, wanted: impl Fn(&Call) -> bool) -> Option<Citation> {
        let calls = self.calls.iter().filter(|call| wanted(call));
        let slowest = calls.max_by_key(|call| (call.is_quoted(), call.duration()))?;
        Some(slowest.cite(self.facts.names))
    }

    pub fn cite_slowest_record(&self, records: &[&EtcdRecord]) -> Option<Citation> {
        let quoted = records.iter().filter(|record| record.is_quoted());
        let slowest = quoted.max_by_key(|record| record.interval.length())?;
        Some(slowest.cite(self.facts.names))
    }
}

/// `sorted` is in the order of its starts.
fn near<'a, T>(
    sorted: &'a [T],
    incident: &Stretch,
    interval: impl Fn(&T) -> Interval,
) -> Vec<&'a T> {
    let reach = incident.interval.padded(SKEW);
    let from = |time| sorted.partition_point(|item| interval(item).start < time);
    let candidates = &sorted[from(reach.start - LOOK_BACK)..from(reach.end)];
    candidates.iter().filter(|item| is_its(incident, interval(item))).collect()
}

fn is_its(incident: &Stretch, time: Interval) -> bool {
    time.overlaps(incident.interval.padded(SKEW)) && !incident.has_gap_at(time.padded(SKEW))
}

/// Each interval is widened by the clocks' skew.
fn cover(intervals: impl IntoIterator<Item = Interval>) -> Times {
    intervals.into_iter().map(|it| it.padded(SKEW)).collect()
}
