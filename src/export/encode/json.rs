//! An `ExportTraceServiceRequest` as one line of OTLP/JSON, written straight from borrowed spans.

use std::io::Write as _;

use super::{Payload, SCOPE, SPAN_FLAGS, STATUS_ERROR};
use crate::model::{SpanView, Value};

pub fn encode(payload: &Payload<'_>) -> Vec<u8> {
    let mut json = Json(Vec::with_capacity(2 * payload.parcel.size_bound()));
    json.raw(r#"{"resourceSpans":[{"resource":{"attributes":["#);
    payload
        .resource
        .iter()
        .for_each(|(key, value)| json.attribute(key, &Value::Text((*value).into())));
    json.raw(r#"]},"scopeSpans":[{"scope":{"name":"#).text(SCOPE).raw(r#"},"spans":["#);
    payload.parcel.for_each_span(|span| json.span(span));
    json.raw("]}]}]}\n");
    json.0
}

struct Json(Vec<u8>);

impl Json {
    fn span(&mut self, span: &SpanView<'_>) {
        // Writing to a vector cannot fail.
        _ = write!(
            self.element().0,
            r#"{{"traceId":"{:032x}","spanId":"{:016x}""#,
            span.trace_id,
            span.span.id
        );
        if let Some(parent) = span.parent_id {
            _ = write!(self.0, r#","parentSpanId":"{parent:016x}""#);
        }
        self.raw(r#","flags":"#)
            .number(SPAN_FLAGS)
            .raw(r#","name":"#)
            .text(span.name)
            .raw(r#","kind":"#)
            .number(span.kind as u8);
        self.raw(r#","startTimeUnixNano":""#)
            .number(span.interval.start.unix_nanos())
            .raw(r#"","endTimeUnixNano":""#)
            .number(span.interval.end.unix_nanos());
        self.raw(r#"","attributes":["#);
        for (key, value) in span.attributes {
            self.attribute(key, value);
        }
        self.raw(r#"],"status":{"#);
        if let Some(error) = span.error {
            self.raw(r#""message":"#).text(error).raw(r#","code":"#).number(STATUS_ERROR);
        }
        self.raw("}}");
    }

    fn attribute(&mut self, key: &str, value: &Value<'_>) {
        self.element().raw(r#"{"key":"#).text(key);
        match value {
            Value::Text(text) => self.raw(r#","value":{"stringValue":"#).text(text).raw("}}"),
            Value::Integer(number) => {
                self.raw(r#","value":{"intValue":""#).number(*number).raw(r#""}}"#)
            }
            Value::Flag(flag) => {
                self.raw(r#","value":{"boolValue":"#).raw(if *flag { "true}}" } else { "false}}" })
            }
        };
    }

    fn element(&mut self) -> &mut Self {
        if self.0.ends_with(b"[") { self } else { self.raw(",") }
    }

    fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    fn text(&mut self, text: &str) -> &mut Self {
        if needs_escapes(text.as_bytes()) {
            _ = serde_json::to_writer(&mut self.0, text);
            return self;
        }
        self.raw("\"").raw(text).raw("\"")
    }
}

/// Nearly all text needs none, and is short. A chunk of eight bytes takes a few instructions.
fn needs_escapes(text: &[u8]) -> bool {
    let any_in = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(false, |any, &byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
    };
    match text.last_chunk::<8>() {
        Some(last) => any_in(last) || text.as_chunks::<8>().0.iter().any(|chunk| any_in(chunk)),
        None => any_in(text),
    }
}
