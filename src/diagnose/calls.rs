//! The little that a report needs of each trace, so that it can hold very many.

use std::borrow::Cow;

use super::quotes::Quotes;
use super::siding::Fact;
use super::track::TroubleTrack;
use super::{Citation, Name, Names};
use crate::model::{
    Cause, Duration, EventKind, Instant, Interval, Latencies, MICROSECOND, Observation, Operation,
    Request, RequestLog, SpanAddress, Split, Subject, Target, Trace, redact,
};
use crate::parse::source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Request(Operation),
    /// The apiserver's own, such as a list for its cache.
    Background,
    /// A call of the audit webhook that a request waits for.
    BlockingAudit,
    /// A reflector's, CoreDNS's, or that of any program but the apiserver. It decides nothing.
    OtherProgram,
}

/// One trace.
#[derive(Clone, Debug)]
pub struct Call {
    pub interval: Interval,
    pub work: Work,
    pub cause: Cause,
    pub track: TroubleTrack,
    /// What it is, such as `Update leases`.
    pub name: Name,
    /// Nothing for a request that only an audit log of several servers has.
    pub server: Option<Name>,
    /// The program, with its account or its address if several share its name.
    pub client: Option<Name>,
    pub address: Option<Name>,
    pub user: Option<Name>,
    pub group: Option<Name>,
    pub resource: Option<Name>,
    pub namespace: Option<Name>,
    /// A lease's own name, without its namespace.
    pub object: Option<Name>,
    pub priority_level: Option<Name>,
    pub status: Option<u16>,
    /// See [`Trace::has_failed`].
    pub has_failed: bool,
    /// See [`Trace::is_unfinished`].
    pub is_unfinished: bool,
    pub measured: Measured,
    pub file: Name,
    pub line: u64,
    /// Its trace's top span.
    pub span: SpanAddress,
    /// Its trace has calls from etcd's log.
    pub has_etcds_side: bool,
    /// An audit log tells of it.
    pub(super) is_audited: bool,
    /// An index into the report's incidents.
    pub incident: Option<u32>,
    /// It passes the filters. The others are kept until they have helped to explain these.
    pub(super) is_selected: bool,
    /// It is kept in the report, or its spans are sent. A search wants only a few.
    pub(super) is_watched: bool,
    /// In whole microseconds, as the page has it, so that their sums agree.
    pub split: Split,
    pub audit_id: Option<Box<str>>,
    quote: Option<Box<str>>,
    pub webhooks: Box<[WebhookUse]>,
}

/// Whether the server measured most of a request's time to be there. Nothing if it does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measured {
    pub in_the_queue: Option<bool>,
    pub in_etcd: Option<bool>,
}

impl Call {
    pub fn duration(&self) -> Duration {
        self.interval.length()
    }

    pub fn is_request(&self) -> bool {
        matches!(self.work, Work::Request(_))
    }

    pub(super) fn is_read(&self) -> bool {
        matches!(self.work, Work::Request(operation) if !operation.is_write())
    }

    pub(super) fn is_quoted(&self) -> bool {
        self.quote.is_some()
    }

    pub(super) fn cite(&self, names: &Names) -> Citation {
        let text = self.quote.clone().or_else(|| self.audit_id.clone()).unwrap_or_default();
        let (file, time) = (names[self.file].into(), self.interval.end);
        Citation { file, line: self.line, text, time, writer: self.server, span: None }
    }
}

impl Fact for Call {
    fn witness(&self) -> Option<Name> {
        self.server.filter(|_| !self.is_audited)
    }

    fn end(&self) -> Instant {
        self.interval.end
    }
}

/// One call of a webhook.
#[derive(Clone, Copy, Debug)]
pub struct WebhookUse {
    /// The webhook's name or, for a conversion, the CRD's.
    pub name: Name,
    /// [`Cause::Webhook`] or [`Cause::Conversion`].
    pub cause: Cause,
    /// Nothing where the audit event says only that it failed.
    pub duration: Option<Duration>,
    pub has_failed_open: bool,
}

