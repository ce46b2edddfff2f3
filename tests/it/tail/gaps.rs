//! Every loss is a gap, and every gap is a loss.

use std::fs;
use std::sync::atomic::Ordering;

use crate::support::logs::numbered;
use crate::support::process::eventually;
use crate::support::rig::{Rig, Scrape};

#[test]
fn a_file_that_went_before_it_was_delivered_is_a_gap() {
    let rig = Rig::new();
    rig.is_down.store(true, Ordering::Relaxed);
    rig.scratch.append("api.log", numbered(0..2));
    let mut tail = rig.tail("api.log", &[]);
    tail.wait_for("cannot deliver");
    tail.stop("KILL");
    fs::write(rig.scratch.path("api.log"), numbered(2..9)).unwrap();
    rig.is_down.store(false, Ordering::Relaxed);
    rig.tail("api.log", &[]).wait_for(&format!("gap: {} bytes", numbered(0..2).len()));
}

#[test]
fn a_link_that_moved_while_we_were_down_is_a_gap() {
    let rig = Rig::new();
    for (number, name) in ["a", "a", "b"].into_iter().enumerate() {
        let file = rig.scratch.write(name, numbered(number..number + 1));
        rig.link("current", &file);
        let mut tail = rig.tail("current", &[]);
        assert!(tail.stop("TERM") == Some(0) && tail.output().contains("gap") == (name == "b"));
    }
    rig.assert_receives(&numbered(0..3));
}

#[test]
fn a_truncation_in_mid_line_does_not_splice_two_blocks() {
    let rig = Rig::new();
    rig.scratch.append("api.log", numbered(0..1) + &numbered(1..2)[..170]);
    let tail = rig.tail("api.log", &[]);
    rig.assert_receives(&numbered(0..1));
    fs::write(rig.scratch.path("api.log"), numbered(2..3)).unwrap();
    rig.assert_receives(&(numbered(0..1) + &numbered(2..3)));
    assert!(tail.output().contains("gap"));
}

#[test]
fn an_unreadable_file_is_a_backlog_and_then_a_gap() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    rig.scratch.write("api.log", numbered(0..2));
    let tail = rig.tail_unprivileged("api.log", &scrape.flags());
    rig.assert_receives(&numbered(0..2));
    for (number, mode) in [(2, 0), (3, 0), (4, 0o644)] {
        rig.scratch.write("next", numbered(number..number + 1));
        rig.set_mode("next", mode);
        rig.rename("api.log", &format!("api.log-2026010{number}"));
        rig.rename("next", "api.log");
    }
    let figures =
        || ["unreadable_files", "bytes_behind", "gaps_total"].map(|name| scrape.metric(name));
    eventually("they are counted", || figures() == [2, numbered(2..4).len(), 0]);

    rig.set_mode("api.log-20260104", 0o644);
    rig.assert_receives(&(numbered(0..2) + &numbered(3..5)));
    rig.remove("api.log-20260103");
    eventually("the other is a gap", || figures() == [0, 0, 1]);
    assert!(tail.output().contains(&format!("gap: {} bytes", numbered(2..3).len())));
}

#[test]
fn a_file_that_is_closed_to_us_after_a_restart_holds_up_no_other() {
    let rig = Rig::new();
    rig.scratch.write("api-20260101.log", numbered(0..1));
    assert_eq!(rig.tail("api-*.log", &[]).stop("TERM"), Some(0));
    rig.scratch.append("api-20260101.log", numbered(1..2));
    rig.set_mode("api-20260101.log", 0);
    rig.scratch.write("api-20260102.log", numbered(2..3));
    let mut tail = rig.tail_unprivileged("api-*.log", &[]);
    rig.assert_receives(&(numbered(0..1) + &numbered(2..3)));
    rig.set_mode("api-20260101.log", 0o644);
    rig.assert_receives(&numbered(0..3));
    assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
}

#[test]
fn a_delivered_file_that_we_saw_deleted_is_no_gap_at_the_next_start() {
    let rig = Rig::new();
    rig.scratch.write("pod/0.log", numbered(0..1));
    rig.scratch.write("pod/1.log", numbered(1..2));
    let mut tail = rig.tail("pod/*.log", &[]);
    rig.assert_receives(&numbered(0..2));
    rig.remove("pod/0.log");
    assert_eq!(tail.stop("TERM"), Some(0));
    let mut again = rig.tail("pod/*.log", &[]);
    assert!(again.stop("TERM") == Some(0) && !again.output().contains("gap"));
}

#[test]
fn a_dangling_link_is_a_gap_and_is_read_when_its_file_appears() {
    let (rig, scrape) = (Rig::new(), Scrape::new());
    let delivered = rig.scratch.write("docker/a/a-json.log", numbered(0..1));
    fs::create_dir(rig.scratch.path("pod")).unwrap();
    rig.link("pod/0.log", &delivered);
    let tail = rig.tail("pod/*.log", &scrape.flags());
    rig.assert_receives(&numbered(0..1));

    // A link outlives the file that we have read through it, and that is no loss.
    fs::remove_dir_all(rig.scratch.path("docker")).unwrap();
    rig.link("pod/1.log", &rig.scratch.path("docker/b/b-json.log"));
    let figures = || ["unreadable_files", "gaps_total"].map(|name| scrape.metric(name));
    eventually("it is counted", || figures() == [1, 1]);
    assert!(tail.output().contains("pod/1.log, a link to "));

    rig.scratch.write("docker/b/b-json.log", numbered(1..2));
    rig.assert_receives(&numbered(0..2));
    eventually("it is no longer unreadable", || figures() == [0, 1]);
}

#[test]
fn from_end_skips_nothing_after_a_run_that_saved_no_position() {
    let rig = Rig::new();
    rig.scratch.write("state/state.json.new/in-the-way", "");
    rig.scratch.append("api.log", numbered(0..1));
    let mut tail = rig.tail("api.log", &["--from-end"]);
    tail.wait_for("cannot save");
    tail.stop("KILL");
    rig.scratch.append("api.log", numbered(1..3));
    fs::remove_dir_all(rig.scratch.path("state/state.json.new")).unwrap();
    assert_eq!(rig.tail("api.log", &["--from-end"]).stop("TERM"), Some(0));
    rig.assert_receives(&numbered(0..3));

    // Whoever removes a position that was saved means to start afresh.
    rig.remove("state/state.json");
    rig.scratch.append("api.log", numbered(3..4));
    assert_eq!(rig.tail("api.log", &["--from-end"]).stop("TERM"), Some(0));
    rig.assert_receives(&numbered(0..3));
}

#[test]
fn from_end_with_a_read_only_state_folder_is_a_gap() {
    let rig = Rig::new();
    fs::create_dir(rig.scratch.path("state")).unwrap();
    rig.set_mode("state", 0o555);
    rig.tail_unprivileged("api.log", &["--from-end"]).wait_for("gap: no position can be kept");
}
