//! Takes findings, has the detector settle them, and makes the report of what comes out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::detector::{Detector, Intake, Marks, Settled};
use super::etcd::is_a_call;
use super::figure_counter::FigureCounter;
use super::figures;
use super::incident::errors;
use super::{Call, Incident, Lease, LoggedError, Occurrence, Report, leases};
use crate::inventory::{BlindSpot, Blindness, Inventory, Visibility};
use crate::model::{Duration, Filter, Finding, Interval, Times, Trace};

const CALLS_OF_AN_INCIDENT: usize = 3;

/// What a report needs to know that only the whole reading shows.
pub struct Setting {
    pub visibility: Visibility,
    /// Every apiserver's own log would have a block for a slow request.
    pub shows_blocks: bool,
    pub blind_spots: Vec<BlindSpot>,
}

#[derive(Clone, Copy, Default)]
pub struct ReportOptions {
    /// How long the holders of leases may take to renew them, if the user knows.
    pub renew_deadline: Option<Duration>,
    /// How many calls it should have one by one. Only the page needs any.
    pub most_calls: usize,
}

pub struct Collector {
    filter: Filter,
    inventory: Inventory,
    detector: Detector,
    /// A search keeps only the calls that it may show, and their incidents.
    keeps_all: bool,
    /// So many are kept whole, at least. The figures count all.
    most_calls: usize,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    calls: Vec<Call>,
    figures: FigureCounter,
    /// From the first call to the last.
    range: Option<Interval>,
    other_programs: figures::Tallies,
    /// By their numbers, each with whether it is wanted.
    incidents: BTreeMap<u32, (Incident, bool)>,
    events: Vec<Occurrence>,
    errors: Vec<LoggedError>,
    leases: Vec<Lease>,
    long_spells: Vec<Interval>,
    /// The times of the incidents in the range that the filters leave out.
    left_out: Vec<Interval>,
    etcd_members: figures::Tallies,
    traces: u64,
    streams: u64,
    start_up_polls: u64,
}

impl Kept {
    fn count(&mut self, trace: &Trace, intake: Intake, is_watched: bool) {
        match intake {
            Intake::Context => return,
            Intake::StartUpPoll => return self.start_up_polls += 1,
            Intake::Stream => self.streams += 1,
            Intake::OtherProgram(call) if is_watched => {
                self.other_programs
                    .entry(call.name)
                    .or_default()
                    .add(call.duration(), call.has_failed);
                call.interval.widen(&mut self.range);
            }
            Intake::OtherProgram(_) | Intake::Call => {}
        }
        let parts = trace.block_count().saturating_sub(1);
        self.traces += 1 + parts;
    }

    /// The slowest stay, and the slowest few of each incident.
    fn thin_out_calls(&mut self, most: usize) {
        self.calls.sort_by_cached_key(|call| -call.duration());
        let (mut place, mut places) = (0, HashMap::<u32, usize>::default());
        self.calls.retain(|call| {
            let in_its_incident =
                call.incident.map(|it| *places.entry(it).and_modify(|it| *it += 1).or_default());
            place += 1;
            place <= most
                || (in_its_incident.is_some_and(|it| it < CALLS_OF_AN_INCIDENT)
                    && places.len() < most / 20)
        });
    }
}

impl Collector {
    pub fn new(filter: Filter, inventory: Inventory, options: ReportOptions) -> Self {
        let ReportOptions { renew_deadline, most_calls } = options;
        let detector = Detector::new(inventory.logs.clone(), renew_deadline);
        Self { filter, inventory, detector, keeps_all: true, most_calls, kept: Kept::default() }
    }

    /// It takes memory only for the traces that are added as watched.
    #[cfg(feature = "cli")]
    pub fn for_a_search(inventory: Inventory) -> Self {
        let options = ReportOptions { most_calls: usize::MAX, ..ReportOptions::default() };
        Self { keeps_all: false, ..Self::new(Filter::default(), inventory, options) }
    }

    pub fn add(&mut self, finding: &Finding, is_watched: bool) {
        let trace = if let Finding::Trace(trace) = finding { Some(trace) } else { None };
        let is_selected = trace.is_some_and(|trace| self.filter.matches(trace));
        let intake = self.detector.add(finding, Marks { is_selected, is_watched });
        if let Some(trace) = trace {
            self.count_etcds_calls(trace);
            if is_selected {
                self.kept.count(trace, intake, is_watched);
            }
        }
        if let Some(settled) = self.detector.advance(finding.end()) {
            self.keep(settled);
        }
    }

    fn count_etcds_calls(&mut self, trace: &Trace) {
        let calls = trace.evidence.iter().filter(|it| it.etcd_call().is_some_and(is_a_call));
        for seen in calls {
            if seen.bears_on_the_control_plane() && self.is_wanted(seen.interval) {
                let member = self.detector.names.intern(&seen.origin.server);
                self.kept
                    .etcd_members
                    .entry(member)
                    .or_default()
                    .add(seen.interval.length(), false);
            }
        }
    }

    fn is_in_range(&self, interval: Interval) -> bool {
        self.filter.covers(interval, self.inventory.offset)
    }

    fn is_wanted(&self, interval: Interval) -> bool {
        self.keeps_all && self.filter.asks_only_about_time() && self.is_in_range(interval)
    }

