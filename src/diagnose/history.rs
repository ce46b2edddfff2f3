//! What became of each process: the apiservers' starts, and etcd's members and elections.

use foldhash::HashMap;

use super::{Name, Names, Occurrence};
use crate::model::{
    Duration, EventKind, Instant, Interval, LogKind, MINUTE, MemberId, Reason, SECOND, SLOW,
    Service, Times, UsedLog,
};
use std::collections::BTreeSet;

/// For this long after it begins to serve, a server fills its caches and fails its probes.
const WARMING_UP: Duration = Duration::seconds(5);
/// A start this far into a log is not the one that the log began with.
const FAR_INTO_A_LOG: Duration = Duration::seconds(30);
/// A server that stayed off for longer was meant to.
const LONGEST_RESTART: Duration = Duration::seconds(600);

/// No cluster has more members than this down at once.
const MOST_OPEN: usize = 32;
/// Twice OpenShift's setting, since each wait is drawn at random up to that.
const LONGEST_ELECTION_TIMEOUT: Duration = Duration::seconds(5);

/// An election that has a quorum is over sooner, even after a split vote.
pub const LONGEST_ELECTION: Duration = Duration::seconds(3);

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

/// The time for which a member of etcd was gone, from the line with which it stopped or crashed.
#[derive(Clone, Copy)]
pub struct Downtime<'a> {
    pub down: Interval,
    pub last_line: &'a Occurrence,
}

/// One member's time without a leader.
#[derive(Clone, Copy)]
pub struct Interregnum<'a> {
    pub interval: Interval,
    /// Nothing if the log begins after it was lost.
    pub old_leader: Option<MemberId>,
    /// Nothing if the log ends first.
    pub new_leader: Option<MemberId>,
    pub first_line: &'a Occurrence,
    pub last_line: &'a Occurrence,
    /// The old leader handed over on purpose.
    pub is_planned: bool,
    /// The last time that the member stood for election with no long pause before it.
    campaigned: Option<Instant>,
}

impl Interregnum<'_> {
    /// The member only voted for another. That looks the same after a handover as after a failure.
    pub fn is_a_mere_vote(&self) -> bool {
        self.campaigned.is_none() && self.new_leader.is_some() && self.interval.length() < SLOW
    }

    fn note_campaign(&mut self, run: Interval) {
        if run.padded(LONGEST_ELECTION_TIMEOUT).contains(Interval::at(self.interval.start)) {
            self.campaigned = Some(run.end);
        }
    }

    /// A log may have lost the line that ended it. So it does not outlast the member's campaign,
    /// nor last for days.
    fn last_until(&mut self, end: Instant) {
        let start = self.interval.start;
        let latest =
            self.campaigned.map_or(start + MINUTE * 10, |last| last + LONGEST_ELECTION_TIMEOUT);
        self.interval.end = end.clamp(start, latest.max(start));
    }
}

