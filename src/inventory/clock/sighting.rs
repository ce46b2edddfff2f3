//! What one piece of work that is in two logs shows of their clocks.

use serde::{Deserialize, Serialize};

use crate::model::Duration;

/// Sightings must weigh this much together to show an offset. Less may be a coincidence.
pub const ENOUGH_WEIGHT: u32 = 4;
/// Two accounts with one audit-id are of one request.
pub const WEIGHT_OF_AN_ID: u32 = ENOUGH_WEIGHT + 2;

/// One clock is ahead of the other by at least `least`, and at most `most`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub least: Duration,
    pub most: Duration,
    pub weight: u32,
}

impl Sighting {
    pub fn around(offset: Duration, tolerance: Duration, weight: u32) -> Self {
        Self { least: offset - tolerance, most: offset + tolerance, weight }
    }

    pub fn allows(&self, offset: Duration) -> bool {
        (self.least..=self.most).contains(&offset)
    }

    #[cfg(feature = "cli")]
    pub fn may_be_chance(&self) -> bool {
        self.weight < WEIGHT_OF_AN_ID
    }

    pub fn middle(&self) -> Duration {
        (self.least + self.most) / 2
    }
}

/// The weight of those that allow `offset`.
pub fn support(sightings: &[Sighting], offset: Duration) -> u32 {
    sightings.iter().filter(|it| it.allows(offset)).map(|it| it.weight).sum()
}

/// The offset with the most support and that support, if it is enough.
pub fn best_supported(sightings: &[Sighting]) -> Option<(Duration, u32)> {
    let candidates = sightings.iter().map(|it| (it.middle(), support(sightings, it.middle())));
    let best = candidates.max_by_key(|&(offset, support)| (support, -offset.abs()));
    best.filter(|&(_, support)| support >= ENOUGH_WEIGHT)
}
