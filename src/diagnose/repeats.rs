//! Recognises a request that has been counted before: from a doubled line, from overlapping
//! captures, or from the log of the aggregated server that it was passed on to.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::model::{Body, CountedRequest, Duration, Instant, Observation, Slack};

/// Two accounts of one request end no further apart than this, though on two hosts' clocks.
const MEMORY: Duration = Duration::seconds(3);
/// Bounds the memory where a log's times stand still.
const MOST_REMEMBERED: usize = 1 << 20;

/// The requests of the last seconds by their identity, in two generations.
#[derive(Default)]
pub struct RepeatedRequests {
    recent: HashMap<u64, Witness>,
    older: HashMap<u64, Witness>,
    recent_since: Instant,
}

/// Hashes of who logged a request, and of when it ended.
#[derive(Clone, Copy)]
struct Witness {
    writer: u32,
    end: u32,
}

impl RepeatedRequests {
    pub fn forget_before(&mut self, time: Instant) {
        if self.recent_since + MEMORY < time {
            *self = Self::default();
        }
        self.recent.release_slack();
        self.older.release_slack();
    }

    /// Those of a load's requests that are new. Loads must come in the order of time.
    pub fn unseen<'a>(
        &mut self,
        seen: &Observation,
        requests: impl IntoIterator<Item = &'a CountedRequest>,
    ) -> impl Iterator<Item = &'a CountedRequest> {
        let now = seen.interval.end;
        if now - self.recent_since >= MEMORY || self.recent.len() >= MOST_REMEMBERED {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
            self.recent_since = now;
        }
        let log = if let Body::Load(load) = &seen.body { Some(load.log) } else { None };
        let writer =
            FixedState::default().hash_one((&seen.origin.family, &seen.origin.server, log));
        let second = FixedState::default().hash_one(now) as u32;
        requests.into_iter().filter(move |request| {
            let account = Witness { writer: writer as u32, end: second.wrapping_add(request.end) };
            let earlier = self.recent.insert(request.identity, account);
            let earlier = earlier.or_else(|| self.older.get(&request.identity).copied());
            // One server that logs an id twice, at different times, has a client that reuses it.
            earlier.is_none_or(|it| it.writer == account.writer && it.end != account.end)
        })
    }
}
