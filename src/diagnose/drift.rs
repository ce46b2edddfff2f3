//! Finds the members of etcd whose clocks are off, so that their evidence can be put where it belongs.
//!
//! A call on the same object as a request, and all but as long, is likely that request's. The gap
//! between their ends is then the drift. Chance pairs scatter, and true ones agree.

use foldhash::HashMap;

use super::etcd::EtcdRecord;
use super::{Call, Name};
use crate::model::{Duration, Interval, SLOW};

/// The rules allow for less than this by themselves.
const LEAST: Duration = Duration::millis(200);
/// Logs that are further apart are more likely of another zone, or another time.
const MOST: Duration = Duration::seconds(300);
/// Two accounts of one piece of work agree this well, in their lengths and in the gap.
const AGREEMENT: Duration = Duration::millis(30);
/// How many of a member's calls are looked at, and how many requests for each.
const SAMPLE: usize = 256;
const MOST_COMPARED: usize = 4096;
const LEAST_PAIRS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drift {
    pub member: Name,
    /// How far its clock is ahead of the apiservers'. Negative if it is behind them.
    pub ahead: Duration,
    /// The pairs of a call and a request that show it.
    pub pairs: u64,
}

/// `calls` are in the order of their ends. The result is in the order of its members.
pub fn find(calls: &[Call], records: &[EtcdRecord]) -> Vec<Drift> {
    let mut slow: Vec<_> =
        records.iter().filter(|it| it.object.is_some() && it.interval.length() >= SLOW).collect();
    slow.sort_by_key(|record| record.member);
    let by_member = || slow.chunk_by(|one, other| one.member == other.member);

    let mut requests: HashMap<Option<Name>, Vec<Interval>> =
        by_member().flat_map(sample).map(|record| (record.object, Vec::new())).collect();
    for call in calls {
        if let Some(namesakes) = requests.get_mut(&call.object) {
            namesakes.push(call.interval);
        }
    }
    let drift_of = |own: &[&EtcdRecord]| {
        let gaps = sample(own).filter_map(|it| sole_gap(it.interval, &requests[&it.object]));
        let (ahead, pairs) = agreed(gaps.collect())?;
        (ahead.abs() >= LEAST).then_some(Drift { member: own[0].member, ahead, pairs })
    };
    by_member().filter_map(drift_of).collect()
}

/// What to add to a time in the log of `member`.
pub fn correction(drifts: &[Drift], member: Name) -> Duration {
    let found = drifts.binary_search_by_key(&member, |drift| drift.member);
    found.map_or(Duration::ZERO, |index| -drifts[index].ahead)
}

fn sample<'a>(records: &[&'a EtcdRecord]) -> impl Iterator<Item = &'a EtcdRecord> {
    records.iter().copied().step_by(records.len().div_ceil(SAMPLE))
}

/// Work that recurs with a steady delay fits at every period, so only a sole fit counts.
fn sole_gap(call: Interval, requests: &[Interval]) -> Option<Duration> {
    let until = |time| requests.partition_point(|request| request.end < time);
    let near = &requests[until(call.end - MOST)..until(call.end + MOST)];
    if near.len() > MOST_COMPARED {
        return None;
    }
    let mut fits = near.iter().filter(|it| (it.length() - call.length()).abs() <= AGREEMENT);
    let gap = call.end - fits.next()?.end;
    fits.next().is_none().then_some(gap)
}

/// The gap on which most of them agree, and how many those are.
fn agreed(mut gaps: Vec<Duration>) -> Option<(Duration, u64)> {
    gaps.sort_unstable();
    let median = *gaps.get(gaps.len() / 2)?;
    let agreeing = gaps.iter().filter(|&&gap| (gap - median).abs() <= AGREEMENT).count();
    (agreeing >= LEAST_PAIRS && agreeing * 2 > gaps.len()).then_some((median, agreeing as u64))
}

#[cfg(test)]
mod tests {
    use super::super::samples::millis;
    use super::*;

    #[test]
    fn a_gap_needs_several_pairs_and_a_majority() {
        let agreed = |gaps: &[i64]| {
            let found = agreed(gaps.iter().map(|&gap| Duration::millis(gap)).collect());
            found.map(|(gap, pairs)| (gap.whole_millis(), pairs))
        };
        assert_eq!(agreed(&[]), None);
        assert_eq!(agreed(&[9000, 9001, 9002]), None);
        assert_eq!(agreed(&[9003, -70_000, 9000, 9001, 9002]), Some((9001, 4)));
        assert_eq!(agreed(&[0, 1, 2, 3, 9000, 9001, 9002, 9003]), None);
    }

    #[test]
    fn a_call_that_fits_two_requests_shows_nothing() {
        let (call, own) = (millis(10_000, 10_900), millis(1000, 1905));
        assert_eq!(sole_gap(call, &[own, millis(3000, 3700)]), Some(Duration::millis(8995)));
        assert_eq!(sole_gap(call, &[own, millis(3000, 3910)]), None);
        assert_eq!(sole_gap(call.shifted(MOST), &[own]), None);
    }
}
