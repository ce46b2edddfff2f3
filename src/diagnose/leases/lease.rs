//! One renewal of a lease, and what it meant for its holder.

use super::Deadline;
use crate::diagnose::{Citation, Name};
use crate::model::Interval;

/// A lease, with one of its renewals.
#[derive(Clone, Debug)]
pub struct Lease {
    /// `namespace/name`, or the program's log where that says only that it lost some lease.
    pub name: Name,
    pub client: Option<Name>,
    /// It has no length if only the holder's own line tells of it.
    pub renewal: Interval,
    pub has_failed: bool,
    /// Nothing for a heartbeat, which elects nobody.
    pub deadline: Option<Deadline>,
    pub risk: Risk,
    /// The holder's own word that it lost the lease.
    pub loss: Option<Citation>,
    pub(in crate::diagnose) is_selected: bool,
}

/// What a renewal meant for leader election.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Risk {
    None,
    Unknown,
    Possible,
    #[strum(serialize = "at-risk")]
    Real,
    Lost,
}
