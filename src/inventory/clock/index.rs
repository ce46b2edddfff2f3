//! The latest probes, by their keys.
//!
//! They lie in one ring, and each points to the one before it that has the same key. So the index
//! allocates nothing once it is full, and leaves no holes in the heap of a process that runs for months.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::probe::{KEYS, Probe};

/// Keeps the work linear where all of a log is about one object.
const MOST_NAMESAKES: usize = 256;

/// Counts the probes that were ever added, from 1.
type Serial = usize;

struct IndexedProbe<Owner> {
    owner: Owner,
    probe: Probe,
    /// For each of its keys, the probe that had it before, or 0.
    earlier: [Serial; KEYS],
}

pub(super) struct ProbeIndex<Owner> {
    most_probes: usize,
    /// The oldest first.
    ring: VecDeque<IndexedProbe<Owner>>,
    /// The serial of the last that was dropped.
    dropped: Serial,
    /// For each kind of key, the last probe with each key.
    latest: [HashMap<u32, Serial>; KEYS],
}

impl<Owner> ProbeIndex<Owner> {
    pub fn of_the_latest(most_probes: usize) -> Self {
        Self { most_probes, ring: VecDeque::new(), dropped: 0, latest: Default::default() }
    }

    pub fn add(&mut self, owner: Owner, probe: Probe) {
        if probe.keys().next().is_none() {
            return;
        }
        if self.ring.len() >= self.most_probes {
            self.drop_oldest();
        }
        let (serial, mut earlier) = (self.dropped + self.ring.len() + 1, [0; KEYS]);
        for (kind, key) in probe.keys() {
            earlier[kind] = self.latest[kind].insert(key, serial).unwrap_or(0);
        }
        self.ring.push_back(IndexedProbe { owner, probe, earlier });
    }

    fn drop_oldest(&mut self) {
        let Some(oldest) = self.ring.pop_front() else { return };
        self.dropped += 1;
        for (kind, key) in oldest.probe.keys() {
            if self.latest[kind].get(&key) == Some(&self.dropped) {
                self.latest[kind].remove(&key);
            }
        }
    }

    /// Visits those that share a key with `probe`, the latest first, once for each key that they share.
    pub fn visit_namesakes(&mut self, probe: Probe, mut visit: impl FnMut(&mut Owner, Probe)) {
        for (kind, key) in probe.keys() {
            let mut serial = self.latest[kind].get(&key).copied().unwrap_or(0);
            for _ in 0..MOST_NAMESAKES {
                let Some(place) = serial.checked_sub(self.dropped + 1) else { break };
                let namesake = &mut self.ring[place];
                visit(&mut namesake.owner, namesake.probe);
                serial = namesake.earlier[kind];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Interval;

    #[test]
    fn it_finds_what_a_search_of_the_latest_would_and_keeps_no_other_key() {
        let (mut index, mut all) = (ProbeIndex::of_the_latest(20), Vec::new());
        let mut random = fastrand::Rng::with_seed(1);
        for number in 0..500 {
            let (id, object, is_failure) = (random.u32(..40), random.u32(..5), random.bool());
            let probe = Probe { interval: Interval::default(), id, object, is_failure };
            let mut found = Vec::new();
            index.visit_namesakes(probe, |number, _| found.push(*number));
            let with = |key| {
                let latest = all.iter().rev().take(20);
                latest.filter(move |(_, it): &&(_, Probe)| it.keys().any(|its| its == key))
            };
            assert_eq!(found, Vec::from_iter(probe.keys().flat_map(with).map(|it| it.0)));
            index.add(number, probe);
            all.extend(probe.keys().next().map(|_| (number, probe)));
            assert!(index.latest.iter().all(|keys| keys.len() <= 20));
        }
    }
}
