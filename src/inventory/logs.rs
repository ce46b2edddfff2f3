//! Which logs were used: of what kind, by whom, and over what time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{ClockGroupId, Corrections};
use crate::model::{
    Body, Instance, Interval, LogKind, Observation, Origin, RequestLog, Service, UsedLog,
    UtcOffset, ZoneBasis,
};

/// The rotations of one log, and one writer in it.
type Writer = (Arc<str>, Arc<str>);

#[derive(Default)]
pub struct LogCatalogue {
    /// Observations come in long runs from one log, so the current run is kept apart.
    current: Option<LogRange>,
    stretches: BTreeMap<(Writer, Option<LogKind>, ClockGroupId, UtcOffset), LogRange>,
}

struct LogRange {
    origin: Arc<Origin>,
    /// Nothing for a log's first and last lines, which say only how far it reaches.
    kind: Option<LogKind>,
    group: ClockGroupId,
    offset: UtcOffset,
    range: Interval,
    /// Observations whose text shows a local time.
    local_times: u64,
}

impl LogCatalogue {
    pub fn note(&mut self, seen: &Observation, group: ClockGroupId) {
        let (kind, offset) = (kind_of(seen), seen.clock.offset);
        let is_same = |it: &LogRange| {
            Arc::ptr_eq(&it.origin, &seen.origin)
                && (it.kind, it.group, it.offset) == (kind, group, offset)
        };
        if !self.current.as_ref().is_some_and(is_same) {
            self.end_run();
        }
        // A watch that began long ago does not make the log reach back that far.
        let reach = if kind == Some(LogKind::Audit) {
            Interval::at(seen.interval.end)
        } else {
            seen.interval
        };
        let origin = &seen.origin;
        let stretch = self.current.get_or_insert_with(|| LogRange {
            origin: origin.clone(),
            kind,
            group,
            offset,
            range: reach,
            local_times: 0,
        });
        stretch.range = stretch.range.hull(reach);
        stretch.local_times += u64::from(seen.clock.basis != ZoneBasis::Absolute);
    }

    fn end_run(&mut self) {
        let Some(run) = self.current.take() else { return };
        let writer = (run.origin.family.clone(), run.origin.server.clone());
        let (range, local_times) = (run.range, run.local_times);
        let known = self.stretches.entry((writer, run.kind, run.group, run.offset));
        let add = |known: &mut LogRange| {
            known.range = known.range.hull(range);
            known.local_times += local_times;
        };
        known.and_modify(add).or_insert(run);
    }

    /// The names of the files, less any mark of rotation, in which some line was of use.
    pub fn useful_families(&self) -> BTreeSet<Arc<str>> {
        let stretches = self.stretches.values().chain(&self.current);
        let is_useful = |it: &&LogRange| it.kind.is_some() || it.origin.emitter.instance.is_some();
        stretches.filter(is_useful).map(|stretch| stretch.origin.family.clone()).collect()
    }

    /// The logs, and the offset at which most local times in them are.
    pub fn finish(mut self, corrections: &Corrections) -> (Vec<UsedLog>, Option<UtcOffset>) {
        self.end_run();
        let mut by_writer: BTreeMap<Writer, Vec<LogRange>> = BTreeMap::new();
        let mut offsets: BTreeMap<UtcOffset, u64> = BTreeMap::new();
        for ((writer, ..), mut stretch) in self.stretches {
            stretch.range = corrections.interval(stretch.group, stretch.range);
            if stretch.local_times > 0 && stretch.kind.is_some() {
                let offset = corrections.offset(stretch.group).unwrap_or(stretch.offset);
                *offsets.entry(offset).or_default() += stretch.local_times;
            }
            by_writer.entry(writer).or_default().push(stretch);
        }
        let mut logs: Vec<UsedLog> = by_writer.values().flat_map(|it| logs_of(it)).collect();
        logs.sort_by(|one, other| (one.kind, &one.name).cmp(&(other.kind, &other.name)));
        (logs, offsets.into_iter().max_by_key(|&(_, count)| count).map(|(offset, _)| offset))
    }
}

fn logs_of(stretches: &[LogRange]) -> Vec<UsedLog> {
    let mut ranges: BTreeMap<LogKind, Option<Interval>> = BTreeMap::new();
    let mut edges = None;
    for stretch in stretches {
        let range = stretch.kind.map_or(&mut edges, |kind| ranges.entry(kind).or_default());
        stretch.range.widen(range);
    }
    if ranges.len() > 1 {
        ranges.remove(&LogKind::Other);
    }
    let origin = &stretches[0].origin;
    // A pod's log is of its kind even when it has no line that we read.
    if ranges.is_empty() && matches!(origin.emitter.instance, Some(Instance::Pod(_))) {
        let kind = kind_of_service(&origin.emitter.service);
        ranges.extend((kind != LogKind::Other).then_some((kind, None)));
    }
    // Where several logs were run together, the first and last lines are those of any of them.
    let is_one_log = ranges.len() == 1 || origin.emitter.instance.is_some();
    let used = ranges.into_iter().filter_map(|(kind, mut range)| {
        if let Some(edges) = edges.filter(|_| is_one_log) {
            edges.widen(&mut range);
        }
        Some(UsedLog { kind, name: origin.server.clone(), range: range? })
    });
    used.collect()
}

pub fn kind_of(seen: &Observation) -> Option<LogKind> {
    Some(match &seen.body {
        Body::Edge => return None,
        Body::Request(record) if record.log == RequestLog::Audit => LogKind::Audit,
        Body::Load(load) if load.log == RequestLog::Audit => LogKind::Audit,
        Body::Event(event) if let Some(kind) = event.kind.traits().log => kind,
        _ => kind_of_service(&seen.origin.emitter.service),
    })
}

pub fn kind_of_service(service: &Service) -> LogKind {
    match service {
        Service::Apiserver => LogKind::Apiserver,
        Service::Etcd => LogKind::Etcd,
        Service::Other(_) => LogKind::Other,
    }
}
