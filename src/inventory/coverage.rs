//! When the logs could have shown every request, and where they are blind.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ServerFacts, Visibility};
use crate::model::{
    Body, Duration, EventKind, Instant, Interval, LogKind, Observation, RequestLog, Service,
    UsedLog,
};

/// A silence in which a log would usually have this many requests is a hole, a hang or a restart.
const MISSED_REQUESTS: i64 = 20;
/// A stale token or two are everyday. This many 401s in a second, and a quarter of all, are not.
const MANY_REFUSALS: usize = 5;
/// Even an idle apiserver renews its own lease every 10 s.
const LONGEST_IDLE_SILENCE: Duration = Duration::seconds(12);
/// A server logs this long before it serves, and files are not all fetched at one moment.
pub const RAGGED_EDGE: Duration = Duration::seconds(8);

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
    NoApiserverLog,
    /// The apiserver's own log is all there is, and it shows this much.
    NoRequestLog(Visibility),
    /// A log of requests has none that ended in this time.
    Silence,
    NoReads,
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
}

/// It takes observations in about the order of time, the load among them.
#[derive(Debug, Default)]
pub struct Coverage {
    request_logs: BTreeMap<(RequestLog, Arc<str>), RequestCoverage>,
    apiservers: BTreeMap<Arc<str>, Runs>,
    /// The times in which health checks kept failing.
    unhealthy: Vec<Interval>,
}

#[derive(Debug, Default)]
struct RequestCoverage {
    /// The runs of seconds in which requests ended.
    busy: Vec<Interval>,
    requests: i64,
    has_reads: bool,
    /// The times in which many requests were refused with 401.
    refusals: Vec<Interval>,
}

/// An upgrade or a flag changes what a server logs, so each of its runs has facts of its own.
#[derive(Debug, Default)]
struct Runs {
    /// Before any start that the log shows.
    first: ServerFacts,
    later: Vec<(Instant, ServerFacts)>,
    /// A server lists its flags before it states its version.
    next: ServerFacts,
}

impl Coverage {
    pub fn note(&mut self, seen: &Observation) {
        let server = || seen.origin.server.clone();
        if let Body::Load(load) = &seen.body {
            let log = self.request_logs.entry((load.log, server())).or_default();
            log.has_reads |= load.has_reads;
            log.requests += load.requests.len() as i64;
            // An audit log's first and last lines are an empty load, whatever their stage.
            if !load.requests.is_empty() {
                extend(&mut log.busy, seen.interval);
            }
            if load.unauthenticated as usize >= MANY_REFUSALS.max(load.requests.len() / 3) {
                extend(&mut log.refusals, seen.interval.padded(RAGGED_EDGE));
            }
        } else if seen.request().is_some_and(|it| it.is_health_check() && it.status >= Some(500)) {
            extend(&mut self.unhealthy, seen.interval.padded(RAGGED_EDGE));
        } else if seen.origin.emitter.service == Service::Apiserver
            && matches!(seen.body, Body::Block(_) | Body::Event(_))
        {
            self.apiservers.entry(server()).or_default().note(seen);
        }
    }

    /// One kind of request log is enough, if every log of that kind covers all of `range`.
    pub fn blind_spots(&self, logs: &[UsedLog], range: Interval) -> Vec<BlindSpot> {
        let apiservers: Vec<_> = logs.iter().filter(|log| log.kind == LogKind::Apiserver).collect();
        let kinds = [RequestLog::Audit, RequestLog::Httplog];
        let by_kind = kinds.into_iter().filter_map(|kind| self.holes(kind, &apiservers, range));
        by_kind
            .min_by_key(Vec::len)
            .unwrap_or_else(|| self.without_request_logs(&apiservers, range))
    }

