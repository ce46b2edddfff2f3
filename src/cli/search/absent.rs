//! Why a request that was asked for has no trace.

use crate::Summary;
use crate::model::{Filter, IdPattern, LogKind, Trace};

pub fn why_not_found(id: &IdPattern, filter: &Filter, summary: &Summary) -> String {
    let has_audit_log = summary.has(LogKind::Audit);
    let more = if !summary.has_audit_ids && !has_audit_log {
        "; up to 1.21 no block has one, but the audit log supplies them"
    } else if filter.has_more_than_ids() {
        " and also matches the other flags"
    } else if has_audit_log {
        ""
    } else {
        "; a request under 500 ms leaves no block, but the audit log has it"
    };
    format!("no request has the audit-id {}{more}", id.given)
}

pub fn why_no_trace(request: &Trace) -> &'static str {
    if request.is_unfinished() {
        "How long it took is not known. Its server stopped, the log ends or has a hole, or the event of its end was lost."
    } else if request.record().is_some_and(|record| record.status == Some(401)) {
        "It was refused before the server knew who was asking."
    } else if request.known_length().is_none() {
        "Its log does not say how long it took, and it did not end in 429 or 5xx."
    } else if request.is_stream() {
        "A watch or a stream is long by nature, and is a trace only if it fails."
    } else {
        "It was too fast: a request is a trace from 500 ms, or if it ends in 429 or 5xx."
    }
}
