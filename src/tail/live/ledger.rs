//! Which of a lane's observations are delivered, from the first that is not.

use std::collections::BTreeMap;

use crate::model::Observation;
use crate::parse::{Dated, Dating};

/// Knows an observation when it is read again.
pub type Print = u64;

/// An observation's place in its lane. One line may give several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LedgerKey {
    pub offset: u64,
    number: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// Queued, held, or in a trace that is not acknowledged.
    Open,
    Settled,
}

struct LedgerEntry {
    print: Print,
    dated: Dated,
    standing: Standing,
}

#[derive(Default)]
pub struct Ledger {
    entries: BTreeMap<LedgerKey, LedgerEntry>,
    next_number: u64,
}

impl Ledger {
    pub fn enter(&mut self, seen: &Observation, print: Print) -> LedgerKey {
        let key = LedgerKey { offset: seen.position.offset, number: self.next_number };
        self.next_number += 1;
        self.entries
            .insert(key, LedgerEntry { print, dated: Dated::of(seen), standing: Standing::Open });
        key
    }

    pub fn settle(&mut self, key: LedgerKey) {
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.standing = Standing::Settled;
        }
    }

    /// Where to resume, if the text from `parsed` on has not all become observations yet.
    pub fn position(&self, parsed: u64) -> u64 {
        let first_open = self.entries.iter().find(|(_, entry)| entry.standing == Standing::Open);
        first_open.map_or(parsed, |(key, _)| key.offset.min(parsed))
    }

    /// Drops what will not be read again, and keeps in `dating` what it showed of the log's clock.
    pub fn close_before(&mut self, position: u64, dating: &mut Dating) {
        while let Some(first) = self.entries.first_entry().filter(|it| it.key().offset < position) {
            dating.note(first.remove().dated);
        }
    }

    pub fn prints(&self, standing: Standing) -> impl Iterator<Item = Print> {
        self.entries.values().filter(move |it| it.standing == standing).map(|entry| entry.print)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }
}
