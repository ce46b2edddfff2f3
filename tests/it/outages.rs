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
