//! How far a member's clock is from one apiserver's, to the millisecond, as the joins show it.
//!
//! A call lies inside its request, so each pair that is sure without the clocks allows a range of
//! offsets. Only the joins of the last minutes count, so `tail` and `replay` find the same offset.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::sighting::{ENOUGH_WEIGHT, Sighting, best_supported, support};
use crate::model::{Duration, Instant, Interval, MINUTE};

/// Samples that are kept for each pair of hosts, and that count from those in hand.
const KEPT: usize = 15;
/// Clocks get corrected, so an older sample says nothing.
const LIFETIME: Duration = Duration::seconds(600);
const MOST_PAIRS: usize = 1024;

/// The member, and the apiserver if the logs name it.
pub type Hosts = (Arc<str>, Option<Arc<str>>);

/// `tail` saves these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkewSample {
    hosts: Hosts,
    at: Instant,
    least: Duration,
    most: Duration,
    is_proven: bool,
}

impl SkewSample {
    /// The call is proven to lie `within` that time, or is likely to as it all but fills it.
    pub fn of(hosts: Hosts, call: Interval, within: Interval, is_proven: bool) -> Option<Self> {
        let (least, most) = (call.end - within.end, call.start - within.start);
        let is_snug = most - least <= within.length() / 20;
        (least <= most && (is_proven || is_snug)).then_some(Self {
            hosts,
            at: call.end,
            least,
            most,
            is_proven,
        })
    }

    fn sighting(&self) -> Sighting {
        let weight = if self.is_proven { ENOUGH_WEIGHT } else { ENOUGH_WEIGHT / 2 };
        Sighting { least: self.least, most: self.most, weight }
    }
}

#[derive(Default)]
pub struct Skews(HashMap<Hosts, VecDeque<SkewSample>>);

impl Skews {
    pub fn remember(&mut self, sample: SkewSample) {
        if self.0.len() >= MOST_PAIRS {
            self.0.retain(|_, kept| kept.back().is_some_and(|last| sample.at - last.at < MINUTE));
        }
        let kept = self.0.entry(sample.hosts.clone()).or_default();
        if kept.len() == KEPT {
            kept.pop_front();
        }
        kept.push_back(sample);
    }

    /// Each pair's in the order in which they were remembered.
    pub fn samples(&self) -> Vec<SkewSample> {
        let mut all: Vec<SkewSample> = self.0.values().flatten().cloned().collect();
        all.sort_by(|one, other| one.hosts.cmp(&other.hosts));
        all
    }

    /// Clocks that agree are the rule, so any other offset needs twice their support.
    pub fn offset(&self, hosts: &Hosts, at: Instant, in_hand: &[SkewSample]) -> Duration {
        let fresh = self.0.get(hosts).into_iter().flatten().filter(|it| at - it.at <= LIFETIME);
        let in_hand = in_hand.iter().filter(|it| it.hosts == *hosts).take(KEPT);
        let sightings: Vec<Sighting> = fresh.chain(in_hand).map(SkewSample::sighting).collect();
        let best = best_supported(&sightings);
        let shown = best.filter(|&(_, its)| its > 2 * support(&sightings, Duration::ZERO));
        shown.map_or(Duration::ZERO, |(offset, _)| offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offset(ranges: &[(i64, i64, bool)]) -> i64 {
        let sample = |&(least, most, is_proven): &(i64, i64, bool)| SkewSample {
            hosts: Hosts::default(),
            at: Instant::default(),
            least: Duration::millis(least),
            most: Duration::millis(most),
            is_proven,
        };
        let in_hand: Vec<_> = ranges.iter().map(sample).collect();
        Skews::default().offset(&Hosts::default(), Instant::default(), &in_hand).whole_millis()
    }

    #[test]
    fn an_offset_needs_proof_or_a_second_sighting() {
        assert_eq!(offset(&[]), 0);
        assert_eq!(offset(&[(296, 304, false)]), 0);
        assert_eq!(offset(&[(296, 304, true)]), 300);
        assert_eq!(offset(&[(296, 304, false), (290, 320, false)]), 300);
        assert_eq!(offset(&[(-500, 900, true)]), 0);
        assert_eq!(offset(&[(296, 304, true), (-4, 4, true)]), 0);
    }
}
