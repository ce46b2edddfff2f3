//! Scores us against what real apiservers' own tracing recorded for the same requests.
//! `cargo test accuracy -- --nocapture` prints the figures in `docs/spans.md`.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::spans::{Span, blocks};
use crate::support::{MS, json_lines, list, read_gzipped, run};

struct Capture {
    folder: PathBuf,
    etcd_version: String,
    spans: Vec<Span>,
    truth: Vec<Value>,
}

fn captures(joins_audit_log: bool) -> Vec<Capture> {
    let capture = |meta_path: PathBuf| {
        let meta: Value = serde_json::from_slice(&std::fs::read(&meta_path).unwrap()).unwrap();
        let [log, audit, truth] = ["apiserver.log.gz", "audit.jsonl.gz", "truth.jsonl.gz"]
            .map(|name| meta_path.with_file_name(name));
        let mut args = vec![
            "replay",
            "--output",
            "-",
            log.to_str().unwrap(),
            "--timezone",
            meta["tz"].as_str().unwrap(),
        ];
        args.extend(
            ["--audit-log", audit.to_str().unwrap()].into_iter().filter(|_| joins_audit_log),
        );
        let outcome = run(&args).expect(0, &[]);
        assert!(
            !outcome.err.contains("left out") && !outcome.err.contains("incomplete"),
            "{}",
            outcome.err
        );
        let spans = outcome.spans();
        assert_eq!(meta["trace_blocks"], blocks(&spans).len());
        let truth = if truth.exists() { json_lines(&read_gzipped(truth)) } else { Vec::new() };
        let etcd_version = meta["etcd_version"].as_str().unwrap().into();
        Capture { folder: meta_path.parent().unwrap().into(), etcd_version, spans, truth }
    };
    glob::glob("tests/fixtures/lab/*/meta.json").unwrap().map(Result::unwrap).map(capture).collect()
}

impl Capture {
    fn block(&self, truth: &Value) -> &Span {
        self.spans.iter().find(|span| truth["id"] == span.get("klogspan.block.id")).unwrap()
    }
}

fn score<'a>(
    captures: impl Iterator<Item = &'a Capture>,
    has_audit_log: bool,
) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    let mut count = |what, is_so: bool| *counts.entry(what).or_default() += usize::from(is_so);
    for capture in captures {
        for truth in &capture.truth {
            let block = capture.block(truth);
            assert!(
                block.has_fields(&truth["fields"])
                    && (block.start - truth["start"].as_i64().unwrap()).abs() <= 3 * MS,
                "{truth}"
            );
            let mut nested = block.descendants(&capture.spans);
            for truth in list(&truth["nested"]) {
                let fits = |span: &&Span| {
                    truth["name"] == span.logged_name() && span.has_fields(&truth["fields"])
                };
                let distance = |span: &&Span| (span.start - truth["start"].as_i64().unwrap()).abs();
                let span = nested.iter().copied().filter(fits).min_by_key(distance).unwrap();
                nested.retain(|other| other.id != span.id);
                let (error, is_estimate) = (
                    (span.end - truth["end"].as_i64().unwrap()).abs(),
                    span.get("klogspan.end_estimated") == "true",
                );
                count("nested", true);
                count("within 5 ms", error <= 5 * MS);
                count("estimated", is_estimate);
                count("off by over 20 ms and not marked", error > 20 * MS && !is_estimate);
            }
            // With its audit event, a request's cause also covers the wait before its block.
            let whole = truth.get("request_cause").filter(|_| has_audit_log);
            if let Some(cause) = whole.unwrap_or(&truth["cause"]).as_str() {
                let said = block.get("klogspan.cause");
                count("causes", true);
                count("right", said == cause);
                count("hedged", said != cause && said.contains(cause));
                count("wrong", !said.contains(cause) && said != "unknown");
            }
        }
    }
    counts
}

