//! One trace in words, for the terminal and the page alike.

use crate::model::{Cause, Layer, MILLISECOND, Row, Tree};

const UNFINISHED: &str = "never finished; the audit log has its receipt, and not its end";

/// What is known of a trace, by label.
pub fn facts(tree: &Tree) -> Vec<(&'static str, String)> {
    let heading = tree.heading.clone();
    let suffix = |lead: &str, text: Option<String>, end: &str| {
        text.map(|text| format!("{lead}{text}{end}")).unwrap_or_default()
    };
    let query = suffix("?", heading.query, "");
    let acting_as = suffix(", acting as ", heading.impersonated_user, "");
    let shifted = suffix(" (shifted; it really started at ", heading.original_start, ")");
    let started = tree.interval().start.at(tree.offset).format("%F %T%.3f");
    let is_only_the_file = |server: &String| {
        tree.location.as_ref().is_some_and(|(file, _)| file.starts_with(server.as_str()))
    };
    let facts = [
        ("audit-id", heading.audit_id),
        (
            "request",
            heading.verb.zip(heading.path).map(|(verb, path)| format!("{verb} {path}{query}")),
        ),
        ("object", heading.object),
        ("status", heading.status.map(status).or(heading.is_unfinished.then(|| UNFINISHED.into()))),
        ("user", heading.user.map(|user| user + &acting_as)),
        ("client", heading.user_agent),
        ("from", heading.address),
        ("server", heading.server.filter(|server| !is_only_the_file(server))),
        ("ignored", heading.failed_open.map(|names| format!("{names} (failed open)"))),
        ("started", Some(format!("{started} {}{shifted}", tree.offset))),
        ("incident", heading.incident.map(|incident| incident.summary)),
        (
            "damage",
            heading.is_damaged.then(|| "the log has lost some of this block's lines".into()),
        ),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// `429 Too Many Requests`
pub fn status(code: u16) -> String {
    http::StatusCode::from_u16(code).map_or(code.to_string(), |status| status.to_string())
}

/// The wait before a request's block. It is no span, and is drawn after the first row.
pub fn wait_row(tree: &Tree) -> Option<Row> {
    let interval = tree.wait_before_block().filter(|wait| wait.length() >= MILLISECOND)?;
    let name = "(authentication and queueing)".into();
    Some(Row { name, depth: 1, interval, blame: Some(Cause::Queue), ..Row::default() })
}

pub fn label(row: &Row) -> String {
    format!("{}{}", if row.layer == Some(Layer::Etcd) { "etcd: " } else { "" }, row.name)
}

/// What is said under a row, but for its error.
pub fn notes(row: &Row) -> impl Iterator<Item = String> {
    let notes = [
        row.about.clone().filter(|_| row.depth > 0),
        row.length_bounds
            .map(|[least, most]| format!("its end is an estimate: it took {least} to {most}")),
        row.is_inferred.then(|| "matched to this request by its key and its time".into()),
    ];
    notes.into_iter().flatten()
}

/// With `~` where its end is an estimate.
pub fn length(row: &Row) -> String {
    let about = if row.length_bounds.is_some() { "~" } else { "" };
    format!("{about}{}", row.interval.length().or_zero())
}
