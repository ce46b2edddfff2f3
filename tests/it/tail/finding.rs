//! Which logs a path or a glob leads to.

use std::fs;

use crate::support::logs::{audit_event, lines_of, numbered};
use crate::support::process::{Process, eventually};
use crate::support::rig::Rig;
use crate::support::{gzip, klogspan, replay, run, spans};

#[test]
fn new_files_restarts_and_links_are_picked_up() {
    let (rig, log) = (Rig::new(), numbered(0..6));
    let link = |target: &str| {
        rig.link("logs/current.log", &rig.scratch.path(target));
    };
    let tail = rig.tail("logs/*.log", &[]);
    tail.wait_for("no file matches yet");
    rig.scratch.append("logs/0.log", numbered(0..1));
    rig.scratch.append("logs/1.log", numbered(1..2));
    let (third, half) = (numbered(0..2).len(), log.find("Trace[1004]: ---").unwrap());
    rig.scratch.append("elsewhere/a", &log[third..half]);
    link("elsewhere/a");
    rig.assert_receives(&numbered(0..4));
    rig.scratch.append("elsewhere/b", &log[half..]);
    link("elsewhere/b");
    rig.assert_receives(&log);
    assert_eq!(rig.receiver.accepted().len(), 12);
}

#[test]
fn a_date_in_a_links_name_hides_no_rotation_of_its_target() {
    let rig = Rig::new();
    rig.scratch.write("real/0.log.1", numbered(0..1));
    let target = rig.scratch.write("real/0.log", numbered(1..2));
    rig.link("api-20260102.log", &target);
    let _tail = rig.tail("api-20260102.log", &[]);
    rig.assert_receives(&numbered(0..2));
}

#[test]
fn a_link_that_leads_to_another_pod_changes_the_resource() {
    let rig = Rig::new();
    let _tail = rig.tail("current", &[]);
    for (number, pod) in ["api-a", "api-b"].into_iter().enumerate() {
        let file = rig.scratch.write(
            &format!("ns_{pod}_{}/api/0.log", "ab".repeat(16)),
            numbered(number..number + 1),
        );
        rig.link("current", &file);
        eventually("it has arrived", || rig.receiver.accepted().len() > 2 * number);
        assert_eq!(rig.receiver.accepted()[2 * number].resource["k8s.pod.name"], pod);
    }
}

#[test]
fn links_that_loop_are_not_followed_round() {
    for pattern in ["logs", "logs/**/*.log", "logs/**"] {
        let rig = Rig::new();
        rig.scratch.write("logs/a.log", numbered(0..1));
        rig.scratch.write("elsewhere/b.log", numbered(1..2));
        rig.scratch.write("above.log", numbered(2..3));
        for (name, target) in [
            ("logs/x", "."),
            ("logs/y", "."),
            ("logs/up", ".."),
            ("logs/there", "../elsewhere"),
            ("elsewhere/back", "../logs"),
        ] {
            rig.link(name, target);
        }
        assert_eq!(rig.tail(pattern, &[]).stop("TERM"), Some(0));
        let mut ids = rig.block_ids();
        ids.sort();
        assert_eq!(ids, [1000, 1001], "{pattern}");
    }
}

#[test]
fn a_log_that_has_been_idle_is_still_watched() {
    let rig = Rig::new();
    rig.scratch.write("logs/a/0.log", numbered(0..1));
    let _tail = rig.tail("logs/*/*.log", &[]);
    for (number, name) in (1..).zip(["logs/a/0.log", "logs/a/1.log", "logs/b/0.log"]) {
        rig.assert_receives(&numbered(0..number));
        // Two looks that find nothing put it at rest.
        std::thread::sleep(std::time::Duration::from_millis(700));
        rig.scratch.append(name, numbered(number..number + 1));
    }
    rig.assert_receives(&numbered(0..4));
}

#[test]
fn our_own_output_is_not_followed_under_any_name() {
    let rig = Rig::new();
    let (output, state) = (rig.scratch.path("spans.jsonl"), rig.scratch.path("state"));
    let earlier = replay(numbered(5..9)).out;
    rig.scratch.write("logs/spans.jsonl.1", &earlier);
    rig.scratch.write("logs/spans.jsonl.2.gz", gzip(&earlier));
    rig.scratch.write("logs/api.log", numbered(0..1));
    let pattern = rig.scratch.path("logs/*");
    let mut tail =
        Process::start(&mut klogspan(["tail", &pattern, "--state-dir", &state, "-o", &output]));
    eventually("it has written", || fs::metadata(&output).is_ok_and(|found| found.len() > 0));
    rig.link("logs/linked", &output);
    tail.wait_for("linked");
    assert_eq!(tail.stop("TERM"), Some(0));

    let state = fs::read_to_string(rig.scratch.path("state/state.json")).unwrap();
    assert_eq!(state.matches("fingerprint").count(), 1, "only api.log is read: {state}");
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_folder_is_followed_by_content_as_replay_reads_it() {
    let rig = Rig::new();
    let events = |numbers: std::ops::Range<usize>| {
        lines_of(numbers.map(|it| audit_event(it, "/api/v1/nodes/n", it as i64 * 1000, 900, 200)))
    };
    rig.scratch.write("logs/audit.jsonl", events(10..12));
    rig.scratch
        .write("logs/deep/messages.2.gz", gzip(utf16(&format!("\u{feff}{}", numbered(0..1)))));
    rig.scratch.write("logs/windows.txt", utf16(&format!("\u{feff}{}", numbered(1..2))));
    rig.scratch.write("logs/empty", "");
    rig.scratch.write("logs/wtmp", [b"\0\x01", numbered(9..10).as_bytes()].concat());
    rig.scratch.write("logs/old.zip", b"PK\x03\x04");
    let (output, state) = (rig.scratch.path("logs/spans.jsonl"), rig.scratch.path("logs/state"));
    let start = || {
        let logs = rig.scratch.path("logs");
        Process::start(&mut klogspan(["tail", &logs, "-o", &output, "--state-dir", &state]))
    };
    let written =
        || spans::sorted(spans::without_incidents(spans::from_lines(&whole_lines(&output))));
    let has_caught_up = |count: usize| {
        eventually("all is written", || written().len() >= count);
    };

    let mut tail = start();
    has_caught_up(6);
    rig.scratch.append("logs/empty", numbered(2..3));
    rig.scratch.append("logs/windows.txt", utf16(&numbered(3..4)));
    has_caught_up(10);
    assert_eq!(tail.stop("TERM"), Some(0));
    let said = tail.output();
    assert_eq!(
        ["following ", "old.zip, which is an archive"].map(|it| said.matches(it).count()),
        [4, 1]
    );

    rig.scratch.append("logs/audit.jsonl", events(12..13));
    rig.rename("logs/audit.jsonl", "logs/audit-2026-01-02T10-00-13.000.jsonl");
    rig.scratch.append("logs/audit.jsonl", events(13..14));
    rig.scratch.append("logs/windows.txt", utf16(&numbered(4..5)));
    let mut tail = start();
    has_caught_up(14);
    assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"), "{}", tail.output());
    rig.remove("logs/old.zip");
    let replayed = run(&["replay", &rig.scratch.path("logs"), "-o", "-"]).spans();
    assert_eq!(written(), spans::sorted(replayed));
}

fn whole_lines(path: &str) -> String {
    let text = fs::read_to_string(path).unwrap_or_default();
    text[..text.rfind('\n').map_or(0, |end| end + 1)].into()
}
