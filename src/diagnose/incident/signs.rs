//! What counts as a sign of trouble, and for how much.

use foldhash::{HashMap, HashSet};

use super::{Facts, planned};
use crate::diagnose::track::TroubleTrack;
use crate::diagnose::{Call, Occurrence};
use crate::model::{Alarm, Duration, EventKind, Interval, LogKind, Reason, SLOW, Service, Times};

/// This many signs make an incident.
pub const ENOUGH_SIGNS: u64 = 3;
/// The first waits of the kubelet before it starts a container again, and of gRPC before it dials.
pub const BACK_OFF: Duration = Duration::seconds(25);
/// A server that was killed may have been down for this long before it logs its start.
pub const DOWN_UNSEEN: Duration = Duration::seconds(15);

#[derive(Clone, Copy)]
pub struct Sign {
    pub interval: Interval,
    pub weight: Weight,
    pub track: TroubleTrack,
    /// An index into the calls.
    pub call: Option<u32>,
}

impl Sign {
    pub fn new(interval: Interval, weight: Weight, track: TroubleTrack) -> Self {
        Self { interval, weight, track, call: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// It is in an incident that it overlaps, but neither makes nor prolongs one.
    Incidental,
    /// This many requests or lines.
    Ordinary(u32),
    /// It is an incident by itself.
    Grave,
}

impl Weight {
    pub fn count(self) -> u64 {
        match self {
            Self::Incidental => 0,
            Self::Ordinary(count) => count.into(),
            Self::Grave => ENOUGH_SIGNS,
        }
    }
}

/// Whether a call says anything about the server's health.
pub fn is_trouble(call: &Call, facts: &Facts<'_>) -> bool {
    // Probes fail whenever a server starts or stops, and a disruption budget refuses with 429.
    let may_fail_routinely =
        || call.resource.is_none() || facts.names[call.name].ends_with("/eviction");
    call.duration() >= SLOW || (call.has_failed && !(call.is_request() && may_fail_routinely()))
}

/// Those that have not been settled, in the order of their starts.
pub fn all(facts: &Facts<'_>) -> Vec<Sign> {
    let history = facts.history;
    let events =
        facts.events.iter().filter(|it| !history.is_start_up(Some(it.writer), it.interval));
    let lone_calls = facts.etcd.records.iter().filter(|it| it.is_call() && !it.is_joined);
    let of_etcd = lone_calls.map(|it| it.interval).filter(|it| it.length() >= SLOW);
    let restarts = history
        .restarts
        .iter()
        .filter(|it| !planned::is_a_rolling_restart(it, facts))
        .map(|it| it.down);
    let elections = history.interregnums.iter().filter(|it| !it.is_planned).map(|it| {
        let weight = if it.is_a_mere_vote() { Weight::Ordinary(1) } else { Weight::Grave };
        Sign::new(it.interval, weight, TroubleTrack::Core)
    });
    let mut signs: Vec<Sign> = of_etcd
        .map(|interval| Sign::new(interval, Weight::Ordinary(1), TroubleTrack::Core))
        .chain(
            restarts
                .chain(retried_faults(facts))
                .map(|interval| Sign::new(interval, Weight::Grave, TroubleTrack::Core)),
        )
        .chain(elections)
        .chain(events.filter_map(|event| sign_of_event(event, facts)))
        .filter(|sign| sign.interval.end > facts.turn.start)
        .chain(signs_of_calls(facts))
        .collect();
    signs.sort_unstable_by_key(|sign| (sign.interval, sign.call));
    signs
}

fn signs_of_calls(facts: &Facts<'_>) -> impl Iterator<Item = Sign> {
    let tracks =
        facts.events.iter().map(|it| it.track).chain(facts.calls.iter().map(|it| it.track));
    let aggregated: HashSet<TroubleTrack> =
        tracks.filter(|it| matches!(it, TroubleTrack::Aggregated(_))).collect();
    let restarts: Times =
        facts.history.restarts.iter().map(|it| it.down.padded(DOWN_UNSEEN)).collect();
    let calls = facts
        .calls
        .iter()
        .zip(0..)
        .filter(|(it, _)| !facts.history.is_start_up(it.server, it.interval));
    calls.map(move |(call, index)| {
        let of_its_group =
            call.group.map(TroubleTrack::Aggregated).filter(|it| aggregated.contains(it));
        // How long it went on is not known, unless its server's log shows the restart that ended it.
        let is_open_ended =
            call.is_unfinished && !restarts.contains(Interval::at(call.interval.end));
        Sign {
            interval: if is_open_ended {
                Interval::ending(call.interval.start + SLOW, SLOW)
            } else {
                call.interval
            },
            weight: if is_trouble(call, facts) { Weight::Ordinary(1) } else { Weight::Incidental },
            track: of_its_group.unwrap_or(call.track),
            call: Some(index),
        }
    })
}

/// The waits between the attempts that one fault keeps failing, as in a crash loop.
fn retried_faults(facts: &Facts<'_>) -> Vec<Interval> {
    let (mut latest, mut waits) = (HashMap::default(), Vec::new());
    for event in facts
        .events
        .iter()
        .filter(|it| it.track == TroubleTrack::Core && !is_anyones_handshake(it, facts))
    {
        if let EventKind::Fault { reason, .. } = event.kind
            && let Some(last) = latest.insert((event.writer, reason), event.interval.end)
            && (last..last + BACK_OFF).contains(&event.interval.start)
        {
            waits.push(Interval::new(last, event.interval.start));
        }
    }
    waits
}

/// etcd turns away any client with a bad certificate. The apiserver's own log shows whether it was one.
pub fn is_anyones_handshake(event: &Occurrence, facts: &Facts<'_>) -> bool {
    event.kind.supports() == Some(Reason::EtcdTls)
        && event.service == Service::Etcd
        && facts.has(LogKind::Apiserver)
}

fn sign_of_event(event: &Occurrence, facts: &Facts<'_>) -> Option<Sign> {
    let each_line = Weight::Ordinary(event.lines.try_into().unwrap_or(u32::MAX));
    let is_slow = event.longest >= SLOW;
    let is_a_harmless_dial = matches!(event.kind, EventKind::DialFailed { .. })
        && (event.failed_datastore().is_none()
            || planned::is_a_dial_of_a_spare_member(event, facts));
    let is_a_servers_exit =
        event.service == Service::Apiserver && event.is_an_unknown_fatal_error();
    let weight = match event.kind.traits().alarm {
        _ if is_a_servers_exit => Weight::Grave,
        _ if is_a_harmless_dial || is_anyones_handshake(event, facts) => return None,
        _ if matches!(event.track, TroubleTrack::Member(_))
            && planned::is_a_brief_absence(event, facts) =>
        {
            return None;
        }
        Alarm::Silent => return None,
        Alarm::GraveIfSlow | Alarm::EachLineIfSlow if !is_slow => return None,
        Alarm::EachLineWhileNew if event.is_chronic() && event.track == TroubleTrack::Core => {
            return None;
        }
        Alarm::Grave | Alarm::GraveIfSlow => Weight::Grave,
        Alarm::EachLine | Alarm::EachLineIfSlow | Alarm::EachLineWhileNew => each_line,
        Alarm::EverySecondLine => Weight::Ordinary((event.lines / 2).min(ENOUGH_SIGNS) as u32),
    };
    Some(Sign::new(event.interval, weight, event.track))
}

/// The timeouts and late heartbeats that are too slight to be signs one by one.
pub fn slight(facts: &Facts<'_>) -> impl Iterator<Item = Sign> {
    let is_one = |event: &&Occurrence| match event.kind {
        EventKind::TimedOut { .. } => true,
        EventKind::LateHeartbeat => event.longest >= SLOW / 2,
        _ => false,
    };
    facts
        .events
        .iter()
        .filter(|it| facts.is_of_this_turn(it.interval))
        .filter(is_one)
        .map(|it| Sign::new(it.interval, Weight::Ordinary(1), TroubleTrack::Recurring))
}
