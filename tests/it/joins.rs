//! What joins a request: its parts and its errors. And that every view tells the same of it.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::json;

use crate::support::logs::{Block, audit_id, numbered, time};
use crate::support::spans::{Span, blocks, sorted};
use crate::support::{Scratch, list, read_gzipped, replay, run, run_on};

fn lab_log(capture: &str) -> String {
    read_gzipped(format!("tests/fixtures/lab/{capture}/apiserver.log.gz"))
}

fn parts(spans: &[Span]) -> Vec<&Span> {
    blocks(spans).into_iter().filter(|span| span.get("url.path").is_empty()).collect()
}

/// A block with no item, from `start` for `total` milliseconds.
fn flat(id: usize, heading: &str, start: i64, total: i64) -> String {
    let (logged, started) = (time(start + total, "I%m%d %T%.6f"), time(start, "%d-%b-%Y %T%.3f"));
    format!(
        "{logged} 1 trace.go:205] Trace[{id}]: {heading} ({started}) (total time: {total}ms):\n\
         Trace[{id}]: [{total}ms] [{total}ms] END\n"
    )
}

fn update(id: usize, start: i64, total: i64) -> String {
    let url = format!("/apis/coordination.k8s.io/v1/namespaces/a/leases/l{id}");
    flat(id, &format!(r#""Update" url:{url},user-agent:kubelet,client:10.0.0.7"#), start, total)
}

fn write(id: usize, start: i64, total: i64) -> String {
    flat(id, r#""GuaranteedUpdate etcd3" type:*coordination.Lease"#, start, total)
}

/// The number of each part's block, and that of its parent's.
fn pairs(log: &str) -> Vec<(usize, Option<usize>)> {
    let spans = replay(log).spans();
    let number = |span: &Span| span.get("klogspan.block.id").parse().unwrap();
    let parent = |part: &Span| spans.iter().find(|span| span.id == part.parent).map(number);
    let mut pairs: Vec<_> =
        parts(&spans).into_iter().map(|part| (number(part), parent(part))).collect();
    pairs.sort();
    pairs
}

#[test]
fn older_servers_parts_are_their_requests_children() {
    for capture in ["1.17.5", "1.20.3", "1.23.6", "1.25.3"] {
        let spans = replay(lab_log(capture)).spans();
        let parts = parts(&spans);
        let joined = parts.iter().filter(|part| !part.parent.is_empty()).count();
        println!("{capture}: {joined} of {} parts joined", parts.len());
        assert!(parts.len() > 150 && joined * 100 >= parts.len() * 95);
    }
}

#[test]
fn with_its_id_taken_out_a_part_finds_the_same_request() {
    let log = lab_log("1.25.3");
    let ids = Regex::new(r#"(etcd3"|list"|Object") audit-id:[0-9a-f-]{36},"#).unwrap();
    let (by_id, by_fit) = (pairs(&log), pairs(&ids.replace_all(&log, "$1 ")));
    let differing = by_id.iter().zip(&by_fit).filter(|(known, inferred)| known != inferred);
    let (lone, wrong): (Vec<_>, Vec<_>) = differing.partition(|(_, inferred)| inferred.1.is_none());
    println!(
        "of {}: {} left alone, {} wrong",
        ids.find_iter(&log).count(),
        lone.len(),
        wrong.len()
    );
    assert!(ids.find_iter(&log).count() > 60 && lone.len() <= 4 && wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_part_goes_to_the_one_request_that_it_lines_up_with() {
    let log = [write(1, 101, 898), write(2, 1, 998), update(3, 0, 1000), update(4, 100, 900)];
    assert_eq!(pairs(&log.concat()), [(1, Some(4)), (2, Some(3))]);
    // Two requests fit alike, or none lines up, or the request is of another resource.
    let pods = update(2, 0, 1000).replace("leases", "pods");
    for requests in [update(2, 0, 1000) + &update(3, 0, 1000), update(2, -500, 2000), pods] {
        assert_eq!(pairs(&(write(1, 1, 998) + &requests)), [(1, None)]);
    }
}

#[test]
fn in_a_storm_each_request_gets_its_own_part() {
    let mut random = fastrand::Rng::with_seed(1);
    let request_and_part = |number: usize| {
        let start = 2 * number as i64;
        let total = 5000 + random.i64(0..60) - start;
        write(number, start + 1, total - 2) + &update(10_000 + number, start, total)
    };
    let log: String = (0..1000).map(request_and_part).collect();
    let right = pairs(&log).into_iter().filter(|&(part, parent)| parent == Some(10_000 + part));
    assert!(right.count() >= 950);
}

#[test]
fn an_inferred_join_says_so() {
    let spans = replay(write(1, 1, 998) + &update(2, 0, 1000)).spans();
    let said = json!({ "klogspan.inferred": "true", "klogspan.joined_by": "key-and-time" });
    assert!(parts(&spans)[0].has_fields(&said) && spans[0].get("klogspan.cause") == "etcd");
}

#[test]
fn every_view_gives_a_request_the_same_length_and_cause() {
    for capture in glob::glob("tests/fixtures/lab/*").unwrap().map(Result::unwrap) {
        let logs = ["apiserver.log.gz", "audit.jsonl.gz"].map(|name| capture.join(name));
        let command =
            |args: &[&str]| run(&[args, &logs.each_ref().map(|it| it.to_str().unwrap())].concat());
        let spans = command(&["replay", "--output", "-"]).spans();
        let roots: BTreeMap<_, _> = spans
            .iter()
            .filter(|span| span.parent.is_empty())
            .map(|span| (&*span.id, span))
            .collect();
        let mut found = command(&["search", "--json", "--slowest", "all"]).json();
        found.retain(|request| request["trace_id"].is_string());
        assert_eq!(found.len(), roots.len());
        for trace in &found {
            let root = roots[trace["spans"][0]["span_id"].as_str().unwrap()];
            assert_eq!(trace["cause"], root.get("klogspan.cause"));
            assert_eq!(trace["duration_ms"], (root.end - root.start) as f64 / 1e6);
        }
        let report = command(&["report", "--json"]).json().remove(0);
        assert_eq!(list(&report["slowest"]).len(), 20);
        for row in list(&report["slowest"]) {
            let is_same = |key: &&str| {
                found.iter().any(|it| it["start"] == row["start"] && it[*key] == row[*key])
            };
            assert!(["name", "cause", "duration_ms", "audit_id"].iter().all(is_same), "{row}");
        }
    }
}

#[test]
fn overlapping_captures_count_once_however_long_they_are() {
    let scratch = Scratch::new();
    scratch.write("logs/a.log", numbered(0..16_000));
    scratch.write("logs/b.log", numbered(500..16_500));
    run(&["search", "-v", &scratch.path("logs")])
        .expect(0, &["of 16,500 matches", "15,500 blocks came more"]);
}

#[test]
fn the_order_of_the_inputs_changes_no_span() {
    let log = lab_log("1.23.6");
    let middle = log.len() / 2 + log[log.len() / 2..].find("\nI").unwrap() + 1;
    let (first, second) = log.split_at(middle);
    assert!(sorted(replay([second, first].concat()).spans()) == sorted(replay(&log).spans()));
}

fn error_line(at: i64, message: &str) -> String {
    format!("{} 1 {message}\n", time(at, "E%m%d %T%.6f"))
}

#[test]
fn an_error_line_marks_the_one_request_that_it_fits() {
    let timed_out = error_line(
        6999,
        r#"status.go:71] apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0xe, desc:"etcdserver: request timed out"}"#,
    );
    let create =
        |id| flat(id, r#""Create" url:/api/v1/namespaces/a/pods,user-agent:x,client:1"#, 0, 7000);
    let [marked] = replay(timed_out.clone() + &create(1)).spans().try_into().unwrap();
    assert!(marked.has_fields(&json!({ "klogspan.cause": "etcd", "error.type": "timeout" })));
    assert!(marked.error.is_some() && marked.id != replay(create(1)).spans()[0].id);

    let either = replay(timed_out + &create(1) + &create(2)).spans();
    assert!(
        either.iter().all(|span| span.error.is_none() && span.get("klogspan.cause") == "unknown")
    );
}

#[test]
fn a_timeout_marks_its_request_by_id() {
    let twins = [0, 1].map(|number| Block::numbered(number).during(0, 600).text()).concat();
    let id = audit_id(1);
    let line = format!(
        r#"wrap.go:53] "Timeout or abort while handling" method="GET" URI="/x" auditID="{id}""#
    );
    let spans = replay(error_line(599, &line) + &twins).spans();
    let marked: Vec<_> = spans.iter().filter(|span| span.error.is_some()).collect();
    assert!(marked.len() == 1 && marked[0].get("audit-id") == id);
}

#[test]
fn httplog_lines_take_their_year_from_the_blocks_and_join_them() {
    let block = Block::numbered(0);
    let line = |at, block: &Block, latency| {
        format!(
            "{} 1 httplog.go:132] \"HTTP\" verb=\"GET\" URI=\"{}\" latency=\"{latency}\" userAgent=\"kubelet\" audit-ID=\"{}\" srcIP=\"10.0.0.7:4\" resp=200\n",
            time(at, "I%m%d %T%.6f"),
            block.url,
            block.audit_id,
        )
    };
    let log =
        line(-5000, &Block::numbered(1), "700ms") + &block.text() + &line(601, &block, "2.601s");
    let found = run_on(log.replace("-2026", "-2021"), &["search", "--json"]).json();
    let shown: Vec<_> =
        found.iter().map(|it| json!([it["start"], it["duration_ms"], it["cause"]])).collect();
    let expected = [
        json!(["2021-01-02T09:59:58Z", 2601.0, "queue"]),
        json!(["2021-01-02T09:59:54.300Z", 700.0, "unknown"]),
    ];
    assert_eq!(shown, expected);
}

#[test]
fn a_list_from_storage_goes_only_to_a_request_of_its_group() {
    for (part, url, expected) in [
        (r#""List etcd3" key:/minions,resourceVersion:"#, "/api/v1/nodes", Some(2)),
        (r#""List etcd3" key:/minions,resourceVersion:"#, "/apis/longhorn.io/v1/nodes", None),
        (r#""cacher list" type:*core.Node"#, "/apis/metrics.k8s.io/v1beta1/nodes", None),
    ] {
        let request = flat(2, &format!(r#""List" url:{url},user-agent:x,client:1"#), 0, 1000);
        assert_eq!(pairs(&(flat(1, part, 1, 998) + &request)), [(1, expected)], "{url}");
    }
}

#[test]
fn an_error_line_marks_no_request_that_went_on_to_its_response() {
    let line = error_line(
        595,
        r#"status.go:71] apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0xe, desc:"etcdserver: leader changed"}"#,
    );
    let is_marked = |block: Block| replay(line.clone() + &block.text()).spans()[0].error.is_some();
    assert!(is_marked(Block { items: Vec::new(), ..Block::numbered(0) }));
    assert!(!is_marked(Block::numbered(0)));
}
