//! OTLP's attributes, ids and times as plain values.

use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use serde_json::{Map, Value as Json};

use crate::model::Instant;

pub fn attributes(pairs: Vec<KeyValue>) -> Map<String, Json> {
    let attribute = |pair: KeyValue| {
        let value = match pair.value?.value? {
            Value::StringValue(text) => text.into(),
            Value::IntValue(number) => number.into(),
            Value::DoubleValue(number) => number.into(),
            Value::BoolValue(flag) => flag.into(),
            other => serde_json::to_value(other).ok()?,
        };
        Some((pair.key, value))
    };
    pairs.into_iter().filter_map(attribute).collect()
}

pub fn text(attributes: &Map<String, Json>, key: &str) -> Option<String> {
    attributes.get(key)?.as_str().filter(|text| !text.is_empty()).map(String::from)
}

pub fn number(attributes: &Map<String, Json>, key: &str) -> Option<i64> {
    attributes.get(key)?.as_i64()
}

pub fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn time(nanoseconds: u64) -> Instant {
    // Small enough that no sum of two overflows.
    Instant::from_unix_nanos(nanoseconds.min(u64::MAX / 4) as i64)
}
