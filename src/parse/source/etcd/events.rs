//! What a member says of itself, its disk and its cluster. Text logs have a field's value in their words.

use bstr::ByteSlice;

use crate::model::time::{Duration, parse};
use crate::model::{EventKind, MemberId};
use crate::parse::source::entry::{Entry, Value};
use crate::parse::source::finding::Finding;
use crate::parse::source::limits::LIST_ITEMS;
use crate::parse::source::text::{self, between};

/// The fields that are cited. Others may hold a request or a token.
const CITED: [&str; 12] = [
    "to",
    "exceeded-duration",
    "retry-timeout",
    "timeout",
    "peer-id",
    "local-member-id",
    "etcd-version",
    "current-db-size",
    "took",
    "alarm",
    "signal",
    "error",
];

pub fn read(entry: &Entry<'_>) -> Option<Finding> {
    let message = &*entry.message;
    if message.starts_with(b"failed to apply request") {
        let is_full = entry.words().ends_with(b"etcdserver: no space");
        let words = b"failed to apply request: etcdserver: no space";
        return is_full.then(|| Finding::event(EventKind::NoSpace, words));
    }
    let (kind, length) = delay(entry).or_else(|| {
        let kind = election(message)
            .or_else(|| peers(entry))
            .or_else(|| life(entry))
            .or_else(|| upkeep(entry))?;
        Some((kind, Duration::ZERO))
    })?;
    Some(Finding::event(kind, &entry.with_fields(&CITED)).lasting(length))
}

fn delay(entry: &Entry<'_>) -> Option<(EventKind, Duration)> {
    let message = &*entry.message;
    let field = |key| entry.get(key).and_then(Value::duration);
    let worded = |opening, closing| parse::duration(between(message, opening, closing)?);
    let starts = |words: &str| message.starts_with(words.as_bytes());
    Some(if message == b"slow fdatasync" {
        (EventKind::SlowSync, field("took")?)
    } else if starts("sync duration of ") {
        (EventKind::SlowSync, worded("of ", ",")?)
    } else if starts("leader failed to send out heartbeat on time") {
        // The excess is over two intervals, and the heartbeat was due after one.
        (EventKind::LateHeartbeat, field("heartbeat-interval")? + field("exceeded-duration")?)
    } else if starts("failed to send out heartbeat on time") {
        let excess = worded(" for ", ",").or_else(|| worded(" for ", ")"))?;
        (EventKind::LateHeartbeat, worded("exceeded the ", " ")? + excess)
    } else if starts("waiting for ReadIndex response took too long") {
        (EventKind::SlowReadIndex, field("retry-timeout").unwrap_or_default())
    } else if starts("timed out waiting for read index response") {
        (EventKind::SlowReadIndex, field("timeout").unwrap_or_default())
    } else if matches!(message, b"defragmented" | b"finished defragmenting directory") {
        (EventKind::Defragmented, field("took").unwrap_or_default())
    } else {
        return None;
    })
}

/// `raft.node: 5967 changed leader from 5967 to 6d0b at term 4`
fn election(message: &[u8]) -> Option<EventKind> {
    let (change, _term) = message.strip_prefix(b"raft.node: ")?.split_once_str(" at term ")?;
    let words: Vec<&[u8]> = change.splitn_str(8, " ").collect();
    let (member, leader) = (id(words.first()?)?, id(words.last()?)?);
    let previous = match words[1..] {
        [b"lost", b"leader", _] => return Some(EventKind::LeaderLost { member, leader }),
        [b"elected", b"leader", _] => None,
        [b"changed", b"leader", b"from", previous, b"to", _] => Some(id(previous)?),
        _ => return None,
    };
    Some(EventKind::LeaderElected { member, leader, previous })
}

fn peers(entry: &Entry<'_>) -> Option<EventKind> {
    let message = &*entry.message;
    if let Some(voters) = between(message, " switched to configuration voters=(", ")") {
        return members(voters.split_str(" ").map(text::unsigned));
    }
    if message.starts_with(b"newRaft ") {
        return members(between(message, "[peers: [", "]")?.split_str(",").map(id));
    }
    let (named, state) = message.strip_prefix(b"peer")?.split_once_str(" became ")?;
    let peer = id(entry.get("peer-id").map_or(named.trim_ascii(), Value::raw))?;
    match state {
        b"active" => Some(EventKind::PeerBack),
        _ => state.starts_with(b"inactive").then_some(EventKind::PeerLost { peer }),
    }
}

fn members(ids: impl Iterator<Item = Option<MemberId>>) -> Option<EventKind> {
    Some(EventKind::Members { ids: ids.take(LIST_ITEMS).collect::<Option<_>>()? })
}

fn life(entry: &Entry<'_>) -> Option<EventKind> {
    let message = &*entry.message;
    let own_id = || id(entry.get("local-member-id")?.raw());
    Some(match message {
        b"starting an etcd server" => {
            EventKind::Started { version: entry.get("etcd-version").map(|v| text::name(v.raw())) }
        }
        b"starting local member" | b"restarting local member" => {
            EventKind::IsMember { id: own_id()? }
        }
        b"ready to serve client requests" => EventKind::Serving,
        b"received signal; shutting down" => EventKind::Stopping,
        _ if message.starts_with(b"received ")
            && message.ends_with(b" signal, shutting down...") =>
        {
            EventKind::Stopping
        }
        _ if message.starts_with(b"starting member ")
            || message.starts_with(b"restarting member ") =>
        {
            let id = id(between(message, "member ", " in cluster ")?)?;
            EventKind::IsMember { id }
        }
        _ => EventKind::Started {
            version: Some(text::name(message.strip_prefix(b"etcd Version: ")?)),
        },
    })
}

fn upkeep(entry: &Entry<'_>) -> Option<EventKind> {
    let starts = |words: &str| entry.message.starts_with(words.as_bytes());
    match &*entry.message {
        b"defragmenting" | b"starting to defragment the storage backend..." => {
            Some(EventKind::DefragBegan)
        }
        b"finished defragmenting the storage backend" => Some(EventKind::Defragmented),
        b"alarm raised" => (entry.get("alarm")?.raw() == b"NOSPACE").then_some(EventKind::NoSpace),
        _ if starts("alarm NOSPACE raised") || starts("message exceeded backend quota") => {
            Some(EventKind::NoSpace)
        }
        _ if starts("finished scheduled compaction")
            || starts("ignored out-of-date read index response") =>
        {
            Some(EventKind::Routine)
        }
        _ => None,
    }
}

fn id(hex: &[u8]) -> Option<MemberId> {
    MemberId::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
}
