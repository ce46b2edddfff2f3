//! The tables of a report that more than one of its forms has.

use super::table::{Cell, Column, Facet, Table};
use super::text::number;
use super::wording::{self, ReportWording};
use crate::diagnose::{Incident, Lease, LoggedError, Ranked, Report, Usage, UsageChange};
use crate::inventory::BlindSpot;
use crate::model::UsedLog;

pub fn load(report: &Report, incident: &Incident) -> Option<Table> {
    use Column::{Figure, Name};
    let row = |change: &UsageChange| {
        let (during, before) = (change.during, change.before);
        let figure = |of: fn(Usage) -> u64| Cell {
            aside: before
                .filter(|&it| of(it) != of(during))
                .map(|it| format!("was {}", number(of(it)))),
            ..Cell::unless_zero(of(during))
        };
        [
            Cell::name(Facet::Client, report.names.get(change.client)),
            Cell::name(Facet::User, report.names.get(change.user)),
            Cell::plain(number(during.requests)),
            Cell::plain(before.map_or("?".into(), |before| number(before.requests))),
            figure(|usage| usage.lists),
            figure(|usage| usage.throttled),
            Cell::plain(if during.time.is_positive() { during.time.rough() } else { "?".into() }),
        ]
    };
    Table::new(
        "Who made the load, counting all requests",
        "These are all requests during the incident, quick ones too. \"Usual\" is how many the client sent in the same length of time before it.",
        [
            Name("Client"),
            Name("User"),
            Figure("Requests"),
            Figure("Usual"),
            Figure("Lists"),
            Figure("429s"),
            Figure("Time"),
        ],
        incident.load.iter().map(row),
    )
}

pub fn leases(report: &Report, words: &ReportWording<'_>) -> Option<Table> {
    use Column::{Figure, Name};
    let row = |lease: &Lease| {
        [
            Cell::name(Facet::Lease, Some(&report.names[lease.name])),
            Cell::name(Facet::Client, report.names.get(lease.client)),
            Cell::plain(words.time(lease.renewal.start)),
            Cell {
                aside: lease.has_failed.then(|| "failed".into()),
                ..Cell::plain(lease.renewal.length())
            },
            Cell::plain(wording::risk(lease)),
        ]
    };
    Table::new(
        "Leases",
        "This is the worst renewal of each. The greatest risk comes first.",
        [Name("Lease"), Name("Holder"), Figure("Began"), Figure("Took"), Name("Risk")],
        report.leases.iter().map(row),
    )
}

pub fn errors(report: &Report, words: &ReportWording<'_>) -> Option<Table> {
    use Column::{Figure, Name, Words};
    let row = |error: &LoggedError| {
        let place = Some(format!("{}:{}", error.example.file, error.example.line));
        [
            Cell::plain(words.server(error.writer)),
            Cell::plain(number(error.count)),
            Cell::plain(words.time(error.interval.start)),
            Cell { aside: place, ..Cell::plain(&error.example.text) },
        ]
    };
    Table::new(
        "Other errors",
        "These flooded a log, or came with an incident. klogspan has no rule for them.",
        [Name("Server"), Figure("Lines"), Figure("Began"), Words("Example")],
        report.errors.iter().map(row),
    )
}

pub fn etcd_members(report: &Report, words: &ReportWording<'_>) -> Option<Table> {
    use Column::{Figure, Name};
    Table::new(
        "Calls that etcd logged as slow",
        "These are etcd's own calls. A request may make several, or none.",
        [Name("Member"), Figure("Calls"), Figure("Longest"), Figure("Time")],
        report.etcd_members.iter().map(|row| tallied(words.server(row.name), row)),
    )
}

pub fn other_programs(report: &Report) -> Option<Table> {
    use Column::{Figure, Name};
    Table::new(
        "Other programs' traces",
        "These are not the apiserver's, and count nowhere else.",
        [Name("Trace"), Figure("Count"), Figure("Longest"), Figure("Time")],
        report.other_programs.iter().map(|row| tallied(&report.names[row.name], row)),
    )
}

fn tallied(name: &str, Ranked { tally, .. }: &Ranked) -> [Cell; 4] {
    [
        Cell::plain(name),
        Cell::plain(number(tally.count)),
        Cell::plain(tally.longest),
        Cell::plain(tally.total.rough()),
    ]
}

pub fn sources(report: &Report) -> Option<Table> {
    use Column::{Name, Words};
    let row = |log: &UsedLog| {
        [
            Cell::plain(&log.name),
            Cell::plain(log.kind.into_str()),
            Cell::plain(log.range.describe(report.clock)),
        ]
    };
    Table::new(
        "Logs",
        "",
        [Name("Log"), Words("Kind"), Words("Covers")],
        report.sources.iter().map(row),
    )
}

pub fn blind_spots(report: &Report, words: &ReportWording<'_>) -> Option<Table> {
    use Column::{Name, Words};
    let row = |spot: &BlindSpot| {
        let (why, remedy) = wording::blind_spot(spot, words.is_hosted());
        let time = spot.interval.map(|interval| interval.describe(report.clock));
        [spot.server.as_deref().unwrap_or("all"), &time.unwrap_or_default(), &why, &remedy]
            .map(Cell::plain)
    };
    Table::new(
        "Blind spots",
        "For these times, the logs cannot show that all was well.",
        [Name("Log"), Words("When"), Words("Why"), Words("What to do")],
        report.blind_spots.iter().map(row),
    )
}
