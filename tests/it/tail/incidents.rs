//! The incidents that `tail` tells of, counts and sends.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::Ordering;
use std::time::Duration;

use chrono::TimeDelta;
use regex::Regex;

use crate::support::process::eventually;
use crate::support::rig::{Rig, Scrape};
use crate::support::spans::{Span, outlines, reported};
use crate::support::truth::{with_instants_moved, with_local_times_moved, with_other_ids};
use crate::support::{INCIDENT, captures, finish, klogspan};

/// They run side by side, since each waits for its last incident to be over.
#[test]
fn on_every_capture_they_are_the_reports() {
    let start = |folder: String| {
        let rig = Rig::new();
        rig.copy_logs(&folder);
        let expected = reported(&[&rig.scratch.path("logs")]);
        (rig.tail("logs", &[]), rig, expected, folder)
    };
    for (mut tail, rig, expected, folder) in Vec::from_iter(captures().into_iter().map(start)) {
        eventually(&folder, || outlines(&rig.receiver.incidents()).len() >= expected.len());
        assert_eq!(tail.stop("TERM"), Some(0));
        assert_eq!(outlines(&rig.receiver.incidents()), expected, "{folder}");
    }
}

#[test]
fn one_is_told_and_counted_while_the_receiver_is_down_and_is_sent_after_a_kill() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    rig.is_down.store(true, Ordering::Relaxed);
    let tail = rig.tail("logs/*", &scrape.flags());
    tail.wait_for("no file matches yet");
    rig.copy_logs(INCIDENT);
    tail.wait_for("incident opened: from 2027-01-01 03:57:20 UTC");
    let gauge = |name| scrape.metric(&format!(r#"{name}{{reason="etcd-disk",subject="etcd-1"}}"#));
    assert_eq!(["incidents_open", "incidents_recent"].map(gauge), [1, 1]);
    tail.wait_for("incident ended: it lasted 14.1 s");
    assert_eq!(["incidents_open", "incidents_recent"].map(gauge), [0, 1]);
    for name in [
        r#"incidents_total{reason="etcd-disk"}"#,
        "leases_lost_total",
        r#"lease_recently_lost{lease="kube-system/kube-scheduler"}"#,
    ] {
        assert_eq!(scrape.metric(name), 1, "{name}");
    }
    let said = tail.output();
    for (words, lines) in [("incident opened", 1), ("etcd-1's disk", 2), ("lease lost", 1)] {
        assert_eq!(said.matches(words).count(), lines, "{said}");
    }

    let offered =
        || rig.receiver.exports().iter().flat_map(|it| it.spans.clone()).collect::<Vec<_>>();
    let state = rig.scratch.path("state/state.json");
    eventually("it is saved", || !fs::read_to_string(&state).unwrap().contains(r#""unsent":[]"#));
    assert_eq!(fs::metadata(&state).unwrap().permissions().mode() & 0o077, 0);
    drop(tail);
    rig.is_down.store(false, Ordering::Relaxed);
    let mut tail = rig.tail("logs/*", &[]);
    eventually("it has arrived", || !rig.receiver.incidents().is_empty());
    assert_eq!(tail.stop("TERM"), Some(0));
    assert_eq!(rig.tail("logs/*", &[]).stop("TERM"), Some(0));
    let [incident] = &rig.receiver.incidents()[..] else {
        panic!("{:?}", rig.receiver.incidents())
    };
    assert!(offered().iter().all(|span| !span.is("incident") || span == incident));
    let spans: BTreeSet<_> = rig.distinct().into_iter().map(|span| (span.trace, span.id)).collect();
    assert!(incident.links.len() > 1 && incident.links.iter().all(|link| spans.contains(link)));
    assert!(incident.get("klogspan.logs").contains("/logs/etcd-1.log"));
}

/// The example's outage, again and again, in slices of ten seconds. A slice has the text of each log.
fn outages(count: usize) -> Vec<BTreeMap<String, String>> {
    let written =
        Regex::new(r#"(?:^[IWEF]\d{4} |"ts":"[\d-]+T|"stageTimestamp":"[\d-]+T)03:57:(\d)"#)
            .unwrap();
    let mut slices = vec![BTreeMap::<String, String>::new(); count * 5];
    for file in fs::read_dir(INCIDENT).unwrap().map(Result::unwrap) {
        let (name, text) =
            (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
        for number in 0..count {
            let by = TimeDelta::minutes(4 * number as i64);
            let moved = with_local_times_moved(&with_instants_moved(&text, by), by);
            let mut tens = 0;
            for (line, moved) in text.lines().zip(with_other_ids(&moved, number).lines()) {
                tens = written.captures(line).map_or(0, |it| it[1].parse().unwrap()).max(tens);
                *slices[number * 5 + tens].entry(name.clone()).or_default() +=
                    &format!("{moved}\n");
            }
        }
    }
    slices
}

#[test]
fn kills_and_rotations_lose_none_and_change_none() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(24));
    let mut tail = rig.tail("logs/*.log", &[]);
    for (number, slice) in outages(6).into_iter().enumerate() {
        for (name, text) in slice {
            let name = format!("logs/{name}");
            rig.scratch.append(&name, text);
            if random.u8(0..4) == 0 {
                let rotated = format!("{name}.20270101-05{number:02}00");
                rig.rename(&name, &rotated);
                rig.scratch.write(&name, "");
                if random.bool() {
                    rig.compress(&rotated);
                }
            }
        }
        std::thread::sleep(Duration::from_millis(random.u64(0..2000)));
        if random.u8(0..4) == 0 {
            drop(tail);
            tail = rig.tail("logs/*.log", &[]);
        }
    }
    let expected = reported(&[&rig.scratch.path("logs")]);
    assert_eq!(expected.len(), 6);
    eventually("all have arrived", || outlines(&rig.receiver.incidents()).is_superset(&expected));
    assert_eq!(tail.stop("TERM"), Some(0));
    let distinct: BTreeSet<Span> = rig.receiver.incidents().into_iter().collect();
    assert_eq!(Vec::from_iter(distinct.iter().map(|it| it.get("klogspan.requests"))), ["33"; 6]);
}

#[test]
fn the_end_of_a_pipe_ends_its_incident() {
    let log = fs::read(format!("{INCIDENT}/etcd-1.log")).unwrap();
    let sent = finish(&mut klogspan(["tail", "--output", "-"]), &log);
    let sent = sent.expect(0, &["incident opened", "incident ended"]);
    assert_eq!(outlines(&sent.incidents()), reported(&[&format!("{INCIDENT}/etcd-1.log")]));
}

#[test]
fn a_filter_holds_back_its_span_and_not_its_alarm() {
    let log = fs::read(format!("{INCIDENT}/etcd-1.log")).unwrap();
    let sent = finish(&mut klogspan(["tail", "--output", "-", "--min-duration", "1h"]), &log);
    assert!(sent.expect(1, &["incident opened"]).incidents().is_empty());
}

#[test]
fn from_end_tells_of_no_earlier_incident_in_this_run_or_the_next() {
    let rig = Rig::new();
    rig.copy_logs(INCIDENT);
    for _ in 0..2 {
        let mut tail = rig.tail("logs", &["--from-end"]);
        assert!(
            tail.stop("TERM") == Some(0) && !tail.output().contains("incident"),
            "{}",
            tail.output()
        );
    }
}
