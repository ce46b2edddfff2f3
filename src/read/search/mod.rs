//! Finds the traces that a search asks for, with the incidents that they were in.
//!
//! `query` goes through all of the evidence. `shortcut` is the quick way to an audit-id: `id_search`
//! and `focus` let it parse only the text near the id, and `skipped` notes what that left out.

mod focus;
mod id_search;
mod incidents;
mod matcher;
mod query;
pub mod shortcut;
mod skipped;

pub use incidents::{Incidents, Membership};
pub use query::{HELD_MATCHES, Query, Results, in_flight};
