//! `klogspan search`

mod absent;
mod in_jaeger;
mod screen;

use std::io::{self, Write};

use anyhow::Result;

use super::console::{Status, say, stdout};
use super::flags::{ReadFlags, how_many};
use super::logs::OpenLogs;
use super::{progress, sending};
use crate::diagnose::Slowest;
use crate::model::criteria::CRITERIA;
use crate::model::{Filter, Trace};
use crate::otlp::jaeger::Jaeger;
use crate::read::Evidence;
use crate::read::search::{HELD_MATCHES, Query, Results, in_flight};
use crate::read::shortcut::{self, Answered};
use crate::render::account::little::Remedy;
use crate::render::list;
use crate::render::text::number;
use screen::Screen;

const DEFAULT_SLOWEST: usize = 20;

const EXAMPLES: &str = "\
Examples:
  klogspan search kube-apiserver.log --audit-id 72484ab7-470b-4b75-aab4-d82c00b5b68f
  klogspan search logs/ --audit-id 72484ab7 --in-flight
  klogspan search logs/ --resource leases --slowest 3 --waterfall
  klogspan search audit.log --resource cm --name shop/settings --verb delete --sort time
  klogspan search --audit-id 72484ab7 --jaeger http://localhost:16686
  klogspan search --jaeger http://localhost:16686 --since 2h";

/// Find any request, and draw one as a waterfall by its audit-id
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct SearchFlags {
    #[command(flatten)]
    read: ReadFlags,
    /// Keep only the slowest N, or all [default: 20 if no --audit-id is given]
    #[arg(long, value_name = "N", value_parser = how_many)]
    slowest: Option<usize>,
    /// The order; time lists all matches, each with its object and its user [default: duration]
    #[arg(long, value_name = "ORDER")]
    sort: Option<Order>,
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Order {
    Duration,
    Time,
}

fn only_for_logs() -> impl Iterator<Item = &'static str> {
    let others = ["inputs", "audit_logs", "slowest", "sort", "in_flight", "min_duration"];
    let of_a_cluster = ["from_cluster", "context", "kubeconfig", "save"];
    others.into_iter().chain(of_a_cluster).chain(CRITERIA.iter().map(|criterion| criterion.flag))
}

pub fn run(flags: SearchFlags) -> Result<Status> {
    if let Some(address) = &flags.jaeger {
        let service = sending::service_name(flags.service_name.clone())?;
        let screen = Screen::new(stdout(), flags.json, &[]);
        return in_jaeger::search(&Jaeger::new(address)?, &service, &flags.read.filter, screen);
    }
    let logs = OpenLogs::of(&flags.read, "search")?;
    let (reader, filter) = (&logs.reader, &logs.filter);
    let mut screen = Screen::new(stdout(), flags.json, &filter.audit_ids);
    let bar = progress::bar(reader);
    let (is_by_id, is_by_time) = (!filter.audit_ids.is_empty(), flags.sort == Some(Order::Time));
    let slowest = match flags.slowest {
        None if is_by_id || is_by_time => flags.in_flight.then_some(HELD_MATCHES),
        most => most.or(Some(DEFAULT_SLOWEST)),
    };
    let needs_incidents = is_by_id || flags.waterfall || flags.json || flags.in_flight;
    let slowest = slowest.or((flags.sort == Some(Order::Duration)).then_some(usize::MAX));
    let query = Query { slowest, needs_incidents };
    let ask = |evidence: &mut Evidence, filter: &Filter| {
        let results = query.run(evidence, filter, |trace| screen.note_found(trace.audit_id()));
        let grounds = results.grounds(filter);
        (results, grounds)
    };
    let Answered { answer: results, evidence, filter } =
        shortcut::answer(reader, filter, || query.demand(filter), ask)?;
    drop(bar);
    show(&flags, needs_incidents, (&evidence, &filter), &results, &mut screen)?;
    let summary = results.summary;
    let status = flags.read.conclude(&summary, screen.shown, Remedy::Wanted);
    for id in screen.missing.iter().filter(|_| summary.traces > 0 || summary.has_request_log()) {
        say(&absent::why_not_found(id, &filter, &summary));
    }
    Ok(status)
}

fn show(
    flags: &SearchFlags,
    draws_each: bool,
    (evidence, filter): (&Evidence, &Filter),
    results: &Results,
    screen: &mut Screen<impl Write>,
) -> io::Result<()> {
    let mut show = |found: &Trace, others: Option<&Slowest>| match flags.sort {
        _ if draws_each => screen.trace(found, &results.incidents, others),
        Some(Order::Time) => screen.row(found, list::draw_in_full),
        _ => screen.row(found, list::draw),
    };
    let Some(slowest) = &results.slowest else {
        results.each_match(evidence, filter, |found| show(found, None))?;
        return screen.flush();
    };
    let others =
        if flags.in_flight { in_flight(evidence, slowest, DEFAULT_SLOWEST)? } else { Vec::new() };
    let mut all = Vec::from_iter(slowest.iter().enumerate());
    if flags.sort == Some(Order::Time) {
        all.sort_by_key(|(_, found)| found.interval().start);
    }
    all.iter().try_for_each(|&(index, found)| show(found, others.get(index)))?;
    screen.flush()?;
    if results.matches > all.len() as u64 {
        let (shown, all) = (number(all.len() as u64), number(results.matches));
        say(&format!(
            "the slowest {shown} of {all} matches; --slowest N shows more, and --sort time all"
        ));
    }
    Ok(())
}
