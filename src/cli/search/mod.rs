//! `klogspan search`

mod absent;
mod in_jaeger;
mod screen;

use std::io::{self, Write};

use anyhow::Result;

use super::console::{Status, conclude, say, stdout};
use super::flags::ReadFlags;
use super::{progress, sending};
use crate::Summary;
use crate::model::criteria::CRITERIA;
use crate::otlp::jaeger::Jaeger;
use crate::parse::Demand;
use crate::read::Evidence;
use crate::read::search::{HELD_MATCHES, Match, Query, in_flight, shortcut};
use crate::render::text::{counted, number};
use screen::Screen;

const DEFAULT_SLOWEST: usize = 20;

const EXAMPLES: &str = "\
Examples:
  klogspan search kube-apiserver.log --audit-id 72484ab7-470b-4b75-aab4-d82c00b5b68f
  klogspan search logs/ --audit-id 72484ab7 --in-flight
  klogspan search logs/ --resource leases --slowest 3 --waterfall
  klogspan search --audit-id 72484ab7 --jaeger http://localhost:16686
  klogspan search --jaeger http://localhost:16686 --since 2h";

/// Draw a request as a waterfall by its audit-id, or list the slowest
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct SearchFlags {
    #[command(flatten)]
    read: ReadFlags,
    /// Keep only the slowest N, or all [default: 20 if no --audit-id is given]
    #[arg(long, value_name = "N", value_parser = how_many)]
    slowest: Option<usize>,
    /// Draw waterfalls, not a list, when no --audit-id is given
    #[arg(long)]
    waterfall: bool,
    /// Also list what else was in flight on that server
    #[arg(long)]
    in_flight: bool,
    /// Print one JSON object a line instead
    #[arg(long)]
    json: bool,
    /// Ask this Jaeger, not a log; with no --audit-id, it lists the incidents of all nodes
    #[arg(long, value_name = "URL", conflicts_with_all = only_for_logs())]
    jaeger: Option<String>,
    /// Service to look under in Jaeger [default: kube-apiserver]
    #[arg(long, value_name = "NAME", requires = "jaeger")]
    service_name: Option<String>,
}

fn only_for_logs() -> impl Iterator<Item = &'static str> {
    let others = ["inputs", "audit_logs", "slowest", "in_flight", "min_duration"];
    others.into_iter().chain(CRITERIA.iter().map(|criterion| criterion.flag))
}

fn how_many(text: &str) -> Result<usize, &'static str> {
    let number = text.parse().ok().filter(|&number| number > 0);
    (text == "all").then_some(usize::MAX).or(number).ok_or("write a number from 1, or all")
}

pub fn run(flags: SearchFlags) -> Result<Status> {
    if let Some(address) = &flags.jaeger {
        let service = sending::service_name(flags.service_name)?;
        let screen = Screen::new(stdout(), flags.json, &[]);
        return in_jaeger::search(&Jaeger::new(address)?, &service, &flags.read.filter, screen);
    }
    let (reader, filter) = (flags.read.reader()?, flags.read.filter.filter()?);
    let mut screen = Screen::new(stdout(), flags.json, &filter.audit_ids);
    let needs_all_the_logs = flags.in_flight || flags.slowest.is_some() || reader.has_pipe();
    let bar = progress::bar(&reader);
    if !needs_all_the_logs && let Some(found) = shortcut::near_the_ids(&reader, &filter) {
        drop(bar);
        found.traces.iter().try_for_each(|trace| screen.trace(trace, &found.incidents, None))?;
        return Ok(conclude(&found.summary, screen.shown));
    }

    let is_by_id = !filter.audit_ids.is_empty();
    let draws_each_trace = is_by_id || flags.waterfall || flags.json || flags.in_flight;
    let demand = match (is_by_id, draws_each_trace) {
        (true, _) => Demand::WithIds(filter.audit_ids),
        (false, true) => Demand::WithLoad,
        (false, false) => Demand::WithUnfinished,
    };
    let (mut evidence, filter) = flags.read.gather(&reader, &demand)?;
    drop(bar);
    let slowest = match flags.slowest {
        None if is_by_id => flags.in_flight.then_some(HELD_MATCHES),
        most => most.or(Some(DEFAULT_SLOWEST)),
    };
    let query = Query { filter, slowest, needs_incidents: draws_each_trace };
    let summary = show(&query, &mut evidence, flags.in_flight, &mut screen)?;
    let status = conclude(&summary, screen.shown);
    for id in screen.missing.iter().filter(|_| summary.traces > 0) {
        say(&absent::why_not_found(id, &query.filter, &summary));
    }
    Ok(status)
}

fn show(
    query: &Query,
    evidence: &mut Evidence,
    lists_in_flight: bool,
    screen: &mut Screen<impl Write>,
) -> io::Result<Summary> {
    let results = query.run(evidence, |trace| screen.note_found(trace.audit_id()));
    query.each_match(evidence, &results, |found| match found {
        Match::Trace(trace) => screen.trace(trace, &results.incidents, None),
        Match::Unremarkable(request) => screen.unremarkable(request, absent::why_no_trace(request)),
    })?;
    let Some(slowest) = &results.slowest else { return Ok(results.summary) };
    if query.needs_incidents {
        let others = if lists_in_flight {
            in_flight(evidence, slowest, DEFAULT_SLOWEST)?
        } else {
            Vec::new()
        };
        for (index, trace) in slowest.iter().enumerate() {
            screen.trace(trace, &results.incidents, others.get(index))?;
        }
    } else {
        screen.list(slowest)?;
    }
    if slowest.offered > slowest.iter().len() as u64 {
        let (shown, all) = (number(slowest.iter().len() as u64), counted(slowest.offered, "trace"));
        say(&format!("the slowest {shown} of {all}; --slowest N or all shows more"));
    }
    Ok(results.summary)
}
