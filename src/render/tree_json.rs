//! A trace for scripts. `docs/commands.md` describes it.

use serde_json::{Value, json};

use crate::model::{Cause, IncidentMention, Row, Tree};

pub fn of(tree: &Tree) -> Value {
    let heading = &tree.heading;
    json!({
        "trace_id": tree.trace_id,
        "audit_id": heading.audit_id,
        "name": heading.name,
        "object": heading.object,
        "server": heading.server,
        "start": tree.interval().start.to_string(),
        "duration_ms": (!heading.is_untimed).then(|| tree.interval().length().as_millis()),
        "cause": heading.cause.map(Cause::as_str),
        "user": heading.user,
        "status": heading.status,
        "unfinished": heading.is_unfinished,
        "file": tree.location.as_ref().map(|(file, _)| file),
        "line": tree.location.as_ref().map(|(_, line)| line),
        "link": tree.link,
        "incident": heading.incident.as_ref().map(incident),
        "spans": tree.rows.iter().map(span).collect::<Vec<_>>(),
    })
}

fn incident(mention: &IncidentMention) -> Value {
    json!({
        "start": mention.interval.map(|interval| interval.start.to_string()),
        "end": mention.interval.map(|interval| interval.end.to_string()),
        "reason": mention.reason,
        "subject": mention.subject,
        "summary": mention.summary,
    })
}

fn span(row: &Row) -> Value {
    json!({
        "span_id": row.id,
        "parent_span_id": row.parent_id,
        "name": row.name,
        "service": row.service,
        "start": row.interval.start.to_string(),
        "duration_ms": row.interval.length().as_millis(),
        "attributes": row.attributes,
        "error": row.error,
    })
}
