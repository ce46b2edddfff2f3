//! What holds for any bytes. The fuzz target and a seeded test both check it.

use bstr::ByteSlice;

use super::{Demand, LineReader, Undated};
use crate::model::{Body, Duration, IdPattern, Log, Position};
use crate::parse::envelope::{Line, Selection};
use crate::parse::source::limits::{CITATION_BYTES, LIST_ITEMS, NAME_BYTES, TALLIED_NAMES};
use crate::parse::source::table::AUDIT_EVENT;

/// Gives each line to every prefilter and every parser, with no envelope in the way.
///
/// # Panics
///
/// If one of them does, or if a reading is past a limit.
pub fn check_line_sources(bytes: &[u8]) {
    let log = Log::named("any");
    for demand in
        [Demand::Notable, Demand::WithIds(Vec::from_iter(IdPattern::new("a"))), Demand::WithLoad]
    {
        let mut reader = LineReader::new(demand.clone());
        for text in bytes.lines() {
            for anchor in &demand.anchors().anchors {
                for at in text.find_iter(anchor.text) {
                    (anchor.is_wanted)(text, at);
                }
            }
            let (envelope, position) = (b"2026-01-02T10:00:00Z", Position::default());
            let line = |selection| Line { selection, text, envelope, log: &log, position };
            reader.read(&line(AUDIT_EVENT));
            (1..=3).for_each(|anchor| reader.read(&line(Selection::Anchor(anchor))));
            let lines = reader.pending.lines.len();
            reader.read(&line(Selection::First));
            assert!(reader.pending.lines.drain(lines..).count() > 0, "the envelope has a time");
        }
        reader.flush();
        reader.pending.lines.iter().for_each(check_limits);
    }
}

fn check_limits(reading: &Undated) {
    let are_short =
        |names: &[Option<&str>]| names.iter().flatten().all(|name| name.len() <= NAME_BYTES);
    let is_within_limits = match &reading.body {
        Body::Event(event) => event.text.len() <= CITATION_BYTES,
        Body::Etcd(call) => {
            call.excerpt.len() <= CITATION_BYTES
                && call.steps.len() <= LIST_ITEMS
                && are_short(&[call.key.as_deref(), call.range_end.as_deref()])
        }
        Body::Request(record) => {
            record.failed_open.len() <= LIST_ITEMS
                && are_short(&[Some(&record.path), record.query.as_deref(), record.user.as_deref()])
        }
        Body::Load(load) => load.labels.indices().len() <= TALLIED_NAMES,
        _ => false,
    };
    assert!(is_within_limits && reading.length >= Duration::ZERO, "{reading:?}");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::source::audit::tests::event;

    const LINES: &str = r#"I0102 10:00:00.500000 1 httplog.go:134] "HTTP" verb="GET" URI="/api/v1/pods?a=1" latency="1.5s" srcIP="[::1]:1" apf_pl="a" resp=429
I0102 10:00:00.500000 1 httplog.go:90] GET /api/v1/pods: (1.5s) 200 [a/v1 10.0.0.1:1]
E0102 10:00:00.500000 1 timeout.go:142] post-timeout activity - time-elapsed: 5ms, GET "/a" result: <nil>
{"level":"info","ts":"2026-01-02T10:00:03Z","msg":"trace[7] range","detail":"{range_begin:/a; }","duration":"2s","steps":["trace[7] 'a'  (duration: 2s)"]}
2026-01-02 10:00:03.000000 W | etcdserver: request "txn:<compare:<key:\"/a\\000\" > >" with result "size:1" took too long (2s) to execute
raft2026/01/02 10:00:03 INFO: raft.node: a changed leader from c to b at term 4
time="2026-01-02T10:00:03Z" msg="Slow SQL (started: 2026-01-02 10:00:00 +0000 UTC) (total time: 3s): a : [1]""#;

    #[test]
    fn damaged_and_swollen_lines_stay_within_the_limits() {
        let mut random = fastrand::Rng::with_seed(1);
        let event = event("update", 700, 500);
        for line in LINES.lines().chain([&*event]).map(str::as_bytes) {
            for round in 0..150 {
                let start = random.usize(..line.len());
                let end = random.usize(start..line.len().min(start + 4));
                let repeats = if round % 10 == 0 { NAME_BYTES } else { random.usize(..3) };
                let middle = line[start..=end].repeat(repeats);
                let damaged = [&line[..start], &middle, &line[end + 1..], b"\n", &line[..end]];
                check_line_sources(&damaged.concat());
            }
        }
    }
}
