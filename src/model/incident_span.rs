//! An incident, or one piece of a long one, as the trace of one span that it is sent as.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::attribute::{self as key, incident as of_incident};
use super::span_view::{EventView, LinkView};
use super::{
    Attributes, Duration, Emitter, Instant, Interval, Kind, Layer, Service, Span, SpanAddress,
    SpanView,
};

/// The service that all incidents are under.
pub const INCIDENT_SERVICE: &str = "klogspan";
pub const EVIDENCE_EVENT: &str = "evidence";
pub const EFFECT_EVENT: &str = "effect";

/// It is all in words, so it does not depend on the logs any more. `tail` saves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IncidentSpan {
    /// All pieces of one incident share it.
    pub id: String,
    /// The first is 1.
    pub piece: u32,
    pub interval: Interval,
    pub reason: Option<String>,
    pub subject: Option<String>,
    pub confidence: Option<String>,
    pub headline: String,
    pub why: String,
    pub advice: String,
    /// Where most of its time was spent.
    pub cause: String,
    /// The causes that any of its requests have.
    pub request_causes: Vec<String>,
    /// The start of the trace id of each request, unless they are very many.
    pub request_ids: Vec<String>,
    pub requests: u64,
    pub failed: u64,
    pub unfinished: u64,
    /// The logs that it was seen from.
    pub logs: Vec<String>,
    pub evidence: Vec<IncidentNote>,
    pub effects: Vec<IncidentNote>,
    pub links: Vec<IncidentLink>,
    /// Added to every time when it is exported.
    #[serde(skip)]
    pub shift: Duration,
}

/// A line of evidence, or an effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IncidentNote {
    pub time: Instant,
    pub text: String,
    /// The log that has that line.
    pub log: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IncidentLink {
    pub target: SpanAddress,
    /// What that span is, in a few words.
    pub title: String,
}

impl IncidentSpan {
    /// The id of an incident whose first piece began then. No file's name is part of it.
    pub fn id_of(began: Instant, reason: Option<&str>) -> String {
        let seed = began.unix_nanos().cast_unsigned();
        format!("{:016x}", xxh3_64_with_seed(reason.unwrap_or_default().as_bytes(), seed))
    }

    /// Takes in a later piece. The words stay those of this one.
    pub fn absorb(&mut self, piece: Self) {
        self.interval = self.interval.hull(piece.interval);
        self.requests += piece.requests;
        self.failed += piece.failed;
        self.unfinished += piece.unfinished;
        self.request_causes.extend(piece.request_causes);
        self.request_ids.extend(piece.request_ids);
        self.effects.extend(piece.effects);
        self.links.extend(piece.links);
        self.piece = piece.piece;
    }

    pub fn name(&self) -> String {
        self.reason.as_ref().map_or("incident".into(), |reason| format!("incident: {reason}"))
    }

    pub fn emitter() -> &'static Emitter {
        static KLOGSPAN: LazyLock<Emitter> = LazyLock::new(|| Emitter {
            service: Service::Other(INCIDENT_SERVICE.into()),
            instance: None,
        });
        &KLOGSPAN
    }

    /// Whatever changes the span's bytes changes its own id, since Jaeger warns of equal ids that differ.
    pub fn address(&self) -> SpanAddress {
        let seed = (self.interval.start + self.shift).unix_nanos().cast_unsigned();
        let trace = xxh3_128_with_seed(format!("{} {}", self.id, self.piece).as_bytes(), seed);
        SpanAddress::new(trace.max(1), xxh3_64(&self.content()).max(1))
    }

    /// At least the size of its span as protobuf.
    pub fn size_bound(&self) -> usize {
        const KEYS_AND_FRAMES: usize = 4096;
        2 * self.content().len() + KEYS_AND_FRAMES
    }

    fn content(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn view(&self, take: impl FnOnce(&SpanView<'_>)) {
        let address = self.address();
        let evidence = self.evidence.iter().map(|note| self.event(EVIDENCE_EVENT, note));
        let effects = self.effects.iter().map(|note| self.event(EFFECT_EVENT, note));
        take(&SpanView {
            span: &Span { id: address.span, ..Span::new(Layer::Incident, 0, self.interval) },
            trace_id: address.trace(),
            parent_id: None,
            emitter: Self::emitter(),
            name: &self.name(),
            kind: Kind::Internal,
            interval: self.interval.shifted(self.shift),
            attributes: &self.attributes().0,
            error: Some(&self.why),
            events: &Vec::from_iter(evidence.chain(effects)),
            links: &Vec::from_iter(self.links.iter().map(IncidentLink::view)),
        });
    }

    fn attributes(&self) -> Attributes<'_> {
        let mut out = Attributes::default();
        let listed = |names: &[String]| Some(names.join(", ")).filter(|text| !text.is_empty());
        out.text(key::ITEM, Some(Layer::Incident.into_str()));
        out.text(of_incident::ID, Some(&self.id));
        out.number(of_incident::PIECE, Some(self.piece));
        out.text(of_incident::REASON, self.reason.as_ref());
        out.text(of_incident::SUBJECT, self.subject.as_ref());
        out.text(of_incident::CONFIDENCE, self.confidence.as_ref());
        out.text(of_incident::HEADLINE, Some(&self.headline));
        out.text(of_incident::WHY, Some(&self.why));
        out.text(of_incident::ADVICE, Some(&self.advice));
        out.text(key::CAUSE, Some(&self.cause));
        out.text(of_incident::REQUEST_CAUSES, listed(&self.request_causes));
        out.number(of_incident::REQUESTS, Some(self.requests));
        out.number(of_incident::FAILED, Some(self.failed));
        out.number(of_incident::UNFINISHED, Some(self.unfinished));
        out.text(of_incident::LOGS, listed(&self.logs));
        out.text(of_incident::REQUEST_IDS, listed(&self.request_ids));
        let is_shifted = self.shift != Duration::ZERO;
        out.text(key::ORIGINAL_START, is_shifted.then(|| self.interval.start.to_string()));
        out
    }

    fn event<'a>(&self, name: &'static str, note: &'a IncidentNote) -> EventView<'a> {
        let mut attributes = Attributes::default();
        attributes.text(of_incident::LOG, note.log.as_ref());
        attributes.text(key::MESSAGE, Some(&note.text));
        EventView { time: note.time + self.shift, name, attributes }
    }
}

impl IncidentLink {
    fn view(&self) -> LinkView<'_> {
        let mut attributes = Attributes::default();
        attributes.text(key::MESSAGE, Some(&self.title));
        LinkView { target: self.target, attributes }
    }
}
