//! Each request of the audit logs and of httplog once, however many of them have it.

use std::collections::VecDeque;

use super::repeats::RepeatedRequests;
use crate::inventory::Inventory;
use crate::model::{
    Body, CountedKind, CountedRequest, Duration, Filter, Instant, Load, LogKind, Observation,
    RequestLog, SECOND, Times, UtcOffset,
};

/// Only an audit event knows the user, so an httplog line waits this long for one to come.
const WAIT_FOR_THE_EVENT: Duration = SECOND;

pub struct DistinctRequests {
    filter: Filter,
    offset: UtcOffset,
    audited: Times,
    repeats: RepeatedRequests,
    waiting: VecDeque<Observation>,
    /// How many were in the filter's range of time and on its servers, watches included.
    pub in_range: u64,
}

/// The requests of one load that are new, and meet the filters.
pub struct Selected<'a> {
    pub seen: &'a Observation,
    pub load: &'a Load,
    pub requests: &'a [&'a CountedRequest],
}

impl DistinctRequests {
    pub fn new(filter: &Filter, inventory: &Inventory) -> Self {
        let audit_logs = inventory.logs.iter().filter(|log| log.kind == LogKind::Audit);
        Self {
            filter: filter.clone(),
            offset: inventory.offset,
            audited: audit_logs.map(|log| log.range).collect(),
            repeats: RepeatedRequests::default(),
            waiting: VecDeque::new(),
            in_range: 0,
        }
    }

    /// Observations must come in the order of their ends. Any but a load is passed over.
    pub fn add(&mut self, seen: Observation, take: &mut impl FnMut(Selected<'_>)) {
        let Body::Load(load) = &seen.body else { return };
        self.release_before(seen.interval.end - WAIT_FOR_THE_EVENT, take);
        if !seen.bears_on_the_control_plane() || !self.filter.allows_server(&seen.origin.server) {
            return;
        }
        match load.log {
            RequestLog::Audit => self.select(&seen, take),
            // With no id, a line cannot be told from the event of the same request.
            RequestLog::Httplog if load.lacks_ids && self.is_audited(&seen) => {}
            RequestLog::Httplog => self.waiting.push_back(seen),
        }
    }

    pub fn finish(&mut self, take: &mut impl FnMut(Selected<'_>)) {
        self.release_before(Instant::MAX, take);
    }

    fn is_audited(&self, seen: &Observation) -> bool {
        self.audited.shared_with(seen.interval).is_positive()
    }

    fn release_before(&mut self, time: Instant, take: &mut impl FnMut(Selected<'_>)) {
        while let Some(seen) = self.waiting.pop_front_if(|seen| seen.interval.end < time) {
            self.select(&seen, take);
        }
    }

    fn select(&mut self, seen: &Observation, take: &mut impl FnMut(Selected<'_>)) {
        let Body::Load(load) = &seen.body else { return };
        let all = load.requests.iter().chain(&load.others);
        let whole = all.filter(|request| request.kind != CountedKind::InitialList);
        let has_range = self.filter.since.or(self.filter.until).is_some();
        let mut requests = Vec::with_capacity(load.requests.len());
        for request in self.repeats.unseen(seen, whole) {
            if !has_range || self.filter.covers(request.interval(seen.interval.start), self.offset)
            {
                self.in_range += 1;
                requests.extend(request.is_wanted.then_some(request));
            }
        }
        take(Selected { seen, load, requests: &requests });
    }
}
