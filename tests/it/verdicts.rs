//! The cases in `tests/fixtures/verdicts`, whose README gives their keys.

use std::path::Path;

use chrono::DateTime;
use regex::Regex;
use serde_json::Value;

use crate::support::{list, run};

const KEYS: [&str; 12] = [
    "about",
    "inputs",
    "cause",
    "risk",
    "requests",
    "servers",
    "unexplained_at_most",
    "says",
    "never_says",
    "incidents",
    "status",
    "never_reasons",
];
const RISKS: [&str; 5] = ["none", "unknown", "possible", "at-risk", "lost"];

#[test]
fn causes_and_leases_are_right() {
    check_all("cause", 22);
}

#[test]
fn reasons_are_right() {
    check_all("why", 7);
}

#[test]
fn what_the_newest_versions_write_is_read() {
    check_all("versions", 7);
}

#[test]
fn outages_are_explained() {
    check_all("outages", 15);
}

fn check_all(folder: &str, at_least: usize) {
    let cases = glob::glob(&format!("tests/fixtures/verdicts/{folder}/*.expect.json")).unwrap();
    assert!(cases.map(|path| check(&path.unwrap())).count() >= at_least);
}

fn check(path: &Path) {
    let case: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let input = |name: &Value| path.with_file_name(name.as_str().unwrap()).display().to_string();
    let inputs: Vec<String> = list(&case["inputs"]).iter().map(input).collect();
    let args: Vec<&str> = ["report"].into_iter().chain(inputs.iter().map(String::as_str)).collect();
    let report = run(&[&args[..], &["--json"]].concat()).json().remove(0);
    let shown = run(&args);
    assert!(shown.code <= 1, "{}", shown.err);
    let text = (shown.out + &shown.err).split_whitespace().collect::<Vec<_>>().join(" ");
    let name = path.display();
    let unknown_key = case.as_object().unwrap().keys().find(|key| !KEYS.contains(&key.as_str()));
    assert_eq!(unknown_key, None, "{name}");

    let risks = list(&report["leases"]).iter().map(|lease| &lease["risk"]);
    let worst_risk = risks.max_by_key(|&risk| RISKS.iter().position(|known| risk == known));
    for (key, found) in [
        ("cause", &report["causes"][0]["cause"]),
        ("risk", worst_risk.unwrap_or(&Value::Null)),
        ("status", &report["status"]),
        ("requests", &report["requests"]),
        ("servers", &list(&report["servers"]).len().into()),
    ] {
        assert!(allows(&case[key], found), "{name}: {key} is {found}");
    }
    let time = |wanted: fn(&&Value) -> bool| -> f64 {
        list(&report["causes"])
            .iter()
            .filter(wanted)
            .map(|it| it["total_ms"].as_f64().unwrap())
            .sum()
    };
    let most_unexplained = case["unexplained_at_most"].as_f64().unwrap_or(1.0) * time(|_| true);
    assert!(time(|row| row["cause"] == "unknown") <= most_unexplained, "{name}: unexplained time");
    for (key, is_wanted) in [("says", true), ("never_says", false)] {
        for pattern in list(&case[key]) {
            let is_said = Regex::new(pattern.as_str().unwrap()).unwrap().is_match(&text);
            assert_eq!(is_said, is_wanted, "{name}: {pattern} in {text}");
        }
    }
    for incident in list(&report["incidents"]) {
        assert!(!list(&case["never_reasons"]).contains(&incident["reason"]), "{name}: {incident}");
    }
    for wanted in list(&case["incidents"]) {
        let is_met = list(&report["incidents"]).iter().any(|incident| meets(incident, wanted));
        assert!(is_met, "{name}: no incident like {wanted}");
    }
}

fn allows(expected: &Value, found: &Value) -> bool {
    expected.is_null() || expected == found || list(expected).contains(found)
}

fn meets(incident: &Value, wanted: &Value) -> bool {
    let time = |text: &Value| DateTime::parse_from_rfc3339(text.as_str()?).ok();
    let words = |text: &Value| text.as_str().unwrap_or_default().to_owned();
    let range = time(&incident["start"]).unwrap()..=time(&incident["end"]).unwrap();
    time(&wanted["at"]).is_none_or(|at| range.contains(&at))
        && allows(&wanted["reason"], &incident["reason"])
        && words(&incident["subject"]).contains(&words(&wanted["subject"]))
        && allows(&wanted["servers"], &list(&incident["servers"]).len().into())
}
