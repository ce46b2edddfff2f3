//! Every request, quick ones too, with just enough of each to count it.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Duration, Instant, Interval, MICROSECOND, Position, RequestLog, RequestRecord};

/// The requests that one log shows to have ended in one second. A second may come in several parts.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Load {
    pub log: RequestLog,
    pub labels: LabelTable,
    pub requests: Vec<CountedRequest>,
    /// Watches, other streams, and what an audit log shows to have failed to authenticate. They
    /// are no part of an incident's load, and are read only for `search` and `top`.
    pub others: Vec<CountedRequest>,
    /// How many were refused with 401.
    pub unauthenticated: u32,
    /// Up to 1.21, httplog has no audit-ids.
    pub lacks_ids: bool,
    /// It is from a provider's summary of the audit log, which does not show how long each took.
    pub lacks_lengths: bool,
    /// Some audit policies log only writes.
    pub has_reads: bool,
    /// Some write succeeded, so etcd had a leader.
    pub has_stored: bool,
    /// Some are for the core group or for a lease, which no aggregated API server serves.
    pub has_core_requests: bool,
}

/// The names that some requests share. One that is not known, or was not asked for, is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Label<'a> {
    pub user: &'a str,
    /// The program in the user agent.
    pub client: &'a str,
    pub verb: &'a str,
    pub resource: &'a str,
    pub namespace: &'a str,
    /// Priority and fairness never holds it back, as for any member of `system:masters`.
    pub is_exempt: bool,
}

/// A busy second has hundreds, so their names share one buffer.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct LabelTable {
    names: String,
    layouts: Vec<LabelLayout>,
}

#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct LabelLayout {
    /// Of its names. It is the same in every load, so a label that is known need not be read.
    pub hash: u64,
    /// Where its names begin, and how long each is, in the order of a label's fields.
    pub start: u32,
    pub lengths: [u16; 5],
    pub is_exempt: bool,
}

impl LabelTable {
    pub fn new(names: String, layouts: Vec<LabelLayout>) -> Self {
        Self { names, layouts }
    }

    pub fn get(&self, index: u16) -> Label<'_> {
        let LabelLayout { start, lengths, is_exempt, .. } = self.layouts[usize::from(index)];
        let mut rest = &self.names[start as usize..];
        let [user, client, verb, resource, namespace] = lengths.map(|length| {
            let name;
            (name, rest) = rest.split_at(length.into());
            name
        });
        Label { user, client, verb, resource, namespace, is_exempt }
    }

    pub fn users(&self) -> impl Iterator<Item = &str> {
        self.layouts.iter().map(|it| &self.names[it.start as usize..][..it.lengths[0].into()])
    }

    pub fn hash(&self, index: u16) -> u64 {
        self.layouts[usize::from(index)].hash
    }

    pub fn indices(&self) -> Range<u16> {
        0..self.layouts.len() as u16
    }

    pub fn text_bytes(&self) -> usize {
        self.names.len() + size_of_val(&*self.layouts)
    }
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct CountedRequest {
    /// A hash of its audit-id and its path, which are the same in every log that has it.
    pub identity: u64,
    pub time: Duration,
    /// How many microseconds into its second it ended.
    pub end: u32,
    /// An index into the labels.
    pub label: u16,
    /// It is 0 where the log has none.
    pub status: u16,
    pub kind: CountedKind,
    /// Its log has the length of every request. Sums of only the slow ones would mislead.
    pub is_timed: bool,
    /// It meets the filters, as far as its own line can tell.
    pub is_wanted: bool,
    /// A search may show it, and no other observation has it.
    pub listing: Option<Box<ListedRequest>>,
}

#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum CountedKind {
    /// How it asked is read only for `top`.
    List {
        has_no_limit: bool,
        skips_the_cache: bool,
    },
    /// The part of a watch that sends what a list would.
    InitialList,
    /// It stored a new object.
    Creation,
    Watch {
        is_of_one_object: bool,
    },
    /// A log, an exec or the like, which is long by nature.
    Stream,
    Other,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct ListedRequest {
    pub position: Position,
    pub record: RequestRecord,
}

impl CountedKind {
    /// Whether it is long by nature.
    pub fn is_stream(self) -> bool {
        matches!(self, Self::Watch { .. } | Self::Stream)
    }
}

impl CountedRequest {
    /// How long the server worked on it, where its length shows that.
    pub fn working_time(&self) -> Option<Duration> {
        Some(self.time).filter(|_| self.is_timed && !self.kind.is_stream())
    }

    /// `second` is the start of its load's.
    pub fn interval(&self, second: Instant) -> Interval {
        Interval::ending(second + MICROSECOND * i64::from(self.end), self.time)
    }
}
