//! Reads the logs for the lookout, and passes on what that has to say.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lookout::{Describe, Lookout};
use super::saved::SavedIncidents;
use super::vigil::Haste;
use crate::model::{Filter, Finding};
use crate::tail::follow::{Checkpoint, News, Start};
use crate::tail::metrics::Metrics;
use crate::tail::notice::{Notice, Tell};
use crate::tail::relay::Relay;

const REVIEW: Duration = Duration::from_secs(1);
/// In a storm a review takes long. It then gets a fifth of the time, but comes at least this often.
const LONGEST_BETWEEN_REVIEWS: Duration = Duration::from_secs(5);

pub struct Sentry {
    pub relay: Relay,
    pub lookout: Lookout<Checkpoint>,
    metrics: Arc<Metrics>,
    tell: Tell,
    next_review: Instant,
}

impl Sentry {
    /// `relay` must read the load, and resume at the position in `saved`.
    pub fn new(
        relay: Relay,
        saved: SavedIncidents<Checkpoint>,
        filter: Filter,
        describe: Describe,
        metrics: Arc<Metrics>,
        tell: Tell,
    ) -> Self {
        let lookout = Lookout::new(saved, filter, describe, relay.now());
        Self { relay, lookout, metrics, tell, next_review: Instant::now() }
    }

    /// The news of files is told by the reader of the spans, whose gaps are the ones that lose any.
    pub fn look(&mut self, start: Start) {
        if self.relay.look(start).iter().any(News::is_gap) {
            self.lookout.roster.note_gap();
        }
        if start == Start::End {
            self.lookout.start_at(self.relay.checkpoint());
        }
    }

    /// Reads a little of each log. Returns whether there may be more to do at once.
    pub fn work(&mut self) -> bool {
        let has_room = !self.lookout.outbox.is_full();
        let has_read = has_room && self.relay.read();
        let findings = self.relay.live.findings(0);
        self.take(findings);
        // In a storm it may stay behind for long, and must page all the same.
        let is_up_to_date = self.lookout.has_caught_up() || !self.relay.live.is_behind();
        if is_up_to_date && Instant::now() >= self.next_review {
            self.review(Haste::None);
        }
        self.publish();
        has_read || (has_room && self.relay.read())
    }

    /// Hands out what seems to be over. What goes on is left for the next run.
    pub fn wind_down(&mut self) {
        if !self.relay.live.is_behind() {
            self.review(Haste::Stopping);
            self.publish();
        }
    }

    /// Hands out all that there is, for when no more will come.
    pub fn give_up_waiting(&mut self) {
        let findings = self.relay.live.last_findings(0);
        self.take(findings);
        self.lookout.finish();
        self.publish();
    }

    fn take(&mut self, findings: Vec<Finding>) {
        // The lookout's bookmarks keep the place, and the other reader tells of any damage.
        self.relay.live.acknowledge(0);
        self.relay.live.take_damage();
        for finding in &findings {
            if let Finding::Trace(first) = finding {
                self.lookout.filter.date_by(first);
            }
        }
        self.lookout.take_from(&self.relay.live, findings, self.relay.now());
        self.lookout.keep_a_bookmark(|| self.relay.checkpoint());
    }

    fn review(&mut self, haste: Haste) {
        let began = Instant::now();
        self.metrics.incidents.set(&self.lookout.review(&self.relay.live, haste));
        self.next_review = began + (began.elapsed() * 5).clamp(REVIEW, LONGEST_BETWEEN_REVIEWS);
    }

    fn publish(&mut self) {
        for bulletin in self.lookout.bulletins.drain(..) {
            self.metrics.incidents.count(&bulletin);
            (self.tell)(Notice::Incident(Box::new(bulletin)));
        }
    }
}
