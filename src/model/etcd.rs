//! One call, as etcd logged it. It holds keys and sizes, never values.

use borsh::{BorshDeserialize, BorshSerialize};

use super::Duration;

/// etcd writes up to three records of a call, each with some of these fields.
#[derive(Clone, Debug, Default, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub struct EtcdCall {
    pub records: EtcdRecords,
    pub method: EtcdMethod,
    pub key: Option<String>,
    pub range_end: Option<String>,
    /// It asks only how many keys there are.
    pub counts_only: bool,
    /// The revision that a write expects its key to have. It is 0 for a create.
    pub expected_revision: Option<u64>,
    pub response_revision: Option<u64>,
    /// The keys that were sent back, or deleted.
    pub response_count: Option<u64>,
    pub response_bytes: Option<u64>,
    /// The caller's address, with no port.
    pub remote: Option<String>,
    pub error: Option<String>,
    /// In order. They have no clocks, and the short ones are not logged.
    pub steps: Vec<EtcdStep>,
    /// The line's message, with the call's length, key and size, to cite.
    pub excerpt: String,
    /// Where the records lie that were merged into this one. `tail` must not move past them either.
    pub other_offsets: Vec<u64>,
}

/// Which records a call was put together from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub struct EtcdRecords {
    /// `request stats`: the whole gRPC call, on the member that was asked.
    pub stats: bool,
    /// `trace[N]`: the call's steps. A write's has no key.
    pub trace: bool,
    /// `apply request took too long`: all of a read, but only the last part of a write, on any member.
    pub apply: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub enum EtcdMethod {
    #[default]
    Range,
    Txn,
    Put,
    DeleteRange,
    /// By etcd's name for it, such as `LeaseGrant`, `Compact` or `linearizableReadLoop`.
    Other(String),
}

impl EtcdMethod {
    pub fn name(&self) -> &str {
        match self {
            Self::Range => "Range",
            Self::Txn => "Txn",
            Self::Put => "Put",
            Self::DeleteRange => "DeleteRange",
            Self::Other(name) => name,
        }
    }
}

#[derive(Clone, Debug, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub struct EtcdStep {
    pub name: String,
    pub duration: Duration,
    /// It waits for the raft log or for other members, and not for this member's own work.
    pub waits_for_raft: bool,
}
