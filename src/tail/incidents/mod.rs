//! Finds incidents as they happen.
//!
//! It reads the logs a second time, with a position of its own. So it goes on while the receiver is
//! down, and after a restart it can read the last minutes again without sending any request twice.
//!
//! ```text
//! sentry ─▶ lookout ─▶ vigil ─▶ board ─▶ bulletins ─▶ alarms, the log and the metrics
//!              └─▶ outbox ─▶ the state file ─▶ the receiver
//! ```
//!
//! Only `sentry` does I/O or reads a clock.

mod alarms;
mod board;
mod bulletin;
mod lookout;
mod outbox;
mod saved;
mod sentry;
#[cfg(test)]
mod tests;
mod vigil;

pub use bulletin::{Bulletin, IncidentStatus, LostLease, Standings};
pub use saved::SavedIncidents;
pub use sentry::Sentry;
