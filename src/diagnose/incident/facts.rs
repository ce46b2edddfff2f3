//! What incidents are found from.

use crate::diagnose::etcd::EtcdLog;
use crate::diagnose::history::History;
use crate::diagnose::load::LoadLog;
use crate::diagnose::{Calls, Lease, Name, Names, Occurrence};
use crate::model::UsedLog;

/// All that incidents are found from, whatever the filters.
pub struct Facts<'a> {
    pub logs: &'a [UsedLog],
    /// The apiservers' own logs would have a block for each slow request.
    pub shows_blocks: bool,
    pub names: &'a Names,
    pub calls: &'a Calls,
    pub events: &'a [Occurrence],
    /// What requests failed with, which tells much the same where the server's own log is missing.
    pub request_errors: &'a [Occurrence],
    pub etcd: &'a EtcdLog,
    pub history: &'a History<'a>,
    pub load: &'a LoadLog,
    /// In the order of their ends.
    pub renewals: &'a [Lease],
    pub only_apiserver: Option<Name>,
}
