//! The offsets of logs that have been read whole, for each stretch of them.

use foldhash::HashMap;

use super::index::ProbeIndex;
use super::matching::{Question, SoleSighting, zone_beside};
use super::probe::Probe;
use super::sighting::Sighting;
use super::track::Track;
use crate::model::{Duration, Instant, Interval};

/// So many of one clock's probes may share a key. Each costs a comparison with every namesake.
const MOST_ALIKE: usize = 48;

/// A part of a log in which its clock does not go back.
#[derive(Default)]
pub struct Leg {
    pub range: Interval,
    pub silences: Vec<Interval>,
    /// The times of some of its lines, each with the instant that the line before it states.
    pub neighbours: Vec<(Instant, Instant)>,
    /// A sample, in no order of time.
    pub probes: Vec<Probe>,
}

/// The index of a leg, and a time in it.
type Place = (usize, Instant);

/// All that was found of one clock.
#[derive(Default)]
pub struct ClockHistory {
    /// In order, and each from its place on.
    stretches: Vec<(Place, Duration)>,
    /// How many of its probes were looked for.
    pub probes: u64,
    sightings: Vec<Sighting>,
}

/// The offsets of one leg, each from its instant on. It is empty if nothing shows them.
#[derive(Clone, Default)]
pub struct OffsetSteps(Vec<(Instant, Duration)>);

impl OffsetSteps {
    pub fn offsets(&self) -> impl Iterator<Item = Duration> {
        self.0.iter().map(|&(_, offset)| offset)
    }

    pub fn at(&self, time: Instant) -> Option<Duration> {
        self.0.iter().rfind(|&&(from, _)| from <= time).map(|&(_, offset)| offset)
    }
}

/// One for each clock. A clock's legs are in the order of their starts.
pub fn histories(
    question: Question,
    clocks: &[Vec<Leg>],
    references: impl Iterator<Item = Probe>,
) -> Vec<ClockHistory> {
    let samples: Vec<Vec<(Place, Probe)>> = clocks.iter().map(|legs| sample(legs)).collect();
    let mut index = ProbeIndex::of_the_latest(usize::MAX);
    for (clock, sample) in samples.iter().enumerate() {
        for (number, &(_, probe)) in sample.iter().enumerate() {
            index.add((clock, number), probe);
        }
    }
    let mut found: Vec<_> =
        samples.iter().map(|it| vec![SoleSighting::default(); it.len()]).collect();
    if samples.iter().any(|sample| !sample.is_empty()) {
        for reference in references {
            index.visit_namesakes(reference, |&mut (clock, number), own| {
                if let Some(sighting) = question.sighting(own, reference) {
                    found[clock][number].offer(sighting);
                }
            });
        }
    }
    let history = |((legs, sample), found): ((&Vec<Leg>, Vec<_>), Vec<SoleSighting>)| {
        let probes = sample.len() as u64;
        let sightings =
            sample.into_iter().zip(found).filter_map(|((at, _), it)| Some((at, it.get()?)));
        let mut sightings: Vec<_> = sightings.collect();
        for (index, leg) in legs.iter().enumerate().filter(|_| question == Question::Zone) {
            let seen = |&(own, stated): &_| Some(((index, own), zone_beside(own, stated)?));
            sightings.extend(leg.neighbours.iter().filter_map(seen));
        }
        sightings.sort_by_key(|&(place, _)| place);
        ClockHistory { probes, ..ClockHistory::of(legs, sightings.into_iter()) }
    };
    clocks.iter().zip(samples).zip(found).map(history).collect()
}

/// In the order of the log. The legs take turns, so that each has its share of a common key.
fn sample(legs: &[Leg]) -> Vec<(Place, Probe)> {
    let mut all = Vec::new();
    for (index, leg) in legs.iter().enumerate() {
        all.extend(leg.probes.iter().enumerate().map(|(turn, &probe)| (turn, index, probe)));
    }
    all.sort_by_key(|&(_, leg, probe)| (leg, probe.object, probe.interval.end));
    all.dedup_by(|(.., one), (.., other)| one.id == other.id && one.is_another_record_of(*other));
    all.sort_by_key(|&(turn, ..)| turn);
    let mut alike: HashMap<_, usize> = HashMap::default();
    all.retain(|(.., probe)| {
        let count = alike.entry(probe.keys().next()).or_default();
        *count += 1;
        *count <= MOST_ALIKE
    });
    let mut sample: Vec<_> =
        all.into_iter().map(|(_, leg, it)| ((leg, it.interval.end), it)).collect();
    sample.sort_by_key(|&(place, _)| place);
    sample
}

impl ClockHistory {
    fn of(legs: &[Leg], sightings: impl Iterator<Item = (Place, Sighting)>) -> Self {
        let (mut history, mut track) = (Self::default(), Track::default());
        for (place, sighting) in sightings {
            history.sightings.push(sighting);
            let Some(change) = track.add(place, sighting) else { continue };
            match change.between {
                Some((old, new)) => {
                    history.stretches.push((widest_break(legs, old, new), change.offset));
                }
                None => history.stretches = vec![((0, Instant::MIN), change.offset)],
            }
        }
        history
    }

    pub fn in_leg(&self, index: usize) -> OffsetSteps {
        let from = |(leg, time): Place| if leg < index { Instant::MIN } else { time };
        let so_far = self.stretches.partition_point(|&((leg, _), _)| leg <= index);
        let earlier = self.stretches.partition_point(|&((leg, _), _)| leg < index);
        let its = &self.stretches[earlier.saturating_sub(1)..so_far];
        OffsetSteps(its.iter().map(|&(place, offset)| (from(place), offset)).collect())
    }

    pub fn offsets(&self) -> impl Iterator<Item = Duration> {
        self.stretches.iter().map(|&(_, offset)| offset)
    }

    /// How many of its probes met another account that agrees with `offset`.
    pub fn pairs_showing(&self, offset: Duration) -> u64 {
        self.sightings.iter().filter(|sighting| sighting.allows(offset)).count() as u64
    }
}

/// Where a clock was set between two places. That leaves a silence in its log, or a step back.
fn widest_break(legs: &[Leg], after: Place, until: Place) -> Place {
    let mut breaks = vec![(Duration::ZERO, until)];
    for index in after.0..=until.0 {
        if index > after.0 {
            let step = legs[index].range.start - legs[index - 1].range.end;
            breaks.push((step.abs(), (index, Instant::MIN)));
        }
        let middle = |silence: &Interval| (index, silence.start + silence.length() / 2);
        breaks.extend(legs[index].silences.iter().map(|it| (it.length(), middle(it))));
    }
    let between = breaks.into_iter().filter(|&(_, place)| after < place && place <= until);
    between.max().map_or(until, |(_, place)| place)
}
