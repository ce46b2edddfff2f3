//! Why an incident happened.

use crate::diagnose::{Member, Name, UsageChange};
use crate::model::{Cause, Duration};

/// The root cause of an incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// A member of etcd had a slow disk.
    EtcdDisk,
    /// A member of etcd had no CPU.
    EtcdPaused,
    /// The network between etcd's members was slow or cut.
    EtcdPeers,
    /// etcd changed its leader.
    EtcdElection,
    /// Most of etcd's members were out of reach.
    EtcdQuorum,
    /// A member of etcd was being defragmented.
    EtcdDefrag,
    /// etcd's database was over its quota.
    EtcdQuota,
    /// The apiserver could not connect to its datastore.
    EtcdUnreachable,
    /// The network between the apiserver and etcd was slow.
    PathToEtcd,
    /// An apiserver had no CPU.
    ApiserverPaused,
    /// An apiserver restarted.
    ApiserverRestart,
    /// One client made too much load.
    HeavyClient,
    /// An admission webhook was slow or failed.
    Webhook,
    /// A conversion webhook was slow or failed.
    Conversion,
    /// The KMS plugin was slow or failed.
    Kms,
    /// An authentication or authorization webhook was slow or failed.
    Auth,
    /// The egress proxy was slow.
    Proxy,
    /// The database behind kine was slow.
    Sql,
}

impl Reason {
    /// Its name in JSON, such as `etcd-disk`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether a member of etcd is at fault, and where requests wait because of it if that is one place.
    #[deny(clippy::wildcard_enum_match_arm)]
    fn traits(self) -> (bool, Option<Cause>) {
        use Reason::*;
        match self {
            EtcdDisk | EtcdPaused | EtcdPeers | EtcdElection | EtcdQuorum | EtcdDefrag
            | EtcdQuota | EtcdUnreachable => (true, Some(Cause::Etcd)),
            PathToEtcd | Sql => (false, Some(Cause::Etcd)),
            ApiserverPaused | ApiserverRestart | HeavyClient => (false, None),
            Webhook => (false, Some(Cause::Webhook)),
            Conversion => (false, Some(Cause::Conversion)),
            Kms => (false, Some(Cause::Kms)),
            Auth => (false, Some(Cause::Auth)),
            Proxy => (false, Some(Cause::Proxy)),
        }
    }

    pub(crate) fn is_in_etcd(self) -> bool {
        self.traits().0
    }

    /// Whether only the provider can mend it, where the control plane is hosted.
    pub(crate) fn is_in_the_providers_hands(self) -> bool {
        self.cause() == Some(Cause::Etcd)
            || matches!(self, Self::ApiserverPaused | Self::ApiserverRestart)
    }

    pub(crate) fn cause(self) -> Option<Cause> {
        self.traits().1
    }
}

/// What the logs show of a reason.
#[derive(Clone, Debug)]
pub enum Explanation {
    OverQuota,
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
    },
    /// One member had no leader, while a majority kept theirs.
    CutOff {
        member: Name,
        leaderless: Duration,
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
            Self::OverQuota => stated(Reason::EtcdQuota),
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

    /// The client that made the trouble.
    pub fn culprit(&self) -> Option<Name> {
        match self {
            Self::Flood(change) => change.client,
            Self::SlowLists { client, .. } => Some(*client),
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
    /// All logs are there.
    Metrics,
}
