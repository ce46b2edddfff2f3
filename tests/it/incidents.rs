//! What is an incident, in logs that the lab cannot make, and where else one is named.

use serde_json::{Value, json};

use crate::support::logs::{Block, audit_event, audit_id, klog, lines_of, numbered, time};
use crate::support::{Scratch, list, run, run_on};

const HOUR: i64 = 3_600_000;

fn report(log: &str) -> Value {
    run_on(log, &["report", "--json"]).expect(0, &[]).json().remove(0)
}

fn reasons(report: &Value) -> Vec<&str> {
    list(&report["incidents"]).iter().map(|it| it["reason"].as_str().unwrap_or("none")).collect()
}

/// Four requests that one stall holds, and lets go at `end`.
fn stall(end: i64, length: i64) -> String {
    let held = |index: i64| {
        let waited = length - index * length / 10;
        Block::numbered((end / 100 + index) as usize).during(end - waited, waited).text()
    };
    (0..4).map(held).collect()
}

fn slow_sync(end: i64) -> String {
    let ts = time(end, "%FT%T%.6fZ");
    json!({ "level": "warn", "ts": ts, "caller": "wal/wal.go:805", "msg": "slow fdatasync", "took": "1.5s" }).to_string() + "\n"
}

fn refused(at: i64) -> String {
    let error = r#"grpc: addrConn.createTransport failed to connect to {Addr: "10.0.0.3:2379", }. Err: connection error: desc = "transport: Error while dialing: dial tcp 10.0.0.3:2379: connect: connection refused""#;
    klog(at, &format!("logging.go:59] [core] {error}"))
}

fn in_webhook(number: usize, start: i64) -> String {
    let mut block = Block { name: "Update", ..Block::numbered(number).during(start, 2000) };
    block.items = vec![format!(
        "[\"Call validating webhook\" webhook:policy.example {}]",
        block.tail(1990, 1)
    )];
    block.text()
}

#[test]
fn a_slow_sync_explains_its_own_stall_and_no_other() {
    let stalls: String = (1..=200).map(|hour| stall(hour * HOUR, 1500)).collect();
    let found = report(&(stalls + &slow_sync(7 * HOUR) + &slow_sync(9 * HOUR + 60_000)));
    let explained: Vec<_> =
        list(&found["incidents"]).iter().filter(|it| !it["reason"].is_null()).collect();
    assert_eq!(reasons(&found).len(), 201);
    assert_eq!(explained.iter().map(|it| &it["requests"]).collect::<Vec<_>>(), [4, 0]);
}

#[test]
fn one_slow_sync_does_not_explain_minutes_of_trouble() {
    assert_eq!(reasons(&report(&(numbered(0..120) + &slow_sync(50_000)))), ["none"]);
}

#[test]
fn a_webhook_that_is_always_slow_hides_no_other_incident() {
    let calls: String = (0..100).map(|index| in_webhook(index, index as i64 * 3000)).collect();
    let found = report(&(calls + &stall(150_000, 1500) + &slow_sync(150_000)));
    assert_eq!(reasons(&found), ["webhook", "etcd-disk"]);
    assert_eq!(found["incidents"][0]["subject"], "policy.example");
}

#[test]
fn steady_slowness_hides_no_burst_and_takes_none_of_its_evidence() {
    let slow =
        |index: usize| Block::numbered(100_000 + index).during(index as i64 * 2000, 600).text();
    let steady: String = (0..900).map(slow).collect();
    let burst: String = (0..3).map(|index| stall(600_000 + index * 500, 1900)).collect();
    let found = report(&(steady.clone() + &burst + &slow_sync(600_500)));
    assert_eq!(reasons(&found), ["etcd-disk", "none"]);
    let requests = [0, 1].map(|index| found["incidents"][index]["requests"].as_u64().unwrap());
    assert!((12..=14).contains(&requests[0]) && requests[0] + requests[1] == 912, "{requests:?}");
    assert_eq!(reasons(&report(&steady)), ["none"]);
    let restart = klog(901_000, "server.go:147] Version: v1.30.1");
    assert_eq!(reasons(&report(&(steady + &restart))), ["none", "apiserver-restart"]);
}

