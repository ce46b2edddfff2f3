//! The first screen: the worst incidents in full, and the next in a table.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::columns::lay_out;
use crate::diagnose::{Citation, Incident, Report};
use crate::render::style::{ALARM, BOLD, DIM, width, wrap};
use crate::render::table::Column::{Figure, Words};
use crate::render::table::{Cell, Table};
use crate::render::text::{counted, number, safe, shortened};
use crate::render::wording::{Affected, ReportWording};

const IN_THE_TABLE: usize = 10;
const CITED: usize = 2;
const LABEL: usize = 12;

pub fn draw(
    out: &mut impl Write,
    report: &Report,
    words: &ReportWording<'_>,
    in_full: usize,
) -> io::Result<()> {
    let all = report.incidents.len();
    for index in 0..all.min(in_full) {
        draw_in_full(
            out,
            report,
            words,
            index,
            if in_full == usize::MAX { in_full } else { CITED },
        )?;
        writeln!(out)?;
    }
    let lesser = report.incidents.iter().zip(1..).skip(in_full).take(IN_THE_TABLE);
    let columns = [
        Figure("#"),
        Figure("Began"),
        Figure("Lasted"),
        Figure("Failed"),
        Figure("Slow"),
        Words("Root cause"),
    ];
    let Some(table) = Table::new("Lesser incidents", "", columns, lesser.map(|it| row(it, words)))
    else {
        return Ok(());
    };
    writeln!(out, "{}", lay_out(&table, width()).lines.join("\n"))?;
    let rest = match all - in_full - table.rows.len() {
        0 => String::new(),
        rest => format!("The logs have {}. ", counted(rest as u64, "more incident")),
    };
    for line in wrap(
        &format!("{rest}To see one in full, add --incident N, or --incident all."),
        width() - 2,
    ) {
        writeln!(out, "  {DIM}{line}{DIM:#}")?;
    }
    writeln!(out)
}

/// `cited` is the most lines of evidence to show.
pub fn draw_in_full(
    out: &mut impl Write,
    report: &Report,
    words: &ReportWording<'_>,
    index: usize,
    cited: usize,
) -> io::Result<()> {
    let (incident, all) = (&report.incidents[index], report.incidents.len() as u64);
    let text = words.incident(incident);
    let which = if all > 1 {
        format!(" {} of {}", number(index as u64 + 1), number(all))
    } else {
        String::new()
    };
    let when = text.when.replace("  for", " for");
    for line in wrap(&format!("Incident{which}, at {when}: {}", text.headline), width()) {
        writeln!(out, "{BOLD}{line}{BOLD:#}")?;
    }
    labelled(out, "Root cause", &text.why, Style::new())?;
    for (place, line) in incident.evidence.iter().take(cited).enumerate() {
        cite(out, if place == 0 { "Evidence" } else { "" }, line, words)?;
    }
    for (place, effect) in words.effects(incident).iter().enumerate() {
        let label = if place == 0 { "Impact" } else { "" };
        match effect.affected {
            Affected::LostLease(line) => {
                labelled(out, label, &effect.words, ALARM)?;
                cite(out, "", line, words)?;
            }
            _ => labelled(out, label, &effect.words, Style::new())?,
        }
    }
    labelled(out, "Next step", &text.next, Style::new())
}

fn room() -> usize {
    width() - 2 - LABEL
}

/// The lines after the first hang in a little, so that each of several entries can be seen to begin.
pub fn labelled(out: &mut impl Write, label: &str, words: &str, style: Style) -> io::Result<()> {
    let first = wrap(words, room()).into_iter().next().unwrap_or_default();
    writeln!(out, "  {DIM}{label:<LABEL$}{DIM:#}{style}{first}{style:#}")?;
    let rest = wrap(safe(words)[first.len()..].trim_start_matches(' '), room() - 2);
    rest.iter().try_for_each(|line| writeln!(out, "  {:LABEL$}  {style}{line}{style:#}", ""))
}

/// The place is whole wherever it fits on a line, so that a terminal can open it.
fn cite(
    out: &mut impl Write,
    label: &str,
    citation: &Citation,
    words: &ReportWording<'_>,
) -> io::Result<()> {
    let whole = format!("{}:{}", citation.file, citation.line);
    let mut place = shortened(&whole, room());
    // What was cut off may have been the name of the pod.
    let writer = citation.writer.map(|name| safe(words.server(name)));
    if let Some(writer) = writer.filter(|name| whole.contains(name) && !place.contains(name)) {
        place = format!(
            "{writer}: {}",
            shortened(&whole, room().saturating_sub(writer.width() + 2).max(20))
        );
    }
    if place.width() + 2 + safe(&citation.text).width() <= room() {
        return labelled(out, label, &format!("{place}  {}", citation.text), DIM);
    }
    labelled(out, label, &place, DIM)?;
    let lines = wrap(&citation.text, room() - 2);
    lines.iter().try_for_each(|line| writeln!(out, "  {:LABEL$}  {DIM}{line}{DIM:#}", ""))
}

fn row((incident, rank): (&Incident, u64), words: &ReportWording<'_>) -> [Cell; 6] {
    // No log has the requests that find a server down.
    let failed = match (incident.failed, incident.restarted.is_empty()) {
        (0, false) => Cell::plain("unknown"),
        (count, false) => Cell::plain(format!("{} or more", number(count))),
        (count, true) => Cell::unless_zero(count),
    };
    let (start, length) = (words.time(incident.interval.start), incident.interval.length().rough());
    let [rank, slow] = [rank, incident.slow].map(Cell::unless_zero);
    [
        rank,
        Cell::plain(start),
        Cell::plain(length),
        failed,
        slow,
        Cell::plain(words.incident_label(incident)),
    ]
}
