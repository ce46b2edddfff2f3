//! One live log: its bytes to queued observations, and how far those are delivered.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::content::LogFacts;
use super::lane::{Lane, LaneState, Length};
use super::ledger::{LedgerKey, Print, Standing};
use super::queue::{self, Queue, Queued};
use crate::correlate;
use crate::inventory::CallCounts;
use crate::inventory::clock::{LiveClock, LiveMatcher, LiveProbe, Probe, ZoneSighting};
use crate::model::{Duration, Instant, Log, Observation, Service, Zone, ZoneBasis};
use crate::parse::envelope::log_at;
use crate::parse::{Damage, DamageKind, Dating, Decoder, Demand};

/// How long a log that cannot be read holds up the others.
const PATIENCE: Duration = Duration::seconds(5);
const MOST_MEMBERS: usize = 16;

/// What comes next from a log.
#[derive(Clone, Debug)]
pub enum ReadEvent {
    /// More text, or none but there is more to come.
    Text { lane: Lane, file: Arc<Log> },
    /// Text is missing here: what follows does not continue what came before.
    Break { lane: Lane },
    /// Everything written so far has been read.
    CaughtUp,
    /// There is more, but it cannot be read just now.
    Blocked,
}

/// What a restart must know of a log, besides its position.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogNotes {
    /// The observations after the position that are done with.
    delivered: BTreeSet<Print>,
    /// As of the position.
    dating: Dating,
    content: LogFacts,
    clock: LiveClock,
}

/// How far a log is read beyond the first observation in its queue.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Lookahead {
    /// For lines that are out of order.
    #[default]
    Seconds,
    /// For work that lines up two logs whose times are hours apart.
    FullQueue,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ReadState {
    Behind,
    #[default]
    CaughtUp,
    Blocked,
    /// No more will be read.
    Ended,
}

#[derive(Default)]
pub struct LiveLog {
    demand: Demand,
    zone: Option<Zone>,
    /// What its path says, which is known before any line is.
    pub(super) path: Log,
    /// A pod of its pod's name is followed in another namespace too.
    pub(super) has_a_namesake: bool,
    /// Here `delivered` has only what was saved, and has not been met again.
    notes: LogNotes,
    lanes: BTreeMap<Lane, LaneState>,
    now: Instant,
    supply: ReadState,
    blocked_since: Option<Instant>,
    has_been_read_through: bool,
    /// In all lanes together.
    fed: u64,
    /// The looks that saw what is still unread, oldest first.
    growth: VecDeque<Length>,
    pub(super) queue: Queue,
    pub(super) lookahead: Lookahead,
    /// What has been read since the last merge, for finding the clocks.
    pub(super) probes: Vec<LiveProbe>,
    has_doubtful_times: bool,
    /// The members of etcd that have written to it since it was first read to its end.
    pub(super) living_members: BTreeSet<Arc<str>>,
    /// First and last lines, which join nothing.
    pub(super) edges: Vec<Observation>,
    pub(super) damage: Vec<(DamageKind, Damage)>,
}

impl LiveLog {
    pub(super) fn new(name: &str, demand: Demand, zone: Option<Zone>, notes: LogNotes) -> Self {
        Self { path: log_at(name, name), demand, zone, notes, ..Self::default() }
    }

    pub(super) fn look(&mut self, now: Instant, unread: Unread) {
        self.now = now;
        let is_at_its_end = self.has_been_read_through && self.supply == ReadState::CaughtUp;
        let Some(unread) = unread.filter(|&bytes| bytes > 0 || !is_at_its_end) else { return };
        self.supply = ReadState::Behind;
        self.growth.push_back(Length { seen: now, bytes: self.fed.saturating_add(unread) });
        // All that has waited long enough is alike.
        while self.growth.get(1).is_some_and(|next| now - next.seen >= GRACE) {
            self.growth.pop_front();
        }
    }

