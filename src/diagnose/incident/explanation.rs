//! What the logs show of why an incident happened, or what they lack.

use crate::diagnose::{Member, Name, UsageChange};
use crate::model::{Cause, Duration, Reason};

/// What the logs show of a reason.
#[derive(Clone, Debug)]
pub enum Explanation {
    /// Lines state it. `subjects` are what they name, and `members` those of etcd that wrote them.
    Stated {
        reason: Reason,
        subjects: Vec<String>,
        members: Vec<Name>,
        lines: u64,
    },
    /// `filler` made far more objects than before, just before the alarm.
    OverQuota {
        filler: Option<UsageChange>,
    },
    /// The members that were out of reach, as far as the logs name them.
    NoQuorum {
        lost: Vec<Member>,
        leaderless: Option<Duration>,
    },
    Defragmented {
        members: Vec<Name>,
        longest: Duration,
    },
    SlowSync {
        members: Vec<Name>,
        longest: Duration,
        count: u64,
    },
    /// The leader's heartbeats were late, though it ran.
    LateThoughRunning {
        leader: Name,
        longest: Duration,
    },
    SlowApplies {
        members: Vec<Name>,
    },
    MemberPaused {
        member: Name,
        pause: Duration,
    },
    Election {
        old: Option<Member>,
        new: Option<Member>,
        is_planned: bool,
    },
    /// One member had no leader, while a majority kept theirs. Only its own log says which it was.
    CutOff {
        member: Option<(Name, Duration)>,
    },
    MemberDown {
        member: Member,
    },
    Compacting {
        members: Vec<Name>,
        longest: Duration,
    },
    HostPaused {
        pause: Duration,
    },
    /// No request began or ended for this long, and those in flight went on afterwards.
    StoodStill {
        server: Option<Name>,
        pause: Duration,
    },
    /// Its requests ended on the beat of the kernel's CPU quota.
    Throttled {
        server: Option<Name>,
    },
    ListsAtAKill {
        client: Name,
        count: u64,
    },
    /// Only the requests of this API group failed or hung.
    GroupFailing {
        group: Name,
    },
    Queued {
        level: Option<Name>,
        users: u64,
    },
    SlowAudit {
        longest: Duration,
        count: u64,
    },
    /// The time of these users' requests lay before the handler, and not in the queue.
    SlowSignIn {
        users: u64,
    },
    /// Calls waited for raft, on members that showed no other fault.
    SlowRaft {
        members: Vec<Name>,
        longest: Duration,
    },
    Unreachable {
        addresses: Vec<String>,
    },
    /// Requests waited for calls that etcd did not find slow.
    UnseenByEtcd {
        servers: Vec<Name>,
    },
    ApiserverPaused {
        server: Option<Name>,
        pause: Duration,
    },
    Restart {
        server: Name,
        was_stopped: bool,
        down: Duration,
    },
    /// All requests are counted, and this client's grew the most.
    Flood(UsageChange),
    /// The slow requests are mostly one client's lists.
    SlowLists {
        client: Name,
        resource: Option<Name>,
        count: u64,
        bytes: Option<u64>,
    },
    /// Only etcd's log has them, and it does not say whose they are.
    LargeReads {
        count: u64,
        bytes: u64,
    },
    /// `name` is a webhook's, or a CRD's.
    Callee {
        cause: Cause,
        name: Option<String>,
        longest: Option<Duration>,
        failures: u64,
    },
    SlowSql {
        longest: Duration,
    },
}

