//! The evidence of one trace, while more may still join it.

use super::Counts;
use super::schedule::{LINE_WAIT, LONGEST_HOLD, WAIT};
use crate::model::{
    Block, Body, Duration, Instant, Interval, Join, Observation, Operation, Origin, Request,
    RequestLog, RequestRecord, SLOW, Service, Subject, is_server_trouble,
};
use crate::parse::source::block::{self, Role, Timing};

/// It has a block, a record or both, until another group takes them.
#[derive(Default)]
pub struct Group {
    pub block: Option<TimedBlock>,
    /// The audit event or the httplog line.
    pub record: Option<Observation>,
    /// The httplog line, where `record` is the audit event.
    pub httplog: Option<Box<Observation>>,
    /// The records of the aggregated server that the request was passed on to. They are no span.
    pub proxied: Vec<Observation>,
    /// What ties the block to the record.
    pub record_join: Option<Join>,
    pub parts: Vec<Part>,
    pub calls: Vec<JoinedCall>,
    pub errors: Vec<Observation>,
    pub due: Instant,
}

pub struct TimedBlock {
    pub observation: Observation,
    pub timings: Vec<Timing>,
}

impl TimedBlock {
    pub fn block(&self) -> &Block {
        self.observation.block().expect("it is made only from a block")
    }

    pub fn role(&self) -> Role {
        self.timings[0].facts.role
    }

    pub fn interval(&self) -> Interval {
        self.observation.interval
    }

    pub fn audit_id(&self) -> Option<&str> {
        self.block().audit_id()
    }
}

pub struct Part {
    pub block: TimedBlock,
    pub join: Join,
}

pub struct JoinedCall {
    pub call: Observation,
    pub join: Join,
    /// How far etcd's clock is ahead of the apiserver's.
    pub clock_offset: Duration,
}

impl Group {
    pub fn new(observation: Observation) -> Self {
        let mut group = match &observation.body {
            Body::Block(logged) => {
                let timings = block::timings(logged, observation.interval.start);
                Self { block: Some(TimedBlock { observation, timings }), ..Self::default() }
            }
            _ => Self { record: Some(observation), ..Self::default() },
        };
        group.reschedule();
        group
    }

    pub fn reschedule(&mut self) {
        self.due = due(self);
    }

    pub fn is_empty(&self) -> bool {
        self.block.is_none() && self.record.is_none()
    }

    /// Its own block first, and then those of its parts.
    pub fn blocks(&self) -> impl Iterator<Item = &TimedBlock> {
        self.block.iter().chain(self.parts.iter().map(|part| &part.block))
    }

    pub fn evidence(&self) -> impl Iterator<Item = &Observation> {
        let blocks = self.blocks().map(|timed| &timed.observation);
        let calls = self.calls.iter().map(|joined| &joined.call);
        let records = self.record.iter().chain(self.httplog.as_deref()).chain(&self.proxied);
        blocks.chain(records).chain(calls).chain(&self.errors)
    }

    /// Only the server that did the work knows why it failed, and how long its storage took.
    pub fn learn_from_proxied(&mut self, proxied: Option<Observation>) {
        let own = self.record.as_mut().map(|record| &mut record.body);
        if let (Some(Body::Request(own)), Some(inner)) =
            (own, proxied.as_ref().and_then(Observation::request))
        {
            own.message = own.message.take().or_else(|| inner.message.clone());
            own.latencies.etcd = own.latencies.etcd.max(inner.latencies.etcd);
            own.latencies.webhooks = own.latencies.webhooks.max(inner.latencies.webhooks);
        }
        self.proxied.extend(proxied);
    }

    pub fn interval(&self) -> Interval {
        let own = self.block.iter().map(TimedBlock::interval);
        let recorded = self.record.iter().map(|record| record.interval);
        own.chain(recorded).reduce(Interval::hull).unwrap_or_default()
    }

    /// Its time in the handler, which follows authentication and the queue.
    pub fn handling(&self) -> Interval {
        let Interval { start, end } = self.interval();
        let measured = self.record().map(|record| record.latencies).unwrap_or_default();
        let after_waits = (start + measured.auth + measured.queue).min(end);
        Interval::new(self.block.as_ref().map_or(after_waits, |own| own.interval().start), end)
    }

    /// Whether it was surely in a webhook, or writing its response, for most of `interval`.
    pub fn was_busy_elsewhere(&self, interval: Interval) -> bool {
        let mut items = self.blocks().flat_map(|timed| &timed.timings).take(MOST_COMPARED);
        items.any(|timing| {
            let role = timing.facts.role;
            let sure =
                Interval::new(timing.start, timing.open_end.map_or(timing.end, |it| it.start));
            (role.is_admission() || matches!(role, Role::Conversion | Role::Serialize))
                && sure.shared_with(interval) > interval.length() / 2
        })
    }

    pub fn record(&self) -> Option<&RequestRecord> {
        self.record.as_ref()?.request()
    }

