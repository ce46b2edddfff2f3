//! Fits spans together so that Jaeger's critical path runs through the right ones.
//!
//! Jaeger passes over a child that touches or overlaps the next, and warns of one outside its parent.

use super::Timing;
use crate::parse::gotime::{MICROSECOND, MILLISECOND};
use crate::parse::{Block, ItemKind};

const GAP: i64 = MICROSECOND;
/// Truncated clocks make neighbours overlap by up to this.
const ROUNDING: i64 = 2 * MILLISECOND;
const NEIGHBOURS: usize = 32;

pub fn arrange(block: &Block, timings: &mut [Timing]) {
    let mut children = Vec::new();
    for parent in 0..timings.len() {
        children.clear();
        children.extend(block.children(parent));
        let Timing { start, end, .. } = timings[parent];
        give_up_covered_time(block, timings, &children);
        separate(block, timings, &children, end);
        keep_after(timings, &children, start, end);
    }
}

/// A step's printed time often repeats that of a nested trace beside it.
fn give_up_covered_time(block: &Block, timings: &mut [Timing], children: &[usize]) {
    let mut covered = i64::MIN;
    for &child in children {
        let timing = &mut timings[child];
        if block.items[child].kind == ItemKind::Step {
            timing.start = timing.start.max(covered).min(timing.end);
        }
        covered = covered.max(timing.end);
    }
}

/// From the last child to the first, ends each just before the one that follows it.
/// Children that truly overlap, such as webhooks that ran side by side, stay as they are.
fn separate(block: &Block, timings: &mut [Timing], children: &[usize], parent_end: i64) {
    for (position, &child) in children.iter().enumerate().rev() {
        let Timing { start, end, .. } = timings[child];
        let end = end.min(parent_end);
        let later_starts =
            children[position + 1..].iter().take(NEIGHBOURS).map(|&later| timings[later].start);
        let end = later_starts
            .filter(|&later| later >= end - ROUNDING)
            .map(|later| later - GAP)
            .fold(end, i64::min);
        let room_for_descendants = (block.items[child].subtree_end - child - 1) as i64 * GAP;
        (timings[child].start, timings[child].end) = (start.min(end - room_for_descendants), end);
    }
}

/// Moves forward the children that were pushed back past their parent's start.
fn keep_after(timings: &mut [Timing], children: &[usize], parent_start: i64, parent_end: i64) {
    let mut free_from = parent_start;
    for &child in children {
        let timing = &mut timings[child];
        if timing.start < free_from {
            let length = timing.end - timing.start;
            timing.start = free_from.min(parent_end);
            timing.end = if length < ROUNDING { timing.start + length } else { timing.end }
                .clamp(timing.start, parent_end);
            if length < ROUNDING {
                free_from = timing.end + GAP;
            }
        }
    }
}
