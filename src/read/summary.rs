//! The account of one reading.

use std::collections::BTreeMap;

use crate::correlate::Counts;
use crate::diagnose::Setting;
use crate::inventory::{
    self, BlindSpot, Blindness, Coverage, FetchGap, FetchRecord, Inventory, Obstacle, ServerRun,
    UntestedReleases, Visibility,
};
use crate::model::{Filter, Finding, Interval, LogKind, Trace, UtcOffset, ZoneBasis};
use crate::parse::{AuditCounts, Damage, DamageKind};
use crate::read::input::InputError;

/// What a reading found, and what it could not use.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The blocks that became spans.
    pub blocks: u64,
    /// Further copies of those blocks.
    pub duplicates: u64,
    /// Every `Trace[N]:` line that is not in a whole trace.
    pub damage: BTreeMap<DamageKind, Damage>,
    /// The inputs that could not be read to their end.
    pub errors: Vec<InputError>,
    pub(crate) traces: u64,
    /// All in the range of time that was asked about, where they were counted.
    pub(crate) requests: Option<u64>,
    /// The earliest start and the latest end of a trace.
    pub(crate) range: Option<Interval>,
    /// Traces by how their zone is known.
    pub(crate) zones: BTreeMap<(ZoneBasis, UtcOffset), u64>,
    pub(crate) has_audit_ids: bool,
    pub(crate) joins: Counts,
    pub(crate) audit: AuditCounts,
    pub(crate) inventory: Inventory,
    /// The files that were named, and have no line of use.
    pub(crate) unused: Vec<String>,
    /// The records of fetches from a cluster, each with the name of its file.
    pub(crate) fetches: Vec<(String, FetchRecord)>,
    pub(crate) text_bytes: u64,
    pub(crate) coverage: Coverage,
    pub(crate) untested: UntestedReleases,
}

impl Summary {
    pub(crate) fn note(&mut self, finding: &Finding) {
        match finding {
            Finding::Trace(trace) => self.note_trace(trace),
            Finding::Context(seen) | Finding::Unremarkable(seen) => {
                self.coverage.note(seen);
                self.untested.note(seen);
            }
        }
    }

    pub(crate) fn has(&self, kind: LogKind) -> bool {
        self.inventory.logs.iter().any(|log| log.kind == kind)
            || (kind == LogKind::Audit && self.audit.events > 0)
    }

    /// Whether quick requests could be seen too.
    pub(crate) fn has_request_log(&self) -> bool {
        self.has(LogKind::Audit) || self.coverage.has_httplog(&self.inventory.logs)
    }

    /// From the first line of any log to the last.
    pub(crate) fn range(&self) -> Option<Interval> {
        inventory::range_of(&self.inventory.logs, |_| true)
    }

    /// The setting of a report on these logs.
    pub(crate) fn setting(&self) -> Setting {
        Setting {
            visibility: self.visibility(),
            shows_blocks: self.shows_blocks(),
            blind_spots: Vec::new(),
        }
    }

    /// Whether every apiserver's own log would have a block for a slow request.
    pub(crate) fn shows_blocks(&self) -> bool {
        self.dimmest_run().visibility() >= Visibility::Blocks
    }

    /// Within the filter's times, or else those of the logs. The load must have been read.
    pub(crate) fn blind_spots(&self, filter: &Filter) -> Vec<BlindSpot> {
        let asked = |logs| filter.range_or(logs, self.inventory.offset);
        let throughout = |why| BlindSpot { server: None, interval: self.range().map(asked), why };
        let gaps = self.fetch_gaps().filter(|gap| filter.covers(gap.time, self.inventory.offset));
        let mut spots = Vec::from_iter(gaps.map(|gap| BlindSpot {
            server: gap.pod.clone(),
            interval: Some(asked(gap.time).clipped_to(gap.time)),
            why: Blindness::NotFetched(gap.log, gap.obstacle.clone()),
        }));
        spots.extend(self.coverage.blind_spots(&self.inventory.logs, asked));
        spots.extend(self.inventory.repeated_times.iter().map(|(server, time)| BlindSpot {
            server: Some(server.clone()),
            interval: Some(*time),
            why: Blindness::RepeatedTime,
        }));
        if self.audit.unreadable > 0 {
            spots.push(throughout(Blindness::UnreadableEvents(self.audit.unreadable)));
        }
        if !self.errors.is_empty() {
            spots.push(throughout(Blindness::UnreadableInput));
        }
        spots
    }

