//! Makes batches of what `replay` sends: the traces that pass the filters, and their incidents.

use std::collections::BTreeSet;

use crate::diagnose::{Backdrop, Detector, Marks, Settled};
use crate::model::{Duration, Filter, Finding, IncidentSpan, Interval, Service, Trace};
use crate::otlp::send::Batch;
use crate::render::wording::incident_span;
use crate::{Summary, correlate};

/// What has gone into batches.
#[derive(Default)]
pub struct Manifest {
    pub traces: u64,
    pub blocks: u64,
    /// Those of the traces, and not of the incidents.
    pub spans: u64,
    pub range: Option<Interval>,
    pub services: BTreeSet<Service>,
    /// Requests that never finished count in their incidents, but have no span.
    pub unfinished: u64,
    /// A long incident is one, though it has several pieces.
    pub incidents: u64,
    pub pieces: u64,
    pub range_of_incidents: Option<Interval>,
}

pub struct Loader {
    filter: Filter,
    shift: Duration,
    detector: Detector,
    batch: Batch,
    /// The batches that are ready to be sent.
    pub full: Vec<Batch>,
    pub manifest: Manifest,
    /// The numbers of the incidents of which a piece has been sent.
    begun: BTreeSet<u32>,
}

impl Loader {
    pub fn new(filter: Filter, shift: Duration, summary: &Summary, batch: Batch) -> Self {
        let detector = Detector::new(summary.inventory.logs.clone(), None);
        let (full, manifest, begun) = Default::default();
        Self { filter, shift, detector, batch, full, manifest, begun }
    }

    pub fn add(&mut self, mut finding: Finding, summary: &Summary) {
        let mut is_watched = false;
        if let Finding::Trace(trace) = &mut finding {
            is_watched = self.filter.matches(trace);
            correlate::shift(trace, self.shift);
            if trace.is_unfinished() {
                self.manifest.unfinished += 1;
            } else if is_watched {
                self.add_trace(trace);
            }
        }
        // The filters choose which incidents are sent, and do not change what those say.
        self.detector.add(&finding, Marks { is_selected: true, is_watched });
        if let Some(settled) = self.detector.advance(finding.end()) {
            self.add_incidents(settled, summary);
        }
    }

    pub fn finish(&mut self, summary: &Summary) {
        let settled = self.detector.finish();
        self.add_incidents(settled, summary);
        self.full.extend(self.batch.take());
    }

    fn add_trace(&mut self, trace: &Trace) {
        let manifest = &mut self.manifest;
        trace.interval().widen(&mut manifest.range);
        manifest.services.insert(trace.origin().emitter.service.clone());
        manifest.traces += 1;
        manifest.blocks += trace.block_count();
        manifest.spans += trace.spans.len() as u64;
        self.full.extend(self.batch.push(trace));
    }

    fn add_incidents(&mut self, settled: Settled, summary: &Summary) {
        let (clock, platform) = (summary.inventory.offset, summary.inventory.platform);
        let Detector { names, logs, .. } = &self.detector;
        let backdrop = Backdrop { names, logs, clock, range: None, platform };
        for mut piece in settled.incidents.into_iter().filter(|it| it.passes(&self.filter, clock)) {
            piece.conclude(summary.shows_blocks());
            let span = IncidentSpan { shift: self.shift, ..incident_span(&piece, backdrop) };
            self.manifest.incidents += u64::from(self.begun.insert(piece.number));
            self.manifest.pieces += 1;
            span.interval.widen(&mut self.manifest.range_of_incidents);
            self.full.extend(self.batch.push(&span));
        }
        self.detector.forget_old_names();
    }
}
