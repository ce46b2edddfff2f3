//! The saved position.

use std::fs;
use std::path::Path;

use crate::support::logs::numbered;
use crate::support::process::{Process, eventually};
use crate::support::rig::Rig;
use crate::support::spans::sorted;
use crate::support::{Scratch, klogspan, run};

#[test]
fn from_end_skips_only_on_the_first_run() {
    let rig = Rig::new();
    rig.scratch.append("api.log", numbered(0..2));
    assert_eq!(rig.tail("api.log", &["--from-end"]).stop("TERM"), Some(0));
    rig.scratch.append("api.log", numbered(2..4));
    let _tail = rig.tail("api.log", &["--from-end"]);
    rig.assert_receives(&numbered(2..4));
}

#[test]
fn a_second_instance_names_the_lock() {
    let rig = Rig::new();
    let _first = rig.tail("api.log", &[]);
    rig.assert_refuses_to_start("state/lock");
}

#[test]
fn damaged_state_is_set_aside_and_newer_state_is_refused() {
    let rig = Rig::new();
    rig.scratch.append("api.log", numbered(0..2));
    rig.scratch.write("state/state.json", [0; 100]);
    let mut tail = rig.tail("api.log", &[]);
    assert!(
        tail.stop("TERM") == Some(0)
            && tail.output().contains("state.json.damaged")
            && tail.output().contains("from its beginning")
    );

    rig.scratch.append("api.log", numbered(2..3));
    rig.tail("api.log", &[]).stop("TERM");
    fs::write(rig.scratch.path("state/state.json"), "{\"version\":1,\"lo").unwrap();
    rig.receiver.exports().clear();
    rig.tail("api.log", &[]).stop("TERM");
    rig.assert_receives(&numbered(2..3));

    fs::write(rig.scratch.path("state/state.json"), r#"{"version":6}"#).unwrap();
    rig.assert_refuses_to_start("version 6");
}

#[test]
fn sending_goes_on_when_the_state_cannot_be_saved() {
    let rig = Rig::new();
    rig.scratch.write("state/state.json.new/in-the-way", "");
    rig.scratch.append("api.log", numbered(0..2));
    let mut tail = rig.tail("api.log", &[]);
    tail.wait_for("still sending");
    rig.assert_receives(&numbered(0..2));
    assert_eq!(tail.stop("TERM"), Some(2));
}

#[test]
fn each_set_of_inputs_has_its_own_default_state() {
    let scratch = Scratch::new();
    let tail = |name: &str| {
        Process::start(
            klogspan(["tail", &scratch.path(name), "-o", "-"])
                .env("HOME", scratch.path(""))
                .env_remove("XDG_STATE_HOME"),
        )
    };
    let (first, second) = (tail("a.log"), tail("b.log"));
    [&first, &second]
        .iter()
        .for_each(|process| process.wait_for(&format!("state in {}", scratch.path(""))));
    assert_eq!(tail("a.log").exit_code(), Some(2));
}

#[test]
fn a_trial_with_a_filter_leaves_the_default_position_alone() {
    let (rig, log) = (Rig::new(), numbered(0..3));
    let path = rig.scratch.write("api.log", &log);
    let tail = |more: &[&str]| {
        let mut command = klogspan(["tail", &path, "--endpoint", &rig.receiver.url]);
        let mut tail = Process::start(
            command.args(more).env("HOME", rig.scratch.path("")).env_remove("XDG_STATE_HOME"),
        );
        tail.wait_for("sending to");
        assert_eq!(tail.stop("TERM"), Some(0));
        rig.receiver.accepted().len()
    };
    assert_eq!([tail(&["--min-duration", "1h"]), tail(&[]), tail(&[])], [0, 6, 6]);
}

/// A release that looked elsewhere would not find what an earlier one saved.
#[test]
fn the_default_state_folder_keeps_its_name() {
    let scratch = Scratch::new();
    for (filters, name) in [
        (&[][..], "9a2b17155f00eda6"),
        (&["--verb", "get,list", "--min-duration", "2s"], "e29f1a1ff4c555a5"),
    ] {
        let mut command = klogspan(["tail", "/no-such-folder/api.log", "-o", "/dev/null"]);
        let tail = Process::start(
            command.args(filters).env("HOME", scratch.path("")).env_remove("XDG_STATE_HOME"),
        );
        tail.wait_for("state.json");
        assert!(tail.output().contains(&format!("klogspan/{name}/")), "{}", tail.output());
    }
}

/// The state was written when the fixture's logs were in `/var/log/fixture`, with blocks 0 to 4
/// delivered and block 5 half written. It also holds a log that this run does not follow.
#[test]
fn version_1_state_opens_whole() {
    let rig = Rig::new();
    for name in ["api.log", "api.log.1.gz"] {
        rig.scratch.write(name, fs::read(format!("tests/fixtures/state/v1/{name}")).unwrap());
    }
    let state = fs::read_to_string("tests/fixtures/state/v1/state.json").unwrap();
    let folder = fs::canonicalize(rig.scratch.path("")).unwrap();
    let path = rig
        .scratch
        .write("state/state.json", state.replace("/var/log/fixture", folder.to_str().unwrap()));
    let mut tail = rig.tail(folder.join("api.log").to_str().unwrap(), &[]);
    assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
    assert_eq!(rig.block_ids(), [5, 6]);
    let other = |state: &str| {
        serde_json::from_str::<serde_json::Value>(state).unwrap()["logs"]
            .as_array()
            .unwrap()
            .iter()
            .find(|log| log["path"] == "/var/log/other/0.log")
            .cloned()
    };
    assert_eq!(other(&fs::read_to_string(path).unwrap()).unwrap(), other(&state).unwrap());
}

#[test]
fn a_read_only_state_folder_stops_nothing_and_is_used_once_it_can_be() {
    let rig = Rig::new();
    rig.scratch.append("api.log", numbered(0..2));
    fs::create_dir(rig.scratch.path("state")).unwrap();
    rig.set_mode("state", 0o555);
    let mut tail = rig.tail_unprivileged("api.log", &[]);
    tail.wait_for("still sending");
    rig.assert_receives(&numbered(0..2));

    rig.set_mode("state", 0o755);
    tail.wait_for("being saved again");
    rig.assert_refuses_to_start("state/lock");
    assert_eq!(tail.stop("TERM"), Some(0));
}

/// `tests/fixtures/state/README.md` tells what had happened to each of these logs.
#[test]
fn the_state_that_0_1_0_wrote_resumes_in_place() {
    let (rig, fixture) = (Rig::new(), Path::new("tests/fixtures/state/0.1.0"));
    for entry in walkdir::WalkDir::new(fixture.join("logs")) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(fixture).unwrap().to_str().unwrap();
            rig.scratch.write(name, fs::read(&path).unwrap());
        }
    }
    let logs = fs::canonicalize(rig.scratch.path("logs")).unwrap();
    let logs = logs.to_str().unwrap();
    let state = fs::read_to_string(fixture.join("state.json")).unwrap();
    rig.scratch.write("state/state.json", state.replace("/var/log/fixture", logs));

    for _ in 0..2 {
        let mut tail = rig.tail(logs, &[]);
        assert!(tail.stop("TERM") == Some(0) && !tail.output().contains("gap"));
        assert_eq!(rig.block_ids(), [15, 16, 17, 23, 24, 25, 34, 35, 42, 43, 44]);
    }
}