#[test]
fn ends_and_causes_match_the_apiservers_own_spans() {
    let mut scores = Vec::new();
    for (logs, joins_audit_log) in [("the log alone", false), ("with the audit log", true)] {
        let captures = captures(joins_audit_log);
        let on = |etcd: &str| {
            let uses = |capture: &&Capture| capture.etcd_version.starts_with(etcd);
            let counts = score(captures.iter().filter(uses), joins_audit_log);
            println!("{logs}, on etcd {etcd}: {counts:?}");
            counts
        };
        let [older, current, newest] = ["3.4", "3.6", "3.7"].map(on);
        assert_eq!((older["nested"], older["causes"], older["wrong"]), (1575, 755, 0));
        assert!(older["within 5 ms"] >= 1543 && older["right"] >= 677 && older["estimated"] <= 266);
        // One cached list waited 0.6 s for etcd and 2.5 s for its reader, and reads as if all were etcd's.
        assert_eq!((current["nested"], current["wrong"]), (339, 1));
        assert!(current["within 5 ms"] >= 327 && current["causes"] - current["right"] <= 7);
        assert_eq!((newest["nested"], newest["wrong"]), (271, 0));
        assert!(newest["within 5 ms"] >= 267 && newest["causes"] - newest["right"] <= 13);
        for counts in [&older, &current, &newest] {
            assert_eq!(counts["off by over 20 ms and not marked"], 0);
        }
        scores.push(older);
    }
    assert!(
        scores[1]["estimated"] < scores[0]["estimated"]
            && scores[1]["hedged"] < scores[0]["hedged"]
    );
}

#[test]
fn spans_fit_together_for_jaegers_critical_path() {
    for Capture { spans, .. } in captures(true) {
        assert_eq!(spans.iter().map(|span| &span.id).collect::<HashSet<_>>().len(), spans.len());
        for span in &spans {
            let children = span.children(&spans);
            for (index, child) in children.iter().enumerate() {
                assert!(
                    span.start <= child.start && child.start < child.end && child.end <= span.end,
                    "{child:?}"
                );
                for later in &children[index + 1..] {
                    assert_ne!(child.end, later.start, "{child:?} touches {later:?}");
                    let is_overlap = later.end.min(child.end) - later.start.max(child.start) > 0
                        && [child, later].iter().all(|span| span.end - span.start > 2 * MS);
                    assert!(
                        !(is_overlap && (later.is("step") || child.is("step"))),
                        "{child:?} overlaps {later:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn requests_gain_their_true_status_and_user() {
    let (mut requests, mut joined) = (0, 0);
    for Capture { folder, spans, .. } in captures(true) {
        let events = json_lines(&read_gzipped(folder.join("audit.jsonl.gz")));
        let causes_own = |span: &&&Span| span.get("user-agent").starts_with("kube-apiserver/");
        requests += blocks(&spans)
            .iter()
            .filter(|span| !span.get("url.path").is_empty() && !causes_own(span))
            .count();
        // The apiserver's own requests are in httplog, but not in the lab's audit log.
        for request in spans.iter().filter(|span| !span.get("user.name").is_empty()) {
            let Some(block) =
                request.children(&spans).into_iter().find(|it| !it.get("url.path").is_empty())
            else {
                continue;
            };
            let end = |event: &Value| {
                chrono::DateTime::parse_from_rfc3339(event["stageTimestamp"].as_str().unwrap())
                    .unwrap()
                    .timestamp_micros()
                    * 1000
            };
            let has_id = |event: &&Value| {
                event["auditID"]
                    .as_str()
                    .unwrap()
                    .starts_with(request.get("audit-id").trim_end_matches("...TRUNCATED"))
            };
            let event = events
                .iter()
                .filter(has_id)
                .min_by_key(|event| (end(event) - request.end).abs())
                .unwrap();
            assert_eq!(
                event["responseStatus"]["code"].to_string(),
                request.get("http.response.status_code")
            );
            assert_eq!(event["user"]["username"], request.get("user.name"));
            if let Some(agent) = block.attributes.get("user-agent") {
                assert_eq!(event["userAgent"].as_str().unwrap().get(..20), agent.get(..20));
            }
            joined += 1;
        }
    }
    println!("{joined} of {requests} requests joined");
    assert!(joined * 100 >= requests * 98 && requests > 1000);
}
