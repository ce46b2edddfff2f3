//! Whose a passage is, and what its times mean.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::clock::{self, ClockHistory, Leg, OffsetSteps, Probe, Question};
use super::survey::{Passage, PassageId};
use crate::model::{Clock, Instant, Interval, Origin, YearBasis, Yearless, Zone, ZoneBasis};

pub struct Placement {
    pub origin: Arc<Origin>,
    /// As it was read.
    clock: Clock,
    years: i64,
    given: Option<Zone>,
    pub(super) zone: OffsetSteps,
    pub(super) skew: OffsetSteps,
}

impl Placement {
    /// With the years settled. A klog header has none, so it takes that of the lines nearest to it.
    pub(super) fn of_each(passages: &[Passage], given: Option<Zone>) -> Vec<Self> {
        let mut dated: BTreeMap<&str, Option<Interval>> = BTreeMap::new();
        for passage in passages.iter().filter(|it| it.clock.year == YearBasis::Known) {
            passage.range.widen(dated.entry(&passage.origin.family).or_default());
        }
        let place = |passage: &Passage| {
            let (origin, clock, (zone, skew)) =
                (passage.origin.clone(), passage.clock, Default::default());
            Self { origin, clock, years: years_off(passage, &dated), given, zone, skew }
        };
        passages.iter().map(place).collect()
    }

    /// The true time of what was read as `interval`, and the clock that it was written on.
    pub fn correct(&self, interval: Interval) -> (Interval, Clock) {
        let mut clock = self.clock;
        let local = interval.end.at(clock.offset).plus_years(self.years);
        if let Some(ahead) = self.zone.at(local.in_zone(clock.offset)) {
            clock = clock.aligned(ahead);
        } else if let Some(zone) = self.given.filter(|_| self.years != 0) {
            clock.offset = zone.offsets(local).first_time;
        }
        let end = local.in_zone(clock.offset);
        clock.ahead = self.skew.at(end).unwrap_or_default();
        (interval.shifted(end - clock.moved() - interval.end), clock)
    }

    /// Every clock that its times are on.
    pub fn clocks(&self) -> impl Iterator<Item = Clock> {
        let found = self.zone.offsets().map(|ahead| self.clock.aligned(ahead));
        found.chain(self.zone.at(Instant::MIN).is_none().then_some(self.clock))
    }

    pub fn instant(&self, read: Instant) -> Instant {
        self.correct(Interval::at(read)).0.end
    }

    /// For a time so long that its ends may be on different offsets.
    pub(super) fn range(&self, read: Interval) -> Interval {
        Interval::at(self.instant(read.start)).hull(Interval::at(self.instant(read.end)))
    }

    pub(super) fn probe(&self, read: Probe) -> Probe {
        Probe { interval: self.correct(read.interval).0, ..read }
    }

    /// Once the zones have been looked for.
    pub(super) fn has_no_zone(&self) -> bool {
        self.is_in_doubt() && self.zone.at(Instant::MAX).is_none()
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.clock.basis == ZoneBasis::Assumed
    }
}

/// The years to add that bring a passage nearest to what is dated in its own log, or else in any.
fn years_off(passage: &Passage, dated: &BTreeMap<&str, Option<Interval>>) -> i64 {
    /// Keeps the work linear where there are very many logs.
    const MOST_COMPARED: usize = 256;
    if passage.clock.year == YearBasis::Known {
        return 0;
    }
    let own = dated.get(&*passage.origin.family);
    let others = dated.values().take(if own.is_none() { MOST_COMPARED } else { 0 });
    let end = passage.range.end.at(passage.clock.offset);
    let ends = others.chain(own).flatten().flat_map(|range| [range.start, range.end]);
    let candidates = ends.filter_map(|known| {
        let known = known.at(passage.clock.offset);
        let moved = Yearless::from(end).nearest(known)?;
        Some(((moved - known).abs(), moved.year() - end.year()))
    });
    candidates.min().map_or(0, |(_, years)| years)
}

/// Answers `question` for each clock, which is given by its passages. Each of those gets its offsets.
pub(super) fn line_up(
    question: Question,
    clocks: &[Vec<PassageId>],
    passages: &[Passage],
    placements: &[Placement],
    references: impl Iterator<Item = Probe>,
) -> (Vec<ClockHistory>, Vec<(PassageId, OffsetSteps)>) {
    let legs_of = |ids: &Vec<PassageId>| -> (Vec<Leg>, Vec<Vec<PassageId>>) {
        let mut parts: BTreeMap<_, Vec<PassageId>> = BTreeMap::new();
        for &id in ids {
            parts.entry((&passages[id].origin.file, passages[id].part)).or_default().push(id);
        }
        let mut legs: Vec<_> =
            parts.into_values().map(|ids| (leg(&ids, passages, placements), ids)).collect();
        legs.sort_by_key(|(leg, _)| leg.range);
        legs.into_iter().unzip()
    };
    let (legs, ids): (Vec<_>, Vec<_>) = clocks.iter().map(legs_of).unzip();
    let histories = clock::histories(question, &legs, references);
    let mut offsets = Vec::new();
    for (history, by_leg) in histories.iter().zip(ids) {
        for (leg, ids) in by_leg.into_iter().enumerate() {
            offsets.extend(ids.into_iter().map(|id| (id, history.in_leg(leg))));
        }
    }
    (histories, offsets)
}

fn leg(ids: &[PassageId], passages: &[Passage], placements: &[Placement]) -> Leg {
    let (mut range, mut leg) = (None, Leg::default());
    for &id in ids {
        let (passage, placement) = (&passages[id], &placements[id]);
        placement.range(passage.range).widen(&mut range);
        leg.silences.extend(passage.silences.iter().map(|&silence| placement.range(silence)));
        leg.neighbours.extend(
            passage.neighbours.iter().map(|&(own, stated)| (placement.instant(own), stated)),
        );
        leg.probes.extend(passage.probes.iter().map(|(_, probe)| placement.probe(probe)));
    }
    Leg { range: range.unwrap_or_default(), ..leg }
}
