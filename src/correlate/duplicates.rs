//! Recognises evidence that came before, from overlapping files or a shipper's retries.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::group::Group;
use super::schedule::WAIT;
use crate::model::{Block, Body, Instant, Observation, Service};

/// Copies end together, and so arrive together when logs are merged by time. This many more are
/// remembered for a stream that repeats itself.
const REMEMBERED: usize = 7_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Novelty {
    New,
    /// It has lines that the earlier copy had lost.
    Fuller,
    Repeat,
}

/// How full a copy of each observation has been seen, in two generations so that memory is bounded.
#[derive(Default)]
pub struct SeenObservations {
    recent: HashMap<u64, usize>,
    older: HashMap<u64, usize>,
    recent_since: Instant,
    has_lesser_copies: bool,
}

impl SeenObservations {
    pub fn admit(&mut self, observation: &Observation) -> Novelty {
        let end = observation.interval.end;
        if self.recent.len() >= REMEMBERED && (end - self.recent_since).abs() > WAIT {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
            self.recent_since = end;
        }
        let (print, fullness) = (fingerprint(observation), observation.block().map_or(1, fullness));
        let known =
            self.recent.entry(print).or_insert_with(|| *self.older.get(&print).unwrap_or(&0));
        let novelty = match *known {
            0 => Novelty::New,
            known if known < fullness => Novelty::Fuller,
            _ => Novelty::Repeat,
        };
        *known = fullness.max(*known);
        self.has_lesser_copies |= novelty == Novelty::Fuller;
        novelty
    }

    pub fn drop_lesser_copies(&mut self, groups: &mut Vec<Group>) {
        if !std::mem::take(&mut self.has_lesser_copies) {
            return;
        }
        groups.retain(|group| {
            let Some(timed) = group.block.as_ref().filter(|_| group.evidence().count() == 1) else {
                return true;
            };
            self.recent.get(&fingerprint(&timed.observation)) <= Some(&fullness(timed.block()))
        });
    }
}

fn fullness(block: &Block) -> usize {
    block.items.len() + usize::from(block.is_complete)
}

fn fingerprint(observation: &Observation) -> u64 {
    let mut hasher =
        std::hash::BuildHasher::build_hasher(&foldhash::quality::FixedState::default());
    // A copy of a block that has lost its END is a little shorter.
    observation.block().is_none().then_some(observation.interval).hash(&mut hasher);
    match &observation.body {
        Body::Block(block) => (block.id, block.header()).hash(&mut hasher),
        Body::Request(record) => (record.log, &record.id, &record.path).hash(&mut hasher),
        Body::Etcd(call) => call.hash(&mut hasher),
        // Members write the same words within one millisecond, as when a peer is back.
        Body::Event(event)
            if observation.origin.emitter.service == Service::Etcd
                && observation.origin.bystander.is_none() =>
        {
            (event, &observation.origin.server).hash(&mut hasher)
        }
        Body::Event(event) => event.hash(&mut hasher),
        Body::Load(_) | Body::Edge => {}
    }
    hasher.finish()
}
