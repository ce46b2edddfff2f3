//! The apiserver's, etcd's and the audit logs, followed together.

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::Ordering;

use crate::support::INCIDENT;
use crate::support::logs::{numbered, stamped};
use crate::support::process::{Process, eventually};
use crate::support::rig::{Rig, Scrape};
use crate::support::spans::Span;
use crate::support::{finish, klogspan, replay, run};
const STOCK_START: &str = "I0102 09:00:00.000000 1 server.go:150] Version: v1.34.3\n";
const PART: &str = "\
I0102 09:59:31.000000 1 trace.go:205] Trace[77]: \"List etcd3\" key:/secrets (02-Jan-2026 09:59:30.000) (total time: 1000ms):
Trace[77]: [1.0001s] [1.0001s] END
";
const ITS_REQUEST: &str = "\
I0102 10:00:10.000000 1 trace.go:205] Trace[78]: \"List\" url:/api/v1/secrets (02-Jan-2026 09:59:30.000) (total time: 40000ms):
Trace[78]: [40.0001s] [40.0001s] END
";

fn replayed(input: &str) -> BTreeSet<Span> {
    run(&["replay", input, "--output", "-"]).spans().into_iter().collect()
}

#[test]
fn a_control_plane_gives_replays_spans_across_an_outage_and_a_kill() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    rig.copy_logs(INCIDENT);
    let expected = replayed(&rig.scratch.path("logs"));
    assert!(expected.iter().any(|span| span.get("klogspan.item") == "etcd"));

    rig.is_down.store(true, Ordering::Relaxed);
    rig.tail("logs", &[]).wait_for("cannot deliver");
    rig.is_down.store(false, Ordering::Relaxed);
    let mut tail = rig.tail("logs", &scrape.flags());
    eventually("all is delivered", || rig.distinct().is_superset(&expected));
    assert_eq!(rig.distinct().difference(&expected).next(), None);
    for name in [
        r#"visibility{level="requests"}"#,
        r#"slow_requests_total{cause="etcd"}"#,
        r#"etcd_events_total{kind="slow-sync"}"#,
        "etcd_slow_calls_total",
    ] {
        assert!(scrape.metric(name) > 0, "{name}");
    }

    assert_eq!(tail.stop("TERM"), Some(0));
    let sent = rig.receiver.accepted().len();
    assert_eq!(rig.tail("logs", &[]).stop("TERM"), Some(0));
    assert_eq!(rig.receiver.accepted().len(), sent);
}

#[test]
fn failed_requests_and_webhooks_are_counted_with_the_audit_log_as_a_flag() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    for name in ["apiserver.log", "audit.jsonl"] {
        let packed = fs::File::open(format!("tests/fixtures/lab/1.29.4/{name}.gz")).unwrap();
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
        rig.scratch.write(&format!("logs/{name}"), text);
    }
    let audit_log = rig.scratch.path("logs/audit.jsonl");
    let flags = [&scrape.flags()[..], &["--audit-log", &audit_log]].concat();
    let _tail = rig.tail("logs/apiserver.log", &flags);
    let spans = replayed(&rig.scratch.path("logs"));
    let timeouts =
        spans.iter().filter(|span| span.get("http.response.status_code") == "504").count();
    assert!(timeouts > 0);
    eventually("the timeouts are counted", || {
        scrape.metric(r#"failed_requests_total{code="504"}"#) == timeouts
    });
    for name in ["slow_webhook_call_duration_seconds_count", "webhook_failures_total"] {
        eventually(name, || scrape.text().contains(&format!("klogspan_{name}{{webhook=\"")));
    }
}

#[test]
fn a_part_that_is_held_at_a_stop_joins_its_request_in_the_next_run() {
    let rig = Rig::new();
    rig.scratch.append("api.log", PART.to_owned() + &numbered(0..3));
    let mut tail = rig.tail("api.log", &[]);
    assert!(tail.stop("TERM") == Some(0) && tail.output().contains("left for the next run"));
    rig.assert_receives(&numbered(0..3));

    rig.scratch.append("api.log", ITS_REQUEST);
    assert_eq!(rig.tail("api.log", &[]).stop("TERM"), Some(0));
    rig.assert_receives(&[PART, &numbered(0..3), ITS_REQUEST].concat());
    assert_eq!(rig.block_ids().len(), 5, "nothing is sent twice");
}

#[test]
fn a_part_that_came_through_a_pipe_is_sent_at_its_end_and_at_a_stop() {
    let at_the_end = finish(&mut klogspan(["tail", "--output", "-"]), PART.as_bytes());
    assert_eq!(at_the_end.expect(0, &[]).spans(), replay(PART).spans());

    let (rig, log) = (Rig::new(), PART.to_owned() + &numbered(0..1));
    let mut tail = Process::start(&mut klogspan(["tail", "--endpoint", &rig.receiver.url]));
    std::io::Write::write_all(tail.child.stdin.as_mut().unwrap(), log.as_bytes()).unwrap();
    eventually("the request has arrived", || !rig.distinct().is_empty());
    assert_eq!(tail.stop("TERM"), Some(0));
    rig.assert_receives(&log);
}

#[test]
fn an_apiserver_that_cannot_log_blocks_is_reported_in_every_run() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    // A klog line has no year, so without a stamp the start would be dated by today's.
    rig.scratch.append("api.log", stamped("2026-01-02T09:00:00Z stderr F", STOCK_START));
    for _ in 0..2 {
        let mut tail = rig.tail("api.log", &scrape.flags());
        tail.wait_for("with -v=2");
        assert_eq!(scrape.metric(r#"visibility{level="none"}"#), 1);
        assert_eq!(tail.stop("TERM"), Some(0));
    }
    let _tail = rig.tail("api.log", &scrape.flags());
    rig.scratch.append("api.log", stamped("2026-01-02T10:00:01Z stderr F", &numbered(0..1)));
    eventually("a block shows otherwise", || scrape.metric(r#"visibility{level="blocks"}"#) == 1);
    assert_eq!(scrape.metric(r#"visibility{level="none"}"#), 0);
}

#[test]
fn a_pipe_with_nothing_to_send_is_explained_as_replay_explains_it() {
    for (log, filter) in [(STOCK_START, "0s"), ("hello\n", "0s"), (PART, "1h")] {
        let [tail, replay] = ["tail", "replay"].map(|command| {
            let mut command = klogspan([command, "--output", "-", "--min-duration", filter]);
            finish(&mut command, log.as_bytes()).expect(1, &[]).err
        });
        assert!(!replay.is_empty() && tail.ends_with(&replay), "{tail}\n{replay}");
    }
}

#[test]
fn a_time_of_day_takes_its_date_from_the_log() {
    let (rig, since) = (Rig::new(), ["--since", "10:01"]);
    rig.scratch.append("api.log", numbered(55..65));
    assert_eq!(rig.tail("api.log", &since).stop("TERM"), Some(0));
    rig.assert_receives(&numbered(60..65));
    let piped = finish(klogspan(["tail", "-o", "-"]).args(since), numbered(55..65).as_bytes());
    assert_eq!(piped.spans(), replay(numbered(60..65)).spans());
}