/// Each list is in the order of its starts.
#[derive(Default)]
pub struct History<'a> {
    pub has_kine: bool,
    pub restarts: Vec<Restart<'a>>,
    pub interregnums: Vec<Interregnum<'a>>,
    pub downtimes: Vec<Downtime<'a>>,
    /// The kernel's kills of an apiserver that has not started again yet.
    kills: Vec<&'a Occurrence>,
    /// The starts that logs begin with. Their noise explains nothing.
    first_starts: HashMap<Name, Interval>,
    members: HashMap<MemberId, Name>,
    /// The members that etcd had, from each time on.
    voters: Vec<(Instant, &'a [MemberId])>,
    /// When each member last stood for election, with no long pause.
    campaigns: HashMap<Name, Interval>,
    etcd_starts: HashMap<Name, Instant>,
    /// Every member that any line names.
    named_members: BTreeSet<MemberId>,
    etcd_logs: Vec<(Name, &'a UsedLog)>,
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
    pub fn new(events: &'a [Occurrence], logs: &'a [UsedLog], names: &mut Names) -> Self {
        let has_kine = logs.iter().any(|log| log.kind == LogKind::Kine);
        let mut history = Self { has_kine, ..Self::default() };
        let mut log_starts: HashMap<Name, Instant> = HashMap::default();
        for log in logs {
            let name = names.intern(&log.name);
            let start = log_starts.entry(name).or_insert(log.range.start);
            *start = log.range.start.min(*start);
            if log.kind == LogKind::Etcd {
                history.etcd_logs.push((name, log));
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
                Service::Etcd => {
                    history.note_downtime(event);
                    history.note_etcd(event, &mut leaderless);
                }
                Service::Other(_) if event.is_a_kill_of_an_apiserver() => history.kills.push(event),
                Service::Other(_) => {}
            }
        }
        for (member, index) in leaderless {
            let its_logs = history.etcd_logs.iter().filter(|(name, _)| *name == member);
            if let Some(end) = its_logs.map(|(_, log)| log.range.end).max() {
                history.interregnums[index].last_until(end);
            }
        }
        let handovers = events.iter().filter(|event| event.kind == EventKind::HandingOver);
        let handovers: Times = handovers.map(|event| event.interval.padded(SECOND)).collect();
        for interregnum in &mut history.interregnums {
            interregnum.is_planned = handovers.contains(interregnum.interval);
            let its_logs =
                history.etcd_logs.iter().filter(|(name, _)| *name == interregnum.first_line.writer);
            let mut unbroken = its_logs.flat_map(|(_, log)| log.unbroken.iter());
            if let Some(part) =
                unbroken.find(|it| it.contains(Interval::at(interregnum.interval.start)))
            {
                interregnum.interval.end = interregnum.interval.end.min(part.end);
            }
        }
        history.interregnums.sort_by_key(|it| it.interval.start);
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
                let kill = self.kill_of(event);
                if life.has_run || is_far || kill.is_some() {
                    let stopping = life
                        .stopping
                        .take()
                        .filter(|it| now - it.interval.start <= LONGEST_RESTART);
                    let down =
                        Interval::new(stopping.or(kill).map_or(now, |it| it.interval.start), now);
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
            EventKind::Flag { .. }
            | EventKind::KineStarted
            | EventKind::DialFailed { .. }
            | EventKind::UnknownError { .. }
            | EventKind::Unauthorized { .. }
            | EventKind::Fault { reason: Reason::EtcdTls, .. } => {
                return;
            }
            _ => {}
        }
        life.has_run = true;
    }

    /// The kernel's log may be a file of its own, and so have another name than the server's.
    fn kill_of(&mut self, start: &Occurrence) -> Option<&'a Occurrence> {
        self.kills.retain(|kill| start.interval.start - kill.interval.end <= LONGEST_RESTART);
        let own = self.kills.iter().position(|kill| kill.writer == start.writer);
        Some(self.kills.remove(own.or((self.kills.len() == 1).then_some(0))?))
    }

    fn note_downtime(&mut self, event: &'a Occurrence) {
        let now = event.interval.start;
        let is_open = |it: &&mut Downtime<'_>| {
            it.last_line.writer == event.writer
                && it.down.length() == LONGEST_RESTART
                && now <= it.down.end
        };
        let open = self.downtimes.iter_mut().rev().take(MOST_OPEN).find(is_open);
        match (&event.kind, open) {
            (EventKind::Started { .. }, Some(open)) => open.down.end = now + LONGEST_ELECTION,
            (
                EventKind::Stopping
                | EventKind::Fault { reason: Reason::EtcdDiskFull | Reason::EtcdCrash, .. },
                None,
            ) => {
                self.downtimes.push(Downtime {
                    down: Interval::new(now, now + LONGEST_RESTART),
                    last_line: event,
                });
            }
            _ => {}
        }
    }

    fn note_etcd(&mut self, event: &'a Occurrence, leaderless: &mut HashMap<Name, usize>) {
        let since = |old_leader| Interregnum {
            interval: event.interval,
            old_leader,
            new_leader: None,
            first_line: event,
            last_line: event,
            is_planned: false,
            campaigned: None,
        };
        match event.kind {
            EventKind::IsMember { id } => _ = self.members.insert(id, event.writer),
            EventKind::Members { ref ids } => self.voters.push((event.interval.end, ids)),
            EventKind::PeerLost { peer } | EventKind::PeerUnreachable { peer } => {
                _ = self.named_members.insert(peer)
            }
            EventKind::Started { .. } => {
                leaderless.remove(&event.writer);
                self.etcd_starts.insert(event.writer, event.interval.end);
            }
            EventKind::Stopping => {
                if let Some(index) = leaderless.remove(&event.writer) {
                    self.interregnums[index].last_until(event.interval.end);
                }
            }
            EventKind::Campaigning => {
                // Its first line comes just before the member says that it has lost its leader.
                let run = self.campaigns.entry(event.writer).or_insert(event.interval);
                let goes_on = run.padded(LONGEST_ELECTION_TIMEOUT).overlaps(event.interval);
                *run = if goes_on { run.hull(event.interval) } else { event.interval };
                // A member that starts before its peers stands for election until they are there.
                let is_starting = self
                    .etcd_starts
                    .get(&event.writer)
                    .is_some_and(|&it| run.start - it < FAR_INTO_A_LOG && run.end - it < MINUTE);
                if let Some(&index) = leaderless.get(&event.writer) {
                    self.interregnums[index].note_campaign(*run);
                } else if run.length() >= LONGEST_ELECTION && !is_starting {
                    leaderless.insert(event.writer, self.interregnums.len());
                    let interval = Interval::at(run.start);
                    self.interregnums
                        .push_mut(Interregnum { interval, ..since(None) })
                        .note_campaign(*run);
                }
            }
            EventKind::LeaderLost { member, leader } => {
                self.members.insert(member, event.writer);
                self.named_members.extend([member, leader]);
                leaderless.insert(event.writer, self.interregnums.len());
                let interregnum = self.interregnums.push_mut(since(Some(leader)));
                self.campaigns
                    .get(&event.writer)
                    .into_iter()
                    .for_each(|&run| interregnum.note_campaign(run));
            }
            EventKind::LeaderElected { member, leader, previous } => {
                self.members.insert(member, event.writer);
                self.named_members.extend([member, leader]);
                let interregnum = match (leaderless.remove(&event.writer), previous) {
                    (Some(index), _) => &mut self.interregnums[index],
                    (None, Some(previous)) => self.interregnums.push_mut(since(Some(previous))),
                    // A member that starts finds a leader too, and that is no election.
                    (None, None) => return,
                };
                interregnum.last_until(event.interval.end);
                self.campaigns.remove(&event.writer);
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

    /// Whether it is among the lines with which that server starts, the first time or again.
    pub fn is_of_a_start(&self, event: &Occurrence) -> bool {
        let is_its = |it: &Restart<'_>| {
            let start = Interval::new(it.started.interval.start - SECOND, it.down.end + WARMING_UP);
            it.started.writer == event.writer && start.contains(event.interval)
        };
        self.is_start_up(Some(event.writer), event.interval) || self.restarts.iter().any(is_its)
    }

    pub fn member(&self, id: MemberId) -> Member {
        self.members.get(&id).map_or(Member::Id(id), |&name| Member::Named(name))
    }

    /// The members whose logs cover all of `interval`, and would show all that they did.
    pub fn witnesses(&self, interval: Interval) -> Vec<Name> {
        let has_seen_it = |log: &UsedLog| log.unbroken.contains(interval) && !log.lacks_info;
        let mut names: Vec<Name> = self
            .etcd_logs
            .iter()
            .filter(|(_, log)| has_seen_it(log))
            .map(|&(name, _)| name)
            .collect();
        names.dedup();
        names
    }

    pub fn etcd_logs(&self) -> impl Iterator<Item = &'a UsedLog> {
        self.etcd_logs.iter().map(|&(_, log)| log)
    }

    /// Whether a member that was there at `time` logged only warnings.
    pub fn lacks_info(&self, time: Interval) -> bool {
        self.etcd_logs().any(|log| log.lacks_info && log.range.overlaps(time))
    }

    /// How many members etcd had. With no word on it, three or more logs of that time are taken to be all.
    pub fn size_at(&self, time: Instant) -> Option<usize> {
        let logs = self.witnesses(Interval::at(time)).len();
        self.voters_at(time).map(<[_]>::len).or((logs >= self.likely_size()).then_some(logs))
    }

    /// For an etcd that has more than one member, and has not said how many.
    pub fn likely_size(&self) -> usize {
        self.named_members.len().max(3)
    }

    /// Whether anything shows etcd to have more than one member.
    pub fn has_peers(&self, time: Instant) -> bool {
        let by_the_logs =
            self.named_members.len() > 1 || self.witnesses(Interval::at(time)).len() > 1;
        self.voters_at(time).map_or(by_the_logs, |voters| voters.len() > 1)
    }

    /// The members that the logs speak of, and that have no log among them.
    pub fn members_without_logs(&self, time: Instant) -> Vec<MemberId> {
        let mut ids = self
            .voters_at(time)
            .map_or_else(|| self.named_members.iter().copied().collect(), <[_]>::to_vec);
        // A log that does not say whose it is may be that of any of them.
        let are_all_known =
            self.etcd_logs.iter().all(|(name, _)| self.members.values().any(|it| it == name));
        ids.retain(|id| are_all_known && !self.members.contains_key(id));
        ids
    }

    fn voters_at(&self, time: Instant) -> Option<&'a [MemberId]> {
        let so_far = &self.voters[..self.voters.partition_point(|&(since, _)| since <= time)];
        so_far.last().map(|&(_, voters)| voters).filter(|voters| !voters.is_empty())
    }
}
