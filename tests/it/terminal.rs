//! The report as a tired person reads it in a terminal.

use crate::support::logs::{Block, audit_event, lines_of};
use crate::support::{INCIDENT, Run, finish, klogspan, run, run_on};

/// Thirteen incidents, among them a full quota, a webhook that fails closed and a restart.
pub const MANY: [&str; 2] = [
    "tests/fixtures/incidents/1.33.4-etcd3.5-two-apiservers/a*",
    "tests/fixtures/incidents/1.33.4-etcd3.5-two-apiservers/etcd-*",
];

fn report(columns: usize, arguments: &[&str]) -> Run {
    let mut command = klogspan([&["report"], arguments].concat());
    finish(command.env("COLUMNS", columns.to_string()), b"").expect(0, &[])
}

fn in_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn it_is_as_wide_as_the_terminal_and_cuts_no_evidence() {
    for columns in [72, 80, 140] {
        let shown = report(columns, &MANY).out;
        let widest = shown.lines().map(|line| line.chars().count()).max().unwrap();
        assert!((columns - 5..=columns).contains(&widest), "{widest} of {columns}:\n{shown}");
        let shown = in_one_line(&shown);
        assert!(shown.contains("on stream Message (unexpected EOF)"), "{shown}");
        assert!(shown.contains("etcd-3.log.gz:217"), "{shown}");
    }
}

#[test]
fn a_long_name_keeps_the_part_that_tells_it_apart() {
    let event = |number: usize| {
        let mut event = audit_event(number, "/api/v1/pods", number as i64 * 20_000, 900, 200);
        let team = ["blue", "green"][number % 2];
        let user =
            format!("system:serviceaccount:{team}-team-production:the-operator-of-all-things");
        event["user"] = serde_json::json!({ "username": user });
        event
    };
    let shown = run_on(lines_of((0..4).map(event)), &["report"]).out;
    assert!(shown.contains("blue") && shown.contains("green"), "{shown}");
}

#[test]
fn one_incident_is_told_once_and_the_footer_is_short() {
    let outcome = report(100, &[INCIDENT]);
    assert_eq!(outcome.out.matches("WAL syncs took").count(), 1, "{}", outcome.out);
    assert!(!outcome.out.contains('█') && !outcome.out.contains("hit hardest"), "{}", outcome.out);
    assert_eq!(outcome.err.lines().count(), 1);
    let all = report(100, &[INCIDENT, "--verbose"]).err;
    assert!(all.contains("etcd-3.log") && all.contains("matched 33 of 33"), "{all}");
}

#[test]
fn a_footer_with_many_warnings_counts_those_that_it_leaves_out() {
    let version = crate::support::logs::klog(0, "server.go:150] Version: v1.99.0");
    let cut = Block::numbered(1).text().lines().next().unwrap().to_owned() + "\n";
    let log = version + &Block::numbered(0).text() + &cut;
    let other = "examples/audit.jsonl.gz";
    let said = run_on(&log, &["report", "-", other]).err;
    assert!(said.lines().count() == 3 && said.contains("more warning"), "{said}");
    assert!(run_on(&log, &["report", "-", other, "-v"]).err.contains("tested only"));
}

#[test]
fn lesser_incidents_have_words_and_can_be_shown_in_full() {
    let shown = report(120, &MANY).out;
    assert!(shown.contains("a defragmentation of etcd-3") && !shown.contains("etcd-defrag"));
    assert_eq!(shown.matches("Next step").count(), 3);
    let with = |which: &str| report(120, &[&MANY[..], &["--incident", which]].concat()).out;
    assert_eq!(with("all").matches("Next step").count(), 13);
    assert!(
        with("8").starts_with("Incident 8 of 13") && with("8").matches("Next step").count() == 1
    );
    run(&["report", INCIDENT, "--incident", "2"]).expect(2, &["there is no incident 2"]);
}

#[test]
fn impact_is_failures_first_and_unknown_where_no_log_can_tell() {
    let shown = in_one_line(&report(120, &MANY).out);
    assert!(shown.contains("Clients hit: kubelet (24 failed), deployer (11 failed)"), "{shown}");
    assert!(shown.contains("unknown a restart of apiserver-2"), "{shown}");
    assert!(shown.contains("Failed open inject.lab.example 6 6"), "{shown}");
}

#[test]
fn a_range_beyond_the_logs_and_a_wrong_path_are_said_first() {
    for (flag, words) in
        [("--since=2030-01-01 00:00", "end before"), ("--until=2020-01-01 00:00", "begin after")]
    {
        let shown = run(&["report", INCIDENT, flag]).expect(1, &["No slow or failed request"]).out;
        assert!(
            shown.contains(&format!("The logs {words}")) && !shown.contains("policy"),
            "{shown}"
        );
    }
    assert_eq!(run(&["report", "no-such-folder"]).expect(2, &["No such file"]).out, "");
}
