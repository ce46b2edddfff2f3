//! Rebuilds the logs of a Kubernetes control plane into OpenTelemetry traces: kube-apiserver's
//! `Trace[...]` blocks, its audit log and etcd's log.
//!
//! A [`Reader`] reads files, folders and archives in whatever form
//! they are. It hands out one [`Trace`] for each slow request or other piece of work, and ends with
//! a [`Summary`] that accounts for the rest. A [`Parser`] does the same for bytes that you hold.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! let mut spans = Vec::new();
//! let summary = klogspan::Reader::new(["examples/kube-apiserver.log"]).read(|trace| {
//!     println!("{} took {:?} because of {}", trace.name(), trace.duration(), trace.cause());
//!     spans.extend(trace.span_data());
//!     ControlFlow::Continue(())
//! });
//! assert!(summary.errors.is_empty() && summary.blocks > 0);
//! ```
//!
//! [`Trace::span_data`] gives the `SpanData` that any `SpanExporter` takes, and
//! [`Trace::resource_spans`] gives etcd's spans too, under their own resource. Call the exporter
//! directly: the SDK's batch processor drops spans when its queue is full.
//!
//! [`Reader::report`] says what went wrong, as `klogspan report` does. Its [`Report`] has each
//! [`Incident`] with its root cause, and the lines that show it.
//!
//! ```
//! let (report, _summary) = klogspan::Reader::new(["examples/incident"]).report();
//! let worst = &report.incidents()[0];
//! assert_eq!(worst.reason(), Some(klogspan::Reason::EtcdDisk));
//! assert!(report.describe(worst).why.contains("WAL sync"));
//! assert_eq!(worst.evidence[0].verbatim(), "slow fdatasync");
//! ```
//!
//! The default feature, `cli`, is the `klogspan` command. With `default-features = false` the API is
//! the same, and no argument parser, async runtime or network stack is built.

// The library shares its core with the command, and only a build of both can tell what is unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod correlate;
mod diagnose;
mod inventory;
mod model;
mod otlp;
mod parse;
mod read;
mod render;
#[cfg(feature = "cli")]
mod tail;

pub use diagnose::{Citation, Health, Incident, Report};
pub use model::time::{UnknownZone, Zone};
pub use model::{Cause, Reason, Trace};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use parse::line_reader::invariants::check_line_sources;
pub use parse::source::block::text::{Damage, DamageKind};
pub use read::input::{Input, InputError};
pub use read::{Parser, Reader, Summary};
pub use render::wording::IncidentText;
