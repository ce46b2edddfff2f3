//! Keeps only the phrases of an error that Kubernetes, etcd or Go are known to write.

use std::sync::LazyLock;

use regex::Regex;

use super::{REDACTED, pattern};

/// These hold no text of anybody's choosing, so they are safe wherever they stand.
const FIXED: &[&str] = &[
    // The apiserver.
    "Internal error occurred",
    "apiserver received an error that is not an metav1.Status",
    "failed to call webhook",
    "received invalid webhook response",
    "an error on the server",
    "has prevented the request from succeeding",
    "the server could not find the requested resource",
    "the server is currently unable to handle the request",
    "the server has asked for the client to provide credentials",
    "the server has received too many requests and has asked us to try again later",
    "the server was unable to return a response in the time allotted, but may still be processing the request",
    "request did not complete within (?:requested timeout|the allotted timeout)",
    "Timeout",
    "Too large resource version",
    "Too many requests, please try again later",
    r"storage is \(re\)initializing",
    "the object has been modified; please apply your changes to the latest version and try again",
    "Failed to make webhook (?:authenticator|authorizer) request",
    "(?:Unauthorized|Forbidden|already exists|not found|is invalid|is forbidden)",
    "resource quota evaluation timed out",
    "Unable to authenticate the request",
    "(?:service account UID|does not match claim)",
    "current time [0-9-]{10}T[0-9:]{8}[Z0-9:+-]{1,6} is (?:after|before) [0-9-]{10}T[0-9:]{8}(?:Z|[+-][0-9:]{5})",
    "(?:invalid bearer token|(?:service account )?[Tt]oken has (?:expired|been invalidated))",
    // Encryption.
    "unable to transform key",
    "no matching (?:prefix found|key was found for the provided (?:AES|Secretbox) transformer)",
    "failed to (?:en|de)crypt (?:DEK|data)(?:, error)?",
    "(?:KMS [Pp]rovider|kmsv2 Provider|kms plugin)",
    // etcd and gRPC.
    "etcdserver: (?:no leader|leader changed|no space|mvcc: database space exceeded|server stopped)",
    "etcdserver: (?:too many requests|request is too large|mvcc: required revision has been compacted)",
    "etcdserver: request timed out(?:, possibly due to (?:previous leader failure|connection lost))?",
    "rpc error: code = (?:Canceled|Unknown|DeadlineExceeded|ResourceExhausted|Internal|Unavailable) desc =",
    "connection error",
    "error reading from server",
    "transport is closing",
    // Go's networking.
    "context (?:deadline exceeded|canceled)",
    "(?:connect: |read: |write: )?connection (?:refused|reset by peer|timed out)",
    "(?:connect: )?(?:no route to host|network is unreachable|no such file or directory)",
    "(?:no such host|i/o timeout|broken pipe|(?:unexpected )?EOF|dial (?:tcp|unix))",
    "net/http: (?:TLS handshake timeout|request canceled(?: while waiting for connection)?)",
    r"\(Client.Timeout exceeded while awaiting headers\)",
    "http2: client connection lost",
    "http: (?:server gave HTTP response to HTTPS client|Handler timeout)",
    "tls: (?:failed to verify certificate|bad certificate|internal error|handshake failure)",
    "remote error",
    "x509: certificate (?:signed by unknown authority|has expired or is not yet valid)",
    "x509: certificate (?:is not valid for any names|is valid for|relies on legacy Common Name field)",
    "No agent available",
];

/// These hold a name, an address or a number, where `%` is a DNS name. A quoted secret could look
/// the same, so they are kept only until something unknown comes, or a webhook has the word.
const WITH_NAMES: &[&str] = &[
    "(?:Failed|Panic) calling webhook, failing (?:open|closed) %",
    r#"failed calling webhook "%""#,
    r#"admission webhook "%" denied the request(?P<webhook_speaks>)"#,
    r#"Post "?https://[[:word:]./:@\[\]-]+\?timeout=[0-9]+s"?(?:: dial tcp(?: [[:word:].:\[\]-]+:[0-9]+|: lookup %))?"#,
    r#"(?:no endpoints available for )?service "%""#,
    r#"(?:Operation cannot be fulfilled on )?(?:secrets|Secret) "%""#,
    r#"unable to transform key "/[[:word:]./-]+""#,
    r"failed to create typed (?:patch|live) object \(%/%; /v1, Kind=Secret\)",
    "Too large resource version: [0-9]+, current: [0-9]+",
];

