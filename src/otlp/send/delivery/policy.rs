//! What to do about a refusal. `docs/commands.md` has the same table for users.

use std::time::Duration;

use super::Failure;
use crate::otlp::send::transport::RefusalKind;

const DEFAULT_DEADLINE: Duration = Duration::from_mins(1);
/// By default, how long to try a receiver that has never answered.
const FIRST_CONTACT: Duration = Duration::from_secs(4);
/// No receiver means a longer delay in earnest.
const LONGEST_DELAY: Duration = Duration::from_hours(1);
/// A receiver that refuses this many traces one by one, and has taken none, is the wrong receiver.
const MOST_SUSPECTS: usize = 16;

/// How long to keep trying.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patience {
    Default,
    For(Duration),
    /// For `tail`, which may hold the last handle on a deleted log.
    Endless,
}

/// The best that the receiver has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contact {
    #[default]
    None,
    Answered,
    Accepted,
}

#[derive(Clone, Copy, Debug)]
pub struct Situation {
    pub patience: Patience,
    pub contact: Contact,
    /// In the request that was refused.
    pub traces: usize,
    /// The other traces of this batch that were refused one by one.
    pub suspects: usize,
    /// Since this request was first tried.
    pub elapsed: Duration,
    /// The delay that we would choose.
    pub backoff: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    RetryAfter(Duration),
    /// Send each half by itself.
    Split,
    /// Splitting helps only if the fault is in one of the traces. Otherwise, retry.
    SplitUnlessAllIsRefused,
    /// This one trace may be to blame. A trial will tell.
    Suspect,
    /// Count these spans as rejected, and go on.
    Reject,
    /// Send nothing more.
    Stop(StopReason),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Unreachable,
    Deadline,
    Refused,
    OutputClosed,
}

impl StopReason {
    pub fn saying(self, words: String) -> Failure {
        match self {
            Self::Unreachable => Failure::Unreachable(words),
            Self::Deadline => Failure::Deadline(words),
            Self::Refused => Failure::Refused(words),
            Self::OutputClosed => Failure::OutputClosed,
        }
    }
}

pub fn decide(refusal: RefusalKind, situation: Situation) -> Decision {
    use RefusalKind::*;
    let is_endless = situation.patience == Patience::Endless;
    // Our settings are known to be right, so whatever is wrong is the receiver's to mend.
    let outlasts_anything = is_endless && situation.contact == Contact::Accepted;
    match refusal {
        Closed => Decision::Stop(StopReason::OutputClosed),
        Unreachable => retry(None, situation),
        Busy(asked) => retry(asked, situation),
        Denied | Untrusted if outlasts_anything => retry(None, situation),
        Denied => Decision::Stop(StopReason::Refused),
        Untrusted => Decision::Stop(StopReason::Unreachable),
        TooLarge | Exhausted if situation.traces > 1 => Decision::Split,
        TooLarge | Exhausted | Invalid | Broken if is_endless => isolate(refusal, situation),
        TooLarge | Invalid => Decision::Reject,
        Exhausted | Broken => Decision::Stop(StopReason::Refused),
    }
}

/// The receiver's own delay is never cut short.
fn retry(asked: Option<Duration>, situation: Situation) -> Decision {
    let has_answered = situation.contact >= Contact::Answered;
    let deadline = match situation.patience {
        Patience::Default if has_answered => DEFAULT_DEADLINE,
        Patience::Default => FIRST_CONTACT,
        Patience::For(deadline) => deadline,
        Patience::Endless => Duration::MAX,
    };
    let left = deadline.saturating_sub(situation.elapsed);
    let asked = asked.unwrap_or_default().min(LONGEST_DELAY);
    if left <= asked {
        return Decision::Stop(if has_answered {
            StopReason::Deadline
        } else {
            StopReason::Unreachable
        });
    }
    Decision::RetryAfter(situation.backoff.clamp(asked, left))
}

/// Narrows a refusal that may be about the data down to one trace.
fn isolate(refusal: RefusalKind, situation: Situation) -> Decision {
    let is_wrong_receiver = situation.contact < Contact::Accepted
        && situation.suspects + 1 >= MOST_SUSPECTS
        && !refusal.may_pass();
    if situation.traces > 1 {
        Decision::SplitUnlessAllIsRefused
    } else if is_wrong_receiver {
        Decision::Stop(StopReason::Refused)
    } else {
        Decision::Suspect
    }
}

