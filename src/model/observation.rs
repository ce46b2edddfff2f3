//! What one line or block says, whichever log it is from.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use super::{Block, Emitter, EtcdCall, Event, Interval, Load, Position, RequestRecord, UtcOffset};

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
}

/// The clock on which people see a time in this log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Clock {
    pub offset: UtcOffset,
    pub basis: ZoneBasis,
    pub year: YearBasis,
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
            Self::Load(_) | Self::Edge => 0,
        }
    }
}

impl Observation {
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
