//! What one line or block says, whichever log it is from.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use super::{
    Block, Duration, Emitter, EtcdCall, Event, EventKind, Interval, Load, Position, RequestLog,
    RequestRecord, SECOND, Service, UtcOffset,
};

#[derive(Clone, Debug)]
pub struct Observation {
    pub origin: Arc<Origin>,
    pub position: Position,
    /// Logs are written when work ends, so observations are ordered by the end.
    pub interval: Interval,
    pub clock: Clock,
    pub body: Body,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Body {
    Block(Box<Block>),
    Request(Box<RequestRecord>),
    Etcd(Box<EtcdCall>),
    Event(Box<Event>),
    Load(Load),
    /// The first or the last line of a log, whatever it says. Between them, silence is evidence.
    Edge,
}

/// Who wrote an observation, and where it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub emitter: Emitter,
    /// The best name there is for the writer. It may be a file's, so it is never part of a span.
    pub server: Arc<str>,
    pub file: Arc<str>,
    /// The name that all rotations of the file share.
    pub family: Arc<str>,
    pub namespace: Option<Arc<str>>,
    pub bystander: Option<Bystander>,
}

impl Origin {
    /// For a pod whose name is used in another namespace too.
    pub fn name_by_namespace(&mut self) {
        if let Some(namespace) = &self.namespace {
            self.server = format!("{namespace}/{}", self.server).into();
        }
    }
}

/// Why a log that looks like the control plane's says nothing about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bystander {
    /// A document quotes it, as a pod's status does the end of a container that stopped.
    Quotation,
    /// It is from an etcd cluster that the apiservers do not use.
    OtherEtcd,
    /// It is from an aggregated API server.
    AddOn,
}

/// The clock on which people see a time in this log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Clock {
    pub offset: UtcOffset,
    pub basis: ZoneBasis,
    pub year: YearBasis,
    /// How far a member of etcd is ahead of the apiservers, zones aside. Nothing saves it.
    #[serde(skip)]
    pub ahead: Duration,
}

impl Clock {
    /// The correlator measures less than this by itself, and more exactly.
    const BRIDGED_BY_JOINS: Duration = Duration::seconds(2);

    /// The same clock, once the logs have shown it to be about `ahead_of_utc`.
    pub fn aligned(self, ahead_of_utc: Duration) -> Self {
        Self { offset: UtcOffset::nearest(ahead_of_utc), basis: ZoneBasis::Aligned, ..self }
    }

    /// The whole seconds of `ahead` that are taken off an observation before it is joined.
    pub fn moved(self) -> Duration {
        let is_far = self.ahead.abs() >= Self::BRIDGED_BY_JOINS;
        if is_far { (self.ahead + SECOND / 2).floor(SECOND) } else { Duration::ZERO }
    }

    /// All that is taken off the time in the text, to give that of an observation.
    pub fn correction(self) -> Duration {
        self.offset.ahead() + self.moved()
    }
}

/// How a zone is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub enum ZoneBasis {
    /// The line states its instant, and its offset is only a way to show it.
    #[default]
    Absolute,
    /// The line states its local time and its offset.
    Stated,
    /// The user named the zone.
    Given,
    /// The envelope's timestamp shows it.
    Stamped,
    /// It was stamped late, so the line before it shows it.
    Inherited,
    /// It is in the hour that autumn repeats in the user's zone, so the lines before it decided.
    Repeated,
    /// One offset lines it up with a log that states its zone.
    Aligned,
    /// Nothing shows it, so UTC stands in.
    Assumed,
}

/// A klog header has no year.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub enum YearBasis {
    #[default]
    Known,
    /// The latest year that does not put it in the future.
    Guessed,
}

impl Body {
    /// About how much text it holds.
    pub fn text_bytes(&self) -> usize {
        let bytes = |texts: &[&Option<String>]| -> usize {
            texts.iter().filter_map(|text| text.as_deref()).map(str::len).sum()
        };
        match self {
            Self::Block(block) => block.text_bytes(),
            Self::Request(record) => {
                let RequestRecord { id, path, user_agent, failed_open, .. } = &**record;
                let always = [id, path, user_agent].into_iter().chain(failed_open);
                always.map(String::len).sum::<usize>()
                    + bytes(&[&record.query, &record.user, &record.impersonated_user])
                    + bytes(&[&record.message, &record.object_name, &record.address])
            }
            Self::Etcd(call) => {
                let steps: usize = call.steps.iter().map(|step| step.name.len()).sum();
                steps + call.method.name().len() + bytes(&[&call.key, &call.range_end, &call.error])
            }
            Self::Event(event) => event.text.len(),
            Self::Load(load) => size_of_val(&*load.requests) + load.labels.text_bytes(),
            Self::Edge => 0,
        }
    }
}

impl Observation {
    /// Other programs write the apiserver's lines too. Theirs count only where they are about a lease.
    pub fn bears_on_the_control_plane(&self) -> bool {
        let is_of_any_program = match &self.body {
            Body::Request(record) => record.log == RequestLog::Audit,
            Body::Load(load) => load.log == RequestLog::Audit,
            // Only the control plane's programs have their unknown errors read.
            Body::Event(event) if matches!(event.kind, EventKind::UnknownError { .. }) => {
                self.origin.bystander.is_none()
            }
            Body::Event(event) => event.kind.traits().log.is_some(),
            _ => false,
        };
        match (self.origin.bystander, &self.origin.emitter.service) {
            (None, Service::Apiserver | Service::Etcd) => true,
            (None | Some(Bystander::AddOn), _) => is_of_any_program,
            (Some(Bystander::Quotation | Bystander::OtherEtcd), _) => false,
        }
    }

    /// Its time by the apiservers' clock, which is the one that incidents are found on.
    pub fn true_interval(&self) -> Interval {
        self.interval.shifted(self.clock.moved() - self.clock.ahead)
    }

    /// Whether it only shows how far its log reaches. For an audit log, that is an empty load.
    #[cfg(feature = "cli")]
    pub fn is_an_edge(&self) -> bool {
        match &self.body {
            Body::Load(load) => load.requests.is_empty() && load.unauthenticated == 0,
            body => matches!(body, Body::Edge),
        }
    }

    pub fn block(&self) -> Option<&Block> {
        if let Body::Block(block) = &self.body { Some(block) } else { None }
    }

    pub fn request(&self) -> Option<&RequestRecord> {
        if let Body::Request(record) = &self.body { Some(record) } else { None }
    }

    pub fn etcd_call(&self) -> Option<&EtcdCall> {
        if let Body::Etcd(call) = &self.body { Some(call) } else { None }
    }

    pub fn event(&self) -> Option<&Event> {
        if let Body::Event(event) = &self.body { Some(event) } else { None }
    }
}
