//! OTLP's spans as the trees that are drawn.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};

use super::values::{attributes, hex, number, text, time};
use crate::model::{
    Cause, Duration, Heading, Interval, Layer, Row, Target, Tree, UtcOffset, attribute as key,
};

pub fn grow(resources: Vec<ResourceSpans>) -> Vec<Tree> {
    let mut by_trace: BTreeMap<String, Vec<Row>> = BTreeMap::new();
    let mut servers: BTreeMap<String, String> = BTreeMap::new();
    for group in resources {
        let resource = attributes(group.resource.unwrap_or_default().attributes);
        let server = key::INSTANCES.into_iter().find_map(|key| text(&resource, key));
        for span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
            servers.extend(server.clone().map(|server| (hex(&span.span_id), server)));
            let service = text(&resource, key::SERVICE).unwrap_or_default();
            by_trace.entry(hex(&span.trace_id)).or_default().push(row(span, service));
        }
    }
    let mut trees = Vec::new();
    for (trace_id, rows) in by_trace {
        for rows in fullest(Row::nest(rows)) {
            let heading = Heading { server: servers.get(&rows[0].id).cloned(), ..heading(&rows) };
            let (trace_id, offset) = (trace_id.clone(), UtcOffset::UTC);
            trees.push(Tree { trace_id, heading, rows, offset, location: None, link: None });
        }
    }
    trees
}

/// A request that was sent again with more evidence is in the store twice. Keeps the fuller.
fn fullest(mut versions: Vec<Vec<Row>>) -> Vec<Vec<Row>> {
    let fullness =
        |rows: &[Row]| (rows.len(), rows.iter().map(|row| row.attributes.len()).sum::<usize>());
    versions.sort_by_key(|rows| std::cmp::Reverse(fullness(rows)));
    let mut kept: Vec<Vec<Row>> = Vec::new();
    for rows in versions {
        if !kept.iter().flatten().any(|known| is_same_evidence(known, &rows[0])) {
            kept.push(rows);
        }
    }
    kept.sort_by_key(|rows| rows[0].interval);
    kept
}

/// A part is moved a little to fit its request, and httplog's times are not quite the audit log's.
fn is_same_evidence(one: &Row, other: &Row) -> bool {
    let agree = |key| one.attributes.get(key) == other.attributes.get(key);
    let is_same_time = (one.interval.start - other.interval.start).abs() <= Duration::millis(2);
    one.layer == other.layer
        && match one.layer {
            Some(Layer::Block) => agree(key::BLOCK_ID) && is_same_time,
            Some(Layer::Request) => {
                let is_same_end =
                    (one.interval.end - other.interval.end).abs() <= Duration::millis(50);
                one.name == other.name && agree(key::PATH) && (is_same_time || is_same_end)
            }
            _ => false,
        }
}

fn heading(rows: &[Row]) -> Heading {
    let is_own_block = |row: &&Row| row.depth <= 1 && row.attributes.contains_key(key::PATH);
    let own = rows.iter().rfind(is_own_block).unwrap_or(&rows[0]);
    let of = |key| text(&own.attributes, key).or_else(|| text(&rows[0].attributes, key));
    let path = of(key::PATH);
    let is_damaged = |row: &Row| {
        [key::INCOMPLETE, key::UNREADABLE_LINES].iter().any(|&key| row.attributes.contains_key(key))
    };
    Heading {
        incident: None,
        name: own.name.clone(),
        cause: of(key::CAUSE).and_then(|name| name.parse().ok()),
        audit_id: of(key::AUDIT_ID),
        verb: of(key::VERB).or_else(|| of(key::METHOD)),
        query: of(key::QUERY),
        object: of(key::OBJECT)
            .or_else(|| Target::of(path.as_deref()?).object())
            .or(own.about.clone()),
        path,
        server: None,
        status: number(&rows[0].attributes, key::STATUS).and_then(|code| code.try_into().ok()),
        user: of(key::USER),
        impersonated_user: of(key::IMPERSONATED_USER),
        user_agent: of(key::AGENT_ORIGINAL),
        address: of(key::CLIENT_ADDRESS),
        failed_open: of(key::FAILED_OPEN),
        original_start: of(key::ORIGINAL_START),
        is_unfinished: false,
        is_untimed: false,
        is_damaged: rows.iter().any(is_damaged),
    }
}

fn row(span: Span, service: String) -> Row {
    let attributes = attributes(span.attributes);
    let layer = text(&attributes, key::ITEM).and_then(|name| name.parse::<Layer>().ok());
    let bound = |key| number(&attributes, key).map(Duration::millis);
    let peer = text(&attributes, key::PEER_SERVICE);
    let is_etcds = attributes.contains_key(key::DB_SYSTEM)
        || matches!(layer, Some(Layer::Etcd | Layer::EtcdStep | Layer::EtcdEvent));
    let webhook = peer.filter(|_| !is_etcds);
    let error = span.status.filter(|status| status.code() == StatusCode::Error);
    Row {
        id: hex(&span.span_id),
        parent_id: Some(hex(&span.parent_span_id)).filter(|id| !id.is_empty()),
        depth: 0,
        name: span.name,
        service,
        layer,
        interval: Interval::new(time(span.start_time_unix_nano), time(span.end_time_unix_nano)),
        length_bounds: bound(key::DURATION_MIN_MS).zip(bound(key::DURATION_MAX_MS)).map(Into::into),
        blame: is_etcds.then_some(Cause::Etcd).or(webhook.as_ref().map(|_| Cause::Webhook)),
        about: webhook
            .filter(|_| layer != Some(Layer::Step))
            .or_else(|| text(&attributes, key::ETCD_KEY)),
        is_inferred: attributes.contains_key(key::INFERRED),
        attributes,
        error: error.map(|status| status.message),
    }
}
