//! `klogspan replay`

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;

use super::console::{Status, conclude, say};
use super::flags::ReadFlags;
use super::moment::now;
use super::output::{Output, OutputState, Writing};
use super::progress;
use super::sending::SendFlags;
use crate::correlate;
use crate::model::{Filter, Finding, Service, time};
use crate::otlp::jaeger::Jaeger;
use crate::otlp::send::{Batch, DeliveryEvent, Failure, Patience, Receipt, Shipper};
use crate::parse::Demand;
use crate::read::Evidence;
use crate::render::delivery::explain;
use crate::render::text::{counted, number, safe};

const EXAMPLES: &str = "\
Examples:
  klogspan replay kube-apiserver.log
  klogspan replay logs/ audit/ --endpoint https://otel.example:4317
  klogspan replay sosreport.tar.xz --min-duration 2s --output spans.jsonl";

/// Send the traces in historic logs to a Collector or to Jaeger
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
    let (reader, jaeger) = (flags.read.reader()?, Jaeger::new(&flags.jaeger)?);
    let output = flags.send.output_file().map(|path| flags.read.claim_output(path)).transpose()?;
    let resources = flags.send.resources()?;
    let writing = output.map(Output::create).transpose()?;
    let patience = flags.retry_for.map_or(Patience::Default, Patience::For);
    let (_background, shipper) =
        flags.send.shipper(writing.as_ref().map(Writing::file), patience)?;

    let is_data_on_screen = flags.send.output.as_deref() == Some("-".as_ref());
    let bar = if is_data_on_screen { ProgressBar::hidden() } else { progress::bar(&reader) };
    let (mut evidence, filter) = flags.read.gather(&reader, &Demand::Notable)?;
    let shift =
        if flags.shift_to_now { shift_to_now(&evidence, &filter)? } else { time::Duration::ZERO };

    let (mut batch, mut range) = (shipper.batch(), None);
    let mut outbox = Sending { shipper, bar, receipt: Receipt::default() };
    let (mut traces, mut blocks, mut spans) = (0, 0, 0);
    let mut services = BTreeSet::new();
    let mut was_cut_short = false;
    let summary = evidence.account(|finding| {
        if let Finding::Trace(mut trace) = finding
            && filter.matches(&trace)
        {
            trace.interval().widen(&mut range);
            services.insert(trace.origin().emitter.service.clone());
            traces += 1;
            blocks += trace.block_count();
            spans += trace.spans.len() as u64;
            correlate::shift(&mut trace, shift);
            if let Some(full) = batch.push(&trace) {
                outbox.send(full);
            }
        }
        was_cut_short = outbox.receipt.failure.is_some();
        if was_cut_short { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    if let Some(last) = batch.take() {
        outbox.send(last);
    }
    outbox.wait_until(Shipper::is_idle);
    let Sending { shipper, bar, receipt } = outbox;
    drop(bar);
    if matches!(receipt.failure, Some(Failure::OutputClosed)) {
        return Ok(Status::Done);
    }

    let transport = shipper.transport();
    if let Some(range) = range {
        say(&format!(
            "{}, {}, {}, {}",
            counted(traces, "trace"),
            counted(blocks, "block"),
            counted(spans, "span"),
            range.describe(summary.inventory.offset)
        ));
    }
    if traces > 0 && traces < summary.traces && !was_cut_short {
        say(&format!("{} left out by the filters", counted(summary.traces - traces, "trace")));
    }
    let status = conclude(&summary, traces);
    let status = if receipt.accepted < spans { Status::Failed } else { status };
    let written = writing.map_or(Ok(OutputState::Kept), |writing| writing.finish(status))?;
    if let Some(range) = range.filter(|_| receipt.accepted > 0 && written == OutputState::Kept) {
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
            // Jaeger searches one service. The apiserver sorts first, and then etcd.
            let service = match services.first() {
                None | Some(Service::Apiserver) => resources.service_name(),
                Some(other) => other.name(),
            };
            say(&format!("in Jaeger: {}", jaeger.search_link(service, range.shifted(shift))));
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

/// Takes a pass of its own, since the latest end is known only at the end.
fn shift_to_now(evidence: &Evidence, filter: &Filter) -> Result<time::Duration> {
    let mut range = None;
    evidence.findings(|finding| {
        if let Finding::Trace(trace) = finding
            && filter.matches(&trace)
        {
            trace.interval().widen(&mut range);
        }
        ControlFlow::Continue(())
    })?;
    Ok(range.map(|range| now() - range.end).unwrap_or_default())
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
