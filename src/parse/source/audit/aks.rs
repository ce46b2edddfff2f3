//! A row of Azure's tables `AKSAudit` and `AKSAuditAdmin`, which have a column for each of an event's keys.

use bstr::ByteSlice;

use crate::parse::log_line::{Field, Fields, Value};

pub const ANCHOR: &[u8] = b"AuditId";

/// Each column with its key. The bodies are left out.
const COLUMNS: [(&str, &str); 12] = [
    ("AuditId", "auditID"),
    ("Stage", "stage"),
    ("RequestUri", "requestURI"),
    ("Verb", "verb"),
    ("User", "user"),
    ("SourceIps", "sourceIPs"),
    ("UserAgent", "userAgent"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestReceivedTime", "requestReceivedTimestamp"),
    ("StageReceivedTime", "stageTimestamp"),
    ("Annotations", "annotations"),
];
/// A query's answer has each of these as a string that holds JSON.
const DYNAMIC: [&str; 5] = ["user", "sourceIPs", "objectRef", "responseStatus", "annotations"];

/// The event that the row was made of, and an envelope that names its server. Nothing for another table's.
pub fn event_of(row: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (mut members, mut envelope) = (Vec::new(), Vec::new());
    for Field { key: column, value } in Fields::of_object(row) {
        // The Azure CLI writes a null as Python does.
        if value == Value::Quoted(b"None") {
            continue;
        }
        if column == b"PodName" {
            envelope = [b"pod=", value.raw(), b" "].concat();
        }
        let Some((_, key)) = COLUMNS.iter().find(|(name, _)| name.as_bytes() == column) else {
            continue;
        };
        let json = match value {
            Value::Quoted([b'{' | b'[', ..]) if DYNAMIC.contains(key) => value.bytes().into_owned(),
            Value::Quoted(text) => [b"\"", text, b"\""].concat(),
            Value::Bare(json) => json.to_vec(),
        };
        members.push([b"\"", key.as_bytes(), b"\":", &json].concat());
    }
    let is_an_event = members.iter().any(|member| member.starts_with_str("\"requestURI\""));
    is_an_event.then(|| ([b"{", &bstr::join(",", members)[..], b"}"].concat(), envelope))
}
