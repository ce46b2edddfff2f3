//! Trouble is followed apart for each thing that can be at fault, so that one hides no other.

use super::{Name, Names};
use crate::model::{Cause, Duration, EventKind, MemberId, Reason};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TroubleTrack {
    /// Storage, the life of the servers, and all trouble that the logs put nowhere else.
    #[default]
    Core,
    /// An admission webhook, by its name if that is known; or conversion, authentication or the proxy.
    Callee(Cause, Option<Name>),
    /// By its API group.
    Aggregated(Name),
    Queue,
    Credentials,
    Decryption,
    Member(MemberId),
    /// Timeouts and late heartbeats that come too far apart for any other incident, but keep coming.
    Recurring,
    /// Floods of errors that no row of the table knows.
    Errors,
}

impl TroubleTrack {
    pub fn of_event(kind: &EventKind, names: &mut Names) -> Self {
        match (kind, kind.supports()) {
            (EventKind::WebhookFailed { webhook, .. }, _) => {
                Self::Callee(Cause::Webhook, Some(names.intern(webhook)))
            }
            (EventKind::PeerUnreachable { peer }, _) => Self::Member(*peer),
            // An APIService is called by its version and its group.
            (EventKind::Fault { subject: Some(name), .. }, Some(Reason::AggregatedApi)) => {
                Self::Aggregated(
                    names.intern(name.split_once('.').map_or(name, |(_, group)| group)),
                )
            }
            (_, Some(Reason::Conversion)) => Self::Callee(Cause::Conversion, None),
            (_, Some(Reason::Auth)) => Self::Callee(Cause::Auth, None),
            (_, Some(Reason::Credentials)) => Self::Credentials,
            (_, Some(Reason::EncryptionKey)) => Self::Decryption,
            _ => Self::Core,
        }
    }

    /// What it is called in `tail`'s state, so these words must not change.
    pub fn key(self, names: &Names) -> String {
        match self {
            Self::Core => "core".into(),
            Self::Callee(cause, name) => format!("{cause} {}", names.get(name).unwrap_or_default()),
            Self::Aggregated(group) => format!("aggregated {}", &names[group]),
            Self::Queue => "queue".into(),
            Self::Credentials => "credentials".into(),
            Self::Decryption => "decryption".into(),
            Self::Member(id) => format!("member {id:x}"),
            Self::Recurring => "recurring".into(),
            Self::Errors => "errors".into(),
        }
    }

    /// Trouble that pauses for longer is over. Some is seen only when a timer fires.
    pub fn lull(self) -> Duration {
        Duration::seconds(match self {
            Self::Core | Self::Callee(..) | Self::Queue => 3,
            Self::Credentials | Self::Errors => 10,
            Self::Decryption | Self::Member(_) => 15,
            Self::Aggregated(_) | Self::Recurring => 35,
        })
    }

    /// Whether trouble on it can be a mere effect of this root cause. `has_errors` says whether lines were logged about it.
    pub fn may_follow_from(self, reason: Reason, has_errors: bool) -> bool {
        use Reason::*;
        let stops_the_server =
            matches!(reason, ApiserverPaused | HostPaused | ApiserverRestart | OutOfMemory);
        let stops_storage = matches!(
            reason,
            EtcdQuorum | EtcdUnreachable | EtcdTls | EtcdDiskFull | EtcdCrash | EtcdStopped
        );
        let slows_storage = reason.cause() == Some(Cause::Etcd);
        match self {
            // Whatever holds requests up fills the seats that others wait for.
            Self::Queue => reason != FlowControl,
            // A busy server is slow to make its calls too.
            Self::Callee(..) | Self::Aggregated(_) if reason == HeavyClient => !has_errors,
            // A service account's token is checked against storage, and so may an aggregated API be.
            Self::Callee(Cause::Auth, _) | Self::Aggregated(_) => stops_the_server || slows_storage,
            Self::Callee(..) => stops_the_server || reason == AuditBackend,
            Self::Credentials => stops_storage || reason == Auth,
            Self::Member(_) => stops_storage || reason == EtcdPeers,
            Self::Core | Self::Decryption | Self::Recurring | Self::Errors => false,
        }
    }
}
