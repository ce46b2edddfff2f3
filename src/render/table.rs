//! A table in words. The terminal, the page and Markdown each lay it out in their own way.

use serde::Serialize;
use strum::VariantArray;

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    pub note: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

/// Each holds its title.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase", tag = "kind", content = "title")]
pub enum Column {
    /// Where there is too little room, it is shortened.
    Name(&'static str),
    Figure(&'static str),
    /// Where there is too little room, they are wrapped.
    Words(&'static str),
}

/// Its text may come from a log.
#[derive(Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// A remark in smaller letters, which only the page has room for.
    pub aside: Option<String>,
    /// With this, the text is a name that the page can filter by.
    pub facet: Option<Facet>,
}

/// A kind of name that the page filters by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Facet {
    Cause,
    Status,
    Server,
    Client,
    User,
    Resource,
    Namespace,
    Lease,
}

impl Table {
    /// Nothing if it would be empty.
    pub fn new<const N: usize>(
        title: &'static str,
        note: &'static str,
        columns: [Column; N],
        rows: impl Iterator<Item = [Cell; N]>,
    ) -> Option<Self> {
        let rows: Vec<_> = rows.map(Vec::from).collect();
        (!rows.is_empty()).then(|| Self { title, note, columns: columns.into(), rows })
    }

    pub fn first_rows(mut self, most: usize) -> Self {
        self.rows.truncate(most);
        self
    }

    /// It also loses any column with nothing in it.
    pub fn without(mut self, titles: &[&str]) -> Self {
        for index in (0..self.columns.len()).rev() {
            let is_empty = self.rows.iter().all(|row| row[index].text.is_empty());
            if is_empty || titles.contains(&self.columns[index].title()) {
                self.columns.remove(index);
                self.rows.iter_mut().for_each(|row| drop(row.remove(index)));
            }
        }
        self
    }
}

impl Column {
    pub fn title(self) -> &'static str {
        let (Self::Name(title) | Self::Figure(title) | Self::Words(title)) = self;
        title
    }
}

impl Cell {
    pub fn plain(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn name(facet: Facet, text: Option<&str>) -> Self {
        Self { facet: Some(facet), ..Self::plain(text.unwrap_or_default()) }
    }

    /// A count that is left blank if it is zero.
    pub fn unless_zero(count: u64) -> Self {
        if count == 0 { Self::default() } else { Self::plain(super::text::number(count)) }
    }
}
