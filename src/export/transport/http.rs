//! OTLP over HTTP, through `opentelemetry-otlp`.
//!
//! The exporter does not pass on what the receiver said. We give it an HTTP client of our own,
//! which keeps the answer.

use std::io::Write as _;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use bytes::Bytes;
use chrono::DateTime;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SpanExporter as _;
use prost::Message;
use reqwest::{Certificate, Client, ClientBuilder, Identity, redirect};
use url::Url;

use super::{
    Accepted, Answer, CONNECT_TIMEOUT, Refusal, RefusalKind, USER_AGENT, is_about_size, unreachable,
};
use crate::export::destination::is_loopback;
use crate::export::{Destination, Protocol};
use crate::trace::Trace;

const ANSWER_BYTES: usize = 64 << 10;

/// A client for `url`. It follows no redirect, which could carry credentials to another host.
pub fn client(url: &Url) -> ClientBuilder {
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if a provider is installed already.
    _ = provider.install_default();
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        // A small container has no system roots to load.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

#[derive(Clone, Debug)]
pub struct Http {
    client: Client,
    url: Url,
    protocol: opentelemetry_otlp::Protocol,
    gzip: bool,
}

impl Http {
    pub fn new(destination: &Destination) -> anyhow::Result<Self> {
        const HELP: &str = "cannot set up TLS; check the PEM files";
        let mut builder = client(&destination.url).default_headers(destination.headers.clone());
        if let Some(pem) = &destination.authority {
            builder = builder.tls_certs_only(Certificate::from_pem_bundle(pem).context(HELP)?);
        }
        if let Some((certificate, key)) = &destination.identity {
            builder = builder.identity(
                Identity::from_pem(&[certificate, &b"\n"[..], key].concat()).context(HELP)?,
            );
        }
        let protocol = match destination.protocol {
            Protocol::HttpJson => opentelemetry_otlp::Protocol::HttpJson,
            _ => opentelemetry_otlp::Protocol::HttpBinary,
        };
        Ok(Self {
            client: builder.build().context(HELP)?,
            url: destination.url.clone(),
            protocol,
            gzip: destination.gzip,
        })
    }

    /// An exporter carries one resource, so each request gets its own. They share the connections.
    pub async fn send(&self, traces: &[Trace], resource: &Resource) -> Answer {
        let failed = |message: String| Refusal { kind: RefusalKind::Denied, message };
        let answer = Arc::new(OnceLock::new());
        let mut exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(self.protocol)
            .with_endpoint(self.url.as_str())
            .with_retry_policy(RetryPolicy::disabled())
            .with_http_client(Recorder {
                http: self.clone(),
                answer: answer.clone(),
                must_sort: resource.len() > 1,
            })
            .build()
            .map_err(|error| failed(error.to_string()))?;
        exporter.set_resource(resource);
        let outcome = exporter.export(traces.iter().flat_map(Trace::span_data).collect()).await;
        drop(exporter);
        let answer = Arc::into_inner(answer).and_then(OnceLock::into_inner);
        answer.unwrap_or_else(|| Err(failed(format!("the exporter sent nothing: {outcome:?}"))))
    }

    /// Takes only the body and its type from the exporter, whose own settings come from the environment.
    async fn post(&self, request: http::Request<Bytes>) -> Result<Answer, HttpError> {
        let (mut parts, mut body) = request.into_parts();
        let mut headers = HeaderMap::new();
        headers.extend(
            parts.headers.remove(header::CONTENT_TYPE).map(|value| (header::CONTENT_TYPE, value)),
        );
        if self.gzip {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&body)?;
            body = encoder.finish()?.into();
            headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let mut response =
            self.client.post(self.url.clone()).headers(headers).body(body).send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await?.filter(|_| body.len() < ANSWER_BYTES) {
            body.extend_from_slice(&chunk);
        }
        Ok(understand(response.status(), response.headers(), &body))
    }
}

#[derive(Debug)]
struct Recorder {
    http: Http,
    answer: Arc<OnceLock<Answer>>,
    must_sort: bool,
}

#[async_trait::async_trait]
impl HttpClient for Recorder {
    async fn send_bytes(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, HttpError> {
        if self.must_sort {
            *request.body_mut() = with_sorted_resource(request.body(), self.http.protocol)?.into();
        }
        let answer =
            self.http.post(request).await.unwrap_or_else(|error| Err(unreachable(&*error)));
        self.answer.get_or_init(|| answer);
        Ok(http::Response::default())
    }
}

/// The exporter writes a resource in the order of a hash map, and a resend must have the same bytes.
fn with_sorted_resource(
    body: &[u8],
    protocol: opentelemetry_otlp::Protocol,
) -> Result<Vec<u8>, HttpError> {
    let is_json = protocol == opentelemetry_otlp::Protocol::HttpJson;
    let mut request: ExportTraceServiceRequest =
        if is_json { serde_json::from_slice(body)? } else { Message::decode(body)? };
    for resource in request.resource_spans.iter_mut().filter_map(|spans| spans.resource.as_mut()) {
        resource.attributes.sort_by(|one, other| one.key.cmp(&other.key));
    }
    Ok(if is_json { serde_json::to_vec(&request)? } else { request.encode_to_vec() })
}

fn understand(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Answer {
    let header = |name| {
        headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok()).unwrap_or_default()
    };
    let json: Option<serde_json::Value> = serde_json::from_slice(body).ok();
    if status.is_success() {
        let accepted = match json {
            _ if body.trim_ascii().is_empty() => Some(Accepted::default()),
            Some(json) => json.is_object().then(|| accepted(&json)),
            None => ExportTraceServiceResponse::decode(body).ok().map(Into::into),
        };
        // Jaeger's own UI, for one, answers 200 to anything.
        return accepted.ok_or_else(|| Refusal {
            kind: RefusalKind::Denied,
            message: format!("it answered {status}, but as no OTLP receiver does (those usually listen on port 4318)"),
        });
    }
    let words = json.and_then(|json| Some(json["message"].as_str()?.to_owned()));
    let words = words.or_else(|| {
        Some(tonic_types::Status::decode(body).ok()?.message).filter(|words| !words.is_empty())
    });
    let words = words.unwrap_or_else(|| String::from_utf8_lossy(body).trim().to_owned());
    let kind = match status.as_u16() {
        429 | 502..=504 => RefusalKind::Busy(retry_after(header(header::RETRY_AFTER))),
        413 => RefusalKind::TooLarge,
        400 if is_about_size(&words) => RefusalKind::TooLarge,
        400 | 422 => RefusalKind::Invalid,
        408 | 500.. => RefusalKind::Broken,
        _ => RefusalKind::Denied,
    };
    Err(Refusal {
        kind,
        message: format!("HTTP {status}{}{words}", if words.is_empty() { "" } else { ": " }),
    })
}

fn accepted(json: &serde_json::Value) -> Accepted {
    let partial = json.get("partialSuccess").unwrap_or(&json["partial_success"]);
    let count = partial.get("rejectedSpans").unwrap_or(&partial["rejected_spans"]);
    let message = partial.get("errorMessage").unwrap_or(&partial["error_message"]);
    Accepted {
        rejected_spans: count.as_u64().or_else(|| count.as_str()?.parse().ok()).unwrap_or(0),
        message: message.as_str().unwrap_or_default().into(),
    }
}

/// Seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || {
        SystemTime::from(DateTime::parse_from_rfc2822(value).ok()?)
            .duration_since(SystemTime::now())
            .ok()
    };
    value.trim().parse().map(Duration::from_secs).ok().or_else(until)
}
