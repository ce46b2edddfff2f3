//! The unwrapper as a whole, with made-up anchors.

mod blocks;
mod edges;
mod messages;
mod objects;

use std::sync::{Arc, LazyLock};

use serde_json::json;

use super::*;
use crate::model::time::parse;
use crate::model::{Emitter, Log, Written};

pub const STAMP: &str = "2026-01-02T10:00:01.5Z";

pub static ANCHORS: LazyLock<Arc<Anchors>> = LazyLock::new(|| {
    let message = |text| Anchor { text, shape: Shape::Message, is_wanted: |_, _| true };
    let is_slow = |record: &[u8], at: usize| !record[at..].windows(4).any(|word| word == b"fast");
    let anchors = [
        Anchor { text: b"auditID", shape: Shape::JsonObject, is_wanted: is_slow },
        Anchor { is_wanted: is_slow, ..message(b"httplog.go") },
        message(b"took too long"),
        message(b"etcdserver: "),
        message(b"Slow SQL"),
    ];
    Arc::new(Anchors::new(anchors.into()))
});

struct NoBlocks;

impl BlockReader for NoBlocks {
    fn marked(&mut self, text: MarkedText<'_>, _: Surroundings<'_>) -> usize {
        text.line.len()
    }

    fn quoted(&mut self, _: u64, _: Surroundings<'_>) {}

    fn unmarked(&mut self, _: &[u8], _: Surroundings<'_>) {}

    fn is_listening(&self) -> bool {
        false
    }

    fn is_continuation(&self, _: u64, _: &[u8], _: Surroundings<'_>) -> bool {
        false
    }
}

#[derive(Debug, PartialEq)]
struct Found {
    selection: Selection,
    text: String,
    line: u64,
    emitter: Emitter,
    stamp: Option<Written>,
}

fn read_in_pieces(log: &str, size: usize, is_searched_ahead: bool) -> Vec<Found> {
    let mut found = Vec::new();
    let mut take = |line: Line<'_>| {
        found.push(Found {
            selection: line.selection,
            text: String::from_utf8_lossy(line.text).into(),
            line: line.position.line,
            emitter: line.emitter(),
            stamp: line.stamp(),
        });
    };
    let sinks = &mut Sinks { blocks: &mut NoBlocks, lines: &mut take };
    let mut unwrapper = Unwrapper::new(Log::named("log"), ANCHORS.clone());
    for piece in log.as_bytes().chunks(size) {
        unwrapper.feed(
            piece,
            is_searched_ahead.then(|| CandidateLines::ahead(piece, &ANCHORS)),
            sinks,
        );
    }
    unwrapper.interrupt(sinks);
    found
}

/// All lines, which must not depend on the size of the reads, or on who searches them.
fn read(log: &str) -> Vec<Found> {
    let found = read_in_pieces(log, usize::MAX, false);
    for (size, is_searched_ahead) in [(7 + log.len() / 100, false), (1 + log.len() / 3, true)] {
        assert!(found == read_in_pieces(log, size, is_searched_ahead), "{log:.2000}");
    }
    found
}

fn anchored(log: &str) -> Vec<Found> {
    read(log).into_iter().filter(|line| matches!(line.selection, Selection::Anchor(_))).collect()
}

fn texts(log: &str) -> Vec<String> {
    anchored(log).into_iter().map(|line| line.text).collect()
}

fn cell(text: &str) -> String {
    if text.contains([',', '"']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    }
}

fn docker(text: &str) -> String {
    format!("{{\"log\":{},\"stream\":\"stderr\",\"time\":\"{STAMP}\"}}\n", json!(text))
}

struct Form {
    name: &'static str,
    log: String,
}

/// The lines in each form that has a stamp of [`STAMP`], to the second.
fn stamped_forms(lines: &[&str]) -> Vec<Form> {
    let each =
        |wrap: &dyn Fn(&str) -> String| lines.iter().map(|line| wrap(line)).collect::<String>();
    let split = |wrap: &dyn Fn(&str, bool) -> String| {
        each(&|line| {
            let parts: Vec<_> = line.as_bytes().chunks(5).map(String::from_utf8_lossy).collect();
            parts.iter().enumerate().map(|(at, part)| wrap(part, at + 1 == parts.len())).collect()
        })
    };
    let event = |line: &&str| json!({ "logStreamName": "a", "message": line, "timestamp": STAMP });
    let export = json!({ "events": Vec::from_iter(lines.iter().map(event)) });
    let rows = Vec::from_iter(lines.iter().map(|line| json!(["1767348001500000000", line])));
    let forms = [
        ("CRI", each(&|line| format!("{STAMP} stderr F {line}\n"))),
        (
            "CRI, split",
            split(&|part, is_last| {
                format!("{STAMP} stderr {} {part}\n", if is_last { 'F' } else { 'P' })
            }),
        ),
        ("Docker", each(&|line| docker(&format!("{line}\n")))),
        (
            "Docker, split",
            split(&|part, is_last| docker(&format!("{part}{}", if is_last { "\n" } else { "" }))),
        ),
        ("kubectl", each(&|line| format!("[pod/a/b] {STAMP} {line}\r\n"))),
        ("grep", each(&|line| format!("a/0.log:12:{STAMP} stderr F {line}\n"))),
        ("journal", each(&|line| format!("{STAMP} n1 k3s[7]: {line}\n"))),
        (
            "journal's JSON",
            each(&|line| format!("{}\n", json!({ "MESSAGE": line, "_TIME": STAMP }))),
        ),
        (
            "logfmt",
            each(&|line| format!("time=\"{STAMP}\" level=info msg={} unit=a\n", json!(line))),
        ),
        (
            "two JSONs",
            each(&|line| format!("{}\n", json!({ "body": docker(&format!("{line}\n")) }))),
        ),
        ("export", export.to_string()),
        ("indented export", format!("{export:#}")),
        ("Loki", json!({ "values": rows }).to_string()),
        (
            "CSV",
            "time,message,stream\n".to_owned()
                + &each(&|line| format!("{STAMP},{},a\n", cell(line))),
        ),
    ];
    forms.map(|(name, log)| Form { name, log }).into()
}

/// Asserts that of `lines`, just the `wanted` come out of every form, exact and with its stamp.
fn assert_read_in_any_form(lines: &[&str], wanted: &[&str]) {
    assert_eq!(texts(&lines.join("\n")), wanted);
    let second = |instant: crate::model::Instant| instant.floor(crate::model::SECOND);
    let expected = parse::leading_instant(STAMP.as_bytes()).map(second);
    for Form { name, log } in stamped_forms(lines) {
        assert_eq!(texts(&log), wanted, "{name}");
        for line in anchored(&log) {
            assert!(
                matches!(line.stamp, Some(Written::Instant(stamp)) if Some(second(stamp)) == expected),
                "{name}: {line:?}"
            );
        }
    }
}
