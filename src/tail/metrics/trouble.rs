//! Metrics of what the logs show about the cluster. Every label has a bounded number of values.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use crate::diagnose::StartUp;
use crate::model::{Cause, EventKind, Finding, Observation, SLOW, Service, Trace};

const BUCKETS: [f64; 8] = [0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0];
/// The statuses that an apiserver fails with. Any other is `other`.
const CODES: [&str; 5] = ["429", "500", "502", "503", "504"];
const OTHER: &str = "other";

pub type Counters<Value> = Family<[(&'static str, Value); 1], Counter>;
type Histograms<const LABELS: usize> = Family<[(&'static str, String); LABELS], Histogram>;
type EventTest = fn(&EventKind) -> bool;

const ETCD_EVENTS: [(&str, EventTest); 8] = [
    ("slow-sync", |kind| *kind == EventKind::SlowSync),
    ("late-heartbeat", |kind| *kind == EventKind::LateHeartbeat),
    ("slow-read-index", |kind| *kind == EventKind::SlowReadIndex),
    ("leader-lost", |kind| matches!(kind, EventKind::LeaderLost { .. })),
    ("leader-elected", |kind| matches!(kind, EventKind::LeaderElected { .. })),
    ("peer-lost", |kind| matches!(kind, EventKind::PeerLost { .. })),
    ("defragmented", |kind| *kind == EventKind::Defragmented),
    ("no-space", |kind| *kind == EventKind::NoSpace),
];

/// Label values that come from the logs. Further ones, and what is no name, share `other`.
#[derive(Default)]
struct LabelValues(Mutex<HashSet<String>>);

impl LabelValues {
    const MOST: usize = 100;
    /// The greatest length of a DNS name.
    const LONGEST: usize = 253;

    fn label(&self, name: &str) -> String {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_name = (1..=Self::LONGEST).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
        if is_name && known.len() < Self::MOST {
            known.insert(name.into());
        }
        if known.contains(name) { name } else { OTHER }.into()
    }
}

pub struct ClusterMetrics {
    blocks: Counter,
    durations: Histograms<2>,
    causes: Counters<&'static str>,
    failures: Counters<&'static str>,
    webhook_calls: Histograms<1>,
    webhook_failures: Counters<String>,
    etcd_calls: Counter,
    etcd_events: Counters<&'static str>,
    resources: LabelValues,
    webhooks: LabelValues,
    start_up: Mutex<StartUp>,
}

impl ClusterMetrics {
    #[rustfmt::skip]
    pub fn new(it: &mut Registry) -> Self {
        let histogram = || Histogram::new(BUCKETS);
        Self {
            blocks: plain(it, "blocks", "Blocks rebuilt"),
            durations: add(it, "slow_request_duration_seconds", "Requests that left a block or took 500 ms, less streams", Family::new_with_constructor(histogram)),
            causes: add(it, "slow_requests", "The same requests, by where most of their time went", at_zero("cause", Cause::ALL.map(Cause::as_str))),
            failures: add(it, "failed_requests", "Requests that ended in 429 or 5xx or, with no known status, logged an error", at_zero("code", CODES.into_iter().chain([OTHER]))),
            webhook_calls: add(it, "slow_webhook_call_duration_seconds", "Calls of a webhook that a block shows to have taken 500 ms", Family::new_with_constructor(histogram)),
            webhook_failures: plain(it, "webhook_failures", "Calls of an admission webhook that failed, whether or not that was ignored"),
            etcd_calls: plain(it, "etcd_slow_calls", "Calls that etcd logged as slow"),
            etcd_events: add(it, "etcd_events", "Events in etcd's log", at_zero("kind", ETCD_EVENTS.map(|(label, _)| label))),
            resources: LabelValues::default(),
            webhooks: LabelValues::default(),
            start_up: Mutex::default(),
        }
    }

    pub fn observe(&self, finding: &Finding) {
        match finding {
            Finding::Trace(trace) => self.observe_trace(trace),
            Finding::Context(seen) => self.observe_event(seen),
            Finding::Unremarkable(_) => {}
        }
    }

    fn observe_trace(&self, trace: &Trace) {
        self.blocks.inc_by(trace.block_count());
        self.etcd_calls
            .inc_by(trace.evidence.iter().filter_map(Observation::etcd_call).count() as u64);
        for call in trace.webhook_calls().filter(|call| call.interval.length() >= SLOW) {
            let seconds = std::time::Duration::from(call.interval.length()).as_secs_f64();
            let labels = [("webhook", self.webhooks.label(call.name))];
            self.webhook_calls.get_or_create(&labels).observe(seconds);
        }

        let Some(request) = trace.request() else { return };
        if trace.has_failed() && !self.start_up().explains(trace) {
            let code = CODES.into_iter().find(|code| code.parse().ok() == request.status);
            self.failures.get_or_create(&[("code", code.unwrap_or(OTHER))]).inc();
        }
        let is_slow = trace.block().is_some() || trace.interval().length() >= SLOW;
        if is_slow && !request.is_stream() {
            let labels = [
                ("verb", request.operation.into_str().to_ascii_lowercase()),
                ("resource", self.resources.label(request.target.resource)),
            ];
            self.durations.get_or_create(&labels).observe(trace.duration().as_secs_f64());
            self.causes.get_or_create(&[("cause", trace.cause().as_str())]).inc();
        }
    }

    fn start_up(&self) -> MutexGuard<'_, StartUp> {
        self.start_up.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn observe_event(&self, seen: &Observation) {
        self.start_up().note(seen);
        let Some(event) = seen.event() else { return };
        if let EventKind::WebhookFailed { webhook, .. } = &event.kind {
            self.webhook_failures.get_or_create(&[("webhook", self.webhooks.label(webhook))]).inc();
        } else if seen.origin.emitter.service == Service::Etcd
            && let Some((label, _)) = ETCD_EVENTS.iter().find(|(_, is_it)| is_it(&event.kind))
        {
            self.etcd_events.get_or_create(&[("kind", *label)]).inc();
        }
    }
}

/// Registers a metric that needs no setting up.
pub fn plain<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    add(registry, name, help, M::default())
}

pub fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// Prometheus sees no increase in a series that first appears at 1.
pub fn at_zero(
    label: &'static str,
    values: impl IntoIterator<Item = &'static str>,
) -> Counters<&'static str> {
    let counters = Counters::default();
    for value in values {
        drop(counters.get_or_create(&[(label, value)]));
    }
    counters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_a_log_give_few_labels_and_no_markup() {
        let names = LabelValues::default();
        assert_eq!(
            ["a.example", "a\"b", ""].map(|it| names.label(it)),
            ["a.example", OTHER, OTHER]
        );
        let labels: HashSet<String> = (0..500).map(|n| names.label(&n.to_string())).collect();
        assert_eq!(
            (labels.len(), names.label("a.example")),
            (LabelValues::MOST, "a.example".into())
        );
    }
}
