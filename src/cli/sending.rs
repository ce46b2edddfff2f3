//! What `replay` and `tail` share: the flags that say where spans go.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::runtime::{Builder, Runtime};

use super::console::say;
use super::output::cannot_write;
use crate::otlp::Resources;
use crate::otlp::send::settings::{
    self, COMPRESSIONS, Choices, DestinationChoice, Environment, PROTOCOLS,
};
use crate::otlp::send::{Compression, Patience, Protocol, Shipper, Sink, Transport};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Destination (flags beat the standard OTEL_* variables)")]
pub struct SendFlags {
    /// Write OTLP/JSON to a file instead, one request a line; - for standard output
    #[arg(long, short, value_name = "FILE", conflicts_with = "network")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    destination: DestinationFlags,
    /// Service that the apiserver's spans appear under [default: kube-apiserver]
    #[arg(long, value_name = "NAME")]
    service_name: Option<String>,
    /// Attribute of the resource, such as k8s.cluster.name=prod; repeatable
    #[arg(long = "resource-attribute", value_name = "KEY=VALUE")]
    attributes: Vec<String>,
}

// Values that may hold credentials are plain strings here, because clap repeats a value that it refuses.
#[derive(clap::Args)]
#[group(id = "network", multiple = true)]
struct DestinationFlags {
    /// OTLP receiver [default: http://localhost:4317]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// Default: grpc, or http/protobuf for port 4318 or a /v1/traces path
    #[arg(long, value_parser = one_of(PROTOCOLS))]
    protocol: Option<Protocol>,
    /// Header for every request; repeatable
    #[arg(long = "header", value_name = "NAME=VALUE")]
    headers: Vec<String>,
    /// Compress requests
    #[arg(long, value_parser = one_of(COMPRESSIONS))]
    compression: Option<Compression>,
    /// Time allowed for one request [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Trust this PEM certificate authority instead of the system's
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// PEM certificate for mutual TLS
    #[arg(long, value_name = "FILE")]
    client_cert: Option<PathBuf>,
    /// PEM key for mutual TLS
    #[arg(long, value_name = "FILE")]
    client_key: Option<PathBuf>,
}

impl DestinationFlags {
    fn choice(&self) -> DestinationChoice {
        DestinationChoice {
            endpoint: self.endpoint.clone(),
            protocol: self.protocol,
            headers: self.headers.clone(),
            compression: self.compression,
            timeout: self.timeout,
            ca_cert: self.ca_cert.clone(),
            client_cert: self.client_cert.clone(),
            client_key: self.client_key.clone(),
        }
    }
}

fn one_of<T: Copy + Send + Sync>(choices: Choices<T>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.names())
        .try_map(move |name| choices.named(&name).ok_or("no such value"))
}

/// The name that the apiserver's spans were sent under, given the same flag and variables.
pub fn service_name(flag: Option<String>) -> Result<String> {
    Ok(settings::resources(flag, &[], &mut Environment::of_this_process())?.service_name().into())
}

impl SendFlags {
    pub fn resources(&self) -> Result<Resources> {
        settings::resources(
            self.service_name.clone(),
            &self.attributes,
            &mut Environment::of_this_process(),
        )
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
        let resources =
            settings::resources(self.service_name.clone(), &self.attributes, &mut environment)?;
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
                Transport::network(self.destination.choice().resolve(&mut environment)?, resources)?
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
