//! A block with the meaning and the true times of its items.

use super::catalogue::{Blame, CACHE_PATIENCE, Role, expires, follows_success};
pub use super::timing::{Timing, last_read};
use super::{clocks, ends};
use crate::model::{Block, Callee, Cause, Instant, Operation, SLOW};

pub fn timings(block: &Block, start: Instant) -> Vec<Timing> {
    let mut timings = clocks::read(block, start);
    ends::recover(block, &mut timings);
    timings
}

/// The `verb` field came with nesting, in 1.26.
pub fn nests_its_parts(request: &Block) -> bool {
    request.field(0, "verb").is_some()
}

/// From 1.32 a response under five seconds is not logged. `api-version` came in 1.29, and nothing
/// in a block tells the versions between from the later ones.
pub fn may_hide_its_response(request: &Block) -> bool {
    request.field(0, "api-version").is_some()
}

/// Whether the request got past admission and storage. It may still have timed out.
pub fn shows_success(request: &Block) -> bool {
    request.children(0).any(|item| follows_success(request.name(item)))
}

/// Background work from 1.25 has the field, and leaves it empty.
pub fn is_marked_as_background(block: &Block) -> bool {
    block.fields(0).any(|field| field == ("audit-id", ""))
}

/// Whose time the item measures.
pub fn blame(block: &Block, timings: &[Timing], item: usize) -> Option<Cause> {
    let parent = block.items[item].parent;
    let is_etcds = match timings[item].facts.blame {
        Blame::On(cause) => return Some(cause),
        Blame::Parent => return blame(block, timings, parent),
        Blame::CacheIfVersioned if block.field(item, "resource-version").is_some() => {
            return Some(Cause::Cache);
        }
        Blame::CacheIfVersioned => true,
        Blame::CacheUnlessConsistent => match timings[parent].facts.role {
            Role::CacheGet => return blame(block, timings, parent),
            Role::GuaranteedUpdate | Role::Request(Operation::Delete | Operation::Patch) => true,
            // A list by name reads one object, and nothing in its block shows the version.
            Role::CacheList
                if timings[parent].facts.blame == Blame::CacheUnlessBare
                    && block.field(0, "name").is_some() =>
            {
                return Some(Cause::Unknown);
            }
            _ => return Some(Cause::Cache),
        },
        Blame::CacheUnlessBare => {
            // The cache gives up at a fixed time, perhaps after a call too quick to be printed.
            let given_up = CACHE_PATIENCE.start..CACHE_PATIENCE.end + SLOW;
            let is_bare = block.children(item).next().is_none() && block.is_whole();
            if !is_bare || given_up.contains(&block.items[item].duration) {
                return Some(Cause::Cache);
            }
            true
        }
        Blame::EtcdInGet => {
            // A wait for the cache that is given up is not printed.
            let may_be_the_caches = may_hide_its_response(block)
                && CACHE_PATIENCE.contains(&block.items[item].duration);
            timings[0].facts.role == Role::Request(Operation::Get) && !may_be_the_caches
        }
        Blame::EtcdIfNested => nests_its_parts(block),
        Blame::EtcdIfKeyExpires => block.stored_type(parent).is_some_and(expires),
        Blame::KmsUnlessKeyExpires => {
            let is_create = timings[parent].facts.role == Role::EtcdCreate;
            if !(is_create && block.stored_type(parent).is_some_and(expires)) {
                return Some(Cause::Kms);
            }
            true
        }
        // An update that prints no step and calls no slow webhook never got its answer.
        Blame::Nobody => {
            timings[item].facts.role == Role::GuaranteedUpdate
                && item + 1 == timings.len()
                && block.is_whole()
        }
    };
    is_etcds.then_some(Cause::Etcd)
}

/// The process that the item waits for.
pub fn callee(block: &Block, timings: &[Timing], item: usize) -> Option<Callee> {
    let facts = timings[item].facts;
    let call = if facts.blame == Blame::Parent { block.items[item].parent } else { item };
    match timings[call].facts.role {
        _ if !facts.is_call => None,
        Role::Conversion => {
            block.place_of(call, "custom-resource-definition").map(Callee::Conversion)
        }
        role if role.is_admission() => block.place_of(call, "webhook").map(Callee::Webhook),
        _ => (facts.blame != Blame::Parent).then_some(Callee::Etcd),
    }
}

/// A list's read from etcd that may have ended long before the block, with the response unlogged.
pub fn read_or_response(block: &Block, timings: &[Timing]) -> Option<usize> {
    let read = last_read(block, timings)?;
    let is_open = timings[read].facts.role == Role::EtcdList
        && timings[read].open_end.is_some()
        && timings[0].facts.role == Role::Request(Operation::List)
        && read + 1 == timings.len()
        && (may_hide_its_response(block) || !block.is_whole());
    is_open.then_some(read)
}
