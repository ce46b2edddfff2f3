//! Tells the health polls of a server that is starting. Its 500 means "not yet", and is no failure.

use crate::model::{
    Body, Duration, EventKind, Instant, Observation, RequestLog, SLOW, Service, Trace,
};

/// The kubelet polls a starting server every 10 s, so a longer pause means that it became ready.
const LONGEST_PAUSE: Duration = Duration::seconds(15);
/// kubeadm's start-up probe gives up after four minutes.
const LONGEST_START: Duration = Duration::seconds(300);

/// It takes findings in the order in which the correlator hands them out. An audit event does not
/// say which server it is from, so the start of any server counts.
#[derive(Default)]
pub struct StartUp {
    latest: Option<ServerStart>,
    has_seen_an_audit_log: bool,
}

struct ServerStart {
    began: Instant,
    last_sign: Instant,
}

impl StartUp {
    pub fn note(&mut self, seen: &Observation) {
        let is_start = match &seen.body {
            Body::Event(event) => {
                matches!(event.kind, EventKind::Started { .. } | EventKind::Serving)
                    && seen.origin.emitter.service == Service::Apiserver
            }
            // An audit log shows no start, but may begin with one.
            Body::Load(load) if load.log == RequestLog::Audit => {
                !std::mem::replace(&mut self.has_seen_an_audit_log, true)
            }
            _ => false,
        };
        if is_start {
            let began = seen.interval.start;
            self.latest = Some(ServerStart { began, last_sign: began });
        }
    }

    /// Whether `trace` is a poll that a starting server answered at once. If so, the start goes on.
    pub fn explains(&mut self, trace: &Trace) -> bool {
        let (Some(start), Some(record)) = (&mut self.latest, trace.record()) else { return false };
        let end = trace.interval().end;
        let is_during_the_start =
            (end - start.last_sign).abs() <= LONGEST_PAUSE && end - start.began <= LONGEST_START;
        let is_explained =
            record.is_health_check() && is_during_the_start && trace.interval().length() < SLOW;
        if is_explained {
            start.last_sign = end;
        }
        is_explained
    }
}
