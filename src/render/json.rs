//! The report for scripts. `docs/report.md` describes it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::wording::{self, ReportWording};
use crate::diagnose::{
    Call, Citation, Incident, Lease, LoggedError, Occurrence, Ranked, Report, Usage, UsageChange,
};
use crate::inventory::BlindSpot;
use crate::model::{Interval, Reason, UsedLog};

#[derive(Serialize)]
pub struct ReportJson<'a> {
    status: &'static str,
    verdict: Vec<String>,
    incidents: Vec<IncidentJson<'a>>,
    visibility: &'static str,
    blind_spots: Vec<BlindSpotJson<'a>>,
    filters: &'a [String],
    sources: Vec<SourceJson<'a>>,
    traces: u64,
    requests: u64,
    background: u64,
    streams: u64,
    failed: u64,
    unfinished: u64,
    start: Option<String>,
    end: Option<String>,
    causes: Vec<CauseJson>,
    slow_request_percentiles_ms: BTreeMap<&'static str, f64>,
    servers: Vec<TallyJson<'a>>,
    webhooks: Vec<TallyJson<'a>>,
    conversions: Vec<TallyJson<'a>>,
    clients: Vec<TallyJson<'a>>,
    resources: Vec<TallyJson<'a>>,
    namespaces: Vec<TallyJson<'a>>,
    users: Vec<TallyJson<'a>>,
    other_programs: Vec<TallyJson<'a>>,
    etcd_members: Vec<TallyJson<'a>>,
    statuses: &'a BTreeMap<u16, u64>,
    slowest: Vec<RequestJson<'a>>,
    leases: Vec<LeaseJson<'a>>,
    events: Vec<EventJson<'a>>,
    errors: Vec<ErrorJson<'a>>,
}

#[derive(Serialize)]
struct ErrorJson<'a> {
    server: &'a str,
    count: u64,
    #[serde(flatten)]
    range: RangeJson,
    example: &'a str,
    file: &'a str,
    line: u64,
}

#[derive(Serialize)]
struct RangeJson {
    start: String,
    end: String,
}

#[derive(Serialize)]
pub struct IncidentJson<'a> {
    #[serde(flatten)]
    range: RangeJson,
    servers: Vec<&'a str>,
    requests: u64,
    all_requests: Option<u64>,
    failed: u64,
    unfinished: u64,
    cause: &'static str,
    reason: Option<&'static str>,
    subject: Option<String>,
    confidence: Option<&'static str>,
    headline: String,
    why: String,
    effects: Vec<String>,
    advice: String,
    evidence: Vec<CitationJson<'a>>,
    errors: Vec<ErrorJson<'a>>,
    load: Vec<LoadJson<'a>>,
    clients: Vec<TallyJson<'a>>,
    namespaces: Vec<TallyJson<'a>>,
}

#[derive(Serialize)]
struct BlindSpotJson<'a> {
    server: Option<&'a str>,
    start: Option<String>,
    end: Option<String>,
    why: String,
    remedy: String,
}

#[derive(Serialize)]
struct CitationJson<'a> {
    file: &'a str,
    line: u64,
    text: &'a str,
    message: &'a str,
}

#[derive(Serialize)]
struct LoadJson<'a> {
    client: Option<&'a str>,
    user: Option<&'a str>,
    during: UsageJson,
    before: Option<UsageJson>,
}

#[derive(Serialize)]
struct UsageJson {
    requests: u64,
    lists: u64,
    throttled: u64,
    total_ms: f64,
}

#[derive(Serialize)]
struct SourceJson<'a> {
    kind: &'static str,
    name: &'a str,
    #[serde(flatten)]
    range: RangeJson,
}

#[derive(Serialize)]
struct CauseJson {
    cause: &'static str,
    total_ms: f64,
    requests: u64,
}

#[derive(Serialize)]
struct TallyJson<'a> {
    name: &'a str,
    count: u64,
    failed: u64,
    total_ms: f64,
    longest_ms: f64,
}

#[derive(Serialize)]
struct RequestJson<'a> {
    name: &'a str,
    audit_id: Option<&'a str>,
    start: String,
    duration_ms: f64,
    cause: &'static str,
    client: Option<&'a str>,
    user: Option<&'a str>,
    status: Option<u16>,
}

#[derive(Serialize)]
struct LeaseJson<'a> {
    lease: &'a str,
    client: &'a str,
    start: String,
    duration_ms: f64,
    failed: bool,
    risk: &'static str,
}

#[derive(Serialize)]
struct EventJson<'a> {
    #[serde(flatten)]
    range: RangeJson,
    server: &'a str,
    what: String,
    count: u64,
    evidence: CitationJson<'a>,
}

