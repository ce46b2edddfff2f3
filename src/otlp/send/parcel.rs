//! What one request holds: the spans that one emitter has in some traces.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use opentelemetry_sdk::trace::SpanData;

use super::encode::{Encoding, json, protobuf};
use super::sendable::Sendable;
use super::span_data::span_data;
use crate::model::Emitter;

/// All spans that one emitter has in a batch. An exporter carries one resource, so a trace with
/// spans of the apiserver and of etcd is in two resource batches.
pub struct ResourceBatch {
    emitter: Emitter,
    /// The spans one after another, unless the exporter is to encode them.
    encoded: Vec<u8>,
    members: Vec<TraceShare>,
}

/// One trace's spans in a resource batch.
pub struct TraceShare {
    pub name: String,
    pub start: SystemTime,
    spans: u64,
    encoded: Range<usize>,
    /// Only for the exporter, which takes its spans for good at each attempt.
    trace: Option<Box<dyn Sendable>>,
}

impl ResourceBatch {
    pub fn new(emitter: Emitter) -> Self {
        Self { emitter, encoded: Vec::new(), members: Vec::new() }
    }

    /// `spans` is how many of its spans are this emitter's.
    pub fn add(&mut self, trace: &(impl Sendable + Clone), spans: u64, encoding: Encoding) {
        let (out, start) = (&mut self.encoded, self.members.last().map_or(0, |it| it.encoded.end));
        match encoding {
            Encoding::Protobuf => {
                trace.each_span_of(&self.emitter, &mut |it| protobuf::add(out, it))
            }
            Encoding::Json => trace.each_span_of(&self.emitter, &mut |it| json::add(out, it)),
            Encoding::ByExporter => {}
        }
        let (name, began) = trace.label();
        self.members.push(TraceShare {
            name,
            start: began.into(),
            spans,
            encoded: start..self.encoded.len(),
            trace: (encoding == Encoding::ByExporter).then(|| Box::new(trace.clone()) as _),
        });
    }
}

/// A part of a resource batch. It is never empty.
#[derive(Clone)]
pub struct Parcel {
    resource_batch: Arc<ResourceBatch>,
    members: Range<usize>,
}

impl From<ResourceBatch> for Parcel {
    fn from(resource_batch: ResourceBatch) -> Self {
        Self { members: 0..resource_batch.members.len(), resource_batch: Arc::new(resource_batch) }
    }
}

impl Parcel {
    pub fn emitter(&self) -> &Emitter {
        &self.resource_batch.emitter
    }

    pub fn traces(&self) -> &[TraceShare] {
        &self.resource_batch.members[self.members.clone()]
    }

    pub fn encoded(&self) -> &[u8] {
        let traces = self.traces();
        &self.resource_batch.encoded[traces[0].encoded.start..traces[traces.len() - 1].encoded.end]
    }

    /// For [`Encoding::ByExporter`].
    pub fn span_data(&self) -> Vec<SpanData> {
        let mut spans = Vec::new();
        for trace in self.traces().iter().filter_map(|member| member.trace.as_ref()) {
            trace.each_span_of(self.emitter(), &mut |span| spans.push(span_data(span)));
        }
        spans
    }

    pub fn span_count(&self) -> u64 {
        self.traces().iter().map(|member| member.spans).sum()
    }

    pub fn halves(&self) -> [Self; 2] {
        assert!(self.members.len() > 1, "one trace cannot be split");
        let Range { start, end } = self.members;
        let middle = start.midpoint(end);
        [self.with(start..middle), self.with(middle..end)]
    }

    /// A parcel of its last trace alone.
    pub fn last(&self) -> Self {
        self.with(self.members.end - 1..self.members.end)
    }

    fn with(&self, members: Range<usize>) -> Self {
        Self { resource_batch: self.resource_batch.clone(), members }
    }
}
