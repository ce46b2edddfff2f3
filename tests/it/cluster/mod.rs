//! `--from-cluster`

mod access;
mod fake;
mod fetching;
mod http;
mod kubelet;
mod lab;
mod platforms;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::support::list;
use crate::support::logs::{Block, EPOCH_MS, PlainEvent, klog, time};
use fake::Fake;
use kubelet::{Pod, Stamped};

const MINUTE: i64 = 60_000;
/// The fake's clock stands at 12:00, and its logs begin at 10:00.
const NOW: i64 = 120 * MINUTE;

fn at(milliseconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(EPOCH_MS + milliseconds).unwrap()
}

/// A block every 10 s of these minutes. The number of each is its second.
fn blocks(minutes: std::ops::Range<i64>) -> Vec<Stamped> {
    let seconds = (minutes.start * 60..minutes.end * 60).step_by(10);
    let lines = |second: i64| {
        let text = Block::numbered(second as usize).text();
        Vec::from_iter(text.lines().map(|line| (at(second * 1000 + 600), line.into())))
    };
    seconds.flat_map(lines).collect()
}

/// A harmless line for each of these minutes.
fn chatter(container: &str, minutes: std::ops::Range<i64>) -> Vec<Stamped> {
    let line = |minute: i64| match container {
        "etcd" => json!({
            "level": "info", "ts": time(minute * MINUTE, "%FT%T%.6fZ"),
            "caller": "mvcc/kvstore_compaction.go:71", "msg": "finished scheduled compaction",
            "compact-revision": minute, "took": "9ms",
        })
        .to_string(),
        _ => klog(minute * MINUTE, "a.go:1] all is well").replacen('W', "I", 1).trim_end().into(),
    };
    minutes.map(|minute| (at(minute * MINUTE), line(minute))).collect()
}

/// Quick requests, `each` milliseconds apart.
fn audit_log(minutes: std::ops::Range<i64>, each: usize) -> String {
    let ends = (minutes.start * MINUTE..minutes.end * MINUTE).step_by(each);
    ends.map(|end| PlainEvent::numbered(1_000_000 + end as usize).ending(end + 5, 3).text())
        .collect()
}

/// One node of kubeadm's, on which nothing has been slow and nothing has been rotated.
fn quiet_cluster() -> Fake {
    let fake = Fake::start(at(NOW));
    for container in ["kube-apiserver", "etcd", "kube-scheduler", "kube-controller-manager"] {
        fake.run_pod("cp1", &Pod::new(container, chatter(container, 0..120)));
    }
    write_audit_file(&fake, "kubernetes/audit/audit.log", 0..120, 5000);
    fake
}

fn write_audit_file(fake: &Fake, path: &str, minutes: std::ops::Range<i64>, each: usize) {
    let end = at(minutes.end * MINUTE);
    kubelet::write(&fake.node("cp1").var_log.join(path), audit_log(minutes, each), end);
}

/// Each as `SERVER START-END WHY`, with times of day.
fn blind_spots(report: &Value) -> Vec<String> {
    let describe = |spot: &Value| {
        let [server, start, end, why] =
            ["server", "start", "end", "why"].map(|key| spot[key].as_str().unwrap_or("-"));
        format!("{server} {}-{} {why}", &start[11..16], &end[11..16])
    };
    list(&report["blind_spots"]).iter().map(describe).collect()
}

#[track_caller]
fn assert_has_blind_spot(report: &Value, place: &str, words: &str) {
    let spots = blind_spots(report);
    assert!(spots.iter().any(|it| it.starts_with(place) && it.contains(words)), "{spots:#?}");
}
