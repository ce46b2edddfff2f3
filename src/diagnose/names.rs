//! Strings that many rows share, each held once.

use std::num::NonZeroU32;
use std::ops::Index;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::model::Instant;

/// Stands for a string in [`Names`]. They are ordered by first use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(NonZeroU32);

#[derive(Default)]
pub struct Names {
    /// In the order of their names, each with when it was last asked for.
    known: IndexMap<Box<str>, (Name, Instant), RandomState>,
    given_out: u32,
    /// How far the logs have got.
    pub now: Instant,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        if let Some((name, used)) = self.known.get_mut(text) {
            *used = self.now;
            return *name;
        }
        let name = Name(NonZeroU32::MIN.saturating_add(self.given_out));
        self.given_out = self.given_out.saturating_add(1);
        self.known.insert(text.into(), (name, self.now));
        name
    }

    /// A name that is forgotten stands for the empty text, and is never given out again.
    #[cfg(feature = "cli")]
    pub fn forget_unused_since(&mut self, time: Instant) {
        self.known.retain(|_, (_, used)| *used >= time);
        crate::model::Slack::release_slack(&mut self.known);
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
        let unmoved = self.known.get_index(name.0.get() as usize - 1);
        let moved = || {
            let index = self.known.binary_search_by_key(&name, |_, &(its, _)| its);
            self.known.get_index(index.ok()?)
        };
        unmoved.filter(|(_, (its, _))| *its == name).or_else(moved).map_or("", |(text, _)| text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::HOUR;

    #[test]
    fn a_forgotten_name_never_stands_for_another_text() {
        let mut names = Names::default();
        let [old, kept] = ["old", "kept"].map(|text| names.intern(text));
        names.now = names.now + HOUR;
        assert_eq!(names.intern("kept"), kept);
        names.forget_unused_since(names.now);
        let new = names.intern("new");
        assert_eq!([&names[old], &names[kept], &names[new]], ["", "kept", "new"]);
    }
}
