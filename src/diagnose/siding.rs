//! Facts of servers that seem to be no part of the control plane. Later lines may show otherwise, so they are kept.

use super::Name;
use crate::model::{Instant, Slack};

pub trait Fact {
    /// The server on whose word alone it rests.
    fn witness(&self) -> Option<Name>;
    fn end(&self) -> Instant;
}

pub struct Siding<T>(Vec<T>);

impl<T> Default for Siding<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Fact> Siding<T> {
    /// Takes the facts of the `bystanders` out of `counted`, and gives back those of all others.
    pub fn sort_out(&mut self, counted: &mut Vec<T>, bystanders: &[Name]) {
        let is_aside = |fact: &mut T| fact.witness().is_some_and(|it| bystanders.contains(&it));
        counted.extend(self.0.extract_if(.., |fact| !is_aside(fact)));
        if !bystanders.is_empty() {
            self.0.extend(counted.extract_if(.., is_aside));
        }
    }

    pub fn forget_before(&mut self, time: Instant) {
        self.0.retain(|fact| fact.end() >= time);
        self.0.release_slack();
    }
}
