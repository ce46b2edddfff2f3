//! A line that says that something happened. Where it says for how long, its interval has that length.

use super::{ErrorDetail, Reason, RequestLog};
use borsh::{BorshDeserialize, BorshSerialize};

#[derive(Clone, Debug, Hash, BorshSerialize, BorshDeserialize)]
pub struct Event {
    pub kind: EventKind,
    /// The line's message as it stands, redacted and cut to a few hundred bytes, to cite.
    pub text: String,
    pub detail: Option<ErrorDetail>,
    /// How many like lines of one second it stands for.
    pub lines: u32,
}

impl Event {
    pub fn new(kind: EventKind, text: String) -> Self {
        Self { kind, text, detail: None, lines: 1 }
    }
}

/// An etcd member's id.
pub type MemberId = u64;

#[derive(Clone, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum EventKind {
    /// The process began, or stated its version as it did.
    Started {
        version: Option<String>,
    },
    /// It began to take requests.
    Serving,
    /// It was told to stop, or closed its port. An apiserver says both.
    Stopping,

    /// An etcd member said which one it is.
    IsMember {
        id: MemberId,
    },
    /// It listed the voting members of its cluster.
    Members {
        ids: Vec<MemberId>,
    },
    /// A sync of the write-ahead log took over a second.
    SlowSync,
    /// A heartbeat to one follower was due at the start of the interval, and was sent at its end.
    LateHeartbeat,
    /// A read waited for the leader to confirm its index, and asked again or gave up.
    SlowReadIndex,
    LeaderLost {
        member: MemberId,
        leader: MemberId,
    },
    /// `previous` is known where the member went from one leader straight to the next.
    LeaderElected {
        member: MemberId,
        leader: MemberId,
        previous: Option<MemberId>,
    },
    /// A member with no leader stands for election, and does so again every second or two.
    Campaigning,
    PeerLost {
        peer: MemberId,
    },
    PeerBack,
    /// A member cannot reach this one. It says so every few seconds.
    PeerUnreachable {
        peer: MemberId,
    },
    PeerClockOff {
        peer: MemberId,
    },
    /// The leader hands over on purpose, as when it is told to stop.
    HandingOver,
    DefragBegan,
    Defragmented,
    Compacted,
    /// Other routine work. It shows only that the member ran.
    Routine,
    /// The database is over its quota, and refuses writes.
    NoSpace,

    /// The apiserver stated a flag that decides what it logs.
    Flag {
        name: String,
        value: String,
    },
    /// It gave up on a request, at the start of the interval. `method` is HTTP's.
    TimedOut {
        audit_id: Option<String>,
        method: String,
        path: String,
    },
    WebhookFailed {
        webhook: String,
        failed_open: bool,
    },
    /// By group and kind, as in `Kiln.pottery.example`.
    ConversionFailed {
        kind: String,
    },
    KmsFailed,
    /// An authentication or authorization webhook failed.
    AuthFailed,
    StorageFailed {
        fault: StorageFault,
        during: StorageUse,
    },
    /// A gRPC connection could not be made: to etcd, or to a plugin's socket.
    DialFailed {
        address: Option<String>,
    },

    /// kine stands in for etcd.
    KineStarted,
    SlowSql,

    /// Leases are named `namespace/name`.
    LeaseAcquired {
        lease: String,
    },
    /// A holder's deadline passed.
    LeaseNotRenewed {
        lease: String,
    },
    /// A program exits because it no longer leads.
    LeadershipLost,
    /// The line states a root cause outright.
    Fault {
        reason: Reason,
        subject: Option<String>,
    },
    /// A log of requests has one that was refused with 401.
    Unauthorized {
        client: String,
        log: RequestLog,
    },
    /// No row of the table knows it. `place` is its caller or, lacking one, the start of its message.
    UnknownError {
        place: String,
        severity: Severity,
    },
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize
)]
pub enum Severity {
    Warning,
    Error,
    /// The program exits.
    Fatal,
}

/// What etcd answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum StorageFault {
    TimedOut,
    /// Also a timeout that etcd puts down to its leader's failure.
    LeaderChanged,
    NoLeader,
    NoSpace,
    /// The connection broke, or was refused.
    Unavailable,
    Other,
}

/// What the apiserver was doing when its storage failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum StorageUse {
    /// Answering a request, which ends with this line.
    Request,
    /// A watch, a retry or work of its own.
    Background,
}

/// Plugins, proxies and tracing collectors are dialled over gRPC too.
pub fn is_a_datastores(address: &str) -> bool {
    let is_socket = address.starts_with(['/', '@']) || address.ends_with(".sock");
    (!is_socket || address.contains("kine")) && !address.ends_with(":4317")
}
