//! `klogspan replay`

mod loading;

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;

use super::console::{Status, say};
use super::flags::ReadFlags;
use super::logs::OpenLogs;
use super::moment::now;
use super::output::{Output, OutputState, Writing};
use super::progress;
use super::sending::SendFlags;
use crate::Summary;
use crate::model::{Filter, Finding, INCIDENT_SERVICE, Interval, Service, time};
use crate::otlp::jaeger::Jaeger;
use crate::otlp::send::{Batch, DeliveryEvent, Failure, Patience, Receipt, Shipper};
use crate::parse::Demand;
use crate::read::Evidence;
use crate::render::account::little::Remedy;
use crate::render::delivery::explain;
use crate::render::text::{counted, number, safe};
use loading::{Loader, Manifest};

const EXAMPLES: &str = "\
Examples:
  klogspan replay kube-apiserver.log
  klogspan replay logs/ audit/ --endpoint https://otel.example:4317
  klogspan replay sosreport.tar.xz --min-duration 2s --output spans.jsonl";

/// Send the traces and the incidents in historic logs to a Collector or to Jaeger
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub struct ReplayFlags {
    #[command(flatten)]
    read: ReadFlags,
    /// Move all traces by one offset, so that the last one ends now
    #[arg(long)]
    shift_to_now: bool,
    /// How long to keep retrying [default: 1m, or 4s if the receiver has never answered]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    retry_for: Option<Duration>,
    /// Jaeger's UI, for the link in the summary
    #[arg(long, value_name = "URL", default_value = "http://localhost:16686")]
    jaeger: String,
    #[command(flatten)]
    send: SendFlags,
}

