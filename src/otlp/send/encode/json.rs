//! An `ExportTraceServiceRequest` as one line of OTLP/JSON, written straight from borrowed spans.

use super::{Payload, SCOPE, SPAN_FLAGS, STATUS_ERROR, USUAL_FRAME_BYTES};
use crate::model::{AttributeValue, SpanView};

pub fn encode(payload: &Payload<'_>) -> Vec<u8> {
    let mut out = Vec::with_capacity(payload.spans.len() + USUAL_FRAME_BYTES);
    let mut json = AsOtlpJson(&mut out);
    json.raw(r#"{"resourceSpans":[{"resource":{"attributes":["#);
    payload
        .resource
        .iter()
        .for_each(|(key, value)| json.attribute(key, &AttributeValue::Text((*value).into())));
    json.raw(r#"]},"scopeSpans":[{"scope":{"name":"#).text(SCOPE).raw(r#"},"spans":["#);
    json.0.extend_from_slice(payload.spans.strip_prefix(b",").unwrap_or_default());
    json.raw("]}]}]}\n");
    out
}

/// Adds one to the spans of a payload, after a comma.
pub fn add(spans: &mut Vec<u8>, view: &SpanView<'_>) {
    AsOtlpJson(spans).span(view);
}

struct AsOtlpJson<'a>(&'a mut Vec<u8>);

impl AsOtlpJson<'_> {
    fn span(&mut self, span: &SpanView<'_>) {
        self.element().raw(r#"{"traceId":""#).hex(&span.trace_id.to_be_bytes());
        self.raw(r#"","spanId":""#).hex(&span.span.id.to_be_bytes()).raw("\"");
        if let Some(parent) = span.parent_id {
            self.raw(r#","parentSpanId":""#).hex(&parent.to_be_bytes()).raw("\"");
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
        self.raw("\"").attributes(span.attributes);
        self.list("events", span.events, |json, event| {
            json.raw(r#"{"timeUnixNano":""#).number(event.time.unix_nanos());
            json.raw(r#"","name":"#).text(event.name).attributes(&event.attributes.0).raw("}");
        });
        self.list("links", span.links, |json, link| {
            json.raw(r#"{"traceId":""#).hex(&link.target.trace().to_be_bytes());
            json.raw(r#"","spanId":""#).hex(&link.target.span.to_be_bytes());
            json.raw(r#"","flags":"#).number(SPAN_FLAGS).attributes(&link.attributes.0).raw("}");
        });
        self.raw(r#","status":{"#);
        if let Some(error) = span.error {
            self.raw(r#""message":"#).text(error).raw(r#","code":"#).number(STATUS_ERROR);
        }
        self.raw("}}");
    }

    /// A further member of an object. It is left out if it would be empty.
    fn list<T>(&mut self, name: &str, items: &[T], write: impl Fn(&mut Self, &T)) {
        if !items.is_empty() {
            self.raw(",").text(name).raw(":[");
            items.iter().for_each(|item| write(self.element(), item));
            self.raw("]");
        }
    }

    fn attributes(&mut self, attributes: &[(&str, AttributeValue<'_>)]) -> &mut Self {
        self.raw(r#","attributes":["#);
        attributes.iter().for_each(|(key, value)| self.attribute(key, value));
        self.raw("]")
    }

    fn attribute(&mut self, key: &str, value: &AttributeValue<'_>) {
        self.element().raw(r#"{"key":"#).text(key);
        match value {
            AttributeValue::Text(text) => {
                self.raw(r#","value":{"stringValue":"#).text(text).raw("}}")
            }
            AttributeValue::Integer(number) => {
                self.raw(r#","value":{"intValue":""#).number(*number).raw(r#""}}"#)
            }
            AttributeValue::Flag(flag) => {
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

    fn hex(&mut self, bytes: &[u8]) -> &mut Self {
        let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
        self.0.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
        self
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    fn text(&mut self, text: &str) -> &mut Self {
        if needs_escapes(text.as_bytes()) {
            _ = serde_json::to_writer(&mut *self.0, text);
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
