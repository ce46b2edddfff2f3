//! A follower of the model's log that looks, reads, delivers, saves and crashes at random.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use super::world::Disk;
use crate::model::{Finding, Instant, Trace};
use crate::tail::follow::chain::{Chain, FileNotice, SavedFile, Start, Unreadable};
use crate::tail::live::{END_WAIT, Live, LogNotes, ReadEvent};

const LOG: &str = "log";

/// Every distinct encoding of each block, by its number.
pub type Blocks = BTreeMap<usize, Vec<Vec<u8>>>;

pub fn add(blocks: &mut Blocks, trace: &Trace) {
    let spans =
        trace.span_data().into_iter().map(opentelemetry_proto::tonic::trace::v1::Span::from);
    let bytes: Vec<u8> = spans.flat_map(|span| prost::Message::encode_to_vec(&span)).collect();
    let number = trace.field("n").and_then(|n| n.parse().ok()).unwrap_or(usize::MAX);
    let copies = blocks.entry(number).or_default();
    if !copies.contains(&bytes) {
        copies.push(bytes);
    }
}

struct Batch {
    ticket: u64,
    traces: Vec<Trace>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Refused,
    AcknowledgementLost,
    Acknowledged,
}

#[derive(Clone, Default)]
struct Checkpoint {
    files: Vec<SavedFile>,
    unreadable: Unreadable,
    notes: LogNotes,
}

fn live(notes: LogNotes) -> Live {
    Live::new(
        crate::parse::Demand::Notable,
        None,
        1,
        [(LOG.into(), notes)].into(),
        Default::default(),
    )
}

pub struct Run {
    pub disk: Disk,
    rng: Rng,
    /// How many files may stay open.
    allowance: usize,
    now: Duration,
    pub chain: Chain<Disk>,
    live: Live,
    saved: Checkpoint,
    next_ticket: u64,
    in_flight: Vec<Batch>,
    pub received: Blocks,
    pub gaps: usize,
}

impl Run {
    pub fn new(seed: u64, disk: Disk, allowance: usize, start: Start) -> Self {
        let now = Duration::ZERO;
        let mut chain = Chain::new(disk.clone(), Vec::new(), start, now);
        chain.allow(allowance, now);
        Self {
            disk,
            rng: Rng::with_seed(!seed),
            allowance,
            now,
            chain,
            live: live(LogNotes::default()),
            saved: Checkpoint::default(),
            next_ticket: 0,
            in_flight: Vec::new(),
            received: Blocks::new(),
            gaps: 0,
        }
    }

    /// Until its first save, a run cannot know what it misses.
    pub fn until_first_save(&mut self) {
        while self.saved.files.is_empty() {
            self.disk.world.borrow_mut().act();
            self.look();
            self.save();
        }
    }

    /// Goes on until all is written, and then in peace until all that can be is delivered.
    pub fn play(&mut self) {
        while !self.disk.world.borrow().is_done() {
            // The writer never keeps a block waiting for as long as `END_WAIT`.
            self.now += Duration::from_millis(5);
            self.step();
        }
        self.settle();
    }

    fn step(&mut self) {
        match self.rng.u8(0..22) {
            0..=9 => self.disk.world.borrow_mut().act(),
            10..=12 => self.look(),
            13..=16 if self.in_flight.len() < 4 => {
                let chunks = self.rng.usize(0..8);
                self.read(chunks);
            }
            17..=19 => {
                let fates = [Fate::Refused, Fate::AcknowledgementLost];
                let fate = fates.get(self.rng.usize(0..4)).copied();
                self.deliver(fate.unwrap_or(Fate::Acknowledged));
            }
            20 => self.save(),
            21 if self.rng.u8(0..3) == 0 => {
                self.restart();
                for _ in 0..self.rng.u8(0..30) {
                    self.disk.world.borrow_mut().act();
                }
            }
            _ => {}
        }
    }

    pub fn settle(&mut self) {
        for _ in 0..60 {
            self.now += Duration::from(END_WAIT / 20);
            self.look();
            self.read(usize::MAX);
            while !self.in_flight.is_empty() {
                self.deliver(Fate::Acknowledged);
            }
        }
    }

    pub fn look(&mut self) {
        let mut notices = Vec::new();
        self.confirm();
        self.chain.refresh(self.now, &mut notices).unwrap();
        self.live.look(Instant::default() + self.now.into(), [(LOG, Some(self.chain.unread()))]);
        self.gaps +=
            notices.iter().filter(|notice| matches!(notice, FileNotice::Gap { .. })).count();
        assert!(self.disk.open_files() <= self.allowance + 1, "too many files are open");
    }

    fn read(&mut self, chunks: usize) {
        let mut buffer = Vec::new();
        for _ in 0..chunks {
            let Some(log) = self.live.log_mut(LOG) else { break };
            let reading = self.chain.read(&mut buffer, self.rng.usize(1..600), self.now).unwrap();
            log.keep_lanes(|lane| self.chain.has_lane(lane));
            log.take(reading.clone(), &buffer);
            if matches!(reading, ReadEvent::CaughtUp | ReadEvent::Blocked) {
                break;
            }
        }
        self.next_ticket += 1;
        let mut traces = Vec::new();
        for finding in self.live.findings(self.next_ticket) {
            if let Finding::Trace(trace) = finding {
                traces.push(trace);
            }
        }
        if !traces.is_empty() {
            self.in_flight.push(Batch { ticket: self.next_ticket, traces });
        }
    }

    /// Batches arrive in any order.
    fn deliver(&mut self, fate: Fate) {
        if self.in_flight.is_empty() || fate == Fate::Refused {
            return;
        }
        let index = self.rng.usize(..self.in_flight.len());
        for trace in &self.in_flight[index].traces {
            add(&mut self.received, trace);
        }
        if fate == Fate::Acknowledged {
            self.live.acknowledge(self.in_flight.remove(index).ticket);
        }
    }

    fn confirm(&mut self) {
        for (_, lane, offset) in self.live.positions() {
            self.chain.confirm(lane, offset);
        }
    }

    pub fn save(&mut self) {
        self.confirm();
        let Some(log) = self.live.log(LOG) else { return };
        let unreadable = self.chain.unreadable().clone();
        self.saved = Checkpoint { files: self.chain.checkpoint(), unreadable, notes: log.notes() };
    }

    /// As after a crash: only what was saved is left.
    pub fn restart(&mut self) {
        let Checkpoint { files, unreadable, notes } = self.saved.clone();
        let unreadable = serde_json::from_slice(&serde_json::to_vec(&unreadable).unwrap()).unwrap();
        self.chain = Chain::new(self.disk.clone(), files, Start::Beginning, self.now)
            .with_unreadable(unreadable);
        self.chain.allow(self.allowance, self.now);
        self.live = live(notes);
        self.in_flight.clear();
    }
}
