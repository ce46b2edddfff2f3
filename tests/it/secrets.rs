//! What an error quotes of a Secret, and any credential, is in no output.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;

use crate::support::logs::{Block, audit_event, klog, lines_of};
use crate::support::{Scratch, gunzip, run_on};

const SECRET: &str = "/api/v1/namespaces/shop/secrets/db";
const POD: &str = "/api/v1/namespaces/shop/pods/web";
const WEBHOOK: &str = r#"failed calling webhook "a.example": failed to call webhook"#;

/// All that the commands write for this log, with the page's data unpacked.
fn every_output(log: &str) -> String {
    let scratch = Scratch::new();
    let page_path = scratch.path("page.html");
    let mut all = String::new();
    for command in [
        &["replay", "--output", "-"][..],
        &["search", "--waterfall"],
        &["search", "--json"],
        &["report", "--json"],
        &["report", "--html", &page_path],
    ] {
        let run = run_on(log, command).expect(0, &[]);
        all.extend([run.out, run.err]);
    }
    let page = std::fs::read_to_string(page_path).unwrap();
    let data = Regex::new(r#"<script type="text/plain"[^>]*>(.*?)</script>"#).unwrap();
    for part in data.captures_iter(&page) {
        all += str::from_utf8(&gunzip(&BASE64_STANDARD.decode(&part[1]).unwrap())).unwrap();
    }
    all + &page
}

/// Three requests that failed with `error`, as their audit events and their blocks have it.
fn failures(path: &str, error: &str) -> String {
    let failure = |number: usize| {
        let mut block = Block { name: "Update", url: path.into(), ..Block::numbered(number) };
        let tail = block.tail(600, 600);
        block.items =
            vec![format!("---\"Write to database call failed\" len:9,err:{error} {tail}")];
        let mut event = audit_event(number, path, block.start, 601, 500);
        event["responseStatus"]["message"] = error.into();
        block.text() + &lines_of([event])
    };
    (0..3).map(failure).collect()
}

#[test]
fn the_error_of_a_request_on_a_secret_keeps_only_known_phrases() {
    let error = format!("{WEBHOOK}: the pin SWORDFISH is too short");
    let line =
        format!("dispatcher.go:225] Failed calling webhook, failing closed a.example: {error}");
    let written = every_output(&(failures(SECRET, &error) + &klog(600, &line)));
    assert!(!written.contains("SWORDFISH") && written.contains("failed to call webhook: REDACTED"));
    assert!(written.contains("webhook failed closed: a.example"));
}

#[test]
fn any_other_error_loses_only_its_credentials() {
    let written = every_output(&failures(POD, r#"bad size; sent {"apiKey":"SWORDFISH"} twice"#));
    assert!(!written.contains("SWORDFISH"));
    assert!(written.contains(r#"bad size; sent {"apiKey":"REDACTED"} twice"#));
}
