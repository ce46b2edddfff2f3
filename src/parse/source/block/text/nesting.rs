//! Gives each item its parent: by the brackets where they are all there, else by indentation.

use super::limits::BLOCK_DEPTH;
use crate::model::{DAY, Duration, Item, ItemKind, MILLISECOND, MINUTE, SECOND};

/// Sorting shuffled lines compares each with all others.
const MOST_SORTED: usize = 256;

/// An item as its line shows it.
#[derive(Clone, Copy)]
pub struct ItemLine {
    pub item: Item,
    pub indent: usize,
    pub closes: usize,
}

impl ItemLine {
    /// Since a second before the block began, so that rounding cannot wrap it around the day.
    fn elapsed(&self, origin: Duration) -> Duration {
        (self.item.clock - origin + SECOND).rem_euclid(DAY)
    }

    fn opens(&self) -> usize {
        usize::from(self.item.kind == ItemKind::Nested)
    }
}

/// What a block's header and END show of the lines between them.
#[derive(Clone, Copy, PartialEq)]
pub enum Integrity {
    /// They may still be out of order.
    HasAllLines,
    /// So brackets that do not balance prove nothing.
    LacksLines,
    /// The header is not first, or END not last.
    Shuffled,
}

#[derive(Clone, Copy, PartialEq)]
enum Indentation {
    Kept,
    /// A paste has collapsed it, or nothing is nested.
    None,
}

/// The items in the order of the log, or nothing if they nest too deeply.
/// `origin` is the block's start on the items' clock.
pub fn nest(
    root: Item,
    mut entries: Vec<ItemLine>,
    origin: Duration,
    integrity: Integrity,
    may_hold: impl Fn(&Item, &Item) -> bool,
) -> Option<Vec<Item>> {
    let is_indented = entries.iter().any(|entry| entry.indent > 0);
    let indentation = if is_indented { Indentation::Kept } else { Indentation::None };
    let is_shuffled = match integrity {
        Integrity::Shuffled => true,
        Integrity::LacksLines => false,
        Integrity::HasAllLines => {
            (is_indented && !brackets_are_sound(&entries, indentation))
                || (entries.len() <= MOST_SORTED
                    && clocks_are_out_of_order(&entries, origin, root.duration))
        }
    };
    if is_shuffled && entries.len() <= MOST_SORTED {
        entries = sorted(&entries, origin, may_hold);
    }
    with_parents(root, &entries, indentation)
}

fn with_parents(root: Item, entries: &[ItemLine], indentation: Indentation) -> Option<Vec<Item>> {
    let is_sound = brackets_are_sound(entries, indentation);
    let mut items = Vec::with_capacity(entries.len() + 1);
    items.push(Item { subtree_end: entries.len() + 1, ..root });
    let (mut parent, mut depth) = (0, 0);
    for entry in entries {
        let kept = match (indentation, entry.item.kind) {
            _ if is_sound => depth,
            (Indentation::Kept, _) => entry.indent,
            // Real blocks nest one level deep.
            (Indentation::None, ItemKind::Nested) => 0,
            (Indentation::None, _) => depth,
        };
        while depth > kept {
            (parent, depth) = (items[parent].parent, depth - 1);
        }
        let index = items.len();
        items.push(Item { parent, subtree_end: index + 1, ..entry.item });
        if entry.item.kind == ItemKind::Nested {
            (parent, depth) = (index, depth + 1);
        }
        if depth > BLOCK_DEPTH {
            return None;
        }
        for _ in 0..entry.closes.min(depth) {
            (parent, depth) = (items[parent].parent, depth - 1);
        }
    }
    for index in (1..items.len()).rev() {
        let Item { parent, subtree_end, .. } = items[index];
        items[parent].subtree_end = items[parent].subtree_end.max(subtree_end);
    }
    Some(items)
}

/// Whether the brackets balance, and agree with the indentation if there is any.
fn brackets_are_sound(entries: &[ItemLine], indentation: Indentation) -> bool {
    let depth = entries.iter().try_fold(0, |depth, entry| {
        (indentation == Indentation::None || entry.indent == depth)
            .then(|| (depth + entry.opens()).checked_sub(entry.closes))?
    });
    depth == Some(0)
}

/// Whether an item comes before its parent or its elder sibling, by more than a race explains.
fn clocks_are_out_of_order(entries: &[ItemLine], origin: Duration, total: Duration) -> bool {
    const RACE: Duration = Duration::millis(5);
    let time = |entry: &ItemLine| entry.elapsed(origin);
    let is_early = |(index, entry): (usize, &ItemLine)| {
        let elder = entries[..index].iter().rev().find(|earlier| earlier.indent <= entry.indent);
        elder.is_some_and(|elder| time(entry) + RACE < time(elder))
    };
    // Clocks prove nothing where the indentation or their seconds are lost, or summer time moved them.
    let is_telling = || {
        let is_flat = entries.iter().all(|entry| entry.opens() == entry.closes);
        (is_flat || entries.iter().any(|entry| entry.indent > 0))
            && entries.iter().any(|entry| entry.item.clock % MINUTE >= SECOND)
            && entries.iter().all(|entry| time(entry) <= total + SECOND * 2)
    };
    entries.iter().enumerate().any(is_early) && is_telling()
}

/// Restores the order of lines that an export shuffled because they had the same timestamp.
/// Siblings are logged in the order of their clocks.
fn sorted(
    entries: &[ItemLine],
    origin: Duration,
    may_hold: impl Fn(&Item, &Item) -> bool,
) -> Vec<ItemLine> {
    let time = |entry: &ItemLine| entry.elapsed(origin);
    let mut order: Vec<usize> = (0..entries.len()).collect();
    order.sort_by_key(|&index| {
        (
            time(&entries[index]),
            entries[index].closes > entries[index].opens(),
            entries[index].opens(),
        )
    });

    let mut parents: Vec<Option<usize>> = vec![None; entries.len()];
    let mut is_open: Vec<bool> = entries.iter().map(|entry| entry.opens() > entry.closes).collect();
    for &index in &order {
        let entry = &entries[index];
        let began =
            time(entry) - if entry.opens() == 0 { entry.item.duration } else { Duration::ZERO };
        let candidates = order
            .iter()
            .copied()
            .filter(|&other| is_open[other] && entries[other].indent + 1 == entry.indent);
        let misfit = |&other: &usize| {
            let lead = began + MILLISECOND - time(&entries[other]);
            (!may_hold(&entries[other].item, &entry.item), lead < Duration::ZERO, lead.abs())
        };
        parents[index] = candidates.min_by_key(misfit);
        if let Some(parent) = parents[index].filter(|_| entry.closes > entry.opens()) {
            is_open[parent] = false;
        }
    }

    let (order, parents) = (&order, &parents);
    let children =
        |parent| order.iter().rev().copied().filter(move |&index| parents[index] == parent);
    let mut stack: Vec<usize> = children(None).collect();
    std::iter::from_fn(|| {
        let index = stack.pop()?;
        stack.extend(children(Some(index)));
        Some(entries[index])
    })
    .collect()
}
