//! Finds the other account of a piece of work, and what the two show of their clocks.

use super::probe::{Probe, SAME_LENGTH};
use super::sighting::{ENOUGH_WEIGHT, Sighting, WEIGHT_OF_AN_ID};
use crate::model::{Duration, Instant, SECOND, UtcOffset};

/// Hosts' clocks that are further apart are more likely of another zone, or of another time.
const MOST_SKEW: Duration = Duration::seconds(300);
/// Clocks that are this close count as one.
const LEAST_SKEW: Duration = Duration::millis(200);
/// The apiserver logs why a request fails, and audits that, within this time.
const AT_ONCE: Duration = Duration::millis(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    /// How far is a log that shows no zone ahead of those that do?
    Zone,
    /// How far is a member of etcd ahead of the apiservers?
    Skew,
}

impl Question {
    /// What the two would show, if they were one piece of work.
    pub(super) fn sighting(self, own: Probe, reference: Probe) -> Option<Sighting> {
        let gap = own.interval.end - reference.interval.end;
        match self {
            Self::Zone => of_a_zone(own, reference),
            _ if !own.has_the_object_and_length_of(reference) || gap.abs() > MOST_SKEW => None,
            // Clocks that agree are the rule, so one pair is enough to show that.
            _ if gap.abs() < LEAST_SKEW => {
                Some(Sighting::around(Duration::ZERO, LEAST_SKEW, ENOUGH_WEIGHT))
            }
            _ => Some(Sighting::around(gap, SAME_LENGTH, 1)),
        }
    }
}

/// The apiserver's etcd client states its instants. A line that follows one at once shows its zone.
pub(super) fn zone_beside(own: Instant, stated: Instant) -> Option<Sighting> {
    let zone = UtcOffset::between(own.at(UtcOffset::UTC), stated, SECOND)?;
    Some(Sighting::around(zone.ahead(), Duration::ZERO, ENOUGH_WEIGHT / 2))
}

fn of_a_zone(own: Probe, reference: Probe) -> Option<Sighting> {
    let local = own.interval.end.at(UtcOffset::UTC);
    let zone = UtcOffset::between(local, reference.interval.end, MOST_SKEW)?.ahead();
    let skew = own.interval.end - reference.interval.end - zone;
    let exactly = |weight| Some(Sighting::around(zone, Duration::ZERO, weight));
    if own.id != 0 && reference.id != 0 {
        exactly(WEIGHT_OF_AN_ID).filter(|_| own.id == reference.id)
    } else if own.has_the_object_and_length_of(reference) && skew.abs() <= SECOND {
        exactly(ENOUGH_WEIGHT)
    } else if own.has_the_object_and_length_of(reference) {
        Some(Sighting::around(zone + skew, SAME_LENGTH, 1))
    } else if own.is_failure && reference.is_failure && skew.abs() <= AT_ONCE {
        exactly(2)
    } else if own.is_failure && reference.is_failure && (SECOND..SECOND * 3).contains(&skew) {
        // Among steady failures, some fit any zone. This allows none, and so spoils such a fit.
        Some(Sighting::around(zone, -SECOND, 2))
    } else {
        None
    }
}

/// The strongest of all that one probe might show. Work that recurs with a steady delay fits at
/// every period, so that counts only if no other as strong says otherwise.
#[derive(Clone, Copy, Default)]
pub(super) struct SoleSighting {
    strongest: Option<Sighting>,
    has_a_rival: bool,
}

impl SoleSighting {
    pub fn offer(&mut self, sighting: Sighting) {
        match self.strongest {
            Some(known) if known.weight > sighting.weight => {}
            Some(known) if known.weight == sighting.weight => {
                self.has_a_rival |= !sighting.allows(known.middle());
            }
            _ => *self = Self { strongest: Some(sighting), has_a_rival: false },
        }
    }

    pub fn get(self) -> Option<Sighting> {
        self.strongest.filter(|it| !self.has_a_rival && it.allows(it.middle()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Interval;

    const HOUR: i64 = 3_600_000;

    /// It ends at `end`, in milliseconds. One that took no time is a failure.
    fn probe((end, length): (i64, i64)) -> Probe {
        let end = Instant::default() + Duration::millis(end);
        let interval = Interval::ending(end, Duration::millis(length));
        Probe { interval, id: 0, object: if length > 0 { 7 } else { 0 }, is_failure: length == 0 }
    }

    fn shown(question: Question, own: (i64, i64), references: &[(i64, i64)]) -> Option<i64> {
        let mut sole = SoleSighting::default();
        let sightings =
            references.iter().filter_map(|&it| question.sighting(probe(own), probe(it)));
        sightings.for_each(|sighting| sole.offer(sighting));
        sole.get().map(|sighting| sighting.middle().whole_millis())
    }

    #[test]
    fn a_call_that_fits_two_requests_shows_nothing() {
        let skew = |references: &[_]| shown(Question::Skew, (10_900, 900), references);
        assert_eq!(skew(&[(1905, 905), (3700, 700)]), Some(8995));
        assert_eq!(skew(&[(1905, 905), (1906, 906)]), Some(8995));
        assert_eq!(skew(&[(1905, 905), (3910, 910)]), None);
        assert_eq!(skew(&[(1905, 905), (10_905, 905)]), Some(0));
        assert_eq!(skew(&[(-300_000, 905)]), None);
    }

    #[test]
    fn only_a_failure_that_follows_a_calm_shows_a_zone() {
        let zone = |references: &[_]| shown(Question::Zone, (2 * HOUR, 0), references);
        assert_eq!(zone(&[(1, 0), (-500, 0), (2000, 0)]), Some(2 * HOUR));
        assert_eq!(zone(&[(1, 0), (-2000, 0)]), None);
        assert_eq!(zone(&[(-2000, 0), (1, 0)]), None);
        assert_eq!(zone(&[(40, 0)]), None);
    }
}
