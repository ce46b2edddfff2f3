//! The trouble was on the apiserver's own side, though its blocks may blame etcd.

use super::stated::ONSET;
use super::{Diagnosis, distinct, holds};
use crate::diagnose::etcd::Activity;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::incident::{Explanation, rhythm};
use crate::diagnose::{Call, Name, Work};
use crate::model::{Cause, Duration, Interval, Operation, Reason, SECOND};

/// After a restart every client lists again, and the caches have yet to fill.
const RELISTING: Duration = Duration::seconds(30);
/// Several election timeouts, and far longer than any request of a busy server waits for its turn.
const LONG_STOP: Duration = Duration::seconds(3);
/// A log would usually have this many requests in a silence that counts.
const MISSED_REQUESTS: u64 = 10;
/// The work of fewer clients may have a rhythm of its own.
const SEVERAL_CLIENTS: usize = 3;
/// This many reads, and as many writes, show that no one kind of request was held up.
const SEVERAL: usize = 3;
const NEARLY_ALL: f64 = 0.9;

pub fn restart(scene: &Scene<'_>) -> Option<Diagnosis> {
    let first = scene.restarts.first()?;
    let reach = scene
        .restarts
        .iter()
        .map(|it| Interval::new(it.down.start - ONSET, it.down.end + RELISTING));
    let was_brought_down = first.down.start - scene.interval.start > ONSET;
    if was_brought_down || !scene.is_touched_by(reach) {
        return None;
    }
    let (server, was_stopped) = (first.started.writer, first.stopping.is_some());
    let lines = [Some(first.started), first.stopping].into_iter().flatten();
    let explanation = Explanation::Restart { server, was_stopped, down: first.down.length() };
    holds(explanation, lines.map(|line| line.citation.clone()))
}

/// Followers that ran would have elected another leader. So they stood still with it, as did the apiservers.
pub fn host_paused(scene: &Scene<'_>) -> Option<Diagnosis> {
    let late = scene.etcd(Activity::LateHeartbeat);
    let stop = late
        .iter()
        .map(|it| it.interval)
        .max_by_key(|it| it.length())
        .filter(|it| it.length() >= LONG_STOP)?;
    let silence = scene.facts.load.longest_silence(stop).map(|(silence, _)| silence);
    let were_all_still =
        silence.is_some_and(|it| it.shared_with(stop) + SECOND * 2 >= stop.length());
    let was_etcd_alone =
        !scene.interregnums.is_empty() || !scene.stating(Reason::EtcdDisk).is_empty();
    if !were_all_still
        || was_etcd_alone
        || !scene.restarts.is_empty()
        || !stood_still_in(scene, stop)
    {
        return None;
    }
    holds(Explanation::HostPaused { pause: stop.length() }, scene.cite_slowest_record(&late))
}

/// The log of requests has a hole, and those that were in flight ended after it.
pub fn stood_still(scene: &Scene<'_>) -> Option<Diagnosis> {
    let (stop, missed) = scene.facts.load.longest_silence(scene.interval)?;
    let spanning = scene
        .calls
        .iter()
        .filter(|call| call.interval.contains(stop) && !call.is_unfinished)
        .count();
    if stop.length() < LONG_STOP
        || missed < MISSED_REQUESTS
        || spanning == 0
        || !stood_still_in(scene, stop)
    {
        return None;
    }
    let server = busiest_server(scene)
        .filter(|&it| scene.calls.iter().all(|call| call.server.is_none_or(|its| its == it)));
    let pause =
        scene.calls.iter().map(|call| call.duration()).filter(|&it| it >= stop.length()).min()?;
    holds(
        Explanation::StoodStill { server: server.or(scene.facts.only_apiserver), pause },
        scene.cite_slowest_call(|_| true),
    )
}

/// While storage stalls, requests go on arriving. A server that stands still takes none.
fn stood_still_in(scene: &Scene<'_>, stop: Interval) -> bool {
    let (calls, inside) = (scene.facts.calls, stop.padded(-SECOND / 2));
    let later = &calls[calls.partition_point(|call| call.interval.end < stop.start)..];
    let mut near = later.iter().take_while(|call| call.interval.end <= stop.end + RELISTING);
    !near.any(|call| call.is_request() && inside.contains(Interval::at(call.interval.start)))
        && scene.is_touched_by([stop.padded(SECOND * 2)])
}

