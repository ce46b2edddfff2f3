//! Picks out of the findings all that a search asks for: traces, and requests that are none.

use crate::correlate;
use crate::diagnose::{DistinctRequests, Selected};
use crate::inventory::Inventory;
use crate::model::{Body, Filter, Finding, Instant, ListedRequest, Observation, Trace};

pub struct Matcher<'a> {
    filter: &'a Filter,
    quick: DistinctRequests,
    /// How far the logs have got.
    now: Instant,
    matches: u64,
}

pub struct MatchCounts {
    /// Those that could not be among the slowest, and were never read whole, are counted too.
    pub matches: u64,
    /// All in the range of time, whether they match or not. A search by id does not count them.
    pub requests: Option<u64>,
}

/// It is given a match, and how far the logs had got when it was found.
type Take<'a> = dyn FnMut(Trace, Instant) + 'a;

impl<'a> Matcher<'a> {
    pub fn new(filter: &'a Filter, inventory: &Inventory) -> Self {
        let quick = DistinctRequests::new(filter, inventory);
        Self { filter, quick, now: Instant::MIN, matches: 0 }
    }

    pub fn add(&mut self, finding: Finding, take: &mut Take<'_>) {
        self.now = self.now.max(finding.end());
        let found = match finding {
            Finding::Trace(trace) => trace,
            Finding::Unremarkable(record) => correlate::alone(record),
            // A request that is asked for by its id comes as one of those two.
            Finding::Context(_) if !self.filter.audit_ids.is_empty() => return,
            Finding::Context(seen) => {
                let (now, matches) = (self.now, &mut self.matches);
                return self.quick.add(seen, &mut |it| *matches += list(&it, now, take));
            }
        };
        if self.filter.matches(&found) {
            self.matches += 1;
            take(found, self.now);
        }
    }

    pub fn finish(mut self, take: &mut Take<'_>) -> MatchCounts {
        self.quick.finish(&mut |selected| self.matches += list(&selected, self.now, take));
        let requests = self.filter.audit_ids.is_empty().then_some(self.quick.in_range);
        MatchCounts { matches: self.matches, requests }
    }
}

/// Hands out the quick requests that were read whole, and returns how many there are in all.
fn list(selected: &Selected<'_>, now: Instant, take: &mut Take<'_>) -> u64 {
    let Observation { origin, clock, interval: second, .. } = selected.seen;
    for request in selected.requests {
        if let Some(ListedRequest { position, record }) = request.listing.as_deref().cloned() {
            let (interval, body) = (request.interval(second.start), Body::Request(record.into()));
            let seen =
                Observation { origin: origin.clone(), position, interval, clock: *clock, body };
            take(correlate::alone(seen), now);
        }
    }
    selected.requests.len() as u64
}
