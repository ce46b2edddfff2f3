//! A collection keeps the room that it once needed. One storm must not size `tail` for good.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, Hash};

use indexmap::IndexMap;

/// The everyday rise and fall of a collection is less than this, and so moves nothing.
const MOST_GROWTH: usize = 4;
const LEAST_ROOM: usize = 64;

pub trait Slack {
    /// Gives back the room that is far more than what it now holds.
    fn release_slack(&mut self);
}

macro_rules! with_slack {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        impl<$($generics)*> Slack for $collection {
            fn release_slack(&mut self) {
                self.shrink_to(LEAST_ROOM.max(self.len() * MOST_GROWTH));
            }
        }
    )*};
}

with_slack!(
    [T] Vec<T>,
    [T] VecDeque<T>,
    [K: Eq + Hash, V, S: BuildHasher] HashMap<K, V, S>,
    [K, V, S] IndexMap<K, V, S>
);
