//! The tables that the script shows as they are, because the rows cannot give their figures.

use serde::Serialize;

use super::rows::Facet;
use crate::diagnose::{Incident, Lease, LoggedError, Ranked, Report, Usage, UsageChange};
use crate::model::UsedLog;
use crate::render::text::number;
use crate::render::wording::{self, ReportWording};

#[derive(Serialize)]
pub struct Table {
    title: &'static str,
    note: &'static str,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase", tag = "kind", content = "title")]
enum Column {
    Name(&'static str),
    Figure(&'static str),
    Words(&'static str),
}

#[derive(Default, Serialize)]
struct Cell {
    text: String,
    /// A remark in smaller letters.
    aside: Option<String>,
    /// With this, the text is a name to filter by.
    facet: Option<Facet>,
}

impl Table {
    /// Nothing if it would be empty.
    fn new<const N: usize>(
        title: &'static str,
        note: &'static str,
        columns: [Column; N],
        rows: impl Iterator<Item = [Cell; N]>,
    ) -> Option<Self> {
        let rows: Vec<_> = rows.map(Vec::from).collect();
        (!rows.is_empty()).then(|| Self { title, note, columns: columns.into(), rows })
    }
}

fn plain(text: impl ToString) -> Cell {
    Cell { text: text.to_string(), ..Cell::default() }
}

fn name(facet: Facet, text: Option<&str>) -> Cell {
    Cell { facet: Some(facet), ..plain(text.unwrap_or_default()) }
}

pub fn load(report: &Report, incident: &Incident) -> Option<Table> {
    use Column::{Figure, Name};
    let row = |change: &UsageChange| {
        let figure = |words: fn(Usage) -> String| Cell {
            aside: (change.before.map(words))
                .filter(|before| *before != words(change.during))
                .map(|before| format!("was {before}")),
            ..plain(words(change.during))
        };
        [
            name(Facet::Client, report.names.get(change.client)),
            name(Facet::User, report.names.get(change.user)),
            figure(|usage| number(usage.requests)),
            figure(|usage| number(usage.lists)),
            figure(|usage| number(usage.throttled)),
            figure(|usage| if usage.requests == 0 { "0".into() } else { usage.time.rough() }),
        ]
    };
    Table::new(
        "Who made the load",
        "All requests, quick ones too, against as long a time before the incident.",
        [
            Name("Client"),
            Name("User"),
            Figure("Requests"),
            Figure("Lists"),
            Figure("429s"),
            Figure("Time"),
        ],
        incident.load.iter().map(row),
    )
}

pub fn leases(report: &Report, words: &ReportWording<'_>) -> Option<Table> {
    use Column::{Figure, Name, Words};
    let row = |lease: &Lease| {
        [
            name(Facet::Lease, Some(&report.names[lease.name])),
            name(Facet::Client, report.names.get(lease.client)),
            plain(words.time(lease.renewal.start)),
            Cell {
                aside: lease.has_failed.then(|| "failed".into()),
                ..plain(lease.renewal.length())
            },
            plain(wording::risk(lease)),
        ]
    };
    Table::new(
        "Leases",
        "The worst renewal of each, the greatest risk first.",
        [Name("Lease"), Name("Holder"), Figure("Began"), Figure("Took"), Words("Risk")],
        report.leases.iter().map(row),
    )
}

pub fn errors(report: &Report, words: &ReportWording<'_>) -> Option<Table> {
    use Column::{Figure, Name, Words};
    let row = |error: &LoggedError| {
        let place = Some(format!("{}:{}", error.example.file, error.example.line));
        [
            plain(words.server(error.writer)),
            plain(number(error.count)),
            plain(words.time(error.interval.start)),
            Cell { aside: place, ..plain(&error.example.text) },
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
        "",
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
    [plain(name), plain(number(tally.count)), plain(tally.longest), plain(tally.total.rough())]
}

pub fn sources(report: &Report) -> Option<Table> {
    use Column::{Name, Words};
    let row = |log: &UsedLog| {
        [plain(&log.name), plain(log.kind.into_str()), plain(log.range.describe(report.clock))]
    };
    Table::new(
        "Logs",
        "",
        [Name("Log"), Words("Kind"), Words("Covers")],
        report.sources.iter().map(row),
    )
}
