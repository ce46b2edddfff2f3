//! What can be sent as a trace: a request or other work, and an incident.

use crate::model::{Emitter, IncidentSpan, Instant, SpanView, Trace};

pub trait Sendable: Send + Sync + 'static {
    /// Its name and its start, by which a message tells of it.
    fn label(&self) -> (String, Instant);
    /// At least the size of its spans as protobuf.
    fn size_bound(&self) -> usize;
    /// The emitter of each of its spans.
    fn emitters(&self) -> Vec<&Emitter>;
    fn each_span_of(&self, emitter: &Emitter, take: &mut dyn FnMut(&SpanView<'_>));
}

impl Sendable for Trace {
    fn label(&self) -> (String, Instant) {
        (self.name(), self.interval().start)
    }

    fn size_bound(&self) -> usize {
        self.size_bound()
    }

    fn emitters(&self) -> Vec<&Emitter> {
        self.spans.iter().map(|span| self.emitter_of(span)).collect()
    }

    fn each_span_of(&self, emitter: &Emitter, take: &mut dyn FnMut(&SpanView<'_>)) {
        self.for_each_span_of(emitter, take);
    }
}

impl Sendable for IncidentSpan {
    fn label(&self) -> (String, Instant) {
        (self.name(), self.interval.start)
    }

    fn size_bound(&self) -> usize {
        self.size_bound()
    }

    fn emitters(&self) -> Vec<&Emitter> {
        vec![Self::emitter()]
    }

    fn each_span_of(&self, _: &Emitter, take: &mut dyn FnMut(&SpanView<'_>)) {
        self.view(take);
    }
}
