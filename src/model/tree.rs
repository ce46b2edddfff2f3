//! A trace as it is drawn, whether it comes from a log or from Jaeger.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json};

use super::{
    AttributeValue, Callee, Cause, Duration, Interval, Join, Layer, SpanView, Trace, UtcOffset,
};

pub struct Tree {
    pub trace_id: String,
    pub heading: Heading,
    /// Parents first, and siblings by their starts. Never empty.
    pub rows: Vec<Row>,
    pub offset: UtcOffset,
    pub location: Option<(String, u64)>,
    pub link: Option<String>,
}

/// What is said above the spans.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub name: String,
    pub cause: Option<Cause>,
    pub audit_id: Option<String>,
    pub verb: Option<String>,
    pub path: Option<String>,
    pub query: Option<String>,
    /// `namespace/name` for a request. For other work, its key or its webhook.
    pub object: Option<String>,
    pub server: Option<String>,
    pub status: Option<u16>,
    pub is_unfinished: bool,
    /// Its log does not say how long it took.
    pub is_untimed: bool,
    pub user: Option<String>,
    pub impersonated_user: Option<String>,
    pub user_agent: Option<String>,
    pub address: Option<String>,
    /// Joined by commas.
    pub failed_open: Option<String>,
    /// The true start of a trace that was shifted.
    pub original_start: Option<String>,
    /// The log has lost some of its lines.
    pub is_damaged: bool,
    pub incident: Option<IncidentMention>,
}

/// The incident that a trace was in, as far as it is known.
#[derive(Clone, Debug, Default)]
pub struct IncidentMention {
    pub summary: String,
    pub interval: Option<Interval>,
    pub reason: Option<String>,
    pub subject: Option<String>,
}

