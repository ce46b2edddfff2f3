//! Scores the report on outages that were injected under real controllers.
//! `cargo test --test it outages:: -- --nocapture` prints the figures.

use serde_json::Value;

use crate::support::truth::{overlap, read_json};
use crate::support::{list, run};

/// How many windows have all of their causes named. No incident may have a reason that is false.
fn named_windows(logs: &str) -> usize {
    let mut right = 0;
    for truth in glob::glob("tests/fixtures/outages/*/incidents.json").unwrap().map(Result::unwrap)
    {
        let pattern = truth.with_file_name(logs);
        let report = run(&["report", "--json", pattern.to_str().unwrap()]).json().remove(0);
        for window in list(&read_json(truth)) {
            let found = Vec::from_iter(
                list(&report["incidents"])
                    .iter()
                    .filter(|it| overlap(it, window) >= 0 && !it["reason"].is_null()),
            );
            for reason in found.iter().map(|it| &it["reason"]) {
                let is_true = list(&window["reasons"]).contains(reason)
                    || list(&window["symptoms"]).contains(reason);
                assert!(is_true, "{reason} for {window}");
            }
            let parts = if window["parts"].is_null() {
                std::slice::from_ref(window)
            } else {
                list(&window["parts"])
            };
            let is_named = |part: &Value| found.iter().any(|incident| names(incident, part));
            right +=
                usize::from(!list(&window["reasons"]).is_empty() && parts.iter().all(is_named));
        }
    }
    println!("{logs}: {right} right");
    right
}

fn names(incident: &Value, cause: &Value) -> bool {
    let subject = incident["subject"].as_str().unwrap_or_default();
    list(&cause["reasons"]).contains(&incident["reason"])
        && subject.contains(cause["subject"].as_str().unwrap())
}

#[test]
fn with_all_logs() {
    assert!(named_windows("[aek]*.gz") >= 17);
}

#[test]
fn with_the_apiservers_logs_and_the_audit_log() {
    assert!(named_windows("a*.gz") >= 14);
}

fn incidents_of(capture: &str) -> Vec<Value> {
    let logs = format!("tests/fixtures/outages/1.38.0-{capture}/*.gz");
    list(&run(&["report", "--json", &logs]).json()[0]["incidents"]).to_vec()
}

fn with_reason<'a>(incidents: &'a [Value], reason: &str) -> Vec<&'a Value> {
    let found = Vec::from_iter(incidents.iter().filter(|it| it["reason"] == reason));
    assert!(!found.is_empty(), "there is no {reason}");
    found
}

#[test]
fn a_member_that_finds_its_leader_again_has_held_no_election() {
    for cut_off in with_reason(&incidents_of("storage"), "etcd-peers") {
        assert!(!cut_off["effects"].to_string().contains("election"), "{cut_off}");
    }
}

#[test]
fn the_evidence_shows_what_the_words_say() {
    let incidents = incidents_of("extensions");
    let refused =
        incidents.iter().filter(|it| it["why"].to_string().contains("connection refused"));
    assert!(refused.clone().count() > 1);
    for incident in refused {
        assert!(incident["evidence"].to_string().contains("connection refused"), "{incident}");
    }
    let credentials = Value::from_iter(with_reason(&incidents, "credentials").into_iter().cloned());
    for words in ["does not match claim", "is after 2027-01-02T15:18:15Z", "219 requests got a 401"]
    {
        assert!(credentials.to_string().contains(words), "{words}: {credentials}");
    }
    for throttled in with_reason(&incidents, "flow-control") {
        assert!(
            throttled["evidence"][0]["message"].to_string().contains(" status="),
            "{throttled}"
        );
    }
}

#[test]
fn the_next_step_fits_what_was_given_and_what_was_found() {
    let asks_for_a_member = |it: &Value| it["why"].to_string().contains("every etcd member");
    assert!(!incidents_of("extensions").iter().any(asks_for_a_member));
    let floods = incidents_of("load");
    let of_writes = floods.iter().find(|it| it["subject"] == "dns-syncer").unwrap();
    assert!(!of_writes["advice"].to_string().contains("lists"), "{of_writes}");
}