    /// Nothing if there is no log of that kind.
    fn holes(
        &self,
        kind: RequestLog,
        apiservers: &[&UsedLog],
        range: Interval,
    ) -> Option<Vec<BlindSpot>> {
        let (mut spots, mut logs) = (Vec::new(), 0);
        for ((_, name), log) in self.request_logs.iter().filter(|((its, _), _)| *its == kind) {
            let spot = |interval, why| BlindSpot {
                server: Some(name.clone()),
                interval: Some(interval),
                why,
            };
            spots.extend(log.silences(range).map(|hole| spot(hole, Blindness::Silence)));
            let refusals = log.refusals.iter().filter(|time| time.overlaps(range));
            spots.extend(refusals.map(|&time| spot(time, Blindness::Refusals)));
            if !log.has_reads && !log.busy.is_empty() {
                spots.push(spot(range, Blindness::NoReads));
            }
            logs += 1;
        }
        // A log may begin with its server's start.
        let begins_in = |time: &Interval| {
            let mut firsts = self.request_logs.values().filter_map(|log| log.busy.first());
            firsts.any(|first| time.contains(Interval::at(first.start)))
        };
        for &time in self.unhealthy.iter().filter(|it| it.overlaps(range) && !begins_in(it)) {
            spots.push(BlindSpot { server: None, interval: Some(time), why: Blindness::Unhealthy });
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
        let (mut spots, unknown) = (Vec::new(), Runs::default());
        for log in apiservers {
            let runs = self.apiservers.get(&log.name).unwrap_or(&unknown);
            for (run, facts) in runs.within(log.range).filter(|(run, _)| run.overlaps(range)) {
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

impl RequestCoverage {
    /// The parts of `range` in which the log is silent for longer than is usual for it.
    fn silences(&self, range: Interval) -> impl Iterator<Item = Interval> {
        let busy_time: Duration = self.busy.iter().map(|it| it.length()).sum();
        let longest =
            (busy_time / self.requests.max(1) * MISSED_REQUESTS).min(LONGEST_IDLE_SILENCE);
        let starts = [Instant::MIN].into_iter().chain(self.busy.iter().map(|it| it.end));
        let ends = self.busy.iter().map(|it| it.start).chain([Instant::MAX]);
        let counts = move |&(start, end): &(Instant, Instant)| {
            end - start > longest && start < range.end && range.start < end
        };
        let within_range = move |(start, end)| Interval::new(start, end).clipped_to(range);
        starts.zip(ends).filter(counts).map(within_range)
    }
}

impl Runs {
    /// Each run, with the part of the log's time that it has.
    fn within(&self, log: Interval) -> impl Iterator<Item = (Interval, &ServerFacts)> {
        let starts = self.later.iter().map(|(start, facts)| (*start, facts));
        let ends = starts.clone().map(|(start, _)| start).chain([log.end]);
        // The few lines before a log's first start are of that start.
        let begins_with_a_start =
            self.later.first().is_some_and(|(start, _)| *start - log.start < RAGGED_EDGE);
        let runs = [(log.start, &self.first)].into_iter().chain(starts).zip(ends);
        runs.skip(usize::from(begins_with_a_start))
            .map(|((start, facts), end)| (Interval::new(start, end.max(start)), facts))
    }

    fn note(&mut self, seen: &Observation) {
        let time = seen.interval.end;
        match seen.event().map(|event| &event.kind) {
            Some(EventKind::Flag { .. }) => return self.next.note(seen),
            Some(EventKind::Started { version: Some(_) }) => {
                self.later.push((time, std::mem::take(&mut self.next)));
            }
            _ => {}
        }
        let run = self.later.iter_mut().rfind(|(start, _)| *start <= time);
        run.map_or(&mut self.first, |(_, facts)| facts).note(seen);
    }
}

/// Adds a time that is no earlier than the others, and joins it to the last if they touch.
fn extend(times: &mut Vec<Interval>, time: Interval) {
    match times.last_mut() {
        Some(last) if time.start <= last.end => *last = last.hull(time),
        _ => times.push(time),
    }
}
