//! The datastore answered, but late.

use super::etcd_down::with_aftermath;
use super::{Diagnosis, cite_each_writer, distinct, holds};
use crate::diagnose::etcd::{Activity, EtcdRecord};
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::incident::{Explanation, rhythm};
use crate::diagnose::{Name, Occurrence};
use crate::model::{Duration, EventKind, Instant, Interval, Reason, SLOW};

/// What a member does this near to the ends of a pause may be from before it, or after.
const EDGE: Duration = Duration::millis(50);
/// Shorter delays in etcd are everyday, and make no request slow.
const NOTABLE: Duration = Duration::millis(250);
/// A member that is silent for less may just have had nothing slow to log.
const SHORTEST_PAUSE: Duration = Duration::millis(375);
/// A pause, or a large read that holds a lock, makes one slow apply too.
const APPLIES_OF_A_SLOW_DISK: usize = 2;
const WAITS_OF_A_SLOW_NETWORK: usize = 6;

pub fn defragmentation(scene: &Scene<'_>) -> Option<Diagnosis> {
    let runs = scene.events(|kind| *kind == EventKind::Defragmented);
    if !scene.is_explained_by(runs.iter().map(|run| run.interval)) {
        return None;
    }
    let (members, longest) = (writers(&runs), longest(&runs));
    holds(Explanation::Defragmented { members, longest }, cite_each_writer(&runs))
}

/// etcd logs only syncs of over a second, so the member's other delays count with them. So does an
/// election that one brought on.
pub fn slow_sync(scene: &Scene<'_>) -> Option<Diagnosis> {
    let syncs = scene.events(|kind| *kind == EventKind::SlowSync);
    let (first, members) = (syncs.first()?, writers(&syncs));
    let is_its_delay = |it: &&&EtcdRecord| {
        matches!(it.activity, Activity::LateHeartbeat | Activity::SlowApply)
            && members.contains(&it.member)
    };
    let elections = scene.interregnums.iter().map(|it| it.interval);
    let brought_on = elections.filter(|it| it.start > first.interval.start).map(with_aftermath);
    let delays = scene.etcd.iter().filter(is_its_delay).map(|record| record.interval);
    let stated = syncs.iter().map(|sync| sync.interval);
    if !scene.is_explained_by(stated.chain(delays).chain(brought_on)) {
        return None;
    }
    let (longest, count) = (longest(&syncs), syncs.iter().map(|sync| sync.lines).sum());
    holds(Explanation::SlowSync { members, longest, count }, cite_each_writer(&syncs))
}

/// A slow disk makes a compaction long too, but its stalls do not begin and end with it.
pub fn compaction(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut runs = scene.stating(Reason::EtcdCompaction);
    runs.retain(|run| {
        Interval::ending(run.interval.end, run.longest).padded(SLOW).contains(scene.interval)
    });
    let has_other_stalls = !scene.etcd(Activity::LateHeartbeat).is_empty()
        || !scene.stating(Reason::EtcdDisk).is_empty();
    if has_other_stalls || !scene.is_explained_by(runs.iter().map(|run| run.interval)) {
        return None;
    }
    holds(
        Explanation::Compacting { members: writers(&runs), longest: longest(&runs) },
        cite_each_writer(&runs),
    )
}

pub fn slow_sql(scene: &Scene<'_>) -> Option<Diagnosis> {
    let statements = scene.events(|kind| *kind == EventKind::SlowSql);
    if !scene.is_explained_by(statements.iter().map(|it| it.interval)) {
        return None;
    }
    holds(Explanation::SlowSql { longest: longest(&statements) }, cite_each_writer(&statements))
}

/// etcd blames the disk for every late heartbeat. But a leader that waits for its disk goes on
/// taking calls, and one that has no CPU does nothing at all.
pub fn late_leader(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut late = scene.etcd(Activity::LateHeartbeat);
    let worst = late.iter().max_by_key(|it| it.interval.length())?;
    let (leader, longest) = (worst.member, worst.interval.length());
    late.retain(|it| it.member == leader);
    let elections = scene.interregnums.iter().map(|it| with_aftermath(it.interval));
    let delays = late.iter().map(|heartbeat| heartbeat.interval).chain(elections);
    if longest < NOTABLE || !scene.is_explained_by(delays) {
        return None;
    }

    let ran = count_with_work(scene, &late);
    let elsewhere = scene.etcd.iter().filter(|it| it.member != leader).map(|it| it.interval.start);
    let was_wanted =
        count_holding(&late, elsewhere.chain(scene.calls.iter().map(|it| it.interval.start)));
    let evidence = scene.cite_slowest_record(&late);
    // It logged work during a third of the delays at least, or during a sixth at most.
    let (kept_working, was_silent) = (ran * 3 >= late.len(), ran * 6 <= late.len());
    let had_work_waiting = was_wanted * 2 >= late.len();
    if kept_working {
        holds(Explanation::LateThoughRunning { leader, longest }, evidence)
    } else if was_silent && had_work_waiting && longest >= SHORTEST_PAUSE {
        holds(Explanation::MemberPaused { member: leader, pause: longest }, evidence)
    } else {
        None
    }
}

