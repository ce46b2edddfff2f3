//! OTLP over gRPC, on tonic itself. `docs/architecture.md` says why not through the exporter.

use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use bytes::BufMut;
use http::uri::PathAndQuery;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Intercept;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use tonic::codec::{Codec, CompressionEncoding, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic::{Code, Extensions, Request, Status};
use tonic_types::StatusExt;

use super::{
    Accepted, Answer, BAD_PEM, CONNECT_TIMEOUT, Refusal, RefusalKind, USER_AGENT, is_about_size,
    lock, unreachable,
};
use crate::otlp::send::destination::{Compression, Destination};

const EXPORT: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);

type Client = tonic::client::Grpc<Channel>;

pub struct Grpc {
    destination: Arc<Destination>,
    client: Mutex<Client>,
}

impl Grpc {
    pub fn new(destination: Arc<Destination>) -> anyhow::Result<Self> {
        Ok(Self { client: Mutex::new(connect(&destination)?), destination })
    }

    pub fn reconnect(&self) -> anyhow::Result<()> {
        *lock(&self.client) = connect(&self.destination)?;
        Ok(())
    }

    pub async fn send(&self, message: Vec<u8>) -> Answer {
        let metadata = MetadataMap::from_headers(self.destination.headers.clone());
        let request = Request::from_parts(metadata, Extensions::new(), message);
        let mut client = lock(&self.client).clone();
        client.ready().await.map_err(|error| unreachable(&error))?;
        let response = client
            .unary(request, PathAndQuery::from_static(EXPORT), Encoded)
            .await
            .map_err(|status| refusal(&status))?;
        Ok(response.into_inner().into())
    }
}

/// Reads the certificate files. It connects on first use.
fn connect(destination: &Destination) -> anyhow::Result<Client> {
    let mut endpoint = Channel::from_shared(destination.url.origin().ascii_serialization())?
        .user_agent(USER_AGENT)?
        .connect_timeout(CONNECT_TIMEOUT)
        // Without pings, a connection to a receiver that vanished would be used for ever.
        .http2_keep_alive_interval(Duration::from_mins(5))
        .tcp_keepalive(Some(TCP_KEEPALIVE));
    if destination.url.scheme() == "https" {
        let mut tls = match destination.tls.read_authority()? {
            Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some(pems) = destination.tls.read_identity()? {
            tls = tls.identity(Identity::from_pem(pems.certificate, pems.key));
        }
        endpoint = endpoint.tls_config(tls).context(BAD_PEM)?;
    }
    let client = Client::new(match &destination.tunnel {
        Some(proxy) => endpoint.connect_with_connector_lazy(tunnel(proxy)),
        None => endpoint.connect_lazy(),
    });
    Ok(match destination.compression {
        Compression::None => client,
        Compression::Gzip => client
            .send_compressed(CompressionEncoding::Gzip)
            .accept_compressed(CompressionEncoding::Gzip),
    })
}

fn tunnel(proxy: &Intercept) -> Tunnel<HttpConnector> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(TCP_KEEPALIVE));
    let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
    match proxy.basic_auth() {
        Some(credentials) => tunnel.with_auth(credentials.clone()),
        None => tunnel,
    }
}

impl From<ExportTraceServiceResponse> for Accepted {
    fn from(response: ExportTraceServiceResponse) -> Self {
        let partial = response.partial_success.unwrap_or_default();
        Self {
            rejected_spans: partial.rejected_spans.max(0).unsigned_abs(),
            message: partial.error_message,
        }
    }
}

fn refusal(status: &Status) -> Refusal {
    // A status that the receiver sent has no error behind it.
    if let Some(error) = status.source() {
        return unreachable(error);
    }
    let hint = status.get_details_retry_info();
    let delay = hint.as_ref().and_then(|hint| hint.retry_delay);
    let kind = match status.code() {
        Code::ResourceExhausted if hint.is_some() => RefusalKind::Busy(delay),
        Code::ResourceExhausted | Code::OutOfRange if is_about_size(status.message()) => {
            RefusalKind::TooLarge
        }
        Code::ResourceExhausted => RefusalKind::Exhausted,
        Code::Cancelled
        | Code::DeadlineExceeded
        | Code::Aborted
        | Code::OutOfRange
        | Code::Unavailable
        | Code::DataLoss => RefusalKind::Busy(delay),
        Code::InvalidArgument => RefusalKind::Invalid,
        Code::Unauthenticated | Code::PermissionDenied | Code::Unimplemented | Code::NotFound => {
            RefusalKind::Denied
        }
        _ => RefusalKind::Broken,
    };
    Refusal { kind, message: format!("{:?}: {}", status.code(), status.message()) }
}

/// Sends a message that is already encoded.
struct Encoded;

impl Codec for Encoded {
    type Encode = Vec<u8>;
    type Decode = ExportTraceServiceResponse;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Encoded {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = ExportTraceServiceResponse;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<Self::Item>, Status> {
        Message::decode(message).map(Some).map_err(|error| Status::internal(error.to_string()))
    }
}
