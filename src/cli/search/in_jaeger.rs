//! `klogspan search --jaeger`

use std::io::Write;

use anyhow::Result;

use super::screen::Screen;
use crate::cli::console::{Status, say};
use crate::cli::flags::FilterFlags;
use crate::cli::moment::{self, now};
use crate::diagnose::witnesses;
use crate::model::{DAY, Duration, Interval};
use crate::otlp::jaeger::{EARLIEST, Jaeger, SEARCH_DEPTH};
use crate::render::terminal::joint_incidents;
use crate::render::text::number;

/// The pieces of a request's incident are sought this far around it.
const OF_ONE_INCIDENT: Duration = Duration::seconds(6 * 3600);

pub fn search(
    jaeger: &Jaeger,
    service: &str,
    flags: &FilterFlags,
    mut screen: Screen<impl Write>,
) -> Result<Status> {
    let filter = flags.filter()?;
    let (since, until) = moment::without_a_log(&filter, flags.timezone, now())?;
    let range = Interval::new(since.unwrap_or(EARLIEST), until.unwrap_or(now() + DAY));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if filter.audit_ids.is_empty() {
        let (pieces, is_cut) = runtime.block_on(jaeger.incidents(range, filter.since.is_some()))?;
        let mut incidents = witnesses::join(pieces);
        incidents.retain(|incident| incident.interval.overlaps(range));
        screen.incidents(&incidents, moment::offset(flags.timezone, now()))?;
        if is_cut {
            say(
                "warning: Jaeger has more incidents than it gives in one answer; narrow the time with --since and --until",
            );
        } else if incidents.is_empty() {
            say(
                "Jaeger has no incident in that time. It has only those that tail or replay has sent it, and tail sends one when it is over or has lasted 90 s.",
            );
        }
    }
    for id in &filter.audit_ids {
        let mut trees = runtime.block_on(jaeger.find(id, service, range))?;
        for tree in &mut trees {
            let around = tree.interval().padded(OF_ONE_INCIDENT);
            let pieces = runtime.block_on(jaeger.incidents(around, true)).unwrap_or_else(|error| {
                say(&format!("warning: its incident could not be looked up: {error:#}"));
                Default::default()
            });
            let incidents = witnesses::join(pieces.0);
            let its = witnesses::incident_of(tree, &incidents);
            tree.heading.incident = its.map(|it| joint_incidents::mention(it, tree.offset));
            screen.tree(tree, None)?;
        }
        if trees.is_empty() {
            let depth = number(SEARCH_DEPTH as u64);
            let limit = if id.trace_id().is_some() {
                String::new()
            } else {
                format!(
                    " among {depth} traces of each stretch of time; give the whole id, or --since and --until"
                )
            };
            say(&format!("Jaeger has no trace with the audit-id {}{limit}", id.given));
        }
    }
    Ok(if screen.shown > 0 { Status::Done } else { Status::NothingFound })
}
