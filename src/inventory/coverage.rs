//! When the logs could have shown every request, and where they are blind.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bystanders::is_an_add_on;
use super::content::kind_of;
use super::fetch::Obstacle;
use super::logs::range_of;
use super::runs::{RAGGED_EDGE, Runs, ServerRun, Visibility};
use crate::model::{
    Body, Duration, Interval, Load, LogKind, Observation, RequestLog, SECOND, Times, UsedLog,
};

/// A silence in which a log would usually have this many requests is a hole, a hang or a restart.
const MISSED_REQUESTS: i64 = 20;
/// A stale token or two are everyday. This many 401s in a second, and a quarter of all, are not.
const MANY_REFUSALS: usize = 5;
/// Even an idle apiserver renews its own lease every 10 s.
const LONGEST_IDLE_SILENCE: Duration = Duration::seconds(12);

/// A time for which the logs cannot show that no request was slow or failed.
#[derive(Clone, Debug, PartialEq)]
pub struct BlindSpot {
    /// The server or the log. It is absent where all of the input is meant.
    pub server: Option<Arc<str>>,
    /// It is absent if no log has a time.
    pub interval: Option<Interval>,
    pub why: Blindness,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Blindness {
    NoKnownLog,
    /// All of the time that was asked about is after the logs, or before them.
    BeyondTheLogs {
        is_later: bool,
    },
    NoApiserverLog,
    /// The apiserver's own log is all there is, and it shows this much.
    NoRequestLog(Visibility),
    /// A log of requests has none that ended in this time.
    Silence,
    /// Requests were received, and the log has no end of theirs.
    MissingEnds,
    /// One log tells of this time twice, so it may be that of two servers.
    RepeatedTime,
    /// The filters leave out all of an incident.
    FilteredOut,
    NoReads,
    /// It is a provider's summary of the audit log, which does not show how long each request took.
    NoLengths,
    /// Many requests failed to authenticate, which may be the fault of either side.
    Refusals,
    /// Health checks failed, as after a restart. No log has the requests that found the server down.
    Unhealthy,
    FewerLogsThanServers {
        logs: usize,
        servers: usize,
    },
    UnreadableEvents(u64),
    UnreadableInput,
    /// The cluster did not give that log.
    NotFetched(LogKind, Obstacle),
}

/// It takes observations in about the order of time, the load among them.
#[derive(Debug, Default)]
pub struct Coverage {
    /// What is usual for a log is learnt in this time, so that its other requests need not be read.
    pub judged: Option<Interval>,
    request_logs: BTreeMap<(RequestLog, Arc<str>), RequestCoverage>,
    apiservers: BTreeMap<Arc<str>, Runs>,
    /// The times in which health checks kept failing.
    unhealthy: Times,
    /// When each log received the requests that it never shows to have ended.
    missing_ends: BTreeMap<Arc<str>, Times>,
}

#[derive(Debug, Default)]
struct RequestCoverage {
    /// The runs of seconds in which requests ended.
    busy: Times,
    requests: i64,
    has_reads: bool,
    lacks_lengths: bool,
    has_core_requests: bool,
    /// The times in which many requests were refused with 401.
    refusals: Times,
}

impl Coverage {
    pub fn note(&mut self, seen: &Observation) {
        let server = || seen.origin.server.clone();
        match kind_of(seen) {
            _ if seen.origin.bystander.is_some() => return,
            Some(LogKind::Apiserver) => self.apiservers.entry(server()).or_default().note(seen),
            Some(LogKind::Audit) => {}
            _ => return,
        }
        if let Body::Load(load) = &seen.body {
            let log = self.request_logs.entry((load.log, server())).or_default();
            if self.judged.is_none_or(|time| time.overlaps(seen.interval)) {
                log.add(seen.interval, load);
            }
        } else if seen.request().is_some_and(|it| it.is_unfinished) {
            self.missing_ends.entry(server()).or_default().push(seen.interval.padded(SECOND));
        } else if seen.request().is_some_and(|it| it.is_health_check() && it.status >= Some(500)) {
            self.unhealthy.push(seen.interval.padded(RAGGED_EDGE));
        }
    }

