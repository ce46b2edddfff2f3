//! What etcd's members were seen to do, and when.

use foldhash::HashMap;

use super::quotes::Quotes;
use super::siding::{Fact, Siding};
use super::{Citation, Name, Names};
use crate::model::{
    Duration, EtcdCall, EtcdMethod, Event, EventKind, Instant, Interval, MILLISECOND, Observation,
    Slack, SpanAddress,
};

/// Each follower's late heartbeat has a line of its own, and they are written together.
const TOGETHER: Duration = Duration::millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// A call that spent its time waiting for raft, or does not say.
    Call,
    /// A read that spent its time on this member's own store.
    Scan,
    /// A write that this member was slow to apply.
    SlowApply,
    /// The time in which the leader owed a heartbeat.
    LateHeartbeat,
    /// Anything else. It shows only that the member ran at its start and at its end.
    Upkeep,
}

#[derive(Clone, Debug)]
pub struct EtcdRecord {
    pub member: Name,
    pub interval: Interval,
    pub activity: Activity,
    /// The size of a read's response.
    pub bytes: u32,
    /// It is under a request or a background call, which stands for it.
    pub is_joined: bool,
    pub span: Option<SpanAddress>,
    file: Name,
    line: u64,
    quote: Option<Box<str>>,
}

impl EtcdRecord {
    pub fn is_call(&self) -> bool {
        matches!(self.activity, Activity::Call | Activity::Scan | Activity::SlowApply)
    }

    pub fn is_quoted(&self) -> bool {
        self.quote.is_some()
    }

    pub fn cite(&self, names: &Names) -> Citation {
        Citation {
            file: names[self.file].into(),
            line: self.line,
            text: self.quote.clone().unwrap_or_default(),
            time: self.interval.end,
            writer: Some(self.member),
            span: self.span,
        }
    }
}

impl Fact for EtcdRecord {
    fn witness(&self) -> Option<Name> {
        Some(self.member)
    }

    fn end(&self) -> Instant {
        self.interval.end
    }
}

#[derive(Default)]
pub struct EtcdLog {
    /// In the order of their starts, once it is sorted.
    pub records: Vec<EtcdRecord>,
    aside: Siding<EtcdRecord>,
    quotes: Quotes<(Name, Activity)>,
    last_heartbeat: HashMap<Name, Interval>,
}

impl EtcdLog {
    pub fn add_call(
        &mut self,
        seen: &Observation,
        call: &EtcdCall,
        names: &mut Names,
    ) -> &mut EtcdRecord {
        let record = self.add(
            seen,
            seen.true_interval(),
            activity(call, seen.interval),
            &call.excerpt,
            names,
        );
        if call.method == EtcdMethod::Range {
            record.bytes = call.response_bytes.unwrap_or(0).try_into().unwrap_or(u32::MAX);
        }
        record
    }

    pub fn add_event(&mut self, seen: &Observation, event: &Event, names: &mut Names) {
        match event.kind {
            EventKind::LateHeartbeat => {
                let last =
                    self.last_heartbeat.insert(names.intern(&seen.origin.server), seen.interval);
                if last.is_none_or(|last| (seen.interval.end - last.end).abs() > TOGETHER) {
                    self.add(
                        seen,
                        seen.true_interval(),
                        Activity::LateHeartbeat,
                        &event.text,
                        names,
                    );
                }
            }
            // The length that these state is a timer's, which may have fired late.
            _ if event.kind.traits().shows_work => {
                self.add(seen, Interval::at(seen.true_interval().end), Activity::Upkeep, "", names);
            }
            _ => {}
        }
    }

    fn add(
        &mut self,
        seen: &Observation,
        interval: Interval,
        activity: Activity,
        words: &str,
        names: &mut Names,
    ) -> &mut EtcdRecord {
        let member = names.intern(&seen.origin.server);
        let is_cited = activity != Activity::Upkeep && interval.length() >= MILLISECOND * 100;
        let quote = is_cited.then(|| self.quotes.offer((member, activity), interval, || words));
        self.records.push_mut(EtcdRecord {
            member,
            interval,
            activity,
            bytes: 0,
            is_joined: false,
            span: None,
            file: names.intern(&seen.origin.file),
            line: seen.position.line,
            quote: quote.flatten(),
        })
    }

    /// Those of the `bystanders` are then left out.
    pub fn sort(&mut self, bystanders: &[Name]) {
        self.aside.sort_out(&mut self.records, bystanders);
        self.records.sort_unstable_by_key(|record| (record.interval, record.member, record.line));
    }

    pub fn forget_before(&mut self, time: Instant) {
        self.records.retain(|record| record.interval.end >= time);
        self.records.release_slack();
        self.aside.forget_before(time);
    }
}

/// Whether it is one that a client waits for. A compaction is not.
pub fn is_a_call(call: &EtcdCall) -> bool {
    !matches!(&call.method, EtcdMethod::Other(name) if !matches!(&**name, "LeaseGrant" | "LeaseRevoke"))
}

fn activity(call: &EtcdCall, interval: Interval) -> Activity {
    let own_steps = call.steps.iter().filter(|step| !step.waits_for_raft);
    let own_time: Duration = own_steps.map(|step| step.duration).sum();
    match &call.method {
        _ if !is_a_call(call) => Activity::Upkeep,
        EtcdMethod::Range if own_time > interval.length() / 2 => Activity::Scan,
        EtcdMethod::Range if call.response_bytes > Some(1 << 20) => Activity::Scan,
        EtcdMethod::Range => Activity::Call,
        _ if call.records.apply && call.error.is_none() => Activity::SlowApply,
        _ => Activity::Call,
    }
}

#[cfg(test)]
pub mod samples {
    use super::*;

    pub fn record(member: Name, interval: Interval, activity: Activity, bytes: u32) -> EtcdRecord {
        let (is_joined, file, line, quote) = (true, member, 1, None);
        EtcdRecord { member, interval, activity, bytes, is_joined, span: None, file, line, quote }
    }
}
