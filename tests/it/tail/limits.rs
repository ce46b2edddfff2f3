//! Many files, and few descriptors.

use crate::support::logs::numbered;
use crate::support::rig::Rig;

const ROTATIONS: usize = 300;

fn write_rotations(rig: &Rig) {
    for number in 0..ROTATIONS {
        let name = format!("logs/api.log.{}", ROTATIONS - number);
        rig.scratch.write(&name, numbered(number..number + 1));
    }
    rig.scratch.write("logs/api.log", numbered(ROTATIONS..ROTATIONS + 1));
}

#[test]
fn from_end_skips_any_number_of_rotations() {
    let rig = Rig::new();
    write_rotations(&rig);
    for last in [500, 501] {
        let mut tail = rig.tail("logs/api.log", &["--from-end"]);
        tail.wait_for("following");
        rig.scratch.append("logs/api.log", numbered(last..last + 1));
        rig.assert_receives(&numbered(500..last + 1));
        assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
    }
}

#[test]
fn a_lost_file_holds_up_no_backlog_however_long() {
    let rig = Rig::new();
    rig.scratch.write("logs/api.log", numbered(500..501));
    assert_eq!(rig.tail("logs/api.log", &[]).stop("TERM"), Some(0));
    rig.remove("logs/api.log");
    write_rotations(&rig);
    let tail = rig.tail("logs/api.log", &[]);
    rig.assert_receives(&(numbered(0..ROTATIONS + 1) + &numbered(500..501)));
    assert_eq!(tail.output().matches("gap").count(), 1);
}

#[test]
fn there_may_be_more_logs_than_descriptors() {
    const LOGS: usize = 200;
    let rig = Rig::new();
    let write = |first: usize| {
        for log in 0..LOGS {
            rig.scratch
                .append(&format!("logs/{log}/0.log"), numbered(first + log..first + log + 1));
        }
    };
    write(0);
    let mut tail = rig.tail_after("ulimit -n 160", "logs", &[]);
    rig.assert_receives(&numbered(0..LOGS));
    for log in 0..LOGS {
        rig.rename(&format!("logs/{log}/0.log"), &format!("logs/{log}/0.log.1"));
    }
    write(LOGS);
    rig.assert_receives(&numbered(0..2 * LOGS));
    assert_eq!(tail.stop("TERM"), Some(0));
    assert!(!tail.output().contains("cannot") && !tail.output().contains("gap"));
}

#[test]
fn a_thousand_logs_are_all_caught_up_at_once() {
    let rig = Rig::new();
    for number in 0..1000 {
        rig.scratch.write(&format!("logs/{number}/0.log"), numbered(number..number + 1));
    }
    let _tail = rig.tail("logs", &[]);
    rig.assert_receives(&numbered(0..1000));
}
