//! The little that a report needs of each trace, so that it can hold them all.

use std::borrow::Cow;
use std::ops::{Deref, Range};

use super::quotes::{Quote, Quotes};
use super::{Citation, Name, Names};
use crate::model::{
    Cause, Duration, Interval, MICROSECOND, Observation, Operation, Request, Slice, Split, Subject,
    Trace, redact,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Request(Operation),
    /// The apiserver's own, such as a call of the audit webhook.
    Background,
    /// A reflector's, CoreDNS's, or that of any program but the apiserver. It decides nothing.
    OtherProgram,
}

/// One trace. Its audit-id and its webhooks are in [`Calls`].
#[derive(Clone, Debug)]
pub struct Call {
    pub interval: Interval,
    pub work: Work,
    pub cause: Cause,
    /// What it is, such as `Update leases`.
    pub name: Name,
    /// Nothing for a request that only an audit log of several servers has.
    pub server: Option<Name>,
    /// The program, with its account or its address if several share its name.
    pub client: Option<Name>,
    pub address: Option<Name>,
    pub user: Option<Name>,
    pub resource: Option<Name>,
    pub namespace: Option<Name>,
    /// The object's own name, without its namespace.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub object: Option<Name>,
    pub status: Option<u16>,
    /// See [`Trace::has_failed`].
    pub has_failed: bool,
    /// See [`Trace::is_unfinished`].
    pub is_unfinished: bool,
    pub file: Name,
    pub line: u64,
    /// An index into the report's incidents.
    pub incident: Option<u32>,
    /// It passes the filters. The others are kept until they have helped to explain these.
    pub(super) is_selected: bool,
    /// In whole microseconds, as the page has it, so that their sums agree.
    pub split: Split,
    audit_id: Slice,
    quote: Quote,
    webhooks: Range<u32>,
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
        self.quote.is_kept()
    }
}

/// One call of a webhook.
#[derive(Clone, Copy, Debug)]
pub struct WebhookUse {
    /// The webhook's name or, for a conversion, the CRD's.
    pub name: Name,
    /// [`Cause::Webhook`] or [`Cause::Conversion`].
    pub cause: Cause,
    /// Nothing where the audit event says only that it failed open.
    pub duration: Option<Duration>,
}

/// A slice of calls, and what is kept beside them because its size varies.
#[derive(Default)]
pub struct Calls {
    pub(super) rows: Vec<Call>,
    audit_ids: String,
    webhooks: Vec<WebhookUse>,
    /// By cause and, for lists, by client: the rules cite the slowest of such calls.
    quotes: Quotes<(Cause, Option<Name>)>,
}

impl Deref for Calls {
    type Target = [Call];

    fn deref(&self) -> &[Call] {
        &self.rows
    }
}

impl Calls {
    pub fn audit_id(&self, call: &Call) -> Option<&str> {
        Some(call.audit_id.of(&self.audit_ids)).filter(|id| !id.is_empty())
    }

    pub fn webhooks(&self, call: &Call) -> &[WebhookUse] {
        &self.webhooks[call.webhooks.start as usize..call.webhooks.end as usize]
    }

    pub(super) fn cite(&self, call: &Call, names: &Names) -> Citation {
        let quote = call.is_quoted().then(|| self.quotes.get(call.quote));
        let text = quote.or(self.audit_id(call)).unwrap_or_default().into();
        Citation { file: names[call.file].into(), line: call.line, text }
    }

    pub(super) fn push(
        &mut self,
        trace: &Trace,
        request: Option<&Request<'_>>,
        is_selected: bool,
        names: &mut Names,
    ) -> &Call {
        let target = request.map_or_else(|| trace.target(), |request| request.target);
        let name = match request {
            Some(request) => target.title(request.operation.into_str()),
            None => trace.name(),
        };
        let client = names.intern_given(request.and_then(Request::client));
        let (cause, lister) =
            (trace.cause(), client.filter(|_| trace.subject == Subject::Request(Operation::List)));
        let status = request.and_then(|request| request.status);
        let (file, line) = trace.location();
        let call = Call {
            interval: trace.interval(),
            work: match trace.subject {
                _ if !trace.evidence.iter().any(Observation::bears_on_the_control_plane) => {
                    Work::OtherProgram
                }
                Subject::Request(operation) => Work::Request(operation),
                Subject::OtherProgram => Work::OtherProgram,
                _ => Work::Background,
            },
            cause,
            name: names.intern(&name),
            server: names.intern_given(trace.server().map(|server| &**server)),
            client,
            address: names.intern_given(request.and_then(|request| request.address)),
            user: names.intern_given(request.and_then(|request| request.user)),
            resource: names.intern_given(target.resource),
            namespace: names.intern_given(target.namespace),
            object: names.intern_given(target.name),
            status,
            has_failed: trace.has_failed(),
            is_unfinished: trace.is_unfinished(),
            file: names.intern(file),
            line,
            incident: None,
            is_selected,
            split: trace.split.floor(MICROSECOND),
            audit_id: self.keep_audit_id(trace.audit_id().unwrap_or_default()),
            quote: self.quotes.offer((cause, lister), trace.interval(), || quote(trace)),
            webhooks: self.keep_webhooks(trace, names),
        };
        self.rows.push_mut(call)
    }

    fn keep_audit_id(&mut self, text: &str) -> Slice {
        let start = self.audit_ids.len();
        self.audit_ids.push_str(text);
        Slice::new(start..self.audit_ids.len())
    }

    fn keep_webhooks(&mut self, trace: &Trace, names: &mut Names) -> Range<u32> {
        let first = self.webhooks.len() as u32;
        for call in trace.webhook_calls() {
            let (name, duration) = (names.intern(call.name), Some(call.interval.length()));
            self.webhooks.push(WebhookUse { name, cause: call.cause, duration });
        }
        for name in trace.record().iter().flat_map(|record| &record.failed_open) {
            let name = names.intern(name);
            self.webhooks.push(WebhookUse { name, cause: Cause::Webhook, duration: None });
        }
        first..self.webhooks.len() as u32
    }
}

/// The telling part of the trace's first line.
fn quote(trace: &Trace) -> Cow<'_, str> {
    let Some(header) = trace.block().map(|block| block.header()) else {
        return trace.record().map_or("", |it| it.message.as_deref().unwrap_or(&it.path)).into();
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
            incident: None,
            is_selected: true,
            split: Split::default(),
            audit_id: Slice::default(),
            quote: Quote::default(),
            webhooks: 0..0,
        }
    }
}