    fn keep(&mut self, mut settled: Settled) {
        settled.calls.retain(|call| call.is_selected && call.is_watched);
        settled.events.retain(|event| self.is_in_range(event.interval));
        settled.errors.retain(|error| self.is_wanted(error.interval));
        settled
            .renewals
            .retain(|lease| (lease.is_selected && self.keeps_all) || self.is_wanted(lease.renewal));
        for piece in settled.incidents {
            // Only an incident's span needs these.
            let piece = Incident { request_spans: Vec::new(), worst_calls: Vec::new(), ..piece };
            let is_wanted = self.is_wanted(piece.interval);
            match self.kept.incidents.get_mut(&piece.number) {
                Some((incident, was_wanted)) => {
                    incident.absorb(piece);
                    *was_wanted |= is_wanted;
                }
                // Its lists were cut from far longer ones, and a copy has none of their spare room.
                None => _ = self.kept.incidents.insert(piece.number, (piece.clone(), is_wanted)),
            }
        }
        let kept = &mut self.kept;
        for number in settled.calls.iter().filter_map(|call| call.incident) {
            kept.incidents.entry(number).and_modify(|(_, is_wanted)| *is_wanted = true);
        }
        let may_go_on = self.detector.unfinished_incidents();
        let unwanted = kept
            .incidents
            .extract_if(.., |number, (_, is_wanted)| !*is_wanted && !may_go_on.contains(number));
        let times = unwanted.map(|(_, (incident, _))| incident.interval);
        kept.left_out.extend(
            times.filter(|&it| self.keeps_all && self.filter.covers(it, self.inventory.offset)),
        );
        for call in &settled.calls {
            kept.figures.add(call, &self.detector.names);
            call.interval.widen(&mut kept.range);
        }
        if self.most_calls > 0 {
            kept.calls.append(&mut settled.calls);
        }
        if kept.calls.len() / 3 > self.most_calls / 2 {
            kept.thin_out_calls(self.most_calls);
        }
        kept.events.append(&mut settled.events);
        errors::add_to(&mut kept.errors, settled.errors);
        kept.leases = leases::worst_of_each(kept.leases.iter().chain(&settled.renewals));
        kept.long_spells.append(&mut settled.long_spells);
    }

    pub fn finish(mut self, setting: Setting) -> Report {
        let rest = self.detector.finish();
        self.keep(rest);
        let Self { inventory, detector: Detector { mut names, namesakes, .. }, kept, .. } = self;
        let Kept { mut calls, mut events, leases, .. } = kept;

        let visibility = least_visibility(setting.visibility, &setting.blind_spots);
        let filtered_out = |interval| BlindSpot {
            server: None,
            interval: Some(interval),
            why: Blindness::FilteredOut,
        };
        let blind_spots = setting
            .blind_spots
            .into_iter()
            .chain(kept.left_out.into_iter().map(filtered_out))
            .collect();
        let mut incidents =
            Vec::from_iter(kept.incidents.into_values().map(|(incident, _)| incident));
        incidents.sort_by_cached_key(|incident| (Reverse(incident.harm()), incident.interval));
        incidents.iter_mut().for_each(|incident| incident.conclude(setting.shows_blocks));
        let mut errors = kept.errors;
        errors.retain(|error| {
            error.is_notable
                || incidents.iter().flat_map(|it| &it.errors).any(|it| it.is_like(error))
        });
        errors.sort_by_key(|error| Reverse(error.count));
        let places: HashMap<u32, u32> = incidents.iter().map(|it| it.number).zip(0..).collect();
        let mut figures = kept.figures.finish(&namesakes, &mut names);
        for call in calls.iter_mut().chain(&mut figures.slowest) {
            call.incident = call.incident.and_then(|number| places.get(&number).copied());
        }
        calls.sort_by_cached_key(|call| call.interval.end);
        namesakes.tell_apart(&mut calls, &mut names);
        events.sort_by_cached_key(|event| event.interval.start);

        let of_the_rest =
            incidents.iter().map(|it| it.interval).chain(leases.iter().map(|it| it.renewal));
        Report {
            clock: inventory.offset,
            range: of_the_rest.chain(kept.range).reduce(Interval::hull),
            figures,
            incidents,
            long_spells: Times::from_iter(kept.long_spells),
            events,
            errors,
            leases,
            other_programs: figures::ranked(kept.other_programs),
            etcd_members: figures::ranked(kept.etcd_members),
            traces: kept.traces,
            streams: kept.streams,
            start_up_polls: kept.start_up_polls,
            sources: inventory.logs,
            drifts: inventory.drifts,
            unchecked_clocks: inventory.unchecked_clocks,
            visibility,
            blind_spots,
            etcd_clusters: inventory.etcd_clusters,
            platform: inventory.platform,
            filters: Vec::new(),
            calls,
            names,
        }
    }
}

/// One server that shows less, or one run of it, is enough to hide a slow request.
fn least_visibility(at_best: Visibility, blind_spots: &[BlindSpot]) -> Visibility {
    let in_spot = |spot: &BlindSpot| match spot.why {
        Blindness::NoRequestLog(visibility) => visibility,
        // None of these shows that a request which was served is missing from the logs.
        Blindness::FewerLogsThanServers { .. }
        | Blindness::RepeatedTime
        | Blindness::Unhealthy
        | Blindness::Refusals => at_best,
        _ if at_best == Visibility::Blind => Visibility::Blind,
        _ => Visibility::Unknown,
    };
    blind_spots.iter().map(in_spot).min().unwrap_or(at_best)
}
