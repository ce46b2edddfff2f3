//! The progress bar, and the account that ends a reading.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use super::{Status, say};
use crate::audit::JoinSummary;
use crate::input::Progress;
use crate::view::text::{Clock, counted, number};
use crate::{Damage, DamageKind, Reader, Summary};

/// Drawn on standard error if that is a terminal, until it is dropped.
pub fn progress_bar(reader: &Reader) -> ProgressBar {
    const CELLS: u64 = 30;
    let progress: Arc<Progress> = reader.progress.clone();
    let draw = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        let (read, total) =
            (progress.read.load(Ordering::Relaxed), progress.total.load(Ordering::Relaxed));
        _ = match (read * CELLS).checked_div(total).filter(|&done| done <= CELLS) {
            Some(done) => write!(
                out,
                "{:░<30} {} of {}",
                "█".repeat(done as usize),
                HumanBytes(read),
                HumanBytes(total)
            ),
            None => write!(out, "{} read", HumanBytes(read)),
        };
    };
    let style = ProgressStyle::with_template("{read} {wide_msg}")
        .expect("the template is a constant")
        .with_key("read", draw);
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

/// Says what was damaged, inferred or unreadable. `matched` is the number of results.
pub fn conclude(summary: &Summary, matched: u64) -> Status {
    if summary.duplicates > 0 {
        say(&format!(
            "{} came more than once, and counted once",
            counted(summary.duplicates, "block")
        ));
    }
    zones(&summary.inferred_offsets).iter().for_each(|line| say(line));
    summary.damage.iter().for_each(|(&kind, damage)| say(&describe(kind, damage)));
    summary.audit.iter().flat_map(joined).for_each(|line| say(&line));
    summary.errors.iter().for_each(|error| say(&format!("error: {error}")));
    match summary.range {
        _ if matched > 0 => {}
        Some(range) => say(&format!(
            "nothing matched among {}, {}",
            counted(summary.blocks, "block"),
            Clock { utc_offset: summary.utc_offset }.range(range)
        )),
        None if !summary.errors.is_empty() => {}
        None if summary.damage.contains_key(&DamageKind::Unreadable) => say(
            "no whole Trace[...] block found; get the log again with no pager or wrapping, into a file",
        ),
        None if !summary.damage.is_empty() => {
            say("no whole Trace[...] block found; each starts at a line with \"(total time:\"")
        }
        None => NO_BLOCKS.iter().for_each(|line| say(line)),
    }
    match (summary.errors.is_empty(), matched) {
        (false, _) => Status::Failed,
        (true, 0) => Status::NothingFound,
        (true, _) => Status::Done,
    }
}

fn zones(blocks_by_offset: &BTreeMap<i64, u64>) -> Vec<String> {
    let inferred = blocks_by_offset.iter().filter(|&(&utc_offset, _)| utc_offset != 0);
    let mut lines = Vec::from_iter(inferred.map(|(&utc_offset, &blocks)| {
        let (zone, blocks) = (Clock { utc_offset }.zone(), counted(blocks, "block"));
        format!(
            "inferred {zone} for {blocks}, from the timestamps around them; --timezone overrides it"
        )
    }));
    if let Some(&others) = blocks_by_offset.get(&0).filter(|_| !lines.is_empty()) {
        lines.push(format!(
            "took UTC for {}, which may be hours off: timestamps that came late show no zone; if all share one, give --timezone",
            counted(others, "other block")
        ));
    }
    lines
}

const NO_BLOCKS: [&str; 4] = [
    "no Trace[...] block found. That may be because:",
    "  - from Kubernetes 1.31 the apiserver logs them only at -v=2 or above",
    "  - no request took 500 ms or more",
    "  - this is another log: an audit log goes after --audit-log",
];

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

fn joined(join: &JoinSummary) -> Vec<String> {
    if join.events == 0 {
        return vec!["the audit log holds no audit.k8s.io event".into()];
    }
    let (matched, unmatched) = (number(join.matched), join.requests - join.matched);
    let mut lines = Vec::new();
    if join.requests > 0 {
        let ambiguous = if join.ambiguous > 0 {
            format!(" ({} fit more than one event)", number(join.ambiguous))
        } else {
            String::new()
        };
        lines.push(format!(
            "audit log: matched {matched} of {}; {} unmatched{ambiguous}",
            counted(join.requests, "request"),
            number(unmatched)
        ));
    }
    if join.unreadable_events > 0 && unmatched > 0 {
        lines.push(format!(
            "audit log: {} cut, or not in the form that the apiserver writes",
            counted(join.unreadable_events, "event")
        ));
    }
    if join.matched == 0 && unmatched > join.ambiguous + join.unreadable_events {
        lines.push(match join.likely_offset.map(|utc_offset| Clock { utc_offset }) {
            Some(clock) => {
                let (zone, flag) = (clock.zone(), clock.offset().unwrap_or("UTC".into()));
                format!("the two logs' times do not meet: the apiserver's log seems to be in {zone}; add --timezone {flag}")
            }
            None => "the two logs do not meet: check that they are from the same server and hours, and --timezone".into(),
        });
    }
    lines
}