pub fn run(flags: ReplayFlags) -> Result<Status> {
    let jaeger = Jaeger::new(&flags.jaeger)?;
    let output = flags.send.output_file().map(|path| flags.read.claim_output(path)).transpose()?;
    let resources = flags.send.resources()?;
    let logs = OpenLogs::of(&flags.read, "replay")?;
    let writing = output.map(Output::create).transpose()?;
    let patience = flags.retry_for.map_or(Patience::Default, Patience::For);
    let (_background, shipper) =
        flags.send.shipper(writing.as_ref().map(Writing::file), patience)?;

    let is_data_on_screen = flags.send.output.as_deref() == Some("-".as_ref());
    let bar = if is_data_on_screen { ProgressBar::hidden() } else { progress::bar(&logs.reader) };
    let mut evidence = logs.reader.gather(&Demand::WithLoad);
    let filter = evidence.dated(&logs.filter)?;
    let shift =
        if flags.shift_to_now { shift_to_now(&evidence, &filter)? } else { time::Duration::ZERO };

    let mut loader = Loader::new(filter, shift, &evidence.summary, shipper.batch());
    let mut outbox = Sending { shipper, bar, receipt: Receipt::default() };
    let mut was_cut_short = false;
    let mut summary = evidence.account(|finding, so_far| {
        loader.add(finding, so_far);
        loader.full.drain(..).for_each(|batch| outbox.send(batch));
        was_cut_short = outbox.receipt.failure.is_some();
        if was_cut_short { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    loader.finish(&summary);
    loader.full.drain(..).for_each(|batch| outbox.send(batch));
    outbox.wait_until(Shipper::is_idle);
    let Sending { shipper, bar, receipt } = outbox;
    drop(bar);
    if matches!(receipt.failure, Some(Failure::OutputClosed)) {
        return Ok(Status::Done);
    }

    let (transport, manifest) = (shipper.transport(), loader.manifest);
    summary.traces -= manifest.unfinished;
    say_what_was_found(&manifest, &summary, was_cut_short);
    let spans = manifest.spans + manifest.pieces;
    let status =
        flags.read.conclude(&summary, manifest.traces + manifest.incidents, Remedy::Wanted);
    let status = if receipt.accepted < spans { Status::Failed } else { status };
    let written = writing.map_or(Ok(OutputState::Kept), |writing| writing.finish(status))?;
    if receipt.accepted > 0 && written == OutputState::Kept {
        if flags.shift_to_now {
            say(&format!(
                "shifted by {}; klogspan.original_start has each true time",
                shift.abs().rough()
            ));
        }
        say(&format!(
            "{} {} to {}",
            if transport.is_file() { "wrote" } else { "sent" },
            counted(receipt.accepted, "span"),
            transport.name
        ));
        if !transport.is_file() {
            say_links(&jaeger, &manifest, resources.service_name(), shift);
        }
    }
    if receipt.rejected > 0 {
        say(&format!("error: the receiver rejected {}", counted(receipt.rejected, "span")));
    }
    receipt.remarks.iter().for_each(|remark| say(&format!("the receiver said: {remark}")));
    if let Some(failure) = &receipt.failure {
        let rest = if was_cut_short { ", and the rest was not sent" } else { "" };
        say(&format!(
            "{} of the spans were not delivered{rest}",
            number(spans - receipt.accepted - receipt.rejected)
        ));
        explain(failure, transport).iter().for_each(|line| say(line));
    }
    Ok(status)
}

fn say_what_was_found(manifest: &Manifest, summary: &Summary, was_cut_short: bool) {
    let Manifest { traces, blocks, spans, incidents, pieces, .. } = *manifest;
    let describe = |range: Interval| range.describe(summary.inventory.offset);
    if let Some(range) = manifest.range {
        let [traces, blocks, spans] =
            [counted(traces, "trace"), counted(blocks, "block"), counted(spans, "span")];
        say(&format!("{traces}, {blocks}, {spans}, {}", describe(range)));
    }
    if let Some(range) = manifest.range_of_incidents {
        let (incidents, spans) = (counted(incidents, "incident"), counted(pieces, "more span"));
        say(&format!("{incidents}, as {spans}, {}", describe(range)));
    }
    if traces > 0 && traces < summary.traces && !was_cut_short {
        say(&format!("{} left out by the filters", counted(summary.traces - traces, "trace")));
    }
}

fn say_links(jaeger: &Jaeger, manifest: &Manifest, apiserver: &str, shift: time::Duration) {
    // Jaeger searches one service. The apiserver sorts first, and then etcd.
    let service = match manifest.services.first() {
        None | Some(Service::Apiserver) => apiserver,
        Some(other) => other.name(),
    };
    if let Some(range) = manifest.range {
        say(&format!("in Jaeger: {}", jaeger.search_link(service, range.shifted(shift))));
    }
    if let Some(range) = manifest.range_of_incidents {
        let link = jaeger.search_link(INCIDENT_SERVICE, range.shifted(shift));
        say(&format!("what went wrong, and why: {link}"));
    }
}

/// Takes a pass of its own, since the latest end is known only at the end.
fn shift_to_now(evidence: &Evidence, filter: &Filter) -> Result<time::Duration> {
    let mut range = None;
    evidence.findings(|finding| {
        if let Finding::Trace(trace) = finding
            && filter.matches(&trace)
            && !trace.is_unfinished()
        {
            trace.interval().widen(&mut range);
        }
        ControlFlow::Continue(())
    })?;
    // An incident needs no trace.
    Ok(range.or(evidence.summary.range()).map(|range| now() - range.end).unwrap_or_default())
}

struct Sending {
    shipper: Shipper,
    bar: ProgressBar,
    receipt: Receipt,
}

impl Sending {
    /// Waits for room, which is how a slow receiver slows the reading.
    fn send(&mut self, batch: Batch) {
        self.wait_until(Shipper::has_room);
        if self.receipt.failure.is_none() {
            self.shipper.send(0, batch);
        }
    }

    fn wait_until(&mut self, is_done: fn(&Shipper) -> bool) {
        while !is_done(&self.shipper) {
            match self.shipper.next_event(Duration::MAX) {
                Some(DeliveryEvent::Retrying(_, why)) => {
                    self.bar.set_message(format!("retrying: {}", safe(&why)))
                }
                Some(DeliveryEvent::Done(_, receipt)) => {
                    self.receipt.add(receipt);
                    self.bar
                        .set_message(format!("{} sent", counted(self.receipt.accepted, "span")));
                }
                None => {}
            }
        }
    }
}
