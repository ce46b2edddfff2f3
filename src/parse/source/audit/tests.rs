use serde_json::{Value as Json, json};

use crate::model::{Duration, Latencies, Operation};
use crate::parse::Demand;
use crate::parse::line_reader::tests::{only, read, read_with, requests_with_ids, shown};

/// In the apiserver's own layout.
pub fn event(verb: &str, millis: u32, code: u16) -> String {
    let end = format!("2026-01-02T10:00:{:02}.{:03}000Z", millis / 1000, millis % 1000);
    [
        r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"ab-12","#,
        r#""stage":"ResponseComplete","requestURI":"/api/v1/namespaces/a/pods/%77eb?a=1\u0026token=SECRET","#,
        &format!(r#""verb":"{verb}","user":{{"username":"ann","extra":{{"claim":["SECRET"]}}}},"#),
        r#""impersonatedUser":{"username":"bob"},"sourceIPs":["192.0.2.1","10.0.0.9"],"#,
        r#""userAgent":"kubectl/v1.34.0","objectRef":{"name":"web","resourceVersion":"77"},"#,
        &format!(r#""responseStatus":{{"message":"Post https://u:SECRET@h","code":{code}}},"#),
        &format!(r#""requestReceivedTimestamp":"2026-01-02T10:00:00.000000Z","stageTimestamp":"{end}","#),
        r#""annotations":{"authorization.k8s.io/decision":"allow"}}"#,
    ]
    .concat()
}

fn annotated(event: &str, annotations: &[(&str, &str)]) -> String {
    let listed: String =
        annotations.iter().map(|(key, value)| format!("{key:?}:{value:?},")).collect();
    event.replace(r#""annotations":{"#, &format!(r#""annotations":{{{listed}"#))
}

fn with_bodies(event: &str, body: &str) -> String {
    event.replace(r#""requestReceived"#, &format!(r#""requestObject":{body},"requestReceived"#))
}

const FAILED_OPEN: (&str, &str) =
    ("failed-open.mutation.webhook.admission.k8s.io/round_0_index_0", "w.example");

#[test]
fn an_event_gives_its_request_and_nothing_secret() {
    let line =
        with_bodies(&event("update", 1500, 504), r#"{"data":"SECRET","user":{"username":"x"}}"#);
    assert_eq!(shown(&line), ["2026-01-02T10:00:01.500Z 1.50 s Update"]);
    let mut record = serde_json::to_value(only(&line).request()).unwrap();
    record.as_object_mut().unwrap().remove("latencies");
    let expected = json!({
        "log": "Audit", "id": "ab-12", "operation": "Update", "verb": "update", "user": "ann",
        "path": "/api/v1/namespaces/a/pods/web", "query": "a=1&token=REDACTED", "status": 504,
        "user_agent": "kubectl/v1.34.0", "address": "192.0.2.1", "impersonated_user": "bob",
        "message": "Post https://REDACTED@h", "object_name": "web", "revision": 77, "failed_open": [],
    });
    assert_eq!(record, expected);
    let reading = only(&event("patch", 1500, 409));
    assert_eq!((reading.request().revision, &reading.request().message), (None, &None));
}

#[test]
fn the_prefilter_and_the_parser_agree_on_what_is_notable() {
    let fast = event("get", 99, 200);
    let slow = event("get", 100, 200);
    for (line, is_notable) in [
        (fast.clone(), false),
        (slow.clone(), true),
        (event("get", 1, 404), false),
        (event("get", 1, 429), true),
        (event("get", 1, 500).replace("ResponseComplete", "Panic"), true),
        (event("watch", 9000, 200), false),
        (event("watch", 1, 429), true),
        (annotated(&fast, &[FAILED_OPEN]), true),
        (fast.replace("kubectl", "failed-open"), false),
        (slow.replace("ResponseComplete", "ResponseStarted"), false),
        (slow.replace("ResponseComplete", "RequestReceived"), false),
        (fast.replace("02T10:00:00.000000", "01T10:00:00.000000"), true),
        (with_bodies(&slow, &fast.replace("auditID", "id")), true),
        (event("get", 1, 500).replace(r#""claim":["SECRET"]"#, r#""code":["200"]"#), true),
        (format!(r#"{{"items":[{fast},{slow},{fast}]}}"#), true),
    ] {
        let parsed = requests_with_ids(&[], &line.replace(r#""stage":"#, r#""stage": "#));
        assert_eq!([read(&line).len(), parsed], [usize::from(is_notable); 2], "{line}");
    }
    assert_eq!(read_with(Demand::Notable, &fast).1.events, 0, "it is never unwrapped");
    assert_eq!(requests_with_ids(&["ab1"], &fast), 1);
}

#[test]
fn latencies_are_summed_without_overlap() {
    let names = [
        "apf-queue-wait",
        "authentication",
        "impersonation",
        "authorization",
        "mutating-webhook",
        "validating-webhook",
        "etcd",
        "decode-response-object",
        "transform-response-object",
        "response-write",
        "serialize-response-object",
        "total",
    ];
    let mut line = event("list", 5000, 200);
    for (power, name) in names.iter().enumerate() {
        let key = format!("apiserver.latency.k8s.io/{name}");
        line = annotated(&line, &[(&key, &format!("{}ms", 1 << power))]);
    }
    let [queue, auth, webhooks, etcd, decode, response] =
        [1, 14, 48, 64, 128, 1280].map(Duration::millis);
    assert_eq!(
        only(&line).request().latencies,
        Latencies { queue, auth, webhooks, etcd, decode, response }
    );
}

fn flattened(event: &str, separator: &str) -> String {
    let mut flat = serde_json::Map::new();
    for (key, value) in serde_json::from_str::<serde_json::Map<String, Json>>(event).unwrap() {
        match value {
            Json::Object(members) => flat.extend(
                members
                    .into_iter()
                    .map(|(member, value)| (format!("{key}{separator}{member}"), value)),
            ),
            value => drop(flat.insert(key, value)),
        }
    }
    Json::Object(flat).to_string()
}

#[test]
fn exports_give_the_same_request() {
    let line = annotated(
        &event("update", 700, 500),
        &[FAILED_OPEN, ("apiserver.latency.k8s.io/etcd", "12.5µs")],
    );
    let expected = format!("{:?}", only(&line).body);
    assert!(expected.contains("w.example") && expected.contains("12500"));
    for export in [
        flattened(&line, "."),
        flattened(&line, "_"),
        format!("{:#}", serde_json::from_str::<Json>(&line).unwrap()),
        json!({ "message": line }).to_string(),
        line.replace('/', "\\/").replace('µ', "\\u00b5"),
        line.replace("apiserver.latency.k8s.io", "apiserver_latency_k8s_io")
            .replace("open.", "open_"),
        line.replace(":500", r#":"500""#),
        line.replace(":500", ":500.0"),
        line.replace(r#""user":"#, r#""user.username":"-","user_username":null,"user":"#),
        line.replace("10:00:00.700000Z", "11:00:00.7+01:00"),
    ] {
        assert_eq!(format!("{:?}", only(&export).body), expected, "{export}");
    }
}

#[test]
fn a_cut_event_is_counted_and_spoils_no_other() {
    let line = event("get", 1, 200);
    for end in ["\"verb\"", "\"userAgent\"", "\"stageTimestamp\""] {
        let log = format!("{}\n{}", &line[..line.find(end).unwrap() + 5], event("list", 600, 200));
        let (readings, counts) = read_with(Demand::Notable, &log);
        assert_eq!((readings.len(), counts.events, counts.unreadable), (1, 2, 1), "{end}");
        assert_eq!(readings[0].request().operation, Operation::List);
    }
}

fn by_its_layout(event: &[u8]) -> Option<super::Values<'_>> {
    Some(super::layout::values(super::layout::opening(event)?)?.0)
}

#[test]
fn the_layout_gives_what_the_parser_does_or_nothing() {
    let plain = event("get", 7, 200);
    let mimic = r#"{"userAgent":"x","responseStatus":{"code":1},"requestReceivedTimestamp":"y"}"#;
    let mut events = vec![
        with_bodies(&plain, mimic),
        with_bodies(&plain, mimic).replace(r#""userAgent":"kubectl/v1.34.0","#, ""),
        with_bodies(&plain, &plain),
        plain.replace(r#""claim""#, r#""userAgent""#),
        plain.replace("kubectl", r#"\",\"responseStatus\":{\"code\":1"#),
        plain.replace(r#","code":200"#, ""),
        plain.replace("ann", ""),
    ];
    for cut in 0..plain.len() {
        events.extend([plain[..cut].into(), format!("{}{}", &plain[..cut], event("list", 9, 404))]);
    }
    for event in events.iter().map(String::as_bytes) {
        let quick = by_its_layout(event);
        assert!(quick.is_none_or(|it| it == super::Values::of(event)), "{}", event.escape_ascii());
    }
    assert_eq!(by_its_layout(plain.as_bytes()), Some(super::Values::of(plain.as_bytes())));
}

#[test]
fn what_is_long_by_nature_is_no_load() {
    let counted = |event: &str| {
        let readings = read_with(Demand::WithLoad, event).0;
        readings.iter().any(|it| matches!(it.body, crate::model::Body::Load(_)))
    };
    let profile = event("get", 9000, 200).replace("/api/v1/namespaces/a/pods", "/debug/pprof");
    let events = [event("get", 9000, 200), event("get", 9000, 101), profile];
    assert_eq!(events.map(|event| counted(&event)), [true, false, false]);
}

#[test]
fn what_a_real_apiserver_writes_is_read_by_its_layout() {
    let file = std::fs::File::open("tests/fixtures/lab/1.38.0-v2-etcd3.7/audit.jsonl.gz").unwrap();
    let log = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    let laid_out = log.lines().filter(|line| by_its_layout(line.as_bytes()).is_some());
    assert!(laid_out.count() * 10 > log.lines().count() * 9);
}
