//! When an observation goes to its correlator, and when the correlator stops waiting.
//!
//! A log that has more to read holds back all that is later. One that is read to its end may be
//! quiet, dead or slow, and only the wall clock can tell. The logs' own times are never compared
//! with that clock, since they may be old, or in another zone.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::log::{GRACE, Lookahead};
use super::queue::Queued;
use super::timelines::TimelineId;
use super::{LineRef, Live, LiveLog};
use crate::correlate::{HttplogHabit, SETTLE};
use crate::inventory::Visibility;
use crate::inventory::clock::ZoneSightings;
use crate::model::{Duration, Instant, LogKind, Observation};

/// A line is on disk, and has been seen there, this soon after the time that it states.
const WRITE_DELAY: Duration = Duration::millis(300);
/// Keeps memory bounded where there are many logs.
const MOST_FULL_QUEUES: usize = 8;

/// Whether one log's lines may join another's.
#[derive(Clone, Copy, PartialEq)]
enum Company {
    ApiserverAlone,
    OtherLogs,
}

/// One of the logs that are at about the same time.
struct Peer<'a> {
    name: &'a Arc<str>,
    log: &'a mut LiveLog,
}

impl Live {
    pub(super) fn merge(&mut self) {
        let company = self.company();
        self.align(company);
        let mut logs = std::mem::take(&mut self.logs);
        while self.merge_once(&mut logs, company) {}
        self.logs = logs;
        if company == Company::ApiserverAlone && !self.is_behind() {
            let records = self.records();
            let (held, now) = (&self.held, self.now);
            let has_settled = |seen: &Observation| now - held[&seen.position.offset].read >= SETTLE;
            self.timelines.hasten(&has_settled, records);
        }
    }

    fn align(&mut self, company: Company) {
        let (mut sightings, mut requests) = (ZoneSightings::new(), Vec::new());
        for (name, log) in &mut self.logs {
            for probe in log.probes.drain(..) {
                self.matcher.find_zones(name, &probe, &mut sightings);
                requests.extend(probe.is_of_a_request.then(|| (name.clone(), probe)));
            }
        }
        for (name, sightings) in sightings {
            if let Some(log) = self.logs.get_mut(&name) {
                log.add_zone_sightings(sightings);
            }
        }
        for (name, probe) in requests {
            self.matcher.add_request(self.logs[&name].in_utc(&probe));
        }
        let is_searching = company == Company::OtherLogs
            && self.logs.len() <= MOST_FULL_QUEUES
            && self.logs.values().any(LiveLog::lacks_a_zone);
        for log in self.logs.values_mut() {
            log.lookahead = if is_searching { Lookahead::FullQueue } else { Lookahead::Seconds };
        }
    }

    /// Whether a look after [`SETTLE`] may let a request go.
    pub fn is_settling(&self) -> bool {
        self.held.values().any(|claim| self.now - claim.read < SETTLE)
            && self.company() == Company::ApiserverAlone
    }

    /// Whether anything that was read by `read_by` will leave before `deadline`, if no more comes.
    pub fn has_more_due(&self, read_by: Instant, deadline: Instant) -> bool {
        let mut queued = self.logs.values().filter_map(|log| log.queue.first());
        queued.any(|first| first.read <= read_by)
            || self.timelines.dues().any(|(seen, tick)| {
                self.held[&seen.position.offset].read <= read_by
                    && self.wall_time_of(tick, seen) < deadline
            })
    }

    /// Returns whether any observation moved.
    fn merge_once(&mut self, logs: &mut BTreeMap<Arc<str>, LiveLog>, company: Company) -> bool {
        let may_have_any_time = |log: &LiveLog| log.is_behind() && log.queue.is_empty();
        if logs.values().any(may_have_any_time) && !logs.values().any(LiveLog::must_be_emptied) {
            return false;
        }
        let mut by_timeline: BTreeMap<Option<TimelineId>, Vec<Peer<'_>>> =
            self.timelines.ids().map(|id| (Some(id), Vec::new())).collect();
        let firsts: Vec<Instant> =
            logs.values().filter_map(|log| log.queue.first_unless_set_back()).collect();
        for (name, log) in logs {
            if !log.must_be_emptied()
                && firsts.iter().any(|&other| log.queue.was_set_back_near(other))
            {
                continue;
            }
            if let Some(timeline) = log.queue.first().map(|it| self.timelines.for_time(it.end())) {
                by_timeline.entry(timeline).or_default().push(Peer { name, log });
            }
        }
        by_timeline.into_iter().any(|(id, mut peers)| self.merge_into(id, &mut peers, company))
    }

