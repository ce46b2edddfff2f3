//! Takes the findings of live logs, and gives their incidents. It does no I/O, and is told the time.

use std::collections::{BTreeMap, VecDeque};

use super::alarms::Alarms;
use super::board::{BoardTime, IncidentPiece};
use super::bulletin::{Bulletin, LostLease, Standings};
use super::outbox::Outbox;
use super::saved::{SavedDetector, SavedIncidents};
use super::vigil::{Haste, LINES_ON_THEIR_WAY, Vigil};
use crate::diagnose::{Backdrop, Detector, DetectorMemory, Incident, Lease, Marks, Risk, Settled};
use crate::inventory::{Roster, Visibility};
use crate::model::{
    Body, Duration, Filter, Finding, IncidentSpan, Instant, Interval, Observation, RequestLog,
    SECOND,
};
use crate::tail::live::Live;

const MOST_VIGILS: usize = 4;
/// By the wall clock. Logs that were silent for so long bear on nothing that is still to come.
const DORMANT: Duration = Duration::seconds(600);
const BETWEEN_BOOKMARKS: Duration = Duration::seconds(60);
const MOST_BOOKMARKS: usize = 32;
/// After the logs are read to their ends, all that they hold has been found within this time.
const FINDING_AGAIN: Duration = Duration::seconds(10);
const UNFILTERED: Marks = Marks { is_selected: true, is_watched: false };

