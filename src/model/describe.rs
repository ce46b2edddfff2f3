//! A trace's spans with their names, kinds and attributes. Every output is written from these.

use std::borrow::Cow;

use super::{
    AttributeValue, Attributes, Block, Body, Callee, Cause, Duration, Emitter, EtcdCall, Event,
    EventKind, Interval, Join, Kind, Layer, MILLISECOND, NANOSECOND, Request, RequestRecord, Span,
    SpanView, Trace, attribute as key,
};

/// The status repeats an error that an attribute holds whole.
const STATUS_BYTES: usize = 1024;

impl Trace {
    /// At least the size of its spans as protobuf, and not far above it.
    pub(crate) fn size_bound(&self) -> usize {
        let text: usize = self.evidence.iter().map(|seen| seen.body.text_bytes()).sum();
        3 * text + 400 * self.spans.len()
    }

    /// Parents come before their children.
    pub(crate) fn for_each_span(&self, take: impl FnMut(&SpanView<'_>)) {
        self.view_spans(|_| true, take);
    }

    pub(crate) fn for_each_span_of(&self, emitter: &Emitter, take: impl FnMut(&SpanView<'_>)) {
        self.view_spans(|span| self.emitter_of(span) == emitter, take);
    }

    fn view_spans(&self, is_wanted: impl Fn(&Span) -> bool, mut take: impl FnMut(&SpanView<'_>)) {
        let request = self.request();
        let mut attributes = Attributes(Vec::with_capacity(32));
        for (index, span) in self.spans.iter().enumerate().filter(|(_, span)| is_wanted(span)) {
            let name = self.span_name(span, request.as_ref());
            let error = self.error_of(span);
            attributes.0.clear();
            let kind = self.describe(index, &name, request.as_ref(), &mut attributes);
            take(&SpanView {
                span,
                trace_id: self.id,
                parent_id: span.parent.map(|parent| self.spans[parent].id),
                emitter: self.emitter_of(span),
                name: &name,
                kind,
                interval: span.interval.shifted(self.shift),
                attributes: &attributes.0,
                error: error.map(|error| &error[..error.floor_char_boundary(STATUS_BYTES)]),
                events: &[],
                links: &[],
            });
        }
    }

    /// A request's span is on the same server as its block, whichever log it came from.
    pub(crate) fn emitter_of(&self, span: &Span) -> &Emitter {
        let evidence = if span.layer == Layer::Request { 0 } else { span.evidence };
        &self.evidence[evidence].origin.emitter
    }

    pub(super) fn span_name<'a>(
        &'a self,
        span: &'a Span,
        request: Option<&Request<'_>>,
    ) -> Cow<'a, str> {
        match (&self.evidence[span.evidence].body, request) {
            (Body::Request(_), Some(request)) => {
                request.target.title(request.operation.method()).into()
            }
            (Body::Block(_), Some(request)) if is_own_block(span) => {
                request.target.title(request.operation.into_str()).into()
            }
            (Body::Block(block), _) => {
                span.plain_name.as_deref().unwrap_or_else(|| block.name(span.item)).into()
            }
            (Body::Etcd(call), _) if span.layer == Layer::Etcd => call.method.name().into(),
            (Body::Etcd(call), _) => call.steps[span.item].name.as_str().into(),
            (Body::Event(event), _) => event_name(event).into(),
            (Body::Request(_) | Body::Load(_) | Body::Edge, _) => "".into(),
        }
    }

    fn describe<'a>(
        &'a self,
        index: usize,
        name: &str,
        request: Option<&Request<'a>>,
        out: &mut Attributes<'a>,
    ) -> Kind {
        let span = &self.spans[index];
        let evidence = &self.evidence[span.evidence];
        let is_root = span.parent.is_none();
        let mut kind = match &evidence.body {
            Body::Block(block) => describe_item(block, span, name, out),
            Body::Request(record) => {
                self.describe_record(record, evidence.interval, out);
                Kind::Server
            }
            Body::Etcd(call) if span.layer == Layer::Etcd => {
                let has_step_spans =
                    self.spans.get(index + 1).is_some_and(|next| next.parent == Some(index));
                describe_etcd_call(call, has_step_spans, out);
                out.millis(key::LOGGED_MS, evidence.interval.length());
                Kind::Server
            }
            Body::Event(event) => {
                out.text(key::MESSAGE, Some(&*event.text));
                Kind::Internal
            }
            Body::Etcd(_) | Body::Load(_) | Body::Edge => Kind::Internal,
        };
        out.text(key::ITEM, Some(span.layer.into_str()));
        if is_root || is_own_block(span) {
            if let Some(request) = request {
                describe_request(request, out);
                kind = if is_root { Kind::Server } else { Kind::Internal };
            }
            out.text(key::CAUSE, Some(self.cause().as_str()));
            let is_shifted = self.shift != Duration::ZERO;
            out.text(key::ORIGINAL_START, is_shifted.then(|| span.interval.start.to_string()));
        }
        out.text(key::CAUSE, span.own_cause.map(Cause::as_str));
        describe_doubts(span, out);
        out.text(key::LOGGED_ERROR, self.error_line(span));
        let status = evidence.request().and_then(|record| record.status);
        match status.filter(|&status| status >= 500) {
            Some(status) => out.text(key::ERROR_TYPE, Some(status.to_string())),
            None => out.text(key::ERROR_TYPE, self.error_of(span).map(error_type)),
        }
        kind
    }

