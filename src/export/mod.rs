//! Traces to OTLP: encoding, transports, and delivery that loses nothing in silence.

mod delivery;
mod destination;
mod encode;
mod resource;
mod shipper;
mod transport;

pub use delivery::{Failure, Patience, Receipt};
pub use destination::{Destination, DestinationFlags, Protocol, redacted};
pub use resource::{Resources, SERVICE_NAME};
pub use shipper::{Batch, Event, Shipper};
pub use transport::{Transport, http_client};
