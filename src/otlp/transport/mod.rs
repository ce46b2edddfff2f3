//! One attempt to hand over one request, and what the receiver said to it.

mod file;
mod grpc;
mod http;
mod http_answer;

use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use file::Sink;
pub use http::client as http_client;

use super::encode::{Encoding, Payload, json, protobuf};
use super::{Destination, Parcel, Protocol, Resources};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const USER_AGENT: &str = concat!("klogspan/", env!("CARGO_PKG_VERSION"));
const BAD_PEM: &str = "cannot set up TLS; check the PEM files";
/// How much is kept of a receiver's words.
const MESSAGE_BYTES: usize = 1000;

/// The receiver took the request, though perhaps not every span.
#[derive(Debug, Default)]
pub struct Accepted {
    pub rejected_spans: u64,
    pub message: String,
}

#[derive(Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// The receiver's own words, if it had any.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefusalKind {
    /// No answer came, because the connection failed or broke.
    Unreachable,
    /// One side does not accept the other's certificate.
    Untrusted,
    /// OTLP says to try again, after the delay if the receiver gave one.
    Busy(Option<Duration>),
    TooLarge,
    /// Out of some resource, with no hint to retry. Some receivers mean size by it.
    Exhausted,
    /// The receiver finds fault with the data.
    Invalid,
    /// The receiver has a fault of its own, and OTLP does not say to retry.
    Broken,
    /// Credentials or the address are wrong, whatever the request holds.
    Denied,
    /// The reader of our output has seen enough.
    Closed,
}

impl RefusalKind {
    /// Whether it may be a state of the receiver's, and no judgement of the data.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Broken | Self::Exhausted)
    }
}

pub type Answer = Result<Accepted, Refusal>;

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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Receivers have no one code for it: tonic says OUT_OF_RANGE, and the Collector may say 400.
fn is_about_size(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    ["too large", "larger than", "too big"].iter().any(|words| message.contains(words))
}

/// The innermost error is the one that names the cause.
fn unreachable(error: &(dyn Error + 'static)) -> Refusal {
    let cause =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    let message = cause.to_string();
    // By now the TLS library's error is only text, inside an I/O error or an HTTP/2 one.
    let is_untrusted = ["invalid peer certificate", "received fatal alert"]
        .iter()
        .any(|words| message.contains(words));
    Refusal {
        kind: if is_untrusted { RefusalKind::Untrusted } else { RefusalKind::Unreachable },
        message,
    }
}
