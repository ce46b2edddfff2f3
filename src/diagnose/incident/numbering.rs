//! Gives each incident a number. Trouble that goes on from one turn of the detector to the next keeps its own.

use super::stretches::Stretch;
use crate::diagnose::events::LONGEST_RUN;
use crate::diagnose::track::TroubleTrack;
use crate::model::{Instant, Reason};

#[derive(Default)]
pub struct Numbering {
    next: u32,
    open: Vec<OpenIncident>,
}

struct OpenIncident {
    number: u32,
    track: TroubleTrack,
    reason: Option<Reason>,
    is_a_burst: bool,
    end: Instant,
    /// The end of the turn that its last piece was in.
    turn: Instant,
}

impl Numbering {
    /// `turn` is the time up to which this turn settles.
    pub(super) fn number(
        &mut self,
        stretch: &Stretch,
        reason: Option<Reason>,
        turn: Instant,
    ) -> u32 {
        let (track, is_a_burst, end) = (stretch.track, stretch.is_a_burst, stretch.interval.end);
        let goes_on = |it: &OpenIncident| {
            it.turn < turn
                && (it.track, it.reason, it.is_a_burst) == (track, reason, is_a_burst)
                && stretch.interval.start <= it.end + track.lull()
        };
        let number = match self.open.iter().position(goes_on) {
            Some(index) => self.open.swap_remove(index).number,
            None => {
                self.next += 1;
                self.next
            }
        };
        self.open.push(OpenIncident { number, track, reason, is_a_burst, end, turn });
        number
    }

    /// Closes those that nothing after `turn` can belong to.
    pub(super) fn close(&mut self, turn: Instant) {
        self.open.retain(|it| it.end + it.track.lull() + LONGEST_RUN >= turn);
    }

    pub(super) fn is_open(&self, track: TroubleTrack) -> bool {
        self.open.iter().any(|it| it.track == track)
    }

    pub fn latest(&self) -> impl Iterator<Item = u32> {
        self.open.iter().map(|it| it.number)
    }
}
