//! All that the logs say of one piece of work.

use std::sync::Arc;
use std::time::SystemTime;

use super::{
    Block, Body, Callee, Cause, Clock, Duration, Interval, Layer, Observation, Operation, Origin,
    Request, RequestLog, RequestRecord, Span, SpanAddress, Split, Target, is_server_trouble,
};

/// One request, or one piece of other work, from however many logs tell of it.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) id: u128,
    pub(crate) subject: Subject,
    /// The first is its fullest account: its own block if it has one.
    pub(crate) evidence: Vec<Observation>,
    /// Parents come before their children. Never empty.
    pub(crate) spans: Vec<Span>,
    pub(crate) split: Split,
    /// It is slow, has failed or has a block. Any other request is shown only by a search.
    pub(crate) is_remarkable: bool,
    /// Added to every time when it is exported.
    pub(crate) shift: Duration,
}

/// What a trace is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Request(Operation),
    /// The apiserver's own work, or a part whose request is not known.
    Background,
    /// The inside of a watch, which is long by nature.
    Watch,
    /// A call or an event in etcd's log that is under no request.
    Etcd,
    /// The work of a reflector, of iptables, or of any program but the apiserver.
    OtherProgram,
}

/// A call that a request made to a webhook.
#[derive(Clone, Copy, Debug)]
pub struct WebhookCall<'a> {
    /// The webhook's name or, for a conversion, the CRD's.
    pub name: &'a str,
    pub cause: Cause,
    pub interval: Interval,
}

impl Trace {
    /// What it is, such as `Update leases`.
    pub fn name(&self) -> String {
        match self.request() {
            Some(request) => request.target.title(request.operation.into_str()),
            None => self.span_name(&self.spans[0], None).into_owned(),
        }
    }

    /// The request's audit-id, exactly as logged.
    pub fn audit_id(&self) -> Option<&str> {
        self.block().and_then(Block::audit_id).or_else(|| self.record()?.audit_id())
    }

    /// A field of its block's first line, such as `user-agent`, unless it is absent or empty.
    pub fn field(&self, key: &str) -> Option<&str> {
        self.block()?.field(0, key)
    }

    /// When it began: at the request's receipt, where the logs show that.
    pub fn start_time(&self) -> SystemTime {
        self.interval().start.into()
    }

    /// How long it lasted: from receipt to completion, where the logs show that.
    pub fn duration(&self) -> std::time::Duration {
        self.interval().length().into()
    }

    /// Where most of the time went.
    pub fn cause(&self) -> Cause {
        self.split.cause()
    }

    /// The file and the line of its block's header or, if it has no block, of its record.
    pub fn location(&self) -> (&str, u64) {
        (&self.origin().file, self.evidence[0].position.line)
    }

    pub(crate) fn interval(&self) -> Interval {
        self.spans[0].interval
    }

    pub(crate) fn address_of(&self, span: &Span) -> SpanAddress {
        SpanAddress::new(self.id, span.id)
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.evidence[0].origin
    }

    pub(crate) fn clock(&self) -> Clock {
        self.evidence[0].clock
    }

    /// The process that did the work. An audit log may hold the events of several, and not say whose.
    pub(crate) fn server(&self) -> Option<&Arc<str>> {
        let names_it = |seen: &&Observation| match &seen.body {
            Body::Request(record) if record.log == RequestLog::Audit => false,
            Body::Etcd(_) => self.subject == Subject::Etcd,
            _ => true,
        };
        let first = Some(&self.evidence[0]).filter(|seen| seen.origin.emitter.instance.is_some());
        Some(&self.evidence.iter().find(names_it).or(first)?.origin.server)
    }

    /// Its own block, as against those of its parts.
    pub(crate) fn block(&self) -> Option<&Block> {
        self.evidence[0].block()
    }

    pub(crate) fn block_count(&self) -> u64 {
        self.spans.iter().filter(|span| span.layer == Layer::Block).count() as u64
    }

    /// Its audit event or httplog line, or the two made one.
    pub(crate) fn record(&self) -> Option<&RequestRecord> {
        self.evidence[self.spans[0].evidence].request()
    }

    pub(crate) fn request(&self) -> Option<Request<'_>> {
        let Subject::Request(operation) = self.subject else { return None };
        Some(Request::of(operation, self.block(), self.record()))
    }

    /// What it is about, whether it is a request or not.
    pub(crate) fn target(&self) -> Target<'_> {
        match (self.request(), &self.evidence[0].body) {
            (Some(request), _) => request.target,
            (None, Body::Block(block)) => block.target(0),
            (None, Body::Etcd(call)) => {
                call.key.as_deref().map(Target::of_etcd_key).unwrap_or_default()
            }
            (None, _) => Target::default(),
        }
    }

    /// Whether it is long by nature, and so says nothing about the server's health.
    pub(crate) fn is_stream(&self) -> bool {
        self.subject == Subject::Watch || self.request().is_some_and(|request| request.is_stream())
    }

    /// Whether the log has all of its blocks' lines.
    pub(crate) fn is_whole(&self) -> bool {
        self.evidence.iter().filter_map(Observation::block).all(Block::is_whole)
    }

    pub(crate) fn webhook_calls(&self) -> impl Iterator<Item = WebhookCall<'_>> {
        self.spans.iter().filter(|span| span.layer != Layer::Step).filter_map(|span| {
            let (name, cause) = match span.callee? {
                Callee::Webhook(name) => (name, Cause::Webhook),
                Callee::Conversion(name) => (name, Cause::Conversion),
                Callee::Etcd => return None,
            };
            let name = self.evidence[span.evidence].block()?.text_of(name);
            Some(WebhookCall { name, cause, interval: span.interval })
        })
    }

    /// Whether the logs have only its receipt. It then lasts as long as it is known to have gone unanswered.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.record().is_some_and(|record| record.is_unfinished)
    }

    /// Nothing where its log does not say, and its span has no length.
    pub(crate) fn known_length(&self) -> Option<Duration> {
        Some(self.interval().length()).filter(|_| !self.record().is_some_and(|it| it.is_untimed))
    }

    /// The one meaning of "failed": 429 or 5xx or, where no log has its status, a logged error.
    /// Any other 4xx is the answer to what the client asked.
    pub(crate) fn has_failed(&self) -> bool {
        let status = self.record().and_then(|record| record.status);
        status.map_or_else(|| self.error().is_some(), is_server_trouble)
    }

    /// The first error that the logs give for any of its spans.
    pub(crate) fn error(&self) -> Option<&str> {
        self.spans.iter().filter_map(|span| self.error_of(span)).find(|error| !error.is_empty())
    }

    /// The words may be empty, where only a status shows the failure.
    pub(crate) fn error_of(&self, span: &Span) -> Option<&str> {
        let own = match &self.evidence[span.evidence].body {
            Body::Block(block) => block.error(span.item),
            Body::Etcd(call) if span.layer == Layer::Etcd => call.error.as_deref(),
            Body::Request(record) if record.status >= Some(500) => {
                Some(record.message.as_deref().or(self.error_line(span)).unwrap_or_default())
            }
            _ => None,
        };
        own.or_else(|| self.error_line(span))
    }

    pub(crate) fn error_line(&self, span: &Span) -> Option<&str> {
        Some(&self.evidence[span.error_line?].event()?.text)
    }
}
