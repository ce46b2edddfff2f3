//! A log's files, as they are rotated.

use std::fs;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::Duration;

use crate::support::gzip;
use crate::support::logs::numbered;
use crate::support::process::eventually;
use crate::support::rig::Rig;

/// The log as a container runtime writes it, with long lines in fragments.
fn as_cri_records(log: &str) -> Vec<String> {
    let record = |flag, text: &str| format!("2026-01-02T10:07:00Z stderr {flag} {text}\n");
    let records = |line: &str| match line.split_at_checked(150) {
        Some((start, rest)) => vec![record('P', start), record('F', rest)],
        None => vec![record('F', line)],
    };
    log.lines().flat_map(records).collect()
}

#[test]
fn sixty_rotations_six_kills_and_an_outage_lose_nothing() {
    let (rig, log) = (Rig::new(), numbered(0..350));
    let rotated = |number: usize| format!("logs/0.log.20260102-10{number:04}");
    let mut tail = rig.tail("logs/*.log", &[]);
    // Four records make a block, so three in four rotations fall inside one.
    for (number, records) in as_cri_records(&log).chunks(23).enumerate() {
        for part in records.chunks(8) {
            rig.scratch.append("logs/0.log", part.concat());
            sleep(Duration::from_millis(30));
        }
        number.checked_sub(1).into_iter().for_each(|earlier| rig.compress(&rotated(earlier)));
        rig.rename("logs/0.log", &rotated(number));
        rig.is_down.store((22..38).contains(&number), Ordering::Relaxed);
        match number % 10 {
            7 => assert!(tail.stop("KILL").is_none() && !tail.output().contains("gap")),
            9 => tail = rig.tail("logs/*.log", &[]),
            _ => {}
        }
    }
    rig.assert_receives(&log);
    assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
}

#[test]
fn a_stop_leaves_a_half_written_block_for_the_next_run() {
    let (rig, log) = (Rig::new(), numbered(0..3));
    let half = log.find("Trace[1001]: ---").unwrap() + 20;
    rig.scratch.append("api.log", &log[..half]);
    assert_eq!(rig.tail("api.log", &[]).stop("INT"), Some(0));
    assert_eq!(rig.receiver.accepted().len(), 2);
    // Copied and truncated while we are down.
    rig.scratch.append("api.log", &log[half..half + 100]);
    fs::copy(rig.scratch.path("api.log"), rig.scratch.path("api.log.1")).unwrap();
    fs::write(rig.scratch.path("api.log"), &log[half + 100..]).unwrap();
    assert_eq!(rig.tail("api.log", &[]).stop("TERM"), Some(0));
    rig.assert_receives(&log);
    assert_eq!(rig.receiver.accepted().len(), 6);
}

#[test]
fn files_with_the_same_banner_are_kept_apart() {
    let (rig, banner) = (Rig::new(), "a banner that every file starts with\n".repeat(100));
    rig.scratch.append("api.log", banner.clone() + &numbered(0..2));
    let _tail = rig.tail("api.log", &[]);
    rig.assert_receives(&numbered(0..2));
    // Truncated, and grown past where we were, between two looks.
    fs::write(rig.scratch.path("api.log"), banner + &numbered(2..9)).unwrap();
    rig.assert_receives(&numbered(0..9));
}

#[test]
fn files_that_are_all_named_by_date_are_one_log() {
    let log = numbered(0..8);
    for pattern in ["api.INFO", "api-*.log", "api*", "api-2026-01-01.log"] {
        let rig = Rig::new();
        let write = |day: usize, text: &[u8]| {
            let file = rig.scratch.write(&format!("api-2026-01-0{day}.log"), text);
            rig.link("api.INFO", &file);
        };
        let mut days = log.as_bytes().chunks(log.len() / 5 + 1).enumerate();
        days.by_ref().take(2).for_each(|(day, text)| write(day + 1, text));
        assert_eq!(rig.tail(pattern, &[]).stop("TERM"), Some(0));
        fs::remove_file(rig.scratch.path("api-2026-01-01.log")).unwrap();
        days.for_each(|(day, text)| write(day + 1, text));
        let mut tail = rig.tail(pattern, &[]);
        rig.assert_receives(&log);
        assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"), "{pattern}");
        assert_eq!(rig.receiver.accepted().len(), 16, "{pattern}");
    }
}

#[test]
fn a_dated_file_may_be_rotated_or_lost_in_its_turn() {
    for pattern in ["api-20260102.log", "api-*.log"] {
        let rig = Rig::new();
        rig.scratch.append("api-20260102.log", numbered(0..1));
        assert_eq!(rig.tail(pattern, &[]).stop("TERM"), Some(0));
        rig.scratch.append("api-20260102.log", numbered(1..2));
        rig.rename("api-20260102.log", "api-20260102.log.1");
        rig.scratch.append("api-20260102.log", numbered(2..3));
        let mut tail = rig.tail(pattern, &[]);
        assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
        rig.assert_receives(&numbered(0..3));
        for name in ["api-20260102.log", "api-20260102.log.1"] {
            fs::remove_file(rig.scratch.path(name)).unwrap();
        }
        rig.tail(pattern, &[]).wait_for("gap");
    }
}

