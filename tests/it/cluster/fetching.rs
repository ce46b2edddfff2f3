//! All lines of the range are fetched, and little else. What cannot be had is a blind spot.

#![expect(clippy::single_range_in_vec_init, reason = "each range is the minutes of one file")]

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::fake::{Fake, TOKEN};
use super::http::Response;
use super::kubelet::{Pod, write};
use super::*;
use crate::support::logs::audit_id;
use crate::support::process::{Process, eventually};
use crate::support::{Run, finish, klogspan};

fn report(fake: &Fake, flags: &str) -> Value {
    let outcome = fake.run(format!("report --from-cluster --json {flags}").trim_end());
    assert!(outcome.code < 2, "{}", outcome.err);
    outcome.json().remove(0)
}

/// Its files are those of these minutes, for each run.
fn run_apiserver(fake: &Fake, runs: &[&[std::ops::Range<i64>]]) {
    let runs = runs.iter().map(|files| files.iter().cloned().map(blocks).collect()).collect();
    fake.run_pod("cp1", &Pod { runs, ..Pod::new("kube-apiserver", Vec::new()) });
}

/// The last hour has 360 blocks.
#[track_caller]
fn assert_has_every_block(fake: &Fake) {
    let outcome = fake.run("report --from-cluster --json");
    let report = &outcome.json()[0];
    assert_eq!((&report["traces"], blind_spots(report)), (&json!(360), vec![]), "{}", outcome.err);
    assert!(!outcome.err.contains("left out") && !outcome.err.contains("cut"), "{}", outcome.err);
}

fn requests(top: Run) -> u64 {
    top.expect(0, &[]).json().iter().map(|row| row["requests"].as_u64().unwrap()).sum()
}

#[test]
fn a_quiet_hour_is_clear_after_a_few_reads() {
    let fake = quiet_cluster();
    let range = "of the context main, 2026-01-02 11:00:00 to 12:00:00 UTC";
    fake.run("report --from-cluster --check").expect(0, &[range]);
    let asked = fake.asked();
    assert!(asked.len() <= 17, "{asked:#?}");
    for (asked, _) in asked {
        assert!(asked.method == "GET" && asked.headers["user-agent"].starts_with("klogspan/"));
        let is_cached = asked.query.get("resourceVersion").is_some_and(|it| it == "0");
        assert!(!asked.path.ends_with("/pods") || is_cached && asked.has("labelSelector"));
    }
}

#[test]
fn every_command_reads_it() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..120]]);
    let found = fake.run(&format!("search --from-cluster --json --audit-id {}", audit_id(7000)));
    let file = found.expect(0, &[]).json()[0]["file"].take();
    assert!(
        file.as_str().unwrap().starts_with("cp1/pods/kube-system_kube-apiserver-cp1_"),
        "{file}"
    );
    assert_eq!(requests(fake.run("top --from-cluster --json --since 11:30")), 360);
    let spans = fake.run("replay --from-cluster --output - --since 11:59").expect(0, &[]).spans();
    assert_eq!(spans.len(), 12);
}

#[test]
fn rotated_files_are_fetched_as_far_back_as_the_range_needs() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..20, 20..40, 40..70, 70..100, 100..119, 119..120]]);
    assert_has_every_block(&fake);
    let asked = fake
        .asked()
        .into_iter()
        .filter_map(|(it, _)| Some(it.path.split_once("0.log.")?.1.to_owned()));
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(asked));
    assert_eq!(names, ["20260102-030950.gz", "20260102-033950.gz", "20260102-035850"]);

    assert_eq!(report(&fake, "--since 10:25 --until 10:30")["traces"], 31);
    let is_whole_and_late =
        |(it, bytes): &(http::Asked, usize)| it.path.contains("-035850") && *bytes > 32 << 10;
    assert!(!fake.asked().iter().any(is_whole_and_late));
}

#[test]
fn without_the_node_proxy_there_is_an_answer_and_a_blind_spot() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..80], &[80..90, 90..120]]);
    fake.forbid("/proxy/");
    let outcome = fake.run("report --from-cluster --json").expect(0, &["get nodes/proxy"]);
    let report = &outcome.json()[0];
    assert_eq!(report["traces"], (20 + 30) * 6);
    assert_has_blind_spot(report, "kube-apiserver-cp1 11:20-11:30", "rotated files");
    assert_has_blind_spot(
        report,
        "kube-apiserver-cp1 11:00-12:00",
        "audit log cannot be fetched without",
    );
    assert_eq!(fake.asked().iter().filter(|(it, _)| it.path.contains("/proxy/")).count(), 1);
}

