//! Turns the clocks of a block's items, which have no date, into instants.

use super::{Timing, catalogue};
use crate::model::{
    Block, DAY, Duration, Grammar, Instant, Item, ItemKind, MILLISECOND, MINUTE, SECOND,
};

/// The log truncates to milliseconds, and the wall clock may be stepped a little.
const SLACK: Duration = Duration::seconds(5);

/// Each item with the times that its line shows. A nested trace runs to the block's end for now.
pub fn read(block: &Block, start: Instant) -> Vec<Timing> {
    let (total, items) = (block.duration(), &block.items[1..]);
    // From 1.19 to 1.21.10, which do not nest, a step's clock always has 00 for its seconds.
    let lacks_seconds =
        items.iter().all(|item| item.kind == ItemKind::Step && item.clock % MINUTE < SECOND);
    let mut last_step = Duration::ZERO;
    let timing = |(index, item): (usize, &Item)| {
        let on_the_clock = item.clock - block.local_start.time_of_day();
        let elapsed = match (item.kind, block.grammar) {
            (ItemKind::Block, _) => Duration::ZERO,
            (_, Grammar::Old { .. }) => item.clock,
            (ItemKind::Step, _) if lacks_seconds => {
                let not_before = last_step + item.duration.or_zero() - MILLISECOND * 2;
                let minute = within_block(on_the_clock, not_before - MINUTE, total);
                minute.max(next_congruent(on_the_clock, not_before, SECOND))
            }
            (ItemKind::Step, _) => within_block(on_the_clock, item.duration.min(total), total),
            (ItemKind::Nested, _) => within_block(
                on_the_clock,
                total - item.duration.clamp(Duration::ZERO, total),
                total,
            ),
        };
        let clock = start + elapsed.clamp(Duration::ZERO, total);
        let (start, end) = match item.kind {
            ItemKind::Step => {
                last_step = clock - start;
                ((clock - item.duration.or_zero()).max(start), clock)
            }
            _ => (clock, start + total),
        };
        Timing {
            facts: catalogue::facts(item.kind, block.name(index)),
            clock,
            start,
            end,
            open_end: None,
        }
    };
    block.items.iter().enumerate().map(timing).collect()
}

/// The time since the block's start. Midnight may lie between, and so may a change to summer time.
fn within_block(on_the_clock: Duration, not_before: Duration, total: Duration) -> Duration {
    let by_period = |period| next_congruent(on_the_clock, not_before - SLACK, period);
    [DAY, MINUTE * 30]
        .into_iter()
        .map(by_period)
        .find(|&elapsed| elapsed <= total + SLACK)
        .unwrap_or(total)
}

fn next_congruent(value: Duration, not_before: Duration, period: Duration) -> Duration {
    not_before + (value - not_before).rem_euclid(period)
}
