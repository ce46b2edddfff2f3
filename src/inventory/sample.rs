//! A few of very many things, chosen by a hash so that their order does not matter.

use std::collections::BTreeMap;

/// It keeps the `MOST` that have the lowest ranks.
#[derive(Clone)]
pub struct LowestRanked<Item, const MOST: usize>(BTreeMap<u64, Item>);

impl<Item, const MOST: usize> Default for LowestRanked<Item, MOST> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Item: Copy, const MOST: usize> LowestRanked<Item, MOST> {
    pub fn offer(&mut self, rank: u64, item: Item) {
        if rank <= self.cutoff() {
            self.0.insert(rank, item);
            if self.0.len() > MOST {
                self.0.pop_last();
            }
        }
    }

    /// It has all that were offered with a rank up to this.
    pub fn cutoff(&self) -> u64 {
        self.0.last_key_value().filter(|_| self.0.len() == MOST).map_or(u64::MAX, |(&rank, _)| rank)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, Item)> {
        self.0.iter().map(|(&rank, &item)| (rank, item))
    }
}
