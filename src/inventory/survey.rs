//! The first look at the logs. It cuts them into passages, each of which has one writer for certain.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::clock::Probe;
use super::content::{Content, kind_of};
use super::sample::LowestRanked;
use crate::model::{
    Body, Clock, CountedKind, Duration, Instant, Interval, LogKind, MINUTE, Observation, Origin,
    RequestLog, YearBasis, ZoneBasis,
};

/// Lines come this far out of order. After a longer step back, the clock was set or another log begins.
const DISORDER: Duration = Duration::seconds(10);
/// A file that steps back more often is in no order, and its steps mean nothing.
const MOST_STEPS_BACK: usize = 16;
/// Time must move this far to show which way a file goes.
const STRIDE: Duration = Duration::seconds(2);
const MOST_NEIGHBOURS: usize = 64;
const MOST_SILENCES: usize = 4096;

pub type LinePrints = LowestRanked<Instant, 64>;

/// The lines of one kind and one clock, in a part of a file in which time does not go back.
pub struct Passage {
    pub origin: Arc<Origin>,
    /// How often its writer's time had gone back in that file before it.
    pub part: usize,
    /// Its writer's time goes back somewhere in that file.
    pub is_out_of_order: bool,
    /// Nothing for a log's first and last lines, which say only how far it reaches.
    pub kind: Option<LogKind>,
    pub clock: Clock,
    pub range: Interval,
    /// When its first and its last line were written.
    pub ends: Interval,
    /// The times of over a minute in which that file had no line of use from its writer.
    pub silences: Vec<Interval>,
    /// The times of some lines that show no zone, each with the instant that the line before it states.
    pub neighbours: Vec<(Instant, Instant)>,
    pub observations: u64,
    pub content: Content,
    pub probes: LowestRanked<Probe, 512>,
    /// The ends of some lines, by a hash of the line, by which a copy is known.
    pub prints: LinePrints,
}

/// The place of a passage in its survey.
pub type PassageId = usize;

type PassageKey = (usize, Option<LogKind>, Clock);

/// It must be shown each file's observations in about the order of their lines.
#[derive(Default)]
pub struct Survey {
    passages: Vec<Passage>,
    by_key: HashMap<(Arc<Origin>, PassageKey), PassageId>,
    flows: Vec<TimeFlow>,
    /// By file and server.
    by_writer: HashMap<(Arc<str>, Arc<str>), usize>,
    /// Observations come in long runs from one origin. This is the last, with its flow.
    last_origin: Option<(Arc<Origin>, usize)>,
    /// The passages that it has had in this run.
    recent: Vec<(PassageKey, PassageId)>,
}

/// How time goes in one server's lines of one file.
#[derive(Default)]
struct TimeFlow {
    /// Of the furthest line so far.
    offset: u64,
    /// The latest time on each of its clocks, which may be hours or years from one another.
    latest: [Option<Instant>; 4],
    /// It is above zero where the oldest lines come first, and below it where the newest do.
    direction: i8,
    /// The time at which the direction was last judged.
    waypoint: Option<Instant>,
    /// The clock of the furthest line.
    last_clock: usize,
    steps_back: Vec<StepBack>,
}

/// What an observation shows, beside the one before it.
#[derive(Default)]
struct Succession {
    part: usize,
    silence: Option<Interval>,
    /// Of the two, one shows no zone and was written then, and the other states this instant.
    neighbours: Option<(Instant, Instant)>,
}

struct StepBack {
    /// It lies between the lines at these offsets.
    between: (u64, u64),
    from: Instant,
    to: Instant,
}

impl Survey {
    pub fn note(&mut self, seen: &Observation, probe: Probe) -> PassageId {
        let flow = self.flow_of(&seen.origin);
        let succession = self.flows[flow].follow(seen);
        let id = self.passage_of(seen, (succession.part, kind_of(seen), seen.clock));
        self.passages[id].add(seen, probe, &succession);
        id
    }

    fn flow_of(&mut self, origin: &Arc<Origin>) -> usize {
        if let Some((last, flow)) = &self.last_origin
            && Arc::ptr_eq(last, origin)
        {
            return *flow;
        }
        let flow = *self
            .by_writer
            .entry((origin.file.clone(), origin.server.clone()))
            .or_insert_with(|| {
                self.flows.push(TimeFlow::default());
                self.flows.len() - 1
            });
        self.last_origin = Some((origin.clone(), flow));
        self.recent.clear();
        flow
    }

    fn passage_of(&mut self, seen: &Observation, key: PassageKey) -> PassageId {
        if let Some(&(_, id)) = self.recent.iter().rfind(|(known, _)| *known == key) {
            return id;
        }
        let id = *self.by_key.entry((seen.origin.clone(), key)).or_insert_with(|| {
            self.passages.push(Passage::new(seen, key));
            self.passages.len() - 1
        });
        self.recent.push((key, id));
        id
    }

