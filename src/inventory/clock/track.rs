//! Follows one clock's offset through its sightings. Summer time ends, and clocks are set right.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::sighting::{ENOUGH_WEIGHT, Sighting, best_supported};
use crate::model::Duration;

/// An offset with this much support did hold, and it takes as much to show that it has changed.
/// One with less is dropped for any better.
const FIRM: u32 = 3 * ENOUGH_WEIGHT;
const KEPT_DISSENT: usize = 24;

/// `Place` is where in its log a sighting is. `tail` saves these, with no places.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Track<Place> {
    offset: Option<Duration>,
    /// It is not counted beyond [`FIRM`].
    support: u32,
    /// Of the last sighting that allowed the offset.
    last: Place,
    /// The sightings since then.
    dissent: VecDeque<(Place, Sighting)>,
}

#[derive(Debug, PartialEq)]
pub struct OffsetChange<Place> {
    pub offset: Duration,
    /// The last sighting of the old offset and the first of the new. With none, it always held.
    pub between: Option<(Place, Place)>,
}

impl<Place: Copy> Track<Place> {
    pub fn offset(&self) -> Option<Duration> {
        self.offset
    }

    #[cfg(feature = "cli")]
    pub fn firm_offset(&self) -> Option<Duration> {
        self.offset.filter(|_| self.support >= FIRM)
    }

    /// Sightings must come in the order of their log.
    pub fn add(&mut self, place: Place, sighting: Sighting) -> Option<OffsetChange<Place>> {
        if self.offset.is_some_and(|offset| sighting.allows(offset)) {
            (self.support, self.last) = (FIRM.min(self.support + sighting.weight), place);
            self.dissent.clear();
            return None;
        }
        if self.dissent.len() >= KEPT_DISSENT {
            self.dissent.pop_front();
        }
        self.dissent.push_back((place, sighting));

        // Chance pairs scatter, and true ones agree.
        let dissent: Vec<Sighting> = self.dissent.iter().map(|&(_, it)| it).collect();
        let (offset, support) = best_supported(&dissent)?;
        let is_majority = support * 2 > dissent.iter().map(|it| it.weight).sum();
        if !is_majority || support < FIRM.min(self.support + 1) {
            return None;
        }
        let (first, _) = *self.dissent.iter().find(|(_, it)| it.allows(offset))?;
        let between = (self.support >= FIRM).then_some((self.last, first));
        (self.offset, self.support, self.last) = (Some(offset), FIRM.min(support), place);
        self.dissent.clear();
        Some(OffsetChange { offset, between })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The changes that sightings of these milliseconds give, each of weight 1.
    fn changes(gaps: &[i64]) -> Vec<(i64, Option<(usize, usize)>)> {
        let mut track = Track::default();
        let sighting = |gap| Sighting::around(Duration::millis(gap), Duration::millis(30), 1);
        let found = gaps.iter().enumerate().filter_map(|(at, &gap)| track.add(at, sighting(gap)));
        found.map(|change| (change.offset.whole_millis(), change.between)).collect()
    }

    #[test]
    fn an_offset_needs_several_sightings_and_a_majority() {
        assert_eq!(changes(&[9000, 9001, 9002]), []);
        assert_eq!(changes(&[9003, -70_000, 9000, 9001, 9002]), [(9000, None)]);
        assert_eq!(changes(&[100, 200, 300, 400, 9000, 9001, 9002, 9003]), []);
    }

    #[test]
    fn a_firm_offset_ends_and_a_weak_one_never_held() {
        assert_eq!(changes(&[[500; 12], [0; 12]].concat()), [(500, None), (0, Some((11, 12)))]);
        assert_eq!(changes(&[&[500; 4][..], &[0; 5]].concat()), [(500, None), (0, None)]);
        assert_eq!(changes(&[&[500; 12][..], &[0; 11], &[500], &[0; 11]].concat()), [(500, None)]);
    }
}
