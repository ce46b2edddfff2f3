//! `tail` against a receiver, or an output file, that changes under it.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tonic::Code;

use crate::support::logs::numbered;
use crate::support::process::{Process, eventually, free_port, http};
use crate::support::receiver::{Receiver, Reply, for_each_protocol};
use crate::support::spans::{self, Span};
use crate::support::tls::Authority;
use crate::support::{Scratch, klogspan, replay};

fn tail(scratch: &Scratch, more: &[&str]) -> Process {
    let mut command = klogspan(["tail", "api.log", "--state-dir", "state"]);
    Process::start(command.args(more).current_dir(scratch.path("")))
}

#[track_caller]
fn assert_receives(receiver: &Receiver, blocks: Range<usize>) {
    let expected = BTreeSet::from_iter(replay(numbered(blocks)).spans());
    eventually("every span has arrived", || {
        BTreeSet::from_iter(receiver.accepted()).is_superset(&expected)
    });
}

#[test]
fn no_answer_ends_it_once_the_receiver_has_accepted() {
    const REFUSALS: [fn() -> Reply; 5] = [
        || Reply::Refuse(Code::Unimplemented, 404, "no route".into()),
        || Reply::Refuse(Code::Unauthenticated, 401, "token expired".into()),
        || Reply::Refuse(Code::PermissionDenied, 302, "log in".into()),
        || Reply::Foreign("text/html", "<!doctype html>"),
        || Reply::Foreign("application/json", r#"{"error":"invalid token"}"#),
    ];
    for_each_protocol(|protocol| {
        let phase = Arc::new(AtomicUsize::new(REFUSALS.len()));
        let current = phase.clone();
        let receiver = Receiver::start(move |_, _| {
            REFUSALS.get(current.load(Ordering::Relaxed)).map_or(Reply::Accept, |refuse| refuse())
        });
        let (scratch, port) = (Scratch::new(), free_port());
        scratch.append("api.log", numbered(0..1));
        let listen = format!("127.0.0.1:{port}");
        let flags = ["--endpoint", &receiver.url, "--protocol", protocol, "--listen", &listen];
        let mut tail = tail(&scratch, &flags).listening_on(port);
        let wait_for_metric = |line: &str| {
            eventually(line, || http(&format!("http://{listen}/metrics"), None).1.contains(line));
        };
        wait_for_metric("klogspan_spans_sent_total 2\n");

        for refusal in 0..REFUSALS.len() {
            phase.store(refusal, Ordering::Relaxed);
            scratch.append("api.log", numbered(refusal + 1..refusal + 2));
            wait_for_metric("klogspan_delivery_failing 1\n");
            phase.store(REFUSALS.len(), Ordering::Relaxed);
            wait_for_metric("klogspan_delivery_failing 0\n");
        }
        assert_receives(&receiver, 0..6);
        assert_eq!(tail.stop("TERM"), Some(0));
        for words in ["no route", "token expired", "delivering again", " 0 rejected"] {
            assert!(tail.output().contains(words), "{words}");
        }
    });
}

#[test]
fn a_receiver_that_is_waited_for_and_then_refuses_the_credentials_ends_it() {
    for_each_protocol(|protocol| {
        let (scratch, port) = (Scratch::new(), free_port());
        scratch.append("api.log", numbered(0..1));
        let url = format!("http://127.0.0.1:{port}");
        let mut tail = tail(&scratch, &["--endpoint", &url, "--protocol", protocol]);
        tail.wait_for("retrying");
        let _receiver = Receiver::start_on(port, None, |_, _| {
            Reply::Refuse(Code::Unauthenticated, 401, "who are you".into())
        });
        assert_eq!(tail.exit_code(), Some(2));
        assert!(tail.output().contains("left for the next run"));
    });
}

#[test]
fn certificates_that_are_renewed_are_read_again() {
    for_each_protocol(|protocol| {
        let (scratch, port) = (Scratch::new(), free_port());
        let serve = |authority: &Authority| {
            Receiver::start_on(port, Some(authority.server_config()), |_, _| Reply::Accept)
        };
        let (old, new) = (Authority::new(), Authority::new());
        let (files, receiver) = (old.write(&scratch), serve(&old));
        scratch.append("api.log", numbered(0..1));
        let listen = format!("127.0.0.1:{}", free_port());
        let address = ["--endpoint", &receiver.url, "--protocol", protocol, "--listen", &listen];
        let tls =
            ["--ca-cert", &files.ca, "--client-cert", &files.cert, "--client-key", &files.key];
        let tail = tail(&scratch, &[address, tls].concat());
        let wait_for_count = |name: &str, least: u64| {
            eventually(name, || {
                let metrics = http(&format!("http://{listen}/metrics"), None).1;
                let count = metrics.lines().find_map(|line| line.strip_prefix(name));
                count.unwrap().trim().parse::<u64>().unwrap() >= least
            });
        };
        assert_receives(&receiver, 0..1);
        wait_for_count("klogspan_spans_sent_total", 2);

        drop(receiver);
        let receiver = serve(&new);
        scratch.append("api.log", numbered(1..2));
        wait_for_count("klogspan_retries_total", 2);
        assert!(receiver.exports().is_empty());
        new.write(&scratch);
        assert_receives(&receiver, 1..2);
        tail.wait_for("delivering again");
    });
}

#[test]
fn one_bad_backend_behind_a_balancer_loses_nothing() {
    for_each_protocol(|protocol| {
        let receiver = Receiver::start(|number, _| match number % 2 {
            0 => Reply::Accept,
            _ => Reply::Refuse(Code::InvalidArgument, 400, "no such tenant".into()),
        });
        let scratch = Scratch::new();
        let mut tail = tail(&scratch, &["--endpoint", &receiver.url, "--protocol", protocol]);
        for blocks in [0..1, 1..2, 2..3, 3..40] {
            scratch.append("api.log", numbered(blocks.clone()));
            assert_receives(&receiver, blocks);
        }
        assert_eq!(tail.stop("TERM"), Some(0));
        // Their incident is one more span, if it has ended by then.
        let has_sent = |spans| tail.output().contains(&format!("{spans} spans sent, 0 rejected"));
        assert!(has_sent(80) || has_sent(81), "{}", tail.output());
    });
}

#[test]
fn an_output_file_is_followed_through_its_rotations() {
    let scratch = Scratch::new();
    let output = scratch.path("spans.jsonl");
    let add_and_wait = |block: usize| {
        let expected: Vec<Span> = replay(numbered(block..block + 1)).spans();
        scratch.append("api.log", numbered(block..block + 1));
        eventually("the file ends with that block", || {
            let text = fs::read_to_string(&output).unwrap_or_default();
            text.ends_with('\n') && spans::from_lines(&text).ends_with(&expected)
        });
    };
    let mut tail = tail(&scratch, &["--output", "spans.jsonl"]);
    add_and_wait(0);
    // As logrotate does with `create`, `nocreate` and `copytruncate`.
    fs::rename(&output, scratch.path("spans.jsonl.1")).unwrap();
    scratch.write("spans.jsonl", "");
    add_and_wait(1);
    fs::remove_file(&output).unwrap();
    add_and_wait(2);
    fs::write(&output, "").unwrap();
    add_and_wait(3);
    assert_eq!(tail.stop("TERM"), Some(0));
}
