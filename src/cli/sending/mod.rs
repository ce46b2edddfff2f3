//! What `replay` and `tail` share: where spans go, and what to say when they do not arrive.

mod destination;
mod environment;
mod resource;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

use super::output::cannot_write;
use super::say;
use crate::otlp::{Failure, Patience, Resources, Shipper, Sink, Transport};
use destination::DestinationFlags;
use environment::Environment;
use resource::ResourceFlags;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Destination (flags beat the standard OTEL_* variables)")]
pub struct SendFlags {
    /// Write OTLP/JSON to a file instead, one request a line; - for standard output
    #[arg(long, short, value_name = "FILE", conflicts_with = "network")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    destination: DestinationFlags,
    #[command(flatten)]
    resource: ResourceFlags,
}

/// The name that the apiserver's spans were sent under, given the same flag and variables.
pub fn service_name(flag: Option<String>) -> Result<String> {
    let flags = ResourceFlags { service_name: flag, ..ResourceFlags::default() };
    Ok(flags.resolve(&mut Environment::of_this_process())?.service_name().into())
}

impl SendFlags {
    pub fn resources(&self) -> Result<Resources> {
        self.resource.resolve(&mut Environment::of_this_process())
    }

    /// The path in `--output`, unless that is standard output.
    pub fn output_file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// The shipper works for as long as the runtime lives. An `--output` that is not `opened` is
    /// appended to.
    pub fn shipper(
        &self,
        opened: Option<&File>,
        patience: Patience,
    ) -> Result<(Background, Shipper)> {
        let mut environment = Environment::of_this_process();
        let resources = self.resource.resolve(&mut environment)?;
        // A write to a file blocks one worker, and the other must still answer signals.
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let transport = match self.output_file() {
            Some(path) => {
                let sink = match opened {
                    Some(file) => file.try_clone().map(Sink::Opened),
                    None => Sink::append_to(path),
                };
                let sink = sink.with_context(|| cannot_write(path))?;
                Transport::file(sink, path.display().to_string(), resources)
            }
            None if self.output.is_some() => {
                Transport::file(Sink::Stdout, "standard output".into(), resources)
            }
            None => {
                let _inside = runtime.enter();
                Transport::network(self.destination.resolve(&mut environment)?, resources)?
            }
        };
        for warning in environment.warnings {
            say(&format!("warning: {warning}"));
        }
        let shipper = Shipper::new(runtime.handle().clone(), transport, patience);
        Ok((Background(Some(runtime)), shipper))
    }
}

/// A runtime that does not wait, when it is dropped, for a write or a lookup that is stuck.
pub struct Background(Option<Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// What happened, and what to do about it.
pub fn explain(failure: &Failure, transport: &Transport) -> Vec<String> {
    let name = &transport.name;
    let (what, advice): (String, &[&str]) = match failure {
        Failure::Unreachable(why) if why.contains("refused") => (
            format!("nothing is listening at {name}: {why}"),
            &[
                "Start Jaeger:     docker run --rm -p 127.0.0.1:4317:4317 -p 127.0.0.1:16686:16686 jaegertracing/jaeger:2.12.0",
                "Send elsewhere:   --endpoint URL",
                "Write a file:     --output FILE (Jaeger's UI can open it)",
                "Or use no server: klogspan search, klogspan report",
            ],
        ),
        Failure::Unreachable(why) => (
            format!("cannot talk to {name}: {why}"),
            &[
                "Check --endpoint (http or https) and --protocol, and for TLS --ca-cert, --client-cert and --client-key.",
                "With no server, use --output FILE, klogspan search or klogspan report.",
            ],
        ),
        Failure::Deadline(why) => (
            format!("gave up on {name}: {why}"),
            &["Sending again is safe. --retry-for allows more time."],
        ),
        Failure::Refused(why) if transport.is_file() => {
            (format!("cannot write {name}: {why}"), &[])
        }
        Failure::Refused(why) => (
            format!("{name} refused: {why}"),
            &["Check --endpoint, --protocol and the credentials in --header."],
        ),
        Failure::OutputClosed => (format!("{name} was closed"), &[]),
    };
    let mut lines = vec![format!("error: {what}")];
    lines.extend(advice.iter().map(|line| format!("  {line}")));
    lines
}
