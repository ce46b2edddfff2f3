//! What becomes of findings before they are sent: they are counted, reported on and filtered.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::account::PipeAccount;
use super::metrics::Metrics;
use super::notice::{Notice, Tell};
use crate::inventory::{UntestedReleases, Visibility};
use crate::model::{Clock, Filter, Finding, LogKind, Trace, UtcOffset, ZoneBasis};
use crate::tail::live::Live;
use crate::{Damage, DamageKind, Summary};

pub struct Review {
    filter: Filter,
    metrics: Arc<Metrics>,
    tell: Tell,
    pub account: Option<PipeAccount>,
    visibility: Visibility,
    inferred_offsets: BTreeSet<UtcOffset>,
    untested: UntestedReleases,
}

impl Review {
    pub fn new(
        filter: Filter,
        metrics: Arc<Metrics>,
        account: Option<PipeAccount>,
        tell: Tell,
    ) -> Self {
        let (visibility, inferred_offsets, untested) = Default::default();
        Self { filter, metrics, tell, account, visibility, inferred_offsets, untested }
    }

    /// The traces to send.
    pub fn select(&mut self, findings: Vec<Finding>) -> Vec<Trace> {
        let mut traces = Vec::new();
        for finding in findings {
            self.metrics.trouble.observe(&finding);
            if let Some(account) = &mut self.account {
                account.note(&finding);
            }
            if let Finding::Context(seen) = &finding
                && let Some(release) = self.untested.note(seen)
            {
                (self.tell)(Notice::Untested(release));
            }
            let Finding::Trace(trace) = finding else { continue };
            if trace.evidence.iter().filter_map(|seen| seen.block()).any(|it| !it.is_complete) {
                self.report_cut_blocks(&trace);
            }
            self.report_zone(&trace);
            if self.filter.date_by(&trace) {
                (self.tell)(Notice::DayAssumed(trace.interval().start.at(trace.clock().offset)));
            }
            if self.filter.matches(&trace) {
                traces.push(trace);
            }
        }
        traces
    }

    fn report_zone(&mut self, trace: &Trace) {
        let Clock { offset, basis, .. } = trace.clock();
        if basis == ZoneBasis::Aligned
            && offset != UtcOffset::UTC
            && self.inferred_offsets.insert(offset)
        {
            (self.tell)(Notice::ZoneInferred { file: &trace.origin().file, offset });
        }
    }

    fn report_cut_blocks(&self, trace: &Trace) {
        let mut summary = Summary::default();
        summary.note_trace(trace);
        for (kind, damage) in &summary.damage {
            self.report(*kind, damage);
        }
    }

    pub fn note_damage(&mut self, kind: DamageKind, damage: Damage) {
        self.report(kind, &damage);
        if let Some(account) = &mut self.account {
            account.summary.add_damage([(kind, damage)].into());
        }
    }

    fn report(&self, kind: DamageKind, damage: &Damage) {
        self.metrics.damaged_lines.inc_by(damage.lines);
        (self.tell)(Notice::Damage(kind, damage));
    }

    /// Says so when the logs turn out to be unable to show a slow request, and when that ends.
    pub fn note_visibility(&mut self, live: &Live) {
        let visibility = live.visibility();
        self.metrics.set_visibility(visibility);
        if visibility == Visibility::Unknown {
            return;
        }
        let before = std::mem::replace(&mut self.visibility, visibility);
        if before != Visibility::Blind && visibility == Visibility::Blind {
            let run = live.server().cloned().unwrap_or_default();
            (self.tell)(Notice::Blind {
                run,
                has_etcds_log: live.kinds().contains(&LogKind::Etcd),
            });
        } else if before == Visibility::Blind && visibility != Visibility::Blind {
            (self.tell)(Notice::NoLongerBlind);
        }
    }
}
