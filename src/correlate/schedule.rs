//! How long each kind of evidence waits for the rest of its trace.

use super::group::Group;
use crate::model::time::{Duration, Instant, SECOND};
use crate::model::{Observation, Operation, Request};

/// Joins are decided at each multiple of this.
pub const TICK: Duration = SECOND;
/// After a request's end, for its other lines. It is also the most that two clocks may differ by.
pub const WAIT: Duration = Duration::seconds(2);
/// After an etcd call or an error, for the end of the request that it belongs to.
const LINE_WAIT: Duration = Duration::seconds(4);
/// The apiserver gives up on a request after a minute.
pub const LONGEST_HOLD: Duration = Duration::seconds(62);

/// All that is due before it must be decided now.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant);

impl Deadline {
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

pub fn group_due(group: &Group) -> Instant {
    let interval = group.interval();
    if group.seeks_its_request() {
        (interval.start + LONGEST_HOLD).max(interval.end + LINE_WAIT)
    } else if may_outlast_its_timeout(group) {
        interval.end + LONGEST_HOLD
    } else {
        interval.end + WAIT
    }
}

/// After its client was told that it timed out, a large list goes on being encoded, and a custom
/// resource on being converted. Its block is then still to come.
fn may_outlast_its_timeout(group: &Group) -> bool {
    let has_timed_out = group.record().is_some_and(|record| record.status == Some(504));
    let goes_on = |request: Request<'_>| match request.operation {
        Operation::List => true,
        Operation::Get => !request.target.stored_group().is_empty(),
        _ => false,
    };
    group.block.is_none() && has_timed_out && group.request().is_some_and(goes_on)
}
