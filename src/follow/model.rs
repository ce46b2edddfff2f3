//! Random scripts of write, rotate, compress, truncate, refuse and crash over numbered blocks,
//! against a file system in memory. The writer also acts between any two of the reader's calls.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;

use super::chain::{Chain, Notice, Reading, SavedFile};
use super::files::{Content, Family, Listed, Stamp};
use super::stream::{END_WAIT, Stream};
use crate::trace::Trace;

const BLOCKS: usize = 60;

struct Inode {
    number: u64,
    bytes: Vec<u8>,
    version: u128,
    is_compressed: bool,
}

type Shared<T> = Rc<RefCell<T>>;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Rename,
    CopyTruncate,
    /// As `CopyTruncate`, with a writer that keeps its offset.
    CopyTruncateSparse,
}

struct World {
    rng: Rng,
    style: Style,
    may_delete: bool,
    unwritten: VecDeque<u8>,
    /// Oldest first.
    rotated: Vec<(String, Shared<Inode>)>,
    live: Shared<Inode>,
    /// It moves to the live file some time after a rename.
    writer: Shared<Inode>,
    written_since_rotation: usize,
    is_copy_made: bool,
    inodes: Vec<Shared<Inode>>,
    clock: u128,
    deletions: usize,
}

impl World {
    fn new(seed: u64, log: &[u8]) -> Self {
        let live = Rc::new(RefCell::new(Inode {
            number: 0,
            bytes: Vec::new(),
            version: 0,
            is_compressed: false,
        }));
        Self {
            rng: Rng::with_seed(seed),
            style: [Style::Rename, Style::CopyTruncate, Style::Rename, Style::CopyTruncateSparse]
                [seed as usize % 4],
            may_delete: false,
            unwritten: log.iter().copied().collect(),
            rotated: Vec::new(),
            writer: live.clone(),
            inodes: vec![live.clone()],
            live,
            written_since_rotation: 0,
            is_copy_made: false,
            clock: 0,
            deletions: 0,
        }
    }

    /// Reuses the lowest number that nobody holds, as ext4 does.
    fn create(&mut self, bytes: Vec<u8>, is_compressed: bool) -> Shared<Inode> {
        self.inodes.retain(|inode| Rc::strong_count(inode) > 1);
        let number = (0..)
            .find(|&number| self.inodes.iter().all(|inode| inode.borrow().number != number))
            .unwrap();
        self.inodes
            .push_mut(Rc::new(RefCell::new(Inode {
                number,
                bytes,
                version: self.clock,
                is_compressed,
            })))
            .clone()
    }

    fn act(&mut self) {
        self.clock += 1;
        let name = format!("log.{}", self.clock);
        match self.rng.u8(0..10) {
            _ if self.is_copy_made => {
                let mut live = self.live.borrow_mut();
                let kept =
                    if self.style == Style::CopyTruncateSparse { live.bytes.len() } else { 0 };
                (live.bytes, live.version, self.is_copy_made) = (vec![0; kept], self.clock, false);
            }
            0..=4 => {
                // A file's first few bytes do not tell it from another, and no logger writes so few.
                let least = if self.written_since_rotation == 0 { 40 } else { 1 };
                let length = self.rng.usize(least..400).min(self.unwritten.len());
                let mut file = self.writer.borrow_mut();
                file.bytes.extend(self.unwritten.drain(..length));
                file.version = self.clock;
                self.written_since_rotation +=
                    if Rc::ptr_eq(&self.writer, &self.live) { length } else { 0 };
            }
            5 | 6 => self.writer = self.live.clone(),
            // Files as short as this can be alike by chance, and no rotation makes them.
            7 if self.written_since_rotation < 128 => {}
            7 => {
                let bytes = if self.style == Style::Rename {
                    Vec::new()
                } else {
                    self.live.borrow().bytes.clone()
                };
                let mut file = self.create(bytes, false);
                if self.style == Style::Rename {
                    std::mem::swap(&mut file, &mut self.live);
                }
                self.rotated.push((name, file));
                (self.written_since_rotation, self.is_copy_made) = (0, self.style != Style::Rename);
            }
            8 => {
                let is_due = |(_, file): &(_, Shared<Inode>)| {
                    !file.borrow().is_compressed && !Rc::ptr_eq(file, &self.writer)
                };
                if let Some(index) = self.rotated.iter().position(is_due) {
                    let bytes = self.rotated[index].1.borrow().bytes.clone();
                    self.rotated[index] = (format!("{name}.gz"), self.create(bytes, true));
                }
            }
            _ if self.may_delete && self.rotated.len() > 2 => {
                self.rotated.remove(0);
                self.deletions += 1;
            }
            _ => {}
        }
    }

