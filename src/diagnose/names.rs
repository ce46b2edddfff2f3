//! Strings that many rows share, each held once.

use std::num::NonZeroU32;
use std::ops::Index;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// Stands for a string in [`Names`]. They are ordered by first use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(NonZeroU32);

impl Name {
    fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

#[derive(Default)]
pub struct Names(IndexSet<Box<str>, RandomState>);

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0);
        Name::at(index)
    }

    /// Nothing for a text that is absent or empty.
    pub fn intern_given<'a>(&mut self, text: impl Into<Option<&'a str>>) -> Option<Name> {
        text.into().filter(|text| !text.is_empty()).map(|text| self.intern(text))
    }

    pub fn get(&self, name: Option<Name>) -> Option<&str> {
        name.map(|name| &self[name])
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.0[name.0.get() as usize - 1]
    }
}
