//! The account that ends a reading: what was used, inferred, damaged or missing.

pub mod little;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::inventory::{UntestedRelease, Visibility};
use crate::model::{Bystander, Interval, LogKind, UsedLog, UtcOffset, ZoneBasis};
use crate::render::text::{counted, number};
use crate::render::wording;
use crate::{Damage, DamageKind, Summary};
use little::Remedy;

/// Logs of one kind that are listed one by one.
const LISTED_LOGS: usize = 5;

/// `matched` is the number of results.
pub fn lines(summary: &Summary, matched: u64, remedy: Remedy) -> Vec<String> {
    let mut lines = fetches(summary);
    lines.extend(logs(&summary.inventory.logs, summary.inventory.offset));
    lines.extend(bystanders(&summary.inventory.bystanders));
    lines.extend(unused(summary));
    if summary.duplicates > 0 {
        let blocks = counted(summary.duplicates, "block");
        lines.push(format!("{blocks} came more than once, and counted once"));
    }
    lines.extend(zones(&summary.zones, summary.inventory.has_a_stray_zone));
    lines.extend(summary.damage.iter().map(|(&kind, damage)| describe(kind, damage)));
    lines.extend(joins(summary));
    lines.extend(summary.untested.iter().map(untested));
    lines.extend(summary.errors.iter().map(|error| format!("error: {error}")));
    lines.extend(what_was_searched(summary).filter(|_| matched == 0));
    let has_seen_requests = summary.requests.is_some()
        && (summary.visibility() == Visibility::Requests || summary.coverage.lacks_lengths());
    if summary.errors.is_empty() && !has_seen_requests {
        let most = if remedy == Remedy::Given { 1 } else { usize::MAX };
        lines.extend(little::explain(summary, matched).into_iter().take(most));
    }
    lines
}

/// The pods that lack a log for the same reason share a line.
fn fetches(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::from_iter(summary.fetches.iter().map(|(_, record)| {
        let range = record.range.describe(summary.inventory.offset);
        format!("fetched from the context {}: {range}", record.context)
    }));
    let mut pods_by_why: IndexMap<String, IndexSet<&str>> = IndexMap::new();
    for gap in summary.fetch_gaps() {
        let (why, _) = wording::not_fetched(gap.log, &gap.obstacle);
        pods_by_why.entry(why).or_default().extend(gap.pod.as_deref());
    }
    lines.extend(pods_by_why.into_iter().map(|(why, pods)| match &Vec::from_iter(pods)[..] {
        [] => format!("a blind spot: {why}"),
        pods => format!("a blind spot in {}: {why}", some_of(pods, "more pod")),
    }));
    lines
}

fn what_was_searched(summary: &Summary) -> Option<String> {
    let describe = |range: Interval| range.describe(summary.inventory.offset);
    let traces = counted(summary.traces, "trace");
    let Some(requests) = summary.requests.filter(|_| summary.has_request_log()) else {
        let only = if summary.requests.is_some() {
            "; a request under 500 ms is only in the audit log, or in httplog lines"
        } else {
            ""
        };
        return Some(format!("nothing matched among {traces}, {}{only}", describe(summary.range?)));
    };
    let and_traces = if summary.traces > 0 { format!(" and {traces}") } else { String::new() };
    Some(format!(
        "nothing matched among {}{and_traces}; the logs run from {}",
        counted(requests, "request"),
        describe(summary.range()?)
    ))
}

/// One log is the one that the user named, so only several are listed.
fn logs(logs: &[UsedLog], offset: UtcOffset) -> Vec<String> {
    let mut lines = Vec::new();
    for same_kind in logs.chunk_by(|one, other| one.kind == other.kind).filter(|_| logs.len() > 1) {
        let line = |name: &str, range: Interval| {
            format!("read {:<9} {}  {name}", same_kind[0].kind.into_str(), range.describe(offset))
        };
        if same_kind.len() <= LISTED_LOGS {
            lines.extend(same_kind.iter().map(|log| line(&log.name, log.range)));
        } else {
            let range = same_kind.iter().map(|log| log.range).reduce(Interval::hull);
            lines.extend(range.map(|range| line(&counted(same_kind.len() as u64, "log"), range)));
        }
    }
    lines
}

fn bystanders(all: &BTreeSet<(Bystander, Arc<str>)>) -> Vec<String> {
    let all = Vec::from_iter(all);
    let line = |alike: &[&(Bystander, Arc<str>)]| {
        let what = match alike[0].0 {
            Bystander::Quotation => "these only quote lines of a log",
            Bystander::OtherEtcd => "these are from an etcd cluster that the apiservers do not use",
            Bystander::AddOn => "these are from an aggregated API server",
        };
        let names: Vec<&str> = alike.iter().map(|(_, name)| &**name).collect();
        format!("{what}, so no incident rests on them: {}", some_of(&names, "more log"))
    };
    all.chunk_by(|one, other| one.0 == other.0).map(line).collect()
}

