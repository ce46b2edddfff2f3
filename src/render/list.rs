//! Lists traces, and requests that are none, in a terminal.

use std::io::{self, Write};

use super::text::{file_name, safe, shortened};
use super::wording::time_spent_in;
use crate::model::Trace;
use crate::render::style;
use crate::render::style::{BOLD, DIM, fit, width};

pub fn draw(out: &mut impl Write, trace: &Trace) -> io::Result<()> {
    let room = width().saturating_sub(54).clamp(16, 44);
    let (took, name) = (length(trace), fit(&shortened(&trace.name(), room), room));
    // Nothing shows where a quick request's time went.
    let cause = if trace.is_remarkable { time_spent_in(trace.cause()) } else { "" };
    let (style, started) = (style::colour(trace.cause()), start(trace, "%F %T"));
    writeln!(out, "{took:>9}  {BOLD}{name}{BOLD:#} {style}{cause:<16}{style:#} {started}")?;
    let lines = style::wrap(details(trace).trim_end(), width() - 11);
    lines.iter().try_for_each(|line| writeln!(out, "{:11}{DIM}{line}{DIM:#}", ""))
}

/// On one line, with no name cut, so that it can be searched with grep.
pub fn draw_in_full(out: &mut impl Write, trace: &Trace) -> io::Result<()> {
    let (started, took) = (start(trace, "%F %T%.3f"), length(trace));
    let (request, target) = (trace.request(), trace.target());
    let status = request.and_then(|it| it.status).map_or("-".into(), |code| code.to_string());
    let path = request.filter(|_| target.resource.is_empty()).map(|it| it.path.to_owned());
    let collection = target.namespace.map(|namespace| format!("in {namespace}"));
    let object = target.object().or(collection).or(path).map(|it| format!(" {it}"));
    let what = safe(&(trace.name() + &object.unwrap_or_default()));
    let who = request.into_iter().flat_map(|it| {
        let as_whom = it.impersonated_user.map(|user| format!("as {user}"));
        [it.user.map(String::from), as_whom, it.client().map(|client| format!("({client})"))]
    });
    let who: String = who.flatten().map(|words| format!(" {}", safe(&words))).collect();
    let id = safe(&id_or_place(trace));
    writeln!(out, "{started} {took:>8} {status:>3}  {BOLD}{what}{BOLD:#} {who}  {DIM}{id}{DIM:#}")
}

fn length(trace: &Trace) -> String {
    trace.known_length().map_or("?".into(), |length| length.to_string())
}

fn start(trace: &Trace, pattern: &str) -> String {
    let offset = trace.clock().offset;
    trace.interval().start.at(offset).format(pattern) + &offset.numeric().unwrap_or("Z".into())
}

fn id_or_place(trace: &Trace) -> String {
    let (file, line) = trace.location();
    trace.audit_id().map_or_else(|| format!("{}:{line}", file_name(file)), Into::into)
}

/// How to find it again, and who asked or what it was about.
fn details(trace: &Trace) -> String {
    let id = id_or_place(trace);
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
