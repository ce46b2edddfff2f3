//! The account of a batch.

use crate::otlp::send::parcel::Parcel;
use crate::otlp::send::transport::{Accepted, Refusal};

const MOST_REMARKS: usize = 5;

/// What became of a batch. Only after a failure is any span neither accepted nor rejected.
#[derive(Debug, Default)]
pub struct Receipt {
    pub accepted: u64,
    /// Spans that the receiver will never take.
    pub rejected: u64,
    /// What the receiver said about rejected spans, or as a warning.
    pub remarks: Vec<String>,
    pub failure: Option<Failure>,
}

/// Why no more should be sent, with the last words that were heard.
#[derive(Debug)]
pub enum Failure {
    Unreachable(String),
    Deadline(String),
    Refused(String),
    OutputClosed,
}

impl Receipt {
    pub fn add(&mut self, other: Self) {
        self.accepted += other.accepted;
        self.rejected += other.rejected;
        for remark in other.remarks {
            self.remark(remark);
        }
        self.failure = self.failure.take().or(other.failure);
    }

    pub(super) fn note_accepted(&mut self, parcel: &Parcel, answer: Accepted) {
        let spans = parcel.span_count();
        let rejected = answer.rejected_spans.min(spans);
        self.accepted += spans - rejected;
        self.rejected += rejected;
        self.remark(answer.message);
    }

    /// A single trace is named, so that it can be found in the log.
    pub(super) fn note_rejected(&mut self, parcel: &Parcel, refusal: Refusal) {
        self.rejected += parcel.span_count();
        let mut remark = refusal.message;
        if let [trace] = parcel.traces() {
            let start = humantime::format_rfc3339_millis(trace.start);
            remark += &format!(" ({} at {start})", trace.name);
        }
        self.remark(remark);
    }

    fn remark(&mut self, remark: String) {
        let is_new = !remark.is_empty() && !self.remarks.contains(&remark);
        if is_new && self.remarks.len() < MOST_REMARKS {
            self.remarks.push(remark);
        }
    }
}