    /// `text` goes with [`ReadEvent::Text`].
    pub fn take(&mut self, reading: ReadEvent, text: &[u8]) {
        match reading {
            ReadEvent::Text { lane, file } => self.feed(lane, file, text),
            ReadEvent::Break { lane } => {
                if let Some(decoder) = self.lanes.get_mut(&lane).and_then(|it| it.decoder.as_mut())
                {
                    decoder.finish();
                }
            }
            ReadEvent::CaughtUp => {
                for lane in self.lanes.values_mut() {
                    lane.note_end(self.now);
                }
                self.supply = ReadState::CaughtUp;
                self.blocked_since = None;
                self.has_been_read_through = true;
            }
            ReadEvent::Blocked => {
                self.supply = ReadState::Blocked;
                self.blocked_since.get_or_insert(self.now);
            }
        }
        self.enqueue();
        if self.supply == ReadState::CaughtUp {
            self.growth.clear();
            self.notes.delivered.clear();
        }
    }

    fn feed(&mut self, lane: Lane, file: Arc<Log>, text: &[u8]) {
        self.notes.content.note_path(&file.emitter);
        let lane = self.lanes.entry(lane).or_insert_with(|| {
            let mut decoder = Decoder::new(file.clone(), self.demand.clone(), self.zone, self.now);
            decoder.resume(self.notes.dating);
            LaneState::new(decoder, file.clone())
        });
        lane.feed(file, text);
        self.fed += text.len() as u64;
        self.blocked_since = None;
    }

    fn enqueue(&mut self) {
        while self.growth.pop_front_if(|length| length.bytes < self.fed).is_some() {}
        let written = self.growth.front().map_or(self.now, |length| length.seen);
        for (&lane, state) in &mut self.lanes {
            let Some(decoder) = &mut state.decoder else { continue };
            decoder.release_whole_blocks();
            // The rest of a second that is being counted may be long in coming.
            decoder.lines.flush();
            let mut ready = decoder.drain(u64::MAX);
            queue::put_in_order(&mut ready);
            for mut observation in ready {
                if self.has_a_namesake {
                    Arc::make_mut(&mut observation.origin).name_by_namespace();
                }
                self.notes.content.note(&observation);
                if self.has_been_read_through
                    && observation.origin.emitter.service == Service::Etcd
                    && self.living_members.len() < MOST_MEMBERS
                {
                    self.living_members.insert(observation.origin.server.clone());
                }
                let print = correlate::print(&observation);
                let key = state.ledger.enter(&observation, print);
                if observation.is_an_edge() {
                    state.ledger.settle(key);
                    self.edges.push(observation);
                } else if self.notes.delivered.contains(&print) {
                    state.ledger.settle(key);
                } else {
                    self.probes.extend(LiveProbe::of(&observation));
                    self.notes.clock.apply(&mut observation);
                    self.has_doubtful_times |= is_in_doubt(&observation);
                    self.queue.push(Queued { observation, lane, key, written, read: self.now });
                }
            }
            self.damage.extend(decoder.take_damage());
            state.ledger.close_before(state.position(), &mut self.notes.dating);
        }
    }

    /// A lane ends when it is all delivered, or when it parts and the rest is read again.
    pub fn keep_lanes(&mut self, is_there: impl Fn(Lane) -> bool) {
        self.lanes.retain(|&lane, state| {
            state.decoder.take_if(|_| !is_there(lane));
            state.decoder.is_some() || state.has_undelivered()
        });
    }

    pub(super) fn add_zone_sightings(&mut self, sightings: Vec<ZoneSighting>) {
        let changes = sightings.iter().filter(|it| self.notes.clock.add_zone(it));
        if changes.count() > 0 {
            self.realign();
        }
    }

    /// Takes the first in the queue. By now its request has been read, if it is a call of etcd's.
    pub(super) fn pop(&mut self, matcher: &mut LiveMatcher) -> Option<Queued> {
        let first = self.queue.pop()?;
        if self.notes.clock.add_skew(&first.observation, matcher) {
            self.realign();
        }
        Some(first)
    }

