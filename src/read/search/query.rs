//! A search through all of the evidence.

use std::io;
use std::ops::ControlFlow;

use super::Incidents;
use crate::correlate;
use crate::diagnose::{Collector, Slowest};
use crate::model::{Filter, Finding, Trace};
use crate::read::{Evidence, Summary};

/// The most matches that a search by id holds at once. For more, it goes through the evidence again.
pub const HELD_MATCHES: usize = 1000;

pub struct Query {
    pub filter: Filter,
    /// Only so many of the slowest traces are wanted.
    pub slowest: Option<usize>,
    pub needs_incidents: bool,
}

pub struct Results {
    pub summary: Summary,
    pub incidents: Incidents,
    /// If the query asked for those. They are not among the other matches.
    pub slowest: Option<Slowest>,
    held: Vec<Match>,
}

impl Query {
    /// `note` is shown each trace that competes to be among the slowest.
    pub fn run(&self, evidence: &mut Evidence, mut note: impl FnMut(&Trace)) -> Results {
        let mut slowest = self.slowest.map(|most| Slowest::new(most, usize::MAX));
        let mut collector = Collector::for_a_search(evidence.summary.inventory.clone());
        // A trace's incident is known only once all has been read.
        let mut held = Vec::new();
        let summary = evidence.account(|finding, _| {
            if self.needs_incidents {
                let may_be_shown = |trace: &Trace| {
                    self.filter.matches(trace) && slowest.as_ref().is_none_or(|it| it.admits(trace))
                };
                collector.add(
                    &finding,
                    matches!(&finding, Finding::Trace(trace) if may_be_shown(trace)),
                );
            }
            match (Match::of(finding, &self.filter), &mut slowest) {
                (Some(Match::Trace(trace)), Some(slowest)) => {
                    note(&trace);
                    slowest.offer(trace);
                }
                (Some(found), _) if held.len() <= HELD_MATCHES => held.push(found),
                _ => {}
            }
            ControlFlow::Continue(())
        });
        let incidents = Incidents::new(collector, &summary);
        Results { summary, incidents, slowest, held }
    }

    /// Shows each match that is not among the slowest, until that fails.
    pub fn each_match(
        &self,
        evidence: &Evidence,
        results: &Results,
        mut show: impl FnMut(&Match) -> io::Result<()>,
    ) -> io::Result<()> {
        if results.held.len() <= HELD_MATCHES || results.slowest.is_some() {
            return results.held.iter().try_for_each(show);
        }
        let mut shown = Ok(());
        evidence.findings(|finding| {
            if let Some(found) = Match::of(finding, &self.filter) {
                shown = show(&found);
            }
            if shown.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        shown
    }
}

pub enum Match {
    Trace(Trace),
    /// A request that was asked for by its id, and is no trace.
    Unremarkable(Trace),
}

impl Match {
    fn of(finding: Finding, filter: &Filter) -> Option<Self> {
        match finding {
            Finding::Trace(trace) => filter.matches(&trace).then_some(Self::Trace(trace)),
            Finding::Unremarkable(record) if !filter.audit_ids.is_empty() => {
                let request = correlate::alone(record);
                filter.matches(&request).then_some(Self::Unremarkable(request))
            }
            _ => None,
        }
    }
}

/// For each trace, the slowest others that overlap it on its server.
pub fn in_flight(evidence: &Evidence, traces: &Slowest, most: usize) -> io::Result<Vec<Slowest>> {
    let mut found: Vec<Slowest> = traces.iter().map(|_| Slowest::new(most, usize::MAX)).collect();
    evidence.findings(|finding| {
        let Finding::Trace(other) = finding else { return ControlFlow::Continue(()) };
        for (trace, found) in traces.iter().zip(&mut found) {
            if trace.interval().shared_with(other.interval()).is_positive()
                && trace.server().zip(other.server()).is_none_or(|(ours, its)| ours == its)
                && other.spans[0].id != trace.spans[0].id
            {
                found.offer(other.clone());
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(found)
}
