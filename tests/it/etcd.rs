//! A whole control plane as spans: requests with no block, and etcd's side of them.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, SecondsFormat, TimeDelta};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::logs::{Block, audit_id, time};
use crate::support::spans::Span;
use crate::support::{MS, Scratch, json_lines, read_gzipped, replay, run};

const CAPTURES: [&str; 3] = ["1.29.4-etcd3.5", "1.33.4-etcd3.5-two-apiservers", "1.34.3-etcd3.6"];

fn logs(capture: &str, start: &str) -> Vec<String> {
    let paths = glob::glob(&format!("tests/fixtures/incidents/{capture}/{start}*")).unwrap();
    paths.map(|path| path.unwrap().to_str().unwrap().into()).collect()
}

fn spans_of(logs: &[String]) -> Vec<Span> {
    let logs = logs.iter().map(String::as_str);
    run(&["replay", "--output", "-"].into_iter().chain(logs).collect::<Vec<_>>())
        .expect(0, &[])
        .spans()
}

fn nanoseconds(time: &Value) -> i64 {
    DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap().timestamp_micros() * 1000
}

fn events(capture: &str) -> Vec<Value> {
    json_lines(&read_gzipped(&logs(capture, "audit")[0]))
}

fn trace_id(event: &Value) -> String {
    event["auditID"].as_str().unwrap().replace('-', "")
}

#[test]
fn on_a_stock_cluster_each_slow_or_failed_request_is_a_trace() {
    let capture = "1.34.3-etcd3.6";
    let spans = spans_of(&logs(capture, "[ae]"));
    assert!(!spans.iter().any(|span| span.is("block")));
    let requests: HashMap<_, _> = spans
        .iter()
        .filter(|span| span.is("request"))
        .map(|span| (span.trace.clone(), span))
        .collect();
    let mut notable = 0;
    for event in events(capture) {
        let times =
            ["requestReceivedTimestamp", "stageTimestamp"].map(|key| nanoseconds(&event[key]));
        let status = event["responseStatus"]["code"].as_u64().unwrap_or(0);
        let is_slow = times[1] - times[0] >= 500 * MS && event["verb"] != "watch";
        let span = requests.get(&trace_id(&event));
        assert_eq!(span.is_some(), is_slow || status == 429 || status >= 500, "{event}");
        assert!(span.is_none_or(|span| [span.start, span.end] == times));
        notable += usize::from(span.is_some());
    }
    assert!(notable > 500);

    for name in ["Election", "Defragment"] {
        let is_it =
            |span: &Span| span.is("etcd-event") && span.name == name && span.end - span.start > MS;
        assert!(spans.iter().any(is_it), "{name}");
    }
    for span in &spans {
        assert_eq!(
            span.resource["service.name"] == "etcd",
            span.get("klogspan.item").starts_with("etcd")
        );
    }
}

/// The log with every time moved.
fn with_clock_moved(log: &str, milliseconds: i64) -> String {
    let times = Regex::new(r"20[0-9-]{8}T[0-9:.]+Z").unwrap();
    let moved = |found: &Captures<'_>| {
        let time = DateTime::parse_from_rfc3339(&found[0]).unwrap()
            + TimeDelta::milliseconds(milliseconds);
        time.to_rfc3339_opts(SecondsFormat::Micros, true)
    };
    times.replace_all(log, moved).into()
}

