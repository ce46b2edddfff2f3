//! What `tail` counts of its own work.

mod incidents;
pub mod listener;
mod trouble;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, UNIX_EPOCH};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::inventory::Visibility;
use crate::otlp::send::Receipt;
use crate::tail::follow::Logs;
use incidents::IncidentMetrics;
use trouble::{ClusterMetrics, plain};

/// The loop looks five times a second, whatever the receiver does.
const STUCK_AFTER: Duration = Duration::from_mins(1);

pub struct Metrics {
    registry: Registry,
    pub trouble: ClusterMetrics,
    pub incidents: IncidentMetrics,
    pub spans_sent: Counter,
    pub spans_rejected: Counter,
    pub retries: Counter,
    pub gaps: Counter,
    pub damaged_lines: Counter,
    pub delivery_failing: Gauge,
    logs: Gauge,
    unreadable_files: Gauge,
    bytes_behind: Gauge,
    last_delivery: Gauge,
    visibility: Family<[(&'static str, &'static str); 1], Gauge>,
    last_look: Mutex<Instant>,
}

impl Metrics {
    #[rustfmt::skip]
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("klogspan");
        let it = &mut registry;
        Self {
            trouble: ClusterMetrics::new(it),
            incidents: IncidentMetrics::new(it),
            spans_sent: plain(it, "spans_sent", "Spans that the receiver accepted"),
            spans_rejected: plain(it, "spans_rejected", "Spans that the receiver refused for good"),
            retries: plain(it, "retries", "Requests that were tried again"),
            gaps: plain(it, "gaps", "Places where some of the log may have been lost"),
            damaged_lines: plain(it, "damaged_lines", "Trace lines that were not part of a whole block"),
            delivery_failing: plain(it, "delivery_failing", "1 while a request is being retried"),
            logs: plain(it, "logs", "Logs being followed"),
            unreadable_files: plain(it, "unreadable_files", "Files, folders and links that cannot be read"),
            bytes_behind: plain(it, "bytes_behind", "Bytes of log that are not yet delivered"),
            last_delivery: plain(it, "last_delivery_timestamp_seconds", "When the receiver last accepted spans"),
            visibility: plain(it, "visibility", "1 for what the logs can show of slow requests: requests, blocks, none or unknown"),
            last_look: Mutex::new(Instant::now()),
            registry,
        }
    }

    pub fn set_visibility(&self, visibility: Visibility) {
        use Visibility::{Blind, Blocks, Requests, Unknown};
        for level in [Requests, Blocks, Blind, Unknown] {
            let gauge = self.visibility.get_or_create(&[("level", level.into_str())]);
            gauge.set(i64::from(level == visibility));
        }
    }

    pub fn delivered(&self, receipt: &Receipt) {
        self.spans_sent.inc_by(receipt.accepted);
        self.spans_rejected.inc_by(receipt.rejected);
        if receipt.accepted > 0 {
            let since_1970 = UNIX_EPOCH.elapsed().unwrap_or_default();
            self.last_delivery.set(since_1970.as_secs() as i64);
        }
    }

    pub fn looked(&self, logs: &Logs) {
        self.logs.set(logs.count() as i64);
        self.unreadable_files.set(logs.unreadable() as i64);
        self.bytes_behind.set(logs.bytes_behind().try_into().unwrap_or(i64::MAX));
        *self.last_look.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    /// An outage of the receiver is not ours: a restart would only let go of deleted files.
    pub fn is_healthy(&self) -> bool {
        self.last_look.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < STUCK_AFTER
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
