//! A trace's spans as a tree, whether they come from a log or from Jaeger.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json, json};

use super::text::{self, Clock};
use crate::trace::{Trace, Value};

#[derive(Clone, Default)]
pub struct SpanRow {
    pub id: String,
    pub parent_id: Option<String>,
    pub depth: usize,
    pub name: String,
    pub start: i64,
    pub end: i64,
    pub attributes: Map<String, Json>,
    pub error: Option<String>,
}

impl SpanRow {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.attributes.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.attributes.get(key)?.as_i64()
    }
}

pub struct Tree {
    pub trace_id: String,
    /// Parents first, and siblings by their starts. Never empty.
    pub spans: Vec<SpanRow>,
    pub clock: Clock,
    pub location: Option<(String, u64)>,
    pub link: Option<String>,
}

impl From<&Trace> for Tree {
    fn from(trace: &Trace) -> Self {
        let mut spans = Vec::new();
        trace.for_each_span(|span| {
            let attribute = |&(key, value): &(&str, Value<'_>)| match value {
                Value::Text(text) => (key.to_owned(), text.into()),
                Value::Integer(number) => (key.to_owned(), number.into()),
                Value::Flag(flag) => (key.to_owned(), flag.into()),
            };
            spans.push(SpanRow {
                id: format!("{:016x}", span.id),
                parent_id: span.parent_id.map(|id| format!("{id:016x}")),
                depth: 0,
                name: span.name.into(),
                start: span.start,
                end: span.end,
                attributes: span.attributes.iter().map(attribute).collect(),
                error: span.error.map(Into::into),
            });
        });
        let (file, line) = trace.location();
        // A trace has exactly one span with no parent.
        let tree = Self::grow(&format!("{:032x}", trace.ids().trace), spans).swap_remove(0);
        Self {
            clock: Clock { utc_offset: trace.utc_offset() },
            location: Some((file.into(), line)),
            ..tree
        }
    }
}

impl Tree {
    /// One tree for each span that has no parent among `spans`.
    pub fn grow(trace_id: &str, mut spans: Vec<SpanRow>) -> Vec<Self> {
        spans.sort_by(|one, other| {
            (other.start, other.end, &other.id).cmp(&(one.start, one.end, &one.id))
        });
        let ids: HashSet<String> = spans.iter().map(|span| span.id.clone()).collect();
        let mut children: HashMap<Option<String>, Vec<SpanRow>> = HashMap::new();
        for span in spans {
            children
                .entry(span.parent_id.clone().filter(|parent| ids.contains(parent)))
                .or_default()
                .push(span);
        }
        let roots = children.remove(&None).unwrap_or_default();
        let grow = |root| {
            let (mut stack, mut spans) = (vec![root], Vec::<SpanRow>::new());
            while let Some(span) = stack.pop() {
                let SpanRow { id, depth, .. } = &span;
                stack.extend(
                    children
                        .remove(&Some(id.clone()))
                        .into_iter()
                        .flatten()
                        .map(|child| SpanRow { depth: depth + 1, ..child }),
                );
                spans.push(span);
            }
            Self {
                trace_id: trace_id.into(),
                spans,
                clock: Clock::default(),
                location: None,
                link: None,
            }
        };
        roots.into_iter().rev().map(grow).collect()
    }

    /// The block's span. It is the top one unless the audit log was joined.
    pub fn block(&self) -> &SpanRow {
        self.spans
            .iter()
            .find(|span| span.text("klogspan.item") == Some("block"))
            .unwrap_or(&self.spans[0])
    }

    /// An attribute of the block or of the request around it.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.block().text(key).or_else(|| self.spans[0].text(key))
    }

    pub fn status(&self) -> Option<i64> {
        self.spans[0].number("http.response.status_code")
    }

    pub fn to_json(&self) -> Json {
        let block = self.block();
        let span = |span: &SpanRow| {
            json!({
                "span_id": span.id,
                "parent_span_id": span.parent_id,
                "name": span.name,
                "start": text::rfc3339(span.start),
                "duration_ms": text::milliseconds(span.end - span.start),
                "attributes": span.attributes,
                "error": span.error,
            })
        };
        json!({
            "trace_id": self.trace_id,
            "audit_id": self.text("audit-id"),
            "name": block.name,
            "start": text::rfc3339(block.start),
            "duration_ms": text::milliseconds(block.end - block.start),
            "cause": self.text("klogspan.cause"),
            "user": self.text("user.name"),
            "status": self.status(),
            "file": self.location.as_ref().map(|(file, _)| file),
            "line": self.location.as_ref().map(|(_, line)| line),
            "link": self.link,
            "spans": self.spans.iter().map(span).collect::<Vec<_>>(),
        })
    }
}
