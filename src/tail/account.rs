//! What `replay` would say of standard input, if that is all there is.

use crate::Summary;
use crate::inventory::{ClockGroupId, Corrections, LogCatalogue, UntestedReleases};
use crate::model::Finding;

#[derive(Default)]
pub struct PipeAccount {
    pub summary: Summary,
    logs: LogCatalogue,
}

impl PipeAccount {
    pub fn note(&mut self, finding: &Finding) {
        self.summary.note(finding);
        let evidence = match finding {
            Finding::Trace(trace) => &trace.evidence[..],
            Finding::Context(seen) | Finding::Unremarkable(seen) => std::slice::from_ref(seen),
        };
        for seen in evidence {
            self.logs.note(seen, ClockGroupId::CERTAIN);
        }
    }

    pub fn finish(mut self, text_bytes: u64) -> Summary {
        let (logs, offset) = self.logs.finish(&Corrections::default());
        self.summary.logs = logs;
        self.summary.offset = offset.unwrap_or_default();
        // `tail` has said so already.
        self.summary.untested = UntestedReleases::default();
        self.summary.text_bytes = text_bytes;
        self.summary
    }
}
