//! Finds the requests and the traces that a search asks for, with the incidents that they were in.

mod incidents;
mod matcher;
mod query;

pub use incidents::{Incidents, Membership};
pub use query::{HELD_MATCHES, Query, Results, in_flight};
