//! The apiserver's lines that are neither blocks nor requests.
//!
//! Aggregated servers are built on the same library, so most of these lines leave it to the
//! envelope to say which program wrote them.

mod dial;
mod failures;
mod life;
#[cfg(test)]
mod tests;
mod timeouts;

pub use failures::failure_in;

use super::entry::{Entry, Logger};
use super::finding::Finding;
use crate::model::EventKind;

/// Each line that is read holds one of these.
pub const PHRASES: &[&str] = &[
    "FLAG: --",
    "Version: ",
    "Build information",
    "Serving securely on ",
    "Stopped listening on ",
    "Shutting down kubernetes service",
    "timeout activity",
    "imeout or abort",
    " webhook",
    "etcdserver: ",
    "rpc error: ",
    "createTransport failed to connect",
    "}. Err: connection error",
];

/// What one server's earlier lines mean for its later ones.
#[derive(Default)]
pub struct Apiserver {
    life: life::Life,
    timeouts: timeouts::Timeouts,
    dials: dial::Dials,
}

impl Apiserver {
    pub fn read(&mut self, entry: &Entry<'_>) -> Option<Finding> {
        let words = entry.words();
        if let Some(kind) = self.life.read(entry).or_else(|| failures::read(entry, &words)) {
            let length = failures::time_given(&kind, &words).unwrap_or_default();
            let is_start = matches!(kind, EventKind::Started { .. });
            let words = if is_start { entry.with_fields(&["version"]).into() } else { words };
            return Some(Finding::event(kind, &words).lasting(length));
        }
        // etcd has gRPC's line too, in its own logger. The last of several lines has no logger.
        let may_be_own = entry.logger == Logger::Klog || entry.message.starts_with(b"}");
        self.timeouts.read(entry, &words).or_else(|| may_be_own.then(|| self.dials.read(entry))?)
    }
}
