//! A follower of logs in memory, with a wall clock, a receiver and a saved state of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;

use super::super::{Lane, Live, LogNotes, ReadEvent};
use crate::correlate::{Correlator, EtcdState, SETTLE};
use crate::inventory::clock::Probe;
use crate::inventory::{Inventory, Survey};
use crate::model::{Duration, Finding, Instant, Log, Observation, SECOND, Trace, UtcOffset};
use crate::parse::{Decoder, Demand};

pub const POLL: Duration = Duration::millis(200);
/// After the logs' times, and near enough to them for a klog header's year.
const EPOCH: Instant = Instant::from_unix_nanos(1_799_000_000_000_000_000);

pub type Traces = BTreeSet<Outline>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outline {
    /// For whoever reads a failure.
    pub words: String,
    /// They change with anything that a span says.
    pub span_ids: Vec<u64>,
}

fn outline(trace: &Trace) -> Outline {
    let mut span_ids: Vec<u64> = trace.spans.iter().map(|span| span.id).collect();
    span_ids.sort_unstable();
    let ends =
        trace.evidence.iter().map(|seen| seen.interval.end.at(UtcOffset::UTC).format("%T%.3f"));
    let ends = ends.collect::<BTreeSet<_>>();
    Outline {
        words: format!(
            "{} {} {} {ends:?}",
            trace.interval().start,
            trace.name(),
            trace.evidence.len()
        ),
        span_ids,
    }
}

fn traces(findings: impl IntoIterator<Item = Finding>) -> Traces {
    let of =
        |finding| if let Finding::Trace(trace) = finding { Some(outline(&trace)) } else { None };
    findings.into_iter().filter_map(of).collect()
}

/// Each log's observations, with their zones found as `replay` finds them.
pub fn observations<'a>(
    logs: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> Vec<Vec<Observation>> {
    let (mut survey, mut all) = (Survey::default(), Vec::new());
    for (name, text) in logs {
        let mut decoder = Decoder::new(Log::named(name), Demand::Notable, None, EPOCH);
        decoder.feed(text, None);
        decoder.finish();
        let mut ready = decoder.drain(u64::MAX);
        ready.sort_by_key(|seen| seen.position.offset);
        let placed = ready.into_iter().map(|seen| (survey.note(&seen, Probe::of(&seen)), seen));
        all.push(Vec::from_iter(placed));
    }
    let probes = |id| all.iter().flatten().filter(move |it| it.0 == id).map(|it| Probe::of(&it.1));
    let (_, placements) = Inventory::take(&survey.finish(), None, probes);
    let corrected = |log: Vec<(usize, Observation)>| {
        let mut log = Vec::from_iter(log.into_iter().map(|(id, mut seen)| {
            (seen.interval, seen.clock) = placements[id].correct(seen.interval);
            seen
        }));
        log.sort_by_key(|seen| seen.interval.end);
        log
    };
    all.into_iter().map(corrected).collect()
}

/// What one run over whole logs gives.
pub fn batch<'a>(logs: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Traces {
    let mut all = observations(logs).concat();
    all.sort_by_key(|seen| seen.interval.end);
    let mut correlator = Correlator::default();
    for seen in all {
        correlator.push(seen);
    }
    correlator.finish();
    traces(correlator.findings())
}

#[derive(Default)]
struct File {
    text: Vec<u8>,
    /// Where this run began to read.
    base: usize,
    read: usize,
    /// Its length at the last look.
    seen: usize,
    is_waiting: bool,
    saved_position: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Up,
    /// It stores what it is sent, but its answers are lost.
    Mute,
    Down,
}

pub struct Rig {
    pub random: Rng,
    pub now: Instant,
    pub live: Live,
    files: BTreeMap<String, File>,
    /// As JSON.
    saved: String,
    next_ticket: u64,
    in_flight: Vec<(u64, Traces)>,
    pub receiver: Receiver,
    pub received: Traces,
    pub repeats: usize,
    /// The most text that was read and not delivered.
    pub most_ahead: usize,
}

