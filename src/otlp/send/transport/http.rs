//! OTLP over HTTP, through `opentelemetry-otlp`.
//!
//! An exporter carries one resource, so each emitter has its own. It does not pass on what the
//! receiver said, so we give it an HTTP client of ours that keeps the answer.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::io::Write as _;
use std::sync::{Arc, Mutex};

use anyhow::Context;
use bytes::Bytes;
use flate2::write::GzEncoder;
use http::{Request, Response, header};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    ExporterBuildError, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::trace::SpanExporter as _;
use reqwest::{Certificate, Client, ClientBuilder, Identity, redirect};
use url::Url;

use super::http_answer::understand;
use super::{
    Answer, BAD_PEM, CONNECT_TIMEOUT, Refusal, RefusalKind, USER_AGENT, lock, unreachable,
};
use crate::model::Emitter;
use crate::otlp::Resources;
use crate::otlp::send::Parcel;
use crate::otlp::send::destination::{Compression, Destination, Protocol, is_loopback};

/// No more of an answer is read.
const ANSWER_BYTES: usize = 4 << 20;
/// A log may name ever more servers. Past this many, their exporters are made anew.
const MOST_EXPORTERS: usize = 1024;

tokio::task_local! {
    /// Takes the answer past the exporter, which several tasks use at once.
    static ANSWER: Cell<Option<Answer>>;
}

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

pub struct Http {
    connection: Connection,
    exporters: Mutex<HashMap<Emitter, Arc<SpanExporter>>>,
}

impl Http {
    pub fn new(destination: Arc<Destination>) -> anyhow::Result<Self> {
        let client = Arc::new(Mutex::new(connect(&destination)?));
        Ok(Self { connection: Connection { destination, client }, exporters: Mutex::default() })
    }

    pub fn reconnect(&self) -> anyhow::Result<()> {
        let Connection { destination, client } = &self.connection;
        *lock(client) = connect(destination)?;
        Ok(())
    }

    pub async fn send(&self, parcel: &Parcel, resources: &Resources) -> Answer {
        let not_sent = |message| Refusal { kind: RefusalKind::Denied, message };
        let exporter = self.exporter(parcel.emitter(), resources);
        let exporter = exporter.map_err(|error| not_sent(error.to_string()))?;
        let export = async {
            let outcome = exporter.export(parcel.span_data()).await;
            let answer = ANSWER.with(Cell::take);
            answer.unwrap_or_else(|| Err(not_sent(format!("nothing was sent: {outcome:?}"))))
        };
        ANSWER.scope(Cell::new(None), export).await
    }

    fn exporter(
        &self,
        emitter: &Emitter,
        resources: &Resources,
    ) -> Result<Arc<SpanExporter>, ExporterBuildError> {
        let mut exporters = lock(&self.exporters);
        if let Some(exporter) = exporters.get(emitter) {
            return Ok(exporter.clone());
        }
        if exporters.len() == MOST_EXPORTERS {
            exporters.clear();
        }
        let destination = &self.connection.destination;
        let protocol = match destination.protocol {
            Protocol::HttpJson => opentelemetry_otlp::Protocol::HttpJson,
            Protocol::HttpProtobuf | Protocol::Grpc => opentelemetry_otlp::Protocol::HttpBinary,
        };
        let mut exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(protocol)
            .with_endpoint(destination.url.as_str())
            .with_retry_policy(RetryPolicy::disabled())
            .with_http_client(self.connection.clone())
            .build()?;
        exporter.set_resource(&resources.resource(emitter));
        Ok(exporters.entry(emitter.clone()).or_insert(Arc::new(exporter)).clone())
    }
}

/// Reads the certificate files. It connects on first use.
fn connect(destination: &Destination) -> anyhow::Result<Client> {
    let mut builder = client(&destination.url).default_headers(destination.headers.clone());
    if let Some(pem) = destination.tls.read_authority()? {
        builder = builder.tls_certs_only(Certificate::from_pem_bundle(&pem).context(BAD_PEM)?);
    }
    if let Some(pems) = destination.tls.read_identity()? {
        let pem = [pems.certificate, pems.key].join(&b'\n');
        builder = builder.identity(Identity::from_pem(&pem).context(BAD_PEM)?);
    }
    builder.build().context(BAD_PEM)
}

/// The HTTP client that all the exporters share.
#[derive(Clone)]
struct Connection {
    destination: Arc<Destination>,
    client: Arc<Mutex<Client>>,
}

impl Connection {
    /// The exporter's own headers and compression follow variables that our flags must beat, so
    /// only its body and that body's type are taken.
    async fn post(&self, request: Request<Bytes>) -> Result<Response<Vec<u8>>, HttpError> {
        let mut post = lock(&self.client).post(self.destination.url.clone());
        if let Some(content_type) = request.headers().get(header::CONTENT_TYPE) {
            post = post.header(header::CONTENT_TYPE, content_type);
        }
        post = match self.destination.compression {
            Compression::None => post.body(request.into_body()),
            Compression::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(request.body())?;
                post.header(header::CONTENT_ENCODING, "gzip").body(encoder.finish()?)
            }
        };
        let mut received = post.send().await?;
        let mut response = Response::new(Vec::new());
        *response.status_mut() = received.status();
        *response.headers_mut() = received.headers().clone();
        while response.body().len() < ANSWER_BYTES
            && let Some(chunk) = received.chunk().await?
        {
            response.body_mut().extend_from_slice(&chunk);
        }
        Ok(response)
    }
}

#[async_trait::async_trait]
impl HttpClient for Connection {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let answer = match self.post(request).await {
            Ok(response) => understand(&response),
            Err(error) => Err(unreachable(&*error)),
        };
        ANSWER.with(|slot| slot.set(Some(answer)));
        Ok(Response::default())
    }
}

/// Shows nothing, since the destination holds credentials.
impl fmt::Debug for Connection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Connection").finish_non_exhaustive()
    }
}