#[test]
fn long_trouble_with_one_reason_stays_one_incident_through_its_bursts() {
    let stalls = (1..60).map(|index| stall(index * 3000, 1500) + &slow_sync(index * 3000));
    let burst = (0..60).map(|index| Block::numbered(9000 + index).during(88_600, 1400).text());
    assert_eq!(reasons(&report(&stalls.chain(burst).collect::<String>())), ["etcd-disk"]);
}

#[test]
fn a_member_that_is_long_gone_explains_no_later_stall() {
    let dials: String = (0..1800).map(|index| refused(index * 2000)).collect();
    let found = report(&(dials + &stall(HOUR / 2, 6000)));
    let stalled = list(&found["incidents"]).iter().find(|it| it["requests"] == 4).unwrap();
    assert!(
        stalled["reason"].is_null() && reasons(&found).contains(&"etcd-unreachable"),
        "{found}"
    );
}

#[test]
fn a_log_with_no_slow_request_may_still_have_an_incident() {
    let start = |at| {
        klog(at, "server.go:147] Version: v1.33.4")
            + &klog(at + 900, "secure_serving.go:211] Serving securely on [::]:6443")
    };
    let full = "status.go:71] apiserver received an error that is not an metav1.Status: etcdserver: mvcc: database space exceeded";
    for (log, reason) in [
        (start(0) + &start(HOUR), "apiserver-restart"),
        (start(0) + &klog(HOUR, full), "etcd-quota"),
        ((0..3).map(|index| refused(index * 1000)).collect(), "etcd-unreachable"),
        (slow_sync(0), "etcd-disk"),
    ] {
        assert_eq!(reasons(&report(&log)), [reason]);
        assert!(run_on(&log, &["report"]).expect(0, &[]).out.contains("  Root cause  "));
    }
    let noise = start(0) + &(0..3).map(|index| refused(index * 200)).collect::<String>();
    assert_eq!(
        run_on(noise, &["report", "--json"]).expect(1, &[]).json()[0]["incidents"],
        json!([])
    );
}

#[test]
fn an_audit_log_clears_only_the_time_that_it_covers() {
    let event = |at: i64| {
        let [received, done] = [at, at + 5].map(|at| time(at, "%FT%T%.6fZ"));
        let event = json!({ "auditID": audit_id(at as usize), "requestURI": "/api", "verb": "get",
            "requestReceivedTimestamp": received, "stageTimestamp": done });
        format!("{event}\n")
    };
    let server = klog(0, "server.go:147] Version: v1.34.3") + &klog(HOUR, "a.go:1] synced");
    for (last, visibility, words) in
        [(HOUR - 9000, "unknown", "no logged request took"), (9000, "none", "covers only")]
    {
        let scratch = Scratch::new();
        let audit = scratch.write("audit.log", event(2000) + &event(last));
        let found = run(&["report", "--json", &scratch.write("api.log", &server), &audit]);
        assert_eq!(found.expect(1, &[words]).json()[0]["visibility"], visibility);
    }
}

#[test]
fn a_line_that_states_its_zone_stays_among_those_that_do_not() {
    let client = |at| {
        let line = json!({ "level": "warn", "ts": time(at, "%FT%T%.6f+0530"), "logger": "etcd-client",
            "caller": "v3@v3.6.4/retry_interceptor.go:65", "msg": "retrying of unary invoker failed",
            "error": "rpc error: code = Unavailable desc = etcdserver: request timed out" });
        format!("{line}\n")
    };
    let start = klog(0, "flags.go:64] FLAG: --a=1") + &klog(1, "server.go:147] Version: v1.34.3");
    let found = report(&(start + &client(99_000) + &stall(100_000, 1500) + &client(101_000)));
    assert_eq!(reasons(&found), ["none"]);
    assert_eq!(found["sources"][0]["start"].as_str().unwrap()[..19], time(0, "%FT%T"));
}

