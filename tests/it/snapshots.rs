//! What klogspan makes of every fixture, in a form that can be reviewed. Stored traces depend on our
//! spans staying as they are, ids included.
//!
//! After a change that is meant, run `INSTA_UPDATE=always cargo test snapshots` and read the diff.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::path::Path;

use chrono::DateTime;
use klogspan::{Reader, Trace};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::spans::Span;
use crate::support::{MS, list, run};

/// After the last capture, and within a year of the first.
const NOW: &str = "2027-02-01T00:00:00Z";

fn paths(pattern: &str) -> Vec<String> {
    glob::glob(pattern).unwrap().map(|path| path.unwrap().to_str().unwrap().into()).collect()
}

fn assert_snapshot(folder: &str, fixture: &str, suffix: &str, text: &str) {
    let name = Path::new(fixture).file_name().unwrap().to_str().unwrap();
    insta::with_settings!({
        snapshot_path => format!("../snapshots/{folder}"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!(format!("{name}{suffix}"), text) });
}

/// Each trace with its spans, the top one first.
fn traces(inputs: &[String]) -> Vec<(Trace, Vec<Span>)> {
    let mut traces = Vec::new();
    let reader = Reader::new(inputs).now(DateTime::parse_from_rfc3339(NOW).unwrap().into());
    let summary = reader.read(|trace| {
        let mut spans = Vec::new();
        for (resource, group) in trace.resource_spans() {
            for span in group {
                let resource = resource.iter().map(|(key, it)| (key.to_string(), it.to_string()));
                spans.push(Span { resource: resource.collect(), ..Span::new(span.into(), &[]) });
            }
        }
        spans.sort_by_key(|span| (!span.parent.is_empty(), span.start, -span.end));
        traces.push((trace, spans));
        ControlFlow::Continue(())
    });
    assert!(summary.errors.is_empty(), "{:?}", summary.errors);
    traces.sort_by_key(|(_, spans)| (spans[0].start, spans[0].id.clone()));
    traces
}

fn write_span_and_children(out: &mut String, span: &Span, all: &[Span], parent: Option<&Span>) {
    let depth = std::iter::successors(parent, |it| all.iter().find(|up| up.id == it.parent));
    let start = DateTime::from_timestamp_nanos(span.start).format("%F %T%.9f");
    let (indent, nanos) = ("  ".repeat(depth.count() + 1), span.end - span.start);
    write!(out, "{indent}{:?} {start} {nanos}ns kind={} id={}", span.name, span.kind, span.id)
        .unwrap();
    let is_new_resource = parent.is_none_or(|parent| parent.resource != span.resource);
    for (key, value) in span.resource.iter().filter(|_| is_new_resource).chain(&span.attributes) {
        write!(out, " {key}={value:?}").unwrap();
    }
    out.extend(span.error.iter().map(|error| format!(" error={error:?}")));
    out.push('\n');
    for child in span.children(all) {
        write_span_and_children(out, child, all, Some(span));
    }
}

/// The line ends with the start of the trace's id, and a digest of all else in its spans.
fn trace_lines(inputs: &[String]) -> String {
    let mut out = String::new();
    for (trace, spans) in traces(inputs) {
        let (top, mut whole) = (&spans[0], String::new());
        write_span_and_children(&mut whole, top, &spans, None);
        let start = DateTime::from_timestamp_nanos(top.start).format("%T%.3f");
        let (millis, digest) = ((top.end - top.start) / MS, xxh3_64(whole.as_bytes()) as u32);
        let (name, cause, count, id) = (trace.name(), trace.cause(), spans.len(), &top.trace[..8]);
        writeln!(out, "{start} {millis}ms {name}: {cause}, spans={count} {id} {digest:08x}")
            .unwrap();
    }
    out
}

fn report(inputs: &[String]) -> Value {
    let inputs = inputs.iter().map(String::as_str);
    run(&Vec::from_iter(["report", "--json"].into_iter().chain(inputs))).json().remove(0)
}

fn incident_lines(inputs: &[String]) -> String {
    let line = |incident: &Value| {
        let text = |key: &str| incident[key].as_str().unwrap_or("no reason");
        // The command reads the clock, so a log that states no year has today's.
        let [start, end] = ["start", "end"].map(|key| &text(key)["2026-01-02T".len()..]);
        format!("{start} to {end} [{}] {}. {}\n", text("reason"), text("headline"), text("why"))
    };
    list(&report(inputs)["incidents"]).iter().map(line).collect()
}

fn assert_capture(folder: &str, capture: &str, suffix: &str, logs: &[&str]) {
    let inputs: Vec<_> = logs.iter().flat_map(|logs| paths(&format!("{capture}/{logs}"))).collect();
    let text = format!("incidents\n{}\ntraces\n{}", incident_lines(&inputs), trace_lines(&inputs));
    assert_snapshot(folder, capture, suffix, &text);
}

#[test]
fn each_span_of_the_small_forms() {
    for form in paths("tests/fixtures/forms/*").iter().filter(|it| !it.ends_with(".expect.json")) {
        let mut out = String::new();
        for (_, spans) in traces(std::slice::from_ref(form)) {
            writeln!(out, "trace {}", spans[0].trace).unwrap();
            write_span_and_children(&mut out, &spans[0], &spans, None);
        }
        assert_snapshot("forms", form, "", &out);
    }
}

#[test]
fn each_trace_and_incident_of_the_labs_captures() {
    for capture in paths("tests/fixtures/lab/*") {
        assert_capture("lab", &capture, "", &["apiserver*"]);
        assert_capture("lab", &capture, "+audit", &["apiserver*", "audit*"]);
    }
}

#[test]
fn each_trace_and_incident_of_the_injected_faults() {
    for capture in paths("tests/fixtures/incidents/1.*") {
        assert_capture("incidents", &capture, "", &["*.log.gz", "audit*"]);
    }
}

#[test]
fn the_whole_report_on_the_example() {
    let report = report(&["examples/incident".into()]);
    assert_snapshot("report", "incident", "", &serde_json::to_string_pretty(&report).unwrap());
}