    pub fn finish(mut self) -> Vec<Passage> {
        for passage in &mut self.passages {
            let writer = (passage.origin.file.clone(), passage.origin.server.clone());
            let steps_back = self.flows[self.by_writer[&writer]].steps_back.len();
            passage.is_out_of_order = steps_back > 0;
            if steps_back == MOST_STEPS_BACK {
                passage.part = 0;
                passage.silences.clear();
            }
        }
        self.passages
    }
}

impl TimeFlow {
    fn follow(&mut self, seen: &Observation) -> Succession {
        let (offset, end) = (seen.position.offset, seen.interval.end);
        // httplog counts the start of a watch at the line that ends it.
        let is_backdated = matches!(&seen.body, Body::Load(load) if load.log == RequestLog::Httplog
            && load.requests.first().is_some_and(|it| it.kind == CountedKind::InitialList));
        if offset < self.offset || is_backdated {
            // Blocks are held back a while, and come after later lines.
            let is_past = |step: &&StepBack| {
                let is_nearer = (end - step.to).abs() < (end - step.from).abs();
                offset >= step.between.1 || (offset > step.between.0 && is_nearer)
            };
            return Succession {
                part: self.steps_back.iter().filter(is_past).count(),
                ..Succession::default()
            };
        }
        let is_assumed = seen.clock.basis == ZoneBasis::Assumed;
        let clock =
            2 * usize::from(is_assumed) + usize::from(seen.clock.year == YearBasis::Guessed);
        let stated = self.latest[self.last_clock].filter(|_| is_assumed && self.last_clock == 0);
        let before = self.latest[clock].unwrap_or(end);
        let onwards = (end - before) * i64::from(self.direction.signum());
        if onwards < -DISORDER && self.steps_back.len() < MOST_STEPS_BACK {
            self.steps_back.push(StepBack {
                between: (self.offset, offset),
                from: before,
                to: end,
            });
            (self.latest, self.waypoint) = Default::default();
        }
        if clock != self.last_clock {
            self.waypoint = self.latest[clock];
        }
        self.steer(end);
        (self.offset, self.latest[clock], self.last_clock) = (offset, Some(end), clock);
        Succession {
            part: self.steps_back.len(),
            silence: Some(Interval::at(before).hull(Interval::at(end)))
                .filter(|it| it.length() > MINUTE && onwards >= Duration::ZERO),
            neighbours: stated.map(|stated| (end, stated)),
        }
    }

    fn steer(&mut self, time: Instant) {
        let moved = time - *self.waypoint.get_or_insert(time);
        if moved.abs() >= STRIDE {
            let vote = if moved.is_positive() { 1 } else { -1 };
            (self.direction, self.waypoint) = ((self.direction + vote).clamp(-4, 4), Some(time));
        }
    }
}

impl Passage {
    fn new(seen: &Observation, (part, kind, clock): PassageKey) -> Self {
        let (silences, neighbours, observations, content, probes, prints) = Default::default();
        let (origin, range) = (seen.origin.clone(), Interval::at(seen.interval.end));
        Self {
            origin,
            part,
            is_out_of_order: false,
            kind,
            clock,
            range,
            ends: range,
            silences,
            neighbours,
            observations,
            content,
            probes,
            prints,
        }
    }

    fn add(&mut self, seen: &Observation, probe: Probe, succession: &Succession) {
        // A watch that began long ago does not make the log reach back that far.
        let is_request = seen.request().is_some() || self.kind == Some(LogKind::Audit);
        let end = seen.interval.end;
        self.range = self.range.hull(if is_request { Interval::at(end) } else { seen.interval });
        self.silences.extend(succession.silence.filter(|_| self.silences.len() < MOST_SILENCES));
        self.neighbours
            .extend(succession.neighbours.filter(|_| self.neighbours.len() < MOST_NEIGHBOURS));
        self.ends = self.ends.hull(Interval::at(end));
        self.observations += 1;
        self.content.note(seen);

        let hasher = FixedState::default();
        let print = match &seen.body {
            Body::Event(event) => hasher.hash_one((end, &event.text)),
            // In a copy of a log, the seconds may be cut into other parts.
            Body::Load(load) => {
                let cutoff = self.prints.cutoff();
                let lowest = load.requests.iter().filter(|it| it.identity <= cutoff);
                return lowest.for_each(|request| self.prints.offer(request.identity, end));
            }
            // A copy of a part of a log has other first and last lines.
            Body::Edge => return,
            _ => hasher.hash_one((seen.interval, probe.id)),
        };
        self.prints.offer(print, end);
        if probe.keys().next().is_some() {
            // Quick requests, which only an id can line up, rank last.
            let is_quick = probe.object == 0 && !probe.is_failure;
            self.probes.offer(u64::from(is_quick) << 63 | print >> 1, probe);
        }
    }
}
