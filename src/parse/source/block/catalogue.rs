//! What Kubernetes' trace and step names mean. No other file knows one.
//! The set is open: an unknown name means nothing.

use std::ops::Range;

use crate::model::{Cause, Duration, ItemKind, Operation, SLOW, Target};

/// A read waits this long for the cache to reach its revision. Then it fails or, from 1.38, asks etcd.
pub const CACHE_PATIENCE: Range<Duration> = Duration::millis(3000)..Duration::millis(3020);

/// What a trace does, or what a step tells about the trace around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Unknown,
    Request(Operation),
    MutatingWebhook,
    /// These run side by side.
    ValidatingWebhook,
    Conversion,
    /// A read, admission and a write, perhaps repeated. Webhooks run inside it but are logged beside it.
    GuaranteedUpdate,
    EtcdCreate,
    EtcdGet,
    EtcdList,
    CacheList,
    CacheGet,
    Serialize,
    /// Encryption or decryption of one object.
    Transform,
    /// The apiserver's own work, which is no part of one request.
    Background,
    /// The inside of a watch.
    Watch,
    /// The step is the last thing that its trace does.
    LastStep,
    /// The step is the last thing that a cached get does.
    CacheReady,
    /// The step belongs to the request but happens inside `GuaranteedUpdate`.
    InsideUpdate,
    ResponseWritten,
}

impl Role {
    pub fn is_admission(self) -> bool {
        matches!(self, Self::MutatingWebhook | Self::ValidatingWebhook)
    }

    pub fn is_read(self) -> bool {
        matches!(self, Self::EtcdGet | Self::EtcdList | Self::CacheList | Self::CacheGet)
    }

    pub fn is_storage(self) -> bool {
        self.is_read() || matches!(self, Self::GuaranteedUpdate | Self::EtcdCreate)
    }

    /// Whether a block of its own may be work that was done for a request.
    pub fn is_part(self) -> bool {
        self.is_storage()
            || self.is_admission()
            || matches!(self, Self::Conversion | Self::Serialize | Self::Transform)
    }

    /// Below `-v=4`, a nested trace that is printed lasted this long at least.
    pub fn threshold(self) -> Duration {
        match self {
            Self::Unknown | Self::Conversion | Self::Background => Duration::ZERO,
            Self::Serialize => Duration::seconds(5),
            _ => SLOW,
        }
    }
}

/// Whose time an item measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Nobody,
    On(Cause),
    /// It has the blame of the trace around it.
    Parent,
    /// etcd's, in a Get: "About to write a response" measures what came before it.
    EtcdInGet,
    /// etcd's, from 1.26. The step counts from the last nested trace, so webhooks are not in it.
    /// Before that it covers both, and says nothing.
    EtcdIfNested,
    /// etcd's for a key that expires, since the step then waits for a lease to be granted.
    EtcdIfKeyExpires,
    /// Encryption's, unless it creates a key that expires, for which this step waits for the lease.
    KmsUnlessKeyExpires,
    /// The cache's where the client named a revision. Otherwise the read goes to etcd.
    CacheIfVersioned,
    /// The cache's, in a list or a watch. From 1.38 a consistent read of one object first asks etcd
    /// for its revision, and that wait has no step of its own.
    CacheUnlessConsistent,
    /// The cache's, unless the list failed before any step. From 1.37 nothing shows its call to etcd.
    CacheUnlessBare,
}

#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    pub role: Role,
    pub blame: Blame,
    /// The item waits for another process.
    pub is_call: bool,
}

const ETCD: Blame = Blame::On(Cause::Etcd);
const CACHE: Blame = Blame::On(Cause::Cache);
const KMS: Blame = Blame::On(Cause::Kms);
const RESPONSE: Blame = Blame::On(Cause::Response);
const WEBHOOK: Blame = Blame::On(Cause::Webhook);

const fn call(role: Role, blame: Blame) -> Meaning {
    Meaning { role, blame, is_call: true }
}

const fn work(role: Role, blame: Blame) -> Meaning {
    Meaning { role, blame, is_call: false }
}

pub fn facts(kind: ItemKind, name: &str) -> Meaning {
    if kind == ItemKind::Step { step_facts(name) } else { trace_facts(name) }
}