    /// Moves what is queued to the latest offsets.
    fn realign(&mut self) {
        self.has_doubtful_times = false;
        self.queue.change_times(|seen| {
            self.notes.clock.apply(seen);
            self.has_doubtful_times |= is_in_doubt(seen);
        });
    }

    /// As the log now stands.
    pub(super) fn in_utc(&self, probe: &LiveProbe) -> Probe {
        self.notes.clock.in_utc(probe)
    }

    pub(super) fn calls_of(&self, member: &str) -> Option<CallCounts> {
        self.notes.clock.calls.get(member).copied()
    }

    pub(super) fn lacks_a_zone(&self) -> bool {
        self.has_doubtful_times
    }

    pub(super) fn stop_waiting(&mut self) {
        self.supply = ReadState::Ended;
    }

    pub(super) fn settle(&mut self, lane: Lane, key: LedgerKey) {
        if let Some(state) = self.lanes.get_mut(&lane) {
            state.ledger.settle(key);
            state.ledger.close_before(state.position(), &mut self.notes.dating);
        }
    }

    /// The second reading of a lane that has parted is dropped as a repeat. So while the first is
    /// not delivered, no position moves.
    pub(super) fn positions(&self) -> impl Iterator<Item = (Lane, u64)> {
        let is_rereading =
            self.lanes.values().any(|state| state.decoder.is_none() && state.has_undelivered());
        let lanes = self.lanes.iter().filter(move |(_, it)| it.decoder.is_some() && !is_rereading);
        lanes.map(|(&lane, state)| (lane, state.position()))
    }

    pub fn notes(&self) -> LogNotes {
        let mut notes = self.notes.clone();
        notes.delivered.extend(self.prints(Standing::Settled));
        // A repeat is done with at once, and must not stand for the first copy.
        for print in self.prints(Standing::Open) {
            notes.delivered.remove(&print);
        }
        notes
    }

    fn prints(&self, standing: Standing) -> impl Iterator<Item = Print> {
        self.lanes.values().flat_map(move |state| state.ledger.prints(standing))
    }

    /// Whether any whole line or block is still to be delivered.
    pub fn has_undelivered(&self) -> bool {
        self.lanes.values().any(LaneState::has_undelivered)
    }

    pub(super) fn is_behind(&self) -> bool {
        match self.supply {
            ReadState::Behind => true,
            ReadState::Blocked => {
                self.blocked_since.is_some_and(|since| self.now - since < PATIENCE)
            }
            ReadState::CaughtUp | ReadState::Ended => false,
        }
    }

    /// Whether more text could not change which observation is the first in the queue.
    pub(super) fn knows_what_is_next(&self) -> bool {
        let follows_no_unfinished_block = |first: &Queued| {
            self.lanes.get(&first.lane).is_none_or(|state| first.key.offset <= state.parsed())
        };
        self.queue.is_full()
            || (self.lookahead == Lookahead::Seconds
                && self.queue.has_left_its_first_behind()
                && self.queue.first().is_some_and(follows_no_unfinished_block))
    }

    pub(super) fn must_be_emptied(&self) -> bool {
        self.queue.is_overflowing() || (self.supply == ReadState::Ended && !self.queue.is_empty())
    }

    pub(super) fn has_been_read_through(&self) -> bool {
        self.has_been_read_through
    }

    pub(super) fn ledger_length(&self) -> usize {
        self.lanes.values().map(|state| state.ledger.len()).sum()
    }

    pub(super) fn content(&self) -> &LogFacts {
        &self.notes.content
    }
}

/// How much of a log was unread at a look. Nothing if it has not changed and holds nothing back.
pub type Unread = Option<u64>;

/// How long an observation waits for earlier ones to be written to other logs.
pub const GRACE: Duration = Duration::seconds(2);

/// Whether it shows no zone, and another log might.
fn is_in_doubt(seen: &Observation) -> bool {
    seen.clock.basis == ZoneBasis::Assumed && Probe::of(seen).keys().next().is_some()
}
