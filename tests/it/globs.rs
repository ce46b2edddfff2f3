//! An input may be a glob, for the user whose shell cannot list the folder.

use std::ops::ControlFlow;

use crate::support::logs::numbered;
use crate::support::{Scratch, run};

fn node() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("pods/api-1/api/0.log", numbered(0..1));
    scratch.write("pods/api-1/api/0.log.1", numbered(1..3));
    scratch.write("pods/api-2/api/0.log", numbered(3..7));
    scratch.write("pods/dns[1]/0.log", numbered(7..15));
    for name in ["pods/loop", "pods/api-1/loop", "pods/api-2/loop"] {
        std::os::unix::fs::symlink(scratch.path("pods"), scratch.path(name)).unwrap();
    }
    scratch
}

#[test]
fn a_glob_leads_to_files_and_folders() {
    let node = node();
    for (glob, blocks) in [
        ("pods/api-*/api/*.log", 5),
        ("pods/api-*/", 7),
        ("pods/api-?", 7),
        ("pods/api-[2-9]", 4),
        ("pods/**/*.log", 13),
        ("pods/api-*/**/api", 7),
        ("pods/**", 15),
        ("pods/dns[1]/0.log", 8),
    ] {
        let summary = klogspan::Reader::new([node.path(glob)]).read(|_| ControlFlow::Continue(()));
        assert!(summary.errors.is_empty(), "{glob}: {:?}", summary.errors);
        assert_eq!(summary.blocks, blocks, "{glob}");
    }
}

#[test]
fn a_glob_leads_no_further_than_it_says() {
    let scratch = Scratch::new();
    scratch.write("logs/top.log", numbered(0..1));
    scratch.write("logs/below/0.log", numbered(1..3));
    scratch.write("outside/0.log", numbered(3..7));
    std::os::unix::fs::symlink("..", scratch.path("logs/below/back")).unwrap();
    std::os::unix::fs::symlink("../..", scratch.path("logs/below/up")).unwrap();
    for (glob, blocks) in [("logs", 3), ("logs/**", 3), ("logs/**/*", 3), ("logs/b*/0.log", 2)] {
        let reader = klogspan::Reader::new([scratch.path(glob)]);
        assert_eq!(reader.read(|_| ControlFlow::Continue(())).blocks, blocks, "{glob}");
    }
    let only_folders = klogspan::Reader::new([scratch.path("outside/*/")]);
    assert_eq!(only_folders.read(|_| ControlFlow::Continue(())).errors.len(), 1);
}

#[test]
fn a_linked_folder_is_read_once() {
    let node = node();
    node.write("logs/own.log", numbered(20..21));
    for name in ["logs/a", "logs/b"] {
        std::os::unix::fs::symlink(node.path("pods/dns[1]"), node.path(name)).unwrap();
    }
    let summary = klogspan::Reader::new([node.path("logs")]).read(|_| ControlFlow::Continue(()));
    assert_eq!((summary.blocks, summary.duplicates, summary.errors.len()), (9, 0, 0));
}

#[test]
fn every_command_takes_a_glob_and_names_one_that_matches_nothing() {
    let node = node();
    for command in [&["report"][..], &["search"], &["replay", "-o", "-"]] {
        let run_on = |glob| run(&[command, &[&node.path(glob)]].concat());
        run_on("pods/api-*/").expect(0, &[]);
        run_on("pods/etcd-*/").expect(2, &["etcd-*/: no file matches"]);
    }
}
