//! `klogspan search`

mod absent;
mod in_jaeger;
mod incidents;
mod screen;
mod shortcut;

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;

use super::flags::ReadFlags;
use super::{Status, progress, say, stdout, summary};
use crate::diagnose::{Collector, Slowest};
use crate::model::criteria::CRITERIA;
use crate::model::{Filter, Finding};
use crate::otlp::jaeger::Jaeger;
use crate::read::{Evidence, Scope};
use crate::render::text::{counted, number};
use crate::{Summary, Trace, correlate};
use incidents::Incidents;
use screen::Screen;

const DEFAULT_SLOWEST: usize = 20;
/// The most matches that a search by id holds at once. For more, it goes through the evidence again.
const HELD_MATCHES: usize = 1000;

const EXAMPLES: &str = "\
Examples:
  klogspan search kube-apiserver.log --audit-id 72484ab7-470b-4b75-aab4-d82c00b5b68f
  klogspan search logs/ --audit-id 72484ab7 --in-flight
  klogspan search logs/ --resource leases --slowest 3 --waterfall
  klogspan search --audit-id 72484ab7 --jaeger http://localhost:16686";

/// Draw a request as a waterfall by its audit-id, or list the slowest
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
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
    /// Fetch the traces from this Jaeger, not from a log
    #[arg(long, value_name = "URL", requires = "audit_ids", conflicts_with_all = only_for_logs())]
    jaeger: Option<String>,
    /// Service to look under in Jaeger [default: kube-apiserver]
    #[arg(long, value_name = "NAME", requires = "jaeger")]
    service_name: Option<String>,
}

impl Flags {
    /// Whether it does so with no audit-id, too.
    fn draws_each_trace(&self) -> bool {
        self.waterfall || self.json || self.in_flight
    }
}

fn only_for_logs() -> impl Iterator<Item = &'static str> {
    let others = ["inputs", "audit_logs", "slowest", "in_flight", "min_duration"];
    others.into_iter().chain(CRITERIA.iter().map(|criterion| criterion.flag))
}

fn how_many(text: &str) -> Result<usize, &'static str> {
    let number = text.parse().ok().filter(|&number| number > 0);
    (text == "all").then_some(usize::MAX).or(number).ok_or("write a number from 1, or all")
}

pub fn run(flags: Flags) -> Result<Status> {
    if let Some(address) = &flags.jaeger {
        return in_jaeger::search(&Jaeger::new(address)?, &flags);
    }
    let reader = flags.read.reader()?;
    let ids = flags.read.filter.filter()?.audit_ids;
    let mut screen = Screen::new(stdout(), flags.json, &ids);
    if let Some(found) = shortcut::near_the_ids(&reader, &ids, &flags)? {
        found.traces.iter().try_for_each(|trace| screen.trace(trace, &found.incidents, None))?;
        return Ok(summary::conclude(&found.summary, screen.shown));
    }

    let bar = progress::bar(&reader);
    let scope = match &ids[..] {
        [] if flags.draws_each_trace() => Scope::Load,
        [] => Scope::Traces,
        _ => Scope::Ids(ids.clone()),
    };
    let (mut evidence, filter) = flags.read.gather(&reader, &scope)?;
    drop(bar);
    let summary = show(&mut evidence, &filter, &flags, &mut screen)?;
    let status = summary::conclude(&summary, screen.shown);
    for id in screen.missing.iter().filter(|_| summary.traces > 0) {
        say(&absent::why_not_found(id, &filter, &summary));
    }
    Ok(status)
}

fn show(
    evidence: &mut Evidence,
    filter: &Filter,
    flags: &Flags,
    screen: &mut Screen<impl Write>,
) -> io::Result<Summary> {
    let is_by_id = !filter.audit_ids.is_empty();
    let most = match flags.slowest {
        None if is_by_id => flags.in_flight.then_some(HELD_MATCHES),
        most => most.or(Some(DEFAULT_SLOWEST)),
    };
    let mut slowest = most.map(|most| Slowest::new(most, usize::MAX));
    let mut collector = (is_by_id || flags.draws_each_trace()).then(Collector::default);
    // A trace's incident is known only once all has been read.
    let mut held = Vec::new();
    let summary = evidence.account(|finding| {
        if let Some(collector) = &mut collector {
            collector.add(&finding);
        }
        match (Match::of(finding, filter), &mut slowest) {
            (Some(Match::Trace(trace)), Some(slowest)) => {
                screen.note_found(trace.audit_id());
                slowest.offer(trace);
            }
            (Some(found), _) if held.len() <= HELD_MATCHES => held.push(found),
            _ => {}
        }
        ControlFlow::Continue(())
    });
    let incidents = Incidents::new(collector.unwrap_or_default(), &summary);
    if held.len() > HELD_MATCHES && slowest.is_none() {
        show_as_they_come(evidence, filter, &incidents, screen)?;
    } else {
        held.iter().try_for_each(|found| found.show(&incidents, screen))?;
    }
    let Some(slowest) = slowest else { return Ok(summary) };

    if is_by_id || flags.draws_each_trace() {
        let others = if flags.in_flight { in_flight(evidence, &slowest)? } else { Vec::new() };
        for (index, trace) in slowest.iter().enumerate() {
            screen.trace(trace, &incidents, others.get(index))?;
        }
    } else {
        screen.list(&slowest)?;
    }
    if slowest.offered > slowest.iter().len() as u64 {
        let (shown, all) = (number(slowest.iter().len() as u64), counted(slowest.offered, "trace"));
        say(&format!("the slowest {shown} of {all}; --slowest N or all shows more"));
    }
    Ok(summary)
}

enum Match {
    Trace(Trace),
    /// A request that was asked for by its id, and is no trace.
    Unremarkable(Trace),
}

impl Match {
    fn of(finding: Finding, filter: &Filter) -> Option<Self> {
        match finding {
            Finding::Trace(trace) => filter.matches(&trace).then_some(Self::Trace(trace)),
            Finding::Unremarkable(record) if !filter.audit_ids.is_empty() => {
                let request = correlate::alone(record);
                filter.matches(&request).then_some(Self::Unremarkable(request))
            }
            _ => None,
        }
    }

    fn show(&self, incidents: &Incidents, screen: &mut Screen<impl Write>) -> io::Result<()> {
        match self {
            Self::Trace(trace) => screen.trace(trace, incidents, None),
            Self::Unremarkable(request) => {
                screen.unremarkable(request, absent::why_no_trace(request))
            }
        }
    }
}

fn show_as_they_come(
    evidence: &Evidence,
    filter: &Filter,
    incidents: &Incidents,
    screen: &mut Screen<impl Write>,
) -> io::Result<()> {
    let mut written = Ok(());
    evidence.findings(|finding| {
        if let Some(found) = Match::of(finding, filter) {
            written = found.show(incidents, screen);
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written
}

/// For each trace, the others that overlap it on its server.
fn in_flight(evidence: &Evidence, traces: &Slowest) -> io::Result<Vec<Slowest>> {
    let mut found: Vec<Slowest> =
        traces.iter().map(|_| Slowest::new(DEFAULT_SLOWEST, usize::MAX)).collect();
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
