//! The offsets of logs that are still being written. Only the latest of each clock is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::index::ProbeIndex;
use super::matching::{Question, SoleSighting};
use super::probe::Probe;
use super::sighting::Sighting;
use super::track::Track;
use crate::inventory::CallCounts;
use crate::model::{Clock, Duration, Instant, Observation, Service, YearBasis, ZoneBasis};

/// About as many as a full queue holds.
const KEPT_PROBES: usize = 4096;
/// In a flood, one probe fits hundreds, and a few of those say as much.
const MOST_SIGHTINGS_OF_A_PROBE: usize = 4;
/// The sightings of one log come no further out of order than this.
const DISORDER: Duration = Duration::seconds(120);
/// A log whose every line has another label must not fill the memory.
const MOST_SERVERS: usize = 64;
/// A state of version 2 has one zone for all servers in a log. It is kept under this name.
const ANY_SERVER: &str = "";

/// By the log that they are about.
pub type ZoneSightings = BTreeMap<Arc<str>, Vec<ZoneSighting>>;

pub struct ZoneSighting {
    server: Arc<str>,
    /// The end of the work, as that server logged it.
    logged: Instant,
    sighting: Sighting,
}

/// Whose a probe with no zone is, and what it has shown so far. Its true partner may be forgotten
/// before it is, and a later one that fits by chance must not pass for that.
struct Doubt {
    log: Arc<str>,
    server: Arc<str>,
    shown: SoleSighting,
}

/// The latest probes of all logs.
pub struct LiveMatcher {
    certain: ProbeIndex<()>,
    doubtful: ProbeIndex<Doubt>,
    requests: ProbeIndex<()>,
    /// By their members.
    calls: ProbeIndex<Arc<str>>,
}

impl Default for LiveMatcher {
    fn default() -> Self {
        Self {
            // These come from the audit log and from etcd's.
            certain: ProbeIndex::of_the_latest(2 * KEPT_PROBES),
            doubtful: ProbeIndex::of_the_latest(KEPT_PROBES),
            requests: ProbeIndex::of_the_latest(KEPT_PROBES),
            calls: ProbeIndex::of_the_latest(KEPT_PROBES),
        }
    }
}

/// A probe as its log has it, with whose it is.
pub struct LiveProbe {
    probe: Probe,
    server: Arc<str>,
    clock: Clock,
    pub is_of_a_request: bool,
}

impl LiveProbe {
    pub fn of(seen: &Observation) -> Option<Self> {
        let probe = Some(Probe::of(seen)).filter(|probe| probe.keys().next().is_some())?;
        let is_of_a_request = seen.block().is_some() || seen.request().is_some();
        Some(Self { probe, server: seen.origin.server.clone(), clock: seen.clock, is_of_a_request })
    }
}

impl LiveMatcher {
    /// It may show its own zone, or that of earlier ones.
    pub fn find_zones(&mut self, log: &Arc<str>, read: &LiveProbe, found: &mut ZoneSightings) {
        let mut room = MOST_SIGHTINGS_OF_A_PROBE;
        let mut note = |doubt: &Doubt, own: Probe| {
            if let Some(sighting) = doubt.shown.get().filter(|_| room > 0) {
                let (server, logged) = (doubt.server.clone(), own.interval.end);
                let of_its_log = found.entry(doubt.log.clone()).or_default();
                of_its_log.push(ZoneSighting { server, logged, sighting });
                room -= 1;
            }
        };
        if read.clock.basis == ZoneBasis::Assumed {
            let shown = sole(Question::Zone, read.probe, &mut self.certain);
            let doubt = Doubt { log: log.clone(), server: read.server.clone(), shown };
            note(&doubt, read.probe);
            self.doubtful.add(doubt, read.probe);
        } else if read.clock.year == YearBasis::Known {
            self.certain.add((), read.probe);
            self.doubtful.visit_namesakes(read.probe, |doubt, own| {
                let Some(sighting) = Question::Zone.sighting(own, read.probe) else { return };
                let before = doubt.shown.get();
                doubt.shown.offer(sighting);
                if doubt.shown.get() != before {
                    note(doubt, own);
                }
            });
        }
    }

    /// etcd's calls are compared with these. Its zone must be settled as far as it can be.
    pub fn add_request(&mut self, probe: Probe) {
        self.requests.add((), Probe { id: 0, is_failure: false, ..probe });
    }
}

fn sole(question: Question, own: Probe, references: &mut ProbeIndex<()>) -> SoleSighting {
    let mut sole = SoleSighting::default();
    references.visit_namesakes(own, |(), reference| {
        if let Some(sighting) = question.sighting(own, reference) {
            sole.offer(sighting);
        }
    });
    sole
}

/// The clocks of the servers in one log. `tail` saves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveClock {
    zones: BTreeMap<Arc<str>, Track<()>>,
    skews: BTreeMap<Arc<str>, Track<()>>,
    /// By the member of etcd.
    pub calls: BTreeMap<Arc<str>, CallCounts>,
    /// For each server with a firm zone, the true time of the last work that agreed with it.
    #[serde(skip)]
    confirmed: BTreeMap<Arc<str>, Instant>,
}

impl LiveClock {
    /// Returns whether an offset has changed.
    pub fn add_zone(&mut self, found: &ZoneSighting) -> bool {
        let ZoneSighting { server, logged, sighting } = found;
        let true_time = *logged - sighting.middle();
        let firm_zone = self.zones.get(server).and_then(Track::firm_offset);
        if firm_zone.is_some_and(|zone| sighting.allows(zone)) {
            self.confirmed.insert(server.clone(), true_time);
        }
        // Work that is read before its other account may fit an earlier one by chance. But a
        // change of zone does not make the true time run back.
        let runs_back = self.confirmed.get(server).is_some_and(|&last| last - true_time > DISORDER);
        let is_chance = runs_back && sighting.may_be_chance();
        !is_chance && add(&mut self.zones, server, *sighting)
    }

