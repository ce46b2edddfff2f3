//! The little of an observation by which another account of the same work is recognised.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Body, Duration, EventKind, Interval, Observation, SLOW, StorageUse, Target};

/// Two accounts of one piece of work agree in length this well.
pub const SAME_LENGTH: Duration = Duration::millis(30);
/// The kinds of key that a probe may have.
pub const KEYS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Probe {
    pub interval: Interval,
    /// A hash of its audit-id, or 0.
    pub id: u32,
    /// A hash of the name of its object if it was slow, or 0.
    pub object: u32,
    /// It is a request that ended in 5xx, or the line with which the apiserver failed one.
    pub is_failure: bool,
}

impl Probe {
    pub fn of(seen: &Observation) -> Self {
        let hash = |text: Option<&str>| text.map_or(0, |text| xxh3_64(text.as_bytes()) as u32);
        let (id, object) = (hash(audit_id(seen)), hash(slow_object(seen)));
        Self { interval: seen.interval, id, object, is_failure: is_failure(seen) }
    }

    /// Another probe can be like it only if they share one of these. Each is a kind and a key.
    pub fn keys(self) -> impl Iterator<Item = (usize, u32)> {
        let keys: [u32; KEYS] = [self.object, self.is_failure.into(), self.id];
        keys.into_iter().enumerate().filter(|&(_, key)| key != 0)
    }

    /// etcd writes up to three records of one call, and those must count once.
    pub fn is_another_record_of(self, other: Self) -> bool {
        let apart = (self.interval.end - other.interval.end).abs();
        self.has_the_object_and_length_of(other) && apart <= SAME_LENGTH
    }

    pub fn has_the_object_and_length_of(self, other: Self) -> bool {
        let is_as_long = (self.interval.length() - other.interval.length()).abs() <= SAME_LENGTH;
        self.object != 0 && self.object == other.object && is_as_long
    }
}

/// Only what is slow is in other logs too.
fn slow_object(seen: &Observation) -> Option<&str> {
    fn last_segment(path: &str) -> Option<&str> {
        path.trim_end_matches('/').rsplit('/').next().filter(|segment| !segment.is_empty())
    }
    fn in_path(path: &str) -> Option<&str> {
        Target::of(path).name.or_else(|| last_segment(path))
    }
    match &seen.body {
        _ if seen.interval.length() < SLOW - SAME_LENGTH => None,
        Body::Block(block) => {
            block.path().map_or_else(|| last_segment(block.field(0, "key")?), in_path)
        }
        Body::Request(record) => in_path(&record.path),
        // An Event is created under a name that its request's path does not have.
        Body::Etcd(call) => last_segment(call.key.as_ref().filter(|it| !it.contains("/events/"))?),
        _ => None,
    }
}

fn audit_id(seen: &Observation) -> Option<&str> {
    match &seen.body {
        Body::Block(block) => block.audit_id(),
        Body::Request(record) => record.audit_id(),
        Body::Event(event) if let EventKind::TimedOut { audit_id, .. } = &event.kind => {
            audit_id.as_deref()
        }
        _ => None,
    }
}

fn is_failure(seen: &Observation) -> bool {
    match &seen.body {
        Body::Request(record) => record.status >= Some(500),
        Body::Event(event) => matches!(
            event.kind,
            EventKind::TimedOut { .. }
                | EventKind::WebhookFailed { failed_open: false, .. }
                | EventKind::StorageFailed { during: StorageUse::Request, .. }
        ),
        _ => false,
    }
}
