//! The pipeline over logs that are still being written.
//!
//! ```text
//! bytes ─▶ log ─▶ queue ─▶ merge ─▶ timelines ─▶ findings ─▶ ticket ─▶ acknowledgement
//!           └─ ledger ◀──────────────────────────────────────────────────────┘
//! ```
//!
//! A log's position stays before its oldest evidence that is not delivered. What lies after that and
//! is delivered goes into its [`LogNotes`], and is passed over when it is read again. So after a restart
//! the correlator holds just what it held before.

mod content;
mod lane;
mod ledger;
mod log;
mod merge;
mod queue;
#[cfg(test)]
mod tests;
mod timelines;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::correlate::EtcdState;
use crate::inventory::clock::LiveMatcher;
use crate::inventory::{CallCounts, ServerRun, Visibility, names_in_several_namespaces};
use crate::model::{Finding, Instant, LogKind, Observation, Service, Slack, Zone};
use crate::parse::{Damage, DamageKind, Demand};
#[cfg(test)]
pub use lane::END_WAIT;
pub use lane::Lane;
use ledger::LedgerKey;
pub use log::{LiveLog, LogNotes, ReadEvent, Unread};
use timelines::Timelines;

/// No log is slow so often within the longest wait. Past this, its ledger is made to shrink.
const LONGEST_LEDGER: usize = 100_000;

/// Where an observation that went to a correlator came from.
struct LineRef {
    log: Arc<str>,
    lane: Lane,
    key: LedgerKey,
    read: Instant,
}

/// The evidence that left the correlators with one ticket's traces, and what they knew after that.
struct InFlightBatch {
    /// Nothing once it is acknowledged.
    ticket: Option<u64>,
    lines: Vec<LineRef>,
    memory: EtcdState,
}

/// Call [`look`](Self::look) with what is on disk, [`LiveLog::take`] with what is read of it,
/// [`findings`](Self::findings), and [`acknowledge`](Self::acknowledge) as those are delivered.
#[derive(Default)]
pub struct Live {
    demand: Demand,
    zone: Option<Zone>,
    /// With fewer logs than this, some that the user named have yet to appear.
    expected_logs: usize,
    /// The wall clock at the last look. Nothing is known of what was written since.
    now: Instant,
    logs: BTreeMap<Arc<str>, LiveLog>,
    /// The notes of logs that have not been opened.
    saved_notes: BTreeMap<String, LogNotes>,
    matcher: LiveMatcher,
    timelines: Timelines,
    /// By serial number, which stands in an observation's offset since offsets repeat between logs.
    held: HashMap<u64, LineRef>,
    next_serial: u64,
    /// Oldest first. Only an unbroken run of acknowledgements counts.
    in_flight: VecDeque<InFlightBatch>,
    /// As of the last batch that counts.
    memory: EtcdState,
}

impl Slack for Live {
    fn release_slack(&mut self) {
        self.logs.values_mut().for_each(|log| log.queue.release_slack());
        self.timelines.release_slack();
        self.held.release_slack();
    }
}

impl Live {
    pub fn new(
        demand: Demand,
        zone: Option<Zone>,
        expected_logs: usize,
        saved_notes: BTreeMap<String, LogNotes>,
        memory: EtcdState,
    ) -> Self {
        let timelines = Timelines::new(memory.clone());
        Self { demand, zone, expected_logs, saved_notes, timelines, memory, ..Self::default() }
    }

