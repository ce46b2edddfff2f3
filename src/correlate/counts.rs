//! How much was joined, for the account of a reading.

/// How the joins went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub blocks: u64,
    pub duplicate_blocks: u64,
    pub request_blocks: u64,
    /// Request blocks that found their audit event or httplog line.
    pub recorded: u64,
    /// Request blocks that fit more than one.
    pub ambiguous: u64,
    pub etcd_calls: u64,
    pub joined_etcd_calls: u64,
}
