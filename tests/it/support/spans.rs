//! Spans as plain values that can be compared.

use std::collections::{BTreeMap, BTreeSet};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1 as proto;

use super::{MS, list, run};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub name: String,
    pub kind: i32,
    pub start: i64,
    pub end: i64,
    pub error: Option<String>,
    pub attributes: BTreeMap<String, String>,
    pub resource: BTreeMap<String, String>,
    /// The time, the name and the attributes of each.
    pub events: Vec<(i64, String, BTreeMap<String, String>)>,
    /// The trace and the span of each.
    pub links: Vec<(String, String)>,
}

impl Span {
    pub fn new(span: proto::Span, resource: &[KeyValue]) -> Self {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        Self {
            trace: hex(&span.trace_id),
            id: hex(&span.span_id),
            parent: hex(&span.parent_span_id),
            name: span.name,
            kind: span.kind,
            start: span.start_time_unix_nano as i64,
            end: span.end_time_unix_nano as i64,
            error: span.status.filter(|status| status.code == 2).map(|status| status.message),
            attributes: texts(&span.attributes),
            resource: texts(resource),
            events: (span.events.into_iter())
                .map(|it| (it.time_unix_nano as i64, it.name, texts(&it.attributes)))
                .collect(),
            links: span.links.iter().map(|it| (hex(&it.trace_id), hex(&it.span_id))).collect(),
        }
    }

    pub fn get(&self, key: &str) -> &str {
        self.attributes.get(key).map_or("", |value| value)
    }

    pub fn is(&self, item: &str) -> bool {
        self.get("klogspan.item") == item
    }

    pub fn logged_name(&self) -> &str {
        self.attributes.get("klogspan.logged_name").unwrap_or(&self.name)
    }

    pub fn children<'a>(&self, all: &'a [Self]) -> Vec<&'a Self> {
        all.iter().filter(|span| span.parent == self.id).collect()
    }

    pub fn descendants<'a>(&self, all: &'a [Self]) -> Vec<&'a Self> {
        let with_its_own = |child: &'a Self| [vec![child], child.descendants(all)].concat();
        self.children(all).into_iter().flat_map(with_its_own).collect()
    }

    pub fn has_fields(&self, fields: &serde_json::Value) -> bool {
        fields.as_object().into_iter().flatten().all(|(key, value)| value == self.get(key))
    }
}

fn texts(attributes: &[KeyValue]) -> BTreeMap<String, String> {
    let text = |pair: &KeyValue| match pair.value.clone().and_then(|value| value.value) {
        Some(Value::StringValue(text)) => text,
        Some(Value::IntValue(number)) => number.to_string(),
        Some(Value::BoolValue(flag)) => flag.to_string(),
        other => format!("{other:?}"),
    };
    attributes.iter().map(|pair| (pair.key.clone(), text(pair))).collect()
}

pub fn from_request(request: ExportTraceServiceRequest) -> Vec<Span> {
    let mut spans = Vec::new();
    for group in request.resource_spans {
        let resource = group.resource.unwrap_or_default().attributes;
        spans.extend(
            group
                .scope_spans
                .into_iter()
                .flat_map(|scope| scope.spans)
                .map(|span| Span::new(span, &resource)),
        );
    }
    spans
}

pub fn from_lines(text: &str) -> Vec<Span> {
    text.lines()
        .filter(|line| !line.is_empty())
        .flat_map(|line| from_request(serde_json::from_str(line).unwrap()))
        .collect()
}

pub fn without_incidents(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| !span.is("incident"));
    spans
}

pub fn blocks(spans: &[Span]) -> Vec<&Span> {
    spans.iter().filter(|span| span.is("block")).collect()
}

pub fn sorted(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort();
    spans
}

/// What the library makes of `log`, fed in pieces of the given sizes. The resource is left out.
pub fn parsed(mut log: &[u8], mut size: impl FnMut() -> usize) -> (Vec<Span>, klogspan::Parser) {
    let (mut parser, mut traces) = (klogspan::Parser::new("log", None), Vec::new());
    while !log.is_empty() {
        let (piece, rest) = log.split_at(size().min(log.len()));
        traces.extend(parser.feed(piece));
        log = rest;
    }
    traces.extend(parser.finish());
    (
        traces
            .iter()
            .flat_map(klogspan::Trace::span_data)
            .map(|span| Span::new(span.into(), &[]))
            .collect(),
        parser,
    )
}

/// The millisecond in which each incident began, and its reason. Its later pieces are left out.
pub fn outlines(incidents: &[Span]) -> BTreeSet<(i64, String)> {
    let firsts = incidents.iter().filter(|span| span.get("klogspan.incident.piece") == "1");
    firsts.map(|span| (span.start / MS, span.get("klogspan.reason").into())).collect()
}

/// The same of what `report` finds.
pub fn reported(arguments: &[&str]) -> BTreeSet<(i64, String)> {
    let report = run(&[&["report", "--json"], arguments].concat()).json().remove(0);
    let outline = |incident: &serde_json::Value| {
        let start = chrono::DateTime::parse_from_rfc3339(incident["start"].as_str().unwrap());
        (start.unwrap().timestamp_millis(), incident["reason"].as_str().unwrap_or_default().into())
    };
    list(&report["incidents"]).iter().map(outline).collect()
}
