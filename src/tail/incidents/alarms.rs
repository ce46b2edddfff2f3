//! What should page now: the incidents and the lost leases that are news, until a while after them.
//!
//! They expire by the wall clock and are saved, so that no scrape misses one, even across a restart.

use serde::{Deserialize, Serialize};

use super::bulletin::{LostLease, Standings};
use crate::model::{Duration, IncidentSpan, Instant, MINUTE};

/// Longer than any usual interval between scrapes.
const RECENT: Duration = Duration::seconds(300);
/// A renewal's failure and its holder's word on it are this close.
const ONE_LOSS: Duration = Duration::seconds(15);
const MOST: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alarms {
    incidents: Vec<IncidentAlarm>,
    /// Those that have expired stay, so that a loss that is read again is not told again.
    leases: Vec<LeaseAlarm>,
    /// The latest time in the logs, as they were when this run began.
    #[serde(skip)]
    pub history_end: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct IncidentAlarm {
    id: String,
    reason: Option<String>,
    subject: Option<String>,
    /// The time in the logs at which it was last seen.
    end: Instant,
    /// Nothing until it is known whether that is news.
    until: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LeaseAlarm {
    lease: String,
    time: Instant,
    until: Option<Instant>,
}

impl Alarms {
    pub fn note_ended(&mut self, incident: &IncidentSpan) {
        // An earlier run may have found it to be news.
        let earlier = self.incidents.extract_if(.., |alarm| alarm.id == incident.id).last();
        let until = earlier
            .filter(|_| self.history_end >= Some(incident.interval.end))
            .and_then(|it| it.until);
        self.incidents.push(IncidentAlarm { until, ..IncidentAlarm::of(incident) });
        self.incidents.drain(..self.incidents.len().saturating_sub(MOST));
    }

    /// Returns whether it is new.
    pub fn note_lost_lease(&mut self, LostLease { lease, time, .. }: &LostLease) -> bool {
        let is_same = |it: &LeaseAlarm| it.lease == *lease && (it.time - *time).abs() <= ONE_LOSS;
        let is_new = !self.leases.iter().any(is_same);
        if is_new {
            self.leases.push(LeaseAlarm { lease: lease.clone(), time: *time, until: None });
            self.leases.drain(..self.leases.len().saturating_sub(MOST));
        }
        is_new
    }

    /// What was in the logs at the start is news only if it has just happened. A log whose zone is not
    /// known may be hours ahead of the wall clock, and then its last lines count as that.
    fn is_news(history_end: Option<Instant>, time: Instant, wall: Instant) -> bool {
        let is_among_the_last = |end: Instant| end.max(wall) - time <= RECENT;
        (wall - time).abs() <= RECENT
            || history_end.is_some_and(|end| time > end || is_among_the_last(end))
    }

    pub fn standings<'a>(
        &mut self,
        open: impl Iterator<Item = &'a IncidentSpan>,
        wall: Instant,
    ) -> Standings {
        let is_news = |time| Self::is_news(self.history_end, time, wall);
        let until = |time| if is_news(time) { wall + RECENT } else { wall };
        self.incidents.retain_mut(|it| *it.until.get_or_insert(until(it.end)) > wall);
        let mut standings = Standings::default();
        for alarm in &mut self.leases {
            if *alarm.until.get_or_insert(until(alarm.time)) > wall {
                standings.lost_leases.insert(alarm.lease.clone());
            }
        }
        let open =
            Vec::from_iter(open.filter(|it| is_news(it.interval.end)).map(IncidentAlarm::of));
        let ended = self.incidents.iter().filter(|it| open.iter().all(|open| open.id != it.id));
        for (alarm, is_open) in open.iter().map(|it| (it, true)).chain(ended.map(|it| (it, false)))
        {
            let labels = (alarm.reason.clone(), alarm.subject.clone());
            let (open, recent) = standings.incidents.entry(labels).or_default();
            (*open, *recent) = (*open + i64::from(is_open), *recent + 1);
        }
        standings
    }

    /// Those that are open are saved as recent, since the next run takes a while to find them again.
    pub fn saved<'a>(&self, open: impl Iterator<Item = &'a IncidentSpan>, wall: Instant) -> Self {
        let until = Some((wall + RECENT).floor(MINUTE));
        let open = open.filter(|it| Self::is_news(self.history_end, it.interval.end, wall));
        let mut saved = self.clone();
        saved.incidents.extend(open.map(|it| IncidentAlarm { until, ..IncidentAlarm::of(it) }));
        saved
    }
}

impl IncidentAlarm {
    fn of(incident: &IncidentSpan) -> Self {
        let IncidentSpan { id, reason, subject, interval, .. } = incident;
        let (id, reason, subject) = (id.clone(), reason.clone(), subject.clone());
        Self { id, reason, subject, end: interval.end, until: None }
    }
}
