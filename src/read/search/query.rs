//! A search through all of the evidence.

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::matcher::Matcher;
use super::{Incidents, Membership};
use crate::diagnose::{Collector, Slowest};
use crate::model::{Duration, Filter, Finding, Instant, Trace};
use crate::parse::{Demand, Inquiry, InquiryDetail, Shortlist};
use crate::read::shortcut::Grounds;
use crate::read::{Evidence, Summary};

/// The most matches that are held at once. For more, the evidence is gone through again.
pub const HELD_MATCHES: usize = 1000;

#[derive(Clone, Copy)]
pub struct Query {
    /// Only so many of the slowest are wanted.
    pub slowest: Option<usize>,
    pub needs_incidents: bool,
}

pub struct Results {
    pub summary: Summary,
    pub incidents: Incidents,
    /// If the query asked for those. They are not among the other matches.
    pub slowest: Option<Slowest>,
    /// Those that were not kept are counted too.
    pub matches: u64,
    held: Vec<Trace>,
    /// How far the logs had got beyond a match's start when it was found, at most.
    longest_delay: Duration,
}

impl Query {
    pub fn demand(self, filter: &Filter) -> Demand {
        if !filter.audit_ids.is_empty() {
            return Demand::WithIds(filter.audit_ids.clone());
        }
        let detail = InquiryDetail::Record(Shortlist::new(self.slowest, filter));
        Demand::Inquiry(Arc::new(Inquiry::new(filter, detail, self.needs_incidents)))
    }

    /// `note` is shown each match that competes to be among the slowest.
    pub fn run(
        self,
        evidence: &mut Evidence,
        filter: &Filter,
        mut note: impl FnMut(&Trace),
    ) -> Results {
        let mut slowest = self.slowest.map(|most| Slowest::new(most, usize::MAX));
        let inventory = &evidence.summary.inventory;
        let mut collector = Collector::for_a_search(inventory.clone());
        let mut matcher = Matcher::new(filter, inventory);
        // A trace's incident is known only once all has been read.
        let (mut held, mut longest_delay) = (Vec::new(), Duration::ZERO);
        let mut keep = |found: Trace, now: Instant, slowest: &mut Option<Slowest>| {
            longest_delay = longest_delay.max(now - found.interval().start);
            if let Some(slowest) = slowest {
                note(&found);
                slowest.offer(found);
            } else if held.len() <= HELD_MATCHES {
                held.push(found);
            }
        };
        let mut summary = evidence.account(|finding, _| {
            if self.needs_incidents {
                let may_be_shown = |trace: &Trace| {
                    filter.matches(trace) && slowest.as_ref().is_none_or(|it| it.admits(trace))
                };
                collector.add(&finding, matches!(&finding, Finding::Trace(it) if may_be_shown(it)));
            }
            matcher.add(finding, &mut |found, now| keep(found, now, &mut slowest));
            ControlFlow::Continue(())
        });
        let counts = matcher.finish(&mut |found, now| keep(found, now, &mut slowest));
        summary.requests = counts.requests;
        let incidents = Incidents::new(collector, &summary);
        Results { summary, incidents, slowest, matches: counts.matches, held, longest_delay }
    }
}

impl Results {
    pub fn grounds(&self, filter: &Filter) -> Grounds {
        let mut grounds = Grounds::of_a_range(&self.summary, filter, self.matches == 0);
        let found = self.held.iter().chain(self.slowest.iter().flat_map(Slowest::iter));
        if !filter.audit_ids.is_empty() && found.clone().count() as u64 == self.matches {
            grounds.times.clear();
        }
        // A stream is in no incident, and may have begun hours before.
        for trace in found.filter(|trace| trace.is_remarkable && !trace.is_stream()) {
            grounds.times.push(match self.incidents.of(trace) {
                Membership::In(incident) => incident.interval,
                Membership::None | Membership::InLongSpell => trace.interval(),
            });
        }
        if self.held.len() > HELD_MATCHES {
            grounds.times.extend(self.incidents.report.incidents.iter().map(|it| it.interval));
        }
        grounds
    }

    /// Shows each match that is not among the slowest, in the order of their starts, until that fails.
    pub fn each_match(
        &self,
        evidence: &Evidence,
        filter: &Filter,
        mut show: impl FnMut(&Trace) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.held.len() <= HELD_MATCHES {
            let mut all = Vec::from_iter(&self.held);
            all.sort_by_key(|found| found.interval().start);
            return all.into_iter().try_for_each(show);
        }
        // Matches are found as they end. Each waits until none that began earlier can still come.
        let (mut waiting, mut count) = (BTreeMap::new(), 0_u64);
        let mut shown = Ok(());
        let mut take = |found: Trace, now: Instant| {
            count += 1;
            waiting.insert((found.interval().start, count), found);
            while let Some(first) = waiting.first_entry()
                && first.key().0 < now - self.longest_delay
                && shown.is_ok()
            {
                shown = show(&first.remove());
            }
            shown.is_ok()
        };
        let mut matcher = Matcher::new(filter, &self.summary.inventory);
        let mut goes_on = true;
        evidence.findings(|finding| {
            matcher.add(finding, &mut |found, now| goes_on = take(found, now));
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        matcher.finish(&mut |found, now| _ = take(found, now));
        shown.and_then(|()| waiting.values().try_for_each(show))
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
