//! Finds the requests that an audit log shows to have been received, and never to have ended.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::assemble::alone;
use super::matching::key;
use super::schedule::LONGEST_HOLD;
use crate::model::{
    Body, Duration, EventKind, Finding, Instant, Interval, MINUTE, Observation, RequestLog, SLOW,
    Service, Slack,
};

/// A log with no event for longer may have a hole, or its server may be gone.
const LONGEST_PAUSE: Duration = Duration::seconds(3);

#[derive(Default)]
pub struct Unfinished {
    /// By the identity with which the load would count their ends.
    waiting: HashMap<u64, Observation>,
    /// When each was received, with that identity and a hash of its id. The oldest is first.
    order: VecDeque<(Instant, u64, u64)>,
    by_id: HashMap<u64, u64>,
    logs: HashMap<Arc<str>, AuditActivity>,
    /// When apiservers started, while receipts were waiting.
    starts: VecDeque<Instant>,
}

/// The runs of time in which one log went on with no pause, for the last minute or so.
#[derive(Default)]
struct AuditActivity {
    any_stage: VecDeque<Interval>,
    /// It is empty only if the log has shown no request to end.
    ends: VecDeque<Interval>,
}

impl Slack for Unfinished {
    fn release_slack(&mut self) {
        self.waiting.release_slack();
        self.order.release_slack();
        self.by_id.release_slack();
    }
}

impl Unfinished {
    pub fn hold(&mut self, receipt: Observation) {
        let Some(record) = receipt.request() else { return };
        let (time, identity, id) = (receipt.interval.end, record.identity, key(&*record.id));
        note_activity(
            &mut self.logs.entry(receipt.origin.server.clone()).or_default().any_stage,
            time,
        );
        self.order.push_back((time, identity, id));
        self.by_id.insert(id, identity);
        self.waiting.insert(identity, receipt);
    }

    /// The receipts of the requests that have not ended so far.
    #[cfg(feature = "cli")]
    pub fn waiting(&self) -> impl Iterator<Item = &Observation> {
        self.waiting.values()
    }

    /// Takes any other observation, which may show that a request did end.
    pub fn note(&mut self, seen: &Observation) {
        let id = match &seen.body {
            Body::Load(load) if load.log == RequestLog::Audit && !load.requests.is_empty() => {
                // Only the start of that second is sure to be within the log.
                let log = self.logs.entry(seen.origin.server.clone()).or_default();
                note_activity(&mut log.any_stage, seen.interval.start);
                note_activity(&mut log.ends, seen.interval.start);
                if !self.waiting.is_empty() {
                    load.requests.iter().for_each(|it| _ = self.waiting.remove(&it.identity));
                }
                return;
            }
            _ if self.waiting.is_empty() => return,
            Body::Event(event)
                if matches!(event.kind, EventKind::Started { .. })
                    && seen.origin.emitter.service == Service::Apiserver =>
            {
                return self.starts.push_back(seen.interval.end);
            }
            Body::Request(record) => record.audit_id(),
            Body::Block(block) => block.audit_id(),
            _ => None,
        };
        if let Some(identity) = id.and_then(|id| self.by_id.remove(&key(id))) {
            self.waiting.remove(&identity);
        }
    }

    /// Hands out those that would have timed out by `now`.
    pub fn decide(&mut self, now: Instant, findings: &mut Vec<Finding>) {
        while let Some((time, identity, id)) =
            self.order.pop_front_if(|(time, ..)| *time + LONGEST_HOLD < now)
        {
            let was_used_again =
                self.waiting.get(&identity).is_some_and(|it| it.interval.end > time);
            if was_used_again {
                continue;
            }
            self.by_id.remove(&id);
            while self.starts.pop_front_if(|start| *start < time).is_some() {}
            let restart = self.starts.front().copied().filter(|&start| start - time <= MINUTE);
            let receipt = self.waiting.remove(&identity);
            findings.extend(
                receipt.and_then(|it| self.logs.get(&it.origin.server)?.judge(it, restart)),
            );
        }
    }
}

impl AuditActivity {
    /// Nothing if the log may hold nothing but receipts. `restart` is the next start of a server.
    fn judge(&self, mut receipt: Observation, restart: Option<Instant>) -> Option<Finding> {
        let received = receipt.interval.end;
        let going_on_until = |runs: &VecDeque<Interval>| {
            let its_run =
                runs.iter().rfind(|run| run.padded(LONGEST_PAUSE).contains(Interval::at(received)));
            its_run.map_or(received, |run| run.end.max(received))
        };
        self.ends.front()?;
        // A server that goes on answering would have timed it out. So the event of its end was lost.
        let is_lost = going_on_until(&self.ends) >= received + MINUTE - LONGEST_PAUSE;
        if !is_lost || restart.is_some() {
            receipt.interval.end =
                going_on_until(&self.any_stage).min(restart.unwrap_or(received + MINUTE));
        }
        let is_slow = receipt.interval.length() >= SLOW;
        Some(if is_slow { Finding::Trace(alone(receipt)) } else { Finding::Unremarkable(receipt) })
    }
}

fn note_activity(runs: &mut VecDeque<Interval>, time: Instant) {
    match runs.back_mut() {
        Some(last) if time - last.end <= LONGEST_PAUSE => last.end = last.end.max(time),
        _ => runs.push_back(Interval::at(time)),
    }
    while runs.get(1).is_some_and(|next| time - next.end > LONGEST_HOLD * 2) {
        runs.pop_front();
    }
}
