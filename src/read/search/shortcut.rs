//! The quick way to a request by its id: parse only around it, and give up on any doubt.

use std::ops::ControlFlow;

use super::focus;
use super::incidents::{Incidents, Membership};
use super::query::HELD_MATCHES;
use super::skipped::Skipped;
use crate::diagnose::Collector;
use crate::model::{
    Alarm, Duration, EventKind, Filter, Finding, IdPattern, Interval, Reason, SLOW, ServerError,
    ZoneBasis,
};
use crate::parse::source::block;
use crate::parse::{Demand, envelope};
use crate::{Reader, Summary, Trace};

/// What is logged further than this from an incident does not bear on it: a request times out
/// after a minute, and the load is compared with that of the minute before.
const REACH: Duration = Duration::seconds(65);

pub struct Shortcut {
    pub traces: Vec<Trace>,
    pub incidents: Incidents,
    pub summary: Summary,
    has_httplog: bool,
}

/// The inputs must not be pipes, since they may be read twice, and again if this finds nothing.
pub fn near_the_ids(reader: &Reader, filter: &Filter) -> Option<Shortcut> {
    let ids = &filter.audit_ids;
    if ids.is_empty() || filter.needs_a_date() {
        return None;
    }
    let found = search(reader, filter, &Demand::Notable)?;
    // Counting httplog's lines costs more than all else, and only an incident's reason needs them.
    let Shortcut { traces, incidents, has_httplog, .. } = &found;
    let is_in_an_incident = |trace| matches!(incidents.of(trace), Membership::In(_));
    let may_lack_its_line = |trace: &Trace| trace.interval().length() < SLOW;
    if traces.iter().any(may_lack_its_line)
        || (*has_httplog && traces.iter().any(is_in_an_incident))
    {
        return search(reader, filter, &Demand::WithIds(ids.clone()));
    }
    Some(found)
}

fn search(reader: &Reader, filter: &Filter, demand: &Demand) -> Option<Shortcut> {
    let (mut evidence, skipped) = focus::gather(reader, &filter.audit_ids, demand);
    let (mut traces, mut collector) =
        (Vec::new(), Collector::for_a_search(evidence.summary.inventory.clone()));
    let partial = evidence.account(|finding, _| {
        collector.add(&finding, matches!(&finding, Finding::Trace(trace) if filter.matches(trace)));
        if let Finding::Trace(trace) = finding
            && filter.matches(&trace)
        {
            traces.push(trace);
        }
        if traces.len() < HELD_MATCHES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let incidents = Incidents::new(collector, &partial);
    let is_found =
        |id: &IdPattern| traces.iter().filter_map(Trace::audit_id).any(|logged| id.matches(logged));
    let is_sure = traces.len() < HELD_MATCHES
        && !skipped.has_other_logs
        && traces.iter().all(|it| stands_alone(it) && has_its_incident(it, &incidents, &skipped))
        && filter.audit_ids.iter().all(is_found);
    let has_httplog = partial.coverage.has_httplog(&partial.inventory.logs);
    // The rest of that summary is about blocks that we cut ourselves.
    let mut summary = Summary { errors: partial.errors, ..Summary::default() };
    for trace in &traces {
        summary.note_trace(trace);
    }
    is_sure.then_some(Shortcut { traces, incidents, summary, has_httplog })
}

/// Whether no line far from its block can change the trace. A failed webhook's line may be far.
fn stands_alone(trace: &Trace) -> bool {
    let Some(own) = trace.block() else { return false };
    let may_inherit_its_zone = match trace.clock().basis {
        ZoneBasis::Inherited | ZoneBasis::Repeated => true,
        ZoneBasis::Assumed => envelope::instants(own.envelope()).next().is_some(),
        _ => false,
    };
    block::nests_its_parts(own)
        && trace.is_whole()
        && trace.webhook_calls().next().is_none()
        && !may_inherit_its_zone
}

/// Whether no skipped line can change what is said of the trace's incident.
fn has_its_incident(trace: &Trace, incidents: &Incidents, skipped: &Skipped) -> bool {
    let (interval, reason) = match incidents.of(trace) {
        Membership::InLongSpell => return true,
        Membership::In(incident) => (incident.interval, incident.reason()),
        Membership::None => (trace.interval(), None),
    };
    let near: Interval = interval.padded(REACH);
    // What a start or a failed dial means depends on all that came before it.
    let has_no_history = |kind: &EventKind| {
        let traits = kind.traits();
        traits.error != ServerError::No && traits.alarm != Alarm::EachLineWhileNew
    };
    let mut events = incidents.report.events.iter().filter(|event| event.interval.overlaps(near));
    let is_local = reason.is_none_or(|reason| reason == Reason::Webhook)
        && events.all(|event| has_no_history(&event.kind));
    skipped.is_nothing() || (is_local && !skipped.may_hold(near, trace.clock().offset))
}
