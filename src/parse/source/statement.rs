//! What one line says, before it is known who wrote it and when.

use super::limits::CITATION_BYTES;
use super::text;
use crate::model::redact::Sensitivity;
use crate::model::{Body, Duration, ErrorDetail, Event, EventKind, Reason, Service, Written};

pub struct Statement {
    /// When the work ended, where that is not the line's own time.
    pub end: Option<Written>,
    pub length: Duration,
    /// Only where the content shows it. The apiserver's lines leave it to the envelope.
    pub service: Option<Service>,
    pub body: Body,
}

impl Statement {
    pub fn new(body: Body) -> Self {
        Self { end: None, length: Duration::ZERO, service: None, body }
    }

    /// `words` are cited, so they hold no stored value.
    pub fn event(kind: EventKind, words: &[u8]) -> Self {
        // A webhook's answer may quote its request, and the line does not say which that was.
        let sensitivity = match kind {
            EventKind::WebhookFailed { .. }
            | EventKind::AuthFailed
            | EventKind::Fault { reason: Reason::Credentials, .. } => Sensitivity::Confidential,
            _ => Sensitivity::Ordinary,
        };
        let text = text::message(CITATION_BYTES, words, sensitivity);
        let detail = kind.supports().and_then(|_| ErrorDetail::of(&text::lossy(words)));
        Self::new(Body::Event(Box::new(Event { detail, ..Event::new(kind, text) })))
    }

    pub fn fault(reason: Reason, subject: Option<&[u8]>, words: &[u8]) -> Self {
        Self::event(EventKind::Fault { reason, subject: subject.map(text::name) }, words)
    }

    pub fn lasting(self, length: Duration) -> Self {
        Self { length: length.or_zero(), ..self }
    }

    pub fn ending(self, end: Option<Written>) -> Self {
        Self { end, ..self }
    }
}