    /// The log of the server that did the work. An audit log may be that of several.
    pub fn server(&self) -> Option<&Origin> {
        let is_httplog = |seen: &&Observation| {
            seen.request().is_some_and(|record| record.log == RequestLog::Httplog)
        };
        let own = self.block.as_ref().map(|timed| &timed.observation);
        let seen = own.or(self.httplog.as_deref()).or(self.record.as_ref().filter(is_httplog))?;
        Some(&seen.origin)
    }

    pub fn may_be_on(&self, origin: &Origin) -> bool {
        self.server().is_none_or(|own| own.server == origin.server)
    }

    pub fn subject(&self) -> Subject {
        let Some(timed) = &self.block else {
            return Subject::Request(
                self.record().map(|record| record.operation).unwrap_or_default(),
            );
        };
        match timed.role() {
            _ if timed.observation.origin.emitter.service != Service::Apiserver => {
                Subject::OtherProgram
            }
            Role::Request(operation) if timed.block().path().is_some() => {
                Subject::Request(operation)
            }
            Role::Unknown => Subject::OtherProgram,
            Role::Watch => Subject::Watch,
            _ => Subject::Background,
        }
    }

    /// Whether it is a request or the apiserver's own work, which etcd's calls and errors may join.
    pub fn is_the_apiservers(&self) -> bool {
        matches!(self.subject(), Subject::Request(_) | Subject::Background)
    }

    pub fn operation(&self) -> Option<Operation> {
        if let Subject::Request(operation) = self.subject() { Some(operation) } else { None }
    }

    pub fn request(&self) -> Option<Request<'_>> {
        let block = self.block.as_ref().map(TimedBlock::block);
        Some(Request::of(self.operation()?, block, self.record()))
    }

    pub fn audit_id(&self) -> Option<&str> {
        self.block.as_ref().and_then(TimedBlock::audit_id).or_else(|| self.record()?.audit_id())
    }

    /// Whether it is work that may have been done for a request that is logged apart.
    pub fn seeks_its_request(&self) -> bool {
        self.block.as_ref().is_some_and(|timed| {
            timed.role().is_part() && !block::is_marked_as_background(timed.block())
        })
    }

    /// A request with no block is a trace only if it was slow or failed.
    pub fn is_a_trace(&self) -> bool {
        let is_slow =
            || self.interval().length() >= SLOW && self.request().is_some_and(|it| !it.is_stream());
        self.block.is_some()
            || !self.parts.is_empty()
            || self.record().and_then(|record| record.status).is_some_and(is_server_trouble)
            || is_slow()
    }

    /// How far `inner` is from starting and ending where something in this group does.
    pub fn gaps_to(&self, inner: Interval) -> Gaps {
        let mut gaps = Gaps::between(inner, self.interval());
        for timing in self.blocks().flat_map(|timed| &timed.timings).take(MOST_COMPARED) {
            let to_item = Gaps::between(inner, timing.interval());
            gaps.start = gaps.start.min(to_item.start).min((inner.start - timing.end).abs());
            gaps.end = gaps.end.min(to_item.end);
        }
        gaps
    }

    pub fn count(&self, counts: &mut Counts) {
        let is_request_block = self.block.is_some() && self.operation().is_some();
        counts.blocks += self.blocks().count() as u64;
        counts.request_blocks += u64::from(is_request_block);
        counts.recorded += u64::from(is_request_block && self.record.is_some());
        counts.etcd_calls += self.calls.len() as u64;
        if self.is_a_trace() {
            counts.joined_etcd_calls += self.calls.len() as u64;
        }
    }
}

/// Keeps the work linear in a block of thousands of items.
pub const MOST_COMPARED: usize = 256;

/// How far apart two starts are, and two ends.
#[derive(Clone, Copy, Debug)]
pub struct Gaps {
    pub start: Duration,
    pub end: Duration,
}

impl Gaps {
    pub fn between(one: Interval, other: Interval) -> Self {
        Self { start: (one.start - other.start).abs(), end: (one.end - other.end).abs() }
    }

    pub fn sum(self) -> Duration {
        self.start + self.end
    }

    pub fn least(self) -> Duration {
        self.start.min(self.end)
    }
}

fn due(group: &Group) -> Instant {
    let interval = group.interval();
    if group.seeks_its_request() {
        (interval.start + LONGEST_HOLD).max(interval.end + LINE_WAIT)
    } else if may_outlast_its_timeout(group) {
        interval.end + LONGEST_HOLD
    } else {
        interval.end + WAIT
    }
}

/// After its client was told that it timed out, a large list goes on being encoded, and a custom
/// resource on being converted. Its block is then still to come.
fn may_outlast_its_timeout(group: &Group) -> bool {
    let has_timed_out = group.record().is_some_and(|record| record.status == Some(504));
    let goes_on = |request: Request<'_>| match request.operation {
        Operation::List => true,
        Operation::Get => !request.target.stored_group().is_empty(),
        _ => false,
    };
    group.block.is_none() && has_timed_out && group.request().is_some_and(goes_on)
}
