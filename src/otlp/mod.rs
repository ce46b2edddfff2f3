//! Traces to OTLP: encoding, transports, and delivery that loses nothing in silence.
//!
//! The library has only `span_data` and `resource`, and leaves the sending to its caller.

#[cfg(feature = "cli")]
pub mod jaeger;
mod resource;
#[cfg(feature = "cli")]
pub mod settings;
mod span_data;

pub use resource::Resources;

#[cfg(feature = "cli")]
mod batch;
#[cfg(feature = "cli")]
mod delivery;
#[cfg(feature = "cli")]
mod destination;
#[cfg(feature = "cli")]
mod encode;
#[cfg(feature = "cli")]
mod parcel;
#[cfg(feature = "cli")]
mod shipper;
#[cfg(feature = "cli")]
mod transport;

#[cfg(feature = "cli")]
use parcel::Parcel;
#[cfg(feature = "cli")]
pub use {
    batch::Batch,
    delivery::{Failure, Patience, Receipt},
    destination::{
        ClientCertificate, Compression, Destination, Protocol, TlsFiles, is_loopback, redacted,
    },
    shipper::{DeliveryEvent, Shipper},
    transport::{Sink, Transport, http_client},
};
