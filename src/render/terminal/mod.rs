//! The report, 80 columns wide. The worst incidents come first, and the tables last.

mod incidents;
mod tables;

use std::io::{self, Write};

use anstyle::Style;

use super::wording::Wording;
use crate::diagnose::Report;
use crate::render::style;
use crate::render::style::{BOLD, DIM, WIDTH, fit};
use tables::Tables;

const COLUMN: usize = 40;

/// It is left out if it has no rows.
struct Section {
    title: String,
    rows: Vec<String>,
}

pub fn draw(out: &mut impl Write, report: &Report) -> io::Result<()> {
    if report.is_empty() {
        return Ok(());
    }
    let words = Wording::new(report);
    if let Some(filters) = words.filters() {
        paragraph(out, &filters, BOLD)?;
        writeln!(out)?;
    }
    incidents::draw(out, report, &words)?;
    for (index, sentence) in words.overview().iter().enumerate() {
        paragraph(out, sentence, if index == 0 { BOLD } else { Style::new() })?;
    }
    paragraph(out, &words.scope(), DIM)?;

    let tables = Tables { report, words: &words };
    let figures = &report.figures;
    let sections = [
        tables.load(),
        tables.events(),
        tables.causes(),
        tables.webhooks("Webhooks", &figures.webhooks),
        tables.webhooks("Conversion webhooks", &figures.conversions),
        beside(
            tables.ranking("Clients", &figures.clients),
            tables.ranking("Resources", &figures.resources),
        ),
        beside(tables.ranking("Users", &figures.users), tables.error_statuses()),
        tables.slowest(),
        tables.leases(),
        tables.etcd_members(),
        tables.other_programs(),
    ];
    sections.iter().try_for_each(|section| section.draw(out))
}

fn paragraph(out: &mut impl Write, words: &str, style: Style) -> io::Result<()> {
    style::wrap(words, WIDTH).iter().try_for_each(|line| writeln!(out, "{style}{line}{style:#}"))
}

impl Section {
    fn new(title: impl Into<String>, rows: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into(), rows: rows.into_iter().collect() }
    }

    fn draw(&self, out: &mut impl Write) -> io::Result<()> {
        if !self.rows.is_empty() {
            writeln!(out, "\n{BOLD}{}{BOLD:#}", self.title)?;
        }
        self.rows.iter().try_for_each(|row| writeln!(out, "  {}", row.trim_end()))
    }
}

fn beside(left: Section, right: Section) -> Section {
    if left.rows.is_empty() || right.rows.is_empty() {
        return if left.rows.is_empty() { right } else { left };
    }
    let cell =
        |section: &Section, index: usize| section.rows.get(index).cloned().unwrap_or_default();
    let row = |index| fit(&cell(&left, index), COLUMN) + &cell(&right, index);
    let rows = (0..left.rows.len().max(right.rows.len())).map(row);
    Section::new(fit(&left.title, COLUMN) + &right.title, rows)
}
