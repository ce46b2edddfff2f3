//! Random scripts of write, rotate, compress, truncate, refuse and crash over numbered blocks,
//! against a file system in memory. The writer also acts between any two of the reader's calls.
//!
//! The seeds take in every style of rotation, an `olddir` or none, and descriptors from plenty to none.

mod run;
mod world;

use std::ops::Range;

use super::chain::Start;
use run::{Blocks, Run};
use world::{Disk, Style, Trouble, World};

const BLOCKS: Range<usize> = 0..60;
/// The blocks of a second writer.
const BLOCKS_BESIDE: Range<usize> = 60..80;
const SEEDS: Range<u64> = 0..240;

fn block(n: usize) -> String {
    let (minute, id) = (format!("{}:{:02}", 10 + n / 60, n % 60), 7919 * (n + 1000));
    format!(
        "I0102 {minute}:01.000000       1 trace.go:236] Trace[{id}]: \"Get\" n:{n} (02-Jan-2026 {minute}:00.000) (total time: 900ms):\n\
         Trace[{id}]: ---\"Step {n}\" 900ms ({minute}:00.900)\nTrace[{id}]: [900.{n}1ms] [900.{n}1ms] END\n",
    )
}

fn text(numbers: Range<usize>) -> Vec<u8> {
    numbers.map(block).collect::<String>().into_bytes()
}

/// Where a block lies in the log.
fn place_of(n: usize) -> Range<usize> {
    text(0..n).len()..text(0..n + 1).len()
}

fn expected(numbers: Range<usize>) -> Blocks {
    let (mut parser, mut blocks) = (crate::Parser::new("log", None), Blocks::new());
    for trace in [parser.feed(&text(numbers.clone())), parser.finish()].concat() {
        run::add(&mut blocks, &trace);
    }
    assert!(blocks.keys().copied().eq(numbers));
    blocks
}

/// The blocks that never arrived whole.
fn missing(run: &Run, expected: &Blocks) -> Vec<usize> {
    let is_whole =
        |n: &usize| run.received.get(n).is_some_and(|copies| copies.contains(&expected[n][0]));
    expected.keys().copied().filter(|n| !is_whole(n)).collect()
}

fn style(seed: u64) -> Style {
    [Style::Rename, Style::CopyTruncate, Style::Rename, Style::CopyTruncateSparse]
        [seed as usize % 4]
}

fn allowance(seed: u64) -> usize {
    [256, 256, 2, 1, 0][seed as usize % 5]
}

fn world(seed: u64, style: Style, beside: Range<usize>) -> World {
    let mut world = World::new(seed, style, &text(BLOCKS), &text(beside));
    world.hides_rotations = seed.is_multiple_of(3);
    world
}

fn played(seed: u64, world: World, trouble: Trouble) -> Run {
    let mut run = Run::new(seed, Disk::new(world), allowance(seed), Start::Beginning);
    run.until_first_save();
    run.disk.world.borrow_mut().trouble = trouble;
    run.play();
    run
}

#[test]
fn every_block_on_disk_arrives_and_repeats_are_identical() {
    let expected = expected(BLOCKS);
    for seed in SEEDS {
        let run = played(seed, world(seed, style(seed), 0..0), Trouble::None);
        assert_eq!((missing(&run, &expected), run.gaps), (vec![], 0), "seed {seed}");
        assert!(run.received == expected, "seed {seed}: a repeat differs");
        assert_eq!(run.chain.bytes_behind(), 0, "seed {seed}");
    }
}

#[test]
fn a_block_is_lost_only_with_a_gap_reported() {
    let expected = expected(BLOCKS);
    let (mut with_loss, mut spared) = (0, 0);
    for seed in SEEDS {
        let run = played(seed, world(seed, style(seed), 0..0), Trouble::Deletions);
        let has_loss = !missing(&run, &expected).is_empty();
        assert!(!has_loss || run.gaps > 0, "seed {seed}: a loss went unreported");
        assert_eq!(run.chain.bytes_behind(), 0, "seed {seed}");
        with_loss += usize::from(has_loss);
        spared += usize::from(!has_loss && run.disk.world.borrow().deletions > 0);
    }
    assert!(with_loss > 0 && spared > 0, "both cases must be reached: {with_loss} and {spared}");
}

