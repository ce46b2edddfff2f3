//! The report, 80 columns wide. The worst incidents come first, and the tables last.

mod incidents;
mod section;
mod tables;

use std::io::{self, Write};

use anstyle::Style;

use super::text::counted;
use super::wording::Wording;
use crate::diagnose::{Health, Report};
use crate::render::style;
use crate::render::style::{BOLD, DIM, WIDTH};
use section::{COLUMN, Section, beside};
use tables::Tables;

pub fn draw(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let words = Wording::new(report);
    if report.is_empty() {
        return status(out, report, &words);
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
    if report.status() == Health::Unknown {
        writeln!(out)?;
        status(out, report, &words)?;
    }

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

/// For a report with no incident: whether that can be trusted, and if not, the longest blind spots.
fn status(out: &mut impl Write, report: &Report, words: &Wording<'_>) -> io::Result<()> {
    const LISTED: usize = 3;
    if let Some(filters) = words.filters().filter(|_| report.is_empty()) {
        paragraph(out, &filters, DIM)?;
    }
    if report.blind_spots.is_empty() {
        return paragraph(out, "No incident, and the logs show requests throughout.", BOLD);
    }
    paragraph(out, "The logs show no incident, but they cannot rule one out.", BOLD)?;
    let mut spots = Vec::from_iter(&report.blind_spots);
    spots.sort_by_key(|spot| spot.interval.map(|interval| -interval.length()));
    for spot in spots.iter().take(LISTED) {
        let time = spot.interval.map(|interval| interval.describe(report.clock));
        let place: Vec<&str> =
            [spot.server.as_deref(), time.as_deref()].into_iter().flatten().collect();
        let (why, remedy) = words.blind_spot(spot);
        writeln!(out)?;
        paragraph(out, &place.join(", "), DIM)?;
        paragraph(out, &format!("{why} {remedy}"), Style::new())?;
    }
    if let Some(more @ 1..) = spots.len().checked_sub(LISTED) {
        writeln!(out, "\n--json has {}.", counted(more as u64, "more blind spot"))?;
    }
    Ok(())
}

fn paragraph(out: &mut impl Write, words: &str, style: Style) -> io::Result<()> {
    style::wrap(words, WIDTH).iter().try_for_each(|line| writeln!(out, "{style}{line}{style:#}"))
}
