//! Requests that an audit log shows to have been received, and never to have ended.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::logs::{audit_event, audit_id, lines_of};
use crate::support::truth::{report_on, run_on_files};

/// Ten requests a second, of which those in `ending` end after `length` milliseconds.
fn events(requests: Range<usize>, ending: impl Fn(usize) -> bool, length: i64) -> Vec<Value> {
    let mut events = Vec::new();
    for number in requests {
        let event =
            |length| audit_event(number, "/api/v1/nodes/n", number as i64 * 100, length, 200);
        let mut receipt = event(0);
        receipt["stage"] = "RequestReceived".into();
        receipt.as_object_mut().unwrap().remove("responseStatus");
        events.push(receipt);
        events.extend(ending(number).then(|| event(length)));
    }
    events.sort_by_key(|event| event["stageTimestamp"].to_string());
    events
}

fn audit_log(events: Vec<Value>) -> [(String, String); 1] {
    [("audit.log".into(), lines_of(events))]
}

#[test]
fn a_server_that_stops_answering_is_an_incident_and_search_finds_its_requests() {
    let log = audit_log(events(0..600, |number| number < 300, 4));
    let incident = &report_on(&log)["incidents"][0];
    assert_eq!(incident["headline"], "295 requests were received, and never finished");
    assert_eq!(
        (&incident["start"], &incident["unfinished"]),
        (&json!("2026-01-02T10:00:30Z"), &json!(295))
    );

    let found =
        run_on_files(&log, &["search", "--json", "--audit-id", &audit_id(400)]).json().remove(0);
    assert_eq!((&found["unfinished"], &found["duration_ms"]), (&json!(true), &json!(19_900.0)));
    assert!(
        run_on_files(&log, &["search"]).out.contains(&format!("{}  unfinished", audit_id(300)))
    );
}

#[test]
fn a_request_that_did_end_is_never_unfinished() {
    let (whole, slow) = (events(0..900, |_| true, 4), events(0..900, |_| true, 40_000));
    let newest_first = whole.iter().rev().cloned().collect();
    for events in [whole, newest_first, slow] {
        assert_eq!(report_on(&audit_log(events))["unfinished"], 0);
    }
}

#[test]
fn a_lost_event_the_end_of_a_log_and_a_log_of_receipts_alone_show_no_hang() {
    let lost = events(0..900, |number| !(5..9).contains(&number), 4);
    let cut_off = events(0..900, |number| number < 896, 4);
    for events in [lost.clone(), cut_off, events(0..900, |_| false, 0)] {
        let report = report_on(&audit_log(events));
        assert_eq!((&report["unfinished"], &report["incidents"]), (&json!(0), &json!([])));
    }
    let found = run_on_files(&audit_log(lost), &["search", "--audit-id", &audit_id(5)]);
    assert!(found.expect(0, &[]).out.contains("never finished"));
}
