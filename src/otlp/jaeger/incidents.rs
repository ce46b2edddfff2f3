//! The spans of incidents, read back.

use opentelemetry_proto::tonic::trace::v1::span::Link;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};

use super::values::{attributes, hex, number, text, time};
use crate::diagnose::witnesses::Testimony;
use crate::model::attribute::{self as key, incident as of_incident};
use crate::model::{
    EFFECT_EVENT, EVIDENCE_EVENT, IncidentLink, IncidentNote, IncidentSpan, Interval, Layer,
    SpanAddress,
};

/// `url_of` gives a trace's page by its id.
pub fn pieces(resources: Vec<ResourceSpans>, url_of: impl Fn(&str) -> String) -> Vec<Testimony> {
    let mut pieces = Vec::new();
    for group in resources {
        let resource = attributes(group.resource.unwrap_or_default().attributes);
        let cluster = text(&resource, key::CLUSTER);
        let node = [key::NODE, key::HOST].into_iter().find_map(|key| text(&resource, key));
        for span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
            let (url, cluster, node) =
                (url_of(&hex(&span.trace_id)), cluster.clone(), node.clone());
            pieces.extend(incident(span).map(|incident| Testimony {
                incident,
                cluster,
                node,
                url,
            }));
        }
    }
    pieces
}

fn incident(span: Span) -> Option<IncidentSpan> {
    let all = attributes(span.attributes);
    if text(&all, key::ITEM)? != Layer::Incident.into_str() {
        return None;
    }
    let words = |key| text(&all, key).unwrap_or_default();
    let list = |key| words(key).split_terminator(", ").map(String::from).collect();
    let count = |key| number(&all, key).and_then(|it| u32::try_from(it).ok()).unwrap_or_default();
    let notes = |name: &str| {
        let events = span.events.iter().filter(|event| event.name == name);
        let notes = events.filter_map(|event| {
            let its = attributes(event.attributes.clone());
            let (text, log) = (text(&its, key::MESSAGE)?, text(&its, of_incident::LOG));
            Some(IncidentNote { time: time(event.time_unix_nano), text, log })
        });
        notes.collect()
    };
    Some(IncidentSpan {
        id: text(&all, of_incident::ID)?,
        piece: count(of_incident::PIECE),
        interval: Interval::new(time(span.start_time_unix_nano), time(span.end_time_unix_nano)),
        reason: text(&all, of_incident::REASON),
        subject: text(&all, of_incident::SUBJECT),
        confidence: text(&all, of_incident::CONFIDENCE),
        headline: words(of_incident::HEADLINE),
        why: words(of_incident::WHY),
        advice: words(of_incident::ADVICE),
        cause: words(key::CAUSE),
        request_causes: list(of_incident::REQUEST_CAUSES),
        request_ids: list(of_incident::REQUEST_IDS),
        requests: count(of_incident::REQUESTS).into(),
        failed: count(of_incident::FAILED).into(),
        unfinished: count(of_incident::UNFINISHED).into(),
        logs: list(of_incident::LOGS),
        evidence: notes(EVIDENCE_EVENT),
        effects: notes(EFFECT_EVENT),
        links: span.links.into_iter().filter_map(link).collect(),
        ..IncidentSpan::default()
    })
}

fn link(link: Link) -> Option<IncidentLink> {
    let trace = u128::from_be_bytes(link.trace_id.try_into().ok()?);
    let span = u64::from_be_bytes(link.span_id.try_into().ok()?);
    let title = text(&attributes(link.attributes), key::MESSAGE).unwrap_or_default();
    Some(IncidentLink { target: SpanAddress::new(trace, span), title })
}