#[test]
fn the_previous_container_is_fetched_even_if_the_status_is_stale() {
    let fake = quiet_cluster();
    let stale = fake.state.lock().unwrap().pods.clone();
    run_apiserver(&fake, &[&[0..80], &[80..120]]);
    fake.state.lock().unwrap().pods = stale;
    fake.forbid("/proxy/logs/pods/kube");
    assert_has_every_block(&fake);
}

#[test]
fn a_restart_is_seen_though_the_run_before_it_was_silent() {
    let fake = quiet_cluster();
    let start = |minute: i64| {
        let line = |words| (at(minute * MINUTE), klog(minute * MINUTE, words).trim_end().into());
        vec![vec![
            line("options.go:263] no external host"),
            line("server.go:150] Version: v1.34.3"),
        ]]
    };
    fake.run_pod(
        "cp1",
        &Pod { runs: vec![start(0), start(90)], ..Pod::new("kube-apiserver", Vec::new()) },
    );
    assert_eq!(report(&fake, "")["incidents"][0]["reason"], "apiserver-restart");
}

#[test]
fn a_run_that_ended_before_the_range_vouches_for_no_later_one() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..10], &[10..90, 90..120]]);
    assert_has_every_block(&fake);

    let rotated = format!("{}/pods/*apiserver*/*/1.log.*", fake.node("cp1").var_log.display());
    std::fs::remove_file(glob::glob(&rotated).unwrap().next().unwrap().unwrap()).unwrap();
    assert_has_blind_spot(&report(&fake, ""), "kube-apiserver-cp1 11:00-11:30", "reach back");
    fake.forbid("/proxy/");
    assert_has_blind_spot(&report(&fake, ""), "kube-apiserver-cp1 11:00-11:30", "rotated files");
}

#[test]
fn a_container_that_has_stopped_is_a_blind_spot() {
    let fake = quiet_cluster();
    fake.run_pod("cp1", &Pod::new("kube-scheduler", chatter("kube-scheduler", 0..100)));
    let [start, end] = [0, 100].map(|minute| at(minute * MINUTE).to_rfc3339());
    for pod in &mut fake.state.lock().unwrap().pods {
        if pod["metadata"]["name"] == "kube-scheduler-cp1" {
            pod["status"]["containerStatuses"][0]["state"] =
                json!({ "terminated": { "startedAt": start, "finishedAt": end } });
        }
    }
    let report = report(&fake, "");
    assert_has_blind_spot(&report, "kube-scheduler-cp1 11:40-12:00", "has stopped");
    assert_eq!(report["status"], "unknown");
}

#[test]
fn a_length_of_time_is_counted_back_on_the_servers_clock() {
    assert_eq!(requests(quiet_cluster().run("top --from-cluster --json --since 30m")), 360);
}

#[test]
fn a_long_first_event_does_not_hide_where_an_audit_log_begins() {
    let fake = quiet_cluster();
    let padding = format!("{{\"padding\":\"{}\",", "x".repeat(100_000));
    let text = audit_log(0..120, 5000).replacen('{', &padding, 1);
    write(&fake.node("cp1").var_log.join("kubernetes/audit/audit.log"), text, at(NOW));
    assert_eq!(blind_spots(&report(&fake, "")), [""; 0]);
}

#[test]
fn a_kubelet_that_refuses_the_apiserver_is_not_blamed_on_the_user() {
    let fake = quiet_cluster();
    fake.inject(|asked, response| {
        if asked.path.contains("/proxy/") {
            *response = Response::new(403, "Forbidden (user=apiserver, verb=get, resource=nodes)");
        }
    });
    assert_has_blind_spot(&report(&fake, ""), "kube-apiserver-cp1", "Forbidden (user=apiserver");
}

#[test]
fn what_the_node_no_longer_has_is_a_blind_spot() {
    let fake = quiet_cluster();
    fake.run_pod("cp1", &Pod::new("etcd", chatter("etcd", 100..120)));
    let report = report(&fake, "");
    assert_has_blind_spot(&report, "etcd-cp1 11:00-11:40", "does not reach back");
    assert_eq!(report["status"], "unknown");
}

