//! The status is `clear` only where the logs could have shown trouble.

use std::ops::Range;

use chrono::{DateTime, TimeDelta};
use serde_json::{Value, json};

use crate::support::{Scratch, list, read_gzipped, run};

const STARTED: &str = "I1201 10:00:00.000000       1 server.go:150] Version: v1.34.3\n";

/// One quick request in each of these seconds after 10:00.
fn audit(seconds: impl Iterator<Item = i64>, stage: &str, verb: &str) -> String {
    let event = |second: i64| {
        let time = DateTime::parse_from_rfc3339("2026-12-01T10:00:00.1Z").unwrap();
        let time = (time + TimeDelta::seconds(second)).format("%FT%T%.6fZ").to_string();
        let event = json!({
            "auditID": format!("id-{second}"), "stage": stage, "verb": verb, "requestURI": "/api/v1/nodes/n",
            "responseStatus": { "code": 200 }, "requestReceivedTimestamp": time, "stageTimestamp": time,
        });
        format!("{event}\n")
    };
    seconds.map(event).collect()
}

fn reads(seconds: Range<i64>) -> String {
    audit(seconds, "ResponseComplete", "get")
}

fn line_at(clock: &str) -> String {
    format!("I1201 {clock}.000000       1 controller.go:1] ok\n")
}

/// The report, whose status the exit code of `--check` must agree with.
fn report(files: &[(&str, String)], flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    let paths: Vec<String> = files.iter().map(|(name, text)| scratch.write(name, text)).collect();
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let outcome = run(&[&["report", "--json", "--check"], &paths[..], flags].concat());
    let report = outcome.json().remove(0);
    let statuses = ["clear", "incident", "an error", "unknown"];
    assert_eq!(report["status"], statuses[outcome.code as usize], "{}", outcome.err);
    report
}

/// Each blind spot's times of day, and its first words.
fn blind_spots(report: &Value) -> Vec<String> {
    let describe = |spot: &Value| {
        let [start, end] =
            ["start", "end"].map(|key| spot[key].as_str().map_or("", |it| &it[11..19]));
        format!("{start} {end} {}", &spot["why"].as_str().unwrap()[..17])
    };
    list(&report["blind_spots"]).iter().map(describe).collect()
}

#[test]
fn a_log_of_all_requests_vouches_for_its_own_time_and_no_other() {
    let healthy = [("audit.log", reads(0..600))];
    assert_eq!(report(&healthy, &[])["status"], "clear");
    assert_eq!(report(&healthy, &["--since", "10:02", "--until", "10:05"])["status"], "clear");
    let beyond = report(&healthy, &["--since", "10:09", "--until", "10:30"]);
    assert_eq!(blind_spots(&beyond), ["10:10:00 10:30:00 It has no request"]);
    assert_eq!(report(&healthy, &["--since", "2026-12-01 15:00"])["status"], "unknown");
}

#[test]
fn a_silence_counts_by_how_busy_the_log_is() {
    let status = |text| report(&[("audit.log", text)], &[])["status"].clone();
    let idle = |period: i64| audit((0..60).map(|index| index * period), "ResponseComplete", "get");
    assert_eq!([13, 14].map(|period| status(idle(period))), ["clear", "unknown"]);
    // Ten in each second, with ids of their own.
    let busy = |seconds: Range<i64>| -> String {
        let copy = |second, copy| reads(second..second + 1).replace("id-", &format!("{copy}-"));
        seconds.flat_map(|second| (0..10).map(move |it| copy(second, it))).collect()
    };
    assert_eq!([32, 33].map(|end| status(busy(0..30) + &busy(end..60))), ["clear", "unknown"]);
}

