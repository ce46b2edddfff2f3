//! The apiserver's lines that are neither blocks nor requests.
//!
//! Aggregated servers are built on the same library, so most of these lines leave it to the
//! envelope to say which program wrote them.

mod dial;
mod failures;
mod faults;
mod life;
#[cfg(test)]
mod tests;
mod timeouts;

pub use failures::failure_in;

use super::Source;

pub const SOURCE: Source = Source {
    may_have_written: |_| true,
    service: || None,
    lines: &[life::LINES, faults::LINES, failures::LINES, timeouts::LINES, dial::LINES],
};
