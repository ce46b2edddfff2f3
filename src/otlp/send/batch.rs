//! Whole traces that go out together.
//!
//! Each is encoded as it is added, while it is in the CPU's cache. Doing that on the thread that
//! sends it takes three times as long.

use std::collections::BTreeMap;

use super::encode::Encoding;
use super::parcel::{Parcel, ResourceBatch};
use super::sendable::Sendable;
use crate::model::Emitter;

/// Well under the 4 MiB that gRPC receivers take.
const BATCH_BYTES: usize = 1 << 20;

pub struct Batch {
    encoding: Encoding,
    resource_batches: BTreeMap<Emitter, ResourceBatch>,
    size_bound: usize,
}

impl Batch {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self { encoding, resource_batches: BTreeMap::new(), size_bound: 0 }
    }

    /// Adds `trace`. If there is no room, it starts a new batch and the full one is returned.
    pub fn push(&mut self, trace: &(impl Sendable + Clone)) -> Option<Self> {
        let size_bound = trace.size_bound();
        let full = if self.size_bound + size_bound > BATCH_BYTES { self.take() } else { None };
        self.size_bound += size_bound;
        let mut emitters = trace.emitters();
        emitters.sort_unstable();
        for its_spans in emitters.chunk_by(PartialEq::eq) {
            let emitter = its_spans[0];
            let resource_batch = self.resource_batches.entry(emitter.clone());
            resource_batch.or_insert_with(|| ResourceBatch::new(emitter.clone())).add(
                trace,
                its_spans.len() as u64,
                self.encoding,
            );
        }
        full
    }

    /// All that it holds, and then `traces`, in as many batches as that takes.
    pub fn split(mut self, traces: &[impl Sendable + Clone]) -> Vec<Self> {
        let mut batches: Vec<Self> = traces.iter().filter_map(|trace| self.push(trace)).collect();
        batches.extend(self.take());
        batches
    }

    pub fn take(&mut self) -> Option<Self> {
        (!self.resource_batches.is_empty())
            .then(|| std::mem::replace(self, Self::new(self.encoding)))
    }

    /// One parcel for each emitter.
    pub(super) fn into_parcels(self) -> Vec<Parcel> {
        self.resource_batches.into_values().map(Parcel::from).collect()
    }
}