#[cfg(test)]
mod tests {
    use Decision::*;
    use RefusalKind::*;

    use super::*;

    const BACKOFF: Duration = Duration::from_secs(2);
    const RETRY: Decision = RetryAfter(BACKOFF);
    const REFUSED: Decision = Stop(StopReason::Refused);
    const UNREACHABLE: Decision = Stop(StopReason::Unreachable);
    const CLOSED: Decision = Stop(StopReason::OutputClosed);

    const REPLAY: Situation = Situation {
        patience: Patience::Default,
        contact: Contact::Accepted,
        traces: 1,
        suspects: 0,
        elapsed: Duration::ZERO,
        backoff: BACKOFF,
    };
    const TAIL: Situation = Situation { patience: Patience::Endless, ..REPLAY };
    const NEW_TAIL: Situation = Situation { contact: Contact::Answered, ..TAIL };

    #[test]
    fn each_refusal_has_its_decision() {
        let many = |situation| Situation { traces: 2, ..situation };
        let sixteenth = Situation { suspects: 15, ..NEW_TAIL };
        const NARROW: Decision = SplitUnlessAllIsRefused;
        #[rustfmt::skip]
        let (situations, table) = (
                          [REPLAY,      many(REPLAY), TAIL,    many(TAIL), NEW_TAIL,    sixteenth],
            [
            (Unreachable, [RETRY,       RETRY,        RETRY,   RETRY,      RETRY,       RETRY]),
            (Busy(None),  [RETRY,       RETRY,        RETRY,   RETRY,      RETRY,       RETRY]),
            (Denied,      [REFUSED,     REFUSED,      RETRY,   RETRY,      REFUSED,     REFUSED]),
            (Untrusted,   [UNREACHABLE, UNREACHABLE,  RETRY,   RETRY,      UNREACHABLE, UNREACHABLE]),
            (TooLarge,    [Reject,      Split,        Suspect, Split,      Suspect,     REFUSED]),
            (Exhausted,   [REFUSED,     Split,        Suspect, Split,      Suspect,     Suspect]),
            (Invalid,     [Reject,      Reject,       Suspect, NARROW,     Suspect,     REFUSED]),
            (Broken,      [REFUSED,     REFUSED,      Suspect, NARROW,     Suspect,     Suspect]),
            (Closed,      [CLOSED,      CLOSED,       CLOSED,  CLOSED,     CLOSED,      CLOSED]),
            ],
        );
        for (refusal, decisions) in table {
            assert_eq!(situations.map(|it| decide(refusal, it)), decisions, "{refusal:?}");
        }
    }

    #[test]
    fn no_answer_stops_a_tail_whose_receiver_has_accepted() {
        let late = Situation { suspects: 1000, elapsed: Duration::from_hours(10_000), ..TAIL };
        let longest = Busy(Some(Duration::MAX));
        for refusal in
            [Unreachable, longest, Denied, Untrusted, TooLarge, Exhausted, Invalid, Broken]
        {
            assert!(!matches!(decide(refusal, late), Stop(_) | Reject), "{refusal:?}");
        }
    }

    #[test]
    fn a_retry_keeps_to_the_deadline_and_to_the_receivers_delay() {
        let seconds = Duration::from_secs;
        let ten_minutes = Patience::For(seconds(600));
        for (patience, contact, elapsed, asked, decision) in [
            (Patience::Default, Contact::None, 3, 0, RetryAfter(seconds(1))),
            (Patience::Default, Contact::None, 4, 0, UNREACHABLE),
            (Patience::Default, Contact::Answered, 4, 0, RETRY),
            (Patience::Default, Contact::Answered, 60, 0, Stop(StopReason::Deadline)),
            (Patience::Default, Contact::Answered, 0, 1, RETRY),
            (Patience::Default, Contact::Answered, 0, 30, RetryAfter(seconds(30))),
            (Patience::Default, Contact::Answered, 40, 30, Stop(StopReason::Deadline)),
            (ten_minutes, Contact::None, 500, 0, RETRY),
            (Patience::Endless, Contact::Answered, 0, 86_400, RetryAfter(LONGEST_DELAY)),
        ] {
            let situation = Situation { patience, contact, elapsed: seconds(elapsed), ..REPLAY };
            assert_eq!(decide(Busy(Some(seconds(asked))), situation), decision, "{situation:?}");
        }
    }
}
