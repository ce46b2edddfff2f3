//! What some requests add up to. An incident's load and the rows of `top` are both made of it.

use std::ops::AddAssign;

use crate::model::{CountedKind, CountedRequest, Duration, is_server_trouble};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// A watch is not among them.
    pub requests: u64,
    pub watches: u64,
    pub lists: u64,
    pub creates: u64,
    /// Answered with 429 or 5xx.
    pub failed: u64,
    /// Answered with 429.
    pub throttled: u64,
    /// That of watches and other streams is left out.
    pub time: Duration,
}

impl Usage {
    pub fn of(request: &CountedRequest) -> Self {
        use CountedKind::*;
        let is_watch = matches!(request.kind, Watch { .. });
        Self {
            requests: (!is_watch).into(),
            watches: is_watch.into(),
            lists: matches!(request.kind, List { .. } | InitialList).into(),
            creates: (request.kind == Creation).into(),
            failed: (!is_watch && is_server_trouble(request.status)).into(),
            throttled: (request.status == 429).into(),
            time: request.working_time().unwrap_or_default(),
        }
    }

    pub fn scaled(self, factor: f64) -> Self {
        let scale = |count: u64| (count as f64 * factor).round() as u64;
        Self {
            requests: scale(self.requests),
            watches: scale(self.watches),
            lists: scale(self.lists),
            creates: scale(self.creates),
            failed: scale(self.failed),
            throttled: scale(self.throttled),
            time: Duration::from_nanos((self.time.nanos() as f64 * factor) as i64),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.watches += other.watches;
        self.lists += other.lists;
        self.creates += other.creates;
        self.failed += other.failed;
        self.throttled += other.throttled;
        self.time += other.time;
    }
}