/// Puts an incident into words. `render` has them.
pub type Describe = fn(&Incident, Backdrop<'_>) -> IncidentSpan;

/// A place in the logs from which they can be read again.
struct Bookmark<Position> {
    position: Position,
    /// How far each vigil had got there, by its id.
    reached: BTreeMap<u64, Instant>,
}

pub struct Lookout<Position> {
    describe: Describe,
    pub filter: Filter,
    pub roster: Roster,
    /// There is nearly always just one. The one that was used last comes last.
    vigils: Vec<Vigil>,
    next_id: u64,
    /// The first is the latest from which all that is not settled can be found again.
    bookmarks: VecDeque<Bookmark<Position>>,
    /// What was open when the last run ended, and has not been found again.
    orphans: Vec<IncidentSpan>,
    alarms: Alarms,
    first_caught_up: Option<Instant>,
    /// The wall clock.
    wall: Instant,
    shows_blocks: bool,
    pub outbox: Outbox,
    pub bulletins: Vec<Bulletin>,
}

impl<Position: Clone> Lookout<Position> {
    pub fn new(
        saved: SavedIncidents<Position>,
        filter: Filter,
        describe: Describe,
        wall: Instant,
    ) -> Self {
        let SavedIncidents { position, roster, detectors, alarms, open, unsent } = saved;
        let (vigils, next_id, bookmarks, first_caught_up, shows_blocks, outbox, bulletins) =
            Default::default();
        let mut lookout = Self {
            describe,
            filter,
            roster,
            vigils,
            next_id,
            bookmarks,
            alarms,
            orphans: open,
            first_caught_up,
            wall,
            shows_blocks,
            outbox,
            bulletins,
        };
        lookout.outbox.extend(unsent);
        for SavedDetector { reached, memory } in detectors {
            lookout.begin(memory, reached);
        }
        lookout.add_bookmark(position);
        lookout
    }

    /// Takes what `live` has ready. `wall` is the wall clock.
    pub fn take_from(&mut self, live: &Live, findings: Vec<Finding>, wall: Instant) {
        self.wall = wall;
        self.shows_blocks = live.server().is_some_and(|run| run.visibility() >= Visibility::Blocks);
        findings.iter().flat_map(Finding::evidence).for_each(|seen| self.roster.note(seen));
        live.upcoming().for_each(|seen| self.roster.note_upcoming(seen));
        if !findings.is_empty() {
            self.sort_out_servers(live);
        }
        for finding in &findings {
            let counts_for_nothing = |seen: &Observation| match seen.body {
                Body::Load(ref load) if load.log != RequestLog::Audit => {
                    self.roster.is_set_aside(&seen.origin.server)
                }
                _ => seen.is_an_edge(),
            };
            if !matches!(finding, Finding::Context(seen) if counts_for_nothing(seen)) {
                self.add(finding);
            }
        }
    }

    fn sort_out_servers(&mut self, live: &Live) {
        let changes = self.roster.sort_out(live.apiserver_namespaces(), |it| live.calls_of(it));
        for (server, why) in changes {
            self.vigils.iter_mut().for_each(|vigil| vigil.has_news = true);
            self.bulletins.push(Bulletin::Judged { server, why });
        }
    }

    fn add(&mut self, finding: &Finding) {
        let is_watched = matches!(finding, Finding::Trace(trace) if self.filter.matches(trace));
        let (place, is_live) = (self.vigil_for(finding.end()), self.is_live());
        let vigil = &mut self.vigils[place];
        vigil.add(finding, Marks { is_watched, ..UNFILTERED }, self.wall);
        let now = if is_live { finding.end().min(vigil.now(self.wall)) } else { finding.end() };
        if vigil.detector.patience_of_a_turn_at(now).is_some() {
            brief(&mut vigil.detector, &self.roster);
            let settled = vigil.detector.advance(now).unwrap_or_default();
            // What is on the board would be taken off it if it were left out.
            let outlook = vigil.board.has_drafts().then(|| vigil.detector.outlook());
            let drafts = outlook.map(|it| it.incidents).unwrap_or_default();
            // In a backlog there are no drafts, and only what is settled is known to be calm.
            let now = vigil.detector.memory.settled;
            self.post(place, settled, drafts, now, Haste::None);
        }
    }

    /// Whether all that was in the logs at the start has been found.
    fn is_live(&self) -> bool {
        self.first_caught_up.is_some_and(|first| self.wall - first >= FINDING_AGAIN)
    }

    #[cfg(test)]
    pub fn room(&self) -> usize {
        self.vigils.iter().map(|vigil| vigil.detector.room()).sum()
    }

    pub fn has_caught_up(&self) -> bool {
        self.first_caught_up.is_some()
    }

    /// The place of the nearest that is on the same clock, or else of a new one.
    fn vigil_for(&mut self, time: Instant) -> usize {
        let distance = |vigil: &Vigil| vigil.distance_to(time, self.wall, self.is_live());
        let near =
            self.vigils.iter().enumerate().filter_map(|(place, it)| Some((distance(it)?, place)));
        match near.min() {
            Some((_, place)) => self.vigils[place..].rotate_left(1),
            None => self.begin(DetectorMemory::default(), time),
        }
        self.vigils.len() - 1
    }

    fn begin(&mut self, memory: DetectorMemory, reached: Instant) {
        if self.vigils.len() == MOST_VIGILS {
            self.finish_one(0);
            self.vigils.remove(0);
        }
        let mut detector = Detector::resume(memory);
        for line in self.roster.introductions() {
            detector.add(&Finding::Context(line), UNFILTERED);
        }
        detector.names.now = reached;
        self.next_id += 1;
        self.vigils.push(Vigil::new(self.next_id, detector, reached, self.wall));
    }

    /// Looks at what is open, and hands out what is over. The logs must have been read to their ends once.
    pub fn review(&mut self, live: &Live, haste: Haste) -> Standings {
        if !self.has_caught_up() {
            let ends = live.pending().map(|seen| seen.interval.end);
            let latest = ends.chain(self.vigils.iter().map(|vigil| vigil.reached)).max();
            self.alarms.history_end = Some(latest.unwrap_or_default());
            self.first_caught_up = Some(self.wall);
        }
        let is_work = |body: &Body| !matches!(body, Body::Load(_));
        let pending = live.pending().filter(|seen| is_work(&seen.body)).map(|seen| seen.interval);
        let pending = Vec::from_iter(pending);
        for place in 0..self.vigils.len() {
            let is_dormant = self.is_dormant(&self.vigils[place]);
            let vigil = &mut self.vigils[place];
            if !std::mem::take(&mut vigil.has_news) && vigil.board.is_empty() {
                if is_dormant {
                    vigil.detector.forget_all_so_far();
                }
                continue;
            }
            let now = vigil.now(self.wall);
            let heard = vigil.last_write.min(now - LINES_ON_THEIR_WAY);
            self.roster.note_silence(live.living_members(), heard);
            brief(&mut vigil.detector, &self.roster);
            let mut outlook = vigil.detector.outlook();
            let mut settled = Settled::default();
            if let Some(limit) = vigil.early_limit(&outlook, &pending, now, haste) {
                settled = vigil.detector.settle(limit, Duration::ZERO);
                outlook = vigil.detector.outlook();
            }
            settled.renewals.append(&mut outlook.renewals);
            self.post(place, settled, outlook.incidents, now, haste);
        }
        if self.is_live() {
            self.outbox.extend(std::mem::take(&mut self.orphans));
        }
        self.alarms.standings(self.vigils.iter().flat_map(|vigil| vigil.board.told()), self.wall)
    }

    /// Hands out all that there is, for when no more will come.
    pub fn finish(&mut self) {
        (0..self.vigils.len()).for_each(|place| self.finish_one(place));
    }

    fn finish_one(&mut self, place: usize) {
        let Vigil { detector, reached, .. } = &mut self.vigils[place];
        brief(detector, &self.roster);
        let settled = detector.settle(*reached, Duration::ZERO);
        self.post(place, settled, Vec::new(), Instant::MAX, Haste::None);
    }

    /// Puts the final pieces into the outbox, and all onto the board. `now` is the time of the logs.
    fn post(
        &mut self,
        place: usize,
        settled: Settled,
        drafts: Vec<Incident>,
        now: Instant,
        haste: Haste,
    ) {
        let Vigil { detector, board, .. } = &mut self.vigils[place];
        let (clock, platform) = (self.roster.offset, self.roster.platform);
        let (names, logs) = (&detector.names, &detector.logs[..]);
        let backdrop = Backdrop { names, logs, clock, range: None, platform };
        let piece = |mut incident: Incident| {
            incident.conclude(self.shows_blocks);
            let mut span = (self.describe)(&incident, backdrop);
            // On another node the same short names would mean other logs.
            span.logs.iter_mut().zip(logs).for_each(|(name, log)| *name = log.name.to_string());
            span.logs.dedup();
            let (over_at, is_wanted) =
                (haste.over_at(&incident), incident.passes(&self.filter, clock));
            IncidentPiece { span, track: incident.track, began: incident.began, over_at, is_wanted }
        };
        let [finals, drafts] =
            [settled.incidents, drafts].map(|all| Vec::from_iter(all.into_iter().map(piece)));

        let is_found = |orphan: &IncidentSpan| {
            // If its start is not found, some of its lines are gone.
            let start = Interval::at(orphan.interval.start);
            finals.iter().chain(&drafts).any(|it| it.span.interval.padded(SECOND).contains(start))
        };
        self.orphans.retain(|orphan| !is_found(orphan));
        let time = BoardTime { logs: now, wall: self.wall, clock };
        for bulletin in board.update(&finals, drafts, time) {
            if let Bulletin::Ended(status) = &bulletin {
                self.alarms.note_ended(&status.whole);
            }
            self.bulletins.push(bulletin);
        }
        for Lease { name, renewal, loss, .. } in
            settled.renewals.iter().filter(|it| it.risk == Risk::Lost)
        {
            let (lease, is_stated) = (names[*name].into(), loss.is_some());
            let loss = LostLease { lease, time: renewal.end, is_stated, clock };
            if self.alarms.note_lost_lease(&loss) {
                self.bulletins.push(Bulletin::LeaseLost(loss));
            }
        }
        self.outbox.extend(finals.into_iter().filter(|it| it.is_wanted).map(|it| it.span));
        detector.forget_old_names();
    }

    /// `position` gives the place before all that has not been taken yet.
    pub fn keep_a_bookmark(&mut self, position: impl FnOnce() -> Position) {
        let has_moved_on = |vigil: &Vigil| {
            let last = self.bookmarks.back().map(|it| it.reached_by(vigil));
            let least = if self.is_dormant(vigil) { Duration::ZERO } else { BETWEEN_BOOKMARKS };
            last.is_none_or(|last| vigil.reached - last > least)
        };
        if self.vigils.iter().any(has_moved_on) {
            self.add_bookmark(position());
        }
        while self.bookmarks.get(1).is_some_and(|next| self.is_early_enough(next)) {
            self.bookmarks.pop_front();
        }
        if self.bookmarks.len() > MOST_BOOKMARKS {
            self.bookmarks.remove(MOST_BOOKMARKS / 2);
        }
    }

    /// For when the first look has shown where the logs end, and reading starts there.
    pub fn start_at(&mut self, position: Position) {
        self.bookmarks.clear();
        self.add_bookmark(position);
    }

    fn add_bookmark(&mut self, position: Position) {
        let reached = self.vigils.iter().map(|vigil| (vigil.id, vigil.reached)).collect();
        self.bookmarks.push_back(Bookmark { position, reached });
    }

    fn is_dormant(&self, vigil: &Vigil) -> bool {
        self.wall - vigil.moved > DORMANT && vigil.board.is_empty()
    }

    fn is_early_enough(&self, bookmark: &Bookmark<Position>) -> bool {
        self.vigils.iter().all(|vigil| {
            let reached = bookmark.reached_by(vigil);
            reached <= vigil.detector.needs_all_from()
                || (reached == vigil.reached && self.is_dormant(vigil))
        })
    }

    pub fn saved(&self) -> SavedIncidents<Position> {
        let bookmark = &self.bookmarks[0];
        let detector = |vigil: &Vigil| SavedDetector {
            reached: bookmark.reached_by(vigil),
            memory: vigil.detector.memory.clone(),
        };
        let drafts = self.vigils.iter().flat_map(|vigil| vigil.board.drafts());
        SavedIncidents {
            position: bookmark.position.clone(),
            roster: self.roster.clone(),
            detectors: self.vigils.iter().map(detector).collect(),
            alarms: self.alarms.saved(self.vigils.iter().flat_map(|it| it.board.told()), self.wall),
            open: drafts.chain(&self.orphans).cloned().collect(),
            unsent: self.outbox.spans().cloned().collect(),
        }
    }
}

fn brief(detector: &mut Detector, roster: &Roster) {
    detector.logs = roster.logs();
    detector.bystanders = roster.bystanders().cloned().collect();
}

impl<Position> Bookmark<Position> {
    fn reached_by(&self, vigil: &Vigil) -> Instant {
        self.reached.get(&vigil.id).copied().unwrap_or(vigil.began)
    }
}
