//! Turns a group into its trace: one tree of spans, each inside its parent.

use super::group::{Group, JoinedCall, MOST_COMPARED, Part, TimedBlock};
use super::layout::{self, GAP, clipped};
use super::matching::ROUNDING;
use super::{cause, ids};
use crate::model::{
    Body, Callee, Cause, Duration, EventKind, Finding, Interval, Layer, Observation, Span, Split,
    Subject, Trace,
};
use crate::parse::source::block;

/// etcd's steps have no clocks. If the short ones that it hides add up to more than this, and to
/// more than a twentieth of the call, where the others lie is not known.
const HIDDEN_STEPS: Duration = Duration::millis(20);

pub fn hand_out(group: Group, findings: &mut Vec<Finding>) {
    if group.is_a_trace() {
        findings.push(Finding::Trace(trace(group)));
    } else {
        findings.extend(group.calls.into_iter().map(|joined| Finding::Trace(alone(joined.call))));
        findings.extend(group.record.map(Finding::Unremarkable));
    }
}

/// The trace of one observation that nothing joins.
pub fn alone(observation: Observation) -> Trace {
    if matches!(observation.body, Body::Block(_) | Body::Request(_)) {
        return trace(Group::new(observation));
    }
    let mut tree = SpanBuilder::new(Subject::Etcd);
    let Interval { start, end } = observation.interval;
    let interval = Interval::new(start.min(end - GAP), end);
    if observation.etcd_call().is_some() {
        tree.add_call(observation, Span::new(Layer::Etcd, 0, interval));
    } else {
        let clock_offset = observation.clock.moved();
        tree.trace.evidence.push(observation);
        tree.trace.spans.push(Span { clock_offset, ..Span::new(Layer::EtcdEvent, 0, interval) });
    }
    tree.trace.split.add(Cause::Etcd, interval.length());
    ids::assign(&mut tree.trace, None);
    tree.trace
}

fn trace(mut group: Group) -> Trace {
    // Whether a block keeps its ids depends on whether its joins changed it.
    let has_only_additions = group.record.is_none() && group.evidence().nth(1).is_some();
    let own_block = group.block.as_ref().filter(|_| has_only_additions);
    let unjoined = own_block.map(|timed| alone(timed.observation.clone()));

    let mut tree = SpanBuilder::new(group.subject());
    tree.trace.is_remarkable = group.is_a_trace();
    group.parts.sort_by_key(|part| part.block.interval());
    group.calls.sort_by_key(|joined| joined.call.interval);
    let response = group.record().map(|record| record.latencies.response);
    let interval = group.interval();
    let Group { mut block, record, httplog, record_join, parts, calls, errors, .. } = group;

    let parts_parent = block.as_ref().map_or(interval, TimedBlock::interval);
    let places = layout::place_parts(parts.iter().map(|part| part.block.interval()), parts_parent);
    if let Some(TimedBlock { observation, timings }) = &mut block
        && let Some(logged) = observation.block()
    {
        block::settle(logged, timings, response.unwrap_or_default());
        for &place in places.iter().take(MOST_COMPARED) {
            layout::make_room(logged, timings, place);
        }
    }
    // The first evidence names the server: the block, or else httplog.
    let httplog = httplog.map(|line| *line);
    let (first, second) = if block.is_some() { (None, httplog) } else { (httplog, None) };
    tree.trace.evidence.extend(first);
    if record.is_some() {
        let evidence = tree.trace.evidence.len() + usize::from(block.is_some());
        let interval = Interval::new(interval.start, interval.end.max(interval.start + GAP));
        tree.trace.spans.push(Span::new(Layer::Request, evidence, interval));
    }
    let request_span = record.as_ref().map(|_| 0);
    let own_span = block.map(|block| tree.add_block(block, request_span));
    if let Some(own) = own_span {
        tree.trace.spans[own].join = record_join;
    }
    tree.trace.evidence.extend(record.into_iter().chain(second));
    for (part, place) in parts.into_iter().zip(places) {
        tree.add_part(part, place, own_span.unwrap_or(0));
    }
    for error in errors {
        tree.add_error(error);
    }
    let apiserver_spans = tree.trace.spans.len();
    for call in calls {
        tree.add_joined_call(call, apiserver_spans);
    }
    tree.trace.split = cause::split(&tree.trace, &tree.hedges);
    ids::assign(&mut tree.trace, unjoined.as_ref());
    tree.trace
}

struct SpanBuilder {
    trace: Trace,
    /// Reads whose ends the log leaves open, with nothing printed after them.
    hedges: Vec<usize>,
}

impl SpanBuilder {
    fn new(subject: Subject) -> Self {
        let (evidence, spans) = (Vec::with_capacity(1), Vec::new());
        let (split, shift) = (Split::default(), Duration::ZERO);
        let trace = Trace { id: 0, subject, evidence, spans, split, is_remarkable: true, shift };
        Self { trace, hedges: Vec::new() }
    }

