//! Each kind of trouble is followed apart, for as long as it lasts, and errors need no rule to be shown.

use serde_json::{Value, json};

use crate::support::list;
use crate::support::logs::{Block, audit_event, klog, lines_of};
use crate::support::truth::{report_on, run_on_files};

const STARTED: &str = "server.go:150] Version: v1.30.3";

fn error(second: i64, words: &str) -> String {
    klog(second * 1000, words).replacen('W', "E", 1)
}

fn each_second(seconds: std::ops::Range<i64>, words: &str) -> String {
    seconds.map(|second| error(second, words)).collect()
}

fn report(log: String) -> Value {
    report_on(&[("api.log".into(), log)])
}

fn reasons(report: &Value) -> Vec<Value> {
    list(&report["incidents"]).iter().map(|it| it["reason"].clone()).collect()
}

#[test]
fn a_fault_that_lasts_an_hour_is_one_incident_and_hides_no_other() {
    let rejected = r#"authentication.go:73] "Unable to authenticate the request" err="x509: certificate has expired or is not yet valid""#;
    let slow: String =
        (0..5).map(|it| Block::numbered(it).during(1_800_000 + it as i64, 900).text()).collect();
    let report =
        report(each_second(0..1800, rejected) + &slow + &each_second(1801..3601, rejected));
    assert_eq!(reasons(&report), [json!("credentials"), Value::Null]);
    let lasting = &report["incidents"][0];
    assert_eq!(
        lasting["why"],
        "The apiserver rejected a client's certificate or token 3,600 times (x509: certificate has expired or is not yet valid)"
    );
    assert_eq!(
        (&lasting["confidence"], &lasting["end"]),
        (&json!("stated"), &json!("2026-01-02T11:00:00Z"))
    );
}

#[test]
fn a_dead_aggregated_api_counts_all_of_its_failures_once() {
    let failure =
        |it: usize| audit_event(it, "/apis/metrics.k8s.io/v1beta1/pods", it as i64 * 500, 1, 503);
    let report = report_on(&[("audit.log".into(), lines_of((0..4000).map(failure)))]);
    let incident = &report["incidents"][0];
    assert_eq!(reasons(&report), ["aggregated-api"]);
    assert_eq!((&incident["failed"], &incident["confidence"]), (&json!(4000), &json!("likely")));
}

#[test]
fn an_error_that_floods_a_log_is_an_incident_with_no_reason() {
    let words = "gadget.go:7] the flux capacitor is jammed";
    assert_eq!(report(each_second(0..19, words))["errors"], json!([]));
    let report = report(each_second(0..900, words));
    assert_eq!(reasons(&report), [Value::Null]);
    let errors = list(&report["errors"]);
    let figures = ["count", "example", "line"].map(|key| errors[0][key].clone());
    assert_eq!(
        (errors.len(), figures),
        (1, [json!(900), json!("the flux capacitor is jammed"), json!(1)])
    );
}

#[test]
fn routine_errors_and_warnings_open_no_incident() {
    let routine = report(each_second(0..90, "watcher.go:3] the object has been modified"));
    assert_eq!((&routine["errors"], &routine["incidents"]), (&json!([]), &json!([])));
    let warnings = report((0..90).map(|it| klog(it * 1000, "gadget.go:7] look out")).collect());
    assert_eq!((list(&warnings["errors"]).len(), &warnings["incidents"]), (1, &json!([])));
}

#[test]
fn an_incident_shows_the_errors_that_began_with_it_and_not_those_that_go_on() {
    let steady = |seconds: std::ops::Range<i64>| -> String {
        seconds.step_by(12).map(|it| error(it, "old.go:1] as ever")).collect()
    };
    let slow: String = (200..240)
        .map(|it| {
            Block::numbered(it).text()
                + &error(
                    it as i64 + 1,
                    if it % 4 == 0 { "new.go:1] jammed" } else { "a.go:1] canceled" },
                )
                + &steady(it as i64..it as i64 + i64::from(it % 12 == 0))
        })
        .collect();
    let report = report(steady(0..200) + &slow);
    let examples = Vec::from_iter(
        list(&report["incidents"][0]["errors"]).iter().map(|it| it["example"].clone()),
    );
    assert_eq!(examples, ["jammed"]);
}

#[test]
fn an_unknown_error_shows_no_credential() {
    for words in [
        "a.go:1] call failed: Authorization: Bearer abcdef0123456789hunter2",
        r#"a.go:1] failed to decode secret shop/db: unexpected value "hunter2""#,
        "a.go:1] bad TOKEN hunter2",
        "a.go:1] cannot reach https://ann:hunter2@db.example/x",
        r#"a.go:1] cannot store &Secret{Data:map[string][]byte{password: hunter2}}"#,
    ] {
        let shown =
            run_on_files(&[("api.log".into(), each_second(0..30, words))], &["report", "--json"]);
        assert_eq!(list(&shown.json()[0]["errors"]).len(), 1, "{words}");
        assert!(!shown.out.contains("hunter2"), "{}", shown.out);
    }
}

