//! What there is to say of incidents, in the log and in the metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::{Bystander, IncidentSpan, Instant, UtcOffset};

#[derive(Clone, Debug)]
pub enum Bulletin {
    Opened(IncidentStatus),
    /// Its first piece is final, and so is its reason.
    Confirmed {
        reason: Option<String>,
    },
    Ended(IncidentStatus),
    /// Later lines showed it to be planned work, a part of another incident, or not the control plane's.
    Withdrawn(IncidentStatus),
    LeaseLost(LostLease),
    /// Why a server's log decides nothing. With no reason, it counts again.
    Judged {
        server: Arc<str>,
        why: Option<Bystander>,
    },
}

#[derive(Clone, Debug)]
pub struct IncidentStatus {
    /// Its latest piece, but with the time and the counts of all of them.
    pub whole: IncidentSpan,
    pub clock: UtcOffset,
}

#[derive(Clone, Debug)]
pub struct LostLease {
    pub lease: String,
    pub time: Instant,
    /// Its holder said so. Otherwise a renewal ran past its deadline.
    pub is_stated: bool,
    pub clock: UtcOffset,
}

/// What is open, or was in the last few minutes of the logs.
#[derive(Debug, Default, PartialEq)]
pub struct Standings {
    /// By reason and subject: how many are open, and how many are that or recent.
    pub incidents: BTreeMap<(Option<String>, Option<String>), (i64, i64)>,
    pub lost_leases: BTreeSet<String>,
}
