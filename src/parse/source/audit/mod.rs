//! `audit.k8s.io` events. Bodies and users' claims are stepped over, and never decoded.

pub mod aks;
mod annotations;
pub mod gke;
mod layout;
pub mod prefilter;
#[cfg(test)]
pub mod tests;

use std::cell::OnceCell;

use self::annotations::Annotations;
pub use self::layout::OPENING;
use self::layout::{EventParts, Values, stated};
use super::limits::MESSAGE_BYTES;
use super::request::{self, LoggedRequest, Outline};
use super::text;
use crate::model::redact::Sensitivity;
use crate::model::{
    Duration, Instant, Interval, Operation, RequestLog, RequestRecord, Target, is_server_trouble,
};
use crate::parse::log_line::{Field, Fields, Value};
use xxhash_rust::xxh3::xxh3_64;

pub const ANCHOR: &[u8] = b"auditID";

/// The key of the time at which an event of any stage was written.
pub const WRITTEN_AT: &str = "stageTimestamp";

const RECEIVED: &[u8] = b"RequestReceived";

/// Why an event gives no request.
pub enum Skip {
    /// It says only that the request has come in.
    Receipt,
    /// A stream has been answered. Another event follows when it is over.
    Early,
    /// It is cut short, or lacks what every event has.
    Unreadable,
}

pub struct AuditEvent<'a> {
    text: &'a [u8],
    interval: Interval,
    values: Values<'a>,
    parts: EventParts<'a>,
    /// It was made of a provider's summary, which has no query and may have no length.
    pub is_a_summary: bool,
    /// Only the few events that become records need them all.
    fields: OnceCell<Vec<Field<'a>>>,
}

impl<'a> Values<'a> {
    fn of(text: &'a [u8]) -> Self {
        let mut values = Self::default();
        for field in Fields::of_object(text) {
            let (slot, value) = match field.key {
                b"auditID" => (&mut values.id, Some(field.value)),
                b"stage" => (&mut values.stage, Some(field.value)),
                b"requestURI" => (&mut values.uri, Some(field.value)),
                b"verb" => (&mut values.verb, Some(field.value)),
                b"userAgent" => (&mut values.user_agent, Some(field.value)),
                b"requestReceivedTimestamp" => (&mut values.received, Some(field.value)),
                b"stageTimestamp" => (&mut values.completed, Some(field.value)),
                key if key.starts_with(b"user") => {
                    (&mut values.user, child(field, "user", "username"))
                }
                _ => (&mut values.code, child(field, "responseStatus", "code")),
            };
            *slot = slot.or_else(|| stated(value?));
        }
        values
    }

    fn is_early(&self) -> bool {
        self.stage.is_some_and(|stage| prefilter::is_early_stage(stage.raw()))
    }

    fn starts_a_watch_list(&self) -> bool {
        let stage_and_uri = self.stage.zip(self.uri);
        stage_and_uri
            .is_some_and(|(stage, uri)| prefilter::starts_a_watch_list(stage.raw(), uri.raw()))
    }
}

pub fn parse(text: &[u8]) -> Result<AuditEvent<'_>, Skip> {
    parse_plain(text)
        .unwrap_or_else(|| judge(text, Values::of(text), EventParts::anywhere_in(text)))
}

/// Nothing unless `text` is one whole event, laid out just as the apiserver writes it.
#[inline(always)]
pub fn parse_plain(text: &[u8]) -> Option<Result<AuditEvent<'_>, Skip>> {
    let opening @ [_, stage, rest] = layout::opening(text)?;
    if stage == RECEIVED {
        return layout::is_whole(rest).then_some(Err(Skip::Receipt));
    }
    let (values, parts) = layout::values(opening)?;
    Some(judge(text, values, parts))
}

#[inline(always)]
fn judge<'a>(
    text: &'a [u8],
    values: Values<'a>,
    parts: EventParts<'a>,
) -> Result<AuditEvent<'a>, Skip> {
    // A request that fails to authenticate has only an early stage.
    let is_refused = || values.code.and_then(Value::number) == Some(401_u16);
    match values.stage.map(Value::raw) {
        Some(RECEIVED) => Err(Skip::Receipt),
        _ if values.is_early() && !values.starts_a_watch_list() && !is_refused() => {
            Err(Skip::Early)
        }
        _ => AuditEvent::new(text, values, parts).ok_or(Skip::Unreadable),
    }
}

/// For an event that [`parse`] found to be a receipt, and that no other event has followed.
pub fn parse_receipt(text: &[u8]) -> Option<AuditEvent<'_>> {
    AuditEvent::new(text, Values { stage: None, ..Values::of(text) }, EventParts::anywhere_in(text))
}

/// A hash of the id of an event of any stage, even one that is cut short.
pub fn id_hash(text: &[u8]) -> Option<u64> {
    let anywhere = || Some(stated(Fields::of_object(text).get("auditID")?)?.raw());
    layout::opening(text).map(|[id, ..]| id).or_else(anywhere).map(xxh3_64)
}

/// With `--logging-format=json`, a timeout's line has the same key for its request's id.
pub fn is_only_a_mention(text: &[u8]) -> bool {
    let has = |key| Fields::of_object(text).get(key).is_some();
    has("msg") && !has("requestURI")
}