    /// The run of an apiserver whose own log would show least.
    pub fn dimmest_run(&self, logs: &[UsedLog]) -> ServerRun {
        let runs = apiservers(logs).flat_map(|log| self.runs_of(log));
        runs.map(|(_, run)| run).min_by_key(ServerRun::visibility).unwrap_or_default()
    }

    pub fn lacks_lengths(&self) -> bool {
        self.request_logs.values().any(|log| log.lacks_lengths)
    }

    /// Whether any apiserver logs its requests in its own log.
    pub fn has_httplog(&self, logs: &[UsedLog]) -> bool {
        let mut runs = apiservers(logs).flat_map(|log| self.runs_of(log));
        runs.any(|(_, run)| run.visibility() == Visibility::Requests)
    }

    /// Within `asked`, which completes the range of the logs with the times that the user gave.
    /// One kind of request log is enough, if every log of that kind covers all of it.
    pub fn blind_spots(
        &self,
        logs: &[UsedLog],
        asked: impl Fn(Interval) -> Interval,
    ) -> Vec<BlindSpot> {
        let Some(of_the_logs) = range_of(logs, |kind| kind != LogKind::Other) else {
            let interval = range_of(logs, |_| true).map(asked);
            let why =
                if interval.is_some() { Blindness::NoApiserverLog } else { Blindness::NoKnownLog };
            return vec![BlindSpot { server: None, interval, why }];
        };
        let (range, apiservers) = (asked(of_the_logs), Vec::from_iter(apiservers(logs)));
        if !range.overlaps(of_the_logs) {
            let why = Blindness::BeyondTheLogs { is_later: range.start > of_the_logs.end };
            return vec![BlindSpot { server: None, interval: Some(range), why }];
        }
        let is_long = of_the_logs.length() > RAGGED_EDGE * 2;
        let required = if is_long { asked(of_the_logs.padded(-RAGGED_EDGE)) } else { range };
        let is_ragged_edge = |spot: &BlindSpot| {
            matches!(spot.why, Blindness::Silence | Blindness::MissingEnds)
                && spot.interval.is_some_and(|it| !it.overlaps(required))
        };
        let by_kind = [RequestLog::Audit, RequestLog::Httplog].into_iter().filter_map(|kind| {
            let mut spots = self.holes(kind, &apiservers, range)?;
            spots.extend(self.unhealthy_times(range, of_the_logs));
            spots.retain(|spot| !is_ragged_edge(spot));
            Some(spots)
        });
        by_kind
            .min_by_key(Vec::len)
            .unwrap_or_else(|| self.without_request_logs(&apiservers, range))
    }

    fn unhealthy_times(
        &self,
        range: Interval,
        of_the_logs: Interval,
    ) -> impl Iterator<Item = BlindSpot> {
        // A log may begin with its server's start. That is no trouble, unless that very time is asked about.
        let is_a_first_start = move |time: &Interval| {
            let mut firsts = self.request_logs.values().filter_map(|log| log.busy.iter().next());
            range.start <= of_the_logs.start
                && firsts.any(|first| time.contains(Interval::at(first.start)))
        };
        let times =
            self.unhealthy.iter().filter(move |it| it.overlaps(range) && !is_a_first_start(it));
        times.map(|time| BlindSpot {
            server: None,
            interval: Some(time),
            why: Blindness::Unhealthy,
        })
    }

    fn runs_of(&self, log: &UsedLog) -> Vec<(Interval, ServerRun)> {
        let unknown = Runs::default();
        let runs = self.apiservers.get(&log.name).unwrap_or(&unknown).within(log.range);
        runs.map(|(time, run)| (time, run.clone())).collect()
    }

