//! `report`: its verdict and its figures.

use serde_json::{Value, json};

use crate::support::logs::Block;
use crate::support::{Scratch, list, run, run_on};

fn report(blocks: impl IntoIterator<Item = Block>) -> Value {
    run_on(blocks.into_iter().map(|block| block.text()).collect::<String>(), &["report", "--json"])
        .expect(0, &[])
        .json()
        .remove(0)
}

fn at(number: usize, start: i64, total: i64) -> Block {
    Block::numbered(number).during(start, total)
}

#[test]
fn the_verdict_leads_with_the_worst_incident() {
    let stream =
        Block { url: "/api/v1/namespaces/a/pods/p/log".into(), ..at(9, -600_000, 601_000) };
    let found = report([
        at(0, 0, 1000),
        at(1, 300, 750),
        stream,
        at(2, 60_000, 2000),
        at(3, 60_500, 1500),
        at(4, 62_100, 700),
        at(5, 62_100, 710),
        at(6, 90_000, 600),
    ]);
    assert_eq!(found["verdict"][0], "7 slow requests waited on etcd, for 100% of the time.");
    assert_eq!(
        found["verdict"][1],
        "One incident began at 10:01:00 and lasted 2.8 s: 4 requests waited on etcd."
    );
    assert_eq!((&found["traces"], &found["streams"]), (&json!(8), &json!(1)));
    assert_eq!(found["slow_request_percentiles_ms"]["max"], 2000.25);
}

#[test]
fn each_file_is_a_server_of_its_own() {
    let scratch = Scratch::new();
    let files =
        [0, 1].map(|number| scratch.write(&format!("cp{number}.log"), at(number, 0, 1000).text()));
    let found = run(&["report", "--json", &files[0], &files[1]]).json().remove(0);
    assert_eq!(list(&found["servers"]).len(), 2);
}

#[test]
fn a_webhook_inside_an_update_is_not_etcd_and_overlap_counts_once() {
    let mut block = Block { name: "Update", ..at(0, 0, 1000) };
    let call = |name| {
        [
            format!("[\"Call validating webhook\" webhook:{name} {}", block.tail(999, 1)),
            format!(" ---\"Request completed\" {}]", block.tail(899, 900)),
        ]
    };
    let update = [
        format!("[\"GuaranteedUpdate etcd3\" key:/a {}", block.tail(1000, 0)),
        format!(" ---\"About to Encode\" {}", block.tail(902, 902)),
        format!(" ---\"Txn call completed\" {}]", block.tail(98, 1000)),
    ];
    block.items = [&update[..], &call("a"), &call("b")].concat();
    let found = report([block]);
    let times: Vec<_> = list(&found["causes"])
        .iter()
        .map(|cause| {
            (cause["cause"].as_str().unwrap(), cause["total_ms"].as_f64().unwrap().round() as i64)
        })
        .collect();
    assert_eq!(times, [("webhook", 900), ("etcd", 98), ("unknown", 2)]);
    assert_eq!(list(&found["webhooks"]).len(), 2);
}

#[test]
fn from_1_29_a_lone_etcd_list_may_be_a_slow_client() {
    let mut block = Block { name: "List", ..at(0, 0, 3000) };
    block.items =
        vec![format!("[\"List(recursive=true) etcd3\" key:/pods {}]", block.tail(3000, 0))];
    let newer = block.text().replace(
        ",protocol:",
        ",api-group:,api-version:v1,name:,subresource:,namespace:,protocol:",
    );
    for (log, cause) in [(block.text(), "etcd"), (newer, "etcd-or-response")] {
        assert_eq!(run_on(log, &["search", "--json"]).json()[0]["cause"], cause);
    }
}

#[test]
fn a_request_logged_in_parts_counts_once() {
    let found =
        run(&["report", "--json", "tests/fixtures/forms/dialect-1.24-flat.log"]).json().remove(0);
    let update =
        list(&found["slowest"]).iter().find(|request| request["name"] == "Update leases").unwrap();
    // The update's part names another type, so it stays apart. Whole captures follow.
    assert_eq!((&found["requests"], &update["cause"]), (&json!(2), &json!("unknown")));
    for (version, blocks) in [("1.17.5", 317), ("1.20.3", 303), ("1.23.6", 293), ("1.25.3", 313)] {
        let log = format!("tests/fixtures/lab/{version}/apiserver.log.gz");
        let requests =
            run(&["replay", "-o", "-", &log]).spans().iter().filter(|span| span.kind == 2).count()
                as u64;
        let found = run(&["report", "--json", &log]).json().remove(0);
        assert!(
            found["traces"] == blocks
                && (requests..requests + 8).contains(&found["requests"].as_u64().unwrap()),
            "{version}: {}",
            found["requests"]
        );
        assert_eq!(found["causes"][0]["cause"], "webhook");
    }
}