#[test]
fn etcds_calls_find_their_requests_whatever_its_clock_says() {
    for capture in CAPTURES {
        let revisions: HashMap<_, _> = events(capture)
            .iter()
            .filter(|event| event["verb"] == "update")
            .filter_map(|it| {
                Some((trace_id(it), it["objectRef"]["resourceVersion"].as_str()?.to_owned()))
            })
            .collect();
        let mut joins = Vec::new();
        for skew in [0, 300, -300] {
            let (scratch, mut inputs) = (Scratch::new(), logs(capture, "a"));
            for (member, log) in logs(capture, "etcd").iter().enumerate() {
                let text = with_clock_moved(&read_gzipped(log), skew);
                inputs.push(scratch.write(&format!("etcd-{member}.log"), text));
            }
            let spans = spans_of(&inputs);
            let by_id: HashMap<_, _> = spans.iter().map(|span| (&span.id, span)).collect();
            let mut joined = BTreeMap::new();
            for call in spans.iter().filter(|span| span.is("etcd") && !span.parent.is_empty()) {
                let (parent, expected) = (by_id[&call.parent], call.get("etcd.expected_revision"));
                assert!(parent.start <= call.start && call.end <= parent.end, "{call:?}");
                assert!(
                    revisions
                        .get(&call.trace)
                        .is_none_or(|it| expected.is_empty() || it == expected)
                );
                let what =
                    [call.get("etcd.key"), call.get("klogspan.logged_ms"), expected].join(" ");
                joined.insert((what, call.trace.clone()), ());
            }
            joins.push(joined);
        }
        for skewed in &joins[1..] {
            let same = skewed.keys().filter(|join| joins[0].contains_key(join)).count();
            println!(
                "{capture}: {} joins; with a skew {same} the same, of {}",
                joins[0].len(),
                skewed.len()
            );
            assert!(
                same > 50 && same * 100 >= joins[0].len() * 90 && same * 100 >= skewed.len() * 98
            );
        }
    }
}

#[test]
fn a_store_never_gets_two_different_spans_under_one_id() {
    let capture = "1.29.4-etcd3.5";
    let mut store: HashMap<(String, String), Span> = HashMap::new();
    let mut resent = 0;
    for logs in ["apiserver", "audit", "etcd", "a", "[ae]"].map(|start| logs(capture, start)) {
        for span in spans_of(&logs) {
            if let Some(earlier) = store.insert((span.trace.clone(), span.id.clone()), span.clone())
            {
                assert_eq!(earlier, span);
                resent += 1;
            }
        }
    }
    assert!(resent > 1000);
}

#[test]
fn the_records_of_one_call_are_one_span_with_its_steps() {
    let spans = spans_of(&["examples/incident".into()]);
    let is_a_renewal =
        |span: &&Span| span.name == "Txn" && span.get("klogspan.joined_by") == "revision";
    let call =
        spans.iter().filter(is_a_renewal).find(|call| !call.children(&spans).is_empty()).unwrap();
    assert!(
        call.get("etcd.key").starts_with("/registry/") && call.get("klogspan.inferred").is_empty()
    );
    assert!(call.children(&spans)[0].has_fields(&json!({ "klogspan.item": "etcd-step" })));
    let parent = spans.iter().find(|span| span.id == call.parent).unwrap();
    assert!(parent.name.starts_with("Txn call"), "{parent:?}");
}

#[test]
fn requests_are_found_by_name_server_webhook_status_and_time_of_day() {
    let inputs = logs("1.33.4-etcd3.5-two-apiservers", "[ae]");
    let search = |filter: &[&str]| {
        let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
        let found = run(&[&["search", "--json", "--slowest", "all"], filter, &inputs].concat());
        found.expect(0, &[]).json()
    };
    let all_have = |filter: &[&str], key: &str, text: &str| {
        assert!(search(filter).iter().all(|it| it[key].to_string().contains(text)), "{filter:?}");
    };
    all_have(&["--name", "kube-system/kube-scheduler"], "object", "kube-scheduler");
    all_have(&["--server", "apiserver-2"], "server", "apiserver-2");
    all_have(&["--webhook", "inject.lab.example"], "cause", "webhook");
    all_have(&["--status", "429"], "status", "429");
    all_have(&["--verb", "PUT", "--client", "127.0.0.1"], "name", "Update");
    all_have(&["--since", "13:24:08", "--until", "13:24:12"], "start", "T13:24:");
}

/// An audit event that ended in 200. Times are milliseconds.
fn request(number: usize, verb: &str, uri: &str, start: i64, end: i64) -> Value {
    json!({
        "auditID": audit_id(number), "stage": "ResponseComplete", "requestURI": uri, "verb": verb,
        "user": { "username": "ann" }, "responseStatus": { "code": 200 },
        "requestReceivedTimestamp": time(start, "%FT%T%.6fZ"), "stageTimestamp": time(end, "%FT%T%.6fZ"),
    })
}

fn call(method: &str, content: &str, start: i64, end: i64) -> String {
    let (began, ended) = (time(start, "%FT%T%.6fZ"), time(end, "%FT%T%.6fZ"));
    format!(
        r#"{{"level":"warn","ts":"{ended}","caller":"v3rpc/interceptor.go:202","msg":"request stats","start time":"{began}","time spent":"{}ms","response type":"/etcdserverpb.KV/{method}","request content":{}}}"#,
        end - start,
        json!(content),
    ) + "\n"
}

