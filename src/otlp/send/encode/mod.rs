//! Spans as protobuf and as JSON. `SpanData` is the reference, and a test holds these two to it.
//! They exist because building it costs several times as much as all the rest of a replay.

pub mod json;
pub mod protobuf;

use std::collections::BTreeMap;

use super::span_data::SCOPE;

/// Room for what stands around a request's spans.
const USUAL_FRAME_BYTES: usize = 1 << 10;
/// Sampled, and known not to have a remote parent.
const SPAN_FLAGS: u32 = 0x101;
const STATUS_ERROR: u32 = 2;

/// How a transport wants its spans.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Protobuf,
    Json,
    ByExporter,
}

/// One export request: encoded spans, and the resource of their emitter.
pub struct Payload<'a> {
    pub resource: BTreeMap<&'a str, &'a str>,
    pub spans: &'a [u8],
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::ops::ControlFlow;

    use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
    use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
    use prost::Message;

    use super::*;
    use crate::otlp::Resources;
    use crate::otlp::send::{Batch, Sendable};

    #[test]
    fn all_encodings_agree_with_the_exporters() {
        let mut traces = Vec::new();
        crate::Reader::new(["examples/kube-apiserver.log", "examples/incident"])
            .audit_log("examples/audit.jsonl.gz")
            .read(|trace| {
                traces.push(trace);
                ControlFlow::Continue(())
            });
        assert!(traces.iter().any(|trace| trace.error().is_some()));
        assert_encodings_agree(&traces);
    }

    #[test]
    fn they_agree_on_events_and_links_too() {
        let (report, _) = crate::Reader::new(["examples/incident"]).report();
        let span = crate::render::wording::incident_span(&report.incidents()[0], report.backdrop());
        assert!(!span.evidence.is_empty() && !span.links.is_empty());
        assert_encodings_agree(&[span]);
    }

    fn assert_encodings_agree(traces: &[impl Sendable + Clone]) {
        let resources = Resources::default();
        let parcels =
            |encoding| Batch::new(encoding).split(traces).into_iter().flat_map(Batch::into_parcels);
        let encoded = parcels(Encoding::Protobuf).zip(parcels(Encoding::Json));
        for (parcel, (as_protobuf, as_json)) in parcels(Encoding::ByExporter).zip(encoded) {
            let resource = resources.resource(parcel.emitter());
            let resource_spans =
                group_spans_by_resource_and_scope(parcel.span_data(), &(&resource).into());
            let expected = ExportTraceServiceRequest { resource_spans };

            let payload =
                |spans| Payload { resource: resources.attributes(parcel.emitter()), spans };
            let protobuf = protobuf::encode(&payload(as_protobuf.encoded()));
            assert!(expected == Message::decode(&*protobuf).unwrap());
            let json = json::encode(&payload(as_json.encoded()));
            assert!(expected == serde_json::from_slice(&json).unwrap());
        }
        for trace in traces {
            let mut spans = Vec::new();
            for emitter in BTreeSet::from_iter(trace.emitters()) {
                trace.each_span_of(emitter, &mut |span| protobuf::add(&mut spans, span));
            }
            assert!(spans.len() <= trace.size_bound());
        }
    }
}
