//! Joins the audit log to traces. The audit log is streamed: memory follows the traces alone.

mod event;
mod join;
mod scan;

pub(crate) use join::{Join, JoinSummary};
pub(crate) use scan::EventScanner;
