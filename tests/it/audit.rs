//! Joining the audit log.

use serde_json::{Value, json};

use crate::support::logs::{Block, audit_event, audit_id, lines_of, numbered, time};
use crate::support::spans::{Span, blocks, sorted};
use crate::support::{MS, Run, Scratch, gzip, read_gzipped, run, run_on};

/// The event of `block`, received 40 ms before it began.
fn event(block: &Block, user: &str, code: u16) -> Value {
    let stamp = |milliseconds| time(milliseconds, "%FT%T%.6fZ");
    json!({
        "kind": "Event", "auditID": block.audit_id, "stage": "ResponseComplete", "requestURI": block.url, "verb": "get",
        "user": { "username": user }, "userAgent": block.agent, "responseStatus": { "code": code },
        "requestReceivedTimestamp": stamp(block.start - 40), "stageTimestamp": stamp(block.start + block.total + 1),
        "annotations": { "authorization.k8s.io/decision": "allow" },
    })
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn joined(log: &str, audit_log: impl AsRef<[u8]>, args: &[&str]) -> Run {
    let scratch = Scratch::new();
    run_on(
        log,
        &[args, &["--verbose", "--audit-log", &scratch.write("audit.log", audit_log)]].concat(),
    )
}

const REPLAY: &[&str] = &["replay", "--output", "-"];

/// Those of the requests that have a block, in the order of the blocks' numbers.
fn users(spans: &[Span]) -> Vec<&str> {
    let mut joined: Vec<_> = blocks(spans).into_iter().filter(|it| !it.parent.is_empty()).collect();
    joined.sort_by_key(|block| block.get("klogspan.block.id"));
    let request = |block: &Span| spans.iter().find(|span| span.id == block.parent).unwrap();
    joined.into_iter().map(|block| request(block).get("user.name")).collect()
}

#[test]
fn a_request_gains_a_server_span_and_nothing_secret() {
    let block = Block::numbered(0);
    let mut event = event(&block, "ann", 504);
    event["requestURI"] =
        format!("{}?limit=5&access_token=SECRET", block.url.replace("p0", "%700")).into();
    event["impersonatedUser"] = json!({ "username": "bob", "extra": { "claim": ["SECRET"] } });
    event["user"]["extra"] = json!({ "claim": ["SECRET"] });
    (event["requestObject"], event["responseObject"]) =
        (json!({ "data": "SECRET" }), json!({ "data": "SECRET".repeat(200_000) }));
    event["annotations"]["failed-open.validating.webhook.admission.k8s.io/round_0_index_0"] =
        "policy.example".into();
    let outcome = joined(&block.text(), lines(&[event]), REPLAY).expect(0, &["matched 1 of 1"]);
    assert!(!outcome.out.contains("SECRET"));
    let [request, block, _] = outcome.spans().try_into().unwrap();
    assert_eq!(
        (&*request.name, request.kind, block.kind, &block.parent, block.start - request.start),
        ("GET pods", 2, 1, &request.id, 40 * MS)
    );
    assert!(request.error.is_some());
    assert!(request.has_fields(&json!({
        "user.name": "ann", "klogspan.impersonated_user": "bob", "http.response.status_code": "504", "error.type": "504",
        "url.query": "limit=5&access_token=REDACTED", "klogspan.failed_open": "policy.example", "klogspan.before_block_ms": "40",
    })));
}

#[test]
fn a_clients_error_is_not_the_servers() {
    let block = Block::numbered(0);
    assert_eq!(
        joined(&block.text(), lines(&[event(&block, "ann", 409)]), REPLAY).spans()[0].error,
        None
    );
}

#[test]
fn a_reused_id_is_told_apart_by_path_and_time() {
    let reuse = |number, path: usize, start, total| Block {
        audit_id: "job:1,try:2".into(),
        url: Block::numbered(path).url,
        ..Block::numbered(number).during(start, total)
    };
    // The same path later, another path at once, and the same path at once.
    let blocks =
        [reuse(0, 0, 0, 600), reuse(1, 0, 5000, 600), reuse(2, 1, 0, 600), reuse(3, 0, 10, 900)];
    let mut events: Vec<Value> = blocks
        .iter()
        .zip(["a", "b", "c", "d"])
        .map(|(block, user)| event(block, user, 200))
        .collect();
    events.push(event(&reuse(4, 0, 9000, 5), "too fast", 200));
    events.reverse();
    let log: String = blocks.iter().map(Block::text).collect();
    assert_eq!(users(&joined(&log, lines(&events), REPLAY).spans()), ["a", "b", "c", "d"]);
    joined(&reuse(5, 0, 20_000, 600).text(), lines(&events), REPLAY)
        .expect(0, &["matched 0 of 1 request block to audit events"]);
}

#[test]
fn without_an_id_only_a_sole_fit_is_matched() {
    let block = Block::numbered(0);
    let log = block.text().replace(&block.audit_id, "");
    let other = |agent: &str| {
        event(&Block { audit_id: audit_id(7), agent: agent.into(), ..block.clone() }, "other", 200)
    };
    assert_eq!(
        users(&joined(&log, lines(&[other("curl"), event(&block, "ann", 200)]), REPLAY).spans()),
        ["ann"]
    );
    joined(&log, lines(&[other(&block.agent), event(&block, "ann", 200)]), REPLAY)
        .expect(0, &["matched 0 of 1", "1 fit more than one event"]);
}

#[test]
fn events_are_read_in_any_wrapping() {
    let (log, events) = (
        numbered(0..900),
        (0..900).map(|number| event(&Block::numbered(number), "ann", 200)).collect::<Vec<_>>(),
    );
    let expected =
        sorted(joined(&log, lines(&events), REPLAY).expect(0, &["matched 900 of 900"]).spans());
    let each = |wrap: fn(&Value) -> String| {
        events.iter().map(|event| wrap(event) + "\n").collect::<String>().into_bytes()
    };
    let forms = [
        gzip(lines(&events).repeat(2)),
        format!("{:#}", json!({ "items": events })).into(),
        json!({ "events": events.iter().map(|event| json!({ "message": event.to_string() })).collect::<Vec<_>>() }).to_string().into(),
        each(|event| json!({ "outer": json!({ "log": event.to_string() }).to_string() }).to_string()),
        each(|event| format!("17,\"{}\",stream", event.to_string().replace('"', "\"\""))),
        each(|event| format!("17,\"{}\"\r", event.to_string().replace('"', "\"\""))),
        each(|event| event.to_string().replace("allow", "a } b { c }")),
        each(|event| format!("2026-01-02T10:00:00Z stdout F {event}\r")),
        each(|event| format!(r#"{{"log":"{}"}}"#, event.to_string().replace('"', r"\u0022"))),
        each(|event| event.to_string().replace(r#""code":200"#, r#""code":"200""#)),
        each(|event| event.to_string().replace(r#""code":200"#, r#""code":200.0"#)),
        each(|event| {
            let text = event.to_string().replace(r#"":{"code":200}"#, r#".code":200"#);
            text.replace(r#"":{"username":"ann"}"#, r#".username":"ann""#)
        }),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert!(sorted(joined(&log, form, REPLAY).spans()) == expected, "form {index}");
    }
}

#[test]
fn the_verdict_says_how_much_the_audit_log_lacks() {
    for (blocks, code, words) in [
        (1, 200, "None failed."),
        (1, 500, "\"1 request failed."),
        (3, 200, "No failure is known, but the audit log lacks 2 of the requests."),
        (3, 500, "At least 1 request failed; the audit log lacks 2 of the requests."),
    ] {
        let events = lines(&[event(&Block::numbered(0), "ann", code)]);
        let found = joined(&numbered(0..blocks), events, &["report", "--json"]).json().remove(0);
        assert!(found["verdict"].to_string().contains(words), "{found}");
    }
}

#[test]
fn an_export_may_escape_slashes_and_fill_in_keys() {
    for capture in ["1.20.3", "1.29.4"] {
        let log = format!("tests/fixtures/lab/{capture}/apiserver.log.gz");
        let events = read_gzipped(format!("tests/fixtures/lab/{capture}/audit.jsonl.gz"));
        let exported = events
            .replace('/', "\\/")
            .replace(
                r#""user":{"username":"#,
                r#""impersonatedUser.username":"-","user_username":"#,
            )
            .replace(r#","uid":"2","#, r#","user":{"#);
        let [expected, found] =
            [events, exported].map(|events| joined("", events, &[REPLAY, &[&log]].concat()).out);
        assert!(found == expected && found.contains("user.name"), "{capture}");
    }
}

#[test]
fn no_value_in_a_proxied_query_is_kept() {
    let block =
        Block { url: "/api/v1/namespaces/a/services/s/proxy/login".into(), ..Block::numbered(0) };
    let mut event = event(&block, "ann", 200);
    event["requestURI"] = format!("{}?code=SECRET", block.url).into();
    assert_eq!(
        joined(&block.text(), lines(&[event]), REPLAY).spans()[0].get("url.query"),
        "code=REDACTED"
    );
}

#[test]
fn annotations_may_have_lost_their_dots() {
    let log = "tests/fixtures/lab/1.29.4/apiserver.log.gz";
    let events = read_gzipped("tests/fixtures/lab/1.29.4/audit.jsonl.gz");
    let dotless = events
        .replace("apiserver.latency.k8s.io", "apiserver_latency_k8s_io")
        .replace("failed-open.", "failed-open_");
    let [expected, found] =
        [events, dotless].map(|events| joined("", events, &[REPLAY, &[log]].concat()).out);
    assert!(found == expected && found.contains("klogspan.failed_open"));
}

#[test]
fn the_audit_log_shows_the_zone_of_the_blocks() {
    let [log, audit] = ["apiserver.log.gz", "audit.jsonl.gz"]
        .map(|name| format!("tests/fixtures/lab/1.34.3-v2-kolkata/{name}"));
    run(&["report", "-v", &log, "--audit-log", &audit])
        .expect(0, &["inferred UTC+05:30", "lines them up", "matched 132 of"]);
    run(&["report", "-v", &log, "--audit-log", &audit, "--timezone", "UTC"])
        .expect(0, &["matched 0 of", "no block matches an audit event"]);
}

#[test]
fn users_and_statuses_filter_and_show() {
    let events =
        lines(&[event(&Block::numbered(0), "ann", 200), event(&Block::numbered(1), "bob", 503)]);
    for filter in [["--user", "bob"], ["--status", "5xx"], ["--status", "404,503"]] {
        let shown =
            joined(&numbered(0..3), &events, &[&["search", "--waterfall"][..], &filter].concat())
                .out;
        assert!(
            shown.contains("503 Service Unavailable")
                && shown.contains("(authentication and queueing)")
                && !shown.contains("ann"),
            "{shown}"
        );
    }
    let report = joined(&numbered(0..3), &events, &["report"]).out;
    assert!(report.contains("At least 1 request failed") && report.contains("bob"), "{report}");
    run_on(numbered(0..1), &["search", "--user", "bob"]).expect(1, &["needs an audit log"]);
}

#[test]
fn a_request_too_fast_for_a_block_shows_its_event() {
    let fast = Block::numbered(5).during(0, 3);
    let events = lines(&[event(&Block::numbered(0), "ann", 200), event(&fast, "bob", 404)]);
    let shown = joined(&numbered(0..1), &events, &["search", "--audit-id", &fast.audit_id[..8]])
        .expect(0, &[])
        .out;
    assert!(
        shown.contains("bob") && shown.contains("404 Not Found") && shown.contains("too fast"),
        "{shown}"
    );
    assert_eq!(
        joined(&numbered(0..1), &events, &["search", "--json", "--audit-id", &audit_id(0)])
            .json()
            .len(),
        1
    );
}

fn cause_of(log: &str, event: Value) -> Value {
    joined(log, lines(&[event]), &["search", "--json"]).json()[0]["cause"].take()
}

#[test]
fn etcd_is_not_blamed_for_a_read_that_names_a_revision() {
    let block = Block::numbered(0);
    for (query, cause) in
        [("timeout=5s", "etcd"), ("resourceVersion=99", "cache"), ("resourceVersion=0", "unknown")]
    {
        let mut event = event(&block, "ann", 200);
        event["requestURI"] = format!("{}?{query}", block.url).into();
        assert_eq!(cause_of(&block.text(), event), cause, "{query}");
    }
}

#[test]
fn a_429_that_was_only_passed_on_is_not_the_queues() {
    for (url, cause) in [
        ("/api/v1/namespaces/shop/pods/p0", "queue"),
        ("/api/v1/namespaces/shop/services/web/proxy/cart", "unknown"),
        ("/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/orders", "unknown"),
    ] {
        let request = Block { url: url.into(), ..Block::numbered(0) };
        assert_eq!(cause_of("", event(&request, "ann", 429)), cause, "{url}");
    }
}

#[test]
fn an_upgraded_connection_or_a_profile_is_never_slow() {
    let console = "/apis/subresources.kubevirt.io/v1/namespaces/a/virtualmachineinstances/v/vnc";
    for (url, status) in [(console, 101), ("/debug/pprof/profile", 200)] {
        let request = Block { url: url.into(), ..Block::numbered(0).during(0, 30_000) };
        let found = joined("", lines(&[event(&request, "ann", status)]), &["search", "--json"]);
        assert!(found.json()[0]["no_trace"].as_str().unwrap().contains("long by nature"));
    }
}

#[test]
fn a_long_request_does_not_make_its_log_reach_back() {
    let long = Block::numbered(1).during(-3_600_000, 3_605_000);
    let scratch = Scratch::new();
    scratch.write("logs/a.log", numbered(0..1));
    scratch.write("logs/b.log", lines(&[event(&long, "ann", 500)]));
    run(&["search", "-v", &scratch.path("logs")])
        .expect(0, &["read audit     2026-01-02 10:00:05 to"]);
}

/// A request to one object, whose block is written `hours` ahead of its event.
fn in_a_zone_ahead(number: usize, hours: i64, start: i64) -> (String, Value) {
    let request =
        Block { url: Block::numbered(0).url, ..Block::numbered(number) }.during(start, 600);
    let mut event = event(&request, "ann", 200);
    event["requestReceivedTimestamp"] = time(start - 1, "%FT%T%.6fZ").into();
    (request.during(start + hours * 3_600_000, 600).text(), event)
}

#[test]
fn requests_that_only_look_alike_show_no_zone() {
    let ((log, _), (_, other)) = (in_a_zone_ahead(0, 4, 0), in_a_zone_ahead(1, 0, 0));
    joined(&log, lines(&[other]), &["search"])
        .expect(0, &["assumed UTC", "no block matches an audit event"]);

    let each_hour = (0..6).map(|hour| in_a_zone_ahead(hour, 2, hour as i64 * 3_600_000));
    let (log, events): (String, Vec<Value>) = each_hour.unzip();
    joined(&log, lines(&events), &["search"]).expect(0, &["UTC+02:00", "matched 6 of 6"]);
}

#[test]
fn an_id_shows_the_zone_of_a_queued_or_a_quick_request() {
    let (log, mut queued) = in_a_zone_ahead(0, 2, 0);
    queued["requestReceivedTimestamp"] = time(-3000, "%FT%T%.6fZ").into();
    joined(&log, lines(&[queued]), &["search"]).expect(0, &["UTC+02:00", "matched 1 of 1"]);

    let quick = Block::numbered(0).during(0, 1);
    let httplog = format!(
        "{} 1 httplog.go:132] \"HTTP\" verb=\"GET\" URI=\"{}\" latency=\"2ms\" userAgent=\"kubelet\" audit-ID=\"{}\" srcIP=\"10.0.0.7:4\" resp=429\n",
        time(7_200_002, "I%m%d %T%.6f"),
        quick.url,
        quick.audit_id,
    );
    let found = joined(&httplog, lines(&[event(&quick, "ann", 429)]), &["search", "--json"]);
    assert_eq!(found.json().len(), 1);
}

#[test]
fn a_cached_list_that_prints_no_read_was_writing_its_response() {
    let list = Block::numbered(0).during(0, 2000);
    let list = Block { name: "List", url: "/api/v1/pods".into(), items: Vec::new(), ..list };
    let log = list
        .text()
        .replace(",protocol", ",api-group:,api-version:v1,name:,subresource:,namespace:,protocol");
    let mut event = event(&list, "ann", 200);
    event["verb"] = "list".into();
    event["requestURI"] = "/api/v1/pods?resourceVersion=0".into();
    assert_eq!(cause_of(&log, event), "response");
}

#[test]
fn a_custom_resource_that_is_read_long_after_its_timeout_counts_once() {
    let block = Block { url: "/apis/lab.example/v2/widgets/w".into(), ..Block::numbered(0) };
    let (log, event) =
        (block.clone().during(0, 30_000).text(), event(&block.during(0, 5000), "ann", 504));
    assert_eq!(joined(&log, lines(&[event]), &["search", "--json"]).json().len(), 1);
}

/// Forty requests for a route, as an audit log that sees each `late` milliseconds later has them.
fn route_requests(late: i64) -> String {
    let event = |number: usize| {
        let uri = format!("/apis/route.openshift.io/v1/namespaces/shop/routes/web-{number}");
        let code = if number.is_multiple_of(2) { 500 } else { 200 };
        let mut event =
            audit_event(number, &uri, number as i64 * 100 + late, 2000 - 2 * late, code);
        if late > 0 {
            event["responseStatus"]["message"] = "etcdserver: request timed out".into();
        }
        event
    };
    lines_of((0..40).map(event))
}

#[test]
fn a_request_counts_once_however_many_logs_have_it() {
    let front = route_requests(0);
    let doubled: String = front.split_inclusive('\n').flat_map(|line| [line, line]).collect();
    let overlapping: String = front.split_inclusive('\n').skip(15).take(12).collect();
    for logs in [
        &[&front][..],
        &[&doubled],
        &[&front, &overlapping],
        &[&front, &route_requests(2)],
        &[&route_requests(2), &front],
    ] {
        let scratch = Scratch::new();
        for (number, log) in logs.iter().enumerate() {
            scratch.write(&format!("{number}/audit.log"), log);
        }
        let found = run(&["report", &scratch.path(""), "--json"]).json().remove(0);
        let load = &found["incidents"][0]["load"][0]["during"];
        assert_eq!([&found["requests"], &found["failed"], &load["requests"]], [40, 20, 40]);
        assert_eq!(found["slow_request_percentiles_ms"]["p50"], 2000.0);
    }
}

#[test]
fn the_aggregated_server_says_why_a_request_failed() {
    let spans = joined(&route_requests(0), route_requests(2), REPLAY).spans();
    let explained = spans.iter().filter(|span| span.get("klogspan.message").starts_with("etcd"));
    assert_eq!((spans.len(), explained.count()), (40, 20));
}

#[test]
fn a_client_that_reuses_one_id_is_counted_for_each_request() {
    let event = |at: i64| audit_event(0, "/apis/apps/v1/deployments", at * 100, 900, 200);
    let found = run_on(lines_of((0..30).map(event)), &["report", "--json"]).json().remove(0);
    let load = &found["incidents"][0]["load"][0]["during"];
    assert_eq!([&found["requests"], &load["requests"]], [30, 30]);
}