#[test]
fn a_stream_that_breaks_is_resumed_with_no_line_lost_or_doubled() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..70, 70..100, 100..120]]);
    write_audit_file(&fake, "kubernetes/audit/audit.log", 0..120, 2000);
    let mut random = fastrand::Rng::with_seed(3);
    fake.inject(move |asked, response| {
        let is_a_pods = asked.has("sinceTime");
        let cut =
            if is_a_pods { random.usize(2000..15_000) } else { random.usize(33_000..300_000) };
        let line_end = response.body.iter().take(cut).rposition(|&byte| byte == b'\n');
        match (is_a_pods, random.u8(0..3)) {
            // The apiserver hides a break between the kubelet and itself, in a line or after one.
            (true, 0) => response.body.truncate(cut),
            (true, 1) => response.body.truncate(line_end.map_or(0, |end| end + 1)),
            _ => response.breaks_after = Some(cut),
        }
    });
    fake.run("report --from-cluster --save broken").expect(0, &[]);
    assert!(fake.asked().len() > 30);
    fake.inject(|_, _| ());
    fake.run("report --from-cluster --save whole").expect(0, &[]);
    assert_eq!(saved(&fake, "broken"), saved(&fake, "whole"));
    assert_has_every_block(&fake);
}

/// The name and the bytes of each file.
fn saved(fake: &Fake, folder: &str) -> Vec<(String, String)> {
    let root = fake.scratch.path(folder);
    let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let file = |entry: walkdir::DirEntry| {
        let mode = std::fs::metadata(entry.path()).unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if entry.path().is_dir() { 0o700 } else { 0o600 }, "{entry:?}");
        let text = String::from_utf8_lossy(&std::fs::read(entry.path()).ok()?).into_owned();
        Some((entry.path().to_str().unwrap().replace(&root, ""), text))
    };
    entries.filter_map(file).collect()
}

#[test]
fn one_pod_is_given_up_without_losing_the_others() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..120]]);
    fake.run_pod("cp2", &Pod::new("etcd", chatter("etcd", 0..120)));
    fake.inject(|asked, response| {
        if asked.path.contains("cp2") {
            *response =
                Response::new(500, r#"{"message":"dial tcp 10.0.0.2:10250: no route to host"}"#);
        }
    });
    let report = report(&fake, "");
    assert_eq!(report["traces"], 360);
    assert_has_blind_spot(&report, "etcd-cp2 11:00-12:00", "no route to host");
    assert_eq!(fake.asked().iter().filter(|(it, _)| it.path.contains("cp2")).count(), 8);
}

#[test]
fn the_nodes_files_stand_in_for_a_pod_log_that_fails() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..120]]);
    fake.inject(|asked, response| {
        if asked.path.ends_with("/log") {
            *response = Response::new(200, "unable to retrieve container logs for containerd://1");
        }
    });
    assert_has_every_block(&fake);
}

#[test]
fn it_comes_back_no_sooner_than_it_is_asked_to() {
    let fake = quiet_cluster();
    let (mut refusals, mut not_before) = (0, Instant::now());
    fake.inject(move |asked, response| {
        if Instant::now() < not_before {
            *response = Response::new(400, "too soon");
        } else if asked.path.ends_with("/pods") && refusals < 2 {
            (refusals, not_before) = (refusals + 1, Instant::now() + Duration::from_secs(1));
            *response = Response::new(429, "Too many requests").with("Retry-After", 1);
        }
    });
    fake.run("report --from-cluster --check").expect(0, &[]);
    assert_eq!(fake.asked().iter().filter(|(it, _)| it.path.ends_with("/pods")).count(), 3);
}

#[test]
fn only_the_ranges_part_of_a_large_audit_log_is_fetched() {
    let fake = quiet_cluster();
    write_audit_file(&fake, "kubernetes/audit/audit.log", 0..120, 200);
    let whole = audit_log(0..120, 200).len();
    let top = fake.run("top --from-cluster --json --since 11:00 --until 11:05").expect(0, &[]);
    assert!(!top.err.contains("cut") && !top.err.contains("blind"), "{}", top.err);
    assert_eq!(requests(top), 1500);
    let fetched: usize = fake.asked().iter().map(|(_, bytes)| bytes).sum();
    assert!(fetched < whole / 3, "{fetched} of {whole}");

    // A proxy on the way may drop the ranges.
    let path = fake.node("cp1").var_log.join("kubernetes/audit/audit.log");
    fake.inject(move |asked, response| {
        if asked.path.ends_with("audit.log") {
            *response = Response::new(200, std::fs::read(&path).unwrap());
        }
    });
    assert_eq!(requests(fake.run("top --from-cluster --json --since 11:00 --until 11:05")), 1500);
}

