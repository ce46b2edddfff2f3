//! What each kind of event means to the rest of the program. A new kind must have a row here.

use super::{Cause, EventKind, LogKind, StorageFault, StorageUse};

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
