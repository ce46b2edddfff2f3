//! One detector, for all findings that are at about the same time, and when it takes a turn.
//!
//! By itself a detector settles every five minutes, and stays two behind. Once the logs are read to
//! their ends that is too slow, so it is made to settle as soon as an incident is over.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::board::Board;
use crate::diagnose::{Detector, Incident, Marks, Outlook};
use crate::model::{Body, Duration, Finding, Instant, Interval, MINUTE, NANOSECOND, SECOND, Times};

/// An incident that goes on is sent when it has lasted this long,
const FIRST_PIECE: Duration = Duration::seconds(90);
/// and again whenever it has lasted this much longer.
const LATER_PIECE: Duration = Duration::seconds(240);

/// Work that has ended is written, read and correlated well within this time.
pub const LINES_ON_THEIR_WAY: Duration = Duration::seconds(12);

/// The findings of logs on one clock are no further apart than this.
const NEAR: Duration = Duration::seconds(180);
/// A quiet log may jump this far. A zone that is not known puts one further off.
const LONGEST_QUIET: Duration = Duration::seconds(660);
/// By the wall clock. A server that has written within this time shows what time it is.
const LATELY: Duration = Duration::seconds(10);

pub struct Vigil {
    pub id: u64,
    pub detector: Detector,
    pub board: Board,
    /// The ends of its first finding, and of its latest.
    pub began: Instant,
    pub reached: Instant,
    /// The wall clock when it last moved on.
    pub moved: Instant,
    /// For each server that has written lately, the end of its latest finding, and the wall clock then.
    heard: BTreeMap<Arc<str>, (Instant, Instant)>,
    /// The last second in which a write succeeded.
    pub last_write: Instant,
    /// There may be something new to see.
    pub has_news: bool,
}

/// How long to wait for more signs of an incident.
#[derive(Clone, Copy, PartialEq)]
pub enum Haste {
    None,
    /// The process is about to stop, so trouble that has paused is taken to be over.
    Stopping,
}

impl Haste {
    /// A request that is still waiting has written no line yet, so the wait is longer where requests have waited long.
    pub fn over_at(self, incident: &Incident) -> Instant {
        let wait = match self {
            Self::None => LINES_ON_THEIR_WAY + incident.longest_call.min(MINUTE),
            Self::Stopping => Duration::ZERO,
        };
        incident.interval.end + incident.track.lull() + wait
    }
}

impl Vigil {
    pub fn new(id: u64, detector: Detector, reached: Instant, moved: Instant) -> Self {
        let board = Board::default();
        Self {
            id,
            detector,
            board,
            began: reached,
            reached,
            moved,
            heard: BTreeMap::new(),
            last_write: Instant::MIN,
            has_news: false,
        }
    }

    /// How far a finding that ends at `time` is from its own, unless that is on another clock.
    /// While the logs are followed as they are written, the wall clock shows how far they can have got.
    pub fn distance_to(&self, time: Instant, wall: Instant, is_live: bool) -> Option<Duration> {
        let expected = self.reached + (wall - self.moved);
        let range = match is_live {
            true => self.reached.max(self.detector.memory.settled) - NEAR..=expected + NEAR,
            false => self.reached - NEAR..=expected + LONGEST_QUIET,
        };
        range.contains(&time).then(|| (time - self.reached).abs().min((time - expected).abs()))
    }

    pub fn add(&mut self, finding: &Finding, marks: Marks, wall: Instant) {
        let (end, first) = (finding.end(), &finding.evidence()[0]);
        self.detector.add(finding, marks);
        match &first.body {
            Body::Load(load) if load.has_stored => self.last_write = end - SECOND,
            Body::Load(_) => {}
            _ => self.has_news = true,
        }
        if end > self.reached {
            (self.reached, self.moved) = (end, wall);
        }
        if self.heard.insert(first.origin.server.clone(), (end, wall)).is_none() {
            self.heard.retain(|_, &mut (last, heard)| wall - heard <= LATELY && end - last <= NEAR);
        }
    }

    /// What time it is in the logs. The server that is furthest behind decides, so that one whose
    /// clock is ahead ends no incident early. While all are silent, only the wall clock can tell.
    pub fn now(&self, wall: Instant) -> Instant {
        let by_the_foremost = self.reached + (wall - self.moved);
        let lately = self.heard.values().filter(|&&(_, heard)| wall - heard <= LATELY);
        let times = lately.map(|&(end, heard)| end + (wall - heard));
        times.filter(|&time| by_the_foremost - time <= NEAR).fold(by_the_foremost, Instant::min)
    }

    /// The time up to which to settle now, if that hands out an incident that is over, or a piece that
    /// is due. `pending` are the times of the work that has been read, and is in no finding yet.
    pub fn early_limit(
        &self,
        outlook: &Outlook,
        pending: &[Interval],
        now: Instant,
        haste: Haste,
    ) -> Option<Instant> {
        let is_over = |it: &Incident| now >= haste.over_at(it);
        let is_due = |it: &Incident| {
            it.interval.length() >= if it.piece == 1 { FIRST_PIECE } else { LATER_PIECE }
        };
        let may_be_cut = |it: &Incident| !is_over(it) && (it.piece > 1 || is_due(it));
        let from = |start| Interval::new(start, Instant::MAX);

        let whole = outlook
            .incidents
            .iter()
            .filter(|it| !may_be_cut(it))
            .map(|it| if is_over(it) { it.interval } else { from(it.interval.start) });
        let beginning = outlook.new_trouble.iter().filter(|it| it.length() < FIRST_PIECE);
        let unsettled = Interval::new(self.detector.needs_all_from(), now);
        let awaited = pending.iter().filter(|it| unsettled.contains(**it)).map(|it| from(it.start));
        let uncut: Times = whole.chain(beginning).chain(awaited).collect();
        let calm = uncut.gaps().filter(|gap| gap.start <= now).last()?;
        // A sign may have no length, so the turn must end before its start.
        let latest = (calm.end - NANOSECOND).min(now);

        let needs = |it: &Incident| match is_over(it) {
            true => (it.interval.end <= latest).then(|| haste.over_at(it)),
            false => {
                (is_due(it) && latest - it.interval.start >= FIRST_PIECE / 2).then_some(latest)
            }
        };
        // It goes no further than it must, since a line that is written later may have an earlier time.
        let needed = outlook.incidents.iter().filter_map(needs).max()?;
        Some(needed.max(calm.start).min(latest).min(self.reached))
    }
}
