//! One detector, for all findings that are at about the same time, and when it takes a turn.
//!
//! By itself a detector settles every five minutes, and stays two behind. Once the logs are read to
//! their ends that is too slow, so it is made to settle as soon as an incident is over.

use super::board::Board;
use crate::diagnose::{Detector, Incident, Outlook};
use crate::model::{Duration, Instant, Interval, MINUTE, NANOSECOND, Times};

/// An incident that goes on is sent when it has lasted this long,
const FIRST_PIECE: Duration = Duration::seconds(90);
/// and again whenever it has lasted this much longer.
const LATER_PIECE: Duration = Duration::seconds(240);

/// Work that has ended is written, read and correlated well within this time.
pub const LINES_ON_THEIR_WAY: Duration = Duration::seconds(12);

pub struct Vigil {
    pub id: u64,
    pub detector: Detector,
    pub board: Board,
    /// The ends of its first finding, and of its latest.
    pub began: Instant,
    pub reached: Instant,
    /// The wall clock when it last moved on.
    pub moved: Instant,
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
            last_write: Instant::MIN,
            has_news: false,
        }
    }

    /// What time it is in the logs. While they are silent, only the wall clock can tell.
    pub fn now(&self, wall: Instant) -> Instant {
        self.reached + (wall - self.moved)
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
        // A sign may have no length, so the turn must end before its start.
        let limit = (uncut.gaps().filter(|gap| gap.start <= now).last()?.end - NANOSECOND).min(now);

        let comes_out = |it: &Incident| match is_over(it) {
            true => it.interval.end <= limit,
            false => is_due(it) && limit - it.interval.start >= FIRST_PIECE / 2,
        };
        // A line that is written later may still have a time between the last one's and now.
        outlook.incidents.iter().any(comes_out).then_some(limit.min(self.reached))
    }
}
