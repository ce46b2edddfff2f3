//! Puts one lease's requests together into renewals, and judges each against its deadline.

use foldhash::{HashMap, HashSet};

use super::{Deadline, Lease, Risk};
use crate::diagnose::Name;
use crate::model::{Duration, Interval};

/// The most that passes between the requests of one attempt. After a success a holder rests longer.
const TURNAROUND: Duration = Duration::millis(250);
/// After a failure it tries again within this: client-go's usual 2 s, and a little.
const RETRY: Duration = Duration::millis(2500);
/// A lease that another has written this recently is that one's.
const TENURE: Duration = Duration::seconds(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub client: Option<Name>,
    pub address: Option<Name>,
    pub user: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptOutcome {
    /// A block does not show every failure, so it may not have been a success.
    NoFailure,
    /// Routine from 0.30, where the Update is sent on the chance that nothing has changed.
    Conflict,
    /// By its status. So the logs would also show the next attempt if that failed.
    Failed,
    /// The next attempts may have failed too, and too quickly for a block.
    ErrorInBlock,
}

/// A Get or an Update of a lease.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub lease: Name,
    pub asker: Candidate,
    pub interval: Interval,
    pub is_write: bool,
    pub outcome: AttemptOutcome,
    pub stated_deadline: Option<Duration>,
    pub is_selected: bool,
}

impl Attempt {
    fn has_failed(&self) -> bool {
        matches!(self.outcome, AttemptOutcome::Failed | AttemptOutcome::ErrorInBlock)
    }

    fn has_renewed(&self) -> bool {
        self.is_write && self.outcome == AttemptOutcome::NoFailure
    }
}

struct Renewal<'a> {
    interval: Interval,
    last: &'a Attempt,
    deadline: Option<Deadline>,
    is_selected: bool,
    /// One of its requests ended just as the deadline passed, and did not renew the lease.
    was_cut_off: bool,
}

/// `attempts` are of one lease, in the order of their starts.
pub fn judge_all(
    attempts: &[Attempt],
    deadline: impl Fn(&Attempt) -> Option<Deadline>,
    judged: &mut Vec<Lease>,
) {
    let writers: HashSet<Candidate> =
        attempts.iter().filter(|it| it.is_write).map(|it| it.asker).collect();
    let successes: Vec<&Attempt> = attempts.iter().filter(|it| it.has_renewed()).collect();
    for renewal in renewals(attempts, deadline) {
        let is_by_writer = writers.contains(&renewal.last.asker);
        // Candidates on standby read the lease too, and risk nothing.
        if renewal.last.is_write || !is_anothers(&renewal, &successes) {
            judged.push(renewal.judge(is_by_writer));
        }
    }
}

fn renewals<'a>(
    attempts: &'a [Attempt],
    deadline: impl Fn(&Attempt) -> Option<Deadline>,
) -> Vec<Renewal<'a>> {
    let mut renewals: Vec<Renewal<'a>> = Vec::new();
    let mut latest: HashMap<Candidate, usize> = HashMap::default();
    for attempt in attempts {
        let index = latest.entry(attempt.asker).or_insert(usize::MAX);
        if !renewals.get(*index).is_some_and(|renewal| renewal.goes_on_with(attempt)) {
            *index = renewals.len();
            renewals.push(Renewal {
                interval: attempt.interval,
                last: attempt,
                deadline: deadline(attempt),
                is_selected: false,
                was_cut_off: false,
            });
        }
        renewals[*index].add(attempt);
    }
    renewals
}

fn is_anothers(renewal: &Renewal<'_>, successes: &[&Attempt]) -> bool {
    let next = successes.partition_point(|it| it.interval.start <= renewal.interval.end);
    next.checked_sub(1).map(|index| successes[index]).is_some_and(|write| {
        write.asker != renewal.last.asker
            && write.interval.padded(TENURE).overlaps(renewal.interval)
    })
}

impl<'a> Renewal<'a> {
    fn goes_on_with(&self, next: &Attempt) -> bool {
        let pause = next.interval.start - self.last.interval.end;
        let deadline = self.deadline.unwrap_or(Deadline::Unknown).length();
        let has_timed_out =
            !self.last.is_write && is_about(self.last.interval.length(), deadline / 2);
        let patience = if self.last.has_failed() || has_timed_out { RETRY } else { TURNAROUND };
        !self.was_cut_off && (-TURNAROUND..=patience).contains(&pause)
    }

    fn add(&mut self, attempt: &'a Attempt) {
        self.interval = self.interval.hull(attempt.interval);
        self.last = attempt;
        self.is_selected |= attempt.is_selected;
        self.was_cut_off = !attempt.has_renewed()
            && self.deadline.is_some_and(|it| is_about(self.interval.length(), it.length()));
    }

    fn judge(self, is_by_writer: bool) -> Lease {
        Lease {
            name: self.last.lease,
            client: self.last.asker.client,
            renewal: self.interval,
            has_failed: self.last.has_failed() || self.was_cut_off,
            deadline: self.deadline,
            risk: self.deadline.map_or(Risk::None, |deadline| self.risk(deadline, is_by_writer)),
            loss: None,
            is_selected: self.is_selected,
        }
    }

    fn risk(&self, deadline: Deadline, is_by_writer: bool) -> Risk {
        let (length, allowed) = (self.interval.length(), deadline.length());
        let is_over = length > allowed && !is_about(length, allowed);
        // Only a holder's requests have the deadline. A candidate's have half of it.
        if self.was_cut_off && (is_by_writer || deadline != Deadline::Unknown) {
            return Risk::Lost;
        }
        if length < allowed / 2 {
            return match deadline {
                _ if self.last.outcome == AttemptOutcome::ErrorInBlock => Risk::Possible,
                Deadline::Known(_) => Risk::None,
                _ => Risk::Unknown,
            };
        }
        match deadline {
            _ if !is_by_writer => Risk::Possible,
            Deadline::Known(_) if is_over => Risk::Lost,
            // It did not give up, so its deadline is a longer one.
            Deadline::Unknown if is_over && self.last.has_renewed() => Risk::Unknown,
            Deadline::Usual(_) if is_over && self.last.has_renewed() => Risk::Possible,
            Deadline::Unknown => Risk::Possible,
            Deadline::Known(_) | Deadline::Usual(_) => Risk::Real,
        }
    }
}

/// A request reaches the server a little after its client's clock has started.
fn is_about(length: Duration, limit: Duration) -> bool {
    (length - limit).abs() <= limit * 3 / 100
}
