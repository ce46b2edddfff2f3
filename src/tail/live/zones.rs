//! Lines up a log that shows no zone with those that do, by the rule of `inventory::align`.
//!
//! A whole log is not at hand, so each piece of slow work is compared with the last few thousand.
//! One that is written live meets its other account while both wait in their queues.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::inventory::{ProbeMatch, ZoneProbe, clear_winner};
use crate::model::{Clock, Observation, UtcOffset, YearBasis, ZoneBasis};

/// A probe has up to two, so this is about as many as a full queue holds.
const KEPT_KEYS: usize = 8192;
/// Few, so that the offset follows a change of the clocks.
const KEPT_VOTES: usize = 16;

pub enum ZoneSample {
    Certain(ZoneProbe),
    /// Its local time is taken for UTC.
    Doubtful(ZoneProbe),
}

impl ZoneSample {
    pub fn of(seen: &Observation) -> Option<Self> {
        let probe = Some(ZoneProbe::of(seen)).filter(|probe| probe.name != 0)?;
        match seen.clock {
            Clock { basis: ZoneBasis::Assumed, .. } => Some(Self::Doubtful(probe)),
            Clock { year: YearBasis::Known, .. } => Some(Self::Certain(probe)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    likeness: ProbeMatch,
    offset: UtcOffset,
}

/// By the log that they are about.
pub type VotesByLog = BTreeMap<Arc<str>, Vec<Vote>>;

struct ProbedWork {
    log: Arc<str>,
    probe: ZoneProbe,
}

/// The latest probes.
#[derive(Default)]
struct Window {
    keys: VecDeque<u32>,
    by_key: HashMap<u32, VecDeque<ProbedWork>>,
}

impl Window {
    fn add(&mut self, log: &Arc<str>, probe: ZoneProbe) {
        for key in probe.keys() {
            if self.keys.len() >= KEPT_KEYS {
                self.drop_oldest();
            }
            self.keys.push_back(key);
            self.by_key.entry(key).or_default().push_back(ProbedWork { log: log.clone(), probe });
        }
    }

    fn drop_oldest(&mut self) {
        if let Some(oldest) = self.keys.pop_front()
            && let Entry::Occupied(mut namesakes) = self.by_key.entry(oldest)
        {
            namesakes.get_mut().pop_front();
            if namesakes.get().is_empty() {
                namesakes.remove();
            }
        }
    }

    fn namesakes(&self, probe: ZoneProbe) -> impl Iterator<Item = &ProbedWork> {
        probe.keys().filter_map(|key| self.by_key.get(&key)).flatten()
    }
}

#[derive(Default)]
pub struct ZoneMatcher {
    certain: Window,
    doubtful: Window,
}

impl ZoneMatcher {
    pub fn add(&mut self, log: &Arc<str>, sighting: ZoneSample, votes: &mut VotesByLog) {
        let mut compare = |log: &Arc<str>, doubtful: ZoneProbe, certain| {
            if let Some((likeness, offset)) = doubtful.offset_from(certain) {
                votes.entry(log.clone()).or_default().push(Vote { likeness, offset });
            }
        };
        match sighting {
            ZoneSample::Certain(probe) => {
                for work in self.doubtful.namesakes(probe) {
                    compare(&work.log, work.probe, probe);
                }
                self.certain.add(log, probe);
            }
            ZoneSample::Doubtful(probe) => {
                for work in self.certain.namesakes(probe) {
                    compare(log, probe, work.probe);
                }
                self.doubtful.add(log, probe);
            }
        }
    }
}

/// The offset that lines one log up with the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Alignment {
    /// It stays until another is the clear winner.
    pub offset: Option<UtcOffset>,
    /// The latest of the strongest likeness that there has been.
    votes: VecDeque<Vote>,
}

impl Alignment {
    /// Returns whether the offset has changed.
    pub fn count(&mut self, votes: Vec<Vote>) -> bool {
        self.votes.extend(votes);
        let strongest = self.votes.iter().map(|vote| vote.likeness).min();
        self.votes.retain(|vote| Some(vote.likeness) == strongest);
        self.votes.drain(..self.votes.len().saturating_sub(KEPT_VOTES));
        let mut counts = BTreeMap::new();
        for vote in &self.votes {
            *counts.entry(vote.offset).or_default() += 1;
        }
        let before = self.offset;
        self.offset = clear_winner(&counts).or(before);
        self.offset != before
    }

    pub fn apply(&self, seen: &mut Observation) {
        if let Some(offset) = self.offset
            && matches!(seen.clock.basis, ZoneBasis::Assumed | ZoneBasis::Aligned)
        {
            seen.interval = seen.interval.shifted(seen.clock.offset.ahead() - offset.ahead());
            seen.clock = Clock { offset, basis: ZoneBasis::Aligned, ..seen.clock };
        }
    }
}