/// `tests/fixtures/state/README.md` tells what each part of this state is needed for.
#[test]
fn version_2_state_opens_whole() {
    let rig = Rig::new();
    for name in ["api.log", "etcd.log"] {
        let text = fs::read(format!("tests/fixtures/state/v2/{name}")).unwrap();
        rig.scratch.write(&format!("logs/{name}"), text);
    }
    let logs = fs::canonicalize(rig.scratch.path("logs")).unwrap();
    let logs = logs.to_str().unwrap();
    let state = fs::read_to_string("tests/fixtures/state/v2/state.json").unwrap();
    let state = state.replace("/var/log/fixture", logs);
    let path = rig.scratch.write("state/state.json", &state);
    let mut tail = rig.tail(logs, &[]);

    let mut expected = run(&["replay", logs, "--output", "-"]).spans();
    let delivered: Vec<_> = (expected.iter())
        .filter(|span| ["1", "3"].contains(&span.get("klogspan.block.id")))
        .map(|span| span.trace.clone())
        .collect();
    expected.retain(|span| !delivered.contains(&span.trace));
    eventually("the rest has arrived", || rig.receiver.accepted().len() >= expected.len());
    assert_eq!(tail.stop("TERM"), Some(0));
    assert_eq!(sorted(rig.receiver.accepted()), sorted(expected));
    assert_eq!(rig.block_ids(), [2, 4]);
    assert!(tail.output().contains(&format!("gap: 7 bytes of {logs}/api.log.1 were gone")));

    let [before, after] = [state, fs::read_to_string(path).unwrap()]
        .map(|text| serde_json::from_str::<serde_json::Value>(&text).unwrap());
    for (was, is) in [
        ("/etcd/sightings/0/least", "/etcd/sightings/0/least"),
        ("/logs/0/notes/content/server/version", "/logs/0/notes/content/apiserver/later/0/version"),
        ("/logs/0/notes/content/started", "/logs/0/notes/content/apiserver/later/0/started"),
    ] {
        assert_eq!(after.pointer(is).unwrap(), before.pointer(was).unwrap());
    }
}

/// Its logs are gone, so the state is all that is left of its two incidents.
#[test]
fn version_4_state_opens_whole() {
    let rig = Rig::new();
    rig.scratch.write("state/state.json", fs::read("tests/fixtures/state/v4/state.json").unwrap());
    let _tail = rig.tail("api.log", &[]);
    eventually("both have arrived", || rig.receiver.incidents().len() == 2);
    for incident in rig.receiver.incidents() {
        assert_eq!(
            (&*incident.name, incident.get("klogspan.requests")),
            ("incident: etcd-disk", "19")
        );
        assert_eq!((incident.links.len(), &*incident.events[0].1), (6, "evidence"));
    }
}