    fn describe_record<'a>(
        &'a self,
        record: &'a RequestRecord,
        logged: Interval,
        out: &mut Attributes<'a>,
    ) {
        out.text(key::AUDIT_ID, self.audit_id());
        out.text(key::USER_AGENT, Some(&*record.user_agent).filter(|agent| !agent.is_empty()));
        out.text(key::VERB, self.request().map(|request| request.verb()));
        out.text(key::USER, record.user.as_deref());
        out.text(key::IMPERSONATED_USER, record.impersonated_user.as_deref());
        out.text(key::QUERY, record.query.as_deref());
        out.text(key::OBJECT, self.target().object());
        out.number(key::STATUS, record.status);
        out.text(key::MESSAGE, record.message.as_deref());
        let failed_open = Some(record.failed_open.join(",")).filter(|names| !names.is_empty());
        out.text(key::FAILED_OPEN, failed_open);
        if !record.is_untimed {
            out.millis(key::LOGGED_MS, logged.length());
        }
        if self.block().is_some() {
            out.millis(
                key::BEFORE_BLOCK_MS,
                (self.spans[1].interval.start - logged.start).or_zero(),
            );
        }
        let measured = record.latencies;
        for (key, time) in [
            (key::QUEUE_MS, measured.queue),
            (key::AUTH_MS, measured.auth),
            (key::WEBHOOK_MS, measured.webhooks),
            (key::ETCD_MS, measured.etcd),
            (key::DECODE_MS, measured.decode),
            (key::RESPONSE_MS, measured.response),
        ] {
            if time >= MILLISECOND {
                out.millis(key, time);
            }
        }
    }
}

fn is_own_block(span: &Span) -> bool {
    span.layer == Layer::Block && span.evidence == 0
}

fn describe_request<'a>(request: &Request<'a>, out: &mut Attributes<'a>) {
    out.text(key::METHOD, Some(request.operation.method()));
    out.text(key::SCHEME, Some("https"));
    out.text(key::PATH, Some(request.path));
    out.text(key::AGENT_ORIGINAL, request.user_agent);
    out.text(key::AGENT_NAME, request.client());
    out.text(key::CLIENT_ADDRESS, request.address);
    out.text(key::NAMESPACE, request.target.namespace);
}

