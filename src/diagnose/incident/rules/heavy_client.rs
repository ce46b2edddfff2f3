//! One client made the load. A client that merely waits longer asks no more often.

use std::cmp::Reverse;

use super::{Diagnosis, holds};
use crate::diagnose::etcd::{Activity, EtcdRecord};
use crate::diagnose::incident::Explanation;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::incident::signs::DOWN_UNSEEN;
use crate::diagnose::{Call, Usage, UsageChange, Work, figures};
use crate::model::{Cause, Duration, Instant, Interval, Operation, program};

/// A client is the cause if it asks this many times as often as before.
const GROWTH: u64 = 5;
/// Fewer requests than this are no flood, however few there were before.
const LEAST_FLOOD: u64 = 10;
/// A client that only tries its failed requests again sends them further apart than this.
const SWAMPING_GAP: Duration = Duration::millis(100);
/// With no word on their size, this many like lists at once are no ordinary client's.
const MANY_AT_ONCE: usize = 8;
const LARGE_RESPONSE: u32 = 8 << 20;
/// This many slow lists are a load if nothing else was slow.
const REPEATED: u64 = 5;
/// A fill that takes longer does not stand out in the load.
const FILLING: Duration = Duration::seconds(20);
const SEVERAL: usize = 3;

/// From the count of all requests.
pub fn flood(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut total = Usage::default();
    for change in &scene.load {
        total += change.during;
    }
    // An audit log does not say how long a watch took to send its list, so their number has to do.
    let is_a_storm_of_lists = |it: &&UsageChange| {
        it.during.lists * 2 > total.requests && it.during.lists >= LEAST_FLOOD * 5
    };
    let storm = scene.load.iter().find(is_a_storm_of_lists);
    let top = storm.or(scene.load.first())?;
    let (during, has_grown) = (top.during, has_grown(top));
    // Many small requests are a load only if they hold up many.
    let is_swamping = during.requests * 2 > total.requests
        && SWAMPING_GAP * during.requests as i64 >= scene.interval.length()
        && scene.calls.len() as u64 >= LEAST_FLOOD;
    let is_heavy = during.lists * 2 > during.requests || is_swamping;
    // Its requests may be slow only because each waits for something that they alone use.
    let waits_for_a_callee = scene.split.cause().is_callee();
    let took_most_of_the_time = during.time > total.time / 2 || storm.is_some();
    if !has_grown || !is_heavy || !took_most_of_the_time || waits_for_a_callee {
        return None;
    }
    let names = scene.facts.names;
    let is_its = |call: &Call| names.get(call.client).map(program) == names.get(top.client);
    let large = scene.cite_slowest_record(&large_responses(scene));
    holds(Explanation::Flood(*top), scene.cite_slowest_call(is_its).into_iter().chain(large))
}

pub fn has_grown(change: &UsageChange) -> bool {
    change
        .before
        .is_some_and(|before| change.during.requests >= LEAST_FLOOD.max(before.requests * GROWTH))
}

/// Only what came before a kill can be its cause. The clients that list again after it are victims.
pub fn lists_at_a_kill(scene: &Scene<'_>) -> Option<Diagnosis> {
    let restart = scene.restarts.iter().find(|it| it.stopping.is_none())?;
    let last_moments = Interval::ending(restart.started.interval.start, DOWN_UNSEEN);
    let was_running = |call: &&Call| {
        call.interval.overlaps(last_moments) && call.interval.start < restart.down.start
    };
    let running = || scene.calls.iter().copied().filter(was_running);
    let is_list = |call: &Call| call.work == Work::Request(Operation::List);
    let top = *figures::rank(running().filter(|it| is_list(it)), |call| call.client).first()?;
    let is_its = |call: &Call| is_list(call) && call.client == Some(top.name);
    let its = running().filter(|it| is_its(it)).map(|call| call.interval);
    if most_at_once(its) < MANY_AT_ONCE || top.tally.count as usize * 2 < running().count() {
        return None;
    }
    let evidence =
        scene.cite_slowest_call(is_its).into_iter().chain([restart.started.citation.clone()]);
    holds(Explanation::ListsAtAKill { client: top.name, count: top.tally.count }, evidence)
}

