use std::io::Read;

use super::*;
use crate::model::{Duration, Log, SECOND};
use crate::parse::{Decoder, Demand};

/// All that a capture's logs say, in order.
fn observations(capture: &str) -> Vec<Observation> {
    let mut all = Vec::new();
    for path in glob::glob(&format!("tests/fixtures/{capture}.gz")).unwrap().map(Result::unwrap) {
        let mut text = Vec::new();
        flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())
            .read_to_end(&mut text)
            .unwrap();
        let mut decoder =
            Decoder::new(Log::named(path.to_str().unwrap()), Demand::Notable, None, Instant::MAX);
        decoder.feed(&text, None);
        decoder.finish();
        all.extend(decoder.drain(u64::MAX));
    }
    all.sort_by_key(|seen| seen.interval.end);
    all
}

fn span_ids(correlator: &mut Correlator) -> Vec<u64> {
    correlator.finish();
    let traces = correlator.findings().filter_map(|finding| match finding {
        Finding::Trace(trace) => Some(trace),
        _ => None,
    });
    let mut ids: Vec<u64> = traces.flat_map(|trace| trace.spans).map(|span| span.id).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn the_spans_do_not_depend_on_when_time_is_advanced_or_on_repeats() {
    for capture in ["lab/1.23.6/a*", "lab/1.34.3-v2-etcd3.6/[ae]*"] {
        let all = observations(capture);
        let mut plain = Correlator::default();
        for seen in &all {
            plain.push(seen.clone());
        }
        let expected = span_ids(&mut plain);
        assert!(expected.len() > 500, "{capture}");

        let (mut random, mut hurried) = (fastrand::Rng::with_seed(7), Correlator::default());
        for seen in &all {
            hurried.advance(seen.interval.end - Duration::millis(random.i64(0..3000)));
            for _ in 0..random.u8(1..3) {
                hurried.push(seen.clone());
            }
        }
        assert!(span_ids(&mut hurried) == expected, "{capture}");
    }
}

#[test]
fn nothing_is_held_for_longer_than_its_wait() {
    let mut correlator = Correlator::default();
    for seen in observations("lab/1.23.6/a*") {
        let now = seen.interval.end;
        correlator.push(seen);
        assert!(correlator.held().all(|held| now - held.interval.end <= LONGEST_HOLD + TICK));
    }
    assert!(correlator.held().next().is_some());
    correlator.advance(correlator.now + LONGEST_HOLD + SECOND * 2);
    assert!(correlator.held().next().is_none());
}
