//! The lines with which the apiserver states a root cause outright.

use bstr::ByteSlice;

use crate::model::Reason;
use crate::parse::log_line::LogLine;
use crate::parse::source::{LineKind, Statement};

pub const LINES: &[LineKind] = &[
    LineKind::starting(&["Unable to authenticate the request"], |line, _| rejected(line)).stating(&[(
        Reason::Credentials,
        r#"E0102 09:47:35.102113 21 authentication.go:73] "Unable to authenticate the request" err="[invalid bearer token, service account UID (07f9) does not match claim (5c1d)]""#,
    )]),
    LineKind::holding(&["failing or missing response"], |line, _| {
        let words = line.words();
        let (api_service, _) = words.split_once_str(" failed with: failing or missing response")?;
        (!api_service.contains(&b' ')).then(|| Statement::fault(Reason::AggregatedApi, Some(api_service), &words))
    })
    .stating(&[(
        Reason::AggregatedApi,
        r#"E0102 09:51:53.004211 21 available_controller.go:460] v1beta1.metrics.k8s.io failed with: failing or missing response from https://localhost:20002/apis/metrics.k8s.io/v1beta1: dial tcp 127.0.0.1:20002: connect: connection refused"#,
    )]),
];

/// A token cannot be checked while etcd or a webhook fails, and that is no fault of the client's. Those
/// errors may have any words, so only the verdicts of the apiserver's own checks count.
fn rejected(line: &LogLine<'_>) -> Option<Statement> {
    const VERDICTS: [&str; 10] = [
        "x509: ",
        "expired",
        "invalidated",
        "does not match",
        "not valid yet",
        "\" not found",
        "cryptographic primitive",
        "invalid signature",
        "token audiences",
        "token lookup failed",
    ];
    let words = line.words();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains_str(phrase));
    let is_a_calls_error = has(&["Post \"", "Get \"", "Post http", "Get http", "etcdserver: "]);
    let is_a_verdict =
        has(&VERDICTS) || words.trim_end_with(|it| it == ']').ends_with(b"invalid bearer token");
    (is_a_verdict && !is_a_calls_error).then(|| Statement::fault(Reason::Credentials, None, &words))
}
