//! Scores the report's reasons against root causes that were injected into real control planes.
//! `cargo test --test it reasons:: -- --nocapture` prints the figures in `docs/report.md`.

use std::collections::HashMap;
use std::path::Path;

use chrono::TimeDelta;
use serde_json::Value;

use crate::support::truth::{FIXTURES, overlap, read_json, reason_for, with_instants_moved};
use crate::support::{Scratch, list, read_gzipped, run};

/// Captures of other layouts and of two causes at once. They are counted apart.
const HARDER: [&str; 4] = ["two-causes", "slow-follower", "local-members", "quiet"];

#[derive(Debug, Default)]
struct Score {
    right: usize,
    /// No reason, or one that is true but not the first cause.
    silent: usize,
    wrong: Vec<String>,
}

fn logs(capture: &Path, others: &[&str]) -> Vec<String> {
    let starts = ["apiserver"].iter().chain(others);
    let paths =
        starts.flat_map(|start| glob::glob(&format!("{}/{start}*", capture.display())).unwrap());
    paths.map(|path| path.unwrap().display().to_string()).collect()
}

fn report(logs: &[String]) -> Value {
    let args: Vec<&str> =
        ["report", "--json"].into_iter().chain(logs.iter().map(|it| &**it)).collect();
    run(&args).json().remove(0)
}

impl Score {
    fn add(&mut self, capture: &Path, found: &[Value]) {
        let windows = read_json(capture.join("incidents.json"));
        let labelled = read_json(capture.join("meta.json"));
        for window in list(&windows) {
            let near = found.iter().filter(|incident| overlap(incident, window) >= 0);
            self.judge(
                near.max_by_key(|it| overlap(it, window)).unwrap_or(&Value::Null),
                window,
                &labelled["member_ids"],
            );
        }
        let is_made_up = |incident: &&Value| {
            overlap(incident, &labelled) > 0
                && list(&windows).iter().all(|it| overlap(incident, it) < 0)
        };
        self.wrong.extend(found.iter().filter(is_made_up).map(Value::to_string));
    }

    fn judge(&mut self, incident: &Value, window: &Value, member_ids: &Value) {
        let (reason, subject) = (&incident["reason"], incident["subject"].as_str());
        let mut causes = [window].into_iter().chain(list(&window["also"]));
        let is_shallow = *reason == "etcd-election" && window["new_terms"] != 0;
        let words = |key: &str, of: &Value| of[key].as_str().map(String::from);
        match causes.find(|injected| *reason == reason_for(injected)) {
            Some(injected) => {
                let culprit =
                    words("culprit", injected).map(|it| it.split('/').next().unwrap().into());
                let members = words("member", injected).filter(|it| it != "all");
                let named: String = culprit.clone().or(members).unwrap_or_default();
                // A member with no log is named by its id.
                let with_names = |subject: &str| {
                    let ids = member_ids.as_object().into_iter().flatten();
                    ids.fold(subject.to_owned(), |it, (name, id)| {
                        it.replace(id.as_str().unwrap(), name)
                    })
                };
                match subject {
                    None if culprit.is_some() => self.silent += 1,
                    Some(subject)
                        if !named.split(',').all(|name| with_names(subject).contains(name)) =>
                    {
                        self.wrong.push(format!("{subject} for {window}"));
                    }
                    _ => self.right += 1,
                }
            }
            None if reason.is_null() || is_shallow => self.silent += 1,
            None => self.wrong.push(format!("{reason} for {window}")),
        }
    }
}

/// The least that must be right is given for the plain captures, and then for the harder ones.
fn check(others: &[&str], least_right: [usize; 2]) {
    let mut scores = [Score::default(), Score::default()];
    for truth in glob::glob(&format!("{FIXTURES}/*/incidents.json")).unwrap() {
        let capture = truth.unwrap().parent().unwrap().to_owned();
        let report = report(&logs(&capture, others));
        let found = list(&report["incidents"]);
        let is_harder = HARDER.iter().any(|name| capture.to_str().unwrap().ends_with(name));
        scores[usize::from(is_harder)].add(&capture, found);
        assert!(!capture.ends_with("1.34.3-etcd3.6-quiet") || found.is_empty(), "{found:?}");
        assert_cited_verbatim(found);
        let denies_knowing = report["verdict"].to_string().contains("do not show where");
        assert!(!denies_knowing || found.iter().all(|it| it["reason"].is_null()), "{capture:?}");
        assert_eq!(what_is_said_of_clocks(&report), None, "one host wrote all of {capture:?}");
    }
    println!("apiserver and {others:?}: plain {:?}, harder {:?}", scores[0], scores[1]);
    for (score, least) in scores.iter().zip(least_right) {
        assert!(score.right >= least && score.wrong.is_empty(), "{score:?}");
    }
}

