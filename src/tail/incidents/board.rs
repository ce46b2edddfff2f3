//! Follows each incident from one look to the next, so that it is told once as it opens and once as it ends.

use std::cmp::Reverse;

use super::bulletin::{Bulletin, IncidentStatus};
use crate::diagnose::TroubleTrack;
use crate::model::{Duration, IncidentSpan, Instant, Interval, MINUTE, UtcOffset};

/// The first lines of an incident seldom show its reason, so it is told only this long after.
const SECOND_LOOK: Duration = Duration::seconds(3);

/// A piece of an incident, be it final or not.
pub struct IncidentPiece {
    pub span: IncidentSpan,
    pub track: TroubleTrack,
    /// When the incident's first piece began.
    pub began: Instant,
    /// With no more signs, it is over at this time of the logs.
    pub over_at: Instant,
    /// It passes the filters.
    pub is_wanted: bool,
}

struct FollowedIncident {
    track: TroubleTrack,
    interval: Interval,
    over_at: Instant,
    /// The last of its final pieces, with the counts of them all.
    settled: Option<IncidentSpan>,
    /// The piece that is not final yet.
    draft: Option<IncidentPiece>,
    /// What was last known of it.
    whole: IncidentSpan,
    /// By the wall clock.
    first_seen: Instant,
    is_told: bool,
}

#[derive(Default)]
pub struct Board {
    open: Vec<FollowedIncident>,
}

/// The two clocks, and the offset with which the logs show theirs.
#[derive(Clone, Copy)]
pub struct BoardTime {
    pub logs: Instant,
    pub wall: Instant,
    pub clock: UtcOffset,
}

impl Board {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn has_drafts(&self) -> bool {
        self.open.iter().any(|incident| incident.draft.is_some())
    }

    /// `settled` are the pieces that have become final, and `drafts` all others that there are now.
    pub fn update(
        &mut self,
        settled: &[IncidentPiece],
        drafts: Vec<IncidentPiece>,
        now: BoardTime,
    ) -> Vec<Bulletin> {
        let mut out = Vec::new();
        self.open.iter_mut().for_each(|incident| incident.draft = None);
        for piece in settled {
            let incident = self.follow(piece, now.wall);
            incident.settled = Some(incident.whole.clone());
            if piece.span.piece == 1 {
                out.push(Bulletin::Confirmed { reason: piece.span.reason.clone() });
            }
        }
        for piece in drafts {
            let incident = self.follow(&piece, now.wall);
            incident.draft = Some(piece);
        }
        self.open.retain_mut(|incident| {
            let is_there = incident.settled.is_some() || incident.draft.is_some();
            let status = || IncidentStatus { whole: incident.whole.clone(), clock: now.clock };
            let is_ripe =
                incident.settled.is_some() || now.wall - incident.first_seen >= SECOND_LOOK;
            if is_there && is_ripe && !std::mem::replace(&mut incident.is_told, true) {
                out.push(Bulletin::Opened(status()));
            }
            let is_over = incident.draft.is_none() && now.logs >= incident.over_at;
            if !is_there && incident.is_told {
                out.push(Bulletin::Withdrawn(status()));
            } else if is_there && is_over {
                out.push(Bulletin::Ended(status()));
            }
            is_there && !is_over
        });
        out
    }

    /// The incident that it is a piece of, brought up to date.
    fn follow(&mut self, piece: &IncidentPiece, wall: Instant) -> &mut FollowedIncident {
        let interval = Interval::new(piece.began, piece.span.interval.end);
        let may_be_it = |it: &FollowedIncident| match &it.settled {
            Some(earlier) => earlier.id == piece.span.id,
            None => it.draft.is_none() && it.interval.overlaps(interval),
        };
        let candidates = self.open.iter().enumerate().filter(|(_, it)| may_be_it(it));
        // A stretch may move to another track as it grows. Of two that grow together, the older goes on.
        let best = candidates.max_by_key(|(_, it)| {
            (it.settled.is_some(), it.track == piece.track, Reverse(it.first_seen))
        });
        let place = best.map(|(place, _)| place).unwrap_or_else(|| {
            self.open.push(FollowedIncident::new(piece, wall));
            self.open.len() - 1
        });
        let incident = &mut self.open[place];
        let mut whole = IncidentSpan { interval, ..piece.span.clone() };
        if let Some(earlier) = &incident.settled {
            whole.interval = interval.hull(earlier.interval);
            whole.requests += earlier.requests;
            whole.failed += earlier.failed;
        }
        (incident.track, incident.interval, incident.whole) = (piece.track, whole.interval, whole);
        // After a cut, it may take this long until the signs are enough for another piece.
        let pause = if piece.span.piece > 1 { MINUTE } else { Duration::ZERO };
        incident.over_at = piece.over_at.max(interval.end + pause);
        incident
    }

    /// The pieces that would be sent if the logs ended here.
    pub fn drafts(&self) -> impl Iterator<Item = &IncidentSpan> {
        let drafts = self.open.iter().filter_map(|incident| incident.draft.as_ref());
        drafts.filter(|piece| piece.is_wanted).map(|piece| &piece.span)
    }

    /// The incidents that have been told as open.
    pub fn told(&self) -> impl Iterator<Item = &IncidentSpan> {
        self.open.iter().filter(|it| it.is_told).map(|it| &it.whole)
    }
}

impl FollowedIncident {
    fn new(piece: &IncidentPiece, first_seen: Instant) -> Self {
        let (interval, over_at, settled, draft, whole, is_told) = Default::default();
        Self { track: piece.track, interval, over_at, settled, draft, whole, first_seen, is_told }
    }
}
