//! Gives each incident a number. Trouble that goes on from one turn of the detector to the next keeps its own.

use serde::{Deserialize, Serialize};

use super::Incident;
use super::stretches::Stretch;
use crate::diagnose::Names;
use crate::diagnose::events::LONGEST_RUN;
use crate::diagnose::track::TroubleTrack;
use crate::model::{Duration, Instant, Interval, Reason};

/// Late evidence may still belong to an incident that ended this long ago.
const MEMORY: Duration = Duration::seconds(180);

/// `tail` saves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Numbering {
    next: u32,
    recent: Vec<EarlierIncident>,
}

/// The latest piece of an incident that has been handed out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierIncident {
    number: u32,
    piece: u32,
    /// From the start of its first piece.
    pub interval: Interval,
    /// See [`TroubleTrack::key`].
    track: String,
    reason: Option<String>,
    is_a_burst: bool,
    pub has_calls: bool,
    /// The end of the turn that it was in.
    turn: Instant,
}

impl EarlierIncident {
    pub fn is_on(&self, track: TroubleTrack, names: &Names) -> bool {
        self.track == track.key(names)
    }
}

impl Numbering {
    /// Says which incident it is, and which piece. `turn` is the time up to which this turn settles.
    pub(super) fn number(
        &mut self,
        incident: &mut Incident,
        stretch: &Stretch,
        turn: Instant,
        names: &Names,
    ) {
        let mut entry = EarlierIncident {
            number: self.next + 1,
            piece: 1,
            interval: stretch.interval,
            track: stretch.track.key(names),
            reason: incident.reason().map(Reason::as_str).map(String::from),
            is_a_burst: stretch.is_a_burst,
            has_calls: stretch.calls().next().is_some(),
            turn,
        };
        let goes_on = |it: &EarlierIncident| {
            it.turn < turn
                && (&it.track, &it.reason, it.is_a_burst)
                    == (&entry.track, &entry.reason, entry.is_a_burst)
                && entry.interval.start <= it.interval.end + stretch.track.lull()
        };
        // Those of this turn come last, and there may be very many of them.
        let earlier = self.recent.partition_point(|it| it.turn < turn);
        match self.recent[..earlier].iter().position(goes_on) {
            Some(index) => {
                let last = self.recent.remove(index);
                (entry.number, entry.piece) = (last.number, last.piece + 1);
                entry.interval.start = last.interval.start;
                entry.interval.end = last.interval.end.max(entry.interval.end);
            }
            None => self.next += 1,
        }
        (incident.number, incident.piece) = (entry.number, entry.piece);
        incident.began = entry.interval.start;
        self.recent.push(entry);
    }

    /// Forgets those that nothing after `turn` can belong to.
    pub(super) fn close(&mut self, turn: Instant) {
        self.recent.retain(|it| it.interval.end + MEMORY >= turn);
    }

    pub(super) fn earlier(&self) -> &[EarlierIncident] {
        &self.recent
    }

    /// Whether an incident on that track may go on past `turn`.
    pub(super) fn is_open(&self, track: TroubleTrack, turn: Instant, names: &Names) -> bool {
        let is_near = |it: &&EarlierIncident| it.interval.end + track.lull() + LONGEST_RUN >= turn;
        self.recent.iter().filter(is_near).any(|it| it.is_on(track, names))
    }

    pub fn latest(&self) -> impl Iterator<Item = u32> {
        self.recent.iter().map(|it| it.number)
    }
}
