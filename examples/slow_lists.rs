//! Uses the library to print the slowest part of each slow list.
//!
//! `cargo run --example slow_lists -- examples/kube-apiserver.log`

use std::ops::ControlFlow;
use std::process::ExitCode;

use klogspan::Reader;

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or("examples/kube-apiserver.log".into());
    let summary = Reader::new([path]).read(|trace| {
        // Any `SpanExporter` takes these.
        let spans = trace.span_data();
        let longest =
            spans[1..].iter().max_by_key(|span| span.end_time.duration_since(span.start_time).ok());
        if let Some(part) = longest.filter(|_| trace.name().starts_with("List ")) {
            println!(
                "{:<20} {:>7.2?}  {:<16}  {}",
                trace.name(),
                trace.duration(),
                trace.cause(),
                part.name
            );
        }
        ControlFlow::Continue(())
    });
    println!("{} blocks in all", summary.blocks);
    summary.errors.iter().for_each(|error| eprintln!("{error}"));
    if summary.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
