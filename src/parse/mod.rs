//! Bytes to observations. Nothing here does I/O or reads a clock.

pub mod envelope;
mod intake;
pub mod source;

pub use intake::Intake;
