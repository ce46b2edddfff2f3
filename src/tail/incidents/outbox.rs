//! Incidents on their way to the receiver. Each is saved before it is sent, so that a kill at any
//! moment has it sent again just as it was.

use crate::model::IncidentSpan;

/// With so many undelivered, reading waits, and the log is the queue. A steady fault takes days to get there.
const MOST: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum OutboxStage {
    Unsaved,
    Saved,
    Sent { ticket: u64 },
}

#[derive(Default)]
pub struct Outbox(Vec<(IncidentSpan, OutboxStage)>);

impl Outbox {
    pub fn extend(&mut self, spans: impl IntoIterator<Item = IncidentSpan>) {
        self.0.extend(spans.into_iter().map(|span| (span, OutboxStage::Unsaved)));
    }

    pub fn spans(&self) -> impl Iterator<Item = &IncidentSpan> {
        self.0.iter().map(|(span, _)| span)
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST
    }

    pub fn has_unsaved(&self) -> bool {
        self.0.iter().any(|(_, stage)| *stage == OutboxStage::Unsaved)
    }

    /// All that it holds has been saved, as far as that can be done.
    pub fn note_saved(&mut self) {
        self.move_on(OutboxStage::Unsaved, OutboxStage::Saved);
    }

    /// What is to be sent now. It stays here until `ticket` is acknowledged.
    pub fn take(&mut self, ticket: u64) -> Vec<IncidentSpan> {
        let ready = self.0.iter().filter(|(_, stage)| *stage == OutboxStage::Saved);
        let spans = ready.map(|(span, _)| span.clone()).collect();
        self.move_on(OutboxStage::Saved, OutboxStage::Sent { ticket });
        spans
    }

    pub fn acknowledge(&mut self, ticket: u64) {
        self.0.retain(|(_, stage)| *stage != OutboxStage::Sent { ticket });
    }

    fn move_on(&mut self, from: OutboxStage, to: OutboxStage) {
        self.0.iter_mut().filter(|(_, it)| *it == from).for_each(|(_, it)| *it = to);
    }
}