    fn files(&self) -> impl Iterator<Item = (&str, &Shared<Inode>)> {
        self.rotated.iter().map(|(name, file)| (&**name, file)).chain([("log", &self.live)])
    }
}

#[derive(Clone)]
struct Disk(Shared<World>);

impl Disk {
    fn race(&self) {
        let mut world = self.0.borrow_mut();
        if world.rng.u8(0..40) == 0 {
            (0..3).for_each(|_| world.act());
        }
    }
}

struct Handle(Shared<Inode>, Disk);

impl Content for Handle {
    fn read_at(&mut self, offset: u64, mut buffer: &mut [u8]) -> io::Result<usize> {
        self.1.race();
        io::Write::write(
            &mut buffer,
            self.0.borrow().bytes.get(offset as usize..).unwrap_or_default(),
        )
    }

    fn length(&mut self) -> io::Result<u64> {
        self.1.race();
        Ok(self.0.borrow().bytes.len() as u64)
    }

    fn is_compressed(&self) -> bool {
        self.0.borrow().is_compressed
    }

    fn stops_early(&self) -> bool {
        false
    }
}

impl Family for Disk {
    type File = Handle;

    fn list(&mut self) -> io::Result<Vec<Listed>> {
        self.race();
        let listed = |(name, file): (&str, &Shared<Inode>)| {
            let file = file.borrow();
            let stamp = Stamp {
                id: (0, file.number),
                size: file.bytes.len() as u64,
                modified: file.version,
            };
            Listed { name: name.into(), stamp, is_live: name == "log" }
        };
        Ok(self.0.borrow().files().map(listed).collect())
    }

    fn open(&mut self, listed: &Listed) -> io::Result<Handle> {
        self.race();
        let world = self.0.borrow();
        let found = world
            .files()
            .find(|(name, file)| *name == listed.name && file.borrow().number == listed.stamp.id.1);
        Ok(Handle(found.ok_or(io::ErrorKind::NotFound)?.1.clone(), self.clone()))
    }
}

fn numbered_log() -> Vec<u8> {
    let block = |n: usize| {
        format!(
            "I0102 10:{n:02}:01.000000       1 trace.go:236] Trace[{id}]: \"Get\" n:{n} (02-Jan-2026 10:{n:02}:00.000) (total time: 900ms):\n\
             Trace[{id}]: ---\"Step {n}\" 900ms (10:{n:02}:00.900)\nTrace[{id}]: [900.{n}1ms] [900.{n}1ms] END\n",
            id = 7919 * (n + 1000),
        )
    };
    (0..BLOCKS).map(block).collect::<String>().into_bytes()
}

fn encoded(trace: &Trace) -> Vec<u8> {
    let spans =
        trace.span_data().into_iter().map(opentelemetry_proto::tonic::trace::v1::Span::from);
    spans.flat_map(|span| prost::Message::encode_to_vec(&span)).collect()
}

#[derive(Default)]
struct Outcome {
    /// Every distinct encoding of each block that the receiver took.
    received: BTreeMap<usize, Vec<Vec<u8>>>,
    gaps: usize,
    deletions: usize,
}

