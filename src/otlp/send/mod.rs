//! Encoding, transports, and delivery that loses nothing in silence.

mod batch;
mod delivery;
mod destination;
mod encode;
mod parcel;
mod sendable;
pub mod settings;
mod shipper;
mod transport;

pub use batch::Batch;
pub use delivery::{Failure, Patience, Receipt};
pub use destination::{ClientCertificate, Compression, Destination, Protocol, TlsFiles};
pub use destination::{is_loopback, redacted};
use parcel::Parcel;
pub use shipper::{DeliveryEvent, Shipper};
pub use transport::{Sink, Transport, http_client};

use super::{Resources, span_data};
pub use sendable::Sendable;