#[test]
fn an_unfinished_gzip_is_waited_for() {
    let (rig, log) = (Rig::new(), numbered(0..50));
    let packed = gzip(&log[..10_000]);
    rig.scratch.append("api.log.1.gz", &packed[..packed.len() / 2]);
    rig.scratch.append("api.log", &log[10_000..]);
    let tail = rig.tail("api.log", &[]);
    tail.wait_for("following");
    rig.scratch.append("api.log.1.gz", &packed[packed.len() / 2..]);
    rig.assert_receives(&log);
}

#[test]
fn old_compressed_files_are_read_for_what_they_hold() {
    let rig = Rig::new();
    let damaged = gzip(numbered(0..2));
    // A damaged one, and one that only has the name of the plain file beside it.
    for (name, bytes) in
        [("api.log.2.gz", &damaged[..damaged.len() - 4]), ("api.log.1.gz", &gzip(numbered(2..4)))]
    {
        fs::File::open(rig.scratch.write(name, bytes))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    rig.scratch.write("api.log.1", numbered(4..6));
    let mut tail = rig.tail("api.log", &[]);
    assert!(
        tail.stop("TERM") == Some(0)
            && tail.output().contains("api.log.2.gz was truncated, deleted or damaged")
    );
    rig.assert_receives(&numbered(0..6));
}

#[test]
fn an_older_file_that_is_found_late_spoils_no_block() {
    let (rig, log) = (Rig::new(), numbered(5..7));
    let open_block = log.find("Trace[1006]: ---").unwrap();
    rig.scratch.append("api.log", &log[..open_block]);
    let mut tail = rig.tail("api.log", &[]);
    rig.assert_receives(&numbered(5..6));
    rig.scratch.write("api.log.1", numbered(0..5) + "half a line");
    eventually("the older file is read", || rig.distinct().len() >= 10);
    rig.scratch.append("api.log", &log[open_block..]);
    rig.assert_receives(&numbered(0..7));
    assert_eq!(tail.stop("TERM"), Some(0));
    let mut again = rig.tail("api.log", &[]);
    assert!(again.stop("TERM") == Some(0) && again.output().contains("stopped: 0 spans sent"));
}

#[test]
fn rotations_in_a_folder_below_are_the_same_log() {
    let log = numbered(0..8);
    let parts: Vec<&[u8]> = log.as_bytes().chunks(log.len() / 4 + 30).collect();
    for pattern in ["logs/api.log", "logs/*.log", "logs"] {
        let rig = Rig::new();
        rig.scratch.append("logs/api.log", parts[0]);
        assert_eq!(rig.tail(pattern, &[]).stop("TERM"), Some(0));
        rig.scratch.append("logs/api.log", parts[1]);
        fs::create_dir_all(rig.scratch.path("logs/old/api")).unwrap();
        rig.rename("logs/api.log", "logs/old/api/api.log.2");
        rig.compress("logs/old/api/api.log.2");
        rig.scratch.append("logs/old/api/api.log.1", parts[2]);
        rig.scratch.append("logs/api.log", parts[3]);
        let mut tail = rig.tail(pattern, &[]);
        assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"), "{pattern}");
        rig.assert_receives(&log);
        assert_eq!(rig.receiver.accepted().len(), 16, "{pattern}");
    }
}

#[test]
fn a_folder_below_with_a_live_log_of_the_same_name_is_another_server() {
    let rig = Rig::new();
    rig.scratch.write("api.log", numbered(0..1));
    rig.scratch.write("cp2/api.log.1", numbered(1..2));
    rig.scratch.write("cp2/old/api.log.2", numbered(2..3));
    rig.scratch.write("cp2/api.log", numbered(3..4));
    rig.scratch.write("cp3/api.log.gz", gzip(numbered(4..5)));
    assert_eq!(rig.tail("api.log", &[]).stop("TERM"), Some(0));
    rig.assert_receives(&numbered(0..1));
}

#[test]
fn two_files_that_are_both_being_written_are_not_one_stream() {
    for names in [["api-20240101.log", "api-20240102.log"], ["api.2.log", "api.log"]] {
        let rig = Rig::new();
        let logs = [numbered(0..6), numbered(6..12)];
        // Each write ends inside the next block's first line, as a buffered writer's do.
        let cut = |file: usize, blocks: usize| {
            let whole = numbered(6 * file..6 * file + blocks).len();
            if blocks == 0 { 0 } else { logs[file].len().min(whole + 100) }
        };
        let write = |blocks: usize| {
            for (file, name) in names.into_iter().enumerate() {
                let part = &logs[file][cut(file, blocks - 1)..cut(file, blocks)];
                rig.scratch.append(&format!("logs/{name}"), part);
            }
        };
        let has_arrived = |number: usize| rig.block_ids().contains(&(1000 + number));
        write(1);
        let mut tail = rig.tail("logs", &[]);
        eventually("the first block has arrived", || has_arrived(0));
        for blocks in 2..=6 {
            write(blocks);
            eventually("both go on", || has_arrived(blocks - 1) && has_arrived(5 + blocks));
            if blocks == 4 {
                assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
                tail = rig.tail("logs", &[]);
            }
        }
        rig.assert_receives(&logs.concat());
    }
}
