//! How long each kind of evidence waits for the rest of its trace.

use crate::model::{Duration, Instant, Observation, SECOND};

/// Joins are decided at each multiple of this.
pub const TICK: Duration = SECOND;
/// After a request's end, for its other lines. It is also the most that two clocks may differ by.
pub const WAIT: Duration = Duration::seconds(2);
/// After an etcd call or an error, for the end of the request that it belongs to.
pub const LINE_WAIT: Duration = Duration::seconds(4);
/// The apiserver gives up on a request after a minute.
pub const LONGEST_HOLD: Duration = Duration::seconds(62);

/// All that is due before it must be decided now.
#[derive(Clone, Copy, Debug)]
pub struct Cutoff(Instant);

impl Cutoff {
    pub fn at(instant: Instant) -> Self {
        Self(instant)
    }

    pub fn has_passed(self, due: Instant) -> bool {
        due < self.0
    }
}

pub fn line_due(line: &Observation) -> Instant {
    line.interval.end + LINE_WAIT
}
