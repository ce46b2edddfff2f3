//! Every request, quick ones too, with just enough of each to count it.

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Duration, RequestLog};

/// The requests that one log shows to have ended in one second. Streams are left out.
#[derive(Clone, Debug, Default, Hash, BorshSerialize, BorshDeserialize)]
pub struct Load {
    pub log: RequestLog,
    pub requesters: Vec<Requester>,
    pub requests: Vec<CountedRequest>,
    /// How many were refused with 401. An audit log does not say whose, so its requests leave them out.
    pub unauthenticated: u32,
    /// Some audit policies log only writes.
    pub has_reads: bool,
    /// Some write succeeded, so etcd had a leader.
    pub has_stored: bool,
    /// Some are for the core group or for a lease, which no aggregated API server serves.
    pub has_core_requests: bool,
}

/// One user, through one program.
#[derive(Clone, Debug, Default, Hash, BorshSerialize, BorshDeserialize)]
pub struct Requester {
    /// Empty in httplog.
    pub user: String,
    /// The program in the user agent.
    pub client: String,
    /// Priority and fairness never holds it back, as for any member of `system:masters`.
    pub is_exempt: bool,
}

impl Requester {
    /// The client that stands for the least busy, in a second with very many names.
    pub const OTHERS: &str = "(others)";
}

#[derive(Clone, Copy, Debug, Hash, BorshSerialize, BorshDeserialize)]
pub struct CountedRequest {
    /// A hash of its audit-id and its path, which are the same in every log that has it.
    pub identity: u64,
    /// A hash of the time at which it ended. A client may reuse an id, but then this differs.
    pub end: u32,
    /// An index into the requesters.
    pub requester: u16,
    /// A list, or the part of a watch that sends what a list would.
    pub is_list: bool,
    /// It stored a new object.
    pub is_create: bool,
    /// It was answered with 429.
    pub is_throttled: bool,
    pub time: Duration,
}
