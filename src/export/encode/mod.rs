//! Three encodings of the same spans. `SpanData` is the reference, and a test holds the others to it.
//! They exist because building it costs several times as much as all the rest of a replay.

pub mod json;
pub mod protobuf;
mod span_data;

use std::collections::BTreeMap;

use crate::trace::Trace;

/// The instrumentation scope. It has no version, so that a later release sends the same bytes.
const SCOPE: &str = "klogspan";
/// Sampled, and known not to have a remote parent.
const SPAN_FLAGS: u32 = 0x101;
const STATUS_ERROR: u32 = 2;

/// One export request: traces that share a resource.
pub struct Payload<'a> {
    pub resource: BTreeMap<&'a str, &'a str>,
    pub traces: &'a [Trace],
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
    use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
    use prost::Message;

    use super::*;
    use crate::export::Resources;

    #[test]
    fn all_encodings_agree_with_the_exporters() {
        let mut traces = Vec::new();
        crate::Reader::new(["examples/kube-apiserver.log"])
            .audit_log("examples/audit.jsonl.gz")
            .read(|trace| {
                traces.push(trace);
                ControlFlow::Continue(())
            });
        assert!(traces.iter().any(|trace| trace.error().is_some()));
        let resources = Resources::default();
        let spans = traces.iter().flat_map(Trace::span_data).collect();
        let expected = ExportTraceServiceRequest {
            resource_spans: group_spans_by_resource_and_scope(
                spans,
                &(&resources.resource(None)).into(),
            ),
        };

        let payload = Payload { resource: resources.attributes(None), traces: &traces };
        let encoded = protobuf::encode(&payload);
        assert!(ExportTraceServiceRequest::decode(&*encoded).unwrap() == expected);
        assert!(
            serde_json::from_slice::<ExportTraceServiceRequest>(&json::encode(&payload)).unwrap()
                == expected
        );
        assert!(encoded.len() <= traces.iter().map(Trace::size_bound).sum());
    }
}
