//! etcd's side: its records become calls, and each call goes under the request that waited for it.

mod calls;
mod keys;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::group::{Group, JoinedCall};
use super::layout::shift_into;
use super::matching::{DropJoinIf, Fit, Index, ROUNDING, SIBLINGS, choose};
use super::schedule::{Cutoff, LONGEST_HOLD, WAIT, line_due};
use crate::inventory::clock::{Hosts, SkewSample, Skews};
use crate::model::{
    Duration, EtcdCall, EtcdMethod, EventKind, Instant, Interval, Join, Observation, Slack,
};

/// When a client gives up, etcd notices a moment after the request has ended.
const OVERHANG: Duration = Duration::millis(50);
/// Other members apply a write too, so a record of the apply alone is the weaker candidate.
const APPLY_PENALTY: Duration = Duration::millis(50);

#[derive(Default)]
pub struct EtcdSide {
    calls: Vec<Observation>,
    has_new_records: bool,
    skews: Skews,
    /// When each member lost its leader, if it has not found one since.
    leaderless_since: BTreeMap<Arc<str>, Instant>,
}

/// What a correlator knows from evidence that it no longer holds. `tail` saves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EtcdState {
    sightings: Vec<SkewSample>,
    leaderless_since: BTreeMap<Arc<str>, Instant>,
}

impl Slack for EtcdSide {
    fn release_slack(&mut self) {
        self.calls.release_slack();
    }
}

impl EtcdSide {
    pub fn remembering(memory: EtcdState) -> Self {
        let mut side = Self { leaderless_since: memory.leaderless_since, ..Self::default() };
        for sighting in memory.sightings {
            side.skews.remember(sighting);
        }
        side
    }

    pub fn memory(&self) -> EtcdState {
        EtcdState {
            sightings: self.skews.samples(),
            leaderless_since: self.leaderless_since.clone(),
        }
    }

    pub fn push(&mut self, record: Observation) {
        self.calls.push(record);
        self.has_new_records = true;
    }

    pub fn held(&self) -> &[Observation] {
        &self.calls
    }

    /// The event with the length of its span, if it is one.
    pub fn span_of(&mut self, event: &Observation) -> Option<Observation> {
        let (member, end) = (&event.origin.server, event.interval.end);
        let start = match event.event()?.kind {
            EventKind::SlowSync | EventKind::Defragmented => event.interval.start,
            EventKind::LeaderLost { .. } => {
                self.leaderless_since.insert(member.clone(), end);
                return None;
            }
            // A member that starts finds a leader too, and that is no election.
            EventKind::LeaderElected { previous, .. } => {
                let lost = self.leaderless_since.remove(member);
                lost.filter(|&lost| end - lost <= LONGEST_HOLD * 60).or(previous.map(|_| end))?
            }
            _ => return None,
        };
        Some(Observation { interval: Interval::new(start.min(end), end), ..event.clone() })
    }

    /// Returns the calls that are due and belong to no group.
    pub fn join(&mut self, groups: &mut [Group], deadline: Cutoff) -> Vec<Observation> {
        if self.calls.is_empty() {
            return Vec::new();
        }
        if std::mem::take(&mut self.has_new_records) {
            calls::merge(&mut self.calls);
        }
        let mut owners = vec![None; self.calls.len()];
        let (joins, offsets) = self.choose(groups);
        for fit in joins {
            if deadline.has_passed(line_due(&self.calls[fit.child]).min(groups[fit.parent].due)) {
                owners[fit.child] = Some(fit);
            }
        }

        let mut lone = Vec::new();
        for (call, owner) in std::mem::take(&mut self.calls).into_iter().zip(owners) {
            match owner {
                Some(Fit { child, parent, join, .. }) => {
                    let group = &mut groups[parent];
                    if let Some(sample) = skew_sample(&call, group, join) {
                        self.skews.remember(sample);
                    }
                    group.calls.push(JoinedCall {
                        call,
                        join,
                        clock_offset: offsets[&(child, parent)],
                    });
                }
                None if deadline.has_passed(line_due(&call)) => lone.push(call),
                None => self.calls.push(call),
            }
        }
        lone
    }

    /// The joins, and the clock offset that each pair of call and group was judged with.
    fn choose(&self, groups: &[Group]) -> (Vec<Fit>, HashMap<(usize, usize), Duration>) {
        let pairs = self.pairs_by_key(groups);
        let sole_pairs =
            pairs.chunk_by(|one, other| one.child == other.child).filter(|it| it.len() == 1);
        let sightings: Vec<SkewSample> = sole_pairs
            .filter_map(|it| {
                skew_sample(&self.calls[it[0].child], &groups[it[0].parent], it[0].join)
            })
            .collect();
        let mut steady_offsets: HashMap<Hosts, Duration> = HashMap::default();

        let (mut fits, mut offsets) = (Vec::new(), HashMap::default());
        for pair in pairs {
            let (call, group) = (&self.calls[pair.child], &groups[pair.parent]);
            let steady = *steady_offsets.entry(hosts(call, group)).or_insert_with_key(|hosts| {
                self.skews.offset(hosts, call.interval.end, &sightings)
            });
            if let Some((misfit, offset)) = judge(call, group, pair.join, steady) {
                fits.push(Fit { misfit, ..pair });
                offsets.insert((pair.child, pair.parent), offset);
            }
        }
        let can_share = |one: usize, other: usize| may_share(&self.calls[one], &self.calls[other]);
        (choose(fits, DropJoinIf::RivalIsCloseOrFree, can_share).joins, offsets)
    }

