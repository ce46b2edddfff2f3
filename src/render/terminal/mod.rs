//! The report in a terminal. The worst incidents come first, and the tables last.

mod columns;
mod incidents;
pub mod joint_incidents;
mod tables;

use std::io::{self, Write};

use anstyle::Style;

use super::style::{self, BOLD, DIM, width};
use super::table::Table;
use super::tables as shared;
use super::text::counted;
use super::wording::{ReportWording, StatusText};
use crate::diagnose::{Incident, Report, Risk};
use crate::model::Cause;
use columns::{LaidOut, beside, lay_out};
use tables::{ROWS, Tables};

/// How many incidents are shown in full, unless the user asks for all.
pub const IN_FULL: usize = 3;
const MOST_LEASES: usize = 8;

pub fn draw(out: &mut impl Write, report: &Report, in_full: usize) -> io::Result<()> {
    let words = ReportWording::new(report);
    if report.is_empty() {
        words.filters().iter().try_for_each(|filters| paragraph(out, filters, DIM))?;
        return words.status().map_or(Ok(()), |text| status(out, &text));
    }
    if let Some(filters) = words.filters() {
        paragraph(out, &filters, BOLD)?;
        writeln!(out)?;
    }
    incidents::draw(out, report, &words, in_full)?;
    for (index, sentence) in words.overview().iter().enumerate() {
        let is_the_headline = index == 0 && report.incidents.is_empty();
        paragraph(out, sentence, if is_the_headline { BOLD } else { Style::new() })?;
    }
    if report.figures.calls() + report.streams + report.start_up_polls > 0 {
        paragraph(out, &words.scope(), DIM)?;
    }
    if let Some(text) = words.status() {
        writeln!(out)?;
        status(out, &text)?;
    } else if !report.blind_spots.is_empty() {
        let spots = counted(report.blind_spots.len() as u64, "blind spot");
        paragraph(
            out,
            &format!("The logs have {spots}, which --markdown and --open explain."),
            DIM,
        )?;
    }
    all_tables(report, &words).iter().try_for_each(|table| draw_table(out, table))
}

/// `index` is its place among the report's incidents.
pub fn draw_one_incident(out: &mut impl Write, report: &Report, index: usize) -> io::Result<()> {
    incidents::draw_in_full(out, report, &ReportWording::new(report), index, usize::MAX)?;
    let load = shared::load(report, &report.incidents[index]);
    laid_out(load).iter().try_for_each(|table| draw_table(out, table))
}

fn all_tables(report: &Report, words: &ReportWording<'_>) -> Vec<LaidOut> {
    let (tables, figures) = (Tables { report, words }, &report.figures);
    let few = |table: Option<Table>| laid_out(table.map(|it| it.first_rows(ROWS)));
    let load = |worst: &Incident| {
        let table = shared::load(report, worst)?;
        let title = "Who made the load in incident 1, counting all requests";
        Some(if report.incidents.len() > 1 { Table { title, ..table } } else { table })
    };
    let grave = report.leases.iter().take_while(|lease| lease.risk >= Risk::Real).count();
    let leases =
        shared::leases(report, words).map(|it| it.first_rows(grave.clamp(ROWS, MOST_LEASES)));
    // The impact of that one incident names the same clients.
    let clients = tables.ranking("Clients", &figures.clients).filter(|_| !report.is_one_incident());
    let resources = tables.ranking("Resources", &figures.resources);
    let pair = |left, right| beside(laid_out(left), laid_out(right), width());
    let first = [
        few(report.incidents.first().and_then(load)),
        laid_out(tables.events()),
        few(shared::errors(report, words).map(|it| it.without(&["Began"]))),
        laid_out(tables.causes()),
        laid_out(tables.webhooks("Webhooks", Cause::Webhook)),
        laid_out(tables.webhooks("Conversion webhooks", Cause::Conversion)),
    ];
    let last = [
        laid_out(tables.slowest()),
        laid_out(leases.map(|it| Table {
            title: "The worst renewal of each lease",
            ..it.without(&["Holder"])
        })),
        few(shared::etcd_members(report, words)),
        few(shared::other_programs(report)),
    ];
    let pairs =
        pair(clients, tables.users()).into_iter().chain(pair(resources, tables.error_statuses()));
    first.into_iter().flatten().chain(pairs).chain(last.into_iter().flatten()).collect()
}

fn laid_out(table: Option<Table>) -> Option<LaidOut> {
    table.map(|table| lay_out(&table.without(&[]), width()))
}

fn draw_table(out: &mut impl Write, table: &LaidOut) -> io::Result<()> {
    writeln!(out, "\n{}", table.lines.join("\n"))
}

fn status(out: &mut impl Write, text: &StatusText) -> io::Result<()> {
    paragraph(out, text.headline, BOLD)?;
    for (place, words) in &text.blind_spots {
        writeln!(out)?;
        paragraph(out, place, DIM)?;
        paragraph(out, words, Style::new())?;
    }
    text.more.iter().try_for_each(|more| writeln!(out, "\n{more}"))
}

fn paragraph(out: &mut impl Write, words: &str, style: Style) -> io::Result<()> {
    style::wrap(words, width()).iter().try_for_each(|line| writeln!(out, "{style}{line}{style:#}"))
}
