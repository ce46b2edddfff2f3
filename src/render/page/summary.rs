//! The report's conclusions, in the words that the terminal and the JSON have.

use std::mem::discriminant;

use foldhash::HashMap;
use serde::Serialize;

use super::packed::Period;
use crate::diagnose::{Citation, Incident, Occurrence, Ranked, Report};
use crate::model::LogKind;
use crate::render::table::{Facet, Table};
use crate::render::tables;
use crate::render::text::counted;
use crate::render::wording::{Affected, ReportWording};

const MOST_EVENTS: usize = 20_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageSummary<'a> {
    verdict: Vec<String>,
    is_empty: bool,
    scope: String,
    filters: Option<String>,
    inputs: &'a [String],
    clock: PageClock,
    rows_left_out: usize,
    events_left_out: usize,
    incidents: Vec<IncidentCard<'a>>,
    events: Vec<LoggedEvent<'a>>,
    tables: Vec<Table>,
}

#[derive(Serialize)]
struct PageClock {
    offset: i64,
    zone: String,
    date: &'static str,
}

#[derive(Serialize)]
struct IncidentCard<'a> {
    #[serde(flatten)]
    period: Period,
    when: String,
    headline: String,
    cause: &'static str,
    why: LinkedWords<'a>,
    evidence: Vec<CitedLine<'a>>,
    effects: Vec<LinkedWords<'a>>,
    next: String,
    servers: Vec<&'a str>,
    load: Option<Table>,
}

#[derive(Default, Serialize)]
struct LinkedWords<'a> {
    text: String,
    /// The names in it that the page can filter by.
    names: Vec<(Facet, &'a str)>,
    line: Option<CitedLine<'a>>,
}

#[derive(Serialize)]
struct LoggedEvent<'a> {
    #[serde(flatten)]
    period: Period,
    source: &'a str,
    words: String,
    count: u64,
    line: CitedLine<'a>,
}

#[derive(Serialize)]
struct CitedLine<'a> {
    place: String,
    text: &'a str,
}

impl<'a> PageSummary<'a> {
    pub fn new(
        report: &'a Report,
        words: &ReportWording<'a>,
        inputs: &'a [String],
        rows: usize,
    ) -> Self {
        let events = rarest(&report.events, MOST_EVENTS);
        let tables = [
            tables::blind_spots(report, words),
            tables::errors(report, words),
            tables::leases(report, words),
            tables::etcd_members(report, words),
            tables::other_programs(report),
            tables::sources(report),
        ];
        Self {
            verdict: verdict(report, words),
            is_empty: report.is_empty(),
            scope: words.scope(),
            filters: words.filters(),
            inputs,
            clock: clock(report),
            rows_left_out: report.figures.calls() as usize - rows,
            events_left_out: report.events.len() - events.len(),
            incidents: report.incidents.iter().map(|it| card(report, words, it)).collect(),
            events: events.into_iter().map(|event| logged(words, event)).collect(),
            tables: tables.into_iter().flatten().collect(),
        }
    }
}

/// The first sentence is the page's heading.
fn verdict(report: &Report, words: &ReportWording<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(worst) = report.incidents.first() {
        let (text, all) = (words.incident(worst), report.incidents.len() as u64);
        sentences.push(match worst.reason() {
            Some(_) => format!("Root cause: {}", text.why),
            None => format!("No root cause is known: {}", text.headline),
        });
        if all > 1 {
            let start = words.time(worst.interval.start);
            sentences.push(format!(
                "That is the worst of {}. It began at {start}.",
                counted(all, "incident")
            ));
        }
    }
    if !report.is_empty() {
        sentences.extend(words.overview());
    }
    if let Some(status) = words.status() {
        let with_place = |(place, words): (String, String)| {
            if place.is_empty() { words } else { format!("{place}: {words}") }
        };
        sentences.push(status.headline.into());
        sentences.extend(status.blind_spots.into_iter().take(1).map(with_place));
    }
    sentences
}

fn clock(report: &Report) -> PageClock {
    let (range, offset) = (report.range.unwrap_or_default(), report.clock);
    let date = if range.is_within_one_day(offset) {
        "none"
    } else if range.start.at(offset).year() == range.end.at(offset).year() {
        "day"
    } else {
        "year"
    };
    PageClock { offset: offset.ahead().whole_millis(), zone: offset.to_string(), date }
}

fn card<'a>(
    report: &'a Report,
    words: &ReportWording<'a>,
    incident: &'a Incident,
) -> IncidentCard<'a> {
    let text = words.incident(incident);
    let apiservers = report.sources.iter().filter(|log| log.kind == LogKind::Apiserver);
    let has_several = apiservers.count().max(report.figures.servers.len()) > 1;
    let servers = if has_several { &incident.servers[..] } else { &[] };
    let names =
        |facet, rows: &[Ranked]| rows.iter().map(|it| (facet, &report.names[it.name])).collect();
    let effects = words.effects(incident).into_iter().map(|effect| {
        let plain = LinkedWords { text: effect.words, ..LinkedWords::default() };
        match effect.affected {
            Affected::LostLease(loss) => LinkedWords { line: Some(line(loss)), ..plain },
            Affected::Clients(rows) => LinkedWords { names: names(Facet::Client, rows), ..plain },
            Affected::Namespaces(rows) => {
                LinkedWords { names: names(Facet::Namespace, rows), ..plain }
            }
            Affected::Quote(_) | Affected::Nothing => plain,
        }
    });
    let culprit = incident.culprit().map(|client| (Facet::Client, &report.names[client]));
    IncidentCard {
        period: incident.interval.into(),
        when: text.when,
        headline: text.headline,
        cause: incident.cause.as_str(),
        why: LinkedWords { text: text.why, names: Vec::from_iter(culprit), line: None },
        evidence: incident.evidence.iter().map(line).collect(),
        effects: effects.collect(),
        next: text.next,
        servers: servers.iter().map(|&server| words.server(server)).collect(),
        load: tables::load(report, incident),
    }
}

fn logged<'a>(words: &ReportWording<'a>, event: &'a Occurrence) -> LoggedEvent<'a> {
    LoggedEvent {
        period: event.interval.into(),
        source: words.server(event.writer),
        words: words.event(event),
        count: event.lines,
        line: line(&event.citation),
    }
}

fn line(citation: &Citation) -> CitedLine<'_> {
    CitedLine { place: format!("{}:{}", citation.file, citation.line), text: &citation.text }
}

/// The events of the rarest kinds, in order, so that a flood of timeouts does not crowd out a restart.
fn rarest(events: &[Occurrence], most: usize) -> Vec<&Occurrence> {
    let mut counts = HashMap::default();
    for event in events {
        *counts.entry(discriminant(&event.kind)).or_insert(0) += 1;
    }
    let mut kept: Vec<_> = events.iter().collect();
    kept.sort_by_key(|event| counts[&discriminant(&event.kind)]);
    kept.truncate(most);
    kept.sort_by_key(|event| event.interval.start);
    kept
}