/// Of a block with this name.
pub fn role(name: &str) -> Role {
    trace_facts(name).role
}

/// Up to 1.15 a name goes on with a path, a key or a type.
fn trace_facts(name: &str) -> Meaning {
    let (first, rest) = name.split_once([' ']).unwrap_or((name, ""));
    let is_etcd = rest.starts_with("etcd");
    let is_request = rest.is_empty() || rest.starts_with('/');
    let request = |operation| work(Role::Request(operation), Blame::Nobody);
    match (first, rest) {
        ("Get", _) if is_request => request(Operation::Get),
        ("List", _) if is_request => request(Operation::List),
        ("Create", _) if is_request => request(Operation::Create),
        ("Update", _) if is_request => request(Operation::Update),
        ("Patch", _) if is_request => request(Operation::Patch),
        ("Delete", _) if is_request => request(Operation::Delete),
        ("WatchList", "") => request(Operation::WatchList),

        ("GuaranteedUpdate" | "cacher.GuaranteedUpdate", _) => {
            call(Role::GuaranteedUpdate, Blame::Nobody)
        }
        ("Create", _) if is_etcd => call(Role::EtcdCreate, ETCD),
        ("Get", _) if is_etcd => call(Role::EtcdGet, ETCD),
        ("List" | "GetToList" | "List(recursive=true)" | "List(recursive=false)", _) if is_etcd => {
            call(Role::EtcdList, ETCD)
        }
        ("cacher", _) => work(Role::CacheList, CACHE),
        ("cacher.GetList", _) => work(Role::CacheList, Blame::CacheUnlessBare),
        ("cacher.Get", _) => work(Role::CacheGet, Blame::CacheIfVersioned),
        ("cacher.getKeys", _) => work(Role::Background, Blame::Nobody),
        ("cacher.Watch", _) => work(Role::Watch, CACHE),
        ("WatchServer.HandleHTTP", _) => work(Role::Watch, Blame::Nobody),
        ("TransformFromStorage" | "TransformToStorage", _) => work(Role::Transform, KMS),
        ("SerializeObject", _) => work(Role::Serialize, RESPONSE),

        ("Call", "mutating webhook") => call(Role::MutatingWebhook, WEBHOOK),
        ("Call", "validating webhook") => call(Role::ValidatingWebhook, WEBHOOK),
        ("Call", "conversion webhook") => call(Role::Conversion, Blame::On(Cause::Conversion)),
        ("Call", "Audit Events webhook") => work(Role::Background, Blame::Nobody),
        ("Proxy", _) if rest.starts_with("via ") => work(Role::Background, Blame::On(Cause::Proxy)),
        ("allocate", _) if rest.contains("ClusterIP") => work(Role::Background, Blame::Nobody),
        _ => work(Role::Unknown, Blame::Nobody),
    }
}

/// A step measures the time before it, whatever its name says.
fn step_facts(name: &str) -> Meaning {
    match without_count(name) {
        "Txn call succeeded" | "Txn call failed" | "Get call failed" => call(Role::LastStep, ETCD),
        "Txn call completed" | "Txn call finished" | "Transaction committed" => {
            call(Role::Unknown, ETCD)
        }
        "Get call succeeded" | "getCurrentRV success" | "GetCurrentResourceVersion succeed" => {
            call(Role::Unknown, ETCD)
        }
        "initial value restored" | "Retry value restored" => work(Role::Unknown, ETCD),
        "Transaction prepared" => work(Role::Unknown, Blame::EtcdIfKeyExpires),
        "decode succeeded" | "Decode succeeded" => work(Role::LastStep, Blame::Nobody),

        "TransformToStorage succeeded" => work(Role::Unknown, Blame::KmsUnlessKeyExpires),
        "TransformToStorage failed"
        | "TransformFromStorage succeeded"
        | "TransformFromStorage failed" => work(Role::Unknown, KMS),
        "Data decryption succeeded"
        | "Data decryption failed"
        | "DEK decryption failed"
        | "Data encryption failed"
        | "Encoded encrypted object" => work(Role::LastStep, KMS),

        "Request completed" => call(Role::LastStep, Blame::Parent),
        "About to write a response" => work(Role::Unknown, Blame::EtcdInGet),
        "About to apply patch" => work(Role::InsideUpdate, Blame::EtcdIfNested),
        "About to check admission control" => work(Role::InsideUpdate, Blame::Nobody),
        "Object stored in database"
        | "Object deleted from database"
        | "Write to database call succeeded"
        | "Write to database call failed" => work(Role::Unknown, Blame::EtcdIfNested),

        "Ready" | "Listed items from cache" | "Resized result" => work(Role::Unknown, CACHE),
        "watchCache locked acquired" => work(Role::Unknown, Blame::CacheUnlessConsistent),
        "watchCache fresh enough" => work(Role::CacheReady, CACHE),
        "Filtered items" => work(Role::LastStep, CACHE),

        "Write call succeeded" | "Write call failed" => work(Role::LastStep, RESPONSE),
        "About to start writing response"
        | "Write call finished"
        | "Writing initial events done"
        | "Transformed response object"
        | "Self-linking done" => work(Role::Unknown, RESPONSE),
        "Writing http response done" => work(Role::ResponseWritten, RESPONSE),
        _ => work(Role::Unknown, Blame::Nobody),
    }
}

