//! The root causes that were injected into the captures, and ways to change their logs.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use chrono::{DateTime, Datelike, NaiveDateTime, TimeDelta};
use regex::{Captures, Regex};
use serde_json::Value;

use super::{Run, Scratch, list, read_gzipped, run};

pub const FIXTURES: &str = "tests/fixtures/incidents";

/// Each file's name and text.
pub type Files = Vec<(String, String)>;

pub struct Capture {
    pub logs: Files,
    pub faults: Vec<Value>,
}

impl Capture {
    pub fn named(name: &str) -> Self {
        let paths =
            glob::glob(&format!("{FIXTURES}/{name}/[aek]*.gz")).unwrap().map(Result::unwrap);
        let log = |path: PathBuf| {
            (format!("{}.log", path.file_prefix().unwrap().display()), read_gzipped(&path))
        };
        let faults = read_json(format!("{FIXTURES}/{name}/incidents.json").into());
        Self { logs: paths.map(log).collect(), faults: list(&faults).to_vec() }
    }

    pub fn log(&self, name: &str) -> &str {
        &self.logs.iter().find(|(its, _)| its == name).unwrap().1
    }

    /// Its logs, with the text that `change` gives for each name and text.
    pub fn changed(&self, change: impl Fn(&str, &str) -> String) -> Files {
        self.logs.iter().map(|(name, text)| (name.clone(), change(name, text))).collect()
    }

    /// For each fault, that of the incident which shares most time with it.
    pub fn reasons(&self, report: &Value) -> Vec<Value> {
        self.faults.iter().map(|fault| incident_of(report, fault)["reason"].clone()).collect()
    }
}

pub fn incident_of<'a>(report: &'a Value, fault: &Value) -> &'a Value {
    let near = list(&report["incidents"]).iter().filter(|it| overlap(it, fault) >= 0);
    near.max_by_key(|it| overlap(it, fault)).unwrap_or(&Value::Null)
}

/// Runs a command on a folder of these files.
pub fn run_on_files(files: &[(String, String)], args: &[&str]) -> Run {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(&format!("logs/{name}"), text);
    }
    run(&[args, &[&scratch.path("logs")]].concat())
}

pub fn report_on(files: &[(String, String)]) -> Value {
    run_on_files(files, &["report", "--json"]).json().remove(0)
}

/// Moves the times that state their zone.
pub fn with_instants_moved(log: &str, by: TimeDelta) -> String {
    static INSTANT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9-]{10}T[0-9:.]+(?:Z|[+-]00:?00)").unwrap());
    let moved = |found: &Captures<'_>| {
        let time = DateTime::parse_from_str(&found[0], "%FT%T%.f%#z").unwrap();
        (time + by).format("%FT%T%.6fZ").to_string()
    };
    INSTANT.replace_all(log, moved).into_owned()
}

/// Moves the times in klog's headers and in blocks, by whole seconds.
pub fn with_local_times_moved(log: &str, by: TimeDelta) -> String {
    static LOCAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^([IWEF])([0-9]{4} [0-9:]{8})|(\()([0-9]{2}-[A-Z][a-z]{2}-[0-9]{4} [0-9:]{8})|(ms \()([0-9:]{8})").unwrap()
    });
    let moved = |found: &Captures<'_>| {
        let (_, [lead, time]) = found.extract();
        let (missing, its_format, format) = match lead {
            "(" => ("", "", "%d-%b-%Y %T"),
            "ms (" => ("2026-01-02 ", "%F ", "%T"),
            _ => ("2026 ", "%Y ", "%m%d %T"),
        };
        let time = NaiveDateTime::parse_from_str(
            &format!("{missing}{time}"),
            &format!("{its_format}{format}"),
        );
        format!("{lead}{}", (time.unwrap() + by).format(format))
    };
    LOCAL.replace_all(log, moved).into_owned()
}

/// Gives each request another id.
pub fn with_other_ids(log: &str, number: usize) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9a-f]{4}([0-9a-f]{4}-[0-9a-f]{4}-4[0-9a-f]{3}-)").unwrap()
    });
    ID.replace_all(log, format!("{number:04x}${{1}}")).into_owned()
}

pub fn reason_for(injected: &Value) -> &'static str {
    match injected["cause"].as_str().unwrap() {
        "disk" => "etcd-disk",
        "leader-change" => "etcd-election",
        "quorum-loss" => "etcd-quorum",
        "peer-network" => "etcd-peers",
        "client-network" => "path-to-etcd",
        "defrag" => "etcd-defrag",
        "quota" => "etcd-quota",
        "etcd-starved" => "etcd-paused",
        "apiserver-starved" => "apiserver-paused",
        "apiserver-restart" => "apiserver-restart",
        "expensive-read" | "throttled" => "heavy-client",
        "webhook" => "webhook",
        "slow-statement" | "database-locked" => "sql",
        other => panic!("{other} has no reason"),
    }
}

/// Within one winter, since a log with no year is dated by today's, and the captures span New Year.
pub fn millis(range: &Value) -> Range<i64> {
    let time = |key| DateTime::parse_from_rfc3339(range[key].as_str().unwrap()).unwrap();
    let year = |key| if time(key).month() > 6 { 1999 } else { 2000 };
    let millis = |key| time(key).with_year(year(key)).unwrap().timestamp_millis();
    millis("start")..millis("end")
}

/// Negative if they are apart.
pub fn overlap(one: &Value, other: &Value) -> i64 {
    let (one, other) = (millis(one), millis(other));
    one.end.min(other.end) - one.start.max(other.start)
}

pub fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
