//! What each kind of event means to the rest of the program. A new kind must have a row here.

use super::{Cause, EventKind, LogKind, Reason, RequestLog, StorageFault, StorageUse};

#[derive(Clone, Copy)]
pub struct EventTraits {
    /// The kind of log that it shows its own to be. With none, the writer's service decides.
    pub log: Option<LogKind>,
    pub interest: Interest,
    pub repetition: Repetition,
    pub alarm: Alarm,
    pub error: ServerError,
    /// A member of etcd that writes it was running then, and so was not short of CPU.
    pub shows_work: bool,
}

/// How soon a person would want to hear of it. The soonest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    Outage,
    FailedRequest,
    Delay,
    Symptom,
    /// It goes along with another event, so it is on the timeline but not in the terminal's table.
    Detail,
    /// It is not shown.
    Bookkeeping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repetition {
    /// Each line is an occurrence of its own.
    Single,
    /// Like lines that are close together are one occurrence.
    Runs,
    /// They come in runs of thousands a second, so only some of the lines are kept.
    Floods,
}

/// For how much it counts as a sign of an incident.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alarm {
    Silent,
    /// It is an incident by itself.
    Grave,
    GraveIfSlow,
    /// Each line counts as much as one slow request.
    EachLine,
    EachLineIfSlow,
    /// Each line counts, until such lines have come for so long that they explain nothing new.
    EachLineWhileNew,
    /// A client that gives up leaves one too, so a few of them are nothing.
    EverySecondLine,
}

/// Whether it is an error that an apiserver met.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ServerError {
    No,
    Own,
    /// A webhook or a plugin failed, whose time has this cause.
    Callee(Cause),
}

impl EventKind {
    /// The root cause that such a line states. A rule still judges whether it accounts for an incident.
    pub fn supports(&self) -> Option<Reason> {
        use EventKind::*;
        Some(match self {
            Fault { reason, .. } => *reason,
            NoSpace | StorageFailed { fault: StorageFault::NoSpace, .. } => Reason::EtcdQuota,
            SlowSync => Reason::EtcdDisk,
            Defragmented => Reason::EtcdDefrag,
            Compacted => Reason::EtcdCompaction,
            PeerUnreachable { .. } => Reason::EtcdMemberDown,
            DialFailed { .. } => Reason::EtcdUnreachable,
            WebhookFailed { .. } => Reason::Webhook,
            ConversionFailed { .. } => Reason::Conversion,
            KmsFailed => Reason::Kms,
            AuthFailed => Reason::Auth,
            Unauthorized { .. } => Reason::Credentials,
            SlowSql => Reason::Sql,
            _ => return None,
        })
    }

    #[rustfmt::skip]
    #[deny(clippy::wildcard_enum_match_arm)]
    pub fn traits(&self) -> EventTraits {
        use {Alarm::*, EventKind::*, Interest::*, Repetition::*, ServerError::*};
        let (kine, any_program) = (Some(LogKind::Kine), Some(LogKind::Other));
        let (log, interest, repetition, alarm, error, shows_work) = match *self {
            Started { .. } =>          (None, Outage, Single, Silent, No, false),
            Serving | Stopping =>      (None, Detail, Single, Silent, No, false),
            IsMember { .. } =>         (None, Bookkeeping, Single, Silent, No, false),
            Members { .. } =>          (None, Bookkeeping, Single, Silent, No, false),
            SlowSync =>                (None, Delay, Runs, Grave, No, true),
            LateHeartbeat =>           (None, Symptom, Runs, EachLineIfSlow, No, false),
            SlowReadIndex =>           (None, Detail, Runs, Silent, No, true),
            LeaderLost { .. } =>       (None, Delay, Single, Silent, No, false),
            LeaderElected { .. } =>    (None, Detail, Single, Silent, No, false),
            Campaigning =>             (None, Bookkeeping, Runs, Silent, No, false),
            PeerLost { .. } =>         (None, Symptom, Single, Silent, No, false),
            PeerBack | DefragBegan =>  (None, Detail, Single, Silent, No, false),
            Defragmented =>            (None, Delay, Single, GraveIfSlow, No, false),
            Compacted | Routine =>     (None, Bookkeeping, Runs, Silent, No, true),
            NoSpace =>                 (None, Outage, Floods, Grave, No, false),
            Flag { .. } =>             (None, Bookkeeping, Single, Silent, No, false),
            TimedOut { .. } =>         (None, FailedRequest, Runs, EverySecondLine, Own, false),
            ConversionFailed { .. } => (None, FailedRequest, Floods, EachLineWhileNew, Callee(Cause::Conversion), false),
            KmsFailed =>               (None, FailedRequest, Floods, EachLineWhileNew, Callee(Cause::Kms), false),
            AuthFailed =>              (None, FailedRequest, Runs, EachLineWhileNew, Callee(Cause::Auth), false),
            DialFailed { .. } =>       (None, Symptom, Floods, EachLineWhileNew, Own, false),
            KineStarted =>             (kine, Bookkeeping, Single, Silent, No, false),
            SlowSql =>                 (kine, Delay, Runs, EachLineIfSlow, No, false),
            LeaseAcquired { .. } =>    (any_program, Bookkeeping, Single, Silent, No, false),
            LeaseNotRenewed { .. } =>  (any_program, Outage, Single, Silent, No, false),
            LeadershipLost =>          (any_program, Outage, Single, Silent, No, false),
            PeerUnreachable { .. } =>  (None, Symptom, Runs, EachLine, No, false),
            PeerClockOff { .. } =>     (None, Symptom, Runs, Silent, No, false),
            HandingOver =>             (None, Delay, Runs, Silent, No, false),
            UnknownError { .. } =>     (None, Bookkeeping, Runs, Silent, No, false),
            Unauthorized { log, .. } => {
                ((log == RequestLog::Audit).then_some(LogKind::Audit), FailedRequest, Runs, EachLine, No, false)
            }
            Fault { reason: Reason::OutOfMemory, .. } => (any_program, Outage, Single, Grave, No, false),
            Fault { reason: Reason::EtcdDiskFull | Reason::EtcdCrash, .. } => (None, Outage, Runs, Grave, No, false),
            Fault { reason: Reason::EtcdTls, .. } => (None, Outage, Floods, EachLine, Own, false),
            Fault { .. } =>            (None, FailedRequest, Runs, EachLine, Own, false),
            WebhookFailed { failed_open, .. } => {
                let alarm = if failed_open { EachLineIfSlow } else { EachLine };
                (None, FailedRequest, Runs, alarm, Callee(Cause::Webhook), false)
            }
            StorageFailed { fault, during } => {
                let (repetition, alarm) = match during {
                    StorageUse::Request => (Runs, EachLine),
                    StorageUse::Background => (Floods, Silent),
                };
                let is_refusal = matches!(fault, StorageFault::NoSpace | StorageFault::NoLeader);
                (None, Symptom, repetition, if is_refusal { Grave } else { alarm }, Own, false)
            }
        };
        EventTraits { log, interest, repetition, alarm, error, shows_work }
    }
}
