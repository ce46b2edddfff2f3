//! Recognises one piece of work in two logs whose clocks are in different zones.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Body, Duration, EventKind, Interval, Observation, SLOW, UtcOffset};

/// Two accounts of one piece of work agree in length this well, and two hosts' clocks that well.
const SAME_LENGTH: Duration = Duration::millis(30);
const SAME_CLOCK: Duration = Duration::seconds(1);

/// The little of an observation that is needed to line it up with another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneProbe {
    pub interval: Interval,
    /// Its [`NameHashes`] in one word. It is 0 if there are none.
    pub name: u64,
}

impl ZoneProbe {
    pub fn of(seen: &Observation) -> Self {
        let hash = |text: Option<&str>| text.map_or(0, |text| xxh3_64(text.as_bytes()) as u32);
        let (object, id) = (hash(slow_object(seen)), hash(audit_id(seen)));
        Self { interval: seen.interval, name: u64::from(id) << 32 | u64::from(object) }
    }

    fn names(self) -> NameHashes {
        NameHashes { object: self.name as u32, id: (self.name >> 32) as u32 }
    }

    /// Whether only an id can line it up.
    pub fn is_quick(self) -> bool {
        self.names().object == 0
    }

    /// Another probe can be like it only if they share one of these.
    pub fn keys(self) -> impl Iterator<Item = u32> {
        self.names().all()
    }

    /// The offset at which this probe, whose times were taken for UTC, may be the same work.
    pub fn offset_from(self, certain: Self) -> Option<(ProbeMatch, UtcOffset)> {
        let (likeness, local) = (self.likeness(certain)?, self.interval.end.at(UtcOffset::UTC));
        Some((likeness, UtcOffset::between(local, certain.interval.end, SAME_CLOCK)?))
    }

    /// Whether the two may tell of the same work, if their clocks allow it.
    fn likeness(self, other: Self) -> Option<ProbeMatch> {
        let (ours, theirs) = (self.names(), other.names());
        if ours.id != 0 && theirs.id != 0 {
            return (ours.id == theirs.id).then_some(ProbeMatch::SameId);
        }
        let is_as_long = (self.interval.length() - other.interval.length()).abs() <= SAME_LENGTH;
        (ours.object == theirs.object && is_as_long).then_some(ProbeMatch::SameObjectAndLength)
    }
}

/// Hashes, with 0 for none.
#[derive(Clone, Copy)]
struct NameHashes {
    object: u32,
    id: u32,
}

impl NameHashes {
    fn all(self) -> impl Iterator<Item = u32> {
        [self.object, self.id].into_iter().filter(|&name| name != 0)
    }
}

/// The stronger comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ProbeMatch {
    SameId,
    SameObjectAndLength,
}

/// The last segment of its path or key, if it was slow enough to be in other logs too.
fn slow_object(seen: &Observation) -> Option<&str> {
    let place = match &seen.body {
        _ if seen.interval.length() < SLOW - SAME_LENGTH => None,
        Body::Block(block) => block.path().or_else(|| block.field(0, "key")),
        Body::Request(record) => Some(&*record.path),
        Body::Etcd(call) => call.key.as_deref(),
        _ => None,
    };
    let path = place?.trim_end_matches('/');
    let start = memchr::memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1);
    Some(&path[start..]).filter(|segment| !segment.is_empty())
}

fn audit_id(seen: &Observation) -> Option<&str> {
    match &seen.body {
        Body::Block(block) => block.audit_id(),
        Body::Request(record) => record.audit_id(),
        Body::Event(event) => match &event.kind {
            EventKind::TimedOut { audit_id, .. } => audit_id.as_deref(),
            _ => None,
        },
        _ => None,
    }
}