fn run(seed: u64, may_delete: bool) -> Outcome {
    let disk = Disk(Rc::new(RefCell::new(World::new(seed, &numbered_log()))));
    let (mut rng, mut now, mut outcome) =
        (Rng::with_seed(!seed), Duration::ZERO, Outcome::default());
    let start = |saved: &Vec<SavedFile>, now| {
        (Chain::new(disk.clone(), saved.clone(), now), Stream::new("log", None))
    };
    let mut saved = Vec::new();
    let (mut chain, mut stream) = start(&saved, now);
    let (mut in_flight, mut buffer): (Vec<(u64, Vec<Trace>)>, _) = Default::default();
    let mut calm_steps = 0;
    for ticket in 0.. {
        let is_calm = disk.0.borrow().unwritten.is_empty();
        calm_steps += usize::from(is_calm);
        if calm_steps > 400 {
            break;
        }
        // The writer never keeps a block waiting for as long as that.
        now += if is_calm { END_WAIT / 20 } else { Duration::from_millis(5) };
        match if is_calm { [10, 13, 17][calm_steps % 3] } else { rng.u8(0..22) } {
            0..=9 => disk.0.borrow_mut().act(),
            10..=12 => {
                let mut notices = Vec::new();
                chain.refresh(now, &mut notices).unwrap();
                outcome.gaps +=
                    notices.iter().filter(|notice| matches!(notice, Notice::Gap { .. })).count();
                // Until its first save, a run cannot know what it misses.
                if saved.is_empty() {
                    saved = chain.checkpoint(stream.position());
                    disk.0.borrow_mut().may_delete = may_delete && !saved.is_empty();
                }
            }
            13..=16 if in_flight.len() < 4 => {
                let mut reading = Reading::Text;
                while matches!(reading, Reading::Text | Reading::Break)
                    && (is_calm || rng.u8(0..4) > 0)
                {
                    reading = chain.read(&mut buffer, rng.usize(1..600)).unwrap();
                    stream.handle(&reading, &buffer, now);
                }
                in_flight.extend(
                    Some((ticket, stream.take(ticket))).filter(|(_, traces)| !traces.is_empty()),
                );
            }
            17..=19 if !in_flight.is_empty() => {
                // Batches arrive in any order, are refused, and lose their acknowledgements.
                let index = rng.usize(..in_flight.len());
                let fate = if is_calm { 2 } else { rng.u8(0..4) };
                for trace in in_flight[index].1.iter().filter(|_| fate > 0) {
                    let copies = outcome
                        .received
                        .entry(
                            trace
                                .field("n")
                                .map_or(usize::MAX, |n| n.parse().unwrap_or(usize::MAX)),
                        )
                        .or_default();
                    let bytes = encoded(trace);
                    copies.extend((!copies.contains(&bytes)).then_some(bytes));
                }
                if fate > 1 {
                    stream.acknowledge(in_flight.remove(index).0);
                }
            }
            20 if !saved.is_empty() => saved = chain.checkpoint(stream.position()),
            21 if rng.u8(0..3) == 0 && !saved.is_empty() => {
                (chain, stream) = start(&saved, now);
                in_flight.clear();
                (0..rng.u8(0..30)).for_each(|_| disk.0.borrow_mut().act());
            }
            _ => {}
        }
    }
    assert_eq!((chain.unread(), stream.undelivered_bytes()), (0, 0), "seed {seed}: not caught up");
    outcome.deletions = disk.0.borrow().deletions;
    outcome
}

fn expected() -> BTreeMap<usize, Vec<Vec<u8>>> {
    let mut parser = crate::Parser::new("log", None);
    let traces = [parser.feed(&numbered_log()), parser.finish()].concat();
    assert_eq!(traces.len(), BLOCKS);
    traces.iter().map(|trace| vec![encoded(trace)]).enumerate().collect()
}

#[test]
fn every_block_on_disk_arrives_and_repeats_are_identical() {
    let expected = expected();
    for seed in 0..400 {
        let outcome = run(seed, false);
        let wrong: Vec<_> =
            (0..BLOCKS).filter(|n| outcome.received.get(n) != expected.get(n)).collect();
        assert!(
            outcome.received == expected && outcome.gaps == 0,
            "seed {seed}: blocks {wrong:?}, {} gaps",
            outcome.gaps
        );
    }
}

#[test]
fn a_block_is_lost_only_with_a_gap_reported() {
    let expected = expected();
    let (mut with_loss, mut spared) = (0, 0);
    for seed in 0..400 {
        let outcome = run(seed, true);
        let is_whole = |(n, bytes): (&usize, &Vec<Vec<u8>>)| {
            outcome.received.get(n).is_some_and(|copies| copies.contains(&bytes[0]))
        };
        let has_loss = !expected.iter().all(is_whole);
        assert!(!has_loss || outcome.gaps > 0, "seed {seed}: a loss went unreported");
        with_loss += usize::from(has_loss);
        spared += usize::from(!has_loss && outcome.deletions > 0);
    }
    assert!(
        with_loss > 0 && spared > 0,
        "the scripts must reach both cases: {with_loss} and {spared}"
    );
}

#[test]
fn a_block_is_sent_as_cut_only_after_the_wait_with_nothing_left_to_read() {
    let (log, mut stream) = (numbered_log(), Stream::new("log", None));
    let after = |stream: &mut Stream, reading, text, waits: u32| {
        stream.handle(&reading, text, END_WAIT * waits);
        stream.take(0).len()
    };
    // Half a header is of no use, however long it waits.
    assert_eq!(after(&mut stream, Reading::Text, &log[..70], 0), 0);
    (0..3).for_each(|waits| assert_eq!(after(&mut stream, Reading::CaughtUp, &[], waits), 0));
    assert_eq!(after(&mut stream, Reading::Text, &log[70..150], 3), 0);
    assert_eq!(after(&mut stream, Reading::Blocked, &[], 9), 0);
    assert_eq!(after(&mut stream, Reading::CaughtUp, &[], 9), 0);
    assert_eq!(after(&mut stream, Reading::CaughtUp, &[], 10), 1);
}