#[test]
fn an_audit_log_that_is_rotated_at_any_moment_loses_nothing() {
    for rotated_after in 1..=3 {
        let fake = quiet_cluster();
        let folder = fake.node("cp1").var_log.join("kubernetes/audit");
        write_audit_file(&fake, "kubernetes/audit/audit-2026-01-02T10-30-00.000.log", 0..30, 5000);
        write_audit_file(&fake, "kubernetes/audit/audit-2026-01-02T11-20-00.000.log", 30..80, 5000);
        write_audit_file(&fake, "kubernetes/audit/audit.log", 80..120, 5000);
        let mut count = 0;
        fake.inject(move |asked, _| {
            count += usize::from(asked.path.contains("/audit/"));
            if count == rotated_after && asked.path.contains("/audit/") {
                let (live, rotated) =
                    (folder.join("audit.log"), "audit-2026-01-02T12-00-00.000.log");
                std::fs::rename(&live, folder.join(rotated)).unwrap();
                write(&live, audit_log(120..130, 5000), at(NOW));
            }
        });
        let top = fake.run("top --from-cluster --json --since 11:00 --until 11:59:59");
        assert_eq!(requests(top), 720, "{rotated_after}");
        assert!(!fake.asked().iter().any(|(it, _)| it.path.contains("T10-30")));
    }
}

#[test]
fn a_saved_folder_gives_the_same_result_and_is_private() {
    let fake = quiet_cluster();
    run_apiserver(&fake, &[&[0..90, 90..120]]);
    fake.forbid("/proxy/");
    let live = fake.run("report --json --since 11:15 --save kept").expect(0, &["saved the logs"]);
    fake.asked();
    let again =
        fake.run("report kept --json").expect(0, &["get nodes/proxy", "11:15:00 to 12:00:00"]);
    assert_eq!(live.out, again.out);
    assert!(fake.asked().is_empty() && saved(&fake, "kept").iter().all(|it| !it.1.contains(TOKEN)));
    assert_eq!(
        fake.run("report --from-cluster --json --since 11:15").out,
        live.out.replace("kept/", "")
    );

    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("kept", fake.scratch.path("kept")).unwrap();
    fake.scratch.write("ticket.tar", tar.into_inner().unwrap());
    assert_eq!(fake.run("report ticket.tar --json").out.replace("ticket.tar!", ""), live.out);

    fake.run("report --save kept").expect(2, &["not empty"]);
}

#[test]
fn the_range_of_a_saved_folder_hides_nothing_of_other_logs() {
    let fake = quiet_cluster();
    fake.run("report --save kept --since 11:30");
    fake.scratch.write("old.log", crate::support::logs::numbered(0..5));
    assert_eq!(fake.run("report kept old.log --json").json()[0]["traces"], 5);
}

#[test]
fn an_interrupted_fetch_leaves_no_logs_behind_and_is_never_clear() {
    for (flags, left) in [(&[][..], 0), (&["--save", "tmp/kept"], 1)] {
        let fake = quiet_cluster();
        fake.inject(|asked, response| {
            if asked.path.contains("scheduler") {
                *response = Response::new(503, "busy").with("Retry-After", 50);
            }
        });
        let temporary = fake.scratch.path("tmp");
        std::fs::create_dir(&temporary).unwrap();
        let mut command = klogspan(["report", "--from-cluster"]);
        let mut fetch = Process::start(fake.prepare(command.args(flags).env("TMPDIR", &temporary)));
        let has = |name| glob::glob(&format!("{temporary}/**/{name}")).unwrap().count() > 0;
        eventually("it has some logs", || has("audit.log"));
        fetch.stop("INT");
        assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), left);
        if left > 0 {
            finish(&mut klogspan(["report", "--check", &temporary]), b"")
                .expect(3, &["interrupted"]);
        }
    }
}