/// How many of the late heartbeats had other work of their own member's going on.
fn count_with_work(scene: &Scene<'_>, late: &[&EtcdRecord]) -> usize {
    let members = distinct(late.iter().map(|heartbeat| heartbeat.member));
    let own = scene
        .etcd
        .iter()
        .filter(|it| members.contains(&it.member) && it.activity != Activity::LateHeartbeat);
    count_holding(late, own.flat_map(|it| [it.interval.start, it.interval.end]))
}

/// How many of the delays have one of the moments well inside them.
fn count_holding(delays: &[&EtcdRecord], moments: impl Iterator<Item = Instant>) -> usize {
    let mut moments: Vec<Instant> = moments.collect();
    moments.sort_unstable();
    let holds_one = |delay: &&&EtcdRecord| {
        let Interval { start, end } = delay.interval.padded(-EDGE);
        moments.get(moments.partition_point(|&moment| moment < start)).is_some_and(|&it| it <= end)
    };
    delays.iter().filter(holds_one).count()
}

/// A follower or a lone member sends no heartbeats. It shows a pause by its rhythm, and a slow disk
/// by writes that are slow to apply.
pub fn slow_member(scene: &Scene<'_>) -> Option<Diagnosis> {
    for member in distinct(scene.etcd.iter().map(|record| record.member)) {
        let own: Vec<_> = scene.etcd.iter().copied().filter(|it| it.member == member).collect();
        let work = || own.iter().map(|record| record.interval);
        if let Some(pause) = rhythm::usual_pause(work()).filter(|_| scene.is_explained_by(work())) {
            return holds(
                Explanation::MemberPaused { member, pause },
                scene.cite_slowest_record(&own),
            );
        }
    }
    let mut applies = scene.etcd(Activity::SlowApply);
    applies.retain(|apply| apply.interval.length() >= NOTABLE);
    let delays = applies.iter().map(|apply| apply.interval);
    // A write that a pause catches is slow to apply too.
    let mut late = scene.etcd(Activity::LateHeartbeat);
    late.retain(|heartbeat| heartbeat.interval.length() >= SHORTEST_PAUSE);
    let may_have_paused = !late.is_empty() && count_with_work(scene, &late) == 0;
    if may_have_paused || applies.len() < APPLIES_OF_A_SLOW_DISK || !scene.is_explained_by(delays) {
        return None;
    }
    let members = distinct(applies.iter().map(|apply| apply.member));
    holds(Explanation::SlowApplies { members }, scene.cite_slowest_record(&applies))
}

/// No line names it. It is what remains when calls wait for raft, and no member stalls.
pub fn slow_peers(scene: &Scene<'_>) -> Option<Diagnosis> {
    let has_peers = scene.facts.history.size_at(scene.interval.start) > Some(1);
    let stalls = |it: &&EtcdRecord| {
        matches!(it.activity, Activity::LateHeartbeat | Activity::SlowApply)
            && it.interval.length() >= NOTABLE
    };
    if !has_peers || !scene.is_seen_by_every_member() || scene.etcd.iter().any(stalls) {
        return None;
    }
    let mut waits = scene.etcd(Activity::Call);
    waits.retain(|wait| wait.interval.length() >= NOTABLE);
    let intervals = || waits.iter().map(|wait| wait.interval);
    let is_steady = rhythm::is_steady_delay(intervals())
        || rhythm::is_steady_delay(scene.calls.iter().map(|call| call.interval));
    if !is_steady || waits.len() < WAITS_OF_A_SLOW_NETWORK || !scene.is_explained_by(intervals()) {
        return None;
    }
    let members = distinct(waits.iter().map(|wait| wait.member));
    let longest = intervals().map(Interval::length).max()?;
    holds(Explanation::SlowRaft { members, longest }, scene.cite_slowest_record(&waits))
}

fn writers(events: &[&Occurrence]) -> Vec<Name> {
    distinct(events.iter().map(|event| event.writer))
}

fn longest(events: &[&Occurrence]) -> Duration {
    events.iter().map(|event| event.longest).max().unwrap_or_default()
}
