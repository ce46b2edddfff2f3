//! The report, 80 columns wide. The worst incidents come first, and the tables last.

mod incidents;
pub mod joint_incidents;
mod section;
mod tables;

use std::io::{self, Write};

use anstyle::Style;

use super::wording::ReportWording;
use crate::diagnose::Report;
use crate::render::style;
use crate::render::style::{BOLD, DIM, WIDTH};
use crate::render::wording::StatusText;
use section::{COLUMN, Section, beside};
use tables::Tables;

pub fn draw(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let words = ReportWording::new(report);
    if report.is_empty() {
        words.filters().iter().try_for_each(|filters| paragraph(out, filters, DIM))?;
        return words.status().map_or(Ok(()), |text| status(out, &text));
    }
    if let Some(filters) = words.filters() {
        paragraph(out, &filters, BOLD)?;
        writeln!(out)?;
    }
    incidents::draw(out, report, &words)?;
    for (index, sentence) in words.overview().iter().enumerate() {
        paragraph(out, sentence, if index == 0 { BOLD } else { Style::new() })?;
    }
    paragraph(out, &words.scope(), DIM)?;
    if let Some(text) = words.status() {
        writeln!(out)?;
        status(out, &text)?;
    }

    let tables = Tables { report, words: &words };
    let figures = &report.figures;
    let sections = [
        tables.load(),
        tables.events(),
        tables.errors(),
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
    style::wrap(words, WIDTH).iter().try_for_each(|line| writeln!(out, "{style}{line}{style:#}"))
}