fn list_of(prefix: &str, start: i64, end: i64) -> String {
    call(
        "Range",
        &format!(r#"key:"/registry/{prefix}/" range_end:"/registry/{prefix}0" "#),
        start,
        end,
    )
}

/// For each of etcd's calls, in the order of their starts, the number of the request that it is under.
fn owners(blocks: &str, events: &[Value], calls: &str) -> Vec<Option<usize>> {
    let scratch = Scratch::new();
    scratch.write("logs/apiserver.log", blocks);
    scratch.write("logs/audit.log", events.iter().map(|it| format!("{it}\n")).collect::<String>());
    scratch.write("logs/etcd.log", calls);
    let mut calls = spans_of(&[scratch.path("logs")]);
    calls.retain(|span| span.is("etcd"));
    calls.sort_by_key(|call| call.start);
    let owner = |call: &Span| (0..9).find(|&it| audit_id(it).replace('-', "") == call.trace);
    calls.iter().map(owner).collect()
}

#[test]
fn a_call_goes_only_to_a_request_of_its_keys_group() {
    for (path, prefix, expected) in [
        ("/api/v1/pods", "pods", Some(0)),
        ("/apis/apps/v1/deployments", "deployments", Some(0)),
        ("/apis/coordination.k8s.io/v1/leases", "leases", Some(0)),
        ("/apis/velero.io/v1/backups", "velero.io/backups", Some(0)),
        (
            "/apis/gateway.networking.k8s.io/v1/gateways",
            "gateway.networking.k8s.io/gateways",
            Some(0),
        ),
        ("/apis/metrics.k8s.io/v1beta1/pods", "pods", None),
        ("/apis/longhorn.io/v1beta2/backups", "velero.io/backups", None),
        ("/api/v1/nodes", "longhorn.io/nodes", None),
    ] {
        let events = [request(0, "list", path, 0, 2000)];
        assert_eq!(owners("", &events, &list_of(prefix, 5, 1900)), [expected], "{path}");
    }
}

#[test]
fn a_request_that_never_asks_etcd_gets_no_call() {
    let relist = list_of("pods", 400, 1900);
    for (query, status, expected) in [
        ("limit=500", 200, Some(0)),
        ("resourceVersion=7&limit=500", 200, Some(0)),
        ("resourceVersion=7&resourceVersionMatch=Exact", 200, Some(0)),
        ("resourceVersion=0&limit=500", 200, None),
        ("resourceVersion=7", 200, None),
        ("limit=500", 429, None),
    ] {
        let mut event = request(0, "list", &format!("/api/v1/pods?{query}"), 0, 2000);
        event["responseStatus"]["code"] = status.into();
        assert_eq!(owners("", &[event], &relist), [expected], "{query} {status}");
    }
    let uncached = request(0, "list", "/api/v1/pods?resourceVersion=0", 390, 1920);
    assert_eq!(owners("", &[uncached], &relist), [Some(0)]);
    let mut cached =
        Block { name: "List", url: "/api/v1/pods".into(), ..Block::numbered(0).during(0, 2000) };
    cached.items = vec![format!(r#"["cacher list" type:pods {}]"#, cached.tail(1999, 1))];
    assert_eq!(owners(&cached.text(), &[], &relist), [None]);
}

#[test]
fn a_call_during_a_requests_queueing_or_webhook_is_anothers() {
    let path = "/api/v1/namespaces/shop/pods/p0";
    let read = |start, end| call("Range", r#"key:"/registry/pods/shop/p0" "#, start, end);
    let calls = read(1000, 1400) + &read(2100, 2500);

    let mut queued = request(0, "get", path, 0, 2601);
    let block = Block::numbered(0).during(2000, 600);
    assert_eq!(owners(&block.text(), &[queued.clone()], &calls), [None, Some(0)]);
    queued["annotations"] = json!({ "apiserver.latency.k8s.io/apf-queue-wait": "2s" });
    assert_eq!(owners("", &[queued], &calls), [None, Some(0)]);

    let mut admitted = Block { name: "Update", ..Block::numbered(0).during(0, 2600) };
    admitted.items = vec![
        format!(
            r#"["Call mutating webhook" configuration:c,webhook:w.example {}"#,
            admitted.tail(2599, 1)
        ),
        format!(r#" ---"Request completed" {}]"#, admitted.tail(1999, 2000)),
    ];
    assert_eq!(owners(&admitted.text(), &[], &calls), [None, Some(0)]);
}

#[test]
fn a_revision_proves_nothing_for_the_update_that_lost_it() {
    let path = "/api/v1/namespaces/shop/pods/p0";
    let write = |start, end| {
        call(
            "Txn",
            r#"compare:<target:MOD key:"/registry/pods/shop/p0" mod_revision:7 > "#,
            start,
            end,
        )
    };
    let update = |number, status: u16, start, end| {
        let mut event = request(number, "update", path, start, end);
        event["objectRef"] = json!({ "resourceVersion": "7" });
        event["responseStatus"]["code"] = status.into();
        event
    };
    let loser = update(1, 409, 1100, 1900);
    let patch = request(0, "patch", path, 0, 700);
    assert_eq!(owners("", &[patch, loser.clone()], &write(5, 695)), [Some(0)]);
    let both = write(5, 695) + &write(1300, 1895);
    assert_eq!(owners("", &[update(0, 200, 0, 700), loser], &both), [Some(0), Some(1)]);
    // Only a request that was given up can be shorter than its call.
    assert_eq!(owners("", &[update(0, 504, 0, 700)], &write(5, 1500)), [Some(0)]);
    assert_eq!(owners("", &[update(0, 200, 0, 700)], &write(5, 1500)), [None]);
}

#[test]
fn a_call_with_other_records_has_other_ids() {
    let with_a_trace_of_revision = |revision: u32| {
        let (start, end) = (time(0, "%FT%T%.6fZ"), time(900, "%FT%T%.6fZ"));
        let trace = format!(
            r#"{{"level":"info","ts":"{end}","caller":"traceutil/trace.go:172","msg":"trace[1] transaction","detail":"{{response_revision:{revision}; }}","duration":"900ms","start":"{start}"}}"#
        );
        let log =
            call("Txn", r#"compare:<target:MOD key:"/registry/pods/a/b" > "#, 0, 900) + &trace;
        let [call] = replay(log).spans().try_into().unwrap();
        assert_eq!(call.get("etcd.response.revision"), revision.to_string());
        call.id
    };
    assert_ne!(with_a_trace_of_revision(7), with_a_trace_of_revision(8));
}

#[test]
fn a_write_goes_only_to_a_request_that_could_make_it() {
    for (verb, rest, name, revision, expected) in [
        ("create", "", "", 0, Some(0)),
        ("create", "", "p0", 0, Some(0)),
        ("create", "", "p0", 7, None),
        ("create", "/p0/binding", "p0", 7, Some(0)),
        ("create", "/p0/token", "p0", 7, None),
        ("patch", "/p0", "p0", 0, Some(0)),
        ("patch", "/p0?dryRun=All", "p0", 7, None),
    ] {
        let mut event = request(0, verb, &format!("/api/v1/namespaces/shop/pods{rest}"), 0, 900);
        event["objectRef"] = json!({ "name": name });
        let write = format!(
            r#"compare:<target:MOD key:"/registry/pods/shop/p0" mod_revision:{revision} > "#
        );
        assert_eq!(owners("", &[event], &call("Txn", &write, 5, 890)), [expected], "{verb} {rest}");
    }
}

#[test]
fn a_clock_that_is_too_far_off_is_named_as_a_doubt() {
    for (minute, is_doubted) in [("T03:57:", false), ("T03:59:", true)] {
        let scratch = Scratch::new();
        for member in ["etcd-1.log", "etcd-2.log", "etcd-3.log"] {
            let log = std::fs::read_to_string(format!("examples/incident/{member}")).unwrap();
            scratch.write(&format!("etcd/{member}"), log.replace("T03:57:", minute));
        }
        let report =
            run(&["report", "--json", "examples/incident/audit.log", &scratch.path("etcd")]);
        let said = report.json()[0]["verdict"].to_string();
        // The others have too few slow calls to show theirs.
        for words in ["etcd-1 is 120.0 s ahead", "cannot show whether the clock of etcd-2 "] {
            assert_eq!(said.contains(words), is_doubted, "{said}");
        }
    }
}
