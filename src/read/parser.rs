//! The pipeline for callers that have the bytes.

use std::time::SystemTime;

use super::Summary;
use crate::correlate::Correlator;
use crate::model::{Finding, Log, Trace, Zone};
use crate::parse::{Decoder, Demand};

/// Rebuilds traces from the text of one log, fed in pieces of any size.
///
/// ```
/// let mut parser = klogspan::Parser::new("paste", None);
/// let mut traces = parser.feed(br#"Trace[1]: "Get" url:/api/v1/nodes/n1 (02-Jan-2026 15:04:05.000) (total time: 600ms):
/// Trace[1]: ---"About to write a response" 600ms (15:04:05.600)
/// Trace[1]: [600.4ms] [600.4ms] END"#);
/// traces.extend(parser.finish());
///
/// assert_eq!(traces[0].name(), "Get nodes");
/// assert_eq!(traces[0].cause(), klogspan::Cause::Etcd);
/// ```
pub struct Parser {
    decoder: Decoder,
    correlator: Correlator,
    summary: Summary,
}

impl Parser {
    /// `name` is how [`Trace::location`] and the summary call this log.
    pub fn new(name: &str, zone: Option<Zone>) -> Self {
        Self {
            decoder: Decoder::new(
                Log::named(name),
                Demand::Notable,
                zone,
                SystemTime::now().into(),
            ),
            correlator: Correlator::default(),
            summary: Summary::default(),
        }
    }

    /// The traces that are settled. The latest are held back, for lines that may still join them.
    #[must_use]
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Trace> {
        self.decoder.feed(bytes, None);
        self.correlate();
        self.traces()
    }

    /// The traces that were held back.
    #[must_use]
    pub fn finish(&mut self) -> Vec<Trace> {
        self.decoder.finish();
        self.correlate();
        self.correlator.finish();
        self.traces()
    }

    /// The account so far.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    fn correlate(&mut self) {
        let mut ready = self.decoder.drain(self.decoder.unfinished_from());
        ready.sort_by_key(|observation| observation.interval.end);
        for observation in ready {
            self.correlator.push(observation);
        }
        self.summary.add_damage(self.decoder.take_damage());
    }

    fn traces(&mut self) -> Vec<Trace> {
        let mut traces = Vec::new();
        for finding in self.correlator.findings() {
            self.summary.note(&finding);
            if let Finding::Trace(trace) = finding {
                traces.push(trace);
            }
        }
        self.summary.set_counts(self.correlator.counts());
        traces
    }
}
