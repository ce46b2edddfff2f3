//! What a member says of itself, its disk and its cluster. Text logs have a field's value in their words.

use bstr::ByteSlice;

use crate::model::EventKind::{self, *};
use crate::model::time::parse;
use crate::model::{Duration, MemberId};
use crate::parse::log_line::{LogLine, Value};
use crate::parse::source::limits::LIST_ITEMS;
use crate::parse::source::text::{self, between};
use crate::parse::source::{LineKind, Statement};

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

pub const LINES: &[LineKind] = &[
    // Its disk.
    LineKind::starting(&["slow fdatasync"], |line, _| delay(line, SlowSync, field(line, "took")?)),
    LineKind::starting(&["sync duration of "], |line, _| {
        delay(line, SlowSync, in_words(line, "of ", ",")?)
    }),
    LineKind::starting(&["leader failed to send out heartbeat on time"], |line, _| {
        // The excess is over two intervals, and the heartbeat was due after one.
        let excess = field(line, "exceeded-duration")?;
        delay(line, LateHeartbeat, field(line, "heartbeat-interval")? + excess)
    }),
    LineKind::starting(&["failed to send out heartbeat on time"], |line, _| {
        let excess = in_words(line, " for ", ",").or_else(|| in_words(line, " for ", ")"))?;
        delay(line, LateHeartbeat, in_words(line, "exceeded the ", " ")? + excess)
    }),
    // Its cluster.
    LineKind::starting(
        &["waiting for ReadIndex response took too long", "timed out waiting for read index"],
        |line, _| {
            let waited = field(line, "retry-timeout").or_else(|| field(line, "timeout"));
            delay(line, SlowReadIndex, waited.unwrap_or_default())
        },
    ),
    LineKind::starting(&["raft.node: "], |line, rest| event(line, election(rest)?)),
    LineKind::holding(&["is starting a new election"], |line, _| {
        let (member, _term) =
            line.message.split_once_str(" is starting a new election at term ")?;
        id(member).and_then(|_| event(line, Campaigning))
    }),
    LineKind::holding(&["voters=("], |line, _| {
        let voters = between(&line.message, " switched to configuration voters=(", ")")?;
        members(line, voters.split_str(" ").map(text::unsigned))
    }),
    LineKind::starting(&["newRaft "], |line, rest| {
        members(line, between(rest, "[peers: [", "]")?.split_str(",").map(id))
    }),
    LineKind::holding(&["became active", "became inactive"], |line, _| event(line, peer(line)?)),
    // Its start and its end.
    LineKind::starting(&["starting an etcd server"], |line, _| {
        event(line, Started { version: line.get("etcd-version").map(|it| text::name(it.raw())) })
    }),
    LineKind::starting(&["etcd Version: "], |line, version| {
        event(line, Started { version: Some(text::name(version)) })
    }),
    LineKind::starting(&["starting local member", "restarting local member"], |line, _| {
        event(line, IsMember { id: id(line.get("local-member-id")?.raw())? })
    }),
    LineKind::starting(&["starting member ", "restarting member "], |line, rest| {
        event(line, IsMember { id: id(rest.split_once_str(" in cluster ")?.0)? })
    }),
    LineKind::starting(&["ready to serve client requests"], |line, _| event(line, Serving)),
    LineKind::starting(&["received signal; shutting down"], |line, _| event(line, Stopping)),
    LineKind::holding(&[" signal, shutting down..."], |line, _| {
        let signal = line.message.strip_prefix(b"received ")?;
        signal.ends_with(b" signal, shutting down...").then(|| event(line, Stopping))?
    }),
    // Its database.
    LineKind::holding(&["defragment"], |line, _| match &*line.message {
        b"defragmenting" | b"starting to defragment the storage backend..." => {
            event(line, DefragBegan)
        }
        b"defragmented"
        | b"finished defragmenting directory"
        | b"finished defragmenting the storage backend" => {
            delay(line, Defragmented, field(line, "took").unwrap_or_default())
        }
        _ => None,
    }),
    LineKind::starting(&["alarm raised"], |line, _| {
        (line.get("alarm")?.raw() == b"NOSPACE").then(|| event(line, NoSpace))?
    }),
    LineKind::starting(&["alarm NOSPACE raised", "message exceeded backend quota"], |line, _| {
        event(line, NoSpace)
    }),
    LineKind::starting(&["failed to apply request"], |line, _| {
        let cited = b"failed to apply request: etcdserver: no space";
        line.words().ends_with(b"etcdserver: no space").then(|| Statement::event(NoSpace, cited))
    }),
    LineKind::starting(&["finished scheduled compaction"], |line, _| event(line, Compacted)),
    LineKind::starting(&["ignored out-of-date read index response"], |line, _| {
        event(line, Routine)
    }),
];

fn event(line: &LogLine<'_>, kind: EventKind) -> Option<Statement> {
    delay(line, kind, Duration::ZERO)
}

fn delay(line: &LogLine<'_>, kind: EventKind, length: Duration) -> Option<Statement> {
    Some(Statement::event(kind, &line.with_fields(&CITED)).lasting(length))
}

fn field(line: &LogLine<'_>, key: &str) -> Option<Duration> {
    line.get(key)?.duration()
}

fn in_words(line: &LogLine<'_>, opening: &str, closing: &str) -> Option<Duration> {
    parse::duration(between(&line.message, opening, closing)?)
}

/// `5967 changed leader from 5967 to 6d0b at term 4`
fn election(words: &[u8]) -> Option<EventKind> {
    let (change, _term) = words.split_once_str(" at term ")?;
    let words: Vec<&[u8]> = change.splitn_str(8, " ").collect();
    let (member, leader) = (id(words.first()?)?, id(words.last()?)?);
    let previous = match words[1..] {
        [b"lost", b"leader", _] => return Some(LeaderLost { member, leader }),
        [b"elected", b"leader", _] => None,
        [b"changed", b"leader", b"from", previous, b"to", _] => Some(id(previous)?),
        _ => return None,
    };
    Some(LeaderElected { member, leader, previous })
}

fn peer(line: &LogLine<'_>) -> Option<EventKind> {
    let (named, state) = line.message.strip_prefix(b"peer")?.split_once_str(" became ")?;
    let peer = id(line.get("peer-id").map_or(named.trim_ascii(), Value::raw))?;
    match state {
        b"active" => Some(PeerBack),
        _ => state.starts_with(b"inactive").then_some(PeerLost { peer }),
    }
}

fn members(line: &LogLine<'_>, ids: impl Iterator<Item = Option<MemberId>>) -> Option<Statement> {
    event(line, Members { ids: ids.take(LIST_ITEMS).collect::<Option<_>>()? })
}

fn id(hex: &[u8]) -> Option<MemberId> {
    MemberId::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
}
