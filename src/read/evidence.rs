//! The second pass. One thread merges and correlates, and the caller's takes the findings.

use std::io;
use std::ops::ControlFlow;

use super::Summary;
use super::handover::{self, Give};
use super::spool::Spool;
use crate::correlate::{Correlator, Counts};
use crate::diagnose::{Collector, REACH, Report, ReportOptions, Setting};
use crate::inventory::{FetchRecord, Placement};
use crate::model::{Filter, Finding, Observation, UnclearDay, ZoneBasis};
use crate::read::input::InputError;

/// All that the inputs say, ready to be correlated.
pub struct Evidence {
    pub(super) spool: Spool,
    pub(super) placements: Vec<Placement>,
    pub(super) threads: usize,
    /// Its range is the default one.
    pub(super) sole_fetch: Option<FetchRecord>,
    /// Time steps back in a log of requests, so its parts may be of different servers.
    pub(super) has_a_step_back: bool,
    /// As far as the first pass can give it.
    pub summary: Summary,
}

impl Evidence {
    /// The filter with a date for each time of day. It also sets the time in which holes are looked for.
    pub fn dated(&mut self, filter: &Filter) -> Result<Filter, UnclearDay> {
        let (mut filter, offset) = (filter.clone(), self.summary.inventory.offset);
        if let (Some(fetch), None) = (&self.sole_fetch, filter.since.or(filter.until)) {
            fetch.set_range_of(&mut filter);
        }
        if let Some(range) = self.summary.range() {
            filter.date(range, offset)?;
            self.summary.coverage.judged = Some(filter.range_or(range, offset).padded(REACH));
        }
        Ok(filter)
    }

    /// Calls `take` with each observation, in the order of their ends.
    pub(super) fn observations(&self, mut take: impl FnMut(Observation)) -> io::Result<()> {
        let read = |give: &mut Give<'_, Observation>| {
            self.merge(|seen| {
                let bytes = seen.body.text_bytes();
                give(seen, bytes).is_continue()
            })
        };
        handover::run(self.threads, read, |seen| {
            take(seen);
            ControlFlow::Continue(())
        })
    }

    /// Calls `take` with each finding, until it asks to stop.
    pub fn findings(&self, take: impl FnMut(Finding) -> ControlFlow<()>) -> io::Result<Counts> {
        handover::run(self.threads, |give| self.correlate(give), take)
    }

    fn correlate(&self, give: &mut Give<'_, Finding>) -> io::Result<Counts> {
        let mut give = |finding: Finding| {
            let bytes = finding.evidence().iter().map(|seen| seen.body.text_bytes()).sum();
            give(finding, bytes)
        };
        let mut correlator = Correlator::default();
        let mut flow = ControlFlow::Continue(());
        self.merge(|seen| {
            correlator.push(seen);
            flow = correlator.findings().try_for_each(&mut give);
            flow.is_continue()
        })?;
        if flow.is_continue() {
            correlator.finish();
            _ = correlator.findings().try_for_each(give);
        }
        Ok(correlator.counts())
    }

    fn merge(&self, mut take: impl FnMut(Observation) -> bool) -> io::Result<()> {
        self.spool.merge(&self.placements, |mut seen| {
            // All times are shown on one clock, so that they can be compared by eye.
            if seen.clock.basis == ZoneBasis::Absolute {
                seen.clock.offset = self.summary.inventory.offset;
            }
            take(seen)
        })
    }

    pub fn report(&mut self, filter: Filter, options: ReportOptions) -> (Report, Summary) {
        let mut collector = Collector::new(filter.clone(), self.summary.inventory.clone(), options);
        let summary = self.account(|finding, _| {
            collector.add(&finding, true);
            ControlFlow::Continue(())
        });
        let blind_spots = summary.blind_spots(&filter);
        (collector.finish(Setting { blind_spots, ..summary.setting() }), summary)
    }

    /// Calls `take` with each finding and the account so far, and returns the account of all that it was given.
    pub fn account(
        &mut self,
        mut take: impl FnMut(Finding, &Summary) -> ControlFlow<()>,
    ) -> Summary {
        let mut summary = self.take_summary();
        let counts = self.findings(|finding| {
            summary.note(&finding);
            take(finding, &summary)
        });
        match counts {
            Ok(counts) => summary.set_counts(counts),
            Err(cause) => summary.errors.push(InputError::of_spool(cause)),
        }
        summary
    }

    pub(super) fn take_summary(&mut self) -> Summary {
        let summary = std::mem::take(&mut self.summary);
        self.summary.inventory.offset = summary.inventory.offset;
        summary
    }
}
