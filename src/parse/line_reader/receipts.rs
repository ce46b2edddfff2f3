//! Holds the audit log's receipts for a moment. Nearly every one is followed at once by its request's
//! end, and is dropped unparsed. The correlator decides what became of the rest.

use std::collections::VecDeque;

use super::undated::{Pending, Undated};
use crate::model::{Body, Duration, Instant, RequestRecord, Written};
use crate::parse::envelope::Line;
use crate::parse::source::request::LoggedRequest;
use crate::parse::source::{Statement, audit};

const MOST_HELD: usize = 256;

#[derive(Default)]
pub struct Receipts {
    /// The oldest first.
    held: VecDeque<HeldReceipt>,
    spare_buffers: Vec<Vec<u8>>,
}

struct HeldReceipt {
    id: u64,
    text: Vec<u8>,
    /// It has the receipt's origin and place, and gets the rest once that is parsed.
    observation: Undated,
}

impl Receipts {
    pub fn hold(&mut self, line: &Line<'_>, out: &mut Pending) {
        let Some(id) = audit::id_hash(line.text) else { return };
        let mut text = self.spare_buffers.pop().unwrap_or_default();
        line.text.clone_into(&mut text);
        let observation =
            out.attribute(line, Written::Instant(Instant::default()), Statement::new(Body::Edge));
        self.held.push_back(HeldReceipt { id, text, observation });
        self.release_all_but(MOST_HELD, out);
    }

    /// Takes an event of any later stage.
    pub fn answer(&mut self, line: &Line<'_>) {
        if !self.held.is_empty()
            && let Some(id) = audit::id_hash(line.text)
            && let Some(index) = self.held.iter().rposition(|receipt| receipt.id == id)
        {
            self.spare_buffers.extend(self.held.remove(index).map(|receipt| receipt.text));
        }
    }

    pub fn release_all_but(&mut self, latest: usize, out: &mut Pending) {
        for receipt in self.held.drain(..self.held.len().saturating_sub(latest)) {
            out.lines.extend(receipt.parsed());
        }
    }
}

impl HeldReceipt {
    /// Nothing for a stream, whose end may be hours away.
    fn parsed(self) -> Option<Undated> {
        let event = audit::parse_receipt(&self.text)?;
        let outline = Some(event.outline()).filter(|outline| !outline.is_stream())?;
        let identity = outline.identity(Duration::ZERO);
        let record = RequestRecord { identity, is_unfinished: true, ..event.record() };
        Some(Undated {
            end: Written::Instant(event.end()),
            body: Body::Request(Box::new(record)),
            ..self.observation
        })
    }
}
