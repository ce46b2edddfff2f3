//! Makes one call of the records that a member wrote of it. They share no id.

use super::super::group::Gaps;
use super::super::matching::{DropJoinIf, Fit, Index, choose, key};
use crate::model::{Body, Duration, EtcdCall, EtcdMethod, EtcdRecords, Join, Observation};

/// The records of a call start and end microseconds apart, and etcd 3.4 rounds to milliseconds.
const TOGETHER: Duration = Duration::millis(5);
/// A large answer is encoded between the end of its trace and that of its call.
const ENCODING: Duration = Duration::millis(500);

pub fn merge(calls: &mut Vec<Observation>) {
    pair(calls, |child| child.apply && !child.trace && !child.stats, |parent| !parent.apply);
    pair(calls, |child| !child.stats, |parent| parent.stats);
}

fn pair(
    calls: &mut Vec<Observation>,
    is_child: impl Fn(EtcdRecords) -> bool,
    is_parent: impl Fn(EtcdRecords) -> bool,
) {
    let all = || {
        let with_calls = calls.iter().enumerate();
        with_calls.filter_map(|(place, seen)| Some((place, seen, seen.etcd_call()?)))
    };
    let member_key = |seen: &Observation, call: &EtcdCall| key((&seen.origin.server, &call.method));
    // A write's trace has no key, so a record is filed both with its key and without.
    let keys = |seen, call: &EtcdCall| {
        let member = member_key(seen, call);
        [member, key((member, &call.key))]
    };
    let parents = all().filter(|(.., call)| is_parent(call.records));
    let index =
        Index::new(parents.flat_map(|(place, seen, call)| {
            keys(seen, call).map(|key| (key, seen.interval, place))
        }));
    let mut fits = Vec::new();
    for (child, seen, call) in all().filter(|(.., call)| is_child(call.records)) {
        for parent in index.near(keys(seen, call), seen.interval) {
            let misfit = misfit(seen, &calls[parent]);
            // Records that are alike in all that we compare say the same, whichever call has them.
            fits.extend(misfit.map(|misfit| Fit { join: Join::Revision, misfit, child, parent }));
        }
    }

    let records =
        |place: usize| calls[place].etcd_call().map(|call| call.records).unwrap_or_default();
    let may_share = |one, other| are_disjoint(records(one), records(other));
    let mut is_merged = vec![false; calls.len()];
    for Fit { child, parent, .. } in choose(fits, DropJoinIf::RivalIsCloseAndFree, may_share).joins
    {
        if let Ok([child, parent]) = calls.get_disjoint_mut([child, parent]) {
            absorb(parent, child);
        }
        is_merged[child] = true;
    }
    let mut is_merged = is_merged.into_iter();
    calls.retain(|_| is_merged.next() == Some(false));
}

fn are_disjoint(one: EtcdRecords, other: EtcdRecords) -> bool {
    !((one.stats && other.stats) || (one.trace && other.trace) || (one.apply && other.apply))
}

fn misfit(child: &Observation, parent: &Observation) -> Option<Duration> {
    let (ours, theirs) = (child.etcd_call()?, parent.etcd_call()?);
    let gaps = Gaps::between(child.interval, parent.interval);
    let is_same_key = ours.key.is_none() || theirs.key.is_none() || ours.key == theirs.key;
    let is_last_part_of_a_write = !ours.records.trace && ours.method != EtcdMethod::Range;
    if !is_same_key
        || !are_disjoint(ours.records, theirs.records)
        || !parent.interval.padded(TOGETHER).contains(child.interval)
    {
        None
    } else if is_last_part_of_a_write {
        // A record with the key is the better parent than a trace with none.
        let penalty = if theirs.key.is_some() { Duration::ZERO } else { TOGETHER };
        (gaps.end <= TOGETHER).then_some(gaps.end + penalty)
    } else {
        // Calls that one stall held end together, so the starts tell them apart.
        (gaps.start <= TOGETHER && gaps.end <= ENCODING).then_some(gaps.start + gaps.end / 100)
    }
}

fn absorb(parent: &mut Observation, child: &mut Observation) {
    let (Body::Etcd(call), Body::Etcd(other)) = (&mut parent.body, &mut child.body) else { return };
    let other = std::mem::take(&mut **other);
    call.records.stats |= other.records.stats;
    call.records.trace |= other.records.trace;
    call.records.apply |= other.records.apply;
    call.key = call.key.take().or(other.key);
    call.range_end = call.range_end.take().or(other.range_end);
    call.counts_only |= other.counts_only;
    call.expected_revision = call.expected_revision.or(other.expected_revision);
    call.response_revision = call.response_revision.or(other.response_revision);
    call.response_count = call.response_count.or(other.response_count);
    call.response_bytes = call.response_bytes.or(other.response_bytes);
    call.error = call.error.take().or(other.error);
    if call.steps.is_empty() {
        call.steps = other.steps;
    }
    call.other_offsets.extend(other.other_offsets);
    call.other_offsets.push(child.position.offset);
}
