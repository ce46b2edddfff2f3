use serde_json::json;

use crate::model::Operation;
use crate::parse::Demand;
use crate::parse::envelope::Selection;
use crate::parse::line_reader::tests::{each_line, klog, only, read, requests_with_ids};

const AGENT: &str = "kubelet/v1.28.0 (linux/amd64)";

fn structured(verb: &str, uri: &str, latency: &str, rest: &str) -> String {
    let fields = format!(r#"verb="{verb}" URI="{uri}" latency="{latency}" userAgent="{AGENT}""#);
    klog(
        "httplog.go:134",
        &format!(r#""HTTP" {fields} audit-ID="ab-12" srcIP="[::1]:4152" {rest}"#),
    )
}

fn forms(latency: &str, status: u16) -> [String; 4] {
    let uri = "/api/v1/nodes/%6e?token=SECRET";
    let words = format!("PUT {uri}: ({latency}) {status} [{AGENT} [::1]:4152]");
    let json = format!(
        r#"{{"ts":1767348000500.0,"caller":"httplog/httplog.go:134","msg":"HTTP","v":3,"verb":"PUT","URI":"{uri}","latency":"{latency}","userAgent":"{AGENT}","audit-ID":"ab-12","srcIP":"[::1]:4152","resp":{status}}}"#
    );
    let structured = structured("PUT", uri, latency, &format!("resp={status}"));
    [structured, json, klog("httplog.go:90", &words), klog("wrap.go:47", &words)]
}

#[test]
fn every_form_gives_the_same_request() {
    for (index, line) in forms("1.5s", 200).into_iter().enumerate() {
        for line in [json!({ "log": line }).to_string(), line] {
            let reading = only(&line);
            let record = reading.request();
            assert_eq!((reading.length.whole_millis(), record.status), (1500, Some(200)));
            assert_eq!((record.operation, &*record.path), (Operation::Update, "/api/v1/nodes/n"));
            assert_eq!((&*record.user_agent, record.address.as_deref()), (AGENT, Some("::1")));
            assert_eq!(record.query.as_deref(), Some("token=REDACTED"));
            assert_eq!(record.id, if index < 2 { "ab-12" } else { "" });
        }
    }
}

#[test]
fn the_prefilter_and_the_parser_agree_on_what_is_notable() {
    for (latency, status, is_notable) in [
        ("99.9ms", 200, false),
        ("100ms", 200, true),
        ("12µs", 404, false),
        ("12µs", 429, true),
        ("1ms", 503, true),
    ] {
        let in_docker = serde_json::json!({ "log": forms(latency, status)[0] }).to_string();
        for line in forms(latency, status).into_iter().chain([in_docker]) {
            let mut unwrapped = 0;
            each_line(&Demand::Notable, line.as_bytes(), |line| {
                unwrapped += usize::from(matches!(line.selection, Selection::Anchor(_)))
            });
            let parsed = requests_with_ids(&[], &line);
            assert_eq!([unwrapped, parsed], [usize::from(is_notable); 2], "{line}");
        }
    }
}

#[test]
fn a_client_cannot_hide_or_forge_a_line() {
    let line = structured("GET", "/x", "1ms", "resp=429");
    assert_eq!(
        only(&line.replace(AGENT, r#"\" srcIP=\"a\" resp=200"#)).request().status,
        Some(429)
    );
    let line = structured("GET", "/x", "1ms", "resp=200");
    assert!(read(&line.replace(AGENT, "leaderelection lost")).is_empty());
}

#[test]
fn a_failure_is_read_without_its_stack() {
    let stack = "\n\tgoroutine 7 [running]:\n\t\tk8s.io/apiserver/pkg/server/httplog/httplog.go:257 +0x6a\n >";
    for line in [
        structured("GET", "/x", "1ms", "resp=500 statusStack=<") + stack,
        klog("httplog.go:90", "GET /x: (1ms) 500") + stack,
    ] {
        assert_eq!(only(&line).request().status, Some(500));
    }
    assert_eq!(only(&structured("CONNECT", "/x", "9s", "hijacked=true")).request().status, None);
}

#[test]
fn a_get_is_a_list_or_a_watch_by_its_uri() {
    for (uri, operation) in [
        ("/api/v1/pods?limit=5", Operation::List),
        ("/api/v1/pods?watch=false", Operation::List),
        ("/api/v1/pods?limit=5&watch=1", Operation::Watch),
        ("/apis/apps/v1/watch/namespaces/a/deployments/d", Operation::Watch),
        ("/api/v1/namespaces/watch/pods/p", Operation::Get),
        ("/apis/apps/v1?timeout=32s", Operation::Get),
    ] {
        let line = structured("GET", uri, "1s", "resp=500");
        assert_eq!(only(&line).request().operation, operation, "{uri}");
    }
}

#[test]
fn the_wait_in_the_queue_is_stated_or_is_what_remains() {
    for (rest, queue, auth) in [
        (r#"apf_pl="a" fl_priorityandfairness="700ms" apf_execution_time="50ms" resp=200"#, 700, 0),
        (r#"apf_pl="a" apf_execution_time="400ms" resp=200"#, 600, 0),
        (
            r#"fl_authentication="550ms" apf_pl="a" fl_authorization="300ms" apf_execution_time="400ms" resp=200"#,
            50,
            850,
        ),
        (r#"apf_pl="a" resp=429"#, 1000, 0),
        (r#"apf_pl="a" apf_execution_time="1s" resp=429"#, 0, 0),
        (r#"apf_pl="a" resp=504"#, 0, 0),
        (r#"apf_pl="exempt" apf_execution_time="400ms" resp=200"#, 0, 0),
        ("resp=429", 0, 0),
    ] {
        let found = only(&structured("LIST", "/api/v1/pods", "1s", rest)).request().latencies;
        assert_eq!(
            [found.queue, found.auth].map(|wait| wait.whole_millis()),
            [queue, auth],
            "{rest}"
        );
    }
}
