//! An `ExportTraceServiceRequest` as protobuf, written straight from borrowed spans.

use prost::encoding::{WireType, encode_varint, encoded_len_varint};

use super::{Payload, SCOPE, SPAN_FLAGS, STATUS_ERROR, USUAL_FRAME_BYTES};
use crate::model::{AttributeValue, SpanView};

pub fn encode(payload: &Payload<'_>) -> Vec<u8> {
    let mut out = Vec::with_capacity(payload.spans.len() + USUAL_FRAME_BYTES);
    message(&mut out, 1, |resource_spans| {
        message(resource_spans, 1, |resource| {
            payload.resource.iter().for_each(|(key, value)| {
                attribute(resource, 1, key, &AttributeValue::Text((*value).into()))
            });
        });
        message(resource_spans, 2, |scope_spans| {
            message(scope_spans, 1, |scope| bytes(scope, 1, SCOPE.as_bytes()));
            scope_spans.extend_from_slice(payload.spans);
        });
    });
    out
}

/// Adds one to the spans of a payload.
pub fn add(spans: &mut Vec<u8>, view: &SpanView<'_>) {
    message(spans, 2, |out| span(out, view));
}

fn span(out: &mut Vec<u8>, span: &SpanView<'_>) {
    bytes(out, 1, &span.trace_id.to_be_bytes());
    bytes(out, 2, &span.span.id.to_be_bytes());
    if let Some(parent) = span.parent_id {
        bytes(out, 4, &parent.to_be_bytes());
    }
    bytes(out, 5, span.name.as_bytes());
    varint(out, 6, span.kind as u64);
    prost::encoding::sfixed64::encode(7, &span.interval.start.unix_nanos(), out);
    prost::encoding::sfixed64::encode(8, &span.interval.end.unix_nanos(), out);
    for (key, value) in span.attributes {
        attribute(out, 9, key, value);
    }
    for event in span.events {
        message(out, 11, |out| {
            prost::encoding::sfixed64::encode(1, &event.time.unix_nanos(), out);
            bytes(out, 2, event.name.as_bytes());
            event.attributes.0.iter().for_each(|(key, value)| attribute(out, 3, key, value));
        });
    }
    for link in span.links {
        message(out, 13, |out| {
            bytes(out, 1, &link.target.trace().to_be_bytes());
            bytes(out, 2, &link.target.span.to_be_bytes());
            link.attributes.0.iter().for_each(|(key, value)| attribute(out, 4, key, value));
            prost::encoding::fixed32::encode(6, &SPAN_FLAGS, out);
        });
    }
    message(out, 15, |status| {
        if let Some(error) = span.error {
            bytes(status, 2, error.as_bytes());
            varint(status, 3, STATUS_ERROR.into());
        }
    });
    prost::encoding::fixed32::encode(16, &SPAN_FLAGS, out);
}

fn attribute(out: &mut Vec<u8>, field: u8, key: &str, value: &AttributeValue<'_>) {
    // Most of a request is short texts, whose lengths are known and take one byte each.
    if let AttributeValue::Text(text) = value
        && let length @ ..0x80 = key.len() + text.len() + 6
    {
        out.extend([tag(field), length as u8, tag(1), key.len() as u8]);
        out.extend_from_slice(key.as_bytes());
        out.extend([tag(2), text.len() as u8 + 2, tag(1), text.len() as u8]);
        return out.extend_from_slice(text.as_bytes());
    }
    message(out, field, |pair| {
        bytes(pair, 1, key.as_bytes());
        message(pair, 2, |any| match value {
            AttributeValue::Text(text) => bytes(any, 1, text.as_bytes()),
            AttributeValue::Flag(flag) => varint(any, 2, (*flag).into()),
            AttributeValue::Integer(number) => varint(any, 3, *number as u64),
        });
    });
}

/// Most messages are short enough for one byte of length. The others are moved to make room.
fn message(out: &mut Vec<u8>, field: u8, write: impl FnOnce(&mut Vec<u8>)) {
    out.extend([tag(field), 0]);
    let start = out.len() - 1;
    write(out);
    let length = out.len() - start - 1;
    if length < 0x80 {
        out[start] = length as u8;
        return;
    }
    let width = encoded_len_varint(length as u64);
    out.resize(start + width + length, 0);
    out.copy_within(start + 1..start + 1 + length, start + width);
    encode_varint(length as u64, &mut &mut out[start..]);
}

fn bytes(out: &mut Vec<u8>, field: u8, value: &[u8]) {
    message(out, field, |out| out.extend_from_slice(value));
}

fn varint(out: &mut Vec<u8>, field: u8, value: u64) {
    out.push(field << 3 | WireType::Varint as u8);
    encode_varint(value, out);
}

/// The key of a field that has a length. One byte holds it, for the fields up to 15.
fn tag(field: u8) -> u8 {
    field << 3 | WireType::LengthDelimited as u8
}