/// Makes calls of traces.
#[derive(Default)]
pub struct CallMaker {
    /// By cause and, for lists, by client: the rules cite the slowest of such calls.
    pub quotes: Quotes<(Cause, Option<Name>)>,
}

impl CallMaker {
    pub fn call(
        &mut self,
        trace: &Trace,
        request: Option<&Request<'_>>,
        names: &mut Names,
    ) -> Call {
        let target = request.map_or_else(|| trace.target(), |request| request.target);
        let name = match request {
            Some(request) => target.title(request.operation.into_str()),
            None => trace.name(),
        };
        let client = names.intern_given(request.and_then(Request::client));
        let (cause, lister) =
            (trace.cause(), client.filter(|_| trace.subject == Subject::Request(Operation::List)));
        let ((file, line), webhooks) = (trace.location(), webhooks(trace, names));
        let record = trace.record();
        Call {
            interval: trace.interval(),
            work: work(trace, &name),
            cause,
            track: track(trace, &target, &webhooks, names),
            name: names.intern(&name),
            server: names.intern_given(trace.server().map(|server| &**server)),
            client,
            address: names.intern_given(request.and_then(|request| request.address)),
            user: names.intern_given(request.and_then(|request| request.user)),
            group: names.intern_given(target.group),
            resource: names.intern_given(target.resource),
            namespace: names.intern_given(target.namespace),
            object: target
                .name
                .filter(|_| target.resource == "leases")
                .map(|name| names.intern(name)),
            priority_level: names.intern_given(record.and_then(|it| it.priority_level.as_deref())),
            status: request.and_then(|request| request.status),
            has_failed: trace.has_failed(),
            is_unfinished: trace.is_unfinished(),
            measured: Measured::of(trace),
            file: names.intern(file),
            line,
            span: trace.address_of(&trace.spans[0]),
            has_etcds_side: trace.evidence.iter().any(|seen| seen.etcd_call().is_some()),
            is_audited: record.is_some_and(|it| it.log == RequestLog::Audit),
            incident: None,
            is_selected: true,
            is_watched: true,
            split: trace.split.floor(MICROSECOND),
            audit_id: trace.audit_id().map(Into::into),
            quote: self.quotes.offer((cause, lister), trace.interval(), || quote(trace)),
            webhooks,
        }
    }
}

fn work(trace: &Trace, name: &str) -> Work {
    match trace.subject {
        _ if !trace.evidence.iter().any(Observation::bears_on_the_control_plane) => {
            Work::OtherProgram
        }
        Subject::Request(operation) => Work::Request(operation),
        Subject::OtherProgram => Work::OtherProgram,
        // In batch mode a call has many events, and no request waits for it.
        _ if name.starts_with("Call Audit Events webhook")
            && trace.field("event-count") == Some("1") =>
        {
            Work::BlockingAudit
        }
        _ => Work::Background,
    }
}

/// A slow call to an aggregated API is known for one only by other trouble of its group.
fn track(
    trace: &Trace,
    target: &Target<'_>,
    webhooks: &[WebhookUse],
    names: &mut Names,
) -> TroubleTrack {
    let (record, cause) = (trace.record(), trace.cause());
    let bare_status = record.filter(|it| it.message.is_none()).and_then(|it| it.status);
    // httplog has no message at all. Kubernetes' own groups have one word, or end in k8s.io.
    let is_a_proxys_error =
        bare_status == Some(503) && record.is_some_and(|it| it.log == RequestLog::Audit);
    let is_an_extension = target.group.contains('.') && !target.group.ends_with(".k8s.io");
    if let Some(kind) = record.and_then(|it| source::failure_in(it.message.as_deref()?)) {
        return TroubleTrack::of_event(&kind, names);
    }
    match cause {
        Cause::Webhook => TroubleTrack::Callee(
            cause,
            webhooks.iter().max_by_key(|it| it.duration).map(|it| it.name),
        ),
        // Encryption runs inside storage calls, and most logs cannot tell the two apart.
        _ if cause.is_callee() && cause != Cause::Kms => TroubleTrack::Callee(cause, None),
        _ if cause == Cause::Queue || bare_status == Some(429) => TroubleTrack::Queue,
        _ if target.group.ends_with("metrics.k8s.io") || (is_a_proxys_error && is_an_extension) => {
            TroubleTrack::Aggregated(names.intern(target.group))
        }
        _ => TroubleTrack::Core,
    }
}