#[test]
fn a_request_of_hours_has_all_of_its_time_among_the_causes() {
    let found = report(&Block::numbered(1).during(0, 2 * HOUR).text());
    let total: f64 = list(&found["causes"]).iter().map(|it| it["total_ms"].as_f64().unwrap()).sum();
    assert_eq!(total.round(), 7_200_000.0);
}

#[test]
fn one_servers_start_hides_no_stall_on_another() {
    let start = klog(0, "server.go:147] Version: v1.30.1")
        + &klog(900, "secure_serving.go:211] Serving securely on [::]:6443");
    let scratch = Scratch::new();
    let logs = [scratch.write("cp1.log", &start), scratch.write("cp2.log", stall(3000, 1500))];
    assert_eq!(reasons(&run(&["report", "--json", &logs[0], &logs[1]]).json()[0]), ["none"]);
    assert_eq!(report(&(start + &stall(3000, 1500)))["incidents"], json!([]));
}

#[test]
fn etcds_older_text_and_unfinished_events_give_reasons_too() {
    let etcd = |at, words| format!("{} I | {words}\n", time(at, "%F %T%.6f"));
    let defrag = etcd(8400, "v3rpc: starting to defragment the storage backend...")
        + &etcd(10_000, "v3rpc: finished defragmenting the storage backend");
    let leaderless = etcd(5000, "raft: raft.node: 1a lost leader 2b at term 3")
        + &etcd(12_000, "raft: 1a is starting a new election at term 7");
    for (log, reason) in [(defrag, "etcd-defrag"), (leaderless, "etcd-quorum")] {
        let scratch = Scratch::new();
        let logs = [scratch.write("api.log", stall(10_000, 1500)), scratch.write("etcd.log", log)];
        assert_eq!(reasons(&run(&["report", "--json", &logs[0], &logs[1]]).json()[0]), [reason]);
    }
}

#[test]
fn lists_that_alone_are_slow_are_their_clients_doing() {
    let list =
        |number| Block { name: "List", url: "/api/v1/pods".into(), ..Block::numbered(number) };
    let slow_list = |number| {
        let mut block = list(number);
        block.items =
            vec![format!("---\"Writing http response done\" count:9000 {}", block.tail(600, 600))];
        block.text()
    };
    let lists: String = (0..6).map(slow_list).collect();
    assert_eq!(reasons(&report(&lists)), ["heavy-client"]);
    assert_eq!(reasons(&report(&(lists + &numbered(6..7)))), ["none"]);
}

#[test]
fn what_is_too_little_for_an_incident_is_still_shown() {
    let ignored =
        klog(0, "dispatcher.go:210] Failed calling webhook, failing open a.example: no endpoints");
    let applied = slow_sync(0)
        .replace("slow fdatasync", "apply request took too long")
        .replace("1.5s", "150ms");
    let read = applied.replace("\"took\"", "\"prefix\":\"read-only range \",\"took\"");
    for (log, words) in [(ignored, "webhook failed open: a.example"), (read, "1   150 ms  150 ms")]
    {
        let shown = run_on(log, &["report"]).expect(0, &[]).out;
        assert!(shown.contains(words) && !shown.contains("Root cause"), "{shown}");
    }
}

#[test]
fn json_tells_nothing_slow_from_nothing_seen() {
    for (version, visibility) in [("v1.30.1", "blocks"), ("v1.33.4", "none")] {
        let log = klog(0, &format!("server.go:147] Version: {version}"));
        let found = run_on(log, &["report", "--json"]).expect(1, &[]).json().remove(0);
        assert!(
            found["visibility"] == visibility && found["sources"][0]["kind"] == "apiserver",
            "{found}"
        );
    }
}

#[test]
fn other_programs_traces_are_listed_apart() {
    let mut block = Block { name: "Reflector ListAndWatch", ..Block::numbered(0) };
    block.items.clear();
    let found = report(&block.text());
    assert!(found["requests"] == 0 && found["other_programs"][0]["name"] == block.name, "{found}");
}