impl<'a> LoggedRequest for AuditEvent<'a> {
    #[inline(always)]
    fn outline(&self) -> Outline<'_> {
        let Values { id, uri, verb, user, user_agent, code, .. } = self.values;
        let bytes = |value: Option<Value<'a>>| match value {
            Some(value) if self.parts.may_have_escapes => value.bytes(),
            _ => value.map_or(&[][..], Value::raw).into(),
        };
        let ((path, query), verb) = (request::split_uri(uri.map_or(&[], Value::raw)), bytes(verb));
        Outline {
            log: RequestLog::Audit,
            id: bytes(id),
            operation: operation(&verb),
            verb,
            path: bytes(Some(Value::Quoted(path))),
            query: query.unwrap_or_default(),
            user: bytes(user),
            user_agent: bytes(user_agent),
            status: code.and_then(Value::number).filter(|&code| code > 0),
            length: self.interval.length(),
            is_a_summary: self.is_a_summary,
            has_failed_open: prefilter::may_have_failed_open(self.parts.tail)
                && !self.annotations().failed_open().is_empty(),
        }
    }

    fn has_ended(&self) -> bool {
        !self.values.is_early()
    }

    fn record(&self) -> RequestRecord {
        let Outline { id, operation, user_agent, status, .. } = self.outline();
        let name = |value: Value<'_>| text::name(&value.bytes());
        let uri = self.values.uri.map(Value::bytes).unwrap_or_default();
        let (path, annotations) = (request::path_of(&uri), self.annotations());
        let sensitivity = Sensitivity::of(&Target::of(&path));
        RequestRecord {
            log: RequestLog::Audit,
            id: text::name(&id),
            operation,
            verb: self.values.verb.map(name).unwrap_or_default(),
            path,
            query: request::query_of(&uri),
            user_agent: text::name(&user_agent),
            address: self.address().map(name),
            user: self.values.user.map(name),
            impersonated_user: self.nested("impersonatedUser", "username").map(name),
            status,
            message: self
                .nested("responseStatus", "message")
                .filter(|_| status.is_some_and(is_server_trouble))
                .map(|message| text::message(MESSAGE_BYTES, &message.bytes(), sensitivity)),
            object_name: self.nested("objectRef", "name").map(name),
            revision: self
                .nested("objectRef", "resourceVersion")
                .filter(|_| operation == Operation::Update)
                .and_then(Value::number),
            failed_open: annotations.failed_open(),
            latencies: annotations.latencies(),
            is_untimed: self.is_a_summary && !self.interval.length().is_positive(),
            ..RequestRecord::default()
        }
    }

    /// The groups of an impersonated user are those that count.
    fn is_exempt(&self) -> bool {
        let groups = |user| self.fields().find_map(|field| child(field, user, "groups"));
        prefilter::may_be_exempt(self.parts.head)
            && groups("impersonatedUser")
                .or_else(|| groups("user"))
                .is_some_and(|groups| prefilter::may_be_exempt(groups.raw()))
    }

    /// The event is written when the response starts, so its length is only that of the wait.
    fn initial_list(&self) -> Option<Duration> {
        self.values.starts_a_watch_list().then(|| self.interval.length())
    }

    fn ends_a_watch_list(&self) -> bool {
        self.values.uri.is_some_and(|uri| prefilter::is_a_watch_list(uri.raw()))
    }
}

impl<'a> AuditEvent<'a> {
    #[inline(always)]
    fn new(text: &'a [u8], values: Values<'a>, parts: EventParts<'a>) -> Option<Self> {
        let (received, completed) = (values.received?, values.completed?);
        let (start, end) = match layout::interval(received.raw(), completed.raw()) {
            Some(Interval { start, end }) => (start, end),
            None => (received.instant()?, completed.instant()?),
        };
        let is_whole =
            values.id.and(values.uri).is_some() && (values.verb.is_some() || text.ends_with(b"}"));
        let interval = Interval::new(start, end.max(start));
        is_whole.then(|| Self {
            text,
            interval,
            values,
            parts,
            is_a_summary: false,
            fields: OnceCell::new(),
        })
    }

    pub fn end(&self) -> Instant {
        self.interval.end
    }

    fn fields(&self) -> impl Iterator<Item = Field<'a>> {
        self.fields.get_or_init(|| Fields::of_object(self.text).listed()).iter().copied()
    }

    fn nested(&self, parent: &str, key: &str) -> Option<Value<'a>> {
        self.fields().find_map(|field| stated(child(field, parent, key)?))
    }

    /// The first address, as in a block. The later ones are proxies.
    fn address(&self) -> Option<Value<'a>> {
        let listed = self.fields().find(|field| field.key == b"sourceIPs");
        listed.and_then(|field| stated(field.value)).or_else(|| self.nested("sourceIPs", "0"))
    }

    fn annotations(&self) -> Annotations<'a> {
        Annotations::new(self.fields().flat_map(|field| children(field, "annotations")))
    }
}

/// The members of `parent` in this field. Log stores flatten them: `user.username`, `user_username`.
fn children<'a>(field: Field<'a>, parent: &str) -> impl Iterator<Item = Field<'a>> + use<'a> {
    let (members, flattened) = match field.key.strip_prefix(parent.as_bytes()) {
        Some([]) => (field.value.members(), None),
        Some([b'.' | b'_', key @ ..]) => (Fields::NONE, Some(Field { key, ..field })),
        _ => (Fields::NONE, None),
    };
    members.chain(flattened)
}

fn child<'a>(field: Field<'a>, parent: &str, key: &str) -> Option<Value<'a>> {
    children(field, parent).find(|child| child.key == key.as_bytes()).map(|child| child.value)
}

/// A request for something that is no resource has its HTTP method as its verb.
fn operation(verb: &[u8]) -> Operation {
    match verb {
        b"list" => Operation::List,
        b"watch" => Operation::Watch,
        b"create" | b"post" => Operation::Create,
        b"update" | b"put" => Operation::Update,
        b"patch" => Operation::Patch,
        b"delete" | b"deletecollection" => Operation::Delete,
        b"connect" | b"proxy" => Operation::Connect,
        _ => Operation::Get,
    }
}
