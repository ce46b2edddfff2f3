//! Trace and span ids. Stored traces depend on these: the functions must never change.
//!
//! Whatever changes a span's bytes changes its id, since Jaeger warns of equal ids that differ.
//! Evidence that only adds spans changes none.

use uuid::Uuid;
use uuid::fmt::Hyphenated;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use crate::model::{Body, Duration, Layer, Observation, Span, Trace};

/// `unjoined` is the trace that its own block gives alone, where that may still be the same.
pub fn assign(trace: &mut Trace, unjoined: Option<&Trace>) {
    let own = identity(&trace.evidence[0]);
    let mut seed = content(own, &trace.evidence[0]);
    let is_as_logged = trace.evidence.len() == 1 && trace.record().is_none()
        || unjoined.is_some_and(|unjoined| version(unjoined) == version(trace));
    if !is_as_logged {
        seed = mix(seed, version(trace));
    }
    let without_block =
        || trace.record().map(|_| identity(&trace.evidence[trace.spans[0].evidence]));
    let fallback = if trace.block().is_some() { own } else { without_block().unwrap_or(own) };
    trace.id = trace.audit_id().and_then(uuid).unwrap_or(fallback).max(1);

    let mut seeds = vec![None; trace.evidence.len()];
    for index in 0..trace.spans.len() {
        let span = &trace.spans[index];
        let id = if span.layer == Layer::Request {
            xxh3_64_with_seed(b"request", seed)
        } else if span.evidence == 0 {
            mix(seed, item_number(span))
        } else {
            let seed = *seeds[span.evidence].get_or_insert_with(|| joined_seed(trace, span));
            mix(seed, item_number(span))
        };
        trace.spans[index].id = id.max(1);
    }
}

/// Moves a trace in time. It is then another trace, and gets other ids.
pub fn shift(trace: &mut Trace, by: Duration) {
    if by == Duration::ZERO {
        return;
    }
    trace.shift = by;
    trace.id = xxh3_128_with_seed(&trace.id.to_be_bytes(), by.nanos() as u64).max(1);
    for span in &mut trace.spans {
        span.id = mix(span.id, by.nanos() as u64).max(1);
    }
}

/// Tells one observation from all others in its log, and from a fuller copy. `tail` saves these.
pub fn print(seen: &Observation) -> u64 {
    let seed = content(identity(seen), seen);
    let Some(call) = seen.etcd_call() else { return seed };
    [call.expected_revision, call.response_revision].into_iter().flatten().fold(seed, mix)
}

fn item_number(span: &Span) -> u64 {
    span.item as u64 + u64::from(span.layer == Layer::EtcdStep)
}

fn mix(seed: u64, number: u64) -> u64 {
    xxh3_64_with_seed(&number.to_le_bytes(), seed)
}

fn mix_all(seed: u64, numbers: [i64; 4]) -> u64 {
    xxh3_64_with_seed(numbers.map(i64::to_le_bytes).as_flattened(), seed)
}

fn mix_texts<'a>(seed: u64, texts: impl IntoIterator<Item = &'a str>) -> u64 {
    texts.into_iter().fold(seed, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed))
}

/// What tells one observation from all others.
fn identity(seen: &Observation) -> u128 {
    let (start, end) = (seen.interval.start.unix_nanos(), seen.interval.end.unix_nanos());
    let times = mix_all(0, [start, end, 0, 0]);
    let (text, seed) = match &seen.body {
        Body::Block(block) => (block.header(), mix_all(block.id, [start, 0, 0, 0])),
        Body::Request(record) => (&*record.id, mix_texts(times, [&*record.path])),
        Body::Etcd(call) => {
            (call.key.as_deref().unwrap_or_default(), mix_texts(times, [call.method.name()]))
        }
        Body::Event(event) => (&*event.text, times),
        Body::Load(_) | Body::Edge => ("", times),
    };
    xxh3_128_with_seed(text.as_bytes(), seed)
}

/// Its identity, and how much of it the logs have.
fn content(identity: u128, seen: &Observation) -> u64 {
    let seed = identity as u64;
    match &seen.body {
        Body::Block(block) => {
            let whole =
                mix_all(seed, [0, block.is_complete.into(), block.unreadable_lines as i64, 0]);
            block.items.iter().fold(whole, |seed, item| {
                let (kind, parent) = (item.kind as i64, item.parent as i64);
                mix_all(seed, [kind, parent, item.clock.nanos(), item.duration.nanos()])
            })
        }
        // A log that has lost lines may give a call the records of its twin, so all that they say counts.
        Body::Etcd(call) => {
            let numbers = [
                call.expected_revision,
                call.response_revision,
                call.response_count,
                call.response_bytes,
            ];
            let seed = mix_all(seed, numbers.map(|number| number.map_or(-1, u64::cast_signed)));
            let texts = [&call.range_end, &call.remote, &call.error];
            let seed = mix_texts(seed, texts.map(|text| text.as_deref().unwrap_or_default()));
            call.steps.iter().fold(seed, |seed, step| {
                mix_texts(mix(seed, step.duration.nanos() as u64), [&*step.name])
            })
        }
        _ => seed,
    }
}

/// All that joins can change about the request's span and those of its own block.
fn version(trace: &Trace) -> u64 {
    let mut seed = mix_texts(0, [trace.cause().as_str()]);
    for record in trace.evidence.iter().filter(|seen| seen.request().is_some()) {
        seed = mix(seed, identity(record) as u64);
    }
    let own = trace.spans.iter().filter(|span| span.evidence == 0 || span.layer == Layer::Request);
    own.fold(seed, |seed, span| placed(seed, trace, span))
}

/// A joined observation's spans depend on where they were put.
fn joined_seed(trace: &Trace, first: &Span) -> u64 {
    let seen = &trace.evidence[first.evidence];
    let parent_id = first.parent.map_or(0, |parent| trace.spans[parent].id);
    placed(mix(content(identity(seen), seen), parent_id), trace, first)
}

fn placed(seed: u64, trace: &Trace, span: &Span) -> u64 {
    let (start, end) = (span.interval.start.unix_nanos(), span.interval.end.unix_nanos());
    let join = span.join.map_or(0, |join| join as i64 + 1);
    mix_texts(mix_all(seed, [start, end, join, span.clock_offset.nanos()]), trace.error_line(span))
}

/// The nil UUID is not a valid trace id.
fn uuid(text: &str) -> Option<u128> {
    let id =
        Uuid::try_parse(text).ok().filter(|id| text.len() == Hyphenated::LENGTH && !id.is_nil());
    id.map(|id| id.as_u128())
}
