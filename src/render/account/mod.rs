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

/// The footer has at most so many lines, unless the user asks for all.
const FOOTER_LINES: usize = 3;

/// What the account is given after.
pub struct Occasion<'a> {
    /// The number of results.
    pub matched: u64,
    pub remedy: Remedy,
    /// As flags.
    pub filters: &'a [String],
    pub is_verbose: bool,
}

/// The footer. After it come the errors and, if nothing was found, why that is.
pub fn lines(summary: &Summary, occasion: &Occasion<'_>) -> Vec<String> {
    let &Occasion { matched, remedy, filters, is_verbose } = occasion;
    let has_seen_requests = summary.requests.is_some()
        && (summary.visibility() == Visibility::Requests || summary.coverage.lacks_lengths());
    let mut little = Vec::new();
    if summary.errors.is_empty() && !has_seen_requests && remedy != Remedy::Needless {
        little = little::explain(summary, matched);
    }
    if remedy == Remedy::Given || (matched > 0 && !is_verbose) {
        little.truncate(1);
    }
    let mut warnings =
        if matched > 0 && !is_verbose { std::mem::take(&mut little) } else { Vec::new() };
    warnings.splice(0..0, fetch_gaps(summary));
    warnings.extend(summary.damage.iter().map(|(&kind, damage)| describe(kind, damage)));
    warnings.extend(failed_joins(summary));
    warnings.extend(zones(&summary.zones, summary.inventory.has_a_stray_zone));
    warnings.extend(summary.untested.iter().map(untested));
    warnings.extend(unused(summary));
    warnings.extend(bystanders(&summary.inventory.bystanders));

    let mut lines =
        if is_verbose { [details(summary), warnings].concat() } else { brief(summary, warnings) };
    lines.extend(summary.errors.iter().map(|error| format!("error: {error}")));
    lines.extend(what_was_searched(summary, filters).filter(|_| matched == 0));
    lines.extend(little);
    lines
}

/// `warnings` are the gravest first. One log is the one that the user named, so it needs no line.
fn brief(summary: &Summary, mut warnings: Vec<String>) -> Vec<String> {
    let (logs, offset) = (&summary.inventory.logs, summary.inventory.offset);
    if logs.len() <= 1 && summary.fetches.is_empty() && warnings.len() <= FOOTER_LINES {
        return warnings;
    }
    let what = counted(logs.len() as u64, "log");
    let read = match (&summary.fetches[..], summary.range()) {
        ([(_, fetch)], _) => format!(
            "Read {what} of the context {}, {}.",
            fetch.context,
            fetch.range.describe(offset)
        ),
        (_, Some(range)) => format!("Read {what}, {}.", range.describe(offset)),
        (_, None) => format!("Read {what}."),
    };
    let more = match warnings.split_off(warnings.len().min(FOOTER_LINES - 1)).len() {
        0 => "--verbose lists them.".into(),
        count => format!("--verbose has {}.", counted(count as u64, "more warning")),
    };
    [vec![format!("{read} {more}")], warnings].concat()
}

fn details(summary: &Summary) -> Vec<String> {
    let (offset, joins) = (summary.inventory.offset, summary.joins);
    let mut lines = Vec::from_iter(summary.fetches.iter().map(|(_, record)| {
        format!("fetched from the context {}: {}", record.context, record.range.describe(offset))
    }));
    lines.extend(logs(&summary.inventory.logs, offset));
    if summary.duplicates > 0 {
        lines.push(format!(
            "{} came more than once, and counted once",
            counted(summary.duplicates, "block")
        ));
    }
    if summary.has(LogKind::Audit) && joins.request_blocks > 0 {
        let ambiguous = match joins.ambiguous {
            0 => String::new(),
            count => format!("; {} fit more than one event", number(count)),
        };
        let (matched, all) =
            (number(joins.recorded), counted(joins.request_blocks, "request block"));
        lines.push(format!("matched {matched} of {all} to audit events{ambiguous}"));
    }
    if has_etcd_calls_to_join(summary) {
        let (matched, all) =
            (number(joins.joined_etcd_calls), counted(joins.etcd_calls, "slow etcd call"));
        lines.push(format!("matched {matched} of {all} to requests"));
    }
    lines
}

