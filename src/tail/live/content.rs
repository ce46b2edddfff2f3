//! What a log has shown itself to be. A server states much of it only as it starts, so it is saved.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::inventory::{Runs, kind_of, kind_of_service};
use crate::model::{Emitter, Instance, LogKind, Observation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogFacts {
    pub kinds: BTreeSet<LogKind>,
    /// Only its latest run is kept.
    pub apiserver: Runs,
}

impl LogFacts {
    pub fn note_path(&mut self, emitter: &Emitter) {
        if matches!(emitter.instance, Some(Instance::Pod(_))) {
            self.kinds.insert(kind_of_service(&emitter.service));
        }
    }

    pub fn note(&mut self, seen: &Observation) {
        let kind = kind_of(seen);
        self.kinds.extend(kind);
        if kind == Some(LogKind::Apiserver) {
            self.apiserver.note(seen);
            self.apiserver.forget_all_but_the_latest();
        }
    }
}
