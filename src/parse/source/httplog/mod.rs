//! The line that the apiserver logs for each request, from `-v=3`.

pub mod prefilter;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use bstr::ByteSlice;

use super::request::{self, LoggedRequest, Outline};
use super::text;
use crate::model::time::parse;
use crate::model::{Duration, Latencies, Operation, RequestLog, RequestRecord, Target};
use crate::parse::log_line::{Field, Fields, LogLine, Value};

/// The caller in a line's header. Up to 1.15 that is `wrap.go`.
pub const ANCHORS: [&[u8]; 2] = [b"httplog.go", b"wrap.go:"];
/// Finds the lines that those do not. Up to 1.29 an aborted request has `panic.go` as its caller,
/// and GKE keeps the caller apart from the message.
pub const CLIENT_KEY: &[u8] = b"srcIP";

#[derive(Default)]
pub struct HttplogLine<'a> {
    verb: &'a [u8],
    uri: Cow<'a, [u8]>,
    latency: Duration,
    user_agent: Cow<'a, [u8]>,
    id: Cow<'a, [u8]>,
    address: &'a [u8],
    /// A connection that was taken over has none.
    status: Option<u16>,
    initial_list: Option<Duration>,
    waits: Waits<'a>,
}

/// The server notes a filter that took over 100 ms.
#[derive(Default)]
struct Waits<'a> {
    priority_level: Option<&'a [u8]>,
    queue: Option<Duration>,
    /// From the end of the queue, so it includes authorization.
    execution: Option<Duration>,
    /// Authentication and impersonation, which come before the queue.
    identification: Duration,
    audit: Duration,
    authorization: Duration,
}

pub fn parse<'a>(line: &'a LogLine<'_>) -> Option<HttplogLine<'a>> {
    match (&*line.message, line.file()) {
        (b"HTTP", _) => HttplogLine::of_fields(line.fields),
        (words, b"httplog.go" | b"wrap.go") => HttplogLine::of_words(words),
        _ => None,
    }
}

impl<'a> HttplogLine<'a> {
    fn of_fields(fields: Fields<'a>) -> Option<Self> {
        let (mut access, mut latency) = (Self::default(), None);
        let waits = &mut access.waits;
        for Field { key, value } in fields {
            let length = || value.duration().unwrap_or_default().or_zero();
            match key {
                b"verb" => access.verb = value.raw(),
                b"URI" => access.uri = value.bytes(),
                b"latency" => latency = value.duration(),
                b"userAgent" => access.user_agent = value.bytes(),
                b"audit-ID" => access.id = value.bytes(),
                b"srcIP" => access.address = value.raw(),
                b"resp" => access.status = status(value),
                b"watchlist_init_latency" => access.initial_list = Some(length()),
                b"apf_pl" => waits.priority_level = Some(value.raw()),
                b"apf_execution_time" => waits.execution = Some(length()),
                b"fl_priorityandfairness" => waits.queue = Some(length()),
                b"fl_authentication" | b"fl_impersonation" | b"fl_constrainedimpersonation" => {
                    waits.identification += length();
                }
                b"fl_audit" => waits.audit = length(),
                b"fl_authorization" => waits.authorization = length(),
                _ => {}
            }
        }
        (!access.uri.is_empty()).then_some(Self { latency: latency?.or_zero(), ..access })
    }

    /// `GET /api/v1/pods: (1.2ms) 200 [kubelet/v1.17.5 (linux/amd64) 10.0.0.7:41522]`, up to 1.18.
    fn of_words(words: &'a [u8]) -> Option<Self> {
        let mut parts = words.splitn_str(5, " ");
        let (verb, uri) = (parts.next()?, parts.next()?.strip_suffix(b":")?);
        let latency = parse::duration(parts.next()?.strip_prefix(b"(")?.strip_suffix(b")")?)?;
        let status = status(Value::Bare(parse::split_digits(parts.next()?).0));
        // After a failure, a stack puts the client on a later line.
        let client = parts.next().and_then(|rest| rest.strip_prefix(b"[")?.strip_suffix(b"]"));
        let (user_agent, address) =
            client.and_then(|client| client.rsplit_once_str(" ")).unwrap_or_default();
        let (uri, user_agent, latency) = (uri.into(), user_agent.into(), latency.or_zero());
        Some(Self { verb, uri, latency, user_agent, address, status, ..Self::default() })
    }
}

