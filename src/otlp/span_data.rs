//! Traces as the OpenTelemetry SDK's types.

use std::collections::BTreeSet;

use opentelemetry::trace::{Event, Link, SpanContext, SpanKind, Status, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue, SpanId, TraceFlags};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};

use crate::model::{AttributeValue, Emitter, Kind, SpanAddress, SpanView, Trace};
use crate::otlp::Resources;

/// The instrumentation scope. It has no version, so that a later release sends the same bytes.
pub const SCOPE: &str = "klogspan";

impl Trace {
    /// The spans that belong to [`resource`](Self::resource), parents first, for any `SpanExporter`.
    /// That is all of them, but for etcd's under a request.
    pub fn span_data(&self) -> Vec<SpanData> {
        self.span_data_of(&self.origin().emitter)
    }

    /// The resource of its top span: the service, and the pod or host if the log names one.
    pub fn resource(&self) -> Resource {
        Resources::default().resource(&self.origin().emitter)
    }

    /// All its spans, by resource. An exporter has one resource, so each group needs its own.
    pub fn resource_spans(&self) -> Vec<(Resource, Vec<SpanData>)> {
        let emitters: BTreeSet<_> = self.spans.iter().map(|span| self.emitter_of(span)).collect();
        let group = |emitter| (Resources::default().resource(emitter), self.span_data_of(emitter));
        emitters.into_iter().map(group).collect()
    }

    fn span_data_of(&self, emitter: &Emitter) -> Vec<SpanData> {
        let mut spans = Vec::with_capacity(self.spans.len());
        self.for_each_span_of(emitter, |span| spans.push(span_data(span)));
        spans
    }
}

pub fn span_data(span: &SpanView<'_>) -> SpanData {
    let (mut events, mut links) = (SpanEvents::default(), SpanLinks::default());
    events.events.extend(
        (span.events.iter())
            .map(|it| Event::new(it.name, it.time.into(), key_values(&it.attributes.0), 0)),
    );
    links.links.extend(
        span.links.iter().map(|it| Link::new(context(it.target), key_values(&it.attributes.0), 0)),
    );
    SpanData {
        span_context: context(SpanAddress::new(span.trace_id, span.span.id)),
        parent_span_id: span.parent_id.map_or(SpanId::INVALID, SpanId::from),
        parent_span_is_remote: false,
        span_kind: match span.kind {
            Kind::Internal => SpanKind::Internal,
            Kind::Server => SpanKind::Server,
            Kind::Client => SpanKind::Client,
        },
        name: span.name.to_owned().into(),
        start_time: span.interval.start.into(),
        end_time: span.interval.end.into(),
        attributes: key_values(span.attributes),
        dropped_attributes_count: 0,
        events,
        links,
        status: span.error.map_or(Status::Unset, |error| Status::error(error.to_owned())),
        instrumentation_scope: InstrumentationScope::builder(SCOPE).build(),
    }
}

fn context(address: SpanAddress) -> SpanContext {
    let (trace, span) = (address.trace().into(), address.span.into());
    SpanContext::new(trace, span, TraceFlags::SAMPLED, false, TraceState::NONE)
}

fn key_values(attributes: &[(&str, AttributeValue<'_>)]) -> Vec<KeyValue> {
    let pair = |(key, value): &(&str, AttributeValue<'_>)| match value {
        AttributeValue::Text(text) => KeyValue::new(key.to_string(), text.to_string()),
        AttributeValue::Integer(number) => KeyValue::new(key.to_string(), *number),
        AttributeValue::Flag(flag) => KeyValue::new(key.to_string(), *flag),
    };
    attributes.iter().map(pair).collect()
}