    /// Nothing if there is no log of that kind.
    fn holes(
        &self,
        kind: RequestLog,
        apiservers: &[&UsedLog],
        range: Interval,
    ) -> Option<Vec<BlindSpot>> {
        let (mut spots, mut logs) = (Vec::new(), 0);
        let of_its_kind = self.request_logs.iter().filter(|((its, _), _)| *its == kind);
        for ((_, name), log) in of_its_kind.filter(|(_, log)| !log.is_an_add_ons()) {
            let spot = |interval, why| BlindSpot {
                server: Some(name.clone()),
                interval: Some(interval),
                why,
            };
            spots.extend(log.silences(range).map(|hole| spot(hole, Blindness::Silence)));
            let refusals = log.refusals.iter().filter(|time| time.overlaps(range));
            spots.extend(refusals.map(|time| spot(time, Blindness::Refusals)));
            let missing_ends = self.missing_ends.get(name).into_iter().flat_map(Times::iter);
            let missing_ends =
                missing_ends.filter(|it| kind == RequestLog::Audit && it.overlaps(range));
            spots.extend(missing_ends.map(|time| spot(time, Blindness::MissingEnds)));
            if log.lacks_lengths {
                spots.push(spot(range, Blindness::NoLengths));
            }
            if !log.has_reads && !log.busy.is_empty() {
                spots.push(spot(range, Blindness::NoReads));
            }
            logs += 1;
        }
        let at_once = |log: &&UsedLog| {
            apiservers
                .iter()
                .filter(|other| other.range.overlaps(Interval::at(log.range.start)))
                .count()
        };
        let servers = apiservers.iter().map(at_once).max().unwrap_or(0);
        if logs < servers {
            let why = Blindness::FewerLogsThanServers { logs, servers };
            spots.push(BlindSpot { server: None, interval: Some(range), why });
        }
        (logs > 0).then_some(spots)
    }

    fn without_request_logs(&self, apiservers: &[&UsedLog], range: Interval) -> Vec<BlindSpot> {
        let mut spots = Vec::new();
        for log in apiservers {
            for (run, facts) in self.runs_of(log).into_iter().filter(|(run, _)| run.overlaps(range))
            {
                let interval = run.clipped_to(range);
                let (server, why) =
                    (Some(log.name.clone()), Blindness::NoRequestLog(facts.visibility()));
                spots.push(BlindSpot { server, interval: Some(interval), why });
            }
        }
        if spots.is_empty() {
            spots.push(BlindSpot {
                server: None,
                interval: Some(range),
                why: Blindness::NoApiserverLog,
            });
        }
        spots
    }
}

fn apiservers(logs: &[UsedLog]) -> impl Iterator<Item = &UsedLog> {
    logs.iter().filter(|log| log.kind == LogKind::Apiserver)
}

impl RequestCoverage {
    fn add(&mut self, second: Interval, load: &Load) {
        self.lacks_lengths |= load.lacks_lengths;
        self.has_reads |= load.has_reads;
        self.has_core_requests |= load.has_core_requests;
        self.requests += load.requests.len() as i64;
        // An audit log's first and last lines are an empty load, whatever their stage.
        if !load.requests.is_empty() {
            self.busy.push(second);
        }
        if load.unauthenticated as usize >= MANY_REFUSALS.max(load.requests.len() / 3) {
            self.refusals.push(second.padded(RAGGED_EDGE));
        }
    }

    /// An aggregated API server's log cannot vouch for kube-apiserver.
    fn is_an_add_ons(&self) -> bool {
        is_an_add_on(self.requests as u64, self.has_core_requests)
    }

    /// The parts of `range` in which the log is silent for longer than is usual for it.
    fn silences(&self, range: Interval) -> impl Iterator<Item = Interval> {
        let usual = self.busy.length() / self.requests.max(1);
        let longest = (usual * MISSED_REQUESTS).min(LONGEST_IDLE_SILENCE);
        let counts = move |gap: &Interval| {
            gap.length() > longest && gap.start < range.end && range.start < gap.end
        };
        self.busy.gaps().filter(counts).map(move |gap| gap.clipped_to(range))
    }
}