#[test]
fn two_managers_are_told_apart() {
    let from = |number, address| {
        Block { agent: "manager/v0.0.0".into(), ..Block::numbered(number) }
            .text()
            .replace("10.0.0.7", address)
    };
    let found = report(&(from(0, "10.0.0.1") + &from(1, "10.0.0.2") + &from(2, "10.0.0.2")));
    let names: Vec<_> = list(&found["clients"]).iter().map(|client| &client["name"]).collect();
    assert_eq!(names, ["manager (10.0.0.2)", "manager (10.0.0.1)"]);
}

#[test]
fn a_filter_narrows_an_incident_and_keeps_its_reason() {
    let with = |flags: &[&str]| {
        run(&[&["report", "--json", "examples/incident"], flags].concat()).json().remove(0)
    };
    let (all, some) = (with(&[]), with(&["--client", "deployer"]));
    assert_eq!([&all["incidents"][0]["requests"], &some["incidents"][0]["requests"]], [33, 4]);
    assert_eq!([reasons(&all), reasons(&some)], [["etcd-disk"]; 2]);
    assert_eq!(with(&["--client", "nobody"])["incidents"], json!([]));
}

#[test]
fn a_waterfall_names_its_incident() {
    let args = ["search", "examples/incident", "--audit-id", "bd688f91"];
    assert!(run(&args).out.contains("incident  03:57:20 for 14.1 s: 33 requests waited on etcd"));
    let found = run(&[&args[..], &["--json"]].concat()).json().remove(0);
    assert_eq!(
        [&found["incident"]["reason"], &found["incident"]["subject"]],
        ["etcd-disk", "etcd-1"]
    );
}

#[test]
fn passing_over_most_of_a_file_changes_no_incident() {
    let stalls = |server: i64| -> String {
        (1..=700).map(|index| stall(index * 200_000 + server * 400, 1500)).collect()
    };
    let (one_server, two_servers) = (stalls(0), stalls(0) + &stalls(1));
    let lasting = numbered(0..3000);
    let listed = |at: i64| {
        let fields = r#"verb="LIST" URI="/api/v1/pods" latency="400ms" userAgent="greedy/1""#;
        klog(
            at,
            &format!(
                r#"httplog.go:132] "HTTP" {fields} audit-ID="{at}" srcIP="10.0.0.9:1" resp=200"#
            ),
        )
    };
    let flood: String = (0..40).map(|index| listed(99_000 + index * 20)).collect();
    let refused = listed(99_900).replace("resp=200", "resp=429");
    let flooded = listed(50_000) + &flood + &refused + &stall(100_000, 1500) + &stalls(0);
    for (log, id, words) in [
        (one_server, audit_id(700_000), "4 requests"),
        (two_servers, audit_id(700_000), "8 requests"),
        (lasting, audit_id(1500), "over a minute"),
        (flooded, audit_id(1000), "load from greedy"),
    ] {
        let scratch = Scratch::new();
        let args = ["search", "--json", "--audit-id", &id];
        let quick = run(&[&args[..], &[&scratch.write("api.log", &log)]].concat()).json().remove(0);
        assert_eq!(quick["incident"], run_on(&log, &args).json()[0]["incident"]);
        assert!(
            quick["incident"]["summary"].as_str().unwrap().contains(words),
            "{}",
            quick["incident"]
        );
    }
}

#[test]
fn failed_has_one_meaning_in_every_figure() {
    let codes = [200, 404, 409, 422, 429, 500, 504];
    let event = |(number, code)| audit_event(number, "/api/v1/nodes/n", number as i64, 900, code);
    let found = report(&lines_of(codes.into_iter().enumerate().map(event)));
    let incident = &found["incidents"][0];
    for figures in [&found, incident, &incident["clients"][0], &found["users"][0]] {
        assert_eq!(figures["failed"], 3, "{figures}");
    }
    assert_eq!(found["statuses"].as_object().unwrap().len(), codes.len());
}