impl Explanation {
    /// Its reason, and whether that was inferred.
    fn traits(&self) -> (Reason, bool) {
        let (stated, inferred) = (|reason| (reason, false), |reason| (reason, true));
        match self {
            Self::Stated { reason, .. } => stated(*reason),
            Self::OverQuota { .. } => stated(Reason::EtcdQuota),
            Self::MemberDown { .. } => stated(Reason::EtcdMemberDown),
            Self::Compacting { .. } => inferred(Reason::EtcdCompaction),
            Self::HostPaused { .. } => inferred(Reason::HostPaused),
            Self::StoodStill { .. } | Self::Throttled { .. } => inferred(Reason::ApiserverPaused),
            Self::ListsAtAKill { .. } => inferred(Reason::HeavyClient),
            Self::GroupFailing { .. } => inferred(Reason::AggregatedApi),
            Self::Queued { .. } => inferred(Reason::FlowControl),
            Self::SlowAudit { .. } => stated(Reason::AuditBackend),
            Self::SlowSignIn { .. } => inferred(Reason::Auth),
            Self::NoQuorum { lost, .. } if lost.len() < 2 => inferred(Reason::EtcdQuorum),
            Self::NoQuorum { .. } => stated(Reason::EtcdQuorum),
            Self::Defragmented { .. } => stated(Reason::EtcdDefrag),
            Self::SlowSync { .. } => stated(Reason::EtcdDisk),
            Self::LateThoughRunning { .. } | Self::SlowApplies { .. } => inferred(Reason::EtcdDisk),
            Self::MemberPaused { .. } => inferred(Reason::EtcdPaused),
            Self::Election { .. } => stated(Reason::EtcdElection),
            Self::CutOff { .. } | Self::SlowRaft { .. } => inferred(Reason::EtcdPeers),
            Self::Unreachable { .. } => stated(Reason::EtcdUnreachable),
            Self::UnseenByEtcd { .. } => inferred(Reason::PathToEtcd),
            Self::ApiserverPaused { .. } => inferred(Reason::ApiserverPaused),
            Self::Restart { .. } => stated(Reason::ApiserverRestart),
            Self::Flood(_) | Self::SlowLists { .. } => inferred(Reason::HeavyClient),
            Self::LargeReads { .. } => inferred(Reason::HeavyClient),
            Self::Callee { cause: Cause::Conversion, .. } => stated(Reason::Conversion),
            Self::Callee { cause: Cause::Kms, .. } => stated(Reason::Kms),
            Self::Callee { cause: Cause::Auth, .. } => stated(Reason::Auth),
            Self::Callee { cause: Cause::Proxy, .. } => stated(Reason::Proxy),
            Self::Callee { .. } => stated(Reason::Webhook),
            Self::SlowSql { .. } => stated(Reason::Sql),
        }
    }

    pub fn reason(&self) -> Reason {
        self.traits().0
    }

    /// Whether it was found by elimination or from a pattern, where no line states it.
    pub fn is_inferred(&self) -> bool {
        self.traits().1
    }

    /// Takes in what the next piece of the same incident shows. Its counts are then of both.
    pub(super) fn absorb(&mut self, piece: &Self) {
        use Explanation::*;
        match (self, piece) {
            (Stated { lines: sum, .. }, Stated { lines: more, .. })
            | (Callee { failures: sum, .. }, Callee { failures: more, .. })
            | (SlowSync { count: sum, .. }, SlowSync { count: more, .. })
            | (SlowLists { count: sum, .. }, SlowLists { count: more, .. })
            | (SlowAudit { count: sum, .. }, SlowAudit { count: more, .. }) => *sum += more,
            _ => {}
        }
    }

    /// The client that made the trouble.
    pub fn culprit(&self) -> Option<Name> {
        match self {
            Self::Flood(change) => change.client,
            Self::SlowLists { client, .. } | Self::ListsAtAKill { client, .. } => Some(*client),
            _ => None,
        }
    }
}

/// What would help most, where the logs show no reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    EtcdLog,
    /// etcd's log is there, but not for that time.
    EtcdLogOfThatTime,
    /// It ends shortly before. Either it was fetched too early, or etcd had nothing to say.
    EtcdsLastLines,
    /// A member logs only warnings.
    EtcdInfoLevel,
    /// The logs of some members are missing.
    OtherMembersLogs,
    /// Nothing says whether etcd has other members.
    AnyOtherMembersLogs,
    /// kine stands in for etcd, and logs no wait for a lock or a commit.
    DatabaseLog,
    /// Neither it nor httplog says who made the load.
    AuditLog,
    AuditLogOfThatTime,
    ApiserverLog,
    /// Nothing says where the requests' time went.
    Blocks,
    /// The lines say what is wrong, in words that no rule knows.
    ARuleForThisError,
    /// All logs are there.
    Metrics,
}
