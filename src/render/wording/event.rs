//! An event in a few words.

use super::Wording;
use crate::diagnose::Occurrence;
use crate::model::{EventKind, Reason, StorageFault};

impl Wording<'_> {
    /// It names neither the writer nor a count, so like events have like words.
    pub fn event(&self, event: &Occurrence) -> String {
        use EventKind::*;
        match &event.kind {
            Started { version: Some(version) } => format!("started, version {version}"),
            Started { version: None } | KineStarted => "started".into(),
            Serving => "began to serve".into(),
            Stopping => "was stopped".into(),
            SlowSync => "slow WAL sync".into(),
            LateHeartbeat => "late heartbeat".into(),
            SlowReadIndex => "reads waited for the leader".into(),
            LeaderLost { .. } => "lost its leader".into(),
            LeaderElected { .. } => "has a new leader".into(),
            PeerLost { .. } => "lost a peer".into(),
            PeerBack => "reached a peer".into(),
            DefragBegan => "began to defragment".into(),
            Defragmented => "defragmented".into(),
            NoSpace => "database over its quota".into(),
            TimedOut { .. } => "request timed out".into(),
            WebhookFailed { webhook, failed_open: true } => {
                format!("webhook failed open: {webhook}")
            }
            WebhookFailed { webhook, failed_open: false } => {
                format!("webhook failed closed: {webhook}")
            }
            ConversionFailed { kind } => format!("conversion of {kind} failed"),
            KmsFailed => "KMS plugin failed".into(),
            AuthFailed => "authentication or authorization webhook failed".into(),
            StorageFailed { fault, .. } => storage_fault(*fault).into(),
            DialFailed { address: Some(address) } => format!("could not connect to {address}"),
            DialFailed { address: None } => "could not connect".into(),
            SlowSql => "slow SQL".into(),
            LeaseAcquired { lease } => format!("acquired {lease}"),
            LeaseNotRenewed { lease } => format!("failed to renew {lease}"),
            LeadershipLost => "lost its leader election".into(),
            PeerUnreachable { peer } => format!("cannot reach member {peer:x}"),
            PeerClockOff { peer } => format!("clock of member {peer:x} is off"),
            HandingOver => "planned handover of the leader".into(),
            Fault { reason, subject: Some(subject) } => format!("{}: {subject}", fault(*reason)),
            Fault { reason, subject: None } => fault(*reason).into(),
            Unauthorized { client, .. } => format!("refused with 401: {client}"),
            UnknownError { .. } => "an error".into(),
            IsMember { .. } | Members { .. } | Campaigning | Compacted | Routine | Flag { .. } => {
                "routine work".into()
            }
        }
    }
}

fn storage_fault(fault: StorageFault) -> &'static str {
    match fault {
        StorageFault::TimedOut => "storage call timed out",
        StorageFault::LeaderChanged => "etcd's leader changed",
        StorageFault::NoLeader => "etcd had no leader",
        StorageFault::NoSpace => "etcd had no space",
        StorageFault::Unavailable => "storage was unavailable",
        StorageFault::Other => "storage call failed",
    }
}

fn fault(reason: Reason) -> &'static str {
    match reason {
        Reason::AggregatedApi => "APIService does not answer",
        Reason::Credentials => "rejected a certificate or token",
        Reason::EncryptionKey => "could not decrypt",
        Reason::OutOfMemory => "killed for lack of memory",
        Reason::EtcdTls => "bad certificate",
        Reason::EtcdDiskFull => "no space left on its disk",
        _ => "fatal error",
    }
}
