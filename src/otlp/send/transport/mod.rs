//! One attempt to hand over one request, and what the receiver said to it.

mod answer;
mod file;
mod grpc;
mod http;
mod http_answer;

use std::sync::Arc;
use std::time::Duration;

pub use answer::{Accepted, Answer, Refusal, RefusalKind};
pub use file::Sink;
pub use http::client as http_client;

use super::encode::{Encoding, Payload, json, protobuf};
use super::{Destination, Parcel, Protocol, Resources};
use answer::{
    BAD_PEM, CONNECT_TIMEOUT, MESSAGE_BYTES, USER_AGENT, is_about_size, lock, unreachable,
};

pub struct Transport {
    /// The destination, fit to be printed.
    pub name: String,
    carrier: Carrier,
    resources: Resources,
    secrets: Vec<String>,
    timeout: Duration,
}

enum Carrier {
    Grpc(grpc::Grpc),
    Http(http::Http),
    File(file::Sink),
}

impl Transport {
    /// Must be called inside a tokio runtime. It connects on first use.
    pub fn network(destination: Destination, resources: Resources) -> anyhow::Result<Self> {
        let destination = Arc::new(destination);
        let carrier = match destination.protocol {
            Protocol::Grpc => Carrier::Grpc(grpc::Grpc::new(destination.clone())?),
            Protocol::HttpProtobuf | Protocol::HttpJson => {
                Carrier::Http(http::Http::new(destination.clone())?)
            }
        };
        Ok(Self {
            name: destination.name(),
            carrier,
            resources,
            secrets: destination.secrets(),
            timeout: destination.timeout,
        })
    }

    /// Messages call the file `name`.
    pub fn file(sink: Sink, name: String, resources: Resources) -> Self {
        let carrier = Carrier::File(sink);
        Self { name, carrier, resources, secrets: Vec::new(), timeout: Duration::MAX }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.carrier, Carrier::File(_))
    }

    pub(super) fn encoding(&self) -> Encoding {
        match self.carrier {
            Carrier::Grpc(_) => Encoding::Protobuf,
            Carrier::Http(_) => Encoding::ByExporter,
            Carrier::File(_) => Encoding::Json,
        }
    }

    /// Makes the next request use a new connection, and the certificate files as they are now. If
    /// they cannot be read, nothing changes.
    pub(super) fn reconnect(&self) -> anyhow::Result<()> {
        match &self.carrier {
            Carrier::Grpc(grpc) => grpc.reconnect(),
            Carrier::Http(http) => http.reconnect(),
            Carrier::File(_) => Ok(()),
        }
    }

    pub(super) async fn send(&self, parcel: &Parcel) -> Answer {
        let payload = Payload {
            resource: self.resources.attributes(parcel.emitter()),
            spans: parcel.encoded(),
        };
        let attempt = async {
            match &self.carrier {
                Carrier::Grpc(grpc) => grpc.send(protobuf::encode(&payload)).await,
                Carrier::Http(http) => http.send(parcel, &self.resources).await,
                Carrier::File(sink) => sink.send(&json::encode(&payload)),
            }
        };
        let mut answer = tokio::time::timeout(self.timeout, attempt).await.unwrap_or_else(|_| {
            let message = format!("no answer within {}", humantime::format_duration(self.timeout));
            Err(Refusal { kind: RefusalKind::Busy(None), message })
        });
        let (Ok(Accepted { message, .. }) | Err(Refusal { message, .. })) = &mut answer;
        for secret in &self.secrets {
            *message = message.replace(secret, "[redacted]");
        }
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        answer
    }
}
