//! How far a member's clock is ahead of an apiserver's.
//!
//! A call lies inside its request. So each pair that is sure without the clocks allows a range of
//! offsets, and the offset is the one that most of them allow.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::super::group::Group;
use super::super::matching::ROUNDING;
use crate::model::{Duration, Instant, Join, MINUTE, Observation};

/// Sightings that are kept for each pair of hosts, and that count from those in hand.
const KEPT: usize = 15;
/// Clocks get corrected, so an older sighting says nothing.
const LIFETIME: Duration = Duration::seconds(600);
const MOST_PAIRS: usize = 1024;

/// The member, and the apiserver if the logs name it.
type Hosts = (Arc<str>, Option<Arc<str>>);

fn hosts(call: &Observation, group: &Group) -> Hosts {
    (call.origin.server.clone(), group.server().map(|origin| origin.server.clone()))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkewSample {
    hosts: Hosts,
    at: Instant,
    least: Duration,
    most: Duration,
    is_proven: bool,
}

impl SkewSample {
    /// The pair is sure by its revision, or likely because both took all but the same time.
    pub fn of(call: &Observation, group: &Group, join: Join) -> Option<Self> {
        let (inner, outer) = (call.interval, group.handling());
        let (least, most) =
            (inner.end - outer.end - ROUNDING, inner.start - outer.start + ROUNDING);
        let is_proven = join == Join::Revision;
        let is_snug = most - least <= outer.length() / 20;
        (least <= most && (is_proven || is_snug)).then(|| Self {
            hosts: hosts(call, group),
            at: inner.end,
            least,
            most,
            is_proven,
        })
    }

    fn allows(&self, offset: Duration) -> bool {
        (self.least..=self.most).contains(&offset)
    }
}

#[derive(Default)]
pub struct Skews(HashMap<Hosts, VecDeque<SkewSample>>);

impl Skews {
    pub fn remember(&mut self, sighting: Option<SkewSample>) {
        let Some(sighting) = sighting else { return };
        if self.0.len() >= MOST_PAIRS {
            self.0.retain(|_, kept| kept.back().is_some_and(|last| sighting.at - last.at < MINUTE));
        }
        let kept = self.0.entry(sighting.hosts.clone()).or_default();
        if kept.len() == KEPT {
            kept.pop_front();
        }
        kept.push_back(sighting);
    }

    /// Each pair's in the order in which they were remembered.
    pub fn sightings(&self) -> Vec<SkewSample> {
        let mut all: Vec<SkewSample> = self.0.values().flatten().cloned().collect();
        all.sort_by(|one, other| one.hosts.cmp(&other.hosts));
        all
    }

    pub fn estimates<'a>(&'a self, in_hand: &'a [SkewSample]) -> Estimates<'a> {
        Estimates { skews: self, in_hand, known: HashMap::default() }
    }
}

pub struct Estimates<'a> {
    skews: &'a Skews,
    in_hand: &'a [SkewSample],
    known: HashMap<Hosts, Duration>,
}

impl Estimates<'_> {
    pub fn offset(&mut self, call: &Observation, group: &Group) -> Duration {
        *self.known.entry(hosts(call, group)).or_insert_with_key(|hosts| {
            let in_hand = self.in_hand.iter().filter(|it| it.hosts == *hosts).take(KEPT);
            let kept = self.skews.0.get(hosts).into_iter().flatten();
            let fresh = kept.filter(|it| call.interval.end - it.at <= LIFETIME);
            most_allowed(&fresh.chain(in_hand).collect::<Vec<_>>())
        })
    }
}

/// Clocks that agree are the rule, so another offset needs twice the support, and more than one
/// pair that might be a coincidence.
fn most_allowed(sightings: &[&SkewSample]) -> Duration {
    let support = |offset| -> usize {
        let allowing = sightings.iter().filter(|sighting| sighting.allows(offset));
        allowing.map(|sighting| if sighting.is_proven { 2 } else { 1 }).sum()
    };
    // The middle of a range is the best guess, as the way to etcd is about as long as the way back.
    let middles = sightings.iter().map(|sighting| (sighting.least + sighting.most) / 2);
    let best = middles.max_by_key(|&offset| (support(offset), -offset.abs()));
    let is_shown = |&offset: &Duration| support(offset) > (2 * support(Duration::ZERO)).max(1);
    best.filter(is_shown).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offset(ranges: &[(i64, i64, bool)]) -> i64 {
        let sighting = |&(least, most, is_proven): &(i64, i64, bool)| SkewSample {
            hosts: Hosts::default(),
            at: Instant::default(),
            least: Duration::millis(least),
            most: Duration::millis(most),
            is_proven,
        };
        let sightings: Vec<_> = ranges.iter().map(sighting).collect();
        most_allowed(&sightings.iter().collect::<Vec<_>>()).whole_millis()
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
