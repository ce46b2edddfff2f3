//! `top`, against a plain count of the same events.

use std::collections::BTreeMap;

use chrono::DateTime;
use serde_json::{Value, json};

use crate::support::logs::{PlainEvent, audit_id, httplog};
use crate::support::{Scratch, captures, json_lines, list, read_gzipped, run, run_on};

fn top(log: &str, flags: &[&str]) -> Vec<Value> {
    run_on(log, &[&["top", "--json", "--rows", "all"], flags].concat()).expect(0, &[]).json()
}

fn millis(event: &Value) -> f64 {
    let time = |key: &str| DateTime::parse_from_rfc3339(event[key].as_str().unwrap()).unwrap();
    (time("stageTimestamp") - time("requestReceivedTimestamp")).as_seconds_f64() * 1000.0
}

#[test]
fn it_agrees_with_a_plain_count_on_every_capture() {
    let mut compared = 0;
    for path in captures().iter().flat_map(|it| glob::glob(&format!("{it}/*audit*.gz")).unwrap()) {
        let path = path.unwrap();
        let mut expected: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for line in read_gzipped(&path).lines() {
            // A kill may cut the last line.
            let Ok(event) = serde_json::from_str::<Value>(line) else { continue };
            let (status, stage) = (&event["responseStatus"]["code"], &event["stage"]);
            if stage == "ResponseComplete" || stage == "Panic" || status == 401 {
                let client = event["userAgent"].as_str().and_then(|it| it.split(['/', ' ']).next());
                let resource = &event["objectRef"]["resource"];
                let row =
                    json!([client, event["verb"], resource, event["user"]["username"], status]);
                expected.entry(row.to_string()).or_default().push(event);
            }
        }
        let by = ["client", "verb", "resource", "user", "status"];
        let rows =
            run(&["top", path.to_str().unwrap(), "--json", "--rows=all", "--by", &by.join(",")]);
        let rows = rows.expect(0, &[]).json();
        assert_eq!(rows.len(), expected.len(), "{path:?}");
        for row in rows {
            let events = &expected[&json!(by.map(|key| &row[key])).to_string()];
            let is_watch = row["verb"] == "watch";
            let count = |wanted: bool| if wanted { events.len() } else { 0 };
            let has_failed = row["status"] == 429 || row["status"].as_u64() >= Some(500);
            let counts = [!is_watch, is_watch, row["verb"] == "list", has_failed && !is_watch];
            let found = ["requests", "watches", "lists", "failed"].map(|key| &row[key]);
            assert_eq!(json!(found), json!(counts.map(count)), "{path:?} {row}");

            let is_stream = |it: &&Value| is_watch || it["objectRef"]["subresource"] == "log";
            let mut lengths = Vec::from_iter(events.iter().filter(|it| !is_stream(it)).map(millis));
            lengths.sort_by(f64::total_cmp);
            let total = row["total_ms"].as_f64().unwrap();
            assert!((total - lengths.iter().sum::<f64>()).abs() < 0.001, "{path:?} {row}");
            for (key, percent) in [("p50_ms", 50), ("p99_ms", 99)] {
                let exact = lengths.get((lengths.len() * percent).div_ceil(100).wrapping_sub(1));
                let error = row[key].as_f64().zip(exact).map(|(found, exact)| found / exact - 1.0);
                assert!(error.map_or(exact.is_none(), |it| it.abs() < 0.008), "{path:?} {row}");
            }
        }
        compared += 1;
    }
    assert!(compared >= 20, "{compared}");
}

#[test]
fn a_request_counts_once_however_many_logs_have_it() {
    let event = |number: usize| PlainEvent::numbered(number).ending(number as i64 * 250, 3);
    let audit: String = (0..40).map(|number| event(number).text()).collect();
    // Its policy leaves the last five out of the audit log. The two clocks are a little apart.
    let lines: String =
        (0..45).map(|it| httplog(&event(it).ending(it as i64 * 250 - 2, 3))).collect();
    let scratch = Scratch::new();
    scratch.write("logs/audit.log", audit.repeat(2));
    scratch.write("logs/copy/audit.log", &audit);
    scratch.write("logs/kube-apiserver.log", &lines);
    let rows = run(&["top", &scratch.path("logs"), "--json", "--by", "user"]).json();
    let counts = Vec::from_iter(rows.iter().map(|row| json!([row["user"], row["requests"]])));
    assert_eq!(counts, [json!(["ann", 40]), json!([null, 5])]);
    assert_eq!(top(&lines, &[])[0]["requests"], 45);
}