const SEPARATORS: [&str; 7] = ["", " ", ": ", ", ", "; ", " - ", "."];

static FIXED_PHRASE: LazyLock<Regex> = LazyLock::new(|| pattern(&FIXED.join("|")));
/// A separator, and the phrase after it. Of two that fit, the one with a name is the longer.
static NEXT_PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [WITH_NAMES, FIXED].concat().join("|").replace('%', "[a-z0-9.-]+");
    pattern(&format!("^(?:[:,;]? | - )?(?:{phrases})"))
});

/// The known phrases of `message`, with `REDACTED` for each stretch between them.
pub fn keep_only(message: &str) -> String {
    let (opening, rest) = message.split_at(known_opening_length(message));
    let (mut kept, mut from) = (opening.to_owned(), 0);
    for phrase in FIXED_PHRASE.find_iter(rest) {
        let between = &rest[from..phrase.start()];
        // Only a whole clause counts: `EOF` inside a key is a part of that key.
        let is_set_off = (between.is_empty() || between.ends_with(' '))
            && !rest[phrase.end()..].starts_with(char::is_alphanumeric);
        if is_set_off {
            push_unknown(&mut kept, between, ": ");
            kept.push_str(phrase.as_str());
            from = phrase.end();
        }
    }
    push_unknown(&mut kept, &rest[from..], "");
    kept
}

pub fn starts_with_one(text: &str) -> bool {
    NEXT_PHRASE.is_match(text)
}

fn known_opening_length(message: &str) -> usize {
    let mut length = 0;
    while let Some(found) = NEXT_PHRASE.captures(&message[length..]) {
        length += found.get_match().end();
        if found.name("webhook_speaks").is_some() {
            break;
        }
    }
    length
}

fn push_unknown(kept: &mut String, text: &str, separator_after: &str) {
    if SEPARATORS.contains(&text) {
        return kept.push_str(text);
    }
    let separator_before = if kept.is_empty() { "" } else { ": " };
    kept.extend([separator_before, REDACTED, separator_after]);
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOOK: &str = r#"Internal error occurred: failed calling webhook "a.example": "#;

    #[test]
    fn what_tells_the_user_what_to_fix_stays() {
        let post = r#"failed to call webhook: Post "https://a.shop.svc:443/v?timeout=10s": "#;
        for known in [
            format!("{HOOK}{post}context deadline exceeded"),
            format!("{HOOK}{post}dial tcp 10.0.0.7:443: connect: connection refused"),
            format!(r#"{HOOK}{post}no endpoints available for service "a""#),
            format!(
                "{HOOK}{post}tls: failed to verify certificate: x509: certificate signed by unknown authority"
            ),
            "etcdserver: request timed out".into(),
            "rpc error: code = DeadlineExceeded desc = context deadline exceeded".into(),
            "Timeout: request did not complete within requested timeout - context deadline exceeded"
                .into(),
            r#"secrets "db" already exists"#.into(),
            String::new(),
        ] {
            assert_eq!(keep_only(&known), known);
        }
    }

    #[test]
    fn all_else_goes() {
        let patch = "failed to create typed patch object (shop/db; /v1, Kind=Secret)";
        let denied = r#"admission webhook "a.example" denied the request"#;
        for (logged, kept) in [
            (format!("{patch}: .pin: expected string, got 4815"), format!("{patch}: REDACTED")),
            (format!("{HOOK}4815 is too short"), format!("{HOOK}REDACTED")),
            (
                format!(r#"{denied}: service "s3cret" not found"#),
                format!("{denied}: REDACTED: not found"),
            ),
            ("bad 4815: etcdserver: no leader".into(), "REDACTED: etcdserver: no leader".into()),
            (r#"bad: service "s3cret""#.into(), "REDACTED".into()),
            ("a1EOFb2 EOFc3".into(), "REDACTED".into()),
        ] {
            assert_eq!(keep_only(&logged), kept);
        }
    }
}