fn webhooks(trace: &Trace, names: &mut Names) -> Box<[WebhookUse]> {
    let mut used = |name: &str, cause, duration, has_failed_open| WebhookUse {
        name: names.intern(name),
        cause,
        duration,
        has_failed_open,
    };
    let mut uses = Vec::from_iter(
        trace.webhook_calls().map(|it| used(it.name, it.cause, Some(it.interval.length()), false)),
    );
    let ignored = trace.record().into_iter().flat_map(|record| &record.failed_open);
    uses.extend(ignored.map(|name| used(name, Cause::Webhook, None, true)));
    let failure = trace.record().and_then(|it| source::failure_in(it.message.as_deref()?));
    if let Some(EventKind::WebhookFailed { webhook, .. }) = failure {
        uses.push(used(&webhook, Cause::Webhook, None, false));
    }
    uses.into()
}

impl Measured {
    fn of(trace: &Trace) -> Self {
        let Some(record) = trace.record() else { return Self::default() };
        let (Latencies { queue, etcd, .. }, length) = (record.latencies, trace.interval().length());
        let is_most = |part: Duration| part.is_positive().then(|| part * 2 > length);
        let was_turned_away = record.status == Some(429) && record.message.is_none();
        Self {
            in_the_queue: was_turned_away.then_some(true).or(is_most(queue)),
            in_etcd: is_most(etcd),
        }
    }
}

/// The telling part of the trace's first line.
fn quote(trace: &Trace) -> Cow<'_, str> {
    let Some(header) = trace.block().map(|block| block.header()) else {
        let Some(record) = trace.record() else { return "".into() };
        let status = record.status.map(|code| format!(" status={code}")).unwrap_or_default();
        let took = trace.known_length().map(|it| format!(" took={it}")).unwrap_or_default();
        let (words, verb) = (record.message.as_deref().unwrap_or(&record.path), &record.verb);
        return format!("{words} verb={verb}{status}{took}").into();
    };
    // Redacted first, so that no cut can hide what marks a credential.
    match redact::text(header) {
        Cow::Borrowed(header) => header[header.find("url:").unwrap_or(0)..].into(),
        redacted => redacted,
    }
}

#[cfg(test)]
pub mod samples {
    use super::*;
    use crate::model::Instant;

    pub fn millis(start: i64, end: i64) -> Interval {
        let [start, end] = [start, end].map(|time| Instant::default() + Duration::millis(time));
        Interval::new(start, end)
    }

    pub fn call(interval: Interval) -> Call {
        let name = Names::default().intern("");
        Call {
            interval,
            work: Work::Request(Operation::Get),
            cause: Cause::Unknown,
            name,
            server: None,
            client: None,
            address: None,
            user: None,
            resource: None,
            namespace: None,
            object: None,
            status: None,
            has_failed: false,
            is_unfinished: false,
            file: name,
            line: 1,
            span: SpanAddress::default(),
            has_etcds_side: false,
            is_audited: false,
            incident: None,
            is_selected: true,
            split: Split::default(),
            audit_id: None,
            quote: None,
            webhooks: Box::default(),
            track: TroubleTrack::Core,
            group: None,
            priority_level: None,
            measured: Measured::default(),
            is_watched: true,
        }
    }
}
