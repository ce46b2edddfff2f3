//! What incidents are found from.

use crate::diagnose::etcd::EtcdLog;
use crate::diagnose::history::History;
use crate::diagnose::load::LoadLog;
use crate::diagnose::{Call, Lease, Name, Names, Occurrence};
use crate::model::{Interval, LogKind, UsedLog};

/// All that incidents are found from, whatever the filters.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// What ends within this is being settled. The rest is there to compare with.
    pub turn: Interval,
    pub logs: &'a [UsedLog],
    pub names: &'a Names,
    /// In the order of their ends.
    pub calls: &'a [Call],
    pub events: &'a [Occurrence],
    /// What requests failed with, which tells much the same where the server's own log is missing.
    pub request_errors: &'a [Occurrence],
    pub etcd: &'a EtcdLog,
    pub history: &'a History<'a>,
    pub load: &'a LoadLog,
    /// In the order of their ends.
    pub renewals: &'a [Lease],
    pub only_apiserver: Option<Name>,
}

impl Facts<'_> {
    pub fn is_of_this_turn(&self, time: Interval) -> bool {
        self.turn.start < time.end && time.end <= self.turn.end
    }

    pub fn events_starting_in(&self, time: Interval) -> &[Occurrence] {
        let from = |time| self.events.partition_point(|event| event.interval.start < time);
        self.events.get(from(time.start)..from(time.end)).unwrap_or_default()
    }

    pub fn has(&self, kind: LogKind) -> bool {
        self.logs.iter().any(|log| log.kind == kind)
    }

    /// Whether writes succeeded in most seconds of that time. Nothing if no log has its requests.
    pub fn stored_throughout(&self, time: Interval) -> Option<bool> {
        let (with_writes, seconds) = self.load.seconds_with_writes(time);
        self.load.covers(time).then_some(with_writes * 4 >= seconds * 3 && with_writes > 0)
    }
}
