//! A JSON record reads the same in any order of its keys, and however a tool has laid it out.

use std::fmt::Debug;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::spans::{Span, sorted};
use crate::support::{json_lines, list, read_gzipped, run_on};

/// `indent` is that of the value's own line, and nothing for a value on one line.
fn shuffled(value: &Value, indent: Option<&str>, random: &mut Rng) -> String {
    let deeper = indent.map(|indent| format!("{indent}  "));
    let mut write = |value| shuffled(value, deeper.as_deref(), random);
    let colon = if indent.is_some() { ": " } else { ":" };
    let (mut parts, [open, close]): (Vec<_>, _) = match value {
        Value::Object(members) => {
            let member = |(key, value)| format!("{}{colon}{}", json!(key), write(value));
            (members.iter().map(member).collect(), ['{', '}'])
        }
        Value::Array(elements) => (elements.iter().map(write).collect(), ['[', ']']),
        _ => return value.to_string(),
    };
    if value.is_object() {
        random.shuffle(&mut parts);
    }
    match indent.zip(deeper).filter(|_| !parts.is_empty()) {
        Some((indent, deeper)) => {
            format!("{open}\n{deeper}{}\n{indent}{close}", parts.join(&format!(",\n{deeper}")))
        }
        None => format!("{open}{}{close}", parts.join(",")),
    }
}

/// As `jq -c`, `jq`, `jq -sc` and `jq -s` write them, and behind a runtime's prefix.
fn layouts(records: &[Value], random: &mut Rng) -> [(&'static str, String); 5] {
    let mut each = |indent, prefix: &str| -> String {
        records.iter().map(|it| format!("{prefix}{}\n", shuffled(it, indent, random))).collect()
    };
    [
        ("lines", each(None, "")),
        ("indented", each(Some(""), "")),
        ("prefixed", each(None, "stderr: ")),
        ("array", shuffled(&json!(records), None, random)),
        ("indented array", shuffled(&json!(records), Some(""), random)),
    ]
}

/// The spans, and what the report says but for the places of lines and the names of files.
fn reading(log: &str) -> (Vec<Span>, Vec<String>) {
    let report = run_on(log, &["report", "--json"]).json().remove(0);
    let rows = |key: &str, columns: &[&str]| -> Vec<String> {
        let row = |row: &Value| columns.iter().map(|&it| format!("{} ", row[it])).collect();
        list(&report[key]).iter().map(row).collect()
    };
    let said = [
        rows("sources", &["kind", "start", "end"]),
        rows("events", &["start", "what", "count"]),
        rows("incidents", &["start", "requests", "reason", "load"]),
    ];
    (sorted(run_on(log, &["replay", "--output", "-"]).spans()), said.concat())
}

#[track_caller]
fn assert_reads_alike(log: &str, most_records: usize) {
    let mut records = json_lines(log);
    records.truncate(most_records);
    let (spans, said) = reading(&log.split_inclusive('\n').take(most_records).collect::<String>());
    assert!(!spans.is_empty() && said.len() > 1);
    let mut differences = Vec::new();
    for (layout, text) in layouts(&records, &mut Rng::with_seed(1)) {
        let (its_spans, it_said) = reading(&text);
        differences.extend(first_difference(layout, &it_said, &said));
        differences.extend(first_difference(layout, &its_spans, &spans));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn first_difference<T: PartialEq + Debug>(
    layout: &str,
    found: &[T],
    plain: &[T],
) -> Option<String> {
    let at = (0..found.len().max(plain.len())).find(|&at| found.get(at) != plain.get(at))?;
    Some(format!("{layout}: {:?}\n  and not {:?}", found.get(at), plain.get(at)))
}

#[test]
fn etcds_records() {
    for capture in ["1.34.3-etcd3.6", "1.37.3-v2-etcd3.7"] {
        let log = read_gzipped(format!("tests/fixtures/incidents/{capture}/etcd-3.log.gz"));
        assert_reads_alike(&log, usize::MAX);
    }
}

#[test]
fn the_apiservers_records() {
    assert_reads_alike(
        &read_gzipped("tests/fixtures/lab/1.34.3-v2-json/apiserver.log.gz"),
        usize::MAX,
    );
}

#[test]
fn audit_events() {
    assert_reads_alike(&read_gzipped("tests/fixtures/lab/1.29.4/audit.jsonl.gz"), 300);
}

#[test]
fn httplog_lines() {
    let line = |number: i64| {
        json!({
            "ts": 1_767_348_000_000 + 100 * number, "caller": "httplog/httplog.go:134", "msg": "HTTP", "v": 3,
            "verb": "GET", "URI": "/api/v1/nodes/n", "latency": if number % 2 == 0 { "1.5s" } else { "1ms" },
            "userAgent": "kubelet/v1", "audit-ID": format!("id-{number}"), "srcIP": "[::1]:4", "resp": 200,
        })
    };
    assert_reads_alike(
        &(0..200).map(|it| format!("{}\n", line(it))).collect::<String>(),
        usize::MAX,
    );
}
