//! What `replay` would say of standard input, if that is all there is.

use crate::Summary;
use crate::inventory::clock::Probe;
use crate::inventory::{Inventory, Survey, UntestedReleases};
use crate::model::Finding;

#[derive(Default)]
pub struct PipeAccount {
    pub summary: Summary,
    survey: Survey,
}

impl PipeAccount {
    pub fn note(&mut self, finding: &Finding) {
        self.summary.note(finding);
        for seen in finding.evidence() {
            self.survey.note(seen, Probe::of(seen));
        }
    }

    pub fn finish(mut self, text_bytes: u64) -> Summary {
        (self.summary.inventory, _) =
            Inventory::take(&self.survey.finish(), None, |_| std::iter::empty());
        // `tail` has said so already.
        self.summary.untested = UntestedReleases::default();
        self.summary.text_bytes = text_bytes;
        self.summary
    }
}
