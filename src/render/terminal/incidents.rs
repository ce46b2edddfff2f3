//! The first screen: the worst incidents in full, and the next on a line each.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::diagnose::{Citation, Incident, Report};
use crate::render::style;
use crate::render::style::{ALARM, BOLD, DIM, WIDTH, fit};
use crate::render::text::{clip, counted, number, safe};
use crate::render::wording::{IncidentText, ReportWording};

const IN_FULL: usize = 3;
const ON_A_LINE: usize = 10;
const CITED: usize = 2;
const INDENT: usize = 10;
const ROOM: usize = WIDTH - INDENT;

pub fn draw(out: &mut impl Write, report: &Report, words: &ReportWording<'_>) -> io::Result<()> {
    let (worst, rest) = report.incidents.split_at(report.incidents.len().min(IN_FULL));
    let mut earlier: Vec<IncidentText> = Vec::new();
    for incident in worst {
        let text = words.incident(incident);
        draw_in_full(out, incident, &text, &earlier)?;
        writeln!(out)?;
        earlier.push(text);
    }
    if rest.is_empty() {
        return Ok(());
    }
    let cut = if rest.len() > ON_A_LINE {
        format!("; the next {ON_A_LINE} (--json has all)")
    } else {
        String::new()
    };
    writeln!(out, "{BOLD}{}{cut}{BOLD:#}", counted(rest.len() as u64, "lesser incident"))?;
    for incident in rest.iter().take(ON_A_LINE) {
        writeln!(out, "  {}", on_a_line(incident, words).trim_end())?;
    }
    writeln!(out)
}

fn draw_in_full(
    out: &mut impl Write,
    incident: &Incident,
    text: &IncidentText,
    earlier: &[IncidentText],
) -> io::Result<()> {
    let heading = format!("{}  {}", text.when, text.headline);
    let mut lines = style::wrap(&heading, WIDTH).into_iter();
    writeln!(out, "{BOLD}{}{BOLD:#}", lines.next().unwrap_or_default())?;
    labelled(out, "", &lines.collect::<Vec<_>>().join(" "), BOLD)?;

    labelled(out, "Why", &text.why, Style::new())?;
    let cited = if incident.reason().is_some() { CITED } else { 1 };
    incident.evidence.iter().take(cited).try_for_each(|line| cite(out, line))?;
    for (index, effect) in text.effects.iter().enumerate() {
        // The leases' effects come first, and in their order.
        let loss = incident.leases.get(index).and_then(|lease| lease.loss.as_ref());
        let style = if loss.is_some() { ALARM } else { Style::new() };
        labelled(out, if index == 0 { "Effect" } else { "" }, effect, style)?;
        loss.filter(|_| index < CITED).into_iter().try_for_each(|line| cite(out, line))?;
    }
    if earlier.last().is_some_and(|last| last.next == text.next) {
        return Ok(());
    }
    labelled(out, "Next", &text.next, Style::new())
}

pub fn labelled(
    out: &mut impl Write,
    mut label: &str,
    words: &str,
    style: Style,
) -> io::Result<()> {
    for line in style::wrap(words, ROOM) {
        let label = std::mem::take(&mut label);
        writeln!(out, "  {DIM}{label:<8}{DIM:#}{style}{line}{style:#}")?;
    }
    Ok(())
}

/// The place whole, so that a terminal can open it, and as much of the line as fits beside it.
fn cite(out: &mut impl Write, citation: &Citation) -> io::Result<()> {
    let place = safe(&format!("{}:{}", citation.file, citation.line));
    let room = ROOM.saturating_sub(place.width() + 2);
    let message = if room >= 20 { clip(&citation.text, room) } else { String::new() };
    writeln!(out, "{:INDENT$}{DIM}{}{DIM:#}", "", format!("{place}  {message}").trim_end())
}

fn on_a_line(incident: &Incident, words: &ReportWording<'_>) -> String {
    let requests = match incident.requests {
        0 => String::new(),
        1 => "1 request ".into(),
        count => format!("{} requests", number(count)),
    };
    let (start, length) = (words.time(incident.interval.start), incident.interval.length());
    let figures = format!("{start} {:>8}  {}", length.rough(), fit(&format!("{requests:>14}"), 16));
    let what = words.incident_label(incident);
    format!("{figures}{}", clip(&what, (WIDTH - 2).saturating_sub(figures.width())))
}
