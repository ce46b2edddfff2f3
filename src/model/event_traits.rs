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
        let (log, interest, repetition, alarm, error) = match *self {
            Started { .. } =>          (None, Outage, Single, Silent, No),
            Serving | Stopping =>      (None, Detail, Single, Silent, No),
            IsMember { .. } =>         (None, Bookkeeping, Single, Silent, No),
            Members { .. } =>          (None, Bookkeeping, Single, Silent, No),
            SlowSync =>                (None, Delay, Runs, Grave, No),
            LateHeartbeat =>           (None, Symptom, Runs, EachLineIfSlow, No),
            SlowReadIndex =>           (None, Detail, Runs, Silent, No),
            LeaderLost { .. } =>       (None, Delay, Single, Silent, No),
            LeaderElected { .. } =>    (None, Detail, Single, Silent, No),
            PeerLost { .. } =>         (None, Symptom, Single, Silent, No),
            PeerBack | DefragBegan =>  (None, Detail, Single, Silent, No),
            Defragmented =>            (None, Delay, Single, GraveIfSlow, No),
            Routine =>                 (None, Bookkeeping, Runs, Silent, No),
            NoSpace =>                 (None, Outage, Floods, Grave, No),
            Flag { .. } =>             (None, Bookkeeping, Single, Silent, No),
            TimedOut { .. } =>         (None, FailedRequest, Runs, EverySecondLine, Own),
            ConversionFailed { .. } => (None, FailedRequest, Floods, EachLineWhileNew, Callee(Cause::Conversion)),
            KmsFailed =>               (None, FailedRequest, Floods, EachLineWhileNew, Callee(Cause::Kms)),
            AuthFailed =>              (None, FailedRequest, Runs, EachLineWhileNew, Callee(Cause::Auth)),
            DialFailed { .. } =>       (None, Symptom, Floods, EachLineWhileNew, Own),
            KineStarted =>             (kine, Bookkeeping, Single, Silent, No),
            SlowSql =>                 (kine, Delay, Runs, EachLineIfSlow, No),
            LeaseAcquired { .. } =>    (any_program, Bookkeeping, Single, Silent, No),
            LeaseNotRenewed { .. } =>  (any_program, Outage, Single, Silent, No),
            LeadershipLost =>          (any_program, Outage, Single, Silent, No),
            WebhookFailed { failed_open, .. } => {
                let alarm = if failed_open { EachLineIfSlow } else { EachLine };
                (None, FailedRequest, Runs, alarm, Callee(Cause::Webhook))
            }
            StorageFailed { fault, during } => {
                let (repetition, alarm) = match during {
                    StorageUse::Request => (Runs, EachLine),
                    StorageUse::Background => (Floods, Silent),
                };
                let is_refusal = matches!(fault, StorageFault::NoSpace | StorageFault::NoLeader);
                (None, Symptom, repetition, if is_refusal { Grave } else { alarm }, Own)
            }
        };
        EventTraits { log, interest, repetition, alarm, error }
    }
}
