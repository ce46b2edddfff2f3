//! Tells which quick requests may be among the slowest few, so that the others need no record.
//!
//! A request is left out only when enough slower ones are known that share its fate. Whether it is
//! in the range of time, and on the right server, is known only after all logs have been read. So
//! requests compete only with those of their own writer, in their own stretch of time.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::model::{CountedRequest, Duration, Filter, Moment};

/// Zones differ by multiples of this. So in any zone, a range ends at the same time within one.
const ZONE_STEP: Duration = Duration::seconds(15 * 60);

/// It is shared by all threads. Which other requests it admits depends on their timing, but the
/// slowest are always among them.
pub struct Shortlist {
    /// Nothing if all are wanted.
    most: Option<usize>,
    /// The times of day at which the range begins and ends.
    edges: Vec<Duration>,
    /// For each contest, the lengths and the identities of the slowest so far.
    slowest: Mutex<HashMap<u64, BTreeSet<(Duration, u64)>>>,
}

/// The least length that one contest was last known to admit. It spares most requests the lock.
#[derive(Clone, Copy, Default)]
pub struct KnownFloor {
    contest: u64,
    length: Duration,
}

impl Shortlist {
    pub fn new(most: Option<usize>, filter: &Filter) -> Self {
        let edges = filter.since.into_iter().chain(filter.until).map(Moment::time_of_day).collect();
        Self { most, edges, slowest: Mutex::default() }
    }

    /// `end` is the request's, on any scale that starts at a midnight.
    pub fn admits(
        &self,
        request: &CountedRequest,
        end: Duration,
        writer: u64,
        floor: &mut KnownFloor,
    ) -> bool {
        let Some(most) = self.most else { return true };
        let stretch = |time: Duration| -> Duration {
            self.edges.iter().map(|&edge| (time - edge).floor(ZONE_STEP) / 2).sum()
        };
        let is_stream = request.kind.is_stream();
        let stretches = [end - request.time, end].map(stretch);
        let contest = FixedState::default().hash_one((writer, is_stream, stretches));
        if floor.contest == contest && request.time < floor.length {
            return false;
        }
        let mut contests = self.slowest.lock().unwrap_or_else(PoisonError::into_inner);
        let slowest = contests.entry(contest).or_default();
        slowest.insert((request.time, request.identity));
        if slowest.len() > most {
            slowest.pop_first();
        }
        let least = slowest.first().filter(|_| slowest.len() == most);
        *floor = KnownFloor { contest, length: least.map_or(Duration::ZERO, |it| it.0) };
        request.time >= floor.length
    }
}
