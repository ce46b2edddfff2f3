//! Counts every request by the second in which it ended.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::model::{Load, LoadShare, Operation, RequestLog, program_length};
use crate::source::limits::{LOAD_NAMES, TALLIED_NAMES};
use crate::source::request::Outline;
use crate::source::text;

pub struct Tally {
    log: RequestLog,
    shares: Vec<LoadShare>,
    /// Indices into `shares` by a hash of the names, so that a known pair is found without a copy.
    indices: HashMap<u64, usize>,
    others: LoadShare,
}

impl Tally {
    pub fn new(log: RequestLog) -> Self {
        let others = LoadShare { client: LoadShare::OTHERS.into(), ..LoadShare::default() };
        Self { log, shares: Vec::new(), indices: HashMap::default(), others }
    }

    pub fn log(&self) -> RequestLog {
        self.log
    }

    pub fn add(&mut self, request: &Outline<'_>) {
        let client = &request.user_agent[..program_length(&request.user_agent)];
        let share = self.share(&request.user, client);
        share.add(&LoadShare {
            requests: 1,
            lists: u32::from(request.operation == Operation::List),
            throttled: u32::from(request.status == Some(429)),
            time: request.length,
            ..LoadShare::default()
        });
    }

    fn share(&mut self, user: &[u8], client: &[u8]) -> &mut LoadShare {
        let hash = FixedState::default().hash_one((user, client));
        if let Some(&index) = self.indices.get(&hash) {
            return &mut self.shares[index];
        }
        if self.shares.len() == TALLIED_NAMES {
            return &mut self.others;
        }
        self.indices.insert(hash, self.shares.len());
        let (user, client) = (text::name(user), text::name(client));
        self.shares.push_mut(LoadShare { user, client, ..LoadShare::default() })
    }

    /// The busiest come first, by their part of the requests or of the time, whichever is more.
    pub fn finish(mut self) -> Load {
        let mut total = LoadShare::default();
        for share in &self.shares {
            total.add(share);
        }
        let weight = |share: &LoadShare| {
            share.time.ratio(total.time).max(f64::from(share.requests) / f64::from(total.requests))
        };
        self.shares.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        for share in self.shares.drain(self.shares.len().min(LOAD_NAMES)..) {
            self.others.add(&share);
        }
        if self.others.requests > 0 {
            self.shares.push(self.others);
        }
        self.shares.shrink_to_fit();
        Load { log: self.log, shares: self.shares }
    }
}
