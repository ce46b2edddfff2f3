//! etcd's own log, from 3.3 on, as JSON or as text.

mod calls;
mod events;
mod proto;
#[cfg(test)]
mod tests;

use super::entry::{Entry, Logger};
use super::finding::Finding;
use crate::model::Service;

/// Each line that is read holds one of these.
pub const PHRASES: &[&str] = &[
    "took too long",
    "trace[",
    "trace_id",
    "request stats",
    "fdatasync",
    "sync duration",
    "s timeout for ",
    "read index response",
    " at term ",
    "voters=(",
    "], term: ",
    " became ",
    "defragment",
    "scheduled compaction",
    "alarm raised",
    "alarm NOSPACE",
    "raising alarm",
    "etcdserver: ",
    "Version: ",
    "starting ",
    "ready to serve",
    "shutting down",
];

pub fn read(entry: &Entry<'_>) -> Option<Finding> {
    if entry.logger == Logger::Klog {
        return None;
    }
    Some(calls::read(entry).or_else(|| events::read(entry))?.by(Service::Etcd))
}
