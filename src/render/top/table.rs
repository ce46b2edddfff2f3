//! The rows of `top` in columns. The names come last, so that none has to be cut.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::diagnose::top::{RowFigures, Top, TopRow};
use crate::model::{Duration, MINUTE};
use crate::render::style::BOLD;
use crate::render::text::{number, safe};

/// A longer name pushes the rest of its own row aside, and no other row.
const WIDEST_COLUMN: usize = 64;

pub fn draw(out: &mut impl Write, top: &Top, rows: &[TopRow]) -> io::Result<()> {
    let mut columns = if top.split.is_some() { changes(top, rows) } else { figures(rows) };
    let figures = columns.len();
    for (index, &dimension) in top.by.iter().enumerate() {
        let name = |row: &TopRow| Some(safe(&row.names[index])).filter(|it| !it.is_empty());
        columns.push(column(dimension.into(), rows.iter().map(name)));
    }
    let width = |cells: &Vec<String>| cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    let widths = Vec::from_iter(columns.iter().map(|cells| width(cells).min(WIDEST_COLUMN)));
    for row in 0..=rows.len() {
        let mut line = String::new();
        for (index, (cells, width)) in columns.iter().zip(&widths).enumerate() {
            let (cell, gap) = (&cells[row], " ".repeat(width.saturating_sub(cells[row].width())));
            line +=
                &if index < figures { format!("{gap}{cell}  ") } else { format!("{cell}{gap}  ") };
        }
        let style = if row == 0 { BOLD } else { Default::default() };
        writeln!(out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}

fn column(title: &str, cells: impl Iterator<Item = Option<String>>) -> Vec<String> {
    [title.to_owned()].into_iter().chain(cells.map(|cell| cell.unwrap_or("-".into()))).collect()
}

/// A column that no row has anything in is left out.
fn figures(rows: &[TopRow]) -> Vec<Vec<String>> {
    type Cell = fn(&RowFigures) -> Option<String>;
    const COLUMNS: [(&str, Cell); 6] = [
        ("time", |it| (!it.lengths.is_empty()).then(|| it.usage.time.rough())),
        ("requests", |it| Some(number(it.usage.requests))),
        ("failed", |it| (it.usage.failed > 0).then(|| number(it.usage.failed))),
        ("watches", |it| (it.usage.watches > 0).then(|| number(it.usage.watches))),
        ("median", |it| Some(it.lengths.percentile(50)?.to_string())),
        ("p99", |it| Some(it.lengths.percentile(99)?.to_string())),
    ];
    let wholes = || rows.iter().map(|row| &row.sides[0]);
    let used = COLUMNS.into_iter().filter(|(_, cell)| wholes().any(|it| cell(it).is_some()));
    used.map(|(title, cell)| column(title, wholes().map(cell))).collect()
}

fn changes(top: &Top, rows: &[TopRow]) -> Vec<Vec<String>> {
    /// It is also given the minutes that the side covers.
    type Cell = fn(&RowFigures, f64) -> Option<String>;
    const COLUMNS: [(&str, Cell); 4] = [
        ("time a minute", |it, minutes| {
            let time = Duration::from_nanos((it.usage.time.nanos() as f64 / minutes) as i64);
            (!it.lengths.is_empty()).then(|| time.rough())
        }),
        ("requests a minute", |it, minutes| rate(it.usage.requests + it.usage.watches, minutes)),
        ("failed a minute", |it, minutes| rate(it.usage.failed, minutes)),
        ("median", |it, _| Some(it.lengths.percentile(50)?.to_string())),
    ];
    let minutes = top.lengths().map(|length| length.ratio(MINUTE));
    let of_both_sides = |(title, cell): (&str, Cell)| {
        let pairs = rows.iter().map(|row| [0, 1].map(|side| cell(&row.sides[side], minutes[side])));
        let pairs = Vec::from_iter(pairs);
        let width = pairs.iter().filter_map(|[_, after]| Some(after.as_ref()?.len())).max();
        let both = |pair: &[Option<String>; 2]| {
            let [before, after] = pair.each_ref().map(|it| it.as_deref().unwrap_or("-"));
            Some(format!("{before} → {after:>width$}", width = width.unwrap_or(1)))
        };
        pairs.iter().flatten().any(Option::is_some).then(|| column(title, pairs.iter().map(both)))
    };
    COLUMNS.into_iter().filter_map(of_both_sides).collect()
}

fn rate(count: u64, minutes: f64) -> Option<String> {
    match count as f64 / minutes {
        0.0 => None,
        ..0.05 => Some("<0.1".into()),
        rate @ ..10.0 => Some(format!("{rate:.1}")),
        rate => Some(number(rate.round() as u64)),
    }
}