/// The client that made far more objects than before, and than any other, just before `alarm`.
pub fn filler(scene: &Scene<'_>, alarm: Instant) -> Option<UsageChange> {
    let mut changes = scene.facts.load.all_changes(
        Interval::ending(alarm, FILLING),
        Instant::MIN,
        scene.facts.names,
    );
    changes.sort_by_key(|change| Reverse(change.during.creates));
    let (top, next) = (*changes.first()?, changes.get(1).map_or(0, |it| it.during.creates));
    let least = (LEAST_FLOOD * 2).max(top.before?.creates * GROWTH).max(next * 2);
    (top.during.creates >= least).then_some(top)
}

/// From the slow requests alone.
pub fn slow_lists(scene: &Scene<'_>) -> Option<Diagnosis> {
    let is_list = |call: &Call| call.work == Work::Request(Operation::List);
    let lists = || scene.calls.iter().copied().filter(|call| is_list(call));
    let client = figures::rank(lists(), |call| call.client).first()?.name;
    let its_lists = || lists().filter(|call| call.client == Some(client));
    let most_listed = *figures::rank(its_lists(), |call| call.resource).first()?;
    let like_lists = its_lists().filter(|call| call.resource == Some(most_listed.name));

    let large = large_responses(scene);
    let are_many = most_at_once(like_lists.map(|it| it.interval)) >= MANY_AT_ONCE;
    // If anything but their size made them slow, others would have waited too.
    let are_alone = most_listed.tally.count >= REPEATED
        && most_listed.tally.count as usize == scene.calls.len()
        && !matches!(scene.split.cause(), Cause::Queue | Cause::Cache | Cause::Unknown);
    let is_heavy = large.len() >= SEVERAL || are_many || are_alone;
    let is_most = most_listed.tally.total > scene.split.total() / 2;
    if !is_heavy || !is_most || scene.split.cause().is_callee() {
        return None;
    }
    let (resource, count) = (Some(most_listed.name), most_listed.tally.count);
    let bytes = large.iter().map(|read| u64::from(read.bytes)).max();
    let list = scene.cite_slowest_call(|call| is_list(call) && call.client == Some(client));
    let evidence = list.into_iter().chain(scene.cite_slowest_record(&large));
    holds(Explanation::SlowLists { client, resource, count, bytes }, evidence)
}

/// From etcd's log alone.
pub fn large_reads(scene: &Scene<'_>) -> Option<Diagnosis> {
    let large = large_responses(scene);
    let intervals = || large.iter().map(|read| read.interval);
    let are_many = large.len() >= MANY_AT_ONCE && most_at_once(intervals()) >= SEVERAL;
    if !are_many || !scene.is_explained_by(intervals()) {
        return None;
    }
    let (count, bytes) = (large.len() as u64, large.iter().map(|it| u64::from(it.bytes)).max()?);
    holds(Explanation::LargeReads { count, bytes }, scene.cite_slowest_record(&large))
}

fn large_responses<'a>(scene: &Scene<'a>) -> Vec<&'a EtcdRecord> {
    let mut reads = scene.etcd(Activity::Scan);
    reads.retain(|read| read.bytes >= LARGE_RESPONSE);
    reads
}

fn most_at_once(intervals: impl Iterator<Item = Interval>) -> usize {
    let (mut starts, mut ends): (Vec<_>, Vec<_>) = intervals.map(|it| (it.start, it.end)).unzip();
    starts.sort_unstable();
    ends.sort_unstable();
    let running_at =
        |(index, start): (usize, _)| index + 1 - ends.partition_point(|end| end < start);
    starts.iter().enumerate().map(running_at).max().unwrap_or(0)
}
