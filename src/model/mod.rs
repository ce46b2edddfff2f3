//! The nouns that every other module speaks in.

pub mod attribute;
mod block;
mod cause;
#[cfg(feature = "cli")]
pub mod criteria;
mod describe;
mod detail;
mod emitter;
mod etcd;
mod event;
mod event_traits;
mod filter;
mod finding;
mod focus;
mod id_pattern;
#[cfg(feature = "cli")]
mod incident_span;
mod load;
mod log;
mod moment;
mod observation;
mod operation;
mod reason;
mod record;
pub mod redact;
mod request;
#[cfg(feature = "cli")]
mod resource_names;
pub mod rotation;
pub mod scan;
mod slack;
mod span;
mod span_view;
mod target;
pub mod time;
mod trace;
#[cfg(feature = "cli")]
mod tree;

pub use block::{Block, Grammar, Item, ItemKind, Slice};
pub use cause::{Cause, Split};
pub use detail::ErrorDetail;
pub use emitter::{Emitter, Instance, Service};
pub use etcd::{EtcdCall, EtcdMethod, EtcdRecords, EtcdStep};
pub use event::{Event, EventKind, MemberId, Severity, StorageFault, StorageUse, is_a_datastores};
pub use event_traits::{Alarm, Interest, Repetition, ServerError};
pub use filter::{Condition, Filter, Wanted};
pub use finding::Finding;
pub use focus::Focus;
pub use id_pattern::{IdPattern, LOGGED_ID_BYTES};
#[cfg(feature = "cli")]
pub use incident_span::{
    EFFECT_EVENT, EVIDENCE_EVENT, INCIDENT_SERVICE, IncidentLink, IncidentNote, IncidentSpan,
};
pub use load::{CountedKind, CountedRequest, Label, LabelLayout, LabelTable, ListedRequest, Load};
pub use log::{Log, LogKind, Position, UsedLog};
pub use moment::{Moment, UnclearDay};
pub use observation::{Body, Bystander, Clock, Observation, Origin, YearBasis, ZoneBasis};
pub use operation::Operation;
pub use reason::Reason;
pub use record::{Latencies, RequestLog, RequestRecord};
pub use request::{Request, SERVICE_ACCOUNT, SLOW, is_server_trouble, program, program_length};
pub use slack::Slack;
pub use span::{Callee, Join, Layer, Span, SpanAddress};
pub use span_view::{AttributeValue, Attributes, Kind, SpanView};
pub use target::Target;
pub use time::*;
pub use trace::{Subject, Trace};
#[cfg(feature = "cli")]
pub use tree::{Heading, IncidentMention, Row, Tree};
