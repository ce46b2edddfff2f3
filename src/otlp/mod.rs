//! Traces to OTLP, and back from Jaeger. The library has only `span_data` and `resource`, and leaves
//! the sending to its caller.

#[cfg(feature = "cli")]
pub mod jaeger;
mod resource;
#[cfg(feature = "cli")]
pub mod send;
mod span_data;

pub use resource::Resources;