fn describe_item<'a>(block: &'a Block, span: &Span, name: &str, out: &mut Attributes<'a>) -> Kind {
    out.0.extend(block.fields(span.item).map(|(key, value)| (key, typed(key, value))));
    let logged_name = block.name(span.item);
    out.text(key::LOGGED_NAME, (name != logged_name).then_some(logged_name));
    if span.layer == Layer::Block {
        out.text(key::BLOCK_ID, Some(block.id.to_string()));
        out.flag_if(key::INCOMPLETE, !block.is_complete);
        out.number(key::UNREADABLE_LINES, Some(block.unreadable_lines).filter(|&lines| lines > 0));
    }
    if !is_own_block(span) {
        out.millis(key::LOGGED_MS, block.items[span.item].duration);
    }
    let peer = match span.callee {
        Some(Callee::Etcd) => {
            out.text(key::DB_SYSTEM, Some("etcd"));
            "etcd"
        }
        Some(Callee::Webhook(name)) => block.text_of(name),
        Some(Callee::Conversion(_)) | None => return Kind::Internal,
    };
    out.text(key::PEER_SERVICE, Some(peer));
    out.text(key::PEER_NAME, Some(peer));
    Kind::Client
}

fn describe_etcd_call<'a>(call: &'a EtcdCall, has_step_spans: bool, out: &mut Attributes<'a>) {
    out.text(key::ETCD_KEY, call.key.as_deref());
    out.text(key::ETCD_RANGE_END, call.range_end.as_deref());
    out.number(key::ETCD_EXPECTED_REVISION, call.expected_revision);
    out.number(key::ETCD_REVISION, call.response_revision);
    out.number(key::ETCD_COUNT, call.response_count);
    out.number(key::ETCD_BYTES, call.response_bytes);
    out.text(key::CLIENT_ADDRESS, call.remote.as_deref());
    if !has_step_spans && !call.steps.is_empty() {
        let steps = call.steps.iter().map(|step| format!("{}: {}", step.name, step.duration));
        out.text(key::ETCD_STEPS, Some(steps.collect::<Vec<_>>().join("; ")));
    }
}

/// What we worked out, as against what the log states.
fn describe_doubts(span: &Span, out: &mut Attributes<'_>) {
    out.text(key::JOINED_BY, span.join.as_ref().map(Join::into_str));
    out.flag_if(key::INFERRED, span.join == Some(Join::KeyAndTime));
    if span.clock_offset.abs() >= MILLISECOND {
        out.millis(key::CLOCK_OFFSET_MS, span.clock_offset);
    }
    if let Some([least, most]) = span.length_bounds() {
        out.flag_if(key::END_ESTIMATED, true);
        out.millis(key::DURATION_MIN_MS, least);
        out.millis(key::DURATION_MAX_MS, most + MILLISECOND - NANOSECOND);
    }
}

impl Span {
    /// The least and the most that it may have lasted, where its end is an estimate.
    pub fn length_bounds(&self) -> Option<[Duration; 2]> {
        let ends = self.open_end?.hull(Interval::at(self.interval.end));
        Some([ends.start, ends.end].map(|end| (end - self.interval.start).or_zero()))
    }
}

fn event_name(event: &Event) -> &'static str {
    match event.kind {
        EventKind::SlowSync => "WAL sync",
        EventKind::Defragmented => "Defragment",
        EventKind::LeaderElected { .. } => "Election",
        _ => "Event",
    }
}

/// The conventions ask for few values, and `_OTHER` for the rest.
fn error_type(error: &str) -> &'static str {
    const TYPES: [(&str, &str); 9] = [
        ("denied the request", "denied"),
        ("connection refused", "connection_refused"),
        ("deadline exceeded", "timeout"),
        ("timed out", "timeout"),
        ("Timeout", "timeout"),
        ("i/o timeout", "timeout"),
        ("context canceled", "canceled"),
        ("the object has been modified", "conflict"),
        ("database space exceeded", "no_space"),
    ];
    let known = TYPES.into_iter().find(|(words, _)| error.contains(words));
    known.map_or("_OTHER", |(_, name)| name)
}

/// As in the apiserver's own tracing, wherever that keeps the value exact.
fn typed<'a>(key: &str, value: &'a str) -> AttributeValue<'a> {
    let is_canonical = || value == "0" || value.starts_with(|first| ('1'..='9').contains(&first));
    let typed = match key {
        "len" | "count" | "size" | "limit" if is_canonical() => {
            value.parse().ok().map(AttributeValue::Integer)
        }
        "firstWrite" => value.parse().ok().map(AttributeValue::Flag),
        _ => None,
    };
    typed.unwrap_or(AttributeValue::Text(value.into()))
}
