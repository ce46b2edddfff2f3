//! Where spans go and what they are labelled with, from flags and the standard `OTEL_*` variables.

mod destination;
mod environment;
mod resource;
#[cfg(test)]
mod tests;

pub use destination::{COMPRESSIONS, Choices, DestinationChoice, PROTOCOLS};
pub use environment::Environment;
pub use resource::resources;