#[test]
fn apiservers_that_are_restarted_in_turn_make_no_incident() {
    let serving = "secure_serving.go:213] Serving securely on [::]:6443";
    let log = |stop: Option<i64>, pid: i64| {
        let restart = stop.map(|at| {
            klog(at, "controller.go:128] Shutting down kubernetes service endpoint reconciler")
                + &klog(at + 9000, STARTED)
                + &klog(at + 12_000, serving)
        });
        klog(pid, STARTED)
            + &klog(3000 + pid, serving)
            + &restart.unwrap_or_default()
            + &klog(400_000 + pid, "a.go:1] ok")
    };
    let with = |second| {
        reasons(&report_on(&[
            ("a.log".into(), log(Some(100_000), 1)),
            ("b.log".into(), log(second, 2)),
        ]))
    };
    assert_eq!(with(Some(160_000)), [] as [Value; 0]);
    assert_eq!(with(None), ["apiserver-restart"]);
    assert_eq!(with(Some(101_000)), ["apiserver-restart"]);
}

#[test]
fn a_webhook_that_cannot_check_a_token_is_no_fault_of_the_clients() {
    for (error, reason) in [
        ("invalid bearer token", json!("credentials")),
        ("[invalid bearer token, service account token has expired]", json!("credentials")),
        (
            r#"[invalid bearer token, Post \"https://authn/\": x509: certificate signed by unknown authority]"#,
            Value::Null,
        ),
        (
            "[invalid bearer token, an error on the server has prevented the request from succeeding]",
            Value::Null,
        ),
    ] {
        let line =
            format!(r#"authentication.go:73] "Unable to authenticate the request" err="{error}""#);
        assert_eq!(reasons(&report(each_second(0..30, &line))), [reason], "{error}");
    }
}

#[test]
fn a_burst_and_a_flood_stand_out_of_lasting_trouble_and_are_counted_once() {
    let failure = |it: usize| {
        let mut event = audit_event(it, "/api/v1/nodes/n", it as i64 * 1000, 1, 500);
        event["responseStatus"]["message"] = "the gadget is jammed".into();
        event
    };
    let burst = (0..150)
        .map(|it| audit_event(9000 + it, "/api/v1/nodes/n", 993_000 + it as i64, 7000, 200));
    let found = report_on(&[(
        "audit.log".into(),
        lines_of((0..1000).map(failure).chain(burst).chain((1001..2401).map(failure))),
    )]);
    let failed =
        Vec::from_iter(list(&found["incidents"]).iter().map(|it| it["failed"].as_u64().unwrap()));
    assert_eq!(
        (failed.len(), failed.iter().sum::<u64>(), &found["errors"][0]["count"]),
        (2, 2400, &json!(2400))
    );

    let probe = "available_controller.go:460] v1.a.example failed with: failing or missing response from https://a";
    let flood = |it| {
        if (900..1500).contains(&it) { error(it, "gadget.go:7] jammed") } else { String::new() }
    };
    let found = report((0..2400).map(|it| error(it, probe) + &flood(it)).collect());
    assert_eq!(reasons(&found).len(), 2, "{found}");
    assert_eq!(found["errors"][0]["count"], 600);
    assert!(!found["incidents"].to_string().contains("logged 600 times"));
}

#[test]
fn an_error_that_is_sparse_or_comes_in_bursts_is_only_listed() {
    let lines = |period: usize, copies: i64| -> String {
        let burst = |second: i64| {
            (0..copies)
                .map(move |it| klog(second * 1000 + it, "a.go:1] jammed").replacen('W', "E", 1))
        };
        (0..2400).step_by(period).flat_map(burst).collect()
    };
    for (log, count) in [(lines(10, 1), 240), (lines(20, 50), 6000)] {
        let report = report(log);
        assert_eq!(
            (&report["incidents"], &report["errors"][0]["count"]),
            (&json!([]), &json!(count))
        );
    }
}

fn etcd(second: i64, message: &str) -> String {
    let time = crate::support::logs::time(second * 1000, "%FT%T%.6fZ");
    lines_of([
        json!({ "level": "warn", "ts": time, "caller": "rafthttp/peer.go:1", "msg": message, "peer-id": "b", "remote-peer-id": "b" }),
    ])
}

#[test]
fn a_member_is_down_only_if_it_stays_away_longer_than_a_restart_takes() {
    let away = |time: std::ops::Range<i64>| {
        let probes: String = time
            .clone()
            .step_by(5)
            .map(|it| etcd(it + 1, "prober detected unhealthy status"))
            .collect();
        etcd(time.start, "peer became inactive") + &probes + &etcd(time.end, "peer became active")
    };
    assert_eq!(reasons(&report(away(0..60) + &away(100..160))), [] as [Value; 0]);
    assert_eq!(reasons(&report(away(0..200))), ["etcd-member-down"]);
}

#[test]
fn a_vote_for_another_leader_is_no_incident_by_itself() {
    let vote = etcd(5, "raft.node: a lost leader b at term 3")
        + &etcd(5, "raft.node: a elected leader c at term 3");
    assert_eq!(reasons(&report(vote.clone())), [] as [Value; 0]);
    assert_eq!(
        reasons(&report(etcd(5, "a is starting a new election at term 2") + &vote)),
        ["etcd-election"]
    );
}

#[test]
fn members_that_write_the_same_line_at_once_both_count() {
    let log = |name: &str| {
        (format!("kube-system_{name}_{:032}/etcd/0.log", 1), etcd(5, "peer became active"))
    };
    assert_eq!(list(&report_on(&[log("etcd-a"), log("etcd-b")])["events"]).len(), 2);
}
