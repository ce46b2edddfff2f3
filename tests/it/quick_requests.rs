//! `search` among the requests that are no traces.

use serde_json::Value;

use crate::support::logs::{PlainEvent, audit_id, httplog};
use crate::support::{Scratch, run, run_on};

fn ids(found: &[Value]) -> Vec<&str> {
    found.iter().map(|it| it["audit_id"].as_str().unwrap()).collect()
}

fn a_minute_with_a_deletion() -> String {
    let mut events = Vec::from_iter((0..60).map(PlainEvent::numbered));
    let (maps, account) =
        ("/api/v1/namespaces/shop/configmaps", "system:serviceaccount:ops:cleaner");
    (events[30].uri, events[30].verb) = (format!("{maps}/app-config"), "delete");
    events[30].user = account.into();
    (events[20].uri, events[20].verb, events[20].name) = (maps.into(), "create", "app-config");
    (events[40].status, events[40].stage) = (401, "ResponseStarted");
    (events[50].verb, events[50].length) = ("watch", 45_000);
    events.iter().map(PlainEvent::text).collect()
}

#[test]
fn any_request_is_found_by_its_object_its_user_or_its_status() {
    let log = a_minute_with_a_deletion();
    for (flags, expected) in [
        ("--name shop/app-config --verb delete", &[30][..]),
        ("--name app-config --sort time", &[20, 30]),
        ("--resource cm --sort time", &[20, 30]),
        ("--resource ConfigMap --verb create --client 10.0.0.7", &[20]),
        ("--user cleaner", &[30]),
        ("--user ops/cleaner", &[30]),
        ("--status 401", &[40]),
        ("--verb watch", &[50]),
        ("--since 10:00:29 --until 10:00:31 --sort time", &[50, 29, 30]),
        ("--user cleaner --cause unknown", &[]),
    ] {
        let args = Vec::from_iter(["search", "--json"].into_iter().chain(flags.split(' ')));
        let expected = Vec::from_iter(expected.iter().map(|&number| audit_id(number)));
        assert_eq!(ids(&run_on(&log, &args).json()), expected, "{flags}");
    }
}

#[test]
fn in_the_order_of_time_each_has_its_object_and_its_whole_user() {
    let found = run_on(a_minute_with_a_deletion(), &["search", "--verb=delete", "--sort=time"]);
    let expected = "2026-01-02 10:00:30.497Z     3 ms 200  Delete configmaps shop/app-config  \
                    system:serviceaccount:ops:cleaner (client)";
    assert_eq!(found.out, format!("{expected}  {}\n", audit_id(30)));
}

#[test]
fn a_search_that_finds_nothing_says_what_it_looked_through() {
    let words = "No request matches --name gone. Searched 60 requests in logs that run from 2026-01-02 10:00:00";
    run_on(a_minute_with_a_deletion(), &["search", "--name", "gone"]).expect(1, &[words]);
    run(&["search", "examples/kube-apiserver.log", "--name", "gone"])
        .expect(1, &["Searched 136 traces", "under 500 ms is only in the audit log"]);
}

#[test]
fn a_request_in_two_logs_is_found_once_and_with_its_user() {
    let (events, scratch) = (Vec::from_iter((0..5).map(PlainEvent::numbered)), Scratch::new());
    let lines = scratch.write("api.log", String::from_iter(events.iter().map(httplog)));
    let audit = scratch.write("audit.log", String::from_iter(events.iter().map(PlainEvent::text)));
    let found = run(&["search", &lines, &audit, "--json"]).json();
    assert!(
        found.len() == 5 && found.iter().all(|it| it["user"] == "ann" && it["trace_id"].is_null())
    );
    assert_eq!(run(&["search", &lines, "--json"]).json().len(), 5);
}

/// More than are held at once, of random lengths, and a little out of order.
#[test]
fn the_slowest_and_the_order_of_time_are_those_of_a_plain_sort() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut events = Vec::from_iter((0..4000).map(|number| {
        let length = if number % 500 == 0 { 450 } else { random.i64(1..90) };
        PlainEvent::numbered(number).ending(number as i64 * 400 + random.i64(0..900), length)
    }));
    let log = String::from_iter(events.iter().map(PlainEvent::text));
    let search = |flags: &[&str]| run_on(&log, &[&["search", "--json"], flags].concat());
    let lengths = |found: Vec<Value>| {
        Vec::from_iter(found.iter().map(|it| it["duration_ms"].as_f64().unwrap() as i64))
    };

    events.sort_by_key(|event| -event.length);
    let slowest = search(&[]).expect(0, &["the slowest 20 of 4,000 matches"]);
    assert_eq!(lengths(slowest.json()), Vec::from_iter(events[..20].iter().map(|it| it.length)));
    let in_range = events.iter().filter(|it| it.end >= 600_000 && it.end - it.length <= 605_000);
    let of_the_range = search(&["--since", "10:10", "--until", "10:10:05", "--slowest", "5"]);
    assert_eq!(lengths(of_the_range.json()), Vec::from_iter(in_range.take(5).map(|it| it.length)));

    let found = search(&["--sort", "time"]).json();
    let start =
        |it: &Value| chrono::DateTime::parse_from_rfc3339(it["start"].as_str().unwrap()).unwrap();
    assert!(found.len() == 4000 && found.is_sorted_by_key(start));
}
