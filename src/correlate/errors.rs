//! Marks a request with an error that the apiserver logged on a line of its own.

use super::group::{Group, MOST_COMPARED};
use super::matching::{DropJoinIf, Fit, Index, ROUNDING, choose, key};
use super::schedule::{Cutoff, line_due};
use crate::model::{
    Callee, Duration, Event, EventKind, Instant, Interval, Join, Observation, StorageUse,
};
use crate::parse::source::block;

/// A request that fails ends this soon before or after the line that says why.
const WITH_ITS_END: Duration = Duration::millis(20);

pub fn may_mark_a_request(line: &Observation) -> bool {
    line.event().is_some_and(|event| lookup_key(event).is_some())
}

fn lookup_key(event: &Event) -> Option<u64> {
    match &event.kind {
        EventKind::TimedOut { audit_id: Some(id), .. } => Some(key(id)),
        EventKind::TimedOut { path, .. } => Some(key(path)),
        EventKind::WebhookFailed { .. }
        | EventKind::KmsFailed
        | EventKind::StorageFailed { during: StorageUse::Request, .. } => Some(key(())),
        _ => None,
    }
}

pub fn join(lines: &mut Vec<Observation>, groups: &mut [Group], deadline: Cutoff) {
    if lines.is_empty() {
        return;
    }
    let index = Index::new(groups.iter().enumerate().flat_map(|(place, group)| {
        let path = group.request().map(|request| key(request.path));
        let keys = [Some(key(())), group.audit_id().map(key), path].into_iter().flatten();
        keys.map(move |key| (key, group.interval(), place))
    }));
    let mut fits = Vec::new();
    for (child, line) in lines.iter().enumerate() {
        let Some(event) = line.event() else { continue };
        for parent in index.near(lookup_key(event), line.interval) {
            let fit = fit(line, event, &groups[parent]);
            fits.extend(fit.map(|(join, misfit)| Fit { join, misfit, child, parent }));
        }
    }
    let kind = |place: usize| lines[place].event().map(|event| &event.kind);
    let joins =
        choose(fits, DropJoinIf::RivalIsCloseAndFree, |one, other| kind(one) != kind(other)).joins;

    let mut owners = vec![None; lines.len()];
    for Fit { child, parent, .. } in joins {
        if deadline.has_passed(line_due(&lines[child]).min(groups[parent].due)) {
            owners[child] = Some(parent);
        }
    }
    for (line, owner) in std::mem::take(lines).into_iter().zip(owners) {
        match owner {
            Some(parent) => groups[parent].errors.push(line),
            None if deadline.has_passed(line_due(&line)) => {}
            None => lines.push(line),
        }
    }
}

fn fit(line: &Observation, event: &Event, group: &Group) -> Option<(Join, Duration)> {
    if !group.is_the_apiservers() || !group.may_be_on(&line.origin) {
        return None;
    }
    let at = line.interval.end;
    let answered = group.record.as_ref().map_or(group.interval(), |record| record.interval).end;
    let is_timeout = matches!(event.kind, EventKind::TimedOut { .. });
    let gave_up = if is_timeout { line.interval.start } else { at };
    let from_end = (gave_up - answered).abs().min((at - group.interval().end).abs());
    // A request that fails quickly leaves no block, so its line may lie beside a slow one that did not.
    let has_succeeded =
        || group.block.as_ref().is_some_and(|own| block::shows_success(own.block()));
    let may_have_failed = || {
        group.record().is_none_or(|record| record.status >= Some(500))
            && (is_timeout || !has_succeeded())
    };
    let ends_with_it = from_end <= WITH_ITS_END && may_have_failed();
    let misfit = match &event.kind {
        EventKind::TimedOut { audit_id: Some(id), .. } => {
            let is_during = group.interval().padded(WITH_ITS_END).overlaps(line.interval);
            return (group.audit_id() == Some(id) && is_during)
                .then_some((Join::AuditId, from_end));
        }
        EventKind::TimedOut { method, path, .. } => {
            let request = group.request()?;
            let is_same = request.path == path && request.operation.method() == method;
            (is_same && ends_with_it).then_some(from_end)?
        }
        EventKind::WebhookFailed { webhook, failed_open } => webhook_misfit(group, webhook, at)
            .or_else(|| {
                let is_named = group.record()?.failed_open.contains(webhook);
                let is_the_failure = !failed_open && ends_with_it && group.operation()?.is_write();
                let holds_it = group.interval().padded(ROUNDING).contains(Interval::at(at));
                (holds_it && (is_named || is_the_failure)).then_some(from_end)
            })?,
        _ => ends_with_it.then_some(from_end)?,
    };
    Some((Join::KeyAndTime, misfit))
}

/// How far `at` is from the end of a call of this webhook, if the group shows one that may end there.
fn webhook_misfit(group: &Group, webhook: &str, at: Instant) -> Option<Duration> {
    let mut misfits = Vec::new();
    for timed in group.blocks() {
        for (item, timing) in timed.timings.iter().enumerate().take(MOST_COMPARED) {
            let callee = block::callee(timed.block(), &timed.timings, item);
            let is_its_call = matches!(callee, Some(Callee::Webhook(name)) if timed.block().text_of(name) == webhook);
            let ends = timing.open_end.unwrap_or(Interval::at(timing.end)).padded(WITH_ITS_END);
            if is_its_call && ends.contains(Interval::at(at)) {
                misfits.push((at - timing.end).abs());
            }
        }
    }
    misfits.into_iter().min()
}
