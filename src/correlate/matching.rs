//! What all joins share: finding the few candidates worth a look, and choosing among them.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

use crate::model::{Duration, Instant, Interval, Join, LOGGED_ID_BYTES};

/// Blocks truncate their times to milliseconds, so two that agree may seem this far apart.
pub const ROUNDING: Duration = Duration::millis(2);
/// How many candidates are looked at on each side of a start, and of an end.
const NEIGHBOURS: usize = 12;
/// How many of a parent's children a newcomer is checked against.
pub const SIBLINGS: usize = 64;

/// Stands for whatever two observations must share to be compared at all.
pub fn key(value: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

/// As much of an audit-id as no server cuts off.
pub fn uncut(id: &str) -> &[u8] {
    &id.as_bytes()[..id.len().min(LOGGED_ID_BYTES - 4)]
}

/// Candidates by key and time. A lookup takes logarithmic time, however many share a key.
pub struct Index {
    by_start: Vec<MatchEntry>,
    by_end: Vec<MatchEntry>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MatchEntry {
    key: u64,
    time: Instant,
    candidate: usize,
}

impl Index {
    pub fn new(candidates: impl IntoIterator<Item = (u64, Interval, usize)>) -> Self {
        let (mut by_start, mut by_end) = (Vec::new(), Vec::new());
        for (key, interval, candidate) in candidates {
            by_start.push(MatchEntry { key, time: interval.start, candidate });
            by_end.push(MatchEntry { key, time: interval.end, candidate });
        }
        by_start.sort_unstable();
        by_end.sort_unstable();
        Self { by_start, by_end }
    }

    /// The candidates with one of the keys that start or end nearest to where `interval` does.
    pub fn near(&self, keys: impl IntoIterator<Item = u64>, interval: Interval) -> Vec<usize> {
        let mut found = Vec::new();
        for key in keys {
            for (list, time) in [(&self.by_start, interval.start), (&self.by_end, interval.end)] {
                let middle = list.partition_point(|entry| (entry.key, entry.time) < (key, time));
                let around =
                    &list[middle.saturating_sub(NEIGHBOURS)..list.len().min(middle + NEIGHBOURS)];
                found.extend(around.iter().filter(|it| it.key == key).map(|it| it.candidate));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// A child could belong to a parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub join: Join,
    /// How badly their times line up.
    pub misfit: Duration,
    pub child: usize,
    pub parent: usize,
}

impl Fit {
    fn is_about_as_good_as(&self, chosen: &Self) -> bool {
        self.misfit <= chosen.misfit * 2 + ROUNDING
    }
}

/// A join by key and time is dropped if another parent also fits the child, and:
#[derive(Clone, Copy, PartialEq)]
pub enum DropJoinIf {
    /// It fits about as well and is left over. Two like parts may go to two like requests.
    RivalIsCloseAndFree,
    /// It fits about as well, or it is left over.
    RivalIsCloseOrFree,
}

#[derive(Debug, Default)]
pub struct Choice {
    pub joins: Vec<Fit>,
    /// The children that a rival kept from being joined.
    pub ambiguous: Vec<usize>,
}

/// Gives each child one parent, best fits first. `may_share` says whether two children can have
/// the same one.
pub fn choose(
    mut fits: Vec<Fit>,
    drop_if: DropJoinIf,
    may_share: impl Fn(usize, usize) -> bool,
) -> Choice {
    fits.sort_unstable();
    let mut chosen: HashMap<usize, Fit> = HashMap::default();
    let mut children: HashMap<usize, Vec<usize>> = HashMap::default();
    let in_the_way = |children: &HashMap<usize, Vec<usize>>, fit: &Fit| {
        let siblings = children.get(&fit.parent).into_iter().flatten();
        siblings.rev().take(SIBLINGS).copied().find(|&sibling| !may_share(fit.child, sibling))
    };
    let mut passed_over = Vec::new();
    for fit in fits {
        if chosen.contains_key(&fit.child) || in_the_way(&children, &fit).is_some() {
            passed_over.push(fit);
        } else {
            chosen.insert(fit.child, fit);
            children.entry(fit.parent).or_default().push(fit.child);
        }
    }

    let mut ambiguous = Vec::new();
    for rival in &passed_over {
        let occupant = in_the_way(&children, rival);
        let spoiled = match (chosen.get(&rival.child), occupant) {
            // Another parent would take this child.
            (Some(own), _) => {
                let (is_close, is_left_over) = (rival.is_about_as_good_as(own), occupant.is_none());
                let spoils = match drop_if {
                    DropJoinIf::RivalIsCloseAndFree => is_close && is_left_over,
                    DropJoinIf::RivalIsCloseOrFree => is_close || is_left_over,
                };
                spoils.then_some(own)
            }
            // Another child would go to this parent.
            (None, Some(occupant)) => {
                chosen.get(&occupant).filter(|its| rival.is_about_as_good_as(its))
            }
            (None, None) => None,
        };
        ambiguous.extend(spoiled.filter(|fit| fit.join == Join::KeyAndTime).map(|fit| fit.child));
    }
    ambiguous.sort_unstable();
    ambiguous.dedup();
    let mut joins: Vec<Fit> =
        chosen.into_values().filter(|fit| ambiguous.binary_search(&fit.child).is_err()).collect();
    joins.sort_unstable_by_key(|fit| fit.child);
    Choice { joins, ambiguous }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each fit is a child, a parent and milliseconds of misfit.
    fn chosen(fits: &[(usize, usize, i64)], drop_if: DropJoinIf) -> Vec<(usize, usize)> {
        let fits = fits.iter().map(|&(child, parent, misfit)| Fit {
            join: Join::KeyAndTime,
            misfit: Duration::millis(misfit),
            child,
            parent,
        });
        let choice = choose(fits.collect(), drop_if, |_, _| false);
        choice.joins.iter().map(|fit| (fit.child, fit.parent)).collect()
    }

    #[test]
    fn what_fits_twice_is_not_joined() {
        for drop_if in [DropJoinIf::RivalIsCloseAndFree, DropJoinIf::RivalIsCloseOrFree] {
            assert_eq!(chosen(&[(0, 7, 3), (0, 8, 4)], drop_if), []);
            assert_eq!(chosen(&[(0, 7, 3), (1, 7, 4)], drop_if), []);
        }
    }

    #[test]
    fn a_worse_fit_counts_only_where_joins_are_strict() {
        let fits = [(0, 7, 3), (0, 8, 400)];
        assert_eq!(chosen(&fits, DropJoinIf::RivalIsCloseAndFree), [(0, 7)]);
        assert_eq!(chosen(&fits, DropJoinIf::RivalIsCloseOrFree), []);
    }

    #[test]
    fn twins_go_one_to_each_only_where_joins_are_lenient() {
        let fits = [(0, 7, 3), (0, 8, 3), (1, 7, 3), (1, 8, 3)];
        assert_eq!(chosen(&fits, DropJoinIf::RivalIsCloseAndFree), [(0, 7), (1, 8)]);
        assert_eq!(chosen(&fits, DropJoinIf::RivalIsCloseOrFree), []);
    }

    #[test]
    fn a_rival_with_a_child_of_its_own_is_none() {
        let fits = [(0, 7, 3), (0, 8, 400), (1, 8, 3)];
        assert_eq!(chosen(&fits, DropJoinIf::RivalIsCloseOrFree), [(0, 7), (1, 8)]);
    }
}
