//! What a rule gives when it holds, and the lines that it cites.

use crate::diagnose::incident::Explanation;
use crate::diagnose::{Citation, Name, Occurrence};

pub const CITED_LINES: usize = 4;

pub struct Diagnosis {
    pub explanation: Explanation,
    /// The most telling line comes first.
    pub evidence: Vec<Citation>,
}

/// What a rule returns when it holds.
pub fn holds(
    explanation: Explanation,
    lines: impl IntoIterator<Item = Citation>,
) -> Option<Diagnosis> {
    let mut evidence: Vec<Citation> = Vec::new();
    for line in lines {
        if evidence.len() < CITED_LINES && !evidence.contains(&line) {
            evidence.push(line);
        }
    }
    Some(Diagnosis { explanation, evidence })
}

/// The longest of each writer's events, or else its first. The longest of all comes first.
pub fn cite_each_writer(events: &[&Occurrence]) -> Vec<Citation> {
    let mut events = events.to_vec();
    events.sort_by_key(|event| (event.writer, -event.longest));
    events.dedup_by_key(|event| event.writer);
    events.sort_by_key(|event| (-event.longest, event.interval.start));
    events.into_iter().map(|event| event.citation.clone()).collect()
}

pub fn distinct(names: impl IntoIterator<Item = Name>) -> Vec<Name> {
    let mut names: Vec<Name> = names.into_iter().collect();
    names.sort_unstable();
    names.dedup();
    names
}
