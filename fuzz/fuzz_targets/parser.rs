//! Any bytes parse without a panic, to the same spans whatever the size of the reads, and every
//! span lies inside its parent.

#![no_main]

use klogspan::{Parser, Trace};

fn parse(log: &[u8], size: usize) -> Vec<Trace> {
    let mut parser = Parser::new("fuzz", None);
    let mut traces: Vec<Trace> = log.chunks(size).flat_map(|piece| parser.feed(piece)).collect();
    traces.extend(parser.finish());
    traces
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let all_spans = |trace: &Trace| {
        trace.resource_spans().into_iter().flat_map(|(_, spans)| spans).collect::<Vec<_>>()
    };
    let spans = |size| parse(log, size).iter().map(all_spans).collect::<Vec<_>>();
    let traces = spans(usize::MAX);
    assert!(traces == spans(1 + log.len() % 97));
    for spans in traces {
        let mut roots = 0;
        for span in &spans {
            let parent = spans.iter().find(|it| it.span_context.span_id() == span.parent_span_id);
            roots += usize::from(parent.is_none());
            let parent = parent.unwrap_or(span);
            assert!(
                parent.start_time <= span.start_time
                    && span.start_time <= span.end_time
                    && span.end_time <= parent.end_time
            );
        }
        assert_eq!(roots, 1);
    }
});
