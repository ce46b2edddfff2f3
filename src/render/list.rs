//! Lists traces in a terminal, two lines for each.

use std::io::{self, Write};

use super::text::{clip, file_name};
use crate::model::Trace;
use crate::render::style;
use crate::render::style::{BOLD, DIM, WIDTH, fit};

pub fn draw<'a>(
    out: &mut impl Write,
    traces: impl IntoIterator<Item = &'a Trace>,
) -> io::Result<()> {
    for trace in traces {
        let (took, cause, offset) =
            (trace.interval().length(), trace.cause(), trace.clock().offset);
        let (name, style) = (fit(&trace.name(), 26), style::colour(cause));
        let started = trace.interval().start.at(offset).format("%F %T");
        let zone = offset.numeric().unwrap_or("Z".into());
        writeln!(
            out,
            "{took:>9}  {BOLD}{name}{BOLD:#} {style}{cause:<16}{style:#} {started}{zone}"
        )?;
        writeln!(out, "{:11}{DIM}{}{DIM:#}", "", clip(&details(trace), WIDTH - 11).trim_end())?;
    }
    Ok(())
}

/// How to find it again, and who asked or what it was about.
fn details(trace: &Trace) -> String {
    let (file, line) = trace.location();
    let id = trace.audit_id().map_or_else(|| format!("{}:{line}", file_name(file)), Into::into);
    let words = match trace.request() {
        Some(request) => vec![
            request
                .status
                .map(|code| code.to_string())
                .or(trace.is_unfinished().then(|| "unfinished".into())),
            request.user.map(String::from),
            request.client().map(String::from),
        ],
        None => vec![trace.target().object()],
    };
    format!("{id}  {}", words.into_iter().flatten().collect::<Vec<_>>().join(" "))
}
