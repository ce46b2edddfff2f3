//! Lays a table out in the terminal's columns.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

use crate::render::style::{BOLD, DIM, fit, wrap};
use crate::render::table::{Column, Table};
use crate::render::text::{safe, shortened};

const INDENT: &str = "  ";
const GAP: &str = "  ";
const NARROWEST: usize = 20;
/// An example of an error may be a page long.
const MOST_LINES_OF_A_CELL: usize = 3;

/// A table as lines, with the width of the widest.
pub struct LaidOut {
    pub lines: Vec<String>,
    width: usize,
}

pub fn lay_out(table: &Table, room: usize) -> LaidOut {
    let widths = widths(table, room);
    let width =
        INDENT.len() + widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
    let titles = Vec::from_iter(table.columns.iter().map(|column| column.title()));
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", table.title)];
    lines.extend(
        lines_of(&table.columns, &widths, &titles).iter().map(|it| format!("{DIM}{it}{DIM:#}")),
    );
    for row in &table.rows {
        let texts = Vec::from_iter(row.iter().map(|cell| &*cell.text));
        lines.extend(lines_of(&table.columns, &widths, &texts));
    }
    LaidOut { lines, width: width.max(table.title.len()) }
}

/// They stand side by side only if neither has to be cut for it.
pub fn beside(left: Option<LaidOut>, right: Option<LaidOut>, room: usize) -> Vec<LaidOut> {
    match (left, right) {
        (Some(left), Some(right)) if left.width + GAP.len() + right.width <= room => {
            let line = |index: usize| {
                let [one, other] =
                    [&left, &right].map(|it| it.lines.get(index).map_or("", String::as_str));
                let used = anstream::adapter::strip_str(one).to_string().width();
                let gap = if other.is_empty() { 0 } else { left.width + GAP.len() - used };
                format!("{one}{:gap$}{other}", "")
            };
            let lines = (0..left.lines.len().max(right.lines.len())).map(line).collect();
            vec![LaidOut { lines, width: room }]
        }
        (left, right) => left.into_iter().chain(right).collect(),
    }
}

/// The widest column gives way first. Names are cut only as far as they can still be told apart.
fn widths(table: &Table, room: usize) -> Vec<usize> {
    let texts = |index: usize| table.rows.iter().map(move |row| &*row[index].text);
    let natural = |(index, column): (usize, &Column)| {
        texts(index).chain([column.title()]).map(|it| safe(it).width()).max().unwrap_or(0).min(room)
    };
    let mut widths = Vec::from_iter(table.columns.iter().enumerate().map(natural));
    let may_shrink = |&(index, width): &(usize, usize)| match table.columns[index] {
        _ if width <= NARROWEST => false,
        Column::Figure(_) => false,
        Column::Words(_) => true,
        Column::Name(_) => {
            BTreeSet::from_iter(texts(index).map(|name| shortened(name, width - 1))).len()
                == BTreeSet::from_iter(texts(index)).len()
        }
    };
    let between = INDENT.len() + GAP.len() * widths.len().saturating_sub(1);
    while between + widths.iter().sum::<usize>() > room
        && let Some((index, _)) =
            widths.iter().copied().enumerate().filter(may_shrink).max_by_key(|it| it.1)
    {
        widths[index] -= 1;
    }
    widths
}

fn lines_of(columns: &[Column], widths: &[usize], texts: &[&str]) -> Vec<String> {
    let cell = |((column, &width), text): ((&Column, &usize), &&str)| match column {
        Column::Figure(_) => vec![format!("{:>width$}", safe(text))],
        Column::Name(_) => vec![shortened(text, width)],
        Column::Words(_) => {
            let mut lines = wrap(text, width);
            let rest = lines.split_off(lines.len().min(MOST_LINES_OF_A_CELL - 1));
            lines.extend((!rest.is_empty()).then(|| rest.join(" ")));
            lines
        }
    };
    let cells = Vec::from_iter(columns.iter().zip(widths).zip(texts).map(cell));
    let line = |number: usize| {
        let parts = cells
            .iter()
            .zip(widths)
            .map(|(lines, &width)| fit(lines.get(number).map_or("", |it| it), width));
        format!("{INDENT}{}", Vec::from_iter(parts).join(GAP)).trim_end().to_owned()
    };
    (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}