#[test]
fn files_that_were_seen_out_are_no_gap_at_the_next_start() {
    // With no descriptor to hold it by, nothing shows whether a file grew before it went.
    for seed in SEEDS.take(60).filter(|&seed| allowance(seed) > 0) {
        let mut run = played(seed, world(seed, style(seed), 0..0), Trouble::None);
        run.disk.world.borrow_mut().races = false;
        run.settle();
        run.disk.world.borrow_mut().delete_all();
        run.look();
        run.save();
        run.restart();
        run.settle();
        assert!(run.gaps == 0 && run.chain.is_gone(), "seed {seed}");
    }
}

#[test]
fn an_unreadable_file_holds_up_no_other_and_is_one_gap_when_it_goes() {
    let expected = expected(BLOCKS);
    let places: Vec<_> = BLOCKS.map(place_of).collect();
    let mut lost_in_all = 0;
    for seed in SEEDS.take(120).filter(|&seed| allowance(seed) > 0) {
        let mut run = played(seed, world(seed, Style::Rename, 0..0), Trouble::UnreadableFiles);
        run.disk.world.borrow_mut().races = false;
        run.settle();
        let unreadable = run.disk.world.borrow().unreadable.clone();
        for n in missing(&run, &expected) {
            let overlaps =
                |part: &Range<usize>| part.start < places[n].end && places[n].start < part.end;
            assert!(unreadable.iter().any(overlaps), "seed {seed}: block {n} was readable");
        }
        let bytes: usize = unreadable.iter().map(Range::len).sum();
        assert_eq!((run.gaps, run.chain.bytes_behind()), (0, bytes as u64), "seed {seed}");

        run.save();
        let lost = run.disk.world.borrow_mut().delete_all();
        if seed.is_multiple_of(2) {
            run.restart();
            run.settle();
            // The last readable file may have grown before it went, which is one gap more.
            assert!((lost..=lost + 1).contains(&run.gaps), "seed {seed}");
            continue;
        }
        run.settle();
        assert_eq!((run.gaps, run.chain.bytes_behind()), (lost, 0), "seed {seed}");
        lost_in_all += lost;
    }
    assert!(lost_in_all > 0);
}

#[test]
fn two_files_that_are_written_side_by_side_lose_no_block() {
    let expected = expected(BLOCKS.start..BLOCKS_BESIDE.end);
    for seed in SEEDS {
        let run = played(seed, world(seed, style(seed), BLOCKS_BESIDE), Trouble::None);
        assert_eq!((missing(&run, &expected), run.gaps), (vec![], 0), "seed {seed}");
        assert_eq!(run.chain.bytes_behind(), 0, "seed {seed}");
    }
}

#[test]
fn starting_at_the_end_skips_just_what_was_there() {
    let places: Vec<_> = BLOCKS.map(place_of).collect();
    for seed in SEEDS.take(120) {
        let mut world = world(seed, style(seed), 0..0);
        while world.written < places[BLOCKS.end / 2].start {
            world.act();
        }
        let first = places.iter().position(|place| place.start >= world.written).unwrap();
        (world.races, world.hides_rotations) = (false, false);
        let mut run = Run::new(seed, Disk::new(world), allowance(seed), Start::End);
        run.look();
        run.save();
        run.disk.world.borrow_mut().races = true;
        run.play();
        let missing = missing(&run, &expected(first..BLOCKS.end));
        assert_eq!((missing, run.gaps), (vec![], 0), "seed {seed}");
        // The block before may have been begun and not finished.
        assert_eq!(run.received.range(..first - 1).count(), 0, "seed {seed}");
    }
}
