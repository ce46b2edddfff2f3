//! A line states the root cause. What is left to judge is whether it accounts for the incident.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::etcd_down::with_aftermath;
use super::{Diagnosis, cite_each_writer, distinct, holds};
use crate::diagnose::Occurrence;
use crate::diagnose::history::{Downtime, LONGEST_ELECTION};
use crate::diagnose::incident::Explanation;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::incident::signs::{BACK_OFF, is_anyones_handshake};
use crate::diagnose::track::TroubleTrack;
use crate::model::{Duration, EventKind, Reason, Service};

/// A fault that begins this far into an incident did not bring it on.
pub const ONSET: Duration = Duration::seconds(3);
const NAMED_SUBJECTS: usize = 3;

/// A restart brings it on, so refused connections and an election come with it.
pub fn bad_certificate(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut lines = scene.stating(Reason::EtcdTls);
    lines.sort_by_key(|line| line.service != Service::Apiserver);
    let first = lines.first().filter(|it| !is_anyones_handshake(it, scene.facts))?;
    let is_all_there_is = scene.calls.is_empty() && scene.etcd.is_empty();
    let is_the_apiservers =
        first.service == Service::Apiserver && lines.iter().any(|it| !it.is_chronic());
    let is_touched = scene.is_touched_by(lines.iter().map(|it| it.interval.padded(BACK_OFF / 2)));
    (is_all_there_is || (is_the_apiservers && is_touched))
        .then(|| statement(Reason::EtcdTls, &lines))?
}

/// A member's own last line says why it is gone.
pub fn member_gone(scene: &Scene<'_>) -> Option<Diagnosis> {
    let was_missed = scene.events.iter().any(|it| it.failed_datastore().is_some())
        || scene.interregnums.iter().any(|it| it.interval.length() >= LONGEST_ELECTION);
    let reason_of = |it: &Downtime<'_>| match it.last_line.kind {
        EventKind::Stopping => (was_missed && it.down.start - scene.interval.start <= ONSET)
            .then_some(Reason::EtcdStopped),
        ref kind => kind.supports(),
    };
    [Reason::EtcdDiskFull, Reason::EtcdCrash, Reason::EtcdStopped].into_iter().find_map(|reason| {
        let its = || scene.downtimes.iter().filter(|it| reason_of(it) == Some(reason));
        let lines = Vec::from_iter(its().map(|it| it.last_line));
        // A member that crashed long ago explains only the lack of it.
        let is_new = lines.iter().any(|it| scene.interval.start - it.interval.end <= BACK_OFF);
        ((is_new || was_missed) && scene.is_touched_by(its().map(|it| with_aftermath(it.down))))
            .then(|| statement(reason, &lines))?
    })
}

pub fn out_of_memory(scene: &Scene<'_>) -> Option<Diagnosis> {
    let mut kills = scene.stating(Reason::OutOfMemory);
    kills.retain(|kill| {
        kill.interval.start - scene.interval.start <= ONSET || scene.calls.is_empty()
    });
    statement(Reason::OutOfMemory, &kills)
}

/// A 401 alone may be the server's fault, as when its webhook is down. Its own line says whose it is.
pub fn credentials(scene: &Scene<'_>) -> Option<Diagnosis> {
    let lines = scene.stating(Reason::Credentials);
    let (refusals, own): (Vec<_>, Vec<_>) =
        lines.iter().partition(|it| matches!(it.kind, EventKind::Unauthorized { .. }));
    let mut diagnosis = statement(Reason::Credentials, &own)?;
    if let Explanation::Stated { subjects, .. } = &mut diagnosis.explanation {
        *subjects = most_named(&refusals);
    }
    Some(diagnosis)
}

pub fn encryption_key(scene: &Scene<'_>) -> Option<Diagnosis> {
    statement(Reason::EncryptionKey, &scene.stating(Reason::EncryptionKey))
}

/// The apiserver says so only after its next probe. Until then, one group alone has all the trouble.
pub fn aggregated_api(scene: &Scene<'_>) -> Option<Diagnosis> {
    let TroubleTrack::Aggregated(group) = scene.track else { return None };
    let own = scene.calls.iter().filter(|call| call.group == Some(group)).count();
    if own * 4 < scene.calls.len() * 3 {
        return None;
    }
    statement(Reason::AggregatedApi, &scene.stating(Reason::AggregatedApi))
        .or_else(|| holds(Explanation::GroupFailing { group }, scene.cite_slowest_call(|_| true)))
}

/// Nothing if there are no lines.
fn statement(reason: Reason, lines: &[&Occurrence]) -> Option<Diagnosis> {
    lines.first()?;
    let members =
        distinct(lines.iter().filter(|it| it.service == Service::Etcd).map(|it| it.writer));
    let count = lines.iter().map(|it| it.lines).sum();
    holds(
        Explanation::Stated { reason, subjects: most_named(lines), members, lines: count },
        cite_each_writer(lines),
    )
}

fn most_named(lines: &[&Occurrence]) -> Vec<String> {
    let mut counts: HashMap<&str, u64> = HashMap::default();
    for line in lines {
        if let EventKind::Fault { subject: Some(name), .. }
        | EventKind::Unauthorized { client: name, .. } = &line.kind
            && !name.is_empty()
        {
            *counts.entry(name).or_default() += line.lines;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by_key(|&(name, count)| (Reverse(count), name));
    counts.into_iter().take(NAMED_SUBJECTS).map(|(name, _)| name.into()).collect()
}