#[test]
fn each_way_to_be_blind_is_named() {
    let server = |clock| STARTED.to_owned() + &line_at(clock);
    let refused = audit([30; 5].into_iter(), "ResponseStarted", "get").replace(":200", ":401");
    let cases = [
        (
            vec![("a", reads(0..30) + &refused + &reads(30..60))],
            "10:00:22 10:00:39 Many requests wer",
        ),
        (vec![("a", reads(0..60) + &reads(540..600))], "10:01:00 10:09:00 It has no request"),
        (
            vec![("a", reads(0..600)), ("b", reads(540..600).replace("id-", "b-"))],
            "10:00:00 10:09:00 It has no request",
        ),
        (
            vec![("a", audit(0..60, "ResponseComplete", "update"))],
            "10:00:00 10:01:00 It has no get and",
        ),
        (vec![("a", server("10:05:00"))], "10:00:00 10:05:00 From Kubernetes 1"),
        (
            vec![
                ("a", reads(0..60)),
                ("b", server("10:00:50")),
                ("c", server("10:00:51").replace(".000000", ".000001")),
            ],
            "10:00:00 10:01:00 There are 2 apise",
        ),
        (
            vec![("a", reads(0..60) + "{\"auditID\":\"cut\"}\n")],
            "10:00:00 10:01:00 1 audit event cou",
        ),
        (vec![("a", "ssh 22/tcp\n".into())], "  The input holds n"),
    ];
    for (files, expected) in cases {
        let report = report(&files, &[]);
        assert_eq!(blind_spots(&report), [expected]);
        assert_eq!(report["status"], "unknown", "{expected}");
    }
}

#[test]
fn an_upgrade_that_turns_blocks_off_is_no_speed_up() {
    let upgrade = STARTED.replace("10:00:00", "11:00:00") + &line_at("12:00:00");
    let log = [("api.log", STARTED.replace("1.34.3", "1.30.3") + &upgrade)];
    let spots = ["10:00:00 11:00:00 Its log shows the", "11:00:00 12:00:00 From Kubernetes 1"];
    assert_eq!(blind_spots(&report(&log, &[])), spots);
    let visibility = |flags: [&str; 2]| report(&log, &flags)["visibility"].clone();
    assert_eq!([["--until", "10:30"], ["--since", "11:30"]].map(visibility), ["blocks", "none"]);
}

#[test]
fn a_restart_is_not_clear_by_the_audit_log_alone() {
    let log =
        [("audit.log", read_gzipped("tests/fixtures/incidents/1.34.3-etcd3.6/audit.jsonl.gz"))];
    let restart = report(&log, &["--since", "13:29:13", "--until", "13:29:15"]);
    assert!(blind_spots(&restart).iter().any(|it| it.ends_with("Health checks fai")), "{restart}");
    let quiet = "tests/fixtures/incidents/1.34.3-etcd3.6-quiet/audit.jsonl.gz";
    assert_eq!(report(&[("audit.log", read_gzipped(quiet))], &[])["status"], "clear");
}

#[test]
fn requests_whose_ends_are_missing_are_a_blind_spot() {
    let hung = audit(100..110, "RequestReceived", "update").replace("id-", "hung-");
    let report = report(&[("audit.log", reads(0..100) + &hung + &reads(100..400))], &[]);
    assert_eq!(blind_spots(&report), ["10:01:39 10:01:50 Requests were rec"]);
}

#[test]
fn an_incident_that_a_filter_leaves_out_is_not_clear() {
    let failures =
        audit(30..34, "ResponseComplete", "update").replace(":200", ":500").replace("id-", "bad-");
    let log = [("audit.log", reads(0..30) + &failures + &reads(30..90))];
    assert_eq!(report(&log, &[])["status"], "incident");
    assert_eq!(
        blind_spots(&report(&log, &["--server", "typo"])),
        ["10:00:30 10:00:33 There was an inci"]
    );
    assert_eq!(report(&log, &["--server", "typo", "--since", "10:01"])["status"], "clear");
}

#[test]
fn a_log_that_steps_back_may_be_two_and_two_that_meet_are_one() {
    let joined =
        reads(0..400) + &reads(250..600).replace("id-", "b-").replace(".100000", ".200000");
    assert_eq!(
        blind_spots(&report(&[("a", joined)], &[])),
        ["10:04:11 10:06:40 Time steps back i"]
    );
    assert_eq!(report(&[("a", reads(0..400) + &reads(250..600))], &[])["status"], "clear");
    let hourly =
        |server: &str, hour: i64| reads(hour * 300..hour * 300 + 300).replace("id-", server);
    let files = [
        ("h0-a", hourly("a", 0)),
        ("h0-b", hourly("b", 0)),
        ("h1-a", hourly("a", 1)),
        ("h1-b", hourly("b", 1)),
    ];
    let report = report(&files, &[]);
    assert_eq!((&report["status"], list(&report["sources"]).len()), (&json!("clear"), 2));
}
