//! Stored traces depend on our spans staying as they are, ids included. `fixtures/pinned.txt` has a
//! digest of every fixture's spans. After a change that is meant, run with `KLOGSPAN_PIN=1`.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64;

use crate::support::run;
use crate::support::spans::sorted;

const PINNED: &str = "tests/fixtures/pinned.txt";

fn paths(pattern: &str) -> impl Iterator<Item = String> {
    glob::glob(pattern).unwrap().map(|path| path.unwrap().to_str().unwrap().replace('\\', "/"))
}

fn pin(name: &str, inputs: &[&str]) -> String {
    let spans = sorted(run(&[&["replay", "--output", "-"], inputs].concat()).spans());
    let traces: BTreeSet<_> = spans.iter().map(|span| &span.trace).collect();
    let ids: Vec<_> = spans.iter().map(|span| (&span.trace, &span.id, &span.parent)).collect();
    let digest = |text: String| xxh3_64(text.as_bytes());
    format!(
        "{} traces={} spans={} ids={:016x} all={:016x}",
        name.trim_start_matches("tests/fixtures/"),
        traces.len(),
        spans.len(),
        digest(format!("{ids:?}")),
        digest(format!("{spans:?}")),
    )
}

#[test]
fn every_fixture_gives_its_pinned_spans() {
    let mut pins = Vec::new();
    for form in paths("tests/fixtures/forms/*").filter(|path| !path.ends_with(".expect.json")) {
        pins.push(pin(&form, &[&form]));
    }
    for capture in paths("tests/fixtures/lab/*") {
        let (log, audit) =
            (format!("{capture}/apiserver.log.gz"), format!("{capture}/audit.jsonl.gz"));
        pins.push(pin(&capture, &[&log]));
        pins.push(pin(&format!("{capture}+audit"), &[&log, "--audit-log", &audit]));
    }
    for capture in paths("tests/fixtures/incidents/1.*") {
        let logs = ["*.log.gz", "audit*"].map(|logs| format!("{capture}/{logs}"));
        pins.push(pin(&capture, &logs.each_ref().map(String::as_str)));
    }
    if std::env::var_os("KLOGSPAN_PIN").is_some() {
        std::fs::write(PINNED, pins.join("\n") + "\n").unwrap();
    }

    let pinned = std::fs::read_to_string(PINNED).unwrap();
    let changed: Vec<_> = pins.iter().filter(|pin| !pinned.contains(*pin)).collect();
    assert!(changed.is_empty(), "these differ from {PINNED}: {changed:#?}");
    assert_eq!(pinned.lines().count(), pins.len());
}
