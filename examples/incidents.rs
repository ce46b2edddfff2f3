//! Uses the library to print each incident with its root cause. It needs no feature.
//!
//! `cargo run --no-default-features --example incidents -- examples/incident`

use std::process::ExitCode;

use klogspan::{Reader, Reason};

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or("examples/incident".into());
    let (report, summary) = Reader::new([path]).report();
    for incident in report.incidents() {
        let words = report.describe(incident);
        let reason = incident.reason().map_or("no reason found", Reason::as_str);
        // These may hold text from a log, which a terminal must not obey.
        println!("{}  [{reason}]  {:?}\n  {:?}", words.when, words.headline, words.why);
        for line in &incident.evidence {
            println!("  {:?}, line {}: {:?}", line.file, line.line, line.verbatim());
        }
    }
    summary.errors.iter().for_each(|error| eprintln!("{error}"));
    if summary.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
