//! The parts of an `audit.k8s.io` event that we use. Bodies and users' claims are never decoded.

use std::collections::BTreeMap;

use chrono::DateTime;
use serde::Deserialize;

use crate::parse::gotime;
use crate::trace::{AuditEvent, Latencies};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawEvent {
    #[serde(rename = "auditID")]
    id: String,
    #[serde(default)]
    stage: String,
    #[serde(rename = "requestURI")]
    uri: String,
    #[serde(default)]
    verb: String,
    user: Option<User>,
    impersonated_user: Option<User>,
    user_agent: Option<String>,
    response_status: Option<Status>,
    request_received_timestamp: String,
    stage_timestamp: String,
    annotations: Option<BTreeMap<String, serde_json::Value>>,
}

#[derive(Deserialize)]
struct User {
    username: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    code: Option<u16>,
}

impl RawEvent {
    /// Nothing for the stages before a request is over.
    pub fn finished(self) -> Option<AuditEvent> {
        if matches!(&*self.stage, "RequestReceived" | "ResponseStarted") {
            return None;
        }
        let instant = |text: &str| {
            DateTime::parse_from_rfc3339(text)
                .ok()?
                .timestamp_nanos_opt()
                .filter(|time| (0..i64::MAX / 2).contains(time))
        };
        let (path, query) = self
            .uri
            .split_once('?')
            .map_or((&*self.uri, None), |(path, query)| (path, Some(query)));
        let annotations = self.annotations.unwrap_or_default();
        let latency = |name: &str| {
            gotime::duration(
                annotations.get(&format!("apiserver.latency.k8s.io/{name}"))?.as_str()?.as_bytes(),
            )
        };
        let sum = |names: &[&str]| names.iter().filter_map(|name| latency(name)).sum();
        let failed_open = annotations
            .iter()
            .filter(|(key, _)| key.starts_with("failed-open."))
            .filter_map(|(_, webhook)| webhook.as_str().map(Into::into));
        let received = instant(&self.request_received_timestamp)?;
        Some(AuditEvent {
            path: decoded(path),
            query: query.map(without_secrets),
            verb: self.verb,
            user_agent: self.user_agent.unwrap_or_default(),
            user: self.user.and_then(|user| user.username),
            impersonated_user: self.impersonated_user.and_then(|user| user.username),
            status: self.response_status.and_then(|status| status.code),
            received,
            completed: instant(&self.stage_timestamp)?.max(received),
            failed_open: failed_open.collect(),
            latencies: latency("total").map(|_| Latencies {
                etcd: sum(&["etcd"]),
                webhooks: sum(&["mutating-webhook", "validating-webhook"]),
                // Serializing includes the write.
                response: sum(&["transform-response-object", "serialize-response-object"]),
            }),
            id: self.id,
        })
    }
}

/// A block logs its path decoded.
fn decoded(path: &str) -> String {
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// A proxied request may carry anything in its query, and an exec its command line.
fn without_secrets(query: &str) -> String {
    const SECRET: [&str; 9] =
        ["token", "secret", "passw", "auth", "key", "sig", "credential", "command", "jwt"];
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((key, _)) if SECRET.iter().any(|word| key.to_ascii_lowercase().contains(word)) => {
            format!("{key}=REDACTED")
        }
        _ => pair.to_owned(),
    });
    pairs.collect::<Vec<_>>().join("&")
}