    /// Moves what can be moved from these logs, and returns whether there was any.
    fn merge_into(
        &mut self,
        id: Option<TimelineId>,
        peers: &mut [Peer<'_>],
        company: Company,
    ) -> bool {
        let is_any_behind = peers.iter().any(|peer| peer.log.is_behind());
        let frontier = id.filter(|_| !is_any_behind).and_then(|id| self.frontier(id));
        let mut has_moved = false;
        while let Some(place) = self.next_of(peers, frontier, company) {
            self.push_first_of(&mut peers[place]);
            has_moved = true;
            // The log must be read on, or has gone on to another time.
            let next = peers[place].log.queue.first();
            let was_set_back = peers[place].log.queue.first_unless_set_back().is_none();
            if was_set_back || next.is_none_or(|next| self.timelines.for_time(next.end()) != id) {
                break;
            }
        }
        if let Some((id, frontier)) = id.zip(frontier).filter(|_| !has_moved) {
            self.timelines.advance(id, frontier);
        }
        has_moved
    }

    /// The log whose first observation is the earliest, unless an earlier one may still come.
    fn next_of(
        &self,
        peers: &[Peer<'_>],
        frontier: Option<Instant>,
        company: Company,
    ) -> Option<usize> {
        let logs = || peers.iter().map(|peer| &*peer.log);
        let firsts =
            || logs().enumerate().filter_map(|(place, log)| Some((place, log.queue.first()?)));
        let (place, earliest) = firsts().min_by_key(|(_, first)| first.end())?;
        let is_in_order = logs().all(|log| !log.is_behind() || log.knows_what_is_next());
        let has_waited = company == Company::ApiserverAlone
            || frontier.is_some_and(|frontier| earliest.end() < frontier)
            || firsts().any(|(_, first)| self.now - first.written >= GRACE);
        ((is_in_order && has_waited) || logs().any(LiveLog::must_be_emptied)).then_some(place)
    }

    fn push_first_of(&mut self, peer: &mut Peer<'_>) {
        let Some(Queued { mut observation, lane, key, read, .. }) = peer.log.pop(&mut self.matcher)
        else {
            return;
        };
        observation.position.offset = self.next_serial;
        self.held.insert(self.next_serial, LineRef { log: peer.name.clone(), lane, key, read });
        self.next_serial += 1;
        self.timelines.push(observation, self.now);
    }

    /// The last tick for which some evidence has waited as long as it would if it were written live.
    fn frontier(&self, id: TimelineId) -> Option<Instant> {
        let is_over =
            |&(seen, tick): &(&Observation, Instant)| self.wall_time_of(tick, seen) <= self.now;
        self.timelines.dues_of(id).filter(is_over).map(|(_, tick)| tick).max()
    }

    fn wall_time_of(&self, tick: Instant, seen: &Observation) -> Instant {
        self.held[&seen.position.offset].read + (tick - seen.interval.end) + WRITE_DELAY
    }

    fn company(&self) -> Company {
        let kinds = || self.logs.values().map(|log| &log.content().kinds);
        let has_others =
            kinds().flatten().any(|kind| matches!(kind, LogKind::Audit | LogKind::Etcd));
        let may_have_others = self.logs.len() < self.expected_logs
            || (self.logs.len() > 1 && kinds().any(|kinds| kinds.is_empty()));
        if has_others || may_have_others { Company::OtherLogs } else { Company::ApiserverAlone }
    }

    fn records(&self) -> HttplogHabit {
        let has_httplog =
            |log: &LiveLog| log.content().apiserver.latest().visibility() == Visibility::Requests;
        if self.logs.values().any(has_httplog) {
            HttplogHabit::Expected
        } else {
            HttplogHabit::NotSeen
        }
    }
}