impl Rig {
    pub fn new<'a>(seed: u64, names: impl IntoIterator<Item = &'a str>) -> Self {
        let files: BTreeMap<_, _> =
            names.into_iter().map(|name| (name.into(), File::default())).collect();
        let mut rig = Self {
            random: Rng::with_seed(seed),
            now: EPOCH,
            live: Live::new(
                Demand::Notable,
                None,
                files.len(),
                BTreeMap::new(),
                EtcdState::default(),
            ),
            files,
            saved: String::new(),
            next_ticket: 0,
            in_flight: Vec::new(),
            receiver: Receiver::Up,
            received: Traces::new(),
            repeats: 0,
            most_ahead: 0,
        };
        rig.save();
        rig
    }

    pub fn write(&mut self, name: &str, text: impl AsRef<[u8]>) {
        self.files.get_mut(name).unwrap().text.extend(text.as_ref());
    }

    /// Waits until the next look is due.
    pub fn pause(&mut self) {
        self.now = self.now + if self.live.is_settling() { SETTLE } else { POLL };
    }

    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.poll(usize::MAX);
            self.pause();
        }
    }

    /// Until even a part with no request has been given up on.
    pub fn settle(&mut self) {
        self.receiver = Receiver::Up;
        self.run_for(SECOND * 70);
        self.save();
        assert!(self.files.values().all(|file| file.saved_position == file.text.len()));
    }

    /// Looks, and then takes up to `turns` turns at reading and sending.
    pub fn poll(&mut self, turns: usize) {
        for file in self.files.values_mut() {
            file.seen = file.text.len();
            file.is_waiting = true;
        }
        let unread = |file: &File| Some((file.seen - file.read) as u64);
        self.live.look(self.now, self.files.iter().map(|(name, file)| (&**name, unread(file))));
        for _ in 0..turns {
            self.deliver();
            if self.in_flight.len() >= 4 {
                break;
            }
            let sent = traces(self.live.findings(self.next_ticket));
            if !sent.is_empty() {
                self.in_flight.push((self.next_ticket, sent));
                self.next_ticket += 1;
            } else if !self.read() && (self.in_flight.is_empty() || self.receiver != Receiver::Up) {
                break;
            }
        }
    }

    fn read(&mut self) -> bool {
        let wanted =
            self.files.iter_mut().filter(|(name, it)| it.is_waiting && self.live.wants(name));
        let Some((name, file)) = self.random.choice(wanted.collect::<Vec<_>>()) else {
            return false;
        };
        let text = &file.text[file.read..file.seen.min(file.read + self.random.usize(1..1 << 16))];
        file.read += text.len();
        file.is_waiting = !text.is_empty();
        let reading = if text.is_empty() {
            ReadEvent::CaughtUp
        } else {
            let log =
                Log { name: name.clone(), family: name.clone(), continues: true, ..Log::default() };
            ReadEvent::Text { lane: Lane::default(), file: Arc::new(log) }
        };
        self.live.log_mut(name).unwrap().take(reading, text);
        let ahead = self.live.positions().map(|(name, _, offset)| {
            self.files[name].read - self.files[name].base - offset as usize
        });
        self.most_ahead = self.most_ahead.max(ahead.sum());
        true
    }

    /// Answers come in any order.
    fn deliver(&mut self) {
        if self.in_flight.is_empty() || self.receiver == Receiver::Down {
            return;
        }
        let place = self.random.usize(..self.in_flight.len());
        for trace in &self.in_flight[place].1 {
            self.repeats += usize::from(!self.received.insert(trace.clone()));
        }
        if self.receiver == Receiver::Up {
            self.live.acknowledge(self.in_flight.remove(place).0);
        }
    }

    pub fn finish_sending(&mut self) {
        while !self.in_flight.is_empty() {
            self.deliver();
        }
    }

    pub fn save(&mut self) {
        for (name, _, offset) in self.live.positions() {
            let file = self.files.get_mut(name).unwrap();
            file.saved_position = file.base + offset as usize;
        }
        let notes = self.files.keys().filter_map(|name| Some((name, self.live.log(name)?.notes())));
        let notes: BTreeMap<_, _> = notes.collect();
        if !notes.is_empty() || self.saved.is_empty() {
            self.saved = serde_json::to_string(&(notes, self.live.memory())).unwrap();
        }
    }

    /// Only what was saved is left.
    pub fn kill(&mut self) {
        let (notes, memory): (BTreeMap<String, LogNotes>, EtcdState) =
            serde_json::from_str(&self.saved).unwrap();
        self.live = Live::new(Demand::Notable, None, self.files.len(), notes, memory);
        self.in_flight.clear();
        for file in self.files.values_mut() {
            (file.base, file.read) = (file.saved_position, file.saved_position);
        }
    }
}