#[test]
fn it_takes_the_usual_filters() {
    let folder = "tests/fixtures/incidents/1.34.3-v2-etcd3.6";
    let count = |command: &[&str], filter: &str, weight: fn(&Value) -> u64| -> u64 {
        let flags = Vec::from_iter(filter.split(' '));
        run(&[command, &[folder, "--json"], &flags].concat()).json().iter().map(weight).sum()
    };
    for filter in [
        "--verb list --resource secret",
        "--status 5xx",
        "--user deployer --namespace payments",
        "--min-duration 50ms --since 13:31 --until 13:31:20",
        "--client 127.0.0.1 --name shop/settings --until 13:30:30",
        "--cause webhook",
        "--webhook inject.lab.example",
    ] {
        let in_top = count(&["top", "--rows=all"], filter, |row| {
            row["requests"].as_u64().unwrap() + row["watches"].as_u64().unwrap()
        });
        let found = count(&["search", "--sort=time"], filter, |it| it["status"].is_u64().into());
        assert!(in_top > 0 && in_top == found, "{filter}: {in_top} and {found}");
    }
}

#[test]
fn an_incidents_load_is_what_top_counts_in_its_seconds() {
    let mut events =
        Vec::from_iter((0..600).map(|it| PlainEvent::numbered(it).ending(it as i64 * 100 + 50, 3)));
    events.extend((0..14).map(|it| PlainEvent {
        status: 500,
        ..PlainEvent::numbered(1000 + it).ending(31_100 + it as i64 * 50, 900)
    }));
    let log: String = events.iter().map(PlainEvent::text).collect();
    let incident = &run_on(&log, &["report", "--json"]).json()[0]["incidents"][0];
    let row = &top(&log, &["--since", "10:00:30", "--until", "10:00:32"])[0];
    assert_eq!(json!([row["requests"], row["failed"]]), json!([34, 14]));
    assert_eq!(incident["load"][0]["during"]["total_ms"], row["total_ms"]);
    assert_eq!(incident["all_requests"], 34);
    assert!(
        list(&incident["effects"]).contains(&"14 of 34 requests failed, and 14 were slow".into())
    );

    let filtered = run_on(&log, &["report", "--json", "--audit-id", &audit_id(1000)]).json();
    assert!(filtered[0]["incidents"][0]["all_requests"].is_null());
}

#[test]
fn a_split_ranks_by_the_change_of_rate_and_leaves_holes_out() {
    const DAY: i64 = 86_400_000;
    let mut log = String::new();
    // Ten minutes on one day, and two on the next.
    for (number, second) in (0..600).chain(86_400..86_520).enumerate() {
        let (at, is_after) = (second * 1000 + 500, second * 1000 >= DAY);
        let event = |agent, place, length| {
            PlainEvent { agent, ..PlainEvent::numbered(number * 2 + place).ending(at, length) }
                .text()
        };
        log += &(event("steady/1", 0, 90) + &event("changed/1", 1, if is_after { 30 } else { 10 }));
    }
    let rows = top(&log, &["--split", "2026-01-02 22:00", "--by", "client"]);
    let figures = |side: &Value| json!([side["requests"], side["total_ms"], side["minutes"]]);
    assert_eq!(json!([rows[0]["client"], rows[0]["requests"]]), json!(["changed", 720]));
    assert_eq!(figures(&rows[0]["before"]), json!([600, 6000.0, 10.0]));
    assert_eq!(figures(&rows[0]["after"]), json!([120, 3600.0, 2.0]));

    let text = run_on(&log, &["top", "--split", "2026-01-02 22:00"]).expect(0, &["a blind spot"]);
    assert!(text.out.contains("600 ms → 1.8 s"), "{}", text.out);
    run_on(&log, &["top", "--split", "2025-01-01 00:00"]).expect(2, &["nothing to compare"]);
}

