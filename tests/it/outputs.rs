//! `--output` and `--html` never cost a log, or an earlier result.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::logs::{audit_id, numbered};
use crate::support::process::{Process, eventually};
use crate::support::{Run, Scratch, finish, klogspan, spans};

const REPLACING: [&str; 2] = ["replay --output", "report --html"];
const WRITING: [&str; 3] = ["replay --output", "report --html", "tail --state-dir state --output"];

fn run_in(scratch: &Scratch, line: &str) -> Run {
    finish(klogspan(line.split(' ')).current_dir(scratch.path("")), b"")
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path(name)).unwrap()
}

#[test]
fn an_input_is_refused_however_it_is_reached() {
    // A log is empty just after a rotation.
    for log in [numbered(0..1), String::new()] {
        let scratch = Scratch::new();
        let path = scratch.write("logs/a.log", &log);
        scratch.write("logs/b.log", numbered(1..2));
        fs::hard_link(&path, scratch.path("hard")).unwrap();
        symlink(&path, scratch.path("soft")).unwrap();
        for command in WRITING {
            for paths in [
                "logs/a.log logs/a.log",
                "logs/a.log logs",
                "logs/a.log logs/*.log",
                "logs/a.log soft",
                "hard logs",
                "soft logs/a.log",
            ] {
                run_in(&scratch, &format!("{command} {paths}")).expect(2, &["choose another name"]);
            }
            let mut piped = klogspan(command.split(' '));
            piped.arg(&path).current_dir(scratch.path("")).stdin(File::open(&path).unwrap());
            assert_eq!(piped.output().unwrap().status.code(), Some(2), "{command}");
        }
        for command in REPLACING {
            run_in(&scratch, &format!("{command} hard logs/b.log --audit-log logs"))
                .expect(2, &["is an input"]);
        }
        assert_eq!(read(&scratch, "logs/a.log"), log);
    }
}

/// This is what the shell makes of `--html logs/*.log`.
#[test]
fn a_file_that_is_not_ours_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.log", numbered(0..1));
    scratch.write("b.log", numbered(1..2));
    for command in WRITING {
        run_in(&scratch, &format!("{command} a.log b.log")).expect(2, &["did not write it"]);
    }
    assert_eq!(read(&scratch, "a.log"), numbered(0..1));
}

#[test]
fn earlier_output_is_replaced_through_a_link_and_keeps_its_mode() {
    for command in REPLACING {
        let scratch = Scratch::new();
        scratch.write("a.log", numbered(0..1));
        scratch.write("b.log", numbered(1..2));
        let path = scratch.write("out", "");
        fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
        symlink(&path, scratch.path("link")).unwrap();
        run_in(&scratch, &format!("{command} out a.log")).expect(0, &["wrote"]);
        run_in(&scratch, &format!("{command} link b.log")).expect(0, &["wrote"]);
        let written = read(&scratch, "out");
        assert!(written.contains(&audit_id(1)[..8]) && !written.contains(&audit_id(0)[..8]));
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_run_that_fails_leaves_earlier_output_whole() {
    for command in REPLACING {
        let scratch = Scratch::new();
        scratch.write("a.log", numbered(0..1));
        scratch.write("b.log", numbered(1..2));
        run_in(&scratch, &format!("{command} out a.log")).expect(0, &[]);
        let earlier = read(&scratch, "out");
        // A report with nothing to show is still a report.
        let no_match = (!command.starts_with("report")).then_some(("b.log --verb list", 1));
        for (inputs, code) in [("typo.log", 2), ("b.log typo.log", 2)].into_iter().chain(no_match) {
            let outcome = run_in(&scratch, &format!("{command} out {inputs}")).expect(code, &[]);
            assert!(!outcome.err.contains("wrote"), "{}", outcome.err);
            assert_eq!(read(&scratch, "out"), earlier);
            assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);
        }
        // With nothing to lose, what could be read is written.
        run_in(&scratch, &format!("{command} new b.log typo.log")).expect(2, &["wrote"]);
    }
}

#[test]
fn our_output_in_an_input_folder_is_not_read_back() {
    let scratch = Scratch::new();
    scratch.write("a.log", numbered(0..3));
    run_in(&scratch, "replay . -o spans.jsonl --verb list").expect(1, &[]);
    for _ in 0..2 {
        run_in(&scratch, "replay . -o spans.jsonl").expect(0, &["3 blocks, 6 spans"]);
        run_in(&scratch, "report . --html page.html").expect(0, &[]);
        assert_eq!(spans::from_lines(&read(&scratch, "spans.jsonl")).len(), 7);
    }
    // A block in either would be counted if the file were read.
    scratch.append("spans.jsonl", numbered(3..4));
    scratch.append("page.html", numbered(4..5));
    run_in(&scratch, "replay . -o /dev/null").expect(0, &["3 blocks, 6 spans"]);
}

#[test]
fn a_pipe_is_written_to() {
    let scratch = Scratch::new();
    scratch.write("a.log", numbered(0..1));
    assert_eq!(run_in(&scratch, "replay a.log -o /dev/stdout").expect(0, &[]).spans().len(), 2);
    let page = run_in(&scratch, "report a.log --html /dev/stdout").expect(0, &[]).out;
    assert!(page.starts_with("<!doctype html>"));
}

#[test]
fn an_empty_report_is_written_as_a_page_too() {
    let scratch = Scratch::new();
    let args = ["report", crate::support::EXAMPLE, "--html", &scratch.path("page.html")];
    crate::support::run(&args).expect(0, &["wrote"]);
    crate::support::run(&[&args[..], &["--verb", "none"]].concat()).expect(1, &["wrote"]);
    assert!(
        std::fs::read_to_string(scratch.path("page.html"))
            .unwrap()
            .contains("only what matches --verb none")
    );
}

#[test]
fn a_run_that_is_stopped_leaves_the_earlier_output_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.write("a.log", numbered(0..1));
    run_in(&scratch, "replay a.log --output spans").expect(0, &[]);
    let earlier = read(&scratch, "spans");
    let files = || fs::read_dir(scratch.path("")).unwrap().count();
    for signal in ["INT", "TERM"] {
        let mut replay = Process::start(&mut klogspan(["replay", "-o", &scratch.path("spans")]));
        // More than a pipe holds, so the run is past its start once this is written.
        replay.child.stdin.as_mut().unwrap().write_all(numbered(0..2000).as_bytes()).unwrap();
        eventually("the new output is begun", || files() == 3);
        assert_eq!(replay.stop(signal), None);
        assert_eq!((files(), read(&scratch, "spans")), (2, earlier.clone()));
    }
}
