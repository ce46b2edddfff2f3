//! All that a report says.

use super::{
    Backdrop, Call, Figures, Incident, Lease, LoggedError, Names, Occurrence, Ranked, Risk, clients,
};
use crate::inventory::{BlindSpot, Drift, Platform, Visibility};
use crate::model::{EventKind, Interval, Times, UsedLog, UtcOffset, program};
use std::sync::Arc;

/// What went wrong in some logs, and why. [`Reader::report`](crate::Reader::report) makes one.
///
/// It serializes as the JSON of `klogspan report --json`.
// It holds only what passes the filters. Reasons and risks were found from everything.
pub struct Report {
    pub(crate) names: Names,
    /// The clock on which to show times.
    pub(crate) clock: UtcOffset,
    /// From the first trace or incident to the last. Streams are left out.
    pub(crate) range: Option<Interval>,
    /// The requests and background calls that were asked for one by one, in the order of their ends.
    pub(crate) calls: Vec<Call>,
    pub(crate) figures: Figures,
    /// The worst first.
    pub(crate) incidents: Vec<Incident>,
    /// Each time that trouble went on for over a minute, in their order.
    pub(crate) long_spells: Times,
    /// The notable ones, in the order of their starts.
    pub(crate) events: Vec<Occurrence>,
    /// The errors that no rule knows, and that flooded a log or came with an incident. The most frequent come first.
    pub(crate) errors: Vec<LoggedError>,
    /// The greatest risk first, and then the slowest.
    pub(crate) leases: Vec<Lease>,
    /// The traces of programs other than the apiserver, by their names.
    pub(crate) other_programs: Vec<Ranked>,
    /// The calls that etcd logged as slow, by member. Only a filter on time leaves any.
    pub(crate) etcd_members: Vec<Ranked>,
    /// Every block, and every request that has none.
    pub(crate) traces: u64,
    /// Watches, logs and execs, which are left out of all else.
    pub(crate) streams: u64,
    /// The health polls that a starting server refused. They are in no other figure.
    pub(crate) start_up_polls: u64,
    pub(crate) sources: Vec<UsedLog>,
    pub(crate) drifts: Vec<Drift>,
    pub(crate) unchecked_clocks: Vec<Arc<str>>,
    pub(crate) etcd_clusters: usize,
    pub(crate) visibility: Visibility,
    pub(crate) blind_spots: Vec<BlindSpot>,
    pub(crate) platform: Platform,
    /// As flags, such as `--cause webhook`.
    pub(crate) filters: Vec<String>,
}

/// Whether the control plane was in trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Health {
    /// There was an incident, or a lease was lost.
    Incident,
    /// There was none, and the logs could have shown every request.
    Clear,
    /// They show none, but have blind spots.
    Unknown,
}

impl Report {
    /// The `status` of the JSON.
    pub fn status(&self) -> Health {
        if !self.incidents.is_empty() || self.leases.iter().any(|lease| lease.risk == Risk::Lost) {
            Health::Incident
        } else if self.blind_spots.is_empty() {
            Health::Clear
        } else {
            Health::Unknown
        }
    }

    pub(crate) fn backdrop(&self) -> Backdrop<'_> {
        let Self { clock, range, platform, .. } = *self;
        Backdrop { names: &self.names, logs: &self.sources, clock, range, platform }
    }

    /// Such a client is told from its namesakes by all that the logs have of them.
    pub(crate) fn has_a_nameless_client(&self) -> bool {
        self.figures.clients.iter().any(|row| clients::is_nameless(program(&self.names[row.name])))
    }

    /// Whether its one incident has all of its calls, so that figures of the whole only repeat it.
    pub(crate) fn is_one_incident(&self) -> bool {
        let calls = self.figures.calls();
        matches!(&self.incidents[..], [only] if calls > 0 && only.requests + only.background == calls)
    }

    /// The worst first.
    pub fn incidents(&self) -> &[Incident] {
        &self.incidents
    }

    /// Whether it has nothing to say. The logs may then be unable to show that anything was slow.
    pub fn is_empty(&self) -> bool {
        let is_telling = |event: &Occurrence| {
            event.callee().is_some()
                || matches!(event.kind, EventKind::PeerClockOff { .. } | EventKind::HandingOver)
        };
        let has_telling_lines = self.filters.is_empty()
            && (self.events.iter().any(is_telling) || !self.errors.is_empty());
        self.traces + self.start_up_polls == 0
            && self.incidents.is_empty()
            && self.leases.is_empty()
            && self.etcd_members.is_empty()
            && !has_telling_lines
    }
}
