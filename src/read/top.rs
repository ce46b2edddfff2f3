//! Counts every request for `top`. That needs no correlator, unless a filter asks about traces.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::HashSet;

use super::input::InputError;
use super::{Evidence, Summary};
use crate::diagnose::top::{Dimension, Top, TopCounter};
use crate::diagnose::{DistinctRequests, Selected};
use crate::model::{Filter, Finding, Instant, Interval, Observation};
use crate::parse::{Demand, Inquiry, InquiryDetail};

pub fn demand(by: &[Dimension], filter: &Filter) -> Demand {
    let (has_user, has_namespace) =
        (by.contains(&Dimension::User), by.contains(&Dimension::Namespace));
    let detail = InquiryDetail::Label { has_user, has_namespace };
    Demand::Inquiry(Arc::new(Inquiry::new(filter, detail, false)))
}

pub fn count(
    evidence: &mut Evidence,
    filter: &Filter,
    by: Vec<Dimension>,
    split: Option<Instant>,
) -> (Top, Summary) {
    let (mut counter, mut summary) = (TopCounter::new(by, split), evidence.take_summary());
    let mut requests = DistinctRequests::new(filter, &summary.inventory);
    let counted = identities_of_traces(evidence, filter).and_then(|traced| {
        let mut take = |selected: Selected<'_>| match &traced {
            None => counter.add(&selected),
            Some(traced) => {
                let all = selected.requests.iter().copied();
                let requests = &Vec::from_iter(all.filter(|it| traced.contains(&it.identity)));
                counter.add(&Selected { requests, ..selected });
            }
        };
        evidence.observations(|seen| {
            if !seen.request().is_some_and(|record| record.is_unfinished) {
                summary.coverage.note(&seen);
            }
            requests.add(seen, &mut take);
        })?;
        requests.finish(&mut take);
        Ok(())
    });
    summary.errors.extend(counted.err().map(InputError::of_spool));
    summary.requests = Some(requests.in_range);
    let all_time = Interval::new(Instant::MIN, Instant::MAX);
    let range = filter.range_or(all_time, summary.inventory.offset);
    (counter.finish(range), summary)
}

/// Nothing unless a filter asks what only a trace shows, such as where its time went.
fn identities_of_traces(evidence: &Evidence, filter: &Filter) -> io::Result<Option<HashSet<u64>>> {
    if !filter.needs_a_trace() {
        return Ok(None);
    }
    let mut identities = HashSet::default();
    evidence.findings(|finding| {
        if let Finding::Trace(trace) = finding
            && filter.matches(&trace)
        {
            let records = trace.evidence.iter().filter_map(Observation::request);
            identities.extend(records.map(|record| record.identity));
        }
        ControlFlow::Continue(())
    })?;
    Ok(Some(identities))
}
