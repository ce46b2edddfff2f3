//! The warnings and errors that no row of the table knows. They show tomorrow's failures.

use bstr::ByteSlice;

use super::limits::CITATION_BYTES;
use super::{Statement, etcd, text};
use crate::model::redact::Sensitivity;
use crate::model::{Body, Event, EventKind, Service, Severity};
use crate::parse::envelope::{Prefilter, klog};
use crate::parse::log_line::{self, LogLine, Logger};

/// Every such line has one of these, and its prefilter passes over the many others that do.
pub const ANCHORS: [(&[u8], Prefilter); 4] = [
    (b".go:", is_at_a_warnings_caller),
    (b"level=", |record, at| log_line::severity(&record[at + "level=".len()..]).is_some()),
    (b" W | ", |_, _| true),
    (b" E | ", |_, _| true),
];

/// A healthy control plane logs these all day, or they only go along with a line that is known.
const ROUTINE: [&str; 16] = [
    "been compacted",
    "too old resource version",
    "canceled",
    "Handler timeout",
    "timeout activity",
    "because it has no resources",
    "deprecated",
    "the object has been modified",
    "client disconnected",
    "http2: stream closed",
    "use of closed network connection",
    "TCP streaming connection",
    "request stats",
    "Error on socket receive",
    "createTransport failed",
    "unrecognized environment variable",
];

/// An error that has one of these words keeps only the phrases that are known to be harmless.
const CONFIDENTIAL: [&str; 3] = ["secret", "token", "credential"];

/// What follows one of these may be a stored object, and so a Secret.
const DUMPS: [&str; 7] =
    ["value:", "Data:", "data\":", "data\\\":", "stringData", " : [[", "[]byte"];

/// Whose it is and its kind, if it is a warning or an error of a control plane's program.
pub fn kind(line: &LogLine<'_>, writer: &Service) -> Option<(Option<Service>, EventKind)> {
    let severity = line.severity?;
    let service = match writer {
        Service::Other(name)
            if !name.ends_with("scheduler") && !name.ends_with("controller-manager") =>
        {
            return None;
        }
        Service::Apiserver if etcd::is_etcds(line) => Some(Service::Etcd),
        _ => None,
    };
    let words = line.words();
    let words = text::lossy(&words);
    // A load balancer that only checks the port leaves a connection that ends at once.
    let is_a_port_check = words.starts_with("rejected connection") && words.contains("EOF");
    let is_routine = is_a_port_check || ROUTINE.iter().any(|phrase| words.contains(phrase));
    (!is_routine || severity == Severity::Fatal)
        .then(|| (service, EventKind::UnknownError { place: place(line), severity }))
}

pub fn statement(line: &LogLine<'_>, service: Option<Service>, kind: EventKind) -> Statement {
    let words = line.words();
    let dump = DUMPS.iter().filter_map(|mark| words.find(mark)).min().unwrap_or(words.len());
    let lowercase = words.to_ascii_lowercase();
    let may_quote_a_secret = CONFIDENTIAL.iter().any(|word| lowercase.contains_str(word));
    let sensitivity =
        if may_quote_a_secret { Sensitivity::Confidential } else { Sensitivity::Ordinary };
    let text = text::message(CITATION_BYTES, &words[..dump], sensitivity);
    Statement { service, ..Statement::new(Body::Event(Box::new(Event::new(kind, text)))) }
}

/// klog's caller, or else the message's first words, less any that may differ from line to line.
fn place(line: &LogLine<'_>) -> String {
    const WORDS: usize = 6;
    if line.logger == Logger::Klog && !line.caller().is_empty() {
        return text::citation(line.caller());
    }
    let words = line.message.split(|&byte| byte == b' ').take(WORDS);
    let fixed = words
        .filter(|word| word.iter().all(|byte| byte.is_ascii_alphabetic() || b",:;".contains(byte)));
    text::citation(&bstr::join(" ", fixed))
}

/// Whether `.go:` at `at` is in klog's header of a warning, or follows such a level in JSON.
fn is_at_a_warnings_caller(record: &[u8], at: usize) -> bool {
    const REACH: usize = 200;
    let before = &record[at.saturating_sub(REACH)..at];
    if let Some(header) = klog::headers(before).next_back() {
        return before[header.start] != b'I';
    }
    match before.rfind("level") {
        Some(key) => {
            let level = before[key + "level".len()..].trim_start_with(|it| "\\\": ".contains(it));
            log_line::severity(level).is_some()
        }
        // klog's JSON has no level, and zap's text has it between tabs.
        None => {
            (before.contains_str("caller") && record[at..].contains_str("\"err"))
                || ["\twarn\t", "\terror\t"].iter().any(|it| before.contains_str(it))
        }
    }
}
