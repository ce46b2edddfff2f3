//! One span of a trace. Its name and attributes stay in the evidence that it points to.

use serde::{Deserialize, Serialize};

use super::{Cause, Duration, Interval, ItemKind, Slice};

#[derive(Clone, Default, Debug)]
pub struct Span {
    pub id: u64,
    /// An index into the trace's spans.
    pub parent: Option<usize>,
    pub layer: Layer,
    /// An index into the trace's evidence.
    pub evidence: usize,
    /// Which item of that block, or which step of that etcd call.
    pub item: usize,
    pub interval: Interval,
    /// The earliest and the latest end, where the log leaves it open.
    pub open_end: Option<Interval>,
    /// Where the logged name has a path, a key or a count in it: the name without.
    pub plain_name: Option<Box<str>>,
    /// Whose time it measures.
    pub blame: Option<Cause>,
    /// For a part: where most of its own time went.
    pub own_cause: Option<Cause>,
    pub callee: Option<Callee>,
    /// What ties it to its parent, where they were logged apart.
    pub join: Option<Join>,
    /// How far its clock was found to be ahead of its parent's.
    pub clock_offset: Duration,
    /// The evidence of an error that was logged on a line of its own.
    pub error_line: Option<usize>,
}

impl Span {
    pub fn new(layer: Layer, evidence: usize, interval: Interval) -> Self {
        Self { layer, evidence, interval, ..Self::default() }
    }
}

/// A span in any trace, as a link names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpanAddress {
    /// The high half and the low, since a `u128` would pad all that holds one.
    trace: [u64; 2],
    pub span: u64,
}

impl SpanAddress {
    pub fn new(trace: u128, span: u64) -> Self {
        Self { trace: [(trace >> 64) as u64, trace as u64], span }
    }

    pub fn trace(self) -> u128 {
        u128::from(self.trace[0]) << 64 | u128::from(self.trace[1])
    }
}

/// What a span was made from. Its name is the value of `klogspan.item`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Layer {
    #[default]
    Request,
    Block,
    Nested,
    Step,
    Etcd,
    EtcdStep,
    /// A slow sync, an election or a defragmentation.
    EtcdEvent,
    Incident,
}

impl From<ItemKind> for Layer {
    fn from(kind: ItemKind) -> Self {
        match kind {
            ItemKind::Block => Self::Block,
            ItemKind::Nested => Self::Nested,
            ItemKind::Step => Self::Step,
        }
    }
}

/// The process that a span waits for. Names are places in the text of its block.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Etcd,
    Webhook(Slice),
    /// By the name of its CRD.
    Conversion(Slice),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Join {
    AuditId,
    Revision,
    /// Nothing proves it: it is the one candidate that fits.
    KeyAndTime,
}