impl IncidentMention {
    /// `root_cause` is its reason, and that in words.
    pub fn new(
        interval: Interval,
        clock: UtcOffset,
        what: &str,
        root_cause: Option<(String, &str)>,
        subject: Option<String>,
    ) -> Self {
        let (start, length) = (interval.start.at(clock).format("%T"), interval.length().rough());
        let (reason, why) = root_cause.unzip();
        let why = why.map(|words| format!(". Root cause: {words}")).unwrap_or_default();
        let summary = format!("{start} for {length}: {what}{why}");
        Self { summary, interval: Some(interval), reason, subject }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub id: String,
    pub parent_id: Option<String>,
    pub depth: usize,
    pub name: String,
    pub service: String,
    /// Nothing for a span that is not ours.
    pub layer: Option<Layer>,
    pub interval: Interval,
    /// The least and the most that it lasted, where its end is an estimate.
    pub length_bounds: Option<[Duration; 2]>,
    pub blame: Option<Cause>,
    /// The webhook, the CRD or the key that it is about.
    pub about: Option<String>,
    /// It is under its parent only because its key and its time fit.
    pub is_inferred: bool,
    pub attributes: Map<String, Json>,
    pub error: Option<String>,
}

impl From<&Trace> for Tree {
    fn from(trace: &Trace) -> Self {
        let mut rows: Vec<Row> = Vec::new();
        trace.for_each_span(|view| rows.push(row(trace, view)));
        let (file, line) = trace.location();
        Self {
            trace_id: format!("{:032x}", trace.id),
            heading: heading(trace),
            // A trace has exactly one span with no parent.
            rows: Row::nest(rows).swap_remove(0),
            offset: trace.clock().offset,
            location: Some((file.into(), line)),
            link: None,
        }
    }
}

fn heading(trace: &Trace) -> Heading {
    let (request, record) = (trace.request(), trace.record());
    let owned = |text: Option<&str>| text.map(String::from);
    let in_block = || ["key", "webhook", "name"].into_iter().find_map(|key| trace.field(key));
    let about = || owned(in_block().or_else(|| trace.evidence[0].etcd_call()?.key.as_deref()));
    Heading {
        name: trace.name(),
        cause: Some(trace.cause()),
        audit_id: owned(trace.audit_id()),
        verb: owned(request.map(|request| request.verb())),
        path: owned(request.map(|request| request.path)),
        query: owned(request.and_then(|request| request.query)),
        object: request.map_or_else(about, |request| request.target.object()),
        server: trace.server().map(|server| server.to_string()),
        status: request.and_then(|request| request.status),
        user: owned(request.and_then(|request| request.user)),
        impersonated_user: owned(request.and_then(|request| request.impersonated_user)),
        user_agent: owned(request.and_then(|request| request.user_agent)),
        address: owned(request.and_then(|request| request.address)),
        failed_open: record.map(|it| it.failed_open.join(",")).filter(|names| !names.is_empty()),
        original_start: None,
        is_unfinished: trace.is_unfinished(),
        is_untimed: trace.known_length().is_none(),
        is_damaged: !trace.is_whole(),
        incident: None,
    }
}

fn row(trace: &Trace, view: &SpanView<'_>) -> Row {
    let (span, evidence) = (view.span, &trace.evidence[view.span.evidence]);
    let attribute = |(key, value): &(&str, AttributeValue<'_>)| match value {
        AttributeValue::Text(text) => (key.to_string(), Json::from(&**text)),
        AttributeValue::Integer(number) => (key.to_string(), Json::from(*number)),
        AttributeValue::Flag(flag) => (key.to_string(), Json::from(*flag)),
    };
    let about = match (span.layer, span.callee) {
        (Layer::Block | Layer::Nested, Some(Callee::Webhook(name) | Callee::Conversion(name))) => {
            evidence.block().map(|block| block.text_of(name))
        }
        (Layer::Etcd, _) => evidence.etcd_call().and_then(|call| call.key.as_deref()),
        _ => None,
    };
    Row {
        id: format!("{:016x}", span.id),
        parent_id: view.parent_id.map(|id| format!("{id:016x}")),
        depth: 0,
        name: view.name.into(),
        service: view.emitter.service.name().into(),
        layer: Some(span.layer),
        interval: view.interval,
        length_bounds: span.length_bounds(),
        blame: span.blame,
        about: about.map(String::from),
        is_inferred: span.join == Some(Join::KeyAndTime),
        attributes: view.attributes.iter().map(attribute).collect(),
        error: view.error.map(String::from),
    }
}

impl Row {
    /// One list for each row that has no parent among `rows`, with its descendants in drawing order.
    pub fn nest(mut rows: Vec<Self>) -> Vec<Vec<Self>> {
        rows.sort_by(|one, other| (other.interval, &other.id).cmp(&(one.interval, &one.id)));
        let ids: HashSet<String> = rows.iter().map(|row| row.id.clone()).collect();
        let mut children: HashMap<Option<String>, Vec<Self>> = HashMap::new();
        for row in rows {
            let parent = row.parent_id.clone().filter(|parent| ids.contains(parent));
            children.entry(parent).or_default().push(row);
        }
        let roots = children.remove(&None).unwrap_or_default();
        let with_descendants = |root: Self| {
            let (mut stack, mut nested) = (vec![root], Vec::new());
            while let Some(row) = stack.pop() {
                let its_children = children.remove(&Some(row.id.clone())).into_iter().flatten();
                stack.extend(its_children.map(|child| Self { depth: row.depth + 1, ..child }));
                nested.push(row);
            }
            nested
        };
        roots.into_iter().rev().map(with_descendants).collect()
    }
}

impl Tree {
    pub fn interval(&self) -> Interval {
        self.rows[0].interval
    }

    /// The time between a request's receipt and the start of its block.
    pub fn wait_before_block(&self) -> Option<Interval> {
        let [request, block, ..] = &self.rows[..] else { return None };
        let is_own_block = block.layer == Some(Layer::Block) && block.name == self.heading.name;
        (request.layer == Some(Layer::Request) && is_own_block)
            .then_some(Interval::new(request.interval.start, block.interval.start))
    }
}
