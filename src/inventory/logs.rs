//! Which logs there are: of what kind, by whom, and over what time.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::content::kind_of_service;
use super::placement::Placement;
use super::survey::Passage;
use crate::model::{
    Bystander, Duration, Instance, Interval, LogKind, MINUTE, SECOND, Service, Times, UsedLog,
    UtcOffset, ZoneBasis,
};

/// The apiserver has etcd compact every five minutes, and each member logs that.
pub const LONGEST_HEALTHY_SILENCE: Duration = Duration::seconds(11 * 60);

type Placed<'a> = (&'a Passage, &'a Placement);

/// By kind and name. Those of bystanders are left out, but an add-on's is another program's.
pub fn used_logs(passages: &[Passage], placements: &[Placement]) -> Vec<UsedLog> {
    let mut by_writer: BTreeMap<(&str, &Arc<str>), Vec<Placed<'_>>> = BTreeMap::new();
    for placed @ (_, Placement { origin, .. }) in passages.iter().zip(placements) {
        if origin.bystander.is_none_or(|it| it == Bystander::AddOn) {
            by_writer.entry((&origin.family, &origin.server)).or_default().push(placed);
        }
    }
    let mut logs: Vec<UsedLog> = by_writer.values().flat_map(|it| logs_of(it)).collect();
    logs.sort_by(|one, other| (one.kind, &one.name).cmp(&(other.kind, &other.name)));
    // One server's lines may be in files of several names, as in an extract beside the whole.
    logs.dedup_by(|more, log| {
        let is_same = (more.kind, &more.name) == (log.kind, &log.name);
        if is_same {
            log.range = log.range.hull(more.range);
            log.unbroken = log.unbroken.iter().chain(more.unbroken.iter()).collect();
            log.lacks_info &= more.lacks_info;
        }
        is_same
    });
    logs
}

fn logs_of(writer: &[Placed<'_>]) -> Vec<UsedLog> {
    let origin = &writer[0].1.origin;
    let kind_of = |(passage, placement): &Placed<'_>| match passage.kind {
        Some(LogKind::Apiserver) if placement.origin.bystander.is_some() => Some(LogKind::Other),
        kind => kind,
    };
    let mut kinds: Vec<LogKind> = writer.iter().filter_map(kind_of).collect();
    // A pod's log is of its kind even when it has no line that shows that.
    if kinds.iter().all(|&kind| kind == LogKind::Other)
        && matches!(origin.emitter.instance, Some(Instance::Pod(_)))
        && origin.bystander.is_none()
    {
        kinds.extend(
            Some(kind_of_service(&origin.emitter.service)).filter(|&it| it != LogKind::Other),
        );
    }
    kinds.sort_unstable();
    kinds.dedup();
    if kinds.len() > 1 {
        kinds.retain(|&kind| kind != LogKind::Other);
    }
    // Where several logs were run together, the first and last lines are those of any of them.
    let is_one_log = kinds.len() == 1 || origin.emitter.instance.is_some();
    let log = |&kind: &LogKind| {
        let is_its =
            |placed: &&Placed<'_>| match (kind_of(placed), &placed.0.origin.emitter.service) {
                (Some(its), _) if its == kind => true,
                (None | Some(LogKind::Other), Service::Apiserver) => is_one_log,
                (None, service) => kind_of_service(service) == kind,
                (Some(_), _) => false,
            };
        log_of(kind, &writer.iter().filter(is_its).copied().collect::<Vec<_>>())
    };
    kinds.iter().filter_map(log).collect()
}

fn log_of(kind: LogKind, its: &[Placed<'_>]) -> Option<UsedLog> {
    let mut parts: BTreeMap<_, (Option<Interval>, Vec<Interval>)> = BTreeMap::new();
    for (passage, placement) in its {
        let (range, holes) = parts.entry((&passage.origin.file, passage.part)).or_default();
        placement.range(passage.ends).widen(range);
        let silences = passage.silences.iter().map(|&silence| placement.range(silence));
        holes.extend(silences.filter(|silence| silence.length() > LONGEST_HEALTHY_SILENCE));
    }
    let range =
        its.iter().map(|(it, placement)| placement.range(it.range)).reduce(Interval::hull)?;
    let mut unbroken = Vec::new();
    for (range, holes) in parts.into_values().filter_map(|(range, holes)| Some((range?, holes))) {
        let between_holes = Times::from_iter(holes);
        let within = between_holes.gaps().filter(|it| it.overlaps(range));
        // A file may be missing between two others, unless one goes on where the other ends.
        unbroken.extend(within.map(|it| it.clipped_to(range).padded(SECOND)));
    }
    let would_have_info = range.length() > LONGEST_HEALTHY_SILENCE
        || its.iter().any(|(it, _)| it.content.has_slow_calls);
    Some(UsedLog {
        kind,
        name: its[0].1.origin.server.clone(),
        range,
        unbroken: unbroken.into_iter().collect(),
        lacks_info: kind == LogKind::Etcd
            && would_have_info
            && !its.iter().any(|(it, _)| it.content.has_info),
    })
}

/// The offset at which most local times are.
pub fn prevailing_offset(passages: &[Passage], placements: &[Placement]) -> Option<UtcOffset> {
    let mut counts: BTreeMap<UtcOffset, u64> = BTreeMap::new();
    for (passage, placement) in passages.iter().zip(placements) {
        if passage.clock.basis != ZoneBasis::Absolute && passage.kind.is_some() {
            let (_, clock) = placement.correct(passage.range);
            *counts.entry(clock.offset).or_default() += passage.observations;
        }
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(offset, _)| offset)
}

/// From the first line of the logs of these kinds to their last.
pub fn range_of(logs: &[UsedLog], is_wanted: impl Fn(LogKind) -> bool) -> Option<Interval> {
    logs.iter().filter(|log| is_wanted(log.kind)).map(|log| log.range).reduce(Interval::hull)
}

/// The time that the audit logs cover, if the apiservers' own logs reach well beyond it.
pub fn short_audit_range(logs: &[UsedLog]) -> Option<Interval> {
    let audit = range_of(logs, |kind| kind == LogKind::Audit)?;
    // Files are not fetched at one moment, and a server logs before it serves.
    let servers = range_of(logs, |kind| kind == LogKind::Apiserver)?;
    (!audit.padded(MINUTE).contains(servers)).then_some(audit)
}