    /// Returns the index of the block's own span.
    fn add_block(&mut self, timed: TimedBlock, parent: Option<usize>) -> usize {
        let TimedBlock { observation, mut timings } = timed;
        let (first, evidence) = (self.trace.spans.len(), self.trace.evidence.len());
        if let Some(logged) = observation.block() {
            layout::arrange(logged, &mut timings);
            self.trace.spans.reserve_exact(timings.len());
            for (item, (line, timing)) in logged.items.iter().zip(&timings).enumerate() {
                self.trace.spans.push(Span {
                    parent: if item == 0 { parent } else { Some(first + line.parent) },
                    item,
                    open_end: timing.open_end,
                    plain_name: block::plain_name(logged.name(item)),
                    blame: block::blame(logged, &timings, item),
                    callee: block::callee(logged, &timings, item),
                    ..Span::new(line.kind.into(), evidence, timing.interval())
                });
            }
            self.hedges.extend(block::read_or_response(logged, &timings).map(|item| first + item));
        }
        self.trace.evidence.push(observation);
        first
    }

    fn add_part(&mut self, Part { block, join }: Part, place: Interval, parent: usize) {
        let outer = self.trace.spans[parent].interval;
        let shift = place.start - block.interval().start;
        let first = self.add_block(block, Some(parent));
        self.trace.spans[first].join = Some(join);
        for span in &mut self.trace.spans[first..] {
            // A call notices that its request timed out a moment after the request does.
            span.interval = clipped(span.interval.shifted(shift), outer);
        }
        self.trace.spans[first].own_cause = Some(cause::of_part(&self.trace, first));
    }

    /// A failed webhook marks its own call. One that was ignored did not fail the request.
    fn add_error(&mut self, line: Observation) {
        let marked = match line.event().map(|event| &event.kind) {
            Some(EventKind::WebhookFailed { webhook, failed_open }) => {
                let is_its_call =
                    |span: &Span| match (span.callee, self.trace.evidence[span.evidence].block()) {
                        (Some(Callee::Webhook(name)), Some(logged)) => {
                            logged.text_of(name) == webhook
                        }
                        _ => false,
                    };
                let calls =
                    self.trace.spans.iter().enumerate().filter(|(_, span)| is_its_call(span));
                let nearest =
                    calls.min_by_key(|(_, span)| (span.interval.end - line.interval.end).abs());
                nearest.map(|(index, _)| index).or((!failed_open).then_some(0))
            }
            _ => Some(0),
        };
        if let Some(span) = marked {
            self.trace.spans[span].error_line.get_or_insert(self.trace.evidence.len());
        }
        self.trace.evidence.push(line);
    }

    fn add_joined_call(&mut self, joined: JoinedCall, apiserver_spans: usize) {
        let JoinedCall { call, join, clock_offset } = joined;
        let interval = call.interval.shifted(-clock_offset);
        let spans = self.trace.spans[..apiserver_spans].iter().enumerate();
        let holders = spans.take(MOST_COMPARED).filter(|(_, span)| {
            span.interval.padded(ROUNDING).contains(interval)
                && span.blame.is_none_or(|cause| cause == Cause::Etcd)
        });
        // The innermost call to etcd, or failing that the innermost span of any kind.
        let parent = holders
            .max_by_key(|&(index, span)| (matches!(span.callee, Some(Callee::Etcd)), index))
            .map_or(0, |(index, _)| index);
        let interval = clipped(interval, self.trace.spans[parent].interval);
        let span = Span::new(Layer::Etcd, self.trace.evidence.len(), interval);
        self.add_call(call, Span { parent: Some(parent), join: Some(join), clock_offset, ..span });
    }

    fn add_call(&mut self, call: Observation, span: Span) {
        let (parent, evidence, outer) = (self.trace.spans.len(), span.evidence, span.interval);
        let clock_offset = span.clock_offset + call.clock.moved();
        self.trace.spans.push(Span { blame: Some(Cause::Etcd), clock_offset, ..span });
        let steps = call.etcd_call().map_or(&[][..], |call| &call.steps);
        let length = call.interval.length();
        let hidden = length - steps.iter().map(|step| step.duration).sum();
        if hidden <= HIDDEN_STEPS.max(length / 20) {
            let mut start = outer.start;
            for (item, step) in steps.iter().enumerate() {
                let interval = clipped(Interval::new(start, start + step.duration), outer);
                let span = Span::new(Layer::EtcdStep, evidence, interval);
                self.trace.spans.push(Span {
                    parent: Some(parent),
                    item,
                    blame: Some(Cause::Etcd),
                    ..span
                });
                start = interval.end + GAP;
            }
        }
        self.trace.evidence.push(call);
    }
}
