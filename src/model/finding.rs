//! What the correlator hands out.

use super::{Instant, Observation, Trace};

/// They come in about the order of their ends.
#[derive(Clone, Debug)]
pub enum Finding {
    Trace(Trace),
    /// A request with no block that is no trace: it was quick and did not fail, or is a stream.
    Unremarkable(Observation),
    /// An event, or a second's load. An event that is also a span, or marks one, comes this way too.
    Context(Observation),
}

impl Finding {
    pub fn evidence(&self) -> &[Observation] {
        match self {
            Self::Trace(trace) => &trace.evidence,
            Self::Unremarkable(seen) | Self::Context(seen) => std::slice::from_ref(seen),
        }
    }

    pub fn end(&self) -> Instant {
        match self {
            Self::Trace(trace) => trace.interval().end,
            Self::Unremarkable(seen) | Self::Context(seen) => seen.interval.end,
        }
    }
}
