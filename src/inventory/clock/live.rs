//! The offsets of logs that are still being written. Only the latest of each clock is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::matching::{ProbeIndex, Question, SoleSighting};
use super::probe::Probe;
use super::sighting::Sighting;
use super::track::Track;
use crate::model::{Clock, Observation, Service, YearBasis, ZoneBasis};

/// A probe has up to three, so this is about as many as a full queue holds.
const KEPT_KEYS: usize = 8192;
/// A log whose every line has another label must not fill the memory.
const MOST_SERVERS: usize = 64;
/// A state of version 2 has one zone for all servers in a log. It is kept under this name.
const ANY_SERVER: &str = "";

/// The log, and the server in it.
type LiveWriter = (Arc<str>, Arc<str>);
/// By the log that they are about, each with its server.
pub type ZoneSightings = BTreeMap<Arc<str>, Vec<(Arc<str>, Sighting)>>;

/// The latest probes of all logs.
pub struct LiveMatcher {
    certain: ProbeIndex<()>,
    doubtful: ProbeIndex<LiveWriter>,
    requests: ProbeIndex<()>,
    /// By their members.
    calls: ProbeIndex<Arc<str>>,
}

impl Default for LiveMatcher {
    fn default() -> Self {
        Self {
            certain: ProbeIndex::of_the_latest(KEPT_KEYS),
            doubtful: ProbeIndex::of_the_latest(KEPT_KEYS),
            requests: ProbeIndex::of_the_latest(KEPT_KEYS),
            calls: ProbeIndex::of_the_latest(KEPT_KEYS),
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
        let mut note = |(log, server): &LiveWriter, own: Probe, certain: &ProbeIndex<()>| {
            if let Some(sighting) = sole(Question::Zone, own, certain) {
                found.entry(log.clone()).or_default().push((server.clone(), sighting));
            }
        };
        if read.clock.basis == ZoneBasis::Assumed {
            let writer = (log.clone(), read.server.clone());
            note(&writer, read.probe, &self.certain);
            self.doubtful.add(&writer, read.probe);
        } else if read.clock.year == YearBasis::Known {
            self.certain.add(&(), read.probe);
            let fits = |own: Probe| {
                Question::Zone.sighting(own, read.probe).is_some_and(|it| it.allows(it.middle()))
            };
            // In a flood, one probe fits hundreds, and a few of those say as much.
            for (writer, own) in
                self.doubtful.namesakes(read.probe).filter(|(_, own)| fits(*own)).take(4)
            {
                note(writer, *own, &self.certain);
            }
        }
    }

    /// etcd's calls are compared with these. Its zone must be settled as far as it can be.
    pub fn add_request(&mut self, probe: Probe) {
        self.requests.add(&(), Probe { id: 0, is_failure: false, ..probe });
    }
}

fn sole(question: Question, own: Probe, references: &ProbeIndex<()>) -> Option<Sighting> {
    let mut sole = SoleSighting::default();
    let sightings = references.namesakes(own).filter_map(|&((), it)| question.sighting(own, it));
    sightings.for_each(|sighting| sole.offer(sighting));
    sole.get()
}

/// The clocks of the servers in one log. `tail` saves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveClock {
    zones: BTreeMap<Arc<str>, Track<()>>,
    skews: BTreeMap<Arc<str>, Track<()>>,
}

impl LiveClock {
    /// Returns whether an offset has changed.
    pub fn add_zone(&mut self, server: &Arc<str>, sighting: Sighting) -> bool {
        add(&mut self.zones, server, sighting)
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
        if matcher
            .calls
            .namesakes(as_logged)
            .any(|(its, call)| its == member && call.is_another_record_of(as_logged))
        {
            return false;
        }
        matcher.calls.add(member, as_logged);
        sole(Question::Skew, as_logged, &matcher.requests)
            .is_some_and(|it| add(&mut self.skews, member, it))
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
    let has_room = tracks.len() < MOST_SERVERS || tracks.contains_key(server);
    has_room && tracks.entry(server.clone()).or_default().add((), sighting).is_some()
}