fn has_etcd_calls_to_join(summary: &Summary) -> bool {
    summary.joins.etcd_calls > 0
        && summary.inventory.logs.iter().any(|log| log.kind <= LogKind::Audit)
}

/// The pods that lack a log for the same reason share a line.
fn fetch_gaps(summary: &Summary) -> Vec<String> {
    let mut pods_by_why: IndexMap<String, IndexSet<&str>> = IndexMap::new();
    for gap in summary.fetch_gaps() {
        let (why, _) = wording::not_fetched(gap.log, &gap.obstacle);
        pods_by_why.entry(why).or_default().extend(gap.pod.as_deref());
    }
    // A missing right can be mended, and so comes first.
    pods_by_why.sort_by_key(|why, _| !why.contains("the right to"));
    let line = |(why, pods): (String, IndexSet<&str>)| match &Vec::from_iter(pods)[..] {
        [] => format!("a blind spot: {why}"),
        pods => format!("a blind spot in {}: {why}", some_of(pods, "more pod")),
    };
    pods_by_why.into_iter().map(line).collect()
}

fn what_was_searched(summary: &Summary, filters: &[String]) -> Option<String> {
    let describe = |range: Interval| range.describe(summary.inventory.offset);
    let nothing = if filters.is_empty() {
        "Nothing matches.".into()
    } else {
        // Only a search looks at quick requests.
        let is_a_search =
            summary.requests.is_some() || filters.iter().any(|it| it.starts_with("--audit-id "));
        let which = if is_a_search { "" } else { "slow or failed " };
        format!("No {which}request matches {}.", filters.join(" "))
    };
    if summary.has_request_log() {
        let range = describe(summary.range()?);
        return Some(match summary.requests {
            Some(0) => format!(
                "{nothing} The logs run from {range}, and have no request of that time and server."
            ),
            Some(count) => format!(
                "{nothing} Searched {} in logs that run from {range}.",
                counted(count, "request")
            ),
            None => format!("{nothing} Searched logs that run from {range}."),
        });
    }
    let only = if summary.requests.is_some() {
        " A request under 500 ms is only in the audit log, or in httplog lines."
    } else {
        ""
    };
    let (traces, range) = (counted(summary.traces, "trace"), describe(summary.range?));
    Some(format!("{nothing} Searched {traces} from {range}.{only}"))
}

fn logs(logs: &[UsedLog], offset: UtcOffset) -> Vec<String> {
    let mut lines = Vec::new();
    for same_kind in logs.chunk_by(|one, other| one.kind == other.kind) {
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

fn failed_joins(summary: &Summary) -> Vec<String> {
    let (joins, mut lines) = (summary.joins, Vec::new());
    let has_no_match =
        joins.recorded == 0 && joins.request_blocks > joins.ambiguous + summary.audit.unreadable;
    if summary.has(LogKind::Audit) && has_no_match {
        lines.push(
            "no block matches an audit event, so check that the logs are from the same server and hours, and check --timezone".into(),
        );
    }
    if summary.audit.unreadable > 0 {
        let events = counted(summary.audit.unreadable, "event");
        lines
            .push(format!("audit log: {events} cut, or not in the form that the apiserver writes"));
    }
    if has_etcd_calls_to_join(summary) && summary.etcd_hardly_meets_the_rest() {
        lines.push(
            "hardly any of etcd's calls match a request, so a root cause in etcd may be wrong; check that the logs are from one cluster and the same hours, and check --timezone and the hosts' clocks".into(),
        );
    }
    lines
}