    /// What a cluster did not give, less what the user has got in another way.
    pub(crate) fn fetch_gaps(&self) -> impl Iterator<Item = &FetchGap> {
        let count = |kind| self.inventory.logs.iter().filter(|log| log.kind == kind).count();
        let has_all_requests = count(LogKind::Audit) >= count(LogKind::Apiserver).max(1)
            || self.coverage.has_httplog(&self.inventory.logs);
        let is_made_up_for = move |gap: &FetchGap| match (&gap.obstacle, gap.log) {
            (Obstacle::NoPod, _) => self.has(LogKind::Etcd) || self.has(LogKind::Kine),
            (Obstacle::Gone | Obstacle::TooLarge | Obstacle::Failed(_), _) => false,
            (_, log) => log == LogKind::Audit && has_all_requests,
        };
        self.fetches
            .iter()
            .flat_map(|(_, record)| &record.gaps)
            .filter(move |it| !is_made_up_for(it))
    }

    /// At best. Only the load shows the holes in a log of requests.
    pub(crate) fn visibility(&self) -> Visibility {
        let is_short = inventory::short_audit_range(&self.inventory.logs).is_some();
        if self.has(LogKind::Audit) && !is_short && !self.coverage.lacks_lengths() {
            Visibility::Requests
        } else {
            self.dimmest_run().visibility()
        }
    }

    pub(crate) fn dimmest_run(&self) -> ServerRun {
        self.coverage.dimmest_run(&self.inventory.logs)
    }

    /// Where the clocks agree, far more than one in twenty of etcd's slow calls find their requests.
    pub(crate) fn etcd_hardly_meets_the_rest(&self) -> bool {
        const ONE_IN: u64 = 20;
        let Counts { etcd_calls, joined_etcd_calls, request_blocks, .. } = self.joins;
        let could_be_joined = etcd_calls.min(request_blocks.max(self.audit.events));
        joined_etcd_calls * ONE_IN < etcd_calls && could_be_joined >= ONE_IN
    }

    pub(crate) fn note_trace(&mut self, trace: &Trace) {
        self.traces += 1;
        trace.interval().widen(&mut self.range);
        *self.zones.entry((trace.clock().basis, trace.clock().offset)).or_default() += 1;
        self.has_audit_ids = self.has_audit_ids || trace.audit_id().is_some();
        for seen in &trace.evidence {
            self.coverage.note(seen);
            if let Some(cut) = seen.block().filter(|block| !block.is_complete) {
                let damage = self.damage.entry(DamageKind::Cut).or_default();
                damage.add(cut.items.len() as u64, &seen.origin.file, seen.position.line);
            }
        }
    }

    pub(crate) fn set_counts(&mut self, joins: Counts) {
        self.blocks = joins.blocks;
        self.duplicates = joins.duplicate_blocks;
        self.joins = joins;
    }

    /// Adds what the first pass found in another share of the inputs.
    pub(crate) fn add_share(&mut self, share: Self) {
        self.add_damage(share.damage);
        self.errors.extend(share.errors);
        self.fetches.extend(share.fetches);
        self.text_bytes += share.text_bytes;
        self.audit += share.audit;
    }

    pub(crate) fn add_damage(&mut self, damage: BTreeMap<DamageKind, Damage>) {
        for (kind, more) in damage {
            self.damage.entry(kind).or_default().absorb(more);
        }
    }
}
