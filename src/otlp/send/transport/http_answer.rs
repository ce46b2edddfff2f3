//! What an answer over HTTP means.

use std::time::{Duration, SystemTime};

use chrono::DateTime;
use http::{Response, header};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use serde_json::Value as Json;

use super::{Accepted, Answer, Refusal, RefusalKind, is_about_size};

pub fn understand(response: &Response<Vec<u8>>) -> Answer {
    let header = |name| {
        response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    };
    let status = response.status();
    let body = response.body();
    if status.is_success() {
        // A login page, Jaeger's own UI and some gateways answer 200 to anything.
        let is_page = header(header::CONTENT_TYPE).starts_with("text/html");
        let accepted = if is_page { None } else { acknowledgement(body) };
        return accepted.ok_or_else(|| {
            let what = if is_page { "a web page".into() } else { format!("\"{}\"", words(body)) };
            let message = format!(
                "it answered {status} as no OTLP receiver does (those usually listen on port 4318), with {what}"
            );
            Refusal { kind: RefusalKind::Denied, message }
        });
    }
    let words = words(body);
    let kind = match status.as_u16() {
        429 | 502..=504 => RefusalKind::Busy(retry_after(header(header::RETRY_AFTER))),
        413 => RefusalKind::TooLarge,
        400 if is_about_size(&words) => RefusalKind::TooLarge,
        400 | 422 => RefusalKind::Invalid,
        408 | 500.. => RefusalKind::Broken,
        _ => RefusalKind::Denied,
    };
    let colon = if words.is_empty() { "" } else { ": " };
    Err(Refusal { kind, message: format!("HTTP {status}{colon}{words}") })
}

/// OTLP's answer has one field, so it is either empty or has that one. Receivers do not all answer
/// in the encoding of the request.
fn acknowledgement(body: &[u8]) -> Option<Accepted> {
    if body.is_empty() {
        return Some(Accepted::default());
    }
    let Ok(json) = serde_json::from_slice::<Json>(body) else {
        let response = ExportTraceServiceResponse::decode(body).ok()?;
        return response.partial_success.is_some().then(|| response.into());
    };
    if json.as_object()?.is_empty() {
        return Some(Accepted::default());
    }
    // Protobuf's JSON has two spellings of a key and of a number. opentelemetry-proto reads one.
    let partial = json.get("partialSuccess").or(json.get("partial_success"))?;
    let count = partial.get("rejectedSpans").unwrap_or(&partial["rejected_spans"]);
    let message = partial.get("errorMessage").unwrap_or(&partial["error_message"]);
    Some(Accepted {
        rejected_spans: count.as_u64().or_else(|| count.as_str()?.parse().ok()).unwrap_or(0),
        message: message.as_str().unwrap_or_default().into(),
    })
}

/// The message of a `Status` in either encoding, or else the whole body.
fn words(body: &[u8]) -> String {
    let message = match serde_json::from_slice::<Json>(body) {
        Ok(json) => json["message"].as_str().map(str::to_owned),
        Err(_) => tonic_types::Status::decode(body).ok().map(|status| status.message),
    };
    let whole = || String::from_utf8_lossy(body).trim().to_owned();
    message.filter(|message| !message.is_empty()).unwrap_or_else(whole)
}

/// Seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTime::parse_from_rfc2822(value).ok()?;
    SystemTime::from(date).duration_since(SystemTime::now()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const JSON: &str = "application/json";
    const PROTOBUF: &str = "application/x-protobuf";

    fn answer(status: u16, content_type: &str, body: &[u8]) -> Result<u64, RefusalKind> {
        let response = Response::builder().status(status).header("content-type", content_type);
        let answer = understand(&response.body(body.to_vec()).unwrap());
        answer.map(|accepted| accepted.rejected_spans).map_err(|refusal| refusal.kind)
    }

    #[test]
    fn only_an_otlp_answer_is_a_delivery() {
        const NO_DELIVERY: Result<u64, RefusalKind> = Err(RefusalKind::Denied);
        for (content_type, body, rejected) in [
            (PROTOBUF, &b""[..], Ok(0)),
            (PROTOBUF, b"\x0a\x00", Ok(0)),
            (PROTOBUF, b"\x0a\x02\x08\x07", Ok(7)),
            ("", b"", Ok(0)),
            ("", b"{}\n", Ok(0)),
            (JSON, br#"{"partialSuccess":null}"#, Ok(0)),
            (JSON, br#"{"partialSuccess":{},"later":1}"#, Ok(0)),
            (JSON, br#"{"partialSuccess":{"rejectedSpans":"7"}}"#, Ok(7)),
            (JSON, br#"{"partial_success":{"rejected_spans":7}}"#, Ok(7)),
            (JSON, br#"{"status":"error","error":"invalid token"}"#, NO_DELIVERY),
            (JSON, b"[]", NO_DELIVERY),
            ("text/html; charset=utf-8", b"", NO_DELIVERY),
            ("text/plain", b"\n", NO_DELIVERY),
            ("text/plain", b"OK", NO_DELIVERY),
            // This is also valid protobuf, with one unknown field.
            ("text/plain", b"hi", NO_DELIVERY),
        ] {
            assert_eq!(answer(200, content_type, body), rejected, "{}", body.escape_ascii());
        }
    }

    #[test]
    fn a_status_says_whose_fault_it_is() {
        for (status, body, kind) in [
            (302, "", RefusalKind::Denied),
            (400, "no such tenant", RefusalKind::Invalid),
            (400, r#"{"message":"request body too large"}"#, RefusalKind::TooLarge),
            (401, "", RefusalKind::Denied),
            (404, "", RefusalKind::Denied),
            (413, "", RefusalKind::TooLarge),
            (429, "", RefusalKind::Busy(None)),
            (500, "", RefusalKind::Broken),
            (503, "", RefusalKind::Busy(None)),
        ] {
            assert_eq!(answer(status, JSON, body.as_bytes()), Err(kind), "{status}");
        }
    }
}
