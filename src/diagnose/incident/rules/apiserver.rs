//! The trouble was on the apiserver's own side, though its blocks may blame etcd.

use super::{Diagnosis, distinct, holds};
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::incident::{Explanation, rhythm};
use crate::diagnose::{Call, Work};
use crate::model::{Cause, Duration, Interval, Operation};

/// After a restart every client lists again, and the caches have yet to fill.
const RELISTING: Duration = Duration::seconds(30);
/// A server that goes down this far into an incident was brought down by it.
const ONSET: Duration = Duration::seconds(3);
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

/// When etcd stops, requests go on arriving. When the server stops, they begin in bursts too.
pub fn paused(scene: &Scene<'_>) -> Option<Diagnosis> {
    let servers = distinct(scene.calls.iter().filter_map(|call| call.server));
    let calls_on = |server| scene.calls.iter().filter(|call| call.server == Some(server)).count();
    let server = servers.into_iter().max_by_key(|&server| calls_on(server));
    let is_its = |call: &Call| call.server.is_none() || call.server == server;
    let own: Vec<&Call> = scene.calls.iter().copied().filter(|call| is_its(call)).collect();
    let has_two_thirds_of_the_calls = own.len() * 3 >= scene.calls.len() * 2;
    if !has_two_thirds_of_the_calls || !has_several_clients(&own) {
        return None;
    }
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
    is_mostly_storage || (is_all_unknown && were_served && is_of_all_kinds)
}

fn has_several_clients(calls: &[&Call]) -> bool {
    distinct(calls.iter().filter_map(|call| call.client)).len() >= SEVERAL_CLIENTS
}
