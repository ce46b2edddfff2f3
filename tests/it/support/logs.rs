//! Made-up blocks, audit events and other lines.

use std::ops::Range;

use serde_json::{Value, json};

/// 2026-01-02T10:00:00Z.
pub const EPOCH_MS: i64 = 1_767_348_000_000;

pub fn time(milliseconds: i64, pattern: &str) -> String {
    chrono::DateTime::from_timestamp_millis(EPOCH_MS + milliseconds)
        .unwrap()
        .format(pattern)
        .to_string()
}

pub fn audit_id(number: usize) -> String {
    format!("{:08x}-1111-4222-8333-{number:012x}", (number as u32 + 1).wrapping_mul(0x9e37_79b1))
}

/// A request as 1.28 logs it. Times are milliseconds after [`EPOCH_MS`].
#[derive(Clone)]
pub struct Block {
    pub id: usize,
    pub name: &'static str,
    pub audit_id: String,
    pub url: String,
    pub agent: String,
    pub start: i64,
    pub total: i64,
    /// The lines between the header and END, without their marker.
    pub items: Vec<String>,
}

impl Block {
    /// A Get that waits 600 ms for etcd, one second after the one before.
    pub fn numbered(number: usize) -> Self {
        let (url, agent) =
            (format!("/api/v1/namespaces/shop/pods/p{number}"), "kubelet/v1.28.13".into());
        let block = Self {
            id: 1000 + number,
            name: "Get",
            audit_id: audit_id(number),
            url,
            agent,
            start: 0,
            total: 0,
            items: Vec::new(),
        };
        block.during(1000 * number as i64, 600)
    }

    pub fn during(self, start: i64, total: i64) -> Self {
        let mut block = Self { start, total, ..self };
        block.items =
            vec![format!("---\"About to write a response\" {}", block.tail(total, total))];
        block
    }

    /// The end of an item's line: its duration, and its clock at `offset` from the block's start.
    pub fn tail(&self, duration: i64, offset: i64) -> String {
        format!("{duration}ms ({})", time(self.start + offset, "%T%.3f"))
    }

    pub fn text(&self) -> String {
        let Self { id, name, audit_id, url, agent, start, total, items } = self;
        let (logged, started) =
            (time(start + total, "I%m%d %T%.6f"), time(*start, "%d-%b-%Y %T%.3f"));
        let items: String = items.iter().map(|item| format!("Trace[{id}]: {item}\n")).collect();
        let verb = if *name == "Update" { "PUT".into() } else { name.to_uppercase() };
        format!(
            "{logged}       1 trace.go:236] Trace[{id}]: \"{name}\" accept:application/json, */*,audit-id:{audit_id},client:10.0.0.7,\
             protocol:HTTP/2.0,resource:pods,scope:resource,url:{url},user-agent:{agent},verb:{verb} ({started}) (total time: {total}ms):\n\
             {items}Trace[{id}]: [{total}.25ms] [{total}.25ms] END\n"
        )
    }
}

pub fn numbered(numbers: Range<usize>) -> String {
    numbers.map(|number| Block::numbered(number).text()).collect()
}

/// The log with `stamp` before each line.
pub fn stamped(stamp: &str, log: &str) -> String {
    log.lines().map(|line| format!("{stamp} {line}\n")).collect()
}

/// The audit event of an update that came at `start`. Times are milliseconds after [`EPOCH_MS`].
pub fn audit_event(number: usize, uri: &str, start: i64, length: i64, code: u16) -> Value {
    let stamp = |milliseconds| time(milliseconds, "%FT%T%.6fZ");
    json!({
        "kind": "Event", "auditID": audit_id(number), "stage": "ResponseComplete", "requestURI": uri, "verb": "update",
        "user": { "username": "ann" }, "userAgent": "client/1", "responseStatus": { "code": code },
        "requestReceivedTimestamp": stamp(start), "stageTimestamp": stamp(start + length),
    })
}

pub fn lines_of(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// A line with klog's header. `words` start with the caller, as in `server.go:1] `.
pub fn klog(at: i64, words: &str) -> String {
    format!("{}       1 {words}\n", time(at, "W%m%d %T%.6f"))
}

/// An audit event with its keys in the apiserver's own order. Its texts are as JSON escapes them.
#[derive(Clone)]
pub struct PlainEvent {
    pub number: usize,
    pub stage: &'static str,
    pub uri: String,
    pub verb: &'static str,
    pub user: String,
    pub agent: &'static str,
    /// The name in its `objectRef`.
    pub name: &'static str,
    pub status: u16,
    /// In milliseconds after [`EPOCH_MS`].
    pub end: i64,
    pub length: i64,
}

impl PlainEvent {
    /// A quick get, one second after the one before.
    pub fn numbered(number: usize) -> Self {
        let (uri, user) = (format!("/api/v1/namespaces/shop/pods/p{number}"), "ann".into());
        let (stage, verb, agent, name) = ("ResponseComplete", "get", "client/1", "");
        let end = 1000 * number as i64 + 500;
        Self { number, stage, uri, verb, user, agent, name, status: 200, end, length: 3 }
    }

    pub fn ending(self, end: i64, length: i64) -> Self {
        Self { end, length, ..self }
    }

    pub fn text(&self) -> String {
        let Self { number, stage, uri, verb, user, agent, name, status, end, length } = self;
        let (id, [start, end]) =
            (audit_id(*number), [end - length, *end].map(|it| time(it, "%FT%T%.6fZ")));
        format!(
            r#"{{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"{id}","stage":"{stage}","requestURI":"{uri}","verb":"{verb}","user":{{"username":"{user}"}},"sourceIPs":["10.0.0.7"],"userAgent":"{agent}","objectRef":{{"name":"{name}"}},"responseStatus":{{"metadata":{{}},"code":{status}}},"requestReceivedTimestamp":"{start}","stageTimestamp":"{end}"}}"#
        ) + "\n"
    }
}

/// The line that `-v=3` adds for the same request.
pub fn httplog(event: &PlainEvent) -> String {
    let PlainEvent { number, uri, verb, agent, status, end, length, .. } = event;
    let (logged, id, verb) = (time(*end, "I%m%d %T%.6f"), audit_id(*number), verb.to_uppercase());
    format!(
        "{logged}       1 httplog.go:134] \"HTTP\" verb=\"{verb}\" URI=\"{uri}\" latency=\"{length}.0ms\" \
         userAgent=\"{agent}\" audit-ID=\"{id}\" srcIP=\"10.0.0.7:1\" resp={status}\n"
    )
}
