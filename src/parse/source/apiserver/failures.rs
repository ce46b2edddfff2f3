//! What failed under the apiserver: its storage, or a plugin or webhook that it called.
//!
//! Every client repeats these errors, so a line counts only if it starts as the server's own do.

use bstr::ByteSlice;

use crate::model::time::parse;
use crate::model::{Duration, EventKind, Reason, StorageFault, StorageUse, Target};
use crate::parse::log_line::LogLine;
use crate::parse::source::{LineKind, Statement, text};

const IN_A_REQUEST: &str = "apiserver received an error that is not an metav1.Status: ";
const IN_THE_BACKGROUND: [&str; 10] = [
    "watch chan error: ",
    "failed to sync with latest state: ",
    "failed to prepare current and previous objects: ",
    "cacher (",
    "unexpected ListAndWatch error: ",
    "storage/cacher.go",
    "etcd: endpoint (",
    "retrying of unary invoker failed",
    "kms plugin failed health check probe",
    "[SHOULD NOT HAPPEN] failed to update managedFields",
];

pub const LINES: &[LineKind] = &[
    LineKind::holding(&[" webhook"], |line, _| {
        let words = line.words();
        let kind = admission_webhook(&words).or_else(|| auth_webhook(&words))?;
        let length = time_given(&kind, &words).unwrap_or_default();
        Some(Statement::event(kind, &words).lasting(length))
    })
    .stating(&[
        (Reason::Webhook, r#"W0102 09:50:33.812004 21 dispatcher.go:217] Failed calling webhook, failing closed validate.policy.example: failed calling webhook "validate.policy.example": failed to call webhook: Post "https://localhost:20004/validate?timeout=10s": dial tcp 127.0.0.1:20004: connect: connection refused"#),
        (Reason::Auth, r#"E0102 09:49:27.512004 21 webhook.go:154] Failed to make webhook authenticator request: Post "https://localhost:20006/?timeout=30s": context deadline exceeded"#),
    ]),
    LineKind::holding(&["etcdserver: ", "rpc error: ", "kms plugin", "unable to transform"], |line, _| storage_error(line))
    .stating(&[
        (Reason::EtcdQuota, r#"E0102 09:51:08.020113 21 status.go:71] apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0x8, desc:"etcdserver: mvcc: database space exceeded"}: etcdserver: mvcc: database space exceeded"#),
        (Reason::Kms, r#"E0102 09:51:08.020113 21 cacher.go:478] cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: unable to transform key "/registry/secrets/shop/db": rpc error: code = DeadlineExceeded desc = context deadline exceeded; reinitializing..."#),
        (Reason::EncryptionKey, r#"E0102 09:51:08.020113 21 cacher.go:478] cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: unable to transform key "/registry/secrets/shop/db": no matching prefix found; reinitializing..."#),
    ]),
    // The row above reads these. This one holds their example.
    LineKind::holding(&["conversion webhook"], |_, _| None).stating(&[(
        Reason::Conversion,
        r#"E0102 09:49:52.330113 21 cacher.go:475] cacher (issuers.certs.example): unexpected ListAndWatch error: failed to list certs.example/v2, Kind=Issuer: conversion webhook for certs.example/v1, Kind=Issuer failed: Post "https://localhost:20005/?timeout=30s": dial tcp 127.0.0.1:20005: connect: connection refused; reinitializing..."#,
    )]),
];

fn storage_error(line: &LogLine<'_>) -> Option<Statement> {
    let words = line.words();
    let (error, during) = match words.strip_prefix(IN_A_REQUEST.as_bytes()) {
        Some(error) => (error, StorageUse::Request),
        None if is_own_work(line, &words) => (&*words, StorageUse::Background),
        None => return None,
    };
    Some(Statement::event(under_storage(error, during)?, &words))
}

/// What failed, going by the message of a failed request's status.
pub fn failure_in(message: &str) -> Option<EventKind> {
    let webhook = text::between(message.as_bytes(), "failed calling webhook \"", "\"");
    match webhook.map(text::name) {
        Some(webhook) => Some(EventKind::WebhookFailed { webhook, failed_open: false }),
        None => under_storage(message.as_bytes(), StorageUse::Request),
    }
}

fn under_storage(error: &[u8], during: StorageUse) -> Option<EventKind> {
    if let Some(kind) = converted_kind(error) {
        Some(EventKind::ConversionFailed { kind })
    } else if is_from_kms(error) {
        Some(EventKind::KmsFailed)
    } else if let Some(key) = text::between(error, "unable to transform key \"", "\"") {
        let target = text::lossy(key);
        let target = Target::of_etcd_key(&target);
        let subject = target
            .object()
            .map(|object| text::name(format!("{} {object}", target.resource).as_bytes()));
        Some(EventKind::Fault { reason: Reason::EncryptionKey, subject })
    } else {
        Some(EventKind::StorageFailed { fault: storage_fault(error)?, during })
    }
}

fn is_own_work(line: &LogLine<'_>, words: &[u8]) -> bool {
    let starts_as_own = |text: &[u8]| IN_THE_BACKGROUND.iter().any(|own| text.starts_with_str(own));
    let is_own_reflector =
        || line.get("reflector").is_some_and(|name| starts_as_own(&name.bytes()));
    // k3s also asks its etcd for its status and its members.
    let is_upkeep = line.get("method").is_some_and(|method| {
        has_any(method.raw(), &["etcdserverpb.Maintenance", "etcdserverpb.Cluster"])
    });
    (starts_as_own(words) || is_own_reflector()) && !is_upkeep
}

fn admission_webhook(words: &[u8]) -> Option<EventKind> {
    let policy = words
        .strip_prefix(b"Failed calling webhook, failing ")
        .or_else(|| words.strip_prefix(b"Panic calling webhook, failing "))?;
    let webhook = text::name(text::between(policy, " ", ": ")?);
    Some(EventKind::WebhookFailed { webhook, failed_open: policy.starts_with(b"open ") })
}

/// A webhook that ran out of time had what its URL says: `?timeout=10s": context deadline exceeded`.
fn time_given(kind: &EventKind, words: &[u8]) -> Option<Duration> {
    let (_, after) = words.split_once_str("?timeout=")?;
    let has_timed_out = has_any(after, &["context deadline exceeded", "Client.Timeout exceeded"]);
    let (seconds, _) = parse::split_digits(after);
    let length = Duration::seconds(parse::number(seconds)?);
    (matches!(kind, EventKind::WebhookFailed { .. }) && has_timed_out).then_some(length)
}

fn auth_webhook(words: &[u8]) -> Option<EventKind> {
    let (_, error) = words.strip_prefix(b"Failed to make webhook auth")?.split_once_str(": ")?;
    // The kubelet, the scheduler and others write this too, when they ask the apiserver for a review.
    let is_delegated = has_any(error, &["authentication.k8s.io", "authorization.k8s.io"])
        || error == b"Unauthorized"
        || error.starts_with(b"etcdserver: ");
    let was_not_sent = error == b"context canceled";
    (!is_delegated && !was_not_sent).then_some(EventKind::AuthFailed)
}

/// `conversion webhook for pottery.example/v2, Kind=KilnList failed`
fn converted_kind(error: &[u8]) -> Option<String> {
    let (_, named) = error.split_once_str("conversion webhook for ")?;
    let (group, kind) = (named.split_once_str("/")?.0, text::between(named, ", Kind=", " ")?);
    let kind = kind.strip_suffix(b"List").unwrap_or(kind);
    Some(text::name(&[kind, b".", group].concat()))
}

/// Only a plugin makes a remote call while an object is encrypted or decrypted.
fn is_from_kms(error: &[u8]) -> bool {
    let is_transforming = has_any(error, &["unable to transform key", "storage.InternalError"]);
    has_any(error, &["KMS provider", "KMS Provider", "kms plugin", "kmsv2 Provider", "crypt DEK"])
        || (is_transforming && error.contains_str("rpc error: "))
}

fn storage_fault(error: &[u8]) -> Option<StorageFault> {
    let has = |phrases: &[&str]| has_any(error, phrases);
    // A client that went away, and a revision that is too old, are no fault of the store's.
    if !has(&["etcdserver: ", "rpc error: "])
        || has(&["code = Canceled", "context canceled", "been compacted"])
    {
        return None;
    }
    Some(if has(&["etcdserver: no leader"]) {
        StorageFault::NoLeader
    } else if has(&["leader changed", "previous leader failure", "leader transfer"]) {
        StorageFault::LeaderChanged
    } else if has(&["database space exceeded"]) {
        StorageFault::NoSpace
    } else if has(&["etcdserver: request timed out"]) {
        StorageFault::TimedOut
    } else if has(&["code = Unavailable", "connection error", "etcdserver: server stopped"]) {
        StorageFault::Unavailable
    } else if has(&["deadline exceeded", "code = DeadlineExceeded"]) {
        StorageFault::TimedOut
    } else {
        StorageFault::Other
    })
}

fn has_any(text: &[u8], phrases: &[&str]) -> bool {
    // In a flood of errors, preparing a search of bytes would cost more than making it.
    let text = text::lossy(text);
    phrases.iter().any(|phrase| text.contains(phrase))
}