    /// Returns whether an offset has changed. A call must have waited for its request to be read,
    /// or an earlier one like it would pass for that.
    pub fn add_skew(&mut self, seen: &Observation, matcher: &mut LiveMatcher) -> bool {
        if seen.etcd_call().is_none() {
            return false;
        }
        let as_logged =
            Probe { interval: seen.interval.shifted(seen.clock.moved()), ..Probe::of(seen) };
        let member = &seen.origin.server;
        let mut is_known = false;
        matcher.calls.visit_namesakes(as_logged, |its, call| {
            is_known |= its == member && call.is_another_record_of(as_logged);
        });
        if is_known || as_logged.keys().next().is_none() {
            return false;
        }
        matcher.calls.add(member.clone(), as_logged);
        let shown = sole(Question::Skew, as_logged, &mut matcher.requests).get();
        let has_changed = shown.is_some_and(|it| add(&mut self.skews, member, it));
        let skew = self.skews.get(member).and_then(Track::offset);
        let is_found = shown.zip(skew).is_some_and(|(shown, skew)| shown.allows(skew));
        if let Some(calls) = of_server(&mut self.calls, member) {
            *calls += CallCounts { sought: 1, found: is_found.into() };
        }
        has_changed
    }

    /// Puts an observation on the latest offsets, whichever it was on before.
    pub fn apply(&self, seen: &mut Observation) {
        let mut clock = self.in_its_zone(&seen.origin.server, seen.clock);
        if seen.origin.emitter.service == Service::Etcd {
            clock.ahead =
                self.skews.get(&seen.origin.server).and_then(Track::offset).unwrap_or_default();
        }
        seen.interval = seen.interval.shifted(seen.clock.correction() - clock.correction());
        seen.clock = clock;
    }

    pub fn in_utc(&self, read: &LiveProbe) -> Probe {
        let shift =
            read.clock.correction() - self.in_its_zone(&read.server, read.clock).correction();
        Probe { interval: read.probe.interval.shifted(shift), ..read.probe }
    }

    fn in_its_zone(&self, server: &str, clock: Clock) -> Clock {
        let zone = [server, ANY_SERVER].into_iter().find_map(|name| self.zones.get(name)?.offset());
        match (clock.basis, zone) {
            (ZoneBasis::Assumed | ZoneBasis::Aligned, Some(ahead)) => clock.aligned(ahead),
            _ => clock,
        }
    }
}

fn add(tracks: &mut BTreeMap<Arc<str>, Track<()>>, server: &Arc<str>, sighting: Sighting) -> bool {
    of_server(tracks, server).is_some_and(|track| track.add((), sighting).is_some())
}

/// Nothing if there are too many servers.
fn of_server<'a, T: Default>(
    by_server: &'a mut BTreeMap<Arc<str>, T>,
    server: &Arc<str>,
) -> Option<&'a mut T> {
    let has_room = by_server.len() < MOST_SERVERS || by_server.contains_key(server);
    has_room.then(|| by_server.entry(server.clone()).or_default())
}

#[cfg(test)]
mod tests {
    use super::super::sighting::{ENOUGH_WEIGHT, WEIGHT_OF_AN_ID};
    use super::*;
    use crate::model::{HOUR, Interval, SECOND};

    #[test]
    fn a_request_that_has_met_its_call_shows_no_other_zone_when_that_is_forgotten() {
        let mut matcher = LiveMatcher::default();
        let mut zones_shown_by = |basis, object, end: Duration| {
            let interval = Interval::ending(Instant::default() + end, SECOND);
            let probe = Probe { interval, id: 0, object, is_failure: false };
            let clock = Clock { basis, year: YearBasis::Known, ..Clock::default() };
            let read = LiveProbe { probe, server: "server".into(), clock, is_of_a_request: false };
            let mut found = ZoneSightings::new();
            matcher.find_zones(&"log".into(), &read, &mut found);
            Vec::from_iter(found.into_values().flatten().map(|it| it.sighting.middle()))
        };
        assert_eq!(zones_shown_by(ZoneBasis::Assumed, 1, HOUR), []);
        assert_eq!(zones_shown_by(ZoneBasis::Absolute, 1, HOUR), [Duration::ZERO]);
        for _ in 0..2 * KEPT_PROBES {
            zones_shown_by(ZoneBasis::Absolute, 2, HOUR);
        }
        assert_eq!(zones_shown_by(ZoneBasis::Absolute, 1, HOUR * 2), []);
    }

    #[test]
    fn a_firm_zone_moves_ahead_only_if_the_true_time_does_not_run_back() {
        let zone_after = |logged: Duration, weight| {
            let mut clock = LiveClock::default();
            let agreeing = [(Duration::ZERO, Duration::ZERO); 4];
            for (logged, zone) in agreeing.into_iter().chain([(logged, HOUR); 3]) {
                let sighting = Sighting::around(zone, Duration::ZERO, weight);
                let logged = Instant::default() + logged;
                clock.add_zone(&ZoneSighting { server: "server".into(), logged, sighting });
            }
            clock.zones["server"].offset()
        };
        assert_eq!(zone_after(SECOND, ENOUGH_WEIGHT), Some(Duration::ZERO));
        assert_eq!(zone_after(HOUR + SECOND, ENOUGH_WEIGHT), Some(HOUR));
        assert_eq!(zone_after(SECOND, WEIGHT_OF_AN_ID), Some(HOUR));
    }
}
