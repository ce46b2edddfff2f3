//! etcd refused its work, or was not there. Down is not slow.

use super::{Diagnosis, cite_each_writer, holds};
use crate::diagnose::etcd::Activity;
use crate::diagnose::history::Interregnum;
use crate::diagnose::incident::Explanation;
use crate::diagnose::incident::scene::{SKEW, Scene};
use crate::diagnose::{Member, Occurrence};
use crate::model::{Duration, EventKind, Interval, StorageFault};

/// Followers wait for up to twice the election timeout before they notice that their leader is gone.
const NOTICING: Duration = Duration::seconds(2);
/// A write that the old leader took with it waits this long for etcd's own timeout.
const LOST_WRITES: Duration = Duration::millis(7500);
/// An election that has a quorum is over sooner, even after a split vote.
const LONGEST_ELECTION: Duration = Duration::seconds(3);
/// One late heartbeat may be chance.
const HEARTBEATS_OF_A_STALL: usize = 2;

pub fn over_quota(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut lines = scene.events(|kind| *kind == EventKind::NoSpace);
    lines.extend(faults(scene, StorageFault::NoSpace));
    if !scene.is_touched_by(intervals(&lines)) {
        return None;
    }
    holds(Explanation::OverQuota, cite_each_writer(&lines))
}

/// A member that is cut off has no leader either, so the others must not have kept theirs.
pub fn no_quorum(scene: &Scene<'_>) -> Option<Diagnosis> {
    let refusals = faults(scene, StorageFault::NoLeader);
    let is_long = |it: &&&Interregnum<'_>| it.interval.length() >= LONGEST_ELECTION;
    let longest = scene.interregnums.iter().filter(is_long).max_by_key(|it| it.interval.length());
    let without_leader = intervals(&refusals).chain(longest.map(|it| it.interval));
    if !scene.is_touched_by(without_leader.map(with_aftermath)) {
        return None;
    }

    let first_lines = longest.map(|it| it.first_line.citation.clone()).into_iter();
    if majority_kept_its_leader(scene) {
        let (member, leaderless) = (longest?.first_line.writer, longest?.interval.length());
        return holds(Explanation::CutOff { member, leaderless }, first_lines);
    }
    let mut losses = scene.events(|kind| matches!(kind, EventKind::PeerLost { .. }));
    losses.retain(|loss| longest.is_none_or(|it| it.first_line.writer == loss.writer));
    let member = |loss: &&Occurrence| match loss.kind {
        EventKind::PeerLost { peer } => Some(scene.facts.history.member(peer)),
        _ => None,
    };
    let mut lost: Vec<Member> = losses.iter().filter_map(member).collect();
    lost.sort_unstable();
    lost.dedup();
    let lines = first_lines.chain(losses.iter().take(2).map(|loss| loss.citation.clone()));
    let leaderless = longest.map(|it| it.interval.length());
    holds(Explanation::NoQuorum { lost, leaderless }, lines.chain(cite_each_writer(&refusals)))
}

fn majority_kept_its_leader(scene: &Scene<'_>) -> bool {
    let history = scene.facts.history;
    let upsets =
        scene.events(|kind| matches!(kind, EventKind::Started { .. } | EventKind::Stopping));
    let is_untroubled = |&member: &_| {
        let mut own = scene.interregnums.iter().filter(|it| it.first_line.writer == member);
        own.all(|it| it.new_leader.is_some() && it.interval.length() < LONGEST_ELECTION)
            && upsets.iter().all(|event| event.writer != member)
    };
    // Members that were frozen log no trouble either, but nor do they find the other one gone.
    let losses = scene.events(|kind| matches!(kind, EventKind::PeerLost { .. }));
    let untroubled: Vec<_> =
        history.witnesses(scene.interval).into_iter().filter(is_untroubled).collect();
    history.size_at(scene.interval.start).is_some_and(|size| untroubled.len() > size / 2)
        && losses.iter().any(|loss| untroubled.contains(&loss.writer))
}

pub fn election(scene: &Scene<'_>) -> Option<Diagnosis> {
    let changes = faults(scene, StorageFault::LeaderChanged);
    let Some(first) = scene.interregnums.first() else {
        // Members that lose each other, and log no election, may have had no leader for long.
        let has_lost_peers =
            !scene.events(|kind| matches!(kind, EventKind::PeerLost { .. })).is_empty();
        let may_hide_worse = has_lost_peers && scene.facts.history.lacks_info(scene.interval);
        // Such an error may come as late as the lost writes' timeout.
        if may_hide_worse
            || !scene.is_touched_by(intervals(&changes).map(|it| it.padded(LOST_WRITES)))
        {
            return None;
        }
        return holds(Explanation::Election { old: None, new: None }, cite_each_writer(&changes));
    };
    // A leader that was already stalling is the first cause.
    let heartbeats = scene.etcd(Activity::LateHeartbeat);
    let earlier = heartbeats.iter().filter(|it| it.interval.end < first.interval.start - SKEW);
    let spans = scene.interregnums.iter().map(|it| with_aftermath(it.interval));
    if earlier.count() >= HEARTBEATS_OF_A_STALL || !scene.is_explained_by(spans) {
        return None;
    }

    let history = scene.facts.history;
    let new = scene.interregnums.iter().rev().find_map(|it| it.new_leader);
    let (old, new) = (Some(history.member(first.old_leader)), new.map(|it| history.member(it)));
    let lines = [first.first_line, first.last_line].map(|line| line.citation.clone());
    holds(Explanation::Election { old, new }, lines.into_iter().chain(cite_each_writer(&changes)))
}

/// A member that has long been gone is dialled for ever, and explains nothing that began since.
pub fn unreachable(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut dials = scene.events.clone();
    dials.retain(|event| event.failed_datastore().is_some());
    let has_suffered = scene.calls.is_empty()
        || scene.calls.iter().any(|call| call.has_failed || call.duration() >= NOTICING * 2);
    let is_new = dials.iter().any(|dial| !dial.is_chronic());
    let outages = intervals(&dials).map(|it| it.padded(NOTICING));
    if !is_new || !has_suffered || !scene.is_touched_by(outages) {
        return None;
    }
    let mut addresses: Vec<&str> = dials.iter().filter_map(|it| it.failed_datastore()).collect();
    addresses.sort_unstable();
    addresses.dedup();
    let addresses = addresses.into_iter().filter(|it| !it.is_empty()).map(String::from).collect();
    holds(Explanation::Unreachable { addresses }, cite_each_writer(&dials))
}

/// The time in which requests suffer from a change of leader.
pub fn with_aftermath(leaderless: Interval) -> Interval {
    Interval::new(leaderless.start - NOTICING, leaderless.end + LOST_WRITES)
}

fn faults<'a>(scene: &Scene<'a>, wanted: StorageFault) -> Vec<&'a Occurrence> {
    scene.events(|kind| matches!(*kind, EventKind::StorageFailed { fault, .. } if fault == wanted))
}

fn intervals(events: &[&Occurrence]) -> impl Iterator<Item = Interval> {
    events.iter().map(|event| event.interval)
}