    /// Each call with the groups that its key allows and that are near it by any likely clock.
    fn pairs_by_key(&self, groups: &[Group]) -> Vec<Fit> {
        let candidates = groups.iter().enumerate().filter(|(_, group)| group.is_the_apiservers());
        let index = Index::new(candidates.flat_map(|(place, group)| {
            keys::of_group(group).into_iter().map(move |key| (key, group.interval(), place))
        }));
        let mut pairs = Vec::new();
        for (child, seen) in self.calls.iter().enumerate() {
            let Some(call) = seen.etcd_call() else { continue };
            for parent in index.near(keys::of_call(call), seen.interval) {
                let group = &groups[parent];
                let join =
                    by_revision(call, group).filter(|&it| is_in_reach(seen.interval, group, it));
                pairs.extend(join.map(|join| Fit { join, misfit: Duration::ZERO, child, parent }));
            }
        }
        pairs
    }
}

fn hosts(call: &Observation, group: &Group) -> Hosts {
    (call.origin.server.clone(), group.server().map(|origin| origin.server.clone()))
}

fn skew_sample(call: &Observation, group: &Group, join: Join) -> Option<SkewSample> {
    let within = group.handling().padded(ROUNDING);
    SkewSample::of(hosts(call, group), call.interval, within, join == Join::Revision)
}

/// Nothing if the revision shows the call to be another request's. A conflict means that another
/// request replaced the same revision, so there it proves nothing.
fn by_revision(call: &EtcdCall, group: &Group) -> Option<Join> {
    let asked = group.record().and_then(|record| record.revision);
    match call.expected_revision.filter(|_| call.method != EtcdMethod::Range).zip(asked) {
        Some((expected, asked)) if expected != asked => None,
        Some(_) if status(group) != Some(409) => Some(Join::Revision),
        _ => Some(Join::KeyAndTime),
    }
}

fn status(group: &Group) -> Option<u16> {
    group.record()?.status
}

/// Whether the group could hold the call by any likely clock.
fn is_in_reach(call: Interval, group: &Group, join: Join) -> bool {
    let outer = group.handling();
    // etcd goes on with a write whose client has left.
    if join == Join::Revision && status(group).is_none_or(|status| status >= 500) {
        return outer.padded(WAIT).overlaps(call);
    }
    // A resource's cache may be turned off, but then the call is all but the whole of the read.
    let is_for_the_cache = group.request().is_some_and(|request| request.is_for_the_cache());
    let least = if is_for_the_cache { outer.length() * 9 / 10 } else { Duration::ZERO };
    outer.padded(WAIT).contains(call)
        && (least..=outer.length() + OVERHANG).contains(&call.length())
}

/// One request makes one call at a time, and tries to replace a revision only once.
fn may_share(one: &Observation, other: &Observation) -> bool {
    let replaced = |seen: &Observation| seen.etcd_call()?.expected_revision.filter(|&it| it > 0);
    one.interval.shared_with(other.interval) <= ROUNDING
        && (replaced(one).is_none() || replaced(one) != replaced(other))
}

/// The misfit and the clock offset with which the call lies in the group, if it can.
fn judge(
    call: &Observation,
    group: &Group,
    join: Join,
    steady: Duration,
) -> Option<(Duration, Duration)> {
    let (inner, outer) = (call.interval.shifted(-steady), group.handling());
    let is_inside = Interval::new(outer.start - ROUNDING, outer.end + OVERHANG).contains(inner);
    let has_started_inside = outer.padded(ROUNDING).contains(Interval::at(inner.start));
    let offset = match join {
        _ if is_inside => steady,
        Join::Revision if has_started_inside && inner.length() > outer.length() => steady,
        Join::Revision => steady - shift_into(inner, outer),
        _ => return None,
    };
    let inner = call.interval.shifted(-offset);
    let is_taken = group.calls.iter().rev().take(SIBLINGS).any(|known| {
        known.call.interval.shifted(-known.clock_offset).shared_with(inner) > ROUNDING
    });
    if is_taken || (join == Join::KeyAndTime && group.was_busy_elsewhere(inner)) {
        return None;
    }
    let records = call.etcd_call()?.records;
    let penalty = if records.stats || records.trace { Duration::ZERO } else { APPLY_PENALTY };
    Some((group.gaps_to(inner).sum() + (offset - steady).abs() + penalty, offset))
}
