//! What became of each process: the apiservers' starts, and etcd's members and elections.

use foldhash::HashMap;

use super::drift::{self, Drift};
use super::{Name, Names, Occurrence};
use crate::model::{
    Duration, EventKind, Instant, Interval, LogKind, MINUTE, MemberId, SECOND, SLOW, Service,
    UsedLog,
};

/// For this long after it begins to serve, a server fills its caches and fails its probes.
const WARMING_UP: Duration = Duration::seconds(5);
/// A start this far into a log is not the one that the log began with.
const FAR_INTO_A_LOG: Duration = Duration::seconds(30);
/// A server that stayed off for longer was meant to.
const LONGEST_RESTART: Duration = Duration::seconds(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member {
    /// By the name of its log.
    Named(Name),
    /// None of the logs is its own.
    Id(MemberId),
}

#[derive(Clone, Copy)]
pub struct Restart<'a> {
    /// Until it served again. After a kill, it had been down for an unknown time before.
    pub down: Interval,
    pub stopping: Option<&'a Occurrence>,
    pub started: &'a Occurrence,
}

/// One member's time without a leader.
#[derive(Clone, Copy)]
pub struct Interregnum<'a> {
    pub interval: Interval,
    pub old_leader: MemberId,
    /// Nothing if the log ends first.
    pub new_leader: Option<MemberId>,
    pub first_line: &'a Occurrence,
    pub last_line: &'a Occurrence,
}

impl Interregnum<'_> {
    /// For one that no line ends. The log may have lost that line, so it cannot last for days.
    fn last_until(&mut self, end: Instant) {
        self.interval.end = end.clamp(self.interval.start, self.interval.start + MINUTE * 10);
    }
}

/// Each list is in the order of its starts.
#[derive(Default)]
pub struct History<'a> {
    pub has_kine: bool,
    pub restarts: Vec<Restart<'a>>,
    pub interregnums: Vec<Interregnum<'a>>,
    /// The starts that logs begin with. Their noise explains nothing.
    first_starts: HashMap<Name, Interval>,
    members: HashMap<MemberId, Name>,
    /// How many members etcd had, from each time on.
    sizes: Vec<(Instant, usize)>,
    /// The time that each member's log covers.
    etcd_logs: HashMap<Name, Interval>,
}

#[derive(Default)]
struct Life<'a> {
    has_run: bool,
    stopping: Option<&'a Occurrence>,
    /// An index into the restarts, or else the first start, while the server does not serve yet.
    restart: Option<usize>,
    first_start: Option<Instant>,
}

impl<'a> History<'a> {
    pub fn new(
        events: &'a [Occurrence],
        logs: &[UsedLog],
        drifts: &[Drift],
        names: &mut Names,
    ) -> Self {
        let has_kine = logs.iter().any(|log| log.kind == LogKind::Kine);
        let mut history = Self { has_kine, ..Self::default() };
        let mut log_starts: HashMap<Name, Instant> = HashMap::default();
        for log in logs {
            let name = names.intern(&log.name);
            let start = log_starts.entry(name).or_insert(log.range.start);
            *start = log.range.start.min(*start);
            if log.kind == LogKind::Etcd {
                let covered = log.range.shifted(drift::correction(drifts, name));
                let range = history.etcd_logs.entry(name).or_insert(covered);
                *range = range.hull(covered);
            }
        }
        let mut lives: HashMap<Name, Life<'a>> = HashMap::default();
        let mut leaderless: HashMap<Name, usize> = HashMap::default();
        for event in events {
            match event.service {
                Service::Apiserver => {
                    let life = lives.entry(event.writer).or_default();
                    history.note_life(event, life, log_starts.get(&event.writer).copied());
                }
                Service::Etcd => history.note_etcd(event, &mut leaderless),
                Service::Other(_) => {}
            }
        }
        for (member, index) in leaderless {
            if let Some(log) = history.etcd_logs.get(&member) {
                history.interregnums[index].last_until(log.end);
            }
        }
        history.restarts.sort_by_key(|restart| restart.down.start);
        history
    }

