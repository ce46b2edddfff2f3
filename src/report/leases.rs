//! How long lease renewals took. A holder renews with a Get and then an Update, under one deadline.
//!
//! Holders are told by what they do: many do not have `leader-election` in their user agent.

use foldhash::{HashMap, HashSet};

use super::entries::{Entry, Nature, Word};
use crate::parse::gotime::MILLISECOND;

/// The most that passes between a holder's Get and its Update.
const TURNAROUND: i64 = 250 * MILLISECOND;

#[derive(Clone, Copy, Debug)]
pub struct Renewal {
    pub lease: Word,
    pub client: Word,
    pub start: i64,
    pub duration: i64,
    pub has_failed: bool,
}

/// The slowest renewal of each lease, slowest first.
pub fn slowest_renewals(entries: &[Entry]) -> Vec<Renewal> {
    let mut requests: Vec<((Word, Word), &Entry)> =
        entries.iter().filter_map(|entry| Some((entry.lease?, entry))).collect();
    requests.sort_by_key(|&(asker, entry)| (asker, entry.start));
    let holders: HashSet<(Word, Word)> = requests
        .iter()
        .filter(|(_, entry)| entry.nature == Nature::Write)
        .map(|&(asker, _)| asker)
        .collect();
    let held: HashSet<Word> = holders.iter().map(|&(lease, _)| lease).collect();

    let mut slowest: HashMap<Word, Renewal> = HashMap::default();
    let mut last_get: Option<((Word, Word), &Entry)> = None;
    for (asker @ (lease, _), entry) in requests {
        // Standby candidates read the lease too, and risk nothing.
        if held.contains(&lease) && !holders.contains(&asker) {
            continue;
        }
        let leads_here = |&(earlier, get): &((Word, Word), &Entry)| {
            earlier == asker && (entry.start - get.end).abs() <= TURNAROUND
        };
        let start = last_get
            .take()
            .filter(|_| entry.nature == Nature::Write)
            .filter(leads_here)
            .map_or(entry.start, |(_, get)| get.start);
        last_get = (entry.nature == Nature::Get).then_some((asker, entry));
        let renewal = Renewal {
            lease,
            client: entry.client,
            start,
            duration: entry.end - start,
            has_failed: entry.has_failed,
        };
        let known = slowest.entry(lease).or_insert(renewal);
        if renewal.duration > known.duration {
            *known = renewal;
        }
    }
    let mut renewals: Vec<Renewal> = slowest.into_values().collect();
    renewals.sort_by_key(|renewal| (-renewal.duration, renewal.lease));
    renewals
}
