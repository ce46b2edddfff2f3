//! The report as a post-mortem, to paste into a ticket.

mod escape;

use std::io::{self, Write};

use super::table::Column::{Figure, Words};
use super::table::{Cell, Table};
use super::tables;
use super::text::counted;
use super::wording::{Affected, ReportWording};
use crate::diagnose::{Citation, Incident, Report};
use escape::{cell, code, prose};

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let words = ReportWording::new(report);
    let range = report.range.map(|range| format!(", {}", range.describe(report.clock)));
    writeln!(out, "# Control plane post-mortem{}\n\n## Summary", range.unwrap_or_default())?;
    summary(report, &words)
        .iter()
        .try_for_each(|sentence| writeln!(out, "\n{}", prose(sentence)))?;

    // Each keeps the number that the terminal and the page give it.
    let mut in_order = Vec::from_iter(report.incidents.iter().zip(1..));
    in_order.sort_by_key(|(incident, _)| incident.interval.start);
    table(out, timeline(&in_order, &words))?;
    in_order.iter().try_for_each(|&(incident, rank)| section(out, incident, rank, &words))?;

    match tables::blind_spots(report, &words) {
        None => {
            writeln!(out, "\n## Blind spots\n\nThere are none. The logs show requests throughout.")?
        }
        spots => table(out, spots)?,
    }
    table(out, tables::sources(report))
}

fn summary(report: &Report, words: &ReportWording<'_>) -> Vec<String> {
    let mut sentences = Vec::from_iter(words.worst_incident());
    if !report.is_empty() {
        sentences.push(words.overview().join(" "));
    }
    sentences.extend(words.status().map(|status| status.headline.into()));
    sentences.extend(words.filters());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

fn timeline(in_order: &[(&Incident, u64)], words: &ReportWording<'_>) -> Option<Table> {
    let row = |&(incident, rank): &(&Incident, u64)| {
        let (start, length) = (words.time(incident.interval.start), incident.interval.length());
        let root_cause = if incident.reason().is_some() {
            words.incident_label(incident)
        } else {
            "not known".into()
        };
        [start, length.rough(), rank.to_string(), words.incident(incident).headline, root_cause]
            .map(Cell::plain)
    };
    let columns = [
        Figure("Began"),
        Figure("Lasted"),
        Figure("Incident"),
        Words("What happened"),
        Words("Root cause"),
    ];
    let note = if in_order.len() > 1 { "The incidents are numbered from the worst." } else { "" };
    Table::new("Timeline", note, columns, in_order.iter().map(row))
}

fn section(
    out: &mut impl Write,
    incident: &Incident,
    rank: u64,
    words: &ReportWording<'_>,
) -> io::Result<()> {
    let (text, start) = (words.incident(incident), words.time(incident.interval.start));
    let cited = |line: &Citation| {
        format!("{}: {}", code(&format!("{}:{}", line.file, line.line)), code(&line.text))
    };
    writeln!(out, "\n## Incident {rank}, at {start}: {}", prose(&text.headline))?;
    writeln!(out, "\n**Root cause:** {}.", prose(&text.why))?;

    writeln!(out, "\n**Impact:**\n")?;
    let effects = words.effects(incident);
    for effect in &effects {
        match &effect.affected {
            Affected::LostLease(line) => {
                writeln!(out, "- {} ({})", prose(&effect.words), cited(line))?
            }
            Affected::Quote(line) => {
                let lead = effect.words.strip_suffix(line).unwrap_or_default();
                writeln!(out, "- {}{}", prose(lead), code(line))?
            }
            _ => writeln!(out, "- {}", prose(&effect.words))?,
        }
    }
    if incident.all_requests.is_none() && incident.requests > 0 {
        writeln!(out, "- The logs show {}", counted(incident.requests, "slow or failed request"))?;
    } else if effects.is_empty() {
        writeln!(out, "- The logs do not show what it cost")?;
    }
    if !incident.evidence.is_empty() {
        writeln!(out, "\n**Evidence:**\n")?;
    }
    incident.evidence.iter().try_for_each(|line| writeln!(out, "- {}", cited(line)))?;
    writeln!(out, "\n**Next step:** {}", prose(&text.next))
}

fn table(out: &mut impl Write, table: Option<Table>) -> io::Result<()> {
    let Some(Table { title, note, columns, rows }) = table else { return Ok(()) };
    writeln!(out, "\n## {title}\n")?;
    if !note.is_empty() {
        writeln!(out, "{note}\n")?;
    }
    let mut line = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
    line(columns.iter().map(|column| column.title().into()).collect())?;
    line(vec!["---".into(); columns.len()])?;
    rows.iter().try_for_each(|row| line(row.iter().map(|it| cell(&it.text)).collect()))
}