#[test]
fn a_request_is_on_the_side_on_which_it_was_received() {
    let events = [(500, 3), (2500, 900), (3500, 3)].into_iter().enumerate();
    let log: String = events
        .map(|(it, (end, length))| PlainEvent::numbered(it).ending(end, length).text())
        .collect();
    let row = &top(&log, &["--split", "10:00:02"])[0];
    assert_eq!(json!([row["before"]["requests"], row["after"]["requests"]]), json!([2, 1]));
}

#[test]
fn it_points_out_a_habit_and_not_what_is_usual() {
    let habits = |verb, query: &str, status, length, count| {
        let event = |number| PlainEvent {
            uri: format!("/api/v1/pods{query}"),
            verb,
            status,
            ..PlainEvent::numbered(number).ending(number as i64 * 1000, length)
        };
        let log: String = (0..count).map(|number| event(number).text()).collect();
        let out = run_on(log, &["top"]).expect(0, &[]).out;
        let titles = out.split("\n\n").skip(2).map(|part| part.lines().next().unwrap().to_owned());
        let titles = Vec::from_iter(titles).join("; ");
        assert!(titles.is_empty() || out.contains(&format!("{count}  pods, by client, as ann")));
        titles
    };
    for (verb, query, status, length, count, expected) in [
        ("list", "", 200, 5, 10, "Lists with no limit; Lists that bypass the cache"),
        ("list", "", 200, 5, 9, ""),
        ("list", "?resourceVersion=0", 200, 5, 10, "Lists with no limit"),
        ("list", "?limit=500", 200, 5, 10, "Lists that bypass the cache"),
        ("list", r"?limit=500\u0026resourceVersion=0", 200, 5, 50, ""),
        ("list", r"?continue=abc\u0026limit=500", 200, 5, 50, ""),
        ("list", "?fieldSelector=metadata.name%3Dweb", 200, 5, 50, ""),
        ("watch", "?watch=true", 200, 2000, 10, "Watches that restart often"),
        ("watch", "?watch=true", 200, 400_000, 50, ""),
        ("list", "", 403, 5, 20, "Repeated 403 Forbidden"),
        ("get", "/web", 404, 5, 20, "Repeated 404 Not Found"),
        ("update", "/web", 409, 5, 20, "Repeated 409 Conflict"),
        ("update", "/web", 409, 5, 19, ""),
    ] {
        assert_eq!(habits(verb, query, status, length, count), expected, "{verb} {query} {count}");
    }
}

#[test]
fn it_says_what_it_needs_and_what_it_cannot_see() {
    run(&["top", "examples/kube-apiserver.log"]).expect(1, &["these inputs have neither"]);
    let write = |number| PlainEvent { verb: "update", ..PlainEvent::numbered(number) }.text();
    let log: String = (0..30).map(write).collect();
    run_on(&log, &["top"]).expect(0, &["logs only writes"]);
    run_on(&log, &["top", "--verb", "list"]).expect(1, &["Searched 30 requests"]);
    let of_blocks =
        crate::support::run(&["top", crate::support::EXAMPLE]).expect(1, &["have neither"]);
    assert!(!of_blocks.err.contains("block found"), "{}", of_blocks.err);
}

#[test]
fn names_stay_text() {
    let log = PlainEvent { agent: r"a\u001b[2J\u202e/1", ..PlainEvent::numbered(0) }.text();
    let out = run_on(&log, &["top"]).out;
    assert!(out.contains(r"a\u{1b}[2J\u{202e}") && !out.contains(['\x1b', '\u{202e}']), "{out}");
    let json = run_on(&log, &["top", "--json"]).out;
    assert_eq!(json_lines(&json)[0]["client"], "a\x1b[2J\u{202e}");
}

#[test]
fn each_of_fifty_thousand_users_has_its_row() {
    let event = |number: usize| PlainEvent {
        user: format!("system:node:n{}", number % 50_000),
        ..PlainEvent::numbered(number).ending(number as i64, 3)
    };
    let rows = top(&String::from_iter((0..60_000).map(|it| event(it).text())), &["--by", "user"]);
    let twice = rows.iter().filter(|row| row["requests"] == 2).count();
    assert_eq!((rows.len(), twice), (50_000, 10_000));
}
