//! Fits spans together so that Jaeger's critical path runs through the right ones.
//!
//! Jaeger passes over a child that touches or overlaps the next. It warns of one that is outside
//! its parent, or has no length.

use super::matching::ROUNDING;
use crate::model::{Block, Duration, Instant, Interval, ItemKind, MICROSECOND};
use crate::parse::source::block::Timing;

pub const GAP: Duration = MICROSECOND;
const NEIGHBOURS: usize = 32;

pub fn arrange(block: &Block, timings: &mut [Timing]) {
    let mut children = Vec::new();
    for parent in 0..timings.len() {
        children.clear();
        children.extend(block.children(parent));
        let Timing { start, end, .. } = timings[parent];
        give_up_covered_time(block, timings, &children);
        separate(block, timings, &children, end);
        keep_after(block, timings, &children, start, end);
    }
}

/// Where the parts of a request go, given in the order of their starts. Each keeps its exact
/// length, but its start was truncated, and so may move a little to follow the one before it.
pub fn place_parts(logged: impl Iterator<Item = Interval>, request: Interval) -> Vec<Interval> {
    let mut placed: Vec<Interval> = Vec::new();
    for part in logged {
        let ends =
            placed.iter().rev().take(NEIGHBOURS).map(|earlier| earlier.end + GAP - part.start);
        let after_others =
            ends.filter(|&overlap| overlap <= ROUNDING).fold(Duration::ZERO, Duration::max);
        let shift = after_others + shift_into(part.shifted(after_others), request);
        placed.push(part.shifted(shift.clamp(-ROUNDING, ROUNDING)));
    }
    placed
}

/// A part covers a request's steps just as a nested trace does.
pub fn make_room(request: &Block, timings: &mut [Timing], part: Interval) {
    for child in request.children(0).filter(|&child| request.items[child].kind == ItemKind::Step) {
        let step = &mut timings[child];
        if !step.interval().overlaps(part) {
            continue;
        }
        if step.end - part.start <= ROUNDING {
            step.end = part.start - GAP;
            step.start = step.start.min(step.end);
        } else {
            step.start = (part.end + GAP).min(step.end);
        }
    }
}

/// The least shift that puts `inner` inside `outer`, or its start at least if it is the longer.
pub fn shift_into(inner: Interval, outer: Interval) -> Duration {
    (outer.end - inner.end).min(Duration::ZERO).max(outer.start - inner.start)
}

/// As much of `inner` as is inside `outer`, and never nothing.
pub fn clipped(inner: Interval, outer: Interval) -> Interval {
    let start = inner.start.min(outer.end - GAP).max(outer.start);
    Interval::new(start, inner.end.max(start + GAP).min(outer.end))
}

/// Room for the item and for all inside it, each with a length and a gap.
fn least_length(block: &Block, item: usize) -> Duration {
    GAP * (2 * (block.items[item].subtree_end - item) - 1) as i64
}

/// A step's printed time often repeats that of a nested trace beside it.
fn give_up_covered_time(block: &Block, timings: &mut [Timing], children: &[usize]) {
    let mut covered = Instant::MIN;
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
fn separate(block: &Block, timings: &mut [Timing], children: &[usize], parent_end: Instant) {
    for (position, &child) in children.iter().enumerate().rev() {
        let Timing { start, end, .. } = timings[child];
        let end = end.min(parent_end);
        let later_starts =
            children[position + 1..].iter().take(NEIGHBOURS).map(|&later| timings[later].start);
        let end = later_starts
            .filter(|&later| later >= end - ROUNDING)
            .map(|later| later - GAP)
            .fold(end, Instant::min);
        (timings[child].start, timings[child].end) =
            (start.min(end - least_length(block, child)), end);
    }
}

/// Moves forward the children that were pushed back past their parent's start.
fn keep_after(
    block: &Block,
    timings: &mut [Timing],
    children: &[usize],
    parent_start: Instant,
    parent_end: Instant,
) {
    let mut free_from = parent_start;
    for &child in children {
        let timing = &mut timings[child];
        if timing.start < free_from {
            timing.start = free_from.min(parent_end);
            let least_end = (timing.start + least_length(block, child)).min(parent_end);
            if timing.end <= least_end {
                (timing.end, free_from) = (least_end, least_end + GAP);
            }
        }
    }
}
