//! What a log's earlier records have shown of how it is wrapped.

use crate::parse::envelope::fragments::Fragments;
use crate::parse::envelope::limits::DEPTH;
use crate::parse::envelope::paste::{GrepContext, Repairs};
use crate::parse::envelope::quoting::Location;
use crate::parse::envelope::quoting::table::ColumnNames;
use crate::parse::envelope::records::Attention;

/// What earlier records have shown of how a log is wrapped.
#[derive(Default)]
pub struct Habits {
    pub first_line: FirstLine,
    /// Where the last line was, outermost envelope first. At most `DEPTH` long.
    pub route: Vec<Location>,
    /// For each depth.
    pub repairs: [Repairs; DEPTH + 1],
    pub grep: GrepContext,
    pub fragments: Fragments,
}

#[derive(Default)]
pub enum FirstLine {
    #[default]
    Unseen,
    Data,
    Names(ColumnNames),
}

impl Habits {
    pub fn attention(&self) -> Attention {
        match self.first_line {
            FirstLine::Unseen => Attention::EveryLine,
            _ => self.fragments.attention(),
        }
    }

    pub fn note_first_line(&mut self, line: &[u8]) {
        self.first_line = ColumnNames::of(line).map_or(FirstLine::Data, FirstLine::Names);
        // Which column it is, the first anchor will show.
        let delimiter = self.columns().and_then(ColumnNames::delimiter);
        self.route.extend(delimiter.map(|delimiter| Location::Cell { delimiter, column: 0 }));
    }

    pub fn note_location(&mut self, depth: usize, location: &Location) {
        if self.route.get(depth) != Some(location) {
            self.route.truncate(depth);
            self.route.resize(depth + 1, location.clone());
        }
        debug_assert!(self.route.len() <= DEPTH);
    }

    pub fn columns(&self) -> Option<&ColumnNames> {
        match &self.first_line {
            FirstLine::Names(names) => Some(names),
            FirstLine::Unseen | FirstLine::Data => None,
        }
    }
}
