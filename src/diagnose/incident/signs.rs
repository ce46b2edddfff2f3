//! What counts as a sign of trouble, and for how much.

use super::Facts;
use crate::diagnose::{Call, Occurrence};
use crate::model::{Alarm, Cause, EventKind, Interval, SLOW};

/// This many signs make an incident.
pub const ENOUGH_SIGNS: u64 = 3;

#[derive(Clone, Copy)]
pub struct Sign {
    pub interval: Interval,
    pub weight: Weight,
    /// Set where the trouble is with a plugin or a webhook, and so may go on beside any other.
    pub callee: Option<Cause>,
    /// An index into the calls.
    pub call: Option<u32>,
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

pub fn all(facts: &Facts<'_>) -> Vec<Sign> {
    let plain = |interval, weight| Sign { interval, weight, callee: None, call: None };
    let is_noise = |server, interval| facts.history.is_start_up(server, interval);
    let calls = facts.calls.iter().enumerate().filter(|(_, it)| !is_noise(it.server, it.interval));
    let events = facts.events.iter().filter(|it| !is_noise(Some(it.writer), it.interval));
    let of_calls = calls.map(|(index, call)| Sign {
        // How long it went on is not known: its server may have been killed.
        interval: if call.is_unfinished {
            Interval::ending(call.interval.start + SLOW, SLOW)
        } else {
            call.interval
        },
        weight: if is_trouble(call, facts) { Weight::Ordinary(1) } else { Weight::Incidental },
        callee: Some(call.cause).filter(|&cause| cause.is_callee()),
        call: Some(index as u32),
    });
    let lone_calls = facts.etcd.records.iter().filter(|it| it.is_call() && !it.is_joined);
    let of_etcd = lone_calls.map(|it| it.interval).filter(|it| it.length() >= SLOW);
    let restarts = facts.history.restarts.iter().map(|restart| restart.down);
    let elections = facts.history.interregnums.iter().map(|it| it.interval);
    of_calls
        .chain(of_etcd.map(|interval| plain(interval, Weight::Ordinary(1))))
        .chain(restarts.chain(elections).map(|interval| plain(interval, Weight::Grave)))
        .chain(events.filter_map(sign_of_event))
        .collect()
}

fn sign_of_event(event: &Occurrence) -> Option<Sign> {
    let each_line = Weight::Ordinary(event.lines.try_into().unwrap_or(u32::MAX));
    let is_slow = event.longest >= SLOW;
    let dialled_another =
        matches!(event.kind, EventKind::DialFailed { .. }) && event.failed_datastore().is_none();
    let weight = match event.kind.traits().alarm {
        Alarm::Silent => return None,
        Alarm::GraveIfSlow | Alarm::EachLineIfSlow if !is_slow => return None,
        Alarm::EachLineWhileNew if event.is_chronic() || dialled_another => return None,
        Alarm::Grave | Alarm::GraveIfSlow => Weight::Grave,
        Alarm::EachLine | Alarm::EachLineIfSlow | Alarm::EachLineWhileNew => each_line,
        Alarm::EverySecondLine => Weight::Ordinary((event.lines / 2).min(ENOUGH_SIGNS) as u32),
    };
    Some(Sign { interval: event.interval, weight, callee: event.callee(), call: None })
}