    fn note_life(
        &mut self,
        event: &'a Occurrence,
        life: &mut Life<'a>,
        log_start: Option<Instant>,
    ) {
        let now = event.interval.start;
        match event.kind {
            EventKind::Stopping => {
                let earlier = life.stopping.filter(|it| now - it.interval.start <= MINUTE * 5);
                life.stopping = earlier.or(Some(event));
            }
            EventKind::Started { .. } => {
                let is_far = event.citation.line > 1
                    && log_start.is_some_and(|start| now - start >= FAR_INTO_A_LOG);
                if life.has_run || is_far {
                    let stopping = life
                        .stopping
                        .take()
                        .filter(|it| now - it.interval.start <= LONGEST_RESTART);
                    let down = Interval::new(stopping.map_or(now, |it| it.interval.start), now);
                    life.restart = Some(self.restarts.len());
                    self.restarts.push(Restart { down, stopping, started: event });
                } else {
                    life.first_start = Some(now);
                }
            }
            EventKind::Serving => {
                let is_soon = |start: Instant| now - start <= LONGEST_RESTART;
                if let Some(start) = life.first_start.take().filter(|&it| now - it <= MINUTE) {
                    self.first_starts
                        .insert(event.writer, Interval::new(start - SECOND, now + WARMING_UP));
                }
                let restart = life.restart.take().map(|index| &mut self.restarts[index]);
                if let Some(restart) = restart.filter(|restart| is_soon(restart.down.end)) {
                    restart.down.end = now;
                }
            }
            // A start states these first.
            EventKind::Flag { .. } | EventKind::KineStarted | EventKind::DialFailed { .. } => {
                return;
            }
            _ => {}
        }
        life.has_run = true;
    }

    fn note_etcd(&mut self, event: &'a Occurrence, leaderless: &mut HashMap<Name, usize>) {
        let since = |old_leader| Interregnum {
            interval: event.interval,
            old_leader,
            new_leader: None,
            first_line: event,
            last_line: event,
        };
        match event.kind {
            EventKind::IsMember { id } => _ = self.members.insert(id, event.writer),
            EventKind::Members { ref ids } => self.sizes.push((event.interval.end, ids.len())),
            EventKind::Started { .. } => _ = leaderless.remove(&event.writer),
            EventKind::Stopping => {
                if let Some(index) = leaderless.remove(&event.writer) {
                    self.interregnums[index].last_until(event.interval.end);
                }
            }
            EventKind::LeaderLost { member, leader } => {
                self.members.insert(member, event.writer);
                leaderless.insert(event.writer, self.interregnums.len());
                self.interregnums.push(since(leader));
            }
            EventKind::LeaderElected { member, leader, previous } => {
                self.members.insert(member, event.writer);
                let interregnum = match (leaderless.remove(&event.writer), previous) {
                    (Some(index), _) => &mut self.interregnums[index],
                    (None, Some(previous)) => self.interregnums.push_mut(since(previous)),
                    // A member that starts finds a leader too, and that is no election.
                    (None, None) => return,
                };
                interregnum.interval.end = event.interval.end;
                interregnum.new_leader = Some(leader);
                interregnum.last_line = event;
            }
            _ => {}
        }
    }

    /// With no server, whether it is within the first start of any.
    pub fn is_start_up(&self, server: Option<Name>, interval: Interval) -> bool {
        let holds_it = |start: &Interval| start.contains(interval);
        match server {
            Some(server) => self.first_starts.get(&server).is_some_and(holds_it),
            None => interval.length() < SLOW && self.first_starts.values().any(holds_it),
        }
    }

    pub fn member(&self, id: MemberId) -> Member {
        self.members.get(&id).map_or(Member::Id(id), |&name| Member::Named(name))
    }

    /// The members whose logs cover all of `interval`.
    pub fn witnesses(&self, interval: Interval) -> impl Iterator<Item = Name> {
        self.etcd_logs.iter().filter(move |(_, range)| range.contains(interval)).map(|(&it, _)| it)
    }

    pub fn has_etcd_log(&self) -> bool {
        !self.etcd_logs.is_empty()
    }

    /// How many members etcd had. With no word on it, three or more logs are taken to be all.
    pub fn size_at(&self, time: Instant) -> Option<usize> {
        let stated = self.sizes[..self.sizes.partition_point(|&(since, _)| since <= time)].last();
        let logs = self.etcd_logs.len();
        stated.map(|&(_, size)| size).filter(|&size| size > 0).or((logs >= 3).then_some(logs))
    }
}
