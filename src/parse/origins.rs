//! Observations share their origins, of which a log has few.

use std::sync::Arc;

use foldhash::HashSet;

use crate::model::{Bystander, Emitter, Log, Origin};

#[derive(Default)]
pub struct Origins {
    known: HashSet<Arc<Origin>>,
    last: Option<Arc<Origin>>,
}

impl Origins {
    /// A log whose every line has another label must not fill the memory.
    const MOST: usize = 4096;

    pub fn of(&mut self, emitter: Emitter, label: Option<&str>, log: &Log) -> Arc<Origin> {
        let named = emitter.instance.as_ref().map(|instance| instance.name().clone());
        let server = named.as_deref().or(label).unwrap_or(&log.family);
        let is_same = |origin: &&Arc<Origin>| {
            origin.emitter == emitter && *origin.server == *server && *origin.file == *log.name
        };
        if let Some(last) = self.last.as_ref().filter(is_same) {
            return last.clone();
        }
        let (file, family) = (log.name.as_str().into(), log.family.as_str().into());
        let (namespace, bystander) =
            (log.namespace.clone(), log.is_document.then_some(Bystander::Quotation));
        let origin = Origin { emitter, server: server.into(), file, family, namespace, bystander };
        let origin = self.known.get(&origin).cloned().unwrap_or_else(|| Arc::new(origin));
        if self.known.len() < Self::MOST {
            self.known.insert(origin.clone());
        }
        self.last.insert(origin).clone()
    }
}
