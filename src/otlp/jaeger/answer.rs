//! What an answer from `/api/v3/traces` means. It may come from a proxy or a login in front of Jaeger.

use http::StatusCode;
use memchr::memmem;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::ResourceSpans;
use serde::Deserialize;

/// An answer is one or more of these.
#[derive(Deserialize)]
struct AnswerPart {
    result: Option<ExportTraceServiceRequest>,
    error: Option<Complaint>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Complaint {
    http_code: u16,
    message: String,
}

const PAST_THE_LOGIN: &str = "put USER:PASSWORD@ in the URL for basic authentication, or go around it with kubectl port-forward";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum JaegerError {
    #[error("Jaeger answered HTTP {code}: {message}")]
    Refused { code: u16, message: String },
    #[error("it answered {0}, and wants a login; {PAST_THE_LOGIN}")]
    Login(StatusCode),
    #[error(
        "it answered {0}; give the address that a browser ends up at, or if that is a login, {PAST_THE_LOGIN}"
    )]
    Redirect(StatusCode),
    #[error(
        "it answered with a web page that is not Jaeger's; if that is a login, {PAST_THE_LOGIN}"
    )]
    Page,
    #[error(
        "it answered {0}, but not as Jaeger's /api/v3 does; give the address of the UI, and check that any proxy passes /api/v3 on"
    )]
    NotJaeger(StatusCode),
}

/// Only Jaeger's own 404 means that there is no such trace.
pub fn understand(status: StatusCode, body: &[u8]) -> Result<Vec<ResourceSpans>, JaegerError> {
    if body.trim_ascii().is_empty() {
        return Err(not_from_jaeger(status, body));
    }
    let mut spans = Vec::new();
    for chunk in serde_json::Deserializer::from_slice(body).into_iter::<AnswerPart>() {
        match chunk {
            Ok(AnswerPart { error: Some(Complaint { http_code: 404, .. }), .. }) => {}
            Ok(AnswerPart { error: Some(Complaint { http_code, message }), .. }) => {
                return Err(JaegerError::Refused { code: http_code, message });
            }
            Ok(AnswerPart { result: Some(result), .. }) => spans.extend(result.resource_spans),
            Ok(_) | Err(_) => return Err(not_from_jaeger(status, body)),
        }
    }
    Ok(spans)
}

fn not_from_jaeger(status: StatusCode, body: &[u8]) -> JaegerError {
    let is_page = body.trim_ascii_start().starts_with(b"<");
    // The UI answers any path that it does not know with its own page.
    let is_jaegers_page = memmem::find(body, b"<title>Jaeger UI</title>").is_some();
    match status.as_u16() {
        401 | 403 | 407 => JaegerError::Login(status),
        300..=399 => JaegerError::Redirect(status),
        200 if is_page && !is_jaegers_page => JaegerError::Page,
        _ => JaegerError::NotJaeger(status),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_jaeger_can_say_that_there_is_no_trace() {
        let code = |code| StatusCode::from_u16(code).unwrap();
        let one = r#"{"result":{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"Get"}]}]}]}}"#;
        let refused = JaegerError::Refused { code: 500, message: "no store".into() };
        for (status, body, expected) in [
            (200, one, Ok(1)),
            (200, &format!("{one}\n{one}\n"), Ok(2)),
            (200, r#"{"result":{}}"#, Ok(0)),
            (404, r#"{"error":{"httpCode":404,"message":"No traces found"}}"#, Ok(0)),
            (500, r#"{"error":{"httpCode":500,"message":"no store"}}"#, Err(refused)),
            (404, "", Err(JaegerError::NotJaeger(code(404)))),
            (404, "404 page not found", Err(JaegerError::NotJaeger(code(404)))),
            (404, r#"{"message":"no route"}"#, Err(JaegerError::NotJaeger(code(404)))),
            (404, r#"{"error":{"message":"no route"}}"#, Err(JaegerError::NotJaeger(code(404)))),
            (200, "{}", Err(JaegerError::NotJaeger(code(200)))),
            (200, "<html><title>Jaeger UI</title>", Err(JaegerError::NotJaeger(code(200)))),
            (200, "<html><title>Sign in</title>", Err(JaegerError::Page)),
            (302, "", Err(JaegerError::Redirect(code(302)))),
            (403, "<html><title>Sign in</title>", Err(JaegerError::Login(code(403)))),
        ] {
            let resources = understand(code(status), body.as_bytes()).map(|spans| spans.len());
            assert_eq!(resources, expected, "{status} {body}");
        }
    }
}