#[test]
fn the_health_polls_of_a_starting_server_are_no_failures() {
    let polls = |start: i64| {
        let poll = |at: i64| audit_event(at as usize, "/readyz", at, 2, 500);
        lines_of((start..start + 40_000).step_by(10_000).map(poll))
    };
    let restart = klog(2 * HOUR, "server.go:150] Version: v1.30.1");
    let found = report(&[polls(0), polls(HOUR), restart, polls(2 * HOUR + 3000)].concat());
    assert_eq!([&found["failed"], &found["requests"]], [4, 4]);
    assert_eq!(found["slowest"][0]["start"], time(HOUR, "%FT%TZ"));
}

#[test]
fn a_headline_counts_only_the_requests_that_waited_there() {
    let mixed = report(&(stall(2000, 1500) + &in_webhook(0, 0)));
    let headline = "5 requests were slow: 4 waited on etcd and 1 waited on admission webhooks";
    assert_eq!(mixed["incidents"][0]["headline"], headline);

    let refused =
        lines_of((0..2).map(|number| audit_event(number, "/api/v1/nodes/n", 1000, 1, 500)));
    let found = report(&(stall(2000, 1500) + &refused));
    let verdict =
        "4 requests waited on etcd. That was 100% of the time of 6 slow or failed requests.";
    assert_eq!(found["verdict"][0], verdict);
    let headline = "6 requests were slow or failed: 4 waited on etcd; 2 failed";
    assert_eq!(found["incidents"][0]["headline"], headline);
}

#[test]
fn the_advice_fits_the_platform() {
    for (version, words) in [
        ("v1.30.1", "With kubeadm, that is kubectl"),
        ("v1.30.1+k3s1", "journalctl -u k3s"),
        ("v1.30.1+k0s", "journalctl -u k0scontroller"),
        ("v1.30.1-eks-1552ad0", "does not give out etcd's log"),
        ("v1.30.1-gke.1156000", "does not give out etcd's log"),
    ] {
        let log = klog(0, &format!("server.go:150] Version: {version}")) + &stall(HOUR, 1500);
        let advice = report(&log)["incidents"][0]["advice"].to_string();
        assert!(advice.contains(words), "{advice}");
    }
}

#[test]
fn no_flow_schema_is_advised_for_a_client_that_is_exempt() {
    for (group, words) in [("system:masters", "No FlowSchema can"), ("dev", "with a FlowSchema")] {
        let list = |number: usize| {
            let mut event = audit_event(number, "/api/v1/pods", 30_000 + number as i64, 2000, 200);
            (event["verb"], event["user"]["groups"]) = ("list".into(), json!([group]));
            event
        };
        let before = audit_event(99, "/api/v1/nodes/n", 0, 1, 200);
        let found = report(&lines_of([before].into_iter().chain((0..30).map(list))));
        assert_eq!(reasons(&found), ["heavy-client"]);
        assert!(found["incidents"][0]["advice"].to_string().contains(words), "{found}");
    }
}

#[test]
fn etcds_silence_about_lists_does_not_blame_the_path_to_it() {
    let reason = |name: &'static str| {
        let scratch = Scratch::new();
        let request = |number: usize| {
            let (url, agent) = (format!("/api/v1/kind{number}s"), format!("client-{number}/1"));
            let mut block = Block { name, url, agent, ..Block::numbered(number) }
                .during(number as i64 * 300, 900);
            block.items = vec![
                format!("[\"{name} etcd3\" key:/a {}", block.tail(899, 0)),
                format!(" ---\"Get call succeeded\" {}]", block.tail(899, 899)),
            ];
            block.text()
        };
        scratch.write("api.log", (0..12).map(request).collect::<String>());
        for member in 1..=3 {
            let line = |at| json!({ "level": "info", "ts": time(at, "%FT%TZ"), "msg": "finished scheduled compaction", "m": member });
            scratch.write(
                &format!("etcd-{member}.log"),
                lines_of([line(-9000 * member), line(60_000 * member)]),
            );
        }
        run(&["report", &scratch.path(""), "--json"]).json()[0]["incidents"][0]["reason"].clone()
    };
    assert_eq!(["Get", "List"].map(reason), [json!("path-to-etcd"), Value::Null]);
}