impl LoggedRequest for HttplogLine<'_> {
    fn outline(&self) -> Outline<'_> {
        let (path, query) = request::split_uri(&self.uri);
        Outline {
            log: RequestLog::Httplog,
            id: Cow::Borrowed(&self.id),
            operation: self.operation(),
            verb: self.verb.into(),
            path: path.into(),
            query: query.unwrap_or_default(),
            user: Cow::default(),
            user_agent: Cow::Borrowed(&self.user_agent),
            status: self.status,
            length: self.latency,
            is_a_summary: false,
            has_failed_open: false,
        }
    }

    fn record(&self) -> RequestRecord {
        let auth = self.waits.identification + self.waits.authorization;
        RequestRecord {
            log: RequestLog::Httplog,
            id: text::name(&self.id),
            operation: self.operation(),
            verb: text::name(self.verb),
            path: request::path_of(&self.uri),
            query: request::query_of(&self.uri),
            user_agent: text::name(&self.user_agent),
            address: text::host(self.address),
            status: self.status,
            latencies: Latencies { queue: self.queue(), auth, ..Latencies::default() },
            priority_level: self.waits.priority_level.map(text::name),
            ..RequestRecord::default()
        }
    }

    fn is_exempt(&self) -> bool {
        self.waits.priority_level == Some(b"exempt")
    }

    fn initial_list(&self) -> Option<Duration> {
        self.initial_list
    }
}

impl HttplogLine<'_> {
    fn operation(&self) -> Operation {
        match self.verb {
            b"LIST" => Operation::List,
            b"WATCH" | b"WATCHLIST" => Operation::Watch,
            b"POST" => Operation::Create,
            b"PUT" => Operation::Update,
            b"PATCH" | b"APPLY" => Operation::Patch,
            b"DELETE" | b"DELETECOLLECTION" => Operation::Delete,
            b"CONNECT" => Operation::Connect,
            _ => kind_of_read(&self.uri),
        }
    }

    fn queue(&self) -> Duration {
        let Waits { priority_level, queue, execution, identification, audit, .. } = self.waits;
        let may_have_queued = priority_level.is_some() && !self.is_exempt();
        let unexplained = (self.latency - identification - audit).or_zero();
        match (queue, execution) {
            (Some(queue), _) => queue,
            _ if !may_have_queued => Duration::ZERO,
            // It was turned away, so it never left the queue.
            (None, None) if self.status == Some(429) => unexplained,
            // A watch gives up its seat long before it ends.
            (None, Some(execution)) if self.operation() != Operation::Watch => {
                (unexplained - execution).or_zero()
            }
            _ => Duration::ZERO,
        }
    }
}

/// Old servers log 0 where the handler wrote no header.
fn status(value: Value<'_>) -> Option<u16> {
    value.number().filter(|&status| status > 0)
}

/// Up to 1.21 every read is a GET, and so is a list of one name since.
fn kind_of_read(uri: &[u8]) -> Operation {
    let (path, query) = request::split_uri(uri);
    let path = path.to_str_lossy();
    let target = Target::of(&path);
    if target.resource.is_empty() {
        return Operation::Get;
    }
    let version_end = if target.group.is_empty() { 3 } else { 4 };
    let is_watch_path =
        path.contains("/watch/") && path.split('/').nth(version_end) == Some("watch");
    let mut parameters = query.unwrap_or_default().split(|&byte| byte == b'&');
    let asks_to_watch = parameters.any(|parameter| {
        let value = parameter.strip_prefix(b"watch=");
        value.is_some_and(|value| value != b"0" && !value.eq_ignore_ascii_case(b"false"))
    });
    match target.name {
        _ if is_watch_path => Operation::Watch,
        Some(_) => Operation::Get,
        None if asks_to_watch => Operation::Watch,
        None => Operation::List,
    }
}