    /// Takes all the logs that there are at `now`.
    pub fn look<'a>(&mut self, now: Instant, logs: impl IntoIterator<Item = (&'a str, Unread)>) {
        self.now = now;
        let (mut before, mut has_a_new_log) = (std::mem::take(&mut self.logs), false);
        for (name, unread) in logs {
            let (name, mut log) = before.remove_entry(name).unwrap_or_else(|| {
                has_a_new_log = true;
                let notes = self.saved_notes.remove(name).unwrap_or_default();
                (name.into(), LiveLog::new(name, self.demand.clone(), self.zone, notes))
            });
            log.look(now, unread);
            self.logs.insert(name, log);
        }
        if has_a_new_log {
            self.find_namesakes();
        }
    }

    fn find_namesakes(&mut self) {
        let pod = |log: &LiveLog| Some(log.path.emitter.instance.as_ref()?.name().clone());
        let pods = self.logs.values().filter_map(|it| pod(it).zip(it.path.namespace.clone()));
        let shared = names_in_several_namespaces(pods);
        for log in self.logs.values_mut() {
            log.has_a_namesake |= pod(log).is_some_and(|name| shared.contains(&name));
        }
    }

    pub fn apiserver_namespaces(&self) -> impl Iterator<Item = &str> {
        let paths = self.logs.values().map(|log| &log.path);
        let of_apiservers = paths.filter(|path| path.emitter.service == Service::Apiserver);
        of_apiservers.filter_map(|path| path.namespace.as_deref())
    }

    pub fn log(&self, name: &str) -> Option<&LiveLog> {
        self.logs.get(name)
    }

    pub fn log_mut(&mut self, name: &str) -> Option<&mut LiveLog> {
        self.logs.get_mut(name)
    }

    /// Whether to read on in this log. One that is ahead of the others waits, so memory is bounded.
    pub fn wants(&self, name: &str) -> bool {
        let is_clogged = |log: &LiveLog| log.ledger_length() > LONGEST_LEDGER;
        self.log(name).is_some_and(|log| {
            !log.knows_what_is_next() && (self.in_flight.is_empty() || !is_clogged(log))
        })
    }

    /// What is ready. No position passes its evidence until `ticket` is acknowledged.
    pub fn findings(&mut self, ticket: u64) -> Vec<Finding> {
        self.merge();
        if !self.is_behind() {
            self.timelines.give_up_on_the_unfinished(self.now);
        }
        let is_clogged = self.logs.values().any(|log| log.ledger_length() > LONGEST_LEDGER);
        if is_clogged && self.in_flight.is_empty() {
            self.timelines.finish();
        }
        self.hand_out(ticket)
    }

    /// All findings, with no wait for more evidence, for when no more will come.
    pub fn last_findings(&mut self, ticket: u64) -> Vec<Finding> {
        for log in self.logs.values_mut() {
            log.stop_waiting();
        }
        self.merge();
        self.timelines.finish();
        self.hand_out(ticket)
    }

    fn hand_out(&mut self, ticket: u64) -> Vec<Finding> {
        let edges = self.logs.values_mut().flat_map(|log| log.edges.drain(..));
        let mut findings: Vec<Finding> = edges.map(Finding::Context).collect();
        if !self.timelines.take_findings(&mut findings) {
            return findings;
        }
        let still_held: HashSet<u64> = self.timelines.held_offsets().collect();
        let released = self.held.extract_if(|serial, _| !still_held.contains(serial));
        let lines = released.map(|(_, line)| line).collect();
        let has_traces = findings.iter().any(|finding| matches!(finding, Finding::Trace(_)));
        let (ticket, memory) = (has_traces.then_some(ticket), self.timelines.memory());
        self.in_flight.push_back(InFlightBatch { ticket, lines, memory });
        self.settle();
        findings
    }

    pub fn acknowledge(&mut self, ticket: u64) {
        for batch in &mut self.in_flight {
            batch.ticket.take_if(|its| *its == ticket);
        }
        self.settle();
    }

    fn settle(&mut self) {
        while let Some(done) = self.in_flight.pop_front_if(|first| first.ticket.is_none()) {
            for LineRef { log, lane, key, .. } in done.lines {
                if let Some(log) = self.logs.get_mut(&log) {
                    log.settle(lane, key);
                }
            }
            self.memory = done.memory;
        }
    }

    /// Whether any log has more to read.
    pub fn is_behind(&self) -> bool {
        self.logs.values().any(LiveLog::is_behind)
    }

    /// The members of etcd whose logs were seen to grow, and so are no old copies.
    pub fn living_members(&self) -> impl Iterator<Item = &Arc<str>> {
        self.logs.values().flat_map(|log| &log.living_members)
    }

    pub fn calls_of(&self, member: &str) -> CallCounts {
        let mut all = CallCounts::default();
        self.logs.values().filter_map(|log| log.calls_of(member)).for_each(|calls| all += calls);
        all
    }

    /// What has been read, and is in no finding yet.
    pub fn pending(&self) -> impl Iterator<Item = &Observation> {
        self.logs.values().flat_map(|log| log.queue.iter()).chain(self.timelines.undecided())
    }

    /// The next observation of each log, which may be far ahead of the findings.
    pub fn upcoming(&self) -> impl Iterator<Item = &Observation> {
        self.logs.values().filter_map(|log| Some(&log.queue.first()?.observation))
    }

    /// For each lane of each log, the offset before which all is delivered.
    pub fn positions(&self) -> impl Iterator<Item = (&str, Lane, u64)> {
        self.logs.iter().flat_map(|(name, log)| {
            log.positions().map(move |(lane, offset)| (&**name, lane, offset))
        })
    }

    /// To be saved together with the positions, as the logs' notes are.
    pub fn memory(&self) -> &EtcdState {
        &self.memory
    }

    pub fn take_damage(&mut self) -> Vec<(DamageKind, Damage)> {
        self.logs.values_mut().flat_map(|log| log.damage.drain(..)).collect()
    }

    /// What the apiserver that started last has stated. Older containers leave their logs behind.
    pub fn server(&self) -> Option<&ServerRun> {
        let runs = self.logs.values().map(|log| log.content().apiserver.latest());
        runs.filter(|run| run.visibility() != Visibility::Unknown).max_by_key(|run| run.started)
    }

    /// Unknown while a log has not been read far enough to tell.
    pub fn visibility(&self) -> Visibility {
        if self.kinds().contains(&LogKind::Audit) {
            Visibility::Requests
        } else if self.logs.values().all(LiveLog::has_been_read_through) {
            self.server().map_or(Visibility::Unknown, ServerRun::visibility)
        } else {
            Visibility::Unknown
        }
    }

    pub fn kinds(&self) -> BTreeSet<LogKind> {
        self.logs.values().flat_map(|log| log.content().kinds.iter().copied()).collect()
    }
}
