//! What the correlator offers to logs that are still being written.

use super::etcd::EtcdSide;
use super::group::Group;
use super::schedule::{Cutoff, TICK, WAIT, line_due};
use super::{Correlator, EtcdState, parts};
use crate::model::{Duration, Instant, Join, Observation, Slack};

/// The lines that end one request follow one another within this time.
pub const SETTLE: Duration = Duration::millis(50);
/// A request that ends after that cannot fit better than one that fits this well.
const SNUG: Duration = Duration::millis(10);
/// In a storm that needs more, nearly everything is contested.
const MOST_COMPARISONS: usize = 100_000;

/// Whether the apiserver writes an httplog line after a request's block.
#[derive(Clone, Copy, PartialEq)]
pub enum HttplogHabit {
    Expected,
    NotSeen,
}

impl Correlator {
    pub fn remembering(memory: EtcdState) -> Self {
        Self { etcd: EtcdSide::remembering(memory), ..Self::default() }
    }

    pub fn memory(&self) -> EtcdState {
        self.etcd.memory()
    }

    pub fn release_slack(&mut self) {
        self.groups.release_slack();
        self.errors.release_slack();
        self.findings.release_slack();
        self.etcd.release_slack();
        self.unfinished.release_slack();
    }

    /// Takes back an [`advance`](Self::advance) past `time`. What was decided stays so.
    pub fn rewind(&mut self, time: Instant) {
        self.now = self.now.min(time.floor(TICK));
    }

    /// What is held, and the receipts of the requests that are still under way.
    pub fn undecided(&self) -> impl Iterator<Item = &Observation> {
        self.held().chain(self.unfinished.waiting())
    }

    /// Hands out the requests that have no end, and would have timed out by `now`.
    pub fn give_up_on_the_unfinished(&mut self, now: Instant) {
        self.unfinished.decide(now, &mut self.findings);
    }

    /// Each thing that is held, by its latest evidence, with the tick that will decide it.
    pub fn dues(&self) -> impl Iterator<Item = (&Observation, Instant)> {
        let groups = self.groups.iter().filter_map(|group| {
            Some((group.evidence().max_by_key(|seen| seen.interval.end)?, group.due))
        });
        let lines = self.etcd.held().iter().chain(&self.errors).map(|line| (line, line_due(line)));
        groups.chain(lines).map(|(seen, due)| (seen, due.floor(TICK) + TICK))
    }

    /// Decides the requests for which the apiserver's own log can have no more, and returns whether
    /// there were any. `has_settled` tells whether the lines right after one have been pushed.
    pub fn hasten(
        &mut self,
        has_settled: &dyn Fn(&Observation) -> bool,
        records: HttplogHabit,
    ) -> bool {
        let mut has_decided = false;
        // A join gives its group a new wait, so this takes up to two rounds.
        loop {
            let is_ready =
                |group: &Group| is_complete(group, records) && group.evidence().all(has_settled);
            let mut are_ready: Vec<bool> = self.groups.iter().map(is_ready).collect();
            if are_ready.contains(&true) {
                for place in self.contested() {
                    are_ready[place] = false;
                }
            }
            if !are_ready.contains(&true) {
                return has_decided;
            }
            for (group, _) in
                self.groups.iter_mut().zip(are_ready).filter(|&(_, is_ready)| is_ready)
            {
                group.due = Instant::MIN;
            }
            self.decide(Cutoff::at(self.now));
            has_decided = true;
        }
    }

    /// The groups that may take a part or an error line which another might have a claim to, be it
    /// one that has not ended yet. They are left to their tick, as they would be in a whole log.
    fn contested(&self) -> Vec<usize> {
        let parts: Vec<&Group> = self.groups.iter().filter(|it| it.seeks_its_request()).collect();
        if (parts.len() + self.errors.len()) * self.groups.len() > MOST_COMPARISONS {
            return (0..self.groups.len()).collect();
        }
        let mut contested = Vec::new();
        let mut note = |misfit_of: &dyn Fn(&Group) -> Option<Duration>| {
            let groups = self.groups.iter().enumerate();
            let claims: Vec<_> =
                groups.filter_map(|(place, it)| Some((place, misfit_of(it)?))).collect();
            if !matches!(claims[..], [(_, misfit)] if misfit <= SNUG) {
                contested.extend(claims.into_iter().map(|(place, _)| place));
            }
        };
        for part in parts {
            note(&|group| match parts::fit(part, group)? {
                (Join::AuditId, _) => Some(Duration::ZERO),
                (_, misfit) => Some(misfit),
            });
        }
        for line in &self.errors {
            note(&|group| {
                let is_near = group.interval().padded(SETTLE).overlaps(line.interval);
                is_near.then(|| (group.interval().end - line.interval.end).abs())
            });
        }
        contested
    }
}

fn is_complete(group: &Group, records: HttplogHabit) -> bool {
    let lacks_its_record =
        records == HttplogHabit::Expected && group.record.is_none() && group.operation().is_some();
    // The handler of a request that timed out goes on, and logs its block when it ends.
    let may_lack_its_block = group.block.is_none()
        && group.record().and_then(|record| record.status).is_none_or(|status| status >= 500);
    let has_a_longer_wait = group.due > group.interval().end + WAIT;
    !(lacks_its_record || may_lack_its_block || has_a_longer_wait)
}