/// Whether a request reaches this step only when storage has done what it asked.
pub fn follows_success(step: &str) -> bool {
    matches!(
        without_count(step),
        "About to write a response"
            | "Listing from storage done"
            | "Object stored in database"
            | "Object deleted from database"
            | "Write to database call succeeded"
            | "Writing http response done"
    )
}

/// Whether the nested trace may be the parent of the item. A webhook's call has one step, its own.
pub fn may_hold(nested: &str, item: &str) -> bool {
    let role = trace_facts(nested).role;
    let is_webhook_call = role.is_admission() || role == Role::Conversion;
    let is_webhook_step = step_facts(item).blame == Blame::Parent;
    is_webhook_call == is_webhook_step
}

/// The name without any path, key or count, if it has one.
pub fn plain_name(name: &str) -> Option<Box<str>> {
    memchr::memchr3(b'/', b'(', b'=', name.as_bytes())?;
    let name = name.split_once(": key=").map_or(name, |(name, _)| name);
    let words = without_count(name).split_whitespace().filter(|word| !word.contains('/'));
    let plain = words.collect::<Vec<_>>().join(" ");
    Some(if plain.is_empty() { "Trace".into() } else { plain.into() })
}

/// Up to 1.15: `Writing http response done (3860 items)`.
fn without_count(name: &str) -> &str {
    name.strip_suffix(" items)")
        .and_then(|counted| counted.rsplit_once(" ("))
        .map_or(name, |(name, _)| name)
}

/// Events and the apiservers' own addresses are the keys that expire.
pub fn expires(stored_type: &str) -> bool {
    stored_type == "*v1.Endpoints" || stored_type.ends_with(".Event")
}

/// What is behind a request's "storage".
pub fn storage_cause(target: &Target<'_>) -> Cause {
    match target.group {
        "authentication.k8s.io" | "authorization.k8s.io" => Cause::Auth,
        "authorization.openshift.io" if target.resource.ends_with("reviews") => Cause::Auth,
        "" if target.resource == "componentstatuses" || target.is_stream() => Cause::Unknown,
        group if group.ends_with("metrics.k8s.io") => Cause::Unknown,
        _ => Cause::Etcd,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_names_lose_their_paths_keys_and_counts() {
        for (logged, plain) in [
            ("Get /api/v1/nodes/n1", Some("Get")),
            ("List etcd3: key=/pods, resourceVersion=", Some("List etcd3")),
            ("Writing http response done (3860 items)", Some("Writing http response done")),
            ("/only/a/path", Some("Trace")),
            ("Txn call completed", None),
        ] {
            assert_eq!(plain_name(logged).as_deref(), plain);
        }
    }

    #[test]
    fn a_request_and_its_storage_call_share_a_first_word() {
        let role = |name| facts(ItemKind::Block, name).role;
        assert_eq!(role("Get"), Role::Request(Operation::Get));
        assert_eq!(role("Get /api/v1/nodes/n1"), Role::Request(Operation::Get));
        assert_eq!(role("Get etcd3"), Role::EtcdGet);
        assert_eq!(role("Reflector ListAndWatch"), Role::Unknown);
    }
}