fn some_of(names: &[impl Borrow<str>], more: &str) -> String {
    let (listed, rest) = names.split_at(names.len().min(LISTED_LOGS));
    let rest = (!rest.is_empty()).then(|| format!(" and {}", counted(rest.len() as u64, more)));
    listed.join(", ") + &rest.unwrap_or_default()
}

/// Where no file was of use, or one could not be read, there is more to say than this.
fn unused(summary: &Summary) -> Option<String> {
    let (files, is_partly_read) =
        (&summary.unused, !summary.inventory.logs.is_empty() && summary.errors.is_empty());
    (is_partly_read && !files.is_empty())
        .then(|| format!("found no line of use in {}", some_of(files, "more file")))
}

fn zones(traces: &BTreeMap<(ZoneBasis, UtcOffset), u64>, has_a_stray_zone: bool) -> Vec<String> {
    let mut stamped: BTreeMap<UtcOffset, u64> = BTreeMap::new();
    let mut lines = Vec::new();
    for (&(basis, offset), &count) in traces.iter().filter(|((_, it), _)| *it != UtcOffset::UTC) {
        match basis {
            ZoneBasis::Stamped | ZoneBasis::Inherited => *stamped.entry(offset).or_default() += count,
            ZoneBasis::Aligned => lines.push(format!(
                "inferred {offset} for {}, which lines them up with the audit log or etcd's; --timezone overrides it",
                counted(count, "trace")
            )),
            _ => {}
        }
    }
    lines.extend(stamped.into_iter().map(|(offset, count)| {
        let traces = counted(count, "trace");
        format!("inferred {offset} for {traces}, from the timestamps around them; --timezone overrides it")
    }));
    match traces.get(&(ZoneBasis::Assumed, UtcOffset::UTC)) {
        Some(_) if lines.is_empty() => lines.push(
            "assumed UTC, as the log shows no zone; if its clock is another, give --timezone".into(),
        ),
        Some(&others) => lines.push(format!(
            "assumed UTC for {}, which may be hours off: timestamps that came late show no zone; if all share one, give --timezone",
            counted(others, "other trace")
        )),
        None if has_a_stray_zone => lines.push(
            "assumed UTC for a log that shows no zone, and it does not meet the others; if its clock is another, give --timezone".into(),
        ),
        None => {}
    }
    lines
}

pub fn untested(UntestedRelease { program, stated, newest_tested }: UntestedRelease) -> String {
    format!(
        "these logs are from {program} {stated}, and klogspan was tested only up to {newest_tested}, so it may miss lines that have changed since"
    )
}

pub fn extent(kind: DamageKind, damage: &Damage) -> String {
    let (blocks, lines) = (counted(damage.blocks, "block"), counted(damage.lines, "line"));
    if kind == DamageKind::Cut { format!("{blocks} {kind}") } else { format!("{lines} {kind}") }
}

fn describe(kind: DamageKind, damage: &Damage) -> String {
    let more = damage.blocks - damage.places.len() as u64;
    let more =
        if more > 0 { format!(" and {}", counted(more, "more place")) } else { String::new() };
    format!("{}: {}{more}", extent(kind, damage), damage.places.join(", "))
}

fn joins(summary: &Summary) -> Vec<String> {
    let (joins, mut lines) = (summary.joins, Vec::new());
    let unmatched = joins.request_blocks - joins.recorded;
    if summary.has(LogKind::Audit) && joins.request_blocks > 0 {
        let ambiguous = match joins.ambiguous {
            0 => String::new(),
            count => format!(" ({} fit more than one event)", number(count)),
        };
        lines.push(format!(
            "audit log: matched {} of {}; {} unmatched{ambiguous}",
            number(joins.recorded),
            counted(joins.request_blocks, "request block"),
            number(unmatched)
        ));
        if joins.recorded == 0 && unmatched > joins.ambiguous + summary.audit.unreadable {
            lines.push(
                "the two logs do not meet: check that they are from the same server and hours, and --timezone".into(),
            );
        }
    }
    if summary.audit.unreadable > 0 {
        let events = counted(summary.audit.unreadable, "event");
        lines
            .push(format!("audit log: {events} cut, or not in the form that the apiserver writes"));
    }
    if joins.etcd_calls > 0 && summary.inventory.logs.iter().any(|log| log.kind <= LogKind::Audit) {
        lines.push(format!(
            "etcd's log: put {} of {} under the work that waited for them",
            number(joins.joined_etcd_calls),
            counted(joins.etcd_calls, "slow call")
        ));
        if summary.etcd_hardly_meets_the_rest() {
            lines.push(
                "the logs hardly meet: check the cluster, the hours, --timezone and the hosts' clocks; unless a report says that it moved etcd's times, a reason that rests on them may be wrong".into(),
            );
        }
    }
    lines
}
