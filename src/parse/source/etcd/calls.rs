//! The three records that etcd may write of one slow call.
//!
//! A request may hold a stored value or a token, so none of its text is kept but its keys.

use std::sync::LazyLock;

use bstr::ByteSlice;

use super::proto::{self, Message};
use crate::model::redact::Sensitivity;
use crate::model::time::parse;
use crate::model::{Body, Duration, EtcdCall, EtcdMethod, EtcdRecords, EtcdStep, Instant, Written};
use crate::parse::envelope::Needle;
use crate::parse::log_line::{LogLine, Value, quoted};
use crate::parse::source::limits::{LIST_ITEMS, MESSAGE_BYTES};
use crate::parse::source::{LineKind, Statement, text};

/// The steps in which a member waits for others, or for its log to be synced and applied.
const RAFT_STEPS: [&str; 4] = [
    "agreement among raft nodes before linearized reading",
    "process raft request",
    "read index received",
    "applied index is now lower than readState.Index",
];

pub const LINES: &[LineKind] = &[
    LineKind::starting(&["request stats"], |line, _| stats(line)),
    LineKind::starting(&["apply request took too long"], |line, _| slow_apply(line)),
    // Up to 3.6 the message is `trace[7] range`. From 3.7 it is `trace`, and those are fields.
    LineKind::starting(&["trace["], |line, rest| trace(line, rest.split_once_str("] ")?.1)),
    LineKind::holding(&["trace_id"], |line, _| match &*line.message {
        b"trace" => trace(line, &line.get("operation")?.bytes()),
        _ => None,
    }),
    LineKind::holding(&["took too long"], |line, _| slow_apply_in_words(&line.message)),
];

fn stats(line: &LogLine<'_>) -> Option<Statement> {
    let full_method = line.get("response type")?.bytes();
    let name = &full_method[full_method.rfind_byte(b'/')? + 1..];
    let length = line.get("time spent")?.duration()?;
    // A defragmentation has lines of its own, and at the debug level every call has this one.
    if name == b"Defragment" || length < Duration::millis(100) {
        return None;
    }
    let request = line.get("request content").map(Value::bytes).unwrap_or_default();
    let mut call = asked(method(name), &Message::of(&request));
    call.records.stats = true;
    call.remote = line.get("remote").and_then(|remote| text::host(remote.raw()));
    // A call that failed has no response, which is logged as one of no size.
    call.response_bytes =
        line.get("response size").and_then(Value::number).filter(|&size| size > 0);
    if call.response_bytes.is_some() && call.method == EtcdMethod::DeleteRange {
        call.response_count = line.get("response count").and_then(Value::number);
    }
    let start = line.get("start time").and_then(Value::instant);
    Some(statement(call, line.with_fields(&["time spent"]), start, length))
}

fn trace(line: &LogLine<'_>, operation: &[u8]) -> Option<Statement> {
    let length = line.get("duration")?.duration()?;
    let detail = line.get("detail").map(Value::bytes).unwrap_or_default();
    let fields = detail_fields(&detail);
    let value = |name: &str| {
        fields.iter().find_map(|field| field.strip_prefix(name.as_bytes())?.strip_prefix(b":"))
    };
    let steps = line.get("steps").into_iter().flat_map(Value::elements);
    let call = EtcdCall {
        records: EtcdRecords { trace: true, ..EtcdRecords::default() },
        method: method(operation),
        key: value("range_begin").or_else(|| value("key")).and_then(proto::key),
        range_end: value("range_end").and_then(proto::key),
        response_revision: value("response_revision").and_then(text::unsigned),
        response_count: value("response_count").and_then(text::unsigned),
        steps: steps.filter_map(|text| step(&text.bytes())).take(LIST_ITEMS).collect(),
        ..EtcdCall::default()
    };
    let start = line.get("start").and_then(Value::instant);
    Some(statement(call, line.with_fields(&["duration"]), start, length))
}

/// The fields of `{range_begin:/a; range_end:; response_count:1; }`.
fn detail_fields(detail: &[u8]) -> Vec<&[u8]> {
    static SEPARATOR: LazyLock<Needle> = LazyLock::new(|| Needle::new("; "));
    let (mut rest, mut fields) =
        (detail.strip_prefix(b"{").unwrap_or_default(), Vec::with_capacity(8));
    while let Some(field) = SEPARATOR.before(rest) {
        fields.push(field);
        rest = &rest[field.len() + "; ".len()..];
    }
    fields.push(rest);
    fields
}