impl<'a> ReportJson<'a> {
    pub fn new(report: &'a Report) -> Self {
        let (figures, words) = (&report.figures, ReportWording::new(report));
        let ranking = |ranking: &[Ranked]| tallies(report, ranking);
        let of_webhooks = |rows: &[Ranked]| {
            let both = ranking(rows).into_iter().zip(rows);
            both.map(|(json, row)| TallyJson { failed: row.tally.failed_open, ..json }).collect()
        };
        let causes = figures.causes().into_iter().map(|cause| CauseJson {
            cause: cause.as_str(),
            total_ms: figures.split[cause].as_millis(),
            requests: figures.requests_by_cause[cause as usize],
        });
        let slowest = figures.slowest.iter();
        let incidents = report.incidents.iter();
        let times = figures.percentiles;
        let percentiles =
            [("p50", times.p50), ("p90", times.p90), ("p99", times.p99), ("max", times.max)];
        Self {
            status: report.status().into(),
            verdict: if report.is_empty() { Vec::new() } else { words.verdict() },
            incidents: incidents.map(|it| IncidentJson::new(report, &words, it)).collect(),
            visibility: report.visibility.into_str(),
            blind_spots: report.blind_spots.iter().map(|it| blind_spot(&words, it)).collect(),
            filters: &report.filters,
            sources: report.sources.iter().map(source).collect(),
            traces: report.traces,
            requests: figures.requests,
            background: figures.background,
            streams: report.streams,
            failed: figures.failed,
            unfinished: figures.unfinished,
            start: report.range.map(|range| range.start.to_string()),
            end: report.range.map(|range| range.end.to_string()),
            causes: causes.collect(),
            slow_request_percentiles_ms: percentiles.map(|(key, it)| (key, it.as_millis())).into(),
            servers: ranking(&figures.servers),
            webhooks: of_webhooks(&figures.webhooks),
            conversions: of_webhooks(&figures.conversions),
            clients: ranking(&figures.clients),
            resources: ranking(&figures.resources),
            namespaces: ranking(&figures.namespaces),
            users: ranking(&figures.users),
            other_programs: ranking(&report.other_programs),
            etcd_members: ranking(&report.etcd_members),
            statuses: &figures.statuses,
            slowest: slowest.map(|call| request(report, call)).collect(),
            leases: report.leases.iter().map(|it| lease(report, it)).collect(),
            events: report.events.iter().map(|it| event(report, &words, it)).collect(),
            errors: errors(report, &report.errors),
        }
    }
}

impl<'a> IncidentJson<'a> {
    pub fn new(report: &'a Report, words: &ReportWording<'_>, incident: &'a Incident) -> Self {
        let text = words.incident(incident);
        Self {
            range: range(incident.interval),
            servers: incident.servers.iter().map(|&server| &report.names[server]).collect(),
            requests: incident.requests,
            all_requests: incident.all_requests,
            failed: incident.failed,
            unfinished: incident.unfinished,
            cause: incident.cause.as_str(),
            reason: incident.reason().map(Reason::as_str),
            subject: text.subject,
            confidence: incident.confidence(),
            errors: errors(report, &incident.errors),
            headline: text.headline,
            why: text.why,
            effects: text.effects,
            advice: text.next,
            evidence: incident.evidence.iter().map(citation).collect(),
            load: incident.load.iter().map(|change| load(report, change)).collect(),
            clients: tallies(report, &incident.clients),
            namespaces: tallies(report, &incident.namespaces),
        }
    }
}

fn range(interval: Interval) -> RangeJson {
    RangeJson { start: interval.start.to_string(), end: interval.end.to_string() }
}

fn blind_spot<'a>(words: &ReportWording<'_>, spot: &'a BlindSpot) -> BlindSpotJson<'a> {
    let (start, end) = spot.interval.map(range).map(|it| (it.start, it.end)).unzip();
    let (why, remedy) = wording::blind_spot(spot, words.is_hosted());
    BlindSpotJson { server: spot.server.as_deref(), start, end, why, remedy }
}

fn citation(citation: &Citation) -> CitationJson<'_> {
    CitationJson {
        file: &citation.file,
        line: citation.line,
        text: citation.verbatim(),
        message: &citation.text,
    }
}

fn errors<'a>(report: &'a Report, errors: &'a [LoggedError]) -> Vec<ErrorJson<'a>> {
    let row = |error: &'a LoggedError| ErrorJson {
        server: &report.names[error.writer],
        count: error.count,
        range: range(error.interval),
        example: &error.example.text,
        file: &error.example.file,
        line: error.example.line,
    };
    errors.iter().map(row).collect()
}

fn source(log: &UsedLog) -> SourceJson<'_> {
    SourceJson { kind: log.kind.into_str(), name: &log.name, range: range(log.range) }
}

fn load<'a>(report: &'a Report, change: &UsageChange) -> LoadJson<'a> {
    let usage = |Usage { requests, lists, throttled, time, .. }| UsageJson {
        requests,
        lists,
        throttled,
        total_ms: time.as_millis(),
    };
    LoadJson {
        client: report.names.get(change.client),
        user: report.names.get(change.user),
        during: usage(change.during),
        before: change.before.map(usage),
    }
}

fn tallies<'a>(report: &'a Report, ranking: &[Ranked]) -> Vec<TallyJson<'a>> {
    let row = |&Ranked { name, tally }| TallyJson {
        name: &report.names[name],
        count: tally.count,
        failed: tally.failed,
        total_ms: tally.total.as_millis(),
        longest_ms: tally.longest.as_millis(),
    };
    ranking.iter().map(row).collect()
}

fn request<'a>(report: &'a Report, call: &'a Call) -> RequestJson<'a> {
    RequestJson {
        name: &report.names[call.name],
        audit_id: call.audit_id.as_deref(),
        start: call.interval.start.to_string(),
        duration_ms: call.duration().as_millis(),
        cause: call.cause.as_str(),
        client: report.names.get(call.client),
        user: report.names.get(call.user),
        status: call.status,
    }
}

fn lease<'a>(report: &'a Report, lease: &Lease) -> LeaseJson<'a> {
    LeaseJson {
        lease: &report.names[lease.name],
        client: report.names.get(lease.client).unwrap_or_default(),
        start: lease.renewal.start.to_string(),
        duration_ms: lease.renewal.length().as_millis(),
        failed: lease.has_failed,
        risk: lease.risk.into_str(),
    }
}

fn event<'a>(
    report: &'a Report,
    words: &ReportWording<'_>,
    event: &'a Occurrence,
) -> EventJson<'a> {
    EventJson {
        range: range(event.interval),
        server: &report.names[event.writer],
        what: words.event(event),
        count: event.lines,
        evidence: citation(&event.citation),
    }
}
