//! All that a report says.

use super::{Calls, Drift, Figures, Incident, Lease, Names, Occurrence, Ranked};
use crate::inventory::{Platform, Visibility};
use crate::model::UsedLog;
use crate::model::time::{Interval, UtcOffset};

/// It holds only what passes the filters. Reasons and risks were found from everything.
pub struct Report {
    pub names: Names,
    /// The clock on which to show times.
    pub clock: UtcOffset,
    /// From the first trace or incident to the last. Streams are left out.
    pub range: Option<Interval>,
    /// Every API request and background call that is a trace, in the order of their ends.
    pub calls: Calls,
    pub figures: Figures,
    /// The worst first.
    pub incidents: Vec<Incident>,
    /// Each time that trouble went on for over a minute, in their order.
    pub long_spells: Vec<Interval>,
    /// The notable ones, in the order of their starts.
    pub events: Vec<Occurrence>,
    /// The greatest risk first, and then the slowest.
    pub leases: Vec<Lease>,
    /// The traces of programs other than the apiserver, by their names.
    pub other_programs: Vec<Ranked>,
    /// The calls that etcd logged as slow, by member. Only a filter on time leaves any.
    pub etcd_members: Vec<Ranked>,
    /// Every block, and every request that has none.
    pub traces: u64,
    /// Blocks that were counted with their requests.
    pub parts: u64,
    /// Watches, logs and execs, which are left out of all else.
    pub streams: u64,
    /// The health polls that a starting server refused. They are in no other figure.
    pub start_up_polls: u64,
    pub sources: Vec<UsedLog>,
    /// The members whose times were moved. `sources` has them as they were logged.
    pub drifts: Vec<Drift>,
    pub visibility: Visibility,
    pub platform: Platform,
    /// As flags, such as `--cause webhook`.
    pub filters: Vec<String>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        let has_failed_callees =
            self.filters.is_empty() && self.events.iter().any(|event| event.callee().is_some());
        self.traces + self.start_up_polls == 0
            && self.incidents.is_empty()
            && self.leases.is_empty()
            && self.etcd_members.is_empty()
            && !has_failed_callees
    }
}
