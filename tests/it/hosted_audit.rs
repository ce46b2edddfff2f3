//! The audit logs that AKS and GKE give, which are not the apiserver's own events.

use serde_json::{Value, json};

use crate::support::logs::{audit_id, lines_of, time};
use crate::support::{json_lines, list, read_gzipped, replay, run_on};

/// As a diagnostic setting exports it or, with every value a string, as `az` prints it.
fn aks_row(event: &Value, is_from_az: bool) -> Value {
    let cell = |key: &str| match &event[key] {
        Value::Null if is_from_az => "None".into(),
        value if is_from_az && !value.is_string() => value.to_string().into(),
        value => value.clone(),
    };
    json!({
        "Annotations": cell("annotations"), "AuditId": cell("auditID"), "Level": cell("level"),
        "ObjectRef": cell("objectRef"), "PodName": "kube-apiserver-6d4f8b9c7d-x2k9p",
        "RequestObject": "skipped-too-big-size-object", "RequestReceivedTime": cell("requestReceivedTimestamp"),
        "RequestUri": cell("requestURI"), "ResponseStatus": cell("responseStatus"), "SourceIps": cell("sourceIPs"),
        "Stage": cell("stage"), "StageReceivedTime": cell("stageTimestamp"), "TableName": "PrimaryResult",
        "TimeGenerated": cell("stageTimestamp"), "User": cell("user"), "UserAgent": cell("userAgent"), "Verb": cell("verb"),
    })
}

#[test]
fn the_rows_of_aks_give_what_their_events_do() {
    let plain = read_gzipped("tests/fixtures/incidents/1.29.4-etcd3.5/audit.jsonl.gz");
    let events = json_lines(&plain[..=plain.rfind('\n').unwrap()]);
    let answers = |log: &str| {
        let report = run_on(log, &["report", "--json"]).json().remove(0);
        let incident = |it: &Value| json!([it["start"], it["reason"], it["requests"], it["cause"]]);
        let incidents = Vec::from_iter(list(&report["incidents"]).iter().map(incident));
        let top = run_on(log, &["top", "--json", "--rows=all", "--by=user,client,verb,status"]);
        (incidents, report["causes"].clone(), top.out)
    };
    let expected = answers(&plain);
    assert!(expected.0.len() > 3);
    let exported = lines_of(events.iter().map(|event| aks_row(event, false)));
    let printed =
        format!("{:#}", Value::from_iter(events.iter().rev().map(|it| aks_row(it, true))));
    assert!(answers(&exported) == expected && answers(&printed) == expected);
    let slowest = run_on(printed, &["search", "--json", "--slowest=1"]).json();
    assert_eq!(slowest[0]["server"], "kube-apiserver-6d4f8b9c7d-x2k9p");
}

fn gke_entry(number: usize, method: &str, resource: &str, code: u8) -> Value {
    json!({
        "insertId": "other", "logName": "projects/p/logs/cloudaudit.googleapis.com%2Factivity",
        "operation": { "first": true, "id": audit_id(number), "last": true, "producer": "k8s.io" },
        "protoPayload": {
            "authenticationInfo": { "principalEmail": "ann@example.com" },
            "methodName": method,
            "request": { "data": { "password": "hunter2" }, "status": { "code": 13 } },
            "requestMetadata": { "callerIp": "10.0.0.7", "callerSuppliedUserAgent": "kubectl/v1.34.0" },
            "resourceName": resource, "serviceName": "k8s.io",
            "status": if code == 0 { json!({}) } else { json!({ "code": code, "message": "no" }) },
        },
        "receiveTimestamp": time(99_000, "%FT%TZ"), "timestamp": time(number as i64 * 1000, "%FT%T%.6fZ"),
    })
}

fn gke_log() -> Vec<Value> {
    let list = |number| gke_entry(number, "io.k8s.core.v1.pods.list", "core/v1/pods", 0);
    let mut entries = Vec::from_iter((0..40).map(list));
    let map = "core/v1/namespaces/shop/configmaps/settings";
    entries[1] = gke_entry(1, "io.k8s.core.v1.configmaps.create", map, 0);
    entries[2] = gke_entry(2, "io.k8s.core.v1.configmaps.delete", map, 7);
    entries[3] = gke_entry(
        3,
        "example.shop.v1.carts.update",
        "shop.example/v1/namespaces/a/carts/c/status",
        10,
    );
    entries[4] = gke_entry(4, "io.k8s.get", "readyz", 0);
    entries[5]["operation"]["last"].take();
    entries[6]["protoPayload"]["serviceName"] = "container.googleapis.com".into();
    entries
}

#[test]
fn an_entry_of_gke_shows_who_did_what_and_no_length() {
    let newest_first = format!("{:#}", Value::from_iter(gke_log().into_iter().rev()));
    for log in [lines_of(gke_log()), newest_first] {
        let found = run_on(&log, &["search", "--json", "--sort=time"]).json();
        let facts = |it: &Value| json!([it["name"], it["object"], it["status"], it["duration_ms"]]);
        let expected = json!([
            ["Create configmaps", "shop/settings", 200, null],
            ["Delete configmaps", "shop/settings", 403, null],
            ["Update carts/status", "a/c", 409, null],
            ["Get", null, 200, null],
        ]);
        assert_eq!(Value::from_iter(found[1..5].iter().map(facts)), expected);
        assert_eq!(
            json!([found.len(), found[1]["audit_id"], found[1]["user"]]),
            json!([38, audit_id(1), "ann@example.com"])
        );

        let rows = run_on(&log, &["top", "--json"]).expect(0, &["do not say how long"]).json();
        let figures = ["verb", "requests", "total_ms", "p99_ms"].map(|key| &rows[0][key]);
        assert_eq!(json!(figures), json!(["list", 34, null, null]));
        assert!(!run_on(&log, &["top"]).out.contains("no limit"), "an entry has no query");
    }
}

#[test]
fn the_entries_of_gke_never_clear_a_cluster() {
    let report = run_on(lines_of(gke_log()), &["report", "--json", "--check"]).expect(3, &[]);
    assert!(!report.err.contains("took 500 ms"), "{}", report.err);
    assert_ne!(report.json()[0]["visibility"], "requests");
}

#[test]
fn a_slow_request_in_gke_has_its_length_where_a_label_gives_it() {
    let mut entries = gke_log();
    entries[20]["labels"] = json!({ "apiserver.latency.k8s.io/total": "2.5s", "apiserver.latency.k8s.io/etcd": "2.4s" });
    let slowest = run_on(lines_of(entries.clone()), &["search", "--json", "--slowest=1"]).json();
    assert_eq!(json!([slowest[0]["duration_ms"], slowest[0]["cause"]]), json!([2500.0, "etcd"]));
    let sent = replay(lines_of(entries));
    assert!(sent.spans().len() == 1 && !sent.out.contains("hunter2"));
}
