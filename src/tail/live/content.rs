//! What a log has shown itself to be. A server states much of it only as it starts, so it is saved.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::inventory::{ServerFacts, kind_of, kind_of_service};
use crate::model::{Emitter, EventKind, Instance, Instant, LogKind, Observation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogFacts {
    pub kinds: BTreeSet<LogKind>,
    /// The facts of the apiserver's last run alone, since an upgrade or a flag changes what it logs.
    pub server: ServerFacts,
    pub started: Option<Instant>,
    /// A server lists its flags before it states its version.
    next_server: ServerFacts,
}

impl LogFacts {
    pub fn note_path(&mut self, emitter: &Emitter) {
        if matches!(emitter.instance, Some(Instance::Pod(_))) {
            self.kinds.insert(kind_of_service(&emitter.service));
        }
    }

    pub fn note(&mut self, seen: &Observation) {
        let (kind, time) = (kind_of(seen), Some(seen.interval.end));
        self.kinds.extend(kind);
        let is_of_an_earlier_run = time <= self.started;
        if kind != Some(LogKind::Apiserver) || is_of_an_earlier_run {
            return;
        }
        match seen.event().map(|event| &event.kind) {
            Some(EventKind::Flag { .. }) => self.next_server.note(seen),
            Some(EventKind::Started { version: Some(_) }) => {
                self.server = std::mem::take(&mut self.next_server);
                self.server.note(seen);
                self.started = time;
            }
            _ => self.server.note(seen),
        }
    }
}
