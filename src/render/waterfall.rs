//! Draws a trace in a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::text::{clip, safe};
use super::wording::time_spent_in;
use super::wording::trace::{self, facts, label, notes, wait_row};
use crate::model::{Cause, Duration, Instant, Interval, Row, Tree};
use crate::render::style;
use crate::render::style::{ALARM, BOLD, DIM, fit, width};

const TITLE: usize = 80;
const FACT_LABEL: usize = 12;
const ERROR_LINES: usize = 8;

pub fn draw(out: &mut impl Write, tree: &Tree) -> io::Result<()> {
    let cause = tree
        .heading
        .cause
        .map(|cause| format!(", time spent in: {}", time_spent_in(cause)))
        .unwrap_or_default();
    let name = clip(&tree.heading.name, TITLE);
    writeln!(out, "{BOLD}{name}{BOLD:#} took {}{cause}", length(tree))?;
    draw_facts(out, tree)?;
    writeln!(out)?;
    draw_rows(out, tree)
}

/// A request that the audit log has, and that is no trace.
pub fn draw_unremarkable(out: &mut impl Write, tree: &Tree, why: &str) -> io::Result<()> {
    let name = clip(&tree.heading.name, TITLE);
    writeln!(out, "{BOLD}{name}{BOLD:#} took {}, and has no trace", length(tree))?;
    draw_facts(out, tree)?;
    draw_fact(out, "why", why)
}

fn length(tree: &Tree) -> String {
    if tree.heading.is_untimed {
        "an unknown time".into()
    } else {
        tree.interval().length().to_string()
    }
}

fn draw_facts(out: &mut impl Write, tree: &Tree) -> io::Result<()> {
    for (label, value) in facts(tree) {
        draw_fact(out, label, &value)?;
    }
    // These are not wrapped, so that a terminal can open them.
    if let Some((file, line)) = &tree.location {
        writeln!(out, "  {DIM}logged at {DIM:#}{}:{line}", safe(file))?;
    }
    if let Some(link) = &tree.link {
        writeln!(out, "  {DIM}in Jaeger {DIM:#}{}", safe(link))?;
    }
    Ok(())
}

fn draw_fact(out: &mut impl Write, mut label: &str, value: &str) -> io::Result<()> {
    for line in style::wrap(&clip(value, 2048), width() - FACT_LABEL) {
        writeln!(out, "  {DIM}{:<10}{DIM:#}{line}", std::mem::take(&mut label))?;
    }
    Ok(())
}

fn draw_rows(out: &mut impl Write, tree: &Tree) -> io::Result<()> {
    // For each level above the current row, whether another sibling follows.
    let mut has_more: Vec<bool> = Vec::new();
    let rail = |has_more: &[bool]| -> String {
        has_more.iter().map(|&more| if more { "│  " } else { "   " }).collect()
    };
    for (index, row) in tree.rows.iter().enumerate() {
        has_more.truncate(row.depth.saturating_sub(1));
        let mut branch = rail(&has_more);
        if row.depth > 0 {
            let next = tree.rows[index + 1..].iter().find(|later| later.depth <= row.depth);
            let more = next.is_some_and(|later| later.depth == row.depth);
            branch.push_str(if more { "├─ " } else { "└─ " });
            has_more.push(more);
        }
        draw_row(out, tree.interval(), row, &branch)?;
        draw_notes(out, row, &clip(&rail(&has_more), columns().0))?;
        if index == 0
            && let Some(wait) = wait_row(tree)
        {
            draw_row(out, tree.interval(), &wait, "├─ ")?;
        }
    }
    Ok(())
}

/// The widths of a row's label and of its bar, which share what its length leaves of the line.
fn columns() -> (usize, usize) {
    let room = width() - 13;
    let label = (room * 9 / 14).min(70);
    (label, room - label)
}

fn draw_row(out: &mut impl Write, whole: Interval, row: &Row, branch: &str) -> io::Result<()> {
    let (Interval { start, end }, (label_width, cells)) = (row.interval, columns());
    let length = row.interval.length().or_zero();
    let cell = |time: Instant| {
        ((time - whole.start).ratio(whole.length()) * cells as f64).round() as usize
    };
    let certain =
        row.length_bounds.map_or(length, |[least, _]| least.clamp(Duration::ZERO, length));
    let (first, last) = (cell(start).min(cells - 1), cell(end).min(cells));
    let sure = cell(start + certain).min(last).max(first);
    let bar = if last > first {
        "█".repeat(sure - first) + &"░".repeat(last - sure)
    } else {
        "▏".into()
    };
    let style = if row.error.is_some() {
        ALARM
    } else {
        style::colour(row.blame.unwrap_or(Cause::Unknown))
    };
    let took = trace::length(row);
    let label = fit(&format!("{branch}{}", label(row)), label_width);
    writeln!(out, "  {label} {took:>8}  {:first$}{style}{bar}{style:#}", "")
}

fn draw_notes(out: &mut impl Write, row: &Row, rail: &str) -> io::Result<()> {
    let width = width().saturating_sub(4 + rail.width());
    for note in notes(row).flat_map(|note| style::wrap(&note, width).into_iter().take(ERROR_LINES))
    {
        writeln!(out, "  {rail}  {DIM}{note}{DIM:#}")?;
    }
    let error = row.error.as_deref().unwrap_or_default();
    let mut lines: Vec<String> = error.lines().flat_map(|line| style::wrap(line, width)).collect();
    if lines.len() > ERROR_LINES {
        lines.truncate(ERROR_LINES);
        lines.push("… (--json has it all)".into());
    }
    for line in lines {
        writeln!(out, "  {rail}  {ALARM}{line}{ALARM:#}")?;
    }
    Ok(())
}