fn lease(number: usize, name: &'static str, agent: &str, start: i64, total: i64) -> Block {
    let url = "/apis/coordination.k8s.io/v1/namespaces/ops/leases/lock".into();
    Block { name, agent: agent.into(), url, ..at(number, start, total) }
}

fn with_flags(blocks: &[Block], flags: &[&str]) -> Value {
    let log: String = blocks.iter().map(Block::text).collect();
    run_on(log, &[&["report", "--json"], flags].concat()).expect(0, &[]).json().remove(0)
}

fn says(report: &Value, words: &str) -> bool {
    list(&report["verdict"]).iter().any(|sentence| sentence.as_str().unwrap().contains(words))
}

#[test]
fn a_renewal_is_judged_against_the_deadline_that_is_given() {
    let blocks = [lease(0, "Update", "holder", 0, 3100)];
    for (flags, risk, words) in [
        (&[][..], "unknown", "took 3.1 s; the logs do not show its deadline"),
        (&["--renew-deadline", "10s"], "none", "time to spare"),
        (&["--renew-deadline", "5s"], "at-risk", "took 3.1 s of the 5 s allowed"),
    ] {
        let found = with_flags(&blocks, flags);
        assert!(found["leases"][0]["risk"] == risk && says(&found, words), "{found}");
    }
}

#[test]
fn a_renewal_is_the_holders_get_plus_update() {
    let found = report([
        lease(0, "Get", "holder", 0, 4000),
        lease(1, "Update", "holder", 4005, 3000),
        lease(2, "Get", "standby", 0, 9900),
    ]);
    assert_eq!(
        found["leases"],
        json!([{ "lease": "ops/lock", "client": "holder", "start": "2026-01-02T10:00:00Z", "duration_ms": 7005.25, "failed": false, "risk": "possible" }])
    );
}

#[test]
fn a_filter_is_named_and_does_not_reassure() {
    let blocks = [
        lease(0, "Get", "holder", 0, 4000),
        lease(1, "Update", "holder", 4005, 3000),
        lease(2, "Update", "holder", 60_000, 600),
    ];
    let with = |flag, value| with_flags(&blocks, &["--renew-deadline", "10s", flag, value]);
    let (updates, later) = (with("--verb", "update"), with("--since", "2026-01-02 10:00:30"));
    assert_eq!(updates["filters"], json!(["--verb update"]));
    assert_eq!(updates["leases"][0]["risk"], "at-risk");
    assert!(says(&later, "--since '2026-01-02 10:00:30'") && !says(&later, "to spare"), "{later}");
}

#[test]
#[cfg(target_os = "linux")]
fn open_writes_the_page_even_with_no_browser() {
    let scratch = Scratch::new();
    let mut command = crate::support::klogspan(["report", "--open"]);
    command.env_clear().env("TMPDIR", scratch.path(""));
    let outcome = crate::support::finish(&mut command, at(0, 0, 600).text().as_bytes())
        .expect(0, &["no browser"]);
    let path = outcome.err.lines().find_map(|line| line.strip_prefix("wrote ")).unwrap();
    assert!(std::fs::read_to_string(path).unwrap().contains("waited on etcd"));
}

#[test]
fn filters_see_a_request_with_its_parts() {
    let with = |filter: [&str; 2]| {
        run(&[&["report", "--json", "tests/fixtures/lab/1.17.5/apiserver.log.gz"][..], &filter]
            .concat())
        .json()
        .remove(0)
    };
    assert_eq!(with(["--client", "kubelet"])["causes"][0]["cause"], "webhook");
    let of_webhooks = with(["--cause", "webhook"]);
    let by_client: u64 =
        list(&of_webhooks["clients"]).iter().map(|client| client["count"].as_u64().unwrap()).sum();
    assert!(
        by_client + 5 > of_webhooks["requests"].as_u64().unwrap() && by_client > 40,
        "{of_webhooks}"
    );
}