fn assert_cited_verbatim(incidents: &[Value]) {
    let mut files: HashMap<&str, String> = HashMap::new();
    for incident in incidents {
        assert!(
            incident["reason"].is_null() || !list(&incident["evidence"]).is_empty(),
            "{incident}"
        );
        for cited in list(&incident["evidence"]) {
            let (file, text) = (cited["file"].as_str().unwrap(), cited["text"].as_str().unwrap());
            let log = files.entry(file).or_insert_with(|| read_gzipped(file));
            let line = log.lines().nth(cited["line"].as_u64().unwrap() as usize - 1).unwrap();
            assert!(!text.is_empty() && line.contains(text), "{cited} is not in {line}");
        }
    }
}

#[test]
fn with_all_logs() {
    check(&["audit", "etcd-", "kine"], [87, 19]);
}

#[test]
fn with_etcds_log() {
    check(&["etcd-", "kine"], [75, 16]);
}

#[test]
fn with_one_members_log() {
    check(&["etcd-1", "kine"], [54, 8]);
}

#[test]
fn with_the_audit_log() {
    check(&["audit"], [54, 8]);
}

#[test]
fn with_the_apiservers_log_alone() {
    check(&[], [44, 6]);
}

#[test]
fn a_wait_that_kine_does_not_log_is_not_put_down_to_a_missing_log_of_etcds() {
    let report = report(&logs(&Path::new(FIXTURES).join("1.34.3-v2-kine0.17"), &["kine"]));
    let reasons: Vec<_> = list(&report["incidents"]).iter().map(|it| &it["reason"]).collect();
    assert_eq!(reasons, [&Value::from("sql"), &Value::Null]);
    let locked = report["incidents"][1].to_string();
    assert!(locked.contains("kine logged no slow") && !locked.contains("etcd's log"), "{locked}");
}

/// The report on a capture whose etcd logs have each been through `change`, by their member's
/// number, and its score.
fn with_etcds_logs_changed(change: impl Fn(i64, &str) -> String) -> (Value, Score) {
    let (capture, scratch) = (Path::new(FIXTURES).join("1.29.4-etcd3.5"), Scratch::new());
    let mut inputs = logs(&capture, &["audit"]);
    for member in 1..=3 {
        let log = read_gzipped(capture.join(format!("etcd-{member}.log.gz")));
        inputs.push(scratch.write(&format!("etcd-{member}.log"), change(member, &log)));
    }
    let (report, mut score) = (report(&inputs), Score::default());
    score.add(&capture, list(&report["incidents"]));
    (report, score)
}

fn what_is_said_of_clocks(report: &Value) -> Option<&str> {
    list(&report["verdict"]).iter().filter_map(Value::as_str).find(|it| it.contains("clocks"))
}

#[test]
fn clocks_that_are_apart_change_no_reason() {
    let cases = [
        ([-300, 0, 300], ["ms behind", "; etcd-3 is ", "ms ahead"]),
        ([0, 25_000, 0], [": etcd-2 is 25.0 s ahead, as ", "of its calls show.", "moved"]),
        ([4000, -10_000, -90_000], ["etcd-1 is 4.0 s ahead", "10.0 s behind", "90.0 s behind"]),
    ];
    for (millis_ahead, expected) in cases {
        let (report, score) = with_etcds_logs_changed(|member, log| {
            let ahead = TimeDelta::milliseconds(millis_ahead[member as usize - 1]);
            with_instants_moved(log, ahead)
        });
        assert!(score.right == 13 && score.wrong.is_empty(), "{millis_ahead:?}: {score:?}");
        let said = what_is_said_of_clocks(&report).unwrap();
        assert!(expected.iter().all(|words| said.contains(words)), "{said}");
    }
}

#[test]
fn the_silence_of_a_missing_member_is_no_evidence() {
    for missing in 1..=3 {
        let (_, score) =
            with_etcds_logs_changed(|it, log| if it == missing { "" } else { log }.into());
        // The two network faults leave no line.
        assert!(score.right >= 8 && score.silent >= 2 && score.wrong.is_empty(), "{score:?}");
    }
}

#[test]
fn a_log_of_only_the_last_minute_explains_nothing_before_it() {
    let (_, score) = with_etcds_logs_changed(|_, log| {
        log[log.find("\n{\"level\":\"info\",\"ts\":\"2026-12-31T13:20:4").unwrap()..].into()
    });
    assert!(score.silent >= 4 && score.wrong.is_empty(), "{score:?}");
}