/// `'process raft request' {any:fields; } (duration: 2.7s)`. Up to 3.6, `trace[7] ` comes first.
fn step(logged: &[u8]) -> Option<EtcdStep> {
    static CLOSING: LazyLock<Needle> = LazyLock::new(|| Needle::new("' "));
    let name = text::citation(CLOSING.before(&logged[logged.find_byte(b'\'')? + 1..])?);
    let duration =
        logged[logged.rfind_byte(b'(')?..].strip_prefix(b"(duration: ")?.strip_suffix(b")")?;
    let (duration, waits_for_raft) = (parse::duration(duration)?, RAFT_STEPS.contains(&&*name));
    Some(EtcdStep { name, duration, waits_for_raft })
}

fn slow_apply(line: &LogLine<'_>) -> Option<Statement> {
    let bytes = |key| line.get(key).map(Value::bytes).unwrap_or_default();
    let access = if bytes("prefix").is_empty() { ApplyAccess::Write } else { ApplyAccess::Read };
    let call = applied(access, &bytes("request"), &bytes("response"), line.error().as_deref());
    Some(statement(call, line.with_fields(&["took"]), None, line.get("took")?.duration()?))
}

/// `read-only range request "…" with result "…" took too long (1.2s) to execute`, up to 3.4.
fn slow_apply_in_words(message: &[u8]) -> Option<Statement> {
    let (access, rest) = match message.strip_prefix(b"read-only range ") {
        Some(rest) => (ApplyAccess::Read, rest),
        None => (ApplyAccess::Write, message),
    };
    let (request, rest) = quoted(rest.strip_prefix(b"request ")?)?;
    // The first releases of 3.3 give no result.
    let (result, rest) =
        rest.strip_prefix(b" with result ").and_then(quoted).unwrap_or((&[], rest));
    let took = rest.strip_prefix(b" took too long (")?.split_once_str(")")?.0;
    let [request, result] = [request, result].map(|text| Value::Quoted(text).bytes());
    let call = match result.strip_prefix(b"error:") {
        Some(error) => applied(access, &request, &[], Some(error)),
        None => applied(access, &request, &result, None),
    };
    let words = [b"request took too long (", took, b") to execute"].concat();
    Some(statement(call, words, None, parse::duration(took)?))
}

enum ApplyAccess {
    Read,
    Write,
}

fn applied(access: ApplyAccess, request: &[u8], response: &[u8], error: Option<&[u8]>) -> EtcdCall {
    let (request, response) = (Message::of(request), Message::of(response));
    let method = match (access, request.operation()) {
        (ApplyAccess::Read, None) => EtcdMethod::Range,
        (ApplyAccess::Read, Some(_)) => EtcdMethod::Txn,
        (ApplyAccess::Write, Some(operation)) => method(operation),
        // A request of the v2 store, which members still make among themselves.
        (ApplyAccess::Write, None) => EtcdMethod::Other("Apply".into()),
    };
    EtcdCall {
        records: EtcdRecords { apply: true, ..EtcdRecords::default() },
        response_count: response.number("range_response_count"),
        response_bytes: response.number("size"),
        error: error.map(|error| text::message(MESSAGE_BYTES, error, Sensitivity::Ordinary)),
        ..asked(method, &request)
    }
}

fn asked(method: EtcdMethod, request: &Message<'_>) -> EtcdCall {
    EtcdCall {
        method,
        key: request.key("key"),
        range_end: request.key("range_end"),
        counts_only: request.word("count_only") == Some(b"true"),
        expected_revision: request.number("mod_revision"),
        ..EtcdCall::default()
    }
}

/// Each record spells a method in its own way. gRPC's is the one that is kept.
fn method(name: &[u8]) -> EtcdMethod {
    match name {
        b"Range" | b"range" => EtcdMethod::Range,
        b"Txn" | b"txn" | b"transaction" => EtcdMethod::Txn,
        b"Put" | b"put" => EtcdMethod::Put,
        b"DeleteRange" | b"delete_range" => EtcdMethod::DeleteRange,
        b"compact" | b"compaction" => EtcdMethod::Other("Compact".into()),
        b"lease_grant" => EtcdMethod::Other("LeaseGrant".into()),
        b"lease_revoke" => EtcdMethod::Other("LeaseRevoke".into()),
        _ => EtcdMethod::Other(text::citation(name)),
    }
}

fn statement(
    mut call: EtcdCall,
    mut words: Vec<u8>,
    start: Option<Instant>,
    length: Duration,
) -> Statement {
    words.extend(b": ");
    words.extend(call.method.name().as_bytes());
    if let Some(key) = &call.key {
        words.push(b' ');
        words.extend(key.as_bytes());
    }
    if let Some(size) = call.response_bytes {
        words.extend(b" size:");
        words.extend(size.to_string().as_bytes());
    }
    call.excerpt = text::citation(&words);
    let end = start.map(|start| Written::Instant(start + length.or_zero()));
    Statement::new(Body::Etcd(Box::new(call))).lasting(length).ending(end)
}
