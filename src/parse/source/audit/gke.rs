//! An entry of Google's Cloud Audit Logs for `k8s.io`, which is a summary of an audit event.
//!
//! It has no query, one time and no length. An event's annotations become its labels, so a request
//! that the apiserver found slow may have its length there.

use serde_json::json;

use crate::model::{Duration, Target};
use crate::parse::log_line::{Fields, Value};
use crate::parse::source::text;

pub const ANCHOR: &[u8] = b"protoPayload";

/// The HTTP status for each `google.rpc.Code`. Success does not say which of 2xx it was.
const STATUSES: [u16; 17] =
    [200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401];

/// As much of the event as the entry shows. Nothing for an entry of another service.
pub fn event_of(entry: &[u8]) -> Option<Vec<u8>> {
    let (entry, string) =
        (Fields::of_object(entry), |it: Value<'_>| text::lossy(&it.bytes()).into_owned());
    let payload = entry.get("protoPayload")?.members();
    let within =
        |fields: Fields<'_>, parent, key| fields.get(parent)?.members().get(key).map(string);
    if payload.get("serviceName")?.raw() != b"k8s.io" {
        return None;
    }
    let method = payload.get("methodName").map(string).unwrap_or_default();
    let verb = method.rsplit('.').next().unwrap_or_default();
    let whole_path = payload.get("resourceName").map(|name| path_of(&string(name)));
    let target = Target::of(whole_path.as_deref().unwrap_or_default());
    // A new object's name is in the entry's path, and not in its request's.
    let path = match (verb, target.name, target.subresource) {
        ("create", Some(name), None) => {
            whole_path.as_ref().and_then(|it| it.strip_suffix(name)?.strip_suffix('/'))
        }
        _ => whole_path.as_deref(),
    };
    let has_ended = ["first", "last"]
        .map(|key| within(entry, "operation", key).is_some_and(|it| it == "true"))
        != [true, false];
    let code = within(payload, "status", "code").map_or(Some(0), |code| code.parse::<usize>().ok());
    let labels = entry.get("labels").map_or(Fields::NONE, Value::members);
    let length = labels.get("apiserver.latency.k8s.io/total").and_then(Value::duration);
    let end = entry.get("timestamp").and_then(Value::instant);
    let annotations = labels.map(|it| (text::lossy(it.key).into_owned(), string(it.value).into()));
    let event = json!({
        "auditID": within(entry, "operation", "id").or_else(|| entry.get("insertId").map(string)),
        "stage": if has_ended { "ResponseComplete" } else { "ResponseStarted" },
        "requestURI": path,
        "verb": verb,
        "user": { "username": within(payload, "authenticationInfo", "principalEmail") },
        "sourceIPs": [within(payload, "requestMetadata", "callerIp")],
        "userAgent": within(payload, "requestMetadata", "callerSuppliedUserAgent"),
        "objectRef": { "name": target.name },
        "responseStatus": {
            "code": code.and_then(|code| STATUSES.get(code)),
            "message": within(payload, "status", "message"),
        },
        "requestReceivedTimestamp": end.map(|end| (end - length.unwrap_or(Duration::ZERO)).to_string()),
        "stageTimestamp": end.map(|end| end.to_string()),
        "annotations": serde_json::Map::from_iter(annotations),
    });
    Some(event.to_string().into_bytes())
}

/// `core/v1/pods` is `/api/v1/pods`, `apps/v1/deployments` is under `/apis`, and `readyz` is no resource.
fn path_of(resource_name: &str) -> String {
    let name = resource_name.trim_start_matches('/');
    let is_a_version = |rest: &str| matches!(rest.as_bytes(), [b'v', b'0'..=b'9', ..]);
    match name.split_once('/') {
        Some(("core", rest)) => format!("/api/{rest}"),
        Some((group, rest)) if is_a_version(rest) && !["api", "openapi"].contains(&group) => {
            format!("/apis/{name}")
        }
        _ => format!("/{name}"),
    }
}
