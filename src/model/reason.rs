//! The root causes that klogspan can name.

use borsh::{BorshDeserialize, BorshSerialize};

use super::Cause;

/// The root cause of an incident.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
    BorshSerialize,
    BorshDeserialize
)]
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
    /// The backend of an aggregated API hung, or refused connections.
    AggregatedApi,
    /// The certificates or tokens of some clients were rejected.
    Credentials,
    /// Ordinary traffic was queued or turned away, though no client was heavy.
    FlowControl,
    /// A blocking audit webhook was slow.
    AuditBackend,
    /// No configured key decrypts a stored object.
    EncryptionKey,
    /// The kernel killed a process of the control plane for lack of memory.
    OutOfMemory,
    /// All processes of a host stood still together.
    HostPaused,
    /// A handshake with etcd failed on a certificate.
    EtcdTls,
    /// A member of etcd had no space left on its disk.
    EtcdDiskFull,
    /// A member of etcd logged a fatal error, or panicked.
    EtcdCrash,
    /// A member of etcd was told to stop, and the cluster could not serve without it.
    EtcdStopped,
    /// A member of etcd stayed unreachable, though the cluster had a quorum.
    EtcdMemberDown,
    /// Calls to etcd stalled only while a compaction ran.
    EtcdCompaction,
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
            | EtcdQuota | EtcdUnreachable | EtcdTls | EtcdDiskFull | EtcdCrash | EtcdStopped
            | EtcdMemberDown | EtcdCompaction => (true, Some(Cause::Etcd)),
            PathToEtcd | Sql => (false, Some(Cause::Etcd)),
            ApiserverPaused | ApiserverRestart | HeavyClient | AggregatedApi | Credentials
            | AuditBackend | EncryptionKey | OutOfMemory | HostPaused => (false, None),
            FlowControl => (false, Some(Cause::Queue)),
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
            || matches!(
                self,
                Self::ApiserverPaused
                    | Self::ApiserverRestart
                    | Self::OutOfMemory
                    | Self::HostPaused
                    | Self::AuditBackend
            )
    }

    pub(crate) fn cause(self) -> Option<Cause> {
        self.traits().1
    }
}
