//! A titled table.

use std::io::{self, Write};

use crate::render::style::{BOLD, fit};

pub const COLUMN: usize = 40;

/// It is left out if it has no rows.
pub struct Section {
    pub title: String,
    pub rows: Vec<String>,
}

impl Section {
    pub fn new(title: impl Into<String>, rows: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into(), rows: rows.into_iter().collect() }
    }

    pub fn draw(&self, out: &mut impl Write) -> io::Result<()> {
        if !self.rows.is_empty() {
            writeln!(out, "\n{BOLD}{}{BOLD:#}", self.title)?;
        }
        self.rows.iter().try_for_each(|row| writeln!(out, "  {}", row.trim_end()))
    }
}

pub fn beside(left: Section, right: Section) -> Section {
    if left.rows.is_empty() || right.rows.is_empty() {
        return if left.rows.is_empty() { right } else { left };
    }
    let cell =
        |section: &Section, index: usize| section.rows.get(index).cloned().unwrap_or_default();
    let row = |index| fit(&cell(&left, index), COLUMN) + &cell(&right, index);
    let rows = (0..left.rows.len().max(right.rows.len())).map(row);
    Section::new(fit(&left.title, COLUMN) + &right.title, rows)
}
