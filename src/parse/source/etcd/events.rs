//! What a member says of itself, its disk and its cluster. Text logs have a field's value in their words.

use bstr::ByteSlice;

use crate::model::EventKind::{self, *};
use crate::model::time::parse;
use crate::model::{Duration, MemberId, Reason, Severity};
use crate::parse::log_line::{LogLine, Logger, Value};
use crate::parse::source::limits::LIST_ITEMS;
use crate::parse::source::text::{self, between};
use crate::parse::source::{LineKind, Statement};

/// The fields that are cited. Others may hold a request or a token.
const CITED: [&str; 14] = [
    "remote-peer-id",
    "clock-drift",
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
    LineKind::starting(&["slow fdatasync"], |line, _| delay(line, SlowSync, field(line, "took")?)).stating(&[(Reason::EtcdDisk, r#"{"level":"warn","ts":"2027-01-02T09:36:34.100215Z","caller":"wal/wal.go:845","msg":"slow fdatasync","took":"1.206990039s","expected-duration":"1s"}"#)]),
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
    LineKind::holding(&["MsgTimeoutNow", "leadership transfer"], |line, _| {
        let is_it = line.message.starts_with(b"leadership transfer starting") || line.message.contains_str(" MsgTimeoutNow ");
        is_it.then(|| event(line, HandingOver))?
    }),
    LineKind::starting(&["prober "], |line, finding| {
        let peer = id(line.get("remote-peer-id")?.raw())?;
        match finding {
            b"detected unhealthy status" => event(line, PeerUnreachable { peer }),
            b"found high clock drift" => event(line, PeerClockOff { peer }),
            _ => None,
        }
    }).stating(&[(Reason::EtcdMemberDown, r#"{"level":"warn","ts":"2027-01-02T09:36:34.100215Z","caller":"rafthttp/probing_status.go:68","msg":"prober detected unhealthy status","remote-peer-id":"59675c0322883a6d","rtt":"0s","error":"dial tcp 127.0.0.1:20011: connect: connection refused"}"#)]),
    LineKind::starting(&["rejected connection"], |line, _| {
        let words = line.words();
        text::is_about_a_certificate(&words).then(|| Statement::fault(Reason::EtcdTls, None, &words))
    }).stating(&[(Reason::EtcdTls, r#"{"level":"warn","ts":"2027-01-02T09:36:34.100215Z","caller":"embed/config_logging.go:188","msg":"rejected connection on client endpoint","remote-addr":"127.0.0.1:53174","error":"remote error: tls: bad certificate"}"#)]),
    // Its start and its end.
    LineKind::holding(&["no space left on device"], |line, _| {
        let words = Some(line.words()).filter(|it| is_etcds(line) && it.contains_str("no space left on device"))?;
        Some(Statement::fault(Reason::EtcdDiskFull, None, &words))
    }).stating(&[(Reason::EtcdDiskFull, r#"{"level":"fatal","ts":"2027-01-02T09:36:34.100215Z","caller":"backend/batch_tx.go:282","msg":"failed to commit tx","error":"write etcd-1/member/snap/db: no space left on device"}"#)]),
    LineKind::holding(&["fatal", "panic", " C | "], |line, _| {
        let has_crashed = line.severity == Some(Severity::Fatal) && is_etcds(line);
        has_crashed.then(|| Statement::fault(Reason::EtcdCrash, None, &line.words()))
    }).stating(&[(Reason::EtcdCrash, r#"{"level":"fatal","ts":"2027-01-02T09:36:34.100215Z","caller":"etcdmain/etcd.go:183","msg":"discovery failed","error":"listen tcp 127.0.0.1:20010: bind: address already in use"}"#)]),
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
    }).stating(&[(Reason::EtcdDefrag, r#"{"level":"info","ts":"2027-01-02T09:36:34.100215Z","caller":"backend/backend.go:566","msg":"finished defragmenting directory","took":"1.196114366s"}"#)]),
    LineKind::starting(&["alarm raised"], |line, _| {
        (line.get("alarm")?.raw() == b"NOSPACE").then(|| event(line, NoSpace))?
    }),
    LineKind::starting(&["alarm NOSPACE raised", "message exceeded backend quota"], |line, _| {
        event(line, NoSpace)
    }).stating(&[(Reason::EtcdQuota, r#"{"level":"warn","ts":"2027-01-02T09:36:34.100215Z","caller":"etcdserver/server.go:2034","msg":"message exceeded backend quota; raising alarm","quota-size-bytes":67108864}"#)]),
    LineKind::starting(&["failed to apply request"], |line, _| {
        let cited = b"failed to apply request: etcdserver: no space";
        line.words().ends_with(b"etcdserver: no space").then(|| Statement::event(NoSpace, cited))
    }),
    LineKind::starting(&["finished scheduled compaction"], |line, _| {
        let took = field(line, "took").or_else(|| in_words(line, "(took ", ")"));
        delay(line, Compacted, took.unwrap_or_default())
    }).stating(&[(Reason::EtcdCompaction, r#"{"level":"info","ts":"2027-01-02T09:36:34.100215Z","caller":"mvcc/kvstore_compaction.go:71","msg":"finished scheduled compaction","compact-revision":3185,"took":"2.781438985s"}"#)]),
    LineKind::starting(&["ignored out-of-date read index response"], |line, _| {
        event(line, Routine)
    }),
];

/// Many programs log with zap, but only etcd from these packages. Up to 3.4 it alone uses capnslog.
pub fn is_etcds(line: &LogLine<'_>) -> bool {
    const PACKAGES: [&str; 12] = [
        "backend",
        "embed",
        "etcdmain",
        "etcdserver",
        "fileutil",
        "membership",
        "mvcc",
        "raft",
        "rafthttp",
        "snap",
        "v3rpc",
        "wal",
    ];
    let package = line.get("caller").and_then(|caller| caller.raw().split_once_str("/"));
    line.logger == Logger::Capnslog
        || package.is_some_and(|(package, _)| PACKAGES.iter().any(|it| it.as_bytes() == package))
}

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
