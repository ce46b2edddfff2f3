use serde_json::json;

use crate::parse::Demand;
use crate::parse::line_reader::AuditCounts;
use crate::parse::line_reader::tests::{assert_kinds, klog, only, read_with, shown};

/// An error as it is logged up to 1.30, from 1.31, and as JSON by both.
fn error_forms(file: &str, error: &str) -> [String; 4] {
    let json = |rest: String| format!(r#"{{"ts":1767348000500.0,"caller":"p/{file}:7",{rest}}}"#);
    [
        klog(&format!("{file}:7"), error),
        klog(
            &format!("{file}:7"),
            &format!(r#""Unhandled Error" err={error:?} logger="UnhandledError""#),
        ),
        json(format!(r#""msg":{}"#, json!(format!("{error}\n")))),
        json(format!(r#""msg":"Unhandled Error","err":{}"#, json!(error))),
    ]
}

fn storage(fault: &str, during: &str) -> String {
    format!("StorageFailed {{ fault: {fault}, during: {during} }}")
}

#[test]
fn a_requests_error_names_what_failed() {
    let etcd = |words| {
        format!(
            r#"rpctypes.EtcdError{{code:0xe, desc:"etcdserver: {words}"}}: etcdserver: {words}"#
        )
    };
    let grpc =
        |words| format!("&status.Error{{s:(*status.Status)(0xc0)}}: rpc error: code = {words}");
    let failed = |fault| storage(fault, "Request");
    for (error, expected) in [
        (etcd("request timed out"), failed("TimedOut")),
        (
            etcd("request timed out, possibly due to previous leader failure"),
            failed("LeaderChanged"),
        ),
        (etcd("leader changed"), failed("LeaderChanged")),
        (etcd("mvcc: database space exceeded"), failed("NoSpace")),
        (etcd("too many requests"), failed("Other")),
        (grpc("Unavailable desc = error reading from server: EOF"), failed("Unavailable")),
        (grpc("Unknown desc = context deadline exceeded"), failed("TimedOut")),
        (grpc("Unknown desc = database is locked"), failed("Other")),
        (grpc("Canceled desc = context canceled"), String::new()),
        ("context.deadlineExceededError{}: context deadline exceeded".into(), String::new()),
        ("failed to encrypt DEK, error: rpc error: code = Unavailable".into(), "KmsFailed".into()),
        (
            "conversion webhook for pottery.example/v2, Kind=KilnList failed: EOF".into(),
            r#"ConversionFailed { kind: "Kiln.pottery.example" }"#.into(),
        ),
    ] {
        let error = format!("apiserver received an error that is not an metav1.Status: {error}");
        assert_kinds(error_forms("status.go", &error).map(|line| (line, &*expected)));
    }
}

#[test]
fn its_own_work_counts_and_a_clients_echo_does_not() {
    let failed = |fault| storage(fault, "Background");
    for (file, error, expected) in [
        ("watcher.go", "watch chan error: etcdserver: no leader", failed("NoLeader")),
        (
            "cacher.go",
            "cacher (pods): unexpected ListAndWatch error: etcdserver: leader changed; reinitializing...",
            failed("LeaderChanged"),
        ),
        (
            "compact.go",
            "etcd: endpoint ([h]) compact failed: etcdserver: request timed out",
            failed("TimedOut"),
        ),
        (
            "reflector.go",
            r#"storage/cacher.go:/secrets: unable to transform key "/r/s": rpc error: code = Unknown"#,
            "KmsFailed".into(),
        ),
        (
            "webhook.go",
            r#"Failed to make webhook authorizer request: Post "https://authz/v": EOF"#,
            "AuthFailed".into(),
        ),
        (
            "watcher.go",
            "watch chan error: etcdserver: mvcc: required revision has been compacted",
            String::new(),
        ),
        (
            "leaderelection.go",
            "Failed to update lock: etcdserver: request timed out",
            String::new(),
        ),
        (
            "reflector.go",
            "informers/factory.go:160: conversion webhook for a.b/v1, Kind=C failed: EOF",
            String::new(),
        ),
        (
            "webhook.go",
            r#"Failed to make webhook authorizer request: Post "https://h:6443/apis/authorization.k8s.io/v1/subjectaccessreviews": EOF"#,
            String::new(),
        ),
        ("dispatcher.go", r#"failed calling webhook "w.example": EOF"#, String::new()),
    ] {
        assert_kinds(error_forms(file, error).map(|line| (line, &*expected)));
    }
}

#[test]
fn etcds_client_is_not_etcd() {
    let line = |method: &str, error: &str| {
        json!({
            "level": "warn", "ts": "2026-01-02T10:00:00Z", "logger": "etcd-client",
            "msg": "retrying of unary invoker failed", "method": format!("/etcdserverpb.{method}"),
            "error": format!("rpc error: code = {error}"),
        })
        .to_string()
    };
    let late = "DeadlineExceeded desc = context deadline exceeded";
    assert_eq!(only(&line("KV/Txn", late)).service(), None);
    assert_kinds([
        (line("KV/Txn", late), &*storage("TimedOut", "Background")),
        (
            line(
                "KV/Range",
                "DeadlineExceeded desc = latest balancer error: connection error: refused",
            ),
            &storage("Unavailable", "Background"),
        ),
        (line("KV/Range", "Canceled desc = context canceled"), ""),
        (line("Maintenance/Status", late), ""),
    ]);
}

#[test]
fn a_failed_webhook_has_its_name_and_no_password() {
    let line = |policy| {
        klog(
            "dispatcher.go:210",
            &format!(
                r#"Failed calling webhook, failing {policy} w.example: Post "https://u:p@h/v?timeout=5s": EOF"#
            ),
        )
    };
    assert_kinds([
        (line("open"), r#"WebhookFailed { webhook: "w.example", failed_open: true }"#),
        (line("closed"), r#"WebhookFailed { webhook: "w.example", failed_open: false }"#),
    ]);
    assert!(
        only(&line("open")).event().text.ends_with(r#""https://REDACTED@h/v?timeout=5s": EOF"#)
    );
}

#[test]
fn a_timeout_is_one_event() {
    let with_id = r#"TimedOut { audit_id: Some("ab-12"), method: "GET", path: "/a:b" }"#;
    let without = r#"TimedOut { audit_id: None, method: "GET", path: "/a:b" }"#;
    let late_ends = [
        klog(
            "timeout.go:142",
            r#"post-timeout activity - time-elapsed: 5ms, GET "/a:b" result: <nil>"#,
        ),
        klog(
            "timeout.go:140",
            r#""Post-timeout activity" timeElapsed="5ms" method="GET" path="/a:b" result=null"#,
        ),
    ];
    for (abort, expected) in [
        (
            r#""Timeout or abort while handling" logger="UnhandledError" method="GET" URI="/a%3Ab?timeout=5s" auditID="ab-12""#,
            with_id,
        ),
        (
            r#"timeout or abort while handling: method=GET URI="/a%3Ab?timeout=5s" audit-ID="ab-12""#,
            with_id,
        ),
        (r#"timeout or abort while handling: GET "/a:b""#, without),
    ] {
        for late_end in &late_ends {
            assert_kinds([(format!("{}\n{late_end}", klog("wrap.go:53", abort)), expected)]);
            assert_eq!(shown(late_end), [format!("0102 10:00:00.500 5 ms {without}")]);
        }
    }
}

#[test]
fn a_failed_dial_has_its_address_on_one_line_or_eight() {
    let dial = |target: &str, error: &str| {
        let opening =
            "[core] [Channel #4 SubChannel #5] grpc: addrConn.createTransport failed to connect to";
        let closing = format!(
            r#"Err: connection error: desc = "transport: Error while dialing dial tcp 10.0.0.1:2379: {error}""#
        );
        klog("logging.go:59", &format!("{opening} {{{target}}}. {closing}"))
    };
    for target in [
        r#"Addr: "10.0.0.1:2379", ServerName: "h", "#,
        "https://10.0.0.1:2379  <nil> 0 <nil>",
        "\n  \"Addr\": \"10.0.0.1:2379\",\n  \"Type\": 0\n",
    ] {
        let expected = r#"0102 10:00:00.500 DialFailed { address: Some("10.0.0.1:2379") }"#;
        assert_eq!(shown(&dial(target, "connect: connection refused")), [expected], "{target}");
        assert!(
            only(&dial(target, "EOF")).event().text.contains("{10.0.0.1:2379}. Err: connection")
        );
        assert_kinds([(dial(target, "operation was canceled"), "")]);
    }
}

#[test]
fn only_the_apiservers_start_and_end_count() {
    let flags = |flags: &[&str]| {
        flags.iter().map(|flag| klog("flags.go:64", &format!("FLAG: --{flag}\n"))).collect()
    };
    let started = r#"Started { version: Some("v1.34.3") }"#;
    assert_kinds([
        (klog("server.go:150", "Version: v1.34.3"), started),
        (
            r#"{"ts":1767348000500.0,"caller":"app/server.go:150","msg":"Version: v1.34.3","v":0}"#
                .into(),
            started,
        ),
        (klog("controllermanager.go:176", "Version: v1.20.3"), ""),
        (klog("server.go:650", "Version: v1.20.3"), ""),
        (klog("secure_serving.go:211", "Serving securely on [::]:6443"), "Serving"),
        (klog("secure_serving.go:211", "Serving securely on 127.0.0.1:10259"), ""),
        (klog("secure_serving.go:259", "Stopped listening on [::]:6443"), "Stopping"),
        (
            klog("controller.go:128", "Shutting down kubernetes service endpoint reconciler"),
            "Stopping",
        ),
        (flags(&[r#"v="2""#, r#"vmodule="""#]), ""),
        (
            flags(&[
                r#"etcd-servers="[https://u:p@h]""#,
                r#"token="x""#,
                r#"v="2""#,
                r#"vmodule="""#,
                r#"v="4""#,
            ]),
            r#"Flag { name: "v", value: "2" }; Flag { name: "vmodule", value: "" }"#,
        ),
    ]);
}

#[test]
fn a_timeout_in_json_is_no_audit_event() {
    let line = r#"{"ts":1767348000500.0,"caller":"filters/wrap.go:53","msg":"Timeout or abort while handling","method":"GET","URI":"/a","auditID":"ab-12"}"#;
    let (readings, counts) = read_with(Demand::Notable, line);
    assert_eq!((readings.len(), counts), (1, AuditCounts::default()));
}
