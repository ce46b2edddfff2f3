//! etcd refused its work, or was not there. Down is not slow.

use super::{Diagnosis, cite_each_writer, heavy_client, holds};
use crate::diagnose::etcd::Activity;
use crate::diagnose::history::{Interregnum, LONGEST_ELECTION};
use crate::diagnose::incident::Explanation;
use crate::diagnose::incident::scene::{SKEW, Scene};
use crate::diagnose::track::TroubleTrack;
use crate::diagnose::{Member, Occurrence};
use crate::model::{Duration, EventKind, Interval, Reason, StorageFault};

/// Followers wait for up to twice the election timeout before they notice that their leader is gone.
const NOTICING: Duration = Duration::seconds(2);
/// A write that the old leader took with it waits this long for etcd's own timeout.
const LOST_WRITES: Duration = Duration::millis(7500);
/// One late heartbeat may be chance.
const HEARTBEATS_OF_A_STALL: usize = 2;

pub fn over_quota(scene: &Scene<'_>) -> Option<Diagnosis> {
    let lines = scene.stating(Reason::EtcdQuota);
    if !scene.is_touched_by(intervals(&lines)) {
        return None;
    }
    let filler = heavy_client::filler(scene, intervals(&lines).min()?.start);
    holds(Explanation::OverQuota { filler }, cite_each_writer(&lines))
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
    // No write succeeds without a quorum. A member refuses once it has had no leader for three timeouts.
    let refused = intervals(&refusals)
        .reduce(Interval::hull)
        .map(|it| Interval::new(it.start - LONGEST_ELECTION, it.end));
    let could_write =
        scene.facts.stored_throughout(longest.map(|it| it.interval).or(refused)?) == Some(true);
    if could_write || majority_kept_its_leader(scene) {
        let member = longest.map(|it| (it.first_line.writer, it.interval.length()));
        return holds(
            Explanation::CutOff { member },
            first_lines.chain(cite_each_writer(&refusals)),
        );
    }
    let mut losses = scene.events(|kind| matches!(kind, EventKind::PeerLost { .. }));
    losses.retain(|loss| longest.is_none_or(|it| it.first_line.writer == loss.writer));
    // Members that hear each other elect a leader as soon as their disks let them.
    let came_first =
        |sync: &&Occurrence| longest.is_some_and(|it| sync.interval.start < it.interval.start);
    if losses.is_empty() && scene.stating(Reason::EtcdDisk).iter().any(came_first) {
        return None;
    }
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
    // Members that were frozen log no trouble either, but nor do they find the other one gone, or elect another.
    let losses = scene.events(|kind| matches!(kind, EventKind::PeerLost { .. }));
    let untroubled: Vec<_> =
        history.witnesses(scene.interval).into_iter().filter(is_untroubled).collect();
    history.size_at(scene.interval.start).is_some_and(|size| untroubled.len() > size / 2)
        && losses
            .iter()
            .map(|loss| loss.writer)
            .chain(scene.interregnums.iter().map(|it| it.first_line.writer))
            .any(|it| untroubled.contains(&it))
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
        return holds(
            Explanation::Election { old: None, new: None, is_planned: scene.has_a_handover },
            cite_each_writer(&changes),
        );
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
    let (old, new) =
        (first.old_leader.map(|it| history.member(it)), new.map(|it| history.member(it)));
    let lines = [first.first_line, first.last_line].map(|line| line.citation.clone());
    holds(
        Explanation::Election { old, new, is_planned: false },
        lines.into_iter().chain(cite_each_writer(&changes)),
    )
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

/// The others say that they cannot reach it, and have a leader.
pub fn member_down(scene: &Scene<'_>) -> Option<Diagnosis> {
    let TroubleTrack::Member(id) = scene.track else { return None };
    let lines = scene.stating(Reason::EtcdMemberDown);
    let leaderless = |line: &&Occurrence| {
        scene
            .interregnums
            .iter()
            .filter(|it| it.first_line.writer == line.writer)
            .map(|it| it.interval.length())
            .sum::<Duration>()
    };
    let has_a_quorum = lines.iter().any(|line| leaderless(line) * 4 < scene.interval.length());
    has_a_quorum.then(|| {
        holds(
            Explanation::MemberDown { member: scene.facts.history.member(id) },
            cite_each_writer(&lines),
        )
    })?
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
