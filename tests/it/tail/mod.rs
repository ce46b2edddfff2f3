//! `tail` as a real process, on real files.

mod delivery;
mod finding;
mod gaps;
mod incidents;
mod limits;
mod rotation;
mod state;
mod together;

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use tonic::Code;

use crate::support::logs::numbered;
use crate::support::process::{Process, eventually, free_port, http};
use crate::support::receiver::Reply;
use crate::support::rig::Rig;
use crate::support::{Scratch, klogspan, run};

#[test]
fn deleted_files_are_still_read_after_an_outage() {
    let rig = Rig::new();
    rig.is_down.store(true, Ordering::Relaxed);
    let port = free_port();
    let tail = rig.tail("api.log", &["--listen", &format!("127.0.0.1:{port}")]).listening_on(port);
    let metric = |name: &str| {
        let text = http(&format!("http://127.0.0.1:{port}/metrics"), None).1;
        text.lines()
            .find_map(|line| line.strip_prefix(&format!("klogspan_{name} "))?.parse::<usize>().ok())
            .unwrap()
    };
    let mut written = 0;
    for file in 0..4 {
        let text = numbered(file * 1500..(file + 1) * 1500);
        written += text.len();
        rig.scratch.append("api.log", text);
        eventually("the file is noticed", || metric("bytes_behind") == written);
        fs::remove_file(rig.scratch.path("api.log")).unwrap();
    }
    assert!(
        metric("blocks_total") < 6000
            && metric("retries_total") > 0
            && metric("last_delivery_timestamp_seconds") == 0
    );
    assert_eq!(http(&format!("http://127.0.0.1:{port}/healthz"), None).0, 200);
    rig.is_down.store(false, Ordering::Relaxed);
    eventually("all is delivered", || metric("bytes_behind") == 0);
    rig.assert_receives(&numbered(0..6000));
    let histogram = r#"slow_request_duration_seconds_count{verb="get",resource="pods"}"#;
    assert_eq!(["gaps_total", histogram].map(metric), [0, 6000]);
    eventually("each span is counted", || {
        metric("spans_sent_total") == 12_000 + rig.receiver.incidents().len()
    });
    assert_eq!(
        ["cannot deliver", "delivering again"].map(|words| tail.output().matches(words).count()),
        [1, 1]
    );
}

#[test]
fn standard_input_is_sent_as_it_comes() {
    let rig = Rig::new();
    let mut tail = Process::start(&mut klogspan(["tail", "--endpoint", &rig.receiver.url]));
    let mut stdin = tail.child.stdin.take().unwrap();
    stdin.write_all(numbered(0..1).as_bytes()).unwrap();
    rig.assert_receives(&numbered(0..1));
    stdin.write_all(&numbered(1..2).as_bytes()[..350]).unwrap();
    drop(stdin);
    assert_eq!(tail.exit_code(), Some(0));
    assert_eq!(rig.receiver.accepted()[2].get("klogspan.incomplete"), "true");
    run(&["tail", "--output", "-"]).expect(1, &["the input is empty"]);
}

#[test]
fn a_pipe_that_never_pauses_holds_no_request_back() {
    let rig = Rig::new();
    let mut tail = Process::start(&mut klogspan(["tail", "--endpoint", &rig.receiver.url]));
    let mut stdin = tail.child.stdin.take().unwrap();
    stdin.write_all(numbered(0..1).as_bytes()).unwrap();
    std::thread::spawn(move || {
        while stdin.write_all(b"no trace\n").is_ok() {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
    });
    rig.assert_receives(&numbered(0..1));
}

#[test]
fn bad_credentials_never_move_the_position() {
    let rig = Rig::with(|export| match export.headers.get("key") {
        // The Collector answers an empty request without looking at it.
        _ if export.spans.is_empty() => Reply::Accept,
        Some(key) if key == "good" => Reply::Accept,
        Some(_) => Reply::Refuse(Code::InvalidArgument, 400, "what is this".into()),
        None => Reply::Refuse(Code::Unauthenticated, 401, "who is this".into()),
    });
    rig.scratch.append("api.log", numbered(0..40));
    for (flags, words) in [(&[][..], "who is this"), (&["--header", "key=bad"], "what is this")] {
        let mut tail = rig.tail("api.log", flags);
        assert!(tail.exit_code() == Some(2) && tail.output().contains(words));
    }
    let _tail = rig.tail("api.log", &["--header", "key=good"]);
    rig.assert_receives(&numbered(0..40));
}

#[test]
fn a_poison_trace_is_isolated_and_counted() {
    let rig = Rig::with(|export| {
        match export.spans.iter().any(|span| span.get("klogspan.block.id") == "1003") {
            true => Reply::Refuse(Code::InvalidArgument, 400, "poison".into()),
            false => Reply::Accept,
        }
    });
    rig.scratch.append("api.log", numbered(0..9));
    let mut tail = rig.tail("api.log", &[]);
    rig.assert_receives(&(numbered(0..3) + &numbered(4..9)));
    assert!(
        tail.stop("TERM") == Some(0)
            && tail.output().contains(
                "rejected 2 spans: InvalidArgument: poison (Get pods at 2026-01-02T10:00:03.000Z)"
            )
    );
    assert!(!tail.output().contains("left for the next run"));
}

#[test]
fn a_receiver_that_turns_against_everything_loses_nothing() {
    static REFUSALS: AtomicUsize = AtomicUsize::new(0);
    let rig = Rig::with(|_| match REFUSALS.fetch_add(1, Ordering::Relaxed) {
        1..12 => Reply::Refuse(Code::InvalidArgument, 400, "no tenant".into()),
        12..16 => Reply::Refuse(Code::Internal, 500, "oops".into()),
        _ => Reply::Accept,
    });
    rig.scratch.append("api.log", numbered(0..1));
    let _tail = rig.tail("api.log", &[]);
    rig.assert_receives(&numbered(0..1));
    rig.scratch.append("api.log", numbered(1..5));
    rig.assert_receives(&numbered(0..5));
}

#[test]
fn each_run_adds_whole_lines_to_an_output_file() {
    let scratch = Scratch::new();
    let half_a_line = &crate::support::replay(numbered(9..10)).out[..300];
    let (output, state) = (scratch.write("spans.jsonl", half_a_line), scratch.path("state"));
    for number in 0..2 {
        let log = scratch.write("api.log", numbered(number..number + 1));
        let mut tail =
            Process::start(&mut klogspan(["tail", &log, "--state-dir", &state, "-o", &output]));
        tail.wait_for("following");
        assert_eq!(tail.stop("TERM"), Some(0));
    }
    let written = fs::read_to_string(output).unwrap();
    let is_json = |line| serde_json::from_str::<serde_json::Value>(line).is_ok();
    assert_eq!(written.lines().map(is_json).collect::<Vec<_>>(), [false, true, true]);
}