/// The kernel gives a process with a CPU limit its share every 100 ms, and all of its work ends just after.
pub fn throttled(scene: &Scene<'_>) -> Option<Diagnosis> {
    let own = calls_of_one_server(scene)?;
    let server = busiest_server(scene).or(scene.facts.only_apiserver);
    rhythm::is_on_a_quotas_beat(&Vec::from_iter(own.iter().map(|call| call.interval)))
        .then(|| holds(Explanation::Throttled { server }, scene.cite_slowest_call(|_| true)))?
}

fn busiest_server(scene: &Scene<'_>) -> Option<Name> {
    let calls_on = |server| scene.calls.iter().filter(|call| call.server == Some(server)).count();
    distinct(scene.calls.iter().filter_map(|call| call.server))
        .into_iter()
        .max_by_key(|&server| calls_on(server))
}

/// Those of the busiest, if it has two thirds of all and they are of several clients.
fn calls_of_one_server<'a>(scene: &Scene<'a>) -> Option<Vec<&'a Call>> {
    let (server, mut own) = (busiest_server(scene), scene.calls.clone());
    own.retain(|call| call.server.is_none() || call.server == server);
    (own.len() * 3 >= scene.calls.len() * 2 && has_several_clients(&own)).then_some(own)
}

/// When etcd stops, requests go on arriving. When the server stops, they begin in bursts too.
pub fn paused(scene: &Scene<'_>) -> Option<Diagnosis> {
    let (own, server) = (calls_of_one_server(scene)?, busiest_server(scene));
    let is_its = |call: &Call| call.server.is_none() || call.server == server;
    let pause = rhythm::usual_pause(own.iter().map(|call| call.interval))?;
    let server = server.or(scene.facts.only_apiserver);
    holds(Explanation::ApiserverPaused { server, pause }, scene.cite_slowest_call(is_its))
}

/// A member with no CPU logs nothing either, as calls wait in its socket. But it lets them go together.
pub fn slow_path_to_etcd(scene: &Scene<'_>) -> Option<Diagnosis> {
    // From etcd 3.7 a list is streamed, and etcd logs nothing of it however long it takes.
    let mut loggable = scene.calls.clone();
    loggable.retain(|call| call.work != Work::Request(Operation::List));
    let etcds_calls = scene.etcd.iter().filter(|it| it.is_call()).count();
    let etcd_logged_a_tenth_at_most = etcds_calls * 10 <= loggable.len();
    let is_etcd_silent = scene.is_seen_by_every_member() && etcd_logged_a_tenth_at_most;
    let is_steady = rhythm::is_steady_delay(scene.calls.iter().map(|call| call.interval));
    let are_of_many_kinds =
        loggable.len() * 2 >= scene.calls.len() && has_several_clients(&loggable);
    if !(is_etcd_silent && is_steady && waited_for_storage(scene) && are_of_many_kinds) {
        return None;
    }
    let mut servers = distinct(scene.calls.iter().filter_map(|call| call.server));
    servers.extend(scene.facts.only_apiserver.filter(|_| servers.is_empty()));
    holds(Explanation::UnseenByEtcd { servers }, scene.cite_slowest_call(|_| true))
}

/// Where no log says so, storage is what reads of one object and writes have in common.
fn waited_for_storage(scene: &Scene<'_>) -> bool {
    let count = |wanted: fn(Operation) -> bool| {
        let is_wanted = |call: &&&Call| matches!(call.work, Work::Request(it) if wanted(it));
        scene.calls.iter().filter(is_wanted).count()
    };
    let in_storage = scene.split.share(Cause::Etcd) + scene.split.share(Cause::EtcdOrResponse);
    let is_all_unknown = in_storage + scene.split.share(Cause::Unknown) > NEARLY_ALL;
    let were_served = !scene.calls.iter().any(|call| call.status == Some(429));
    let is_of_all_kinds =
        count(|it| it == Operation::Get) >= SEVERAL && count(Operation::is_write) >= SEVERAL;
    let is_mostly_storage = in_storage > 0.5;
    let measured = |it| scene.calls.iter().filter(|call| call.measured.in_etcd == Some(it)).count();
    if measured(false) > measured(true) {
        return false;
    }
    is_mostly_storage || (is_all_unknown && were_served && is_of_all_kinds)
}

fn has_several_clients(calls: &[&Call]) -> bool {
    distinct(calls.iter().filter_map(|call| call.client)).len() >= SEVERAL_CLIENTS
}
