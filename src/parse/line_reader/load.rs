//! Notes every request by the second in which it ended.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::model::{
    CountedKind, CountedRequest, Duration, Label, LabelTable, Load, MICROSECOND, Operation,
    Request, RequestLog, SECOND, Target, program_length,
};
use crate::parse::envelope::unescape;
use crate::parse::inquiry::InquiryDetail;
use crate::parse::source::limits::{TALLIED_NAMES, TALLIED_REQUESTS};
use crate::parse::source::request::{LoggedRequest, Outline};
use crate::parse::source::text;

/// Growing these a little at a time would take a tenth of all the reading.
const USUAL_LABELS: usize = 56;
const USUAL_REQUESTS: usize = 128;

pub struct LoadCounter {
    pub load: Load,
    /// Indices into the labels by a hash of the names, so that a known one is found without a copy.
    indices: HashMap<u64, u16>,
}

/// One request, as it is to be counted.
pub struct Countable<'a, R> {
    pub logged: &'a R,
    pub outline: &'a Outline<'a>,
    /// On any scale that starts at a whole second.
    pub end: Duration,
    pub kind: CountedKind,
    /// What is to be kept of it, if an inquiry wants it.
    pub detail: Option<&'a InquiryDetail>,
}

impl LoadCounter {
    pub fn new(log: RequestLog) -> Self {
        let (labels, requests) =
            (LabelTable::with_capacity(USUAL_LABELS), Vec::with_capacity(USUAL_REQUESTS));
        Self {
            load: Load { log, labels, requests, ..Load::default() },
            indices: HashMap::with_capacity_and_hasher(USUAL_LABELS, Default::default()),
        }
    }

    /// A full tally is handed out, and the rest of its second goes into another.
    pub fn is_full(&self) -> bool {
        self.load.labels.len() == TALLIED_NAMES
            || self.load.requests.len() + self.load.others.len() == TALLIED_REQUESTS
    }

    pub fn add(&mut self, request: Countable<'_, impl LoggedRequest>) -> &mut CountedRequest {
        let Countable { outline, end, mut kind, detail, .. } = request;
        let label = match detail {
            Some(&InquiryDetail::Label { has_user, has_namespace }) => {
                let path = text::lossy(&outline.path);
                let target = Target::of(&path);
                kind = with_manner(kind, outline, target);
                // A habit is that of one user.
                let has_user = has_user || may_be_a_habit(kind, outline);
                let namespace = target.namespace.filter(|_| has_namespace).unwrap_or_default();
                let about = [verb(outline), target.resource.as_bytes(), namespace.as_bytes()];
                self.label(&request, has_user, about)
            }
            _ => self.label(&request, true, Default::default()),
        };
        let counted = CountedRequest {
            identity: outline.identity(end),
            time: outline.length,
            end: (end.rem_euclid(SECOND).nanos() / MICROSECOND.nanos()) as u32,
            label,
            status: outline.status.unwrap_or(0),
            kind,
            is_wanted: detail.is_some(),
            listing: None,
        };
        let load = &mut self.load;
        load.lacks_ids |= outline.id.is_empty();
        if kind.is_stream() || outline.is_refused_in_the_audit_log() {
            return load.others.push_mut(counted);
        }
        load.has_reads |= matches!(outline.operation, Operation::Get | Operation::List);
        let core_paths = ["/api/", "/apis/coordination.k8s.io/"];
        load.has_core_requests = load.has_core_requests
            || core_paths.iter().any(|it| outline.path.starts_with(it.as_bytes()));
        load.has_stored = load.has_stored || has_stored(outline);
        load.requests.push_mut(counted)
    }

    /// `about` has the verb, the resource and the namespace.
    fn label(
        &mut self,
        request: &Countable<'_, impl LoggedRequest>,
        has_user: bool,
        about: [&[u8]; 3],
    ) -> u16 {
        let Outline { user, user_agent, .. } = request.outline;
        let user: &[u8] = if has_user { user } else { &[] };
        let (client, [verb, resource, namespace]) =
            (&user_agent[..program_length(user_agent)], about);
        let names = [user, client, verb, resource, namespace];
        let given = &names[..if verb.is_empty() { 2 } else { names.len() }];
        *self.indices.entry(FixedState::default().hash_one(given)).or_insert_with(|| {
            let [user, client, verb, resource, namespace] = &names.map(text::borrowed_name);
            let is_exempt = request.logged.is_exempt();
            self.load.labels.push(Label { user, client, verb, resource, namespace, is_exempt })
        })
    }
}

/// As far as the load of an incident tells them apart.
pub fn kind_of(outline: &Outline<'_>) -> CountedKind {
    match outline.operation {
        Operation::Watch => CountedKind::Watch { is_of_one_object: false },
        _ if outline.is_stream() => CountedKind::Stream,
        Operation::List => CountedKind::List { has_no_limit: false, skips_the_cache: false },
        Operation::Create if has_stored(outline) => CountedKind::Creation,
        _ => CountedKind::Other,
    }
}

/// A review is answered, and never stored.
fn has_stored(outline: &Outline<'_>) -> bool {
    outline.operation.is_write()
        && matches!(outline.status, Some(200..300))
        && !outline.path.ends_with(b"reviews")
        && !outline.path.ends_with(b"/token")
}

/// Adds how a list or a watch was asked for.
fn with_manner(kind: CountedKind, outline: &Outline<'_>, target: Target<'_>) -> CountedKind {
    if !matches!(kind, CountedKind::List { .. } | CountedKind::Watch { .. }) {
        return kind;
    }
    let unescaped = unescape(outline.query);
    let query = text::lossy(&unescaped);
    let request =
        Request { operation: outline.operation, query: Some(&query), target, ..Request::default() };
    let given = |name| request.parameter(name).filter(|value| !value.is_empty());
    let is_of_one_object = target.name.is_some()
        || given("fieldSelector").is_some_and(|it| it.starts_with("metadata.name"));
    if outline.operation == Operation::Watch {
        return CountedKind::Watch { is_of_one_object };
    }
    // A list that was refused cost the server nothing.
    let is_judged = !is_of_one_object && !matches!(outline.status, Some(400..500));
    CountedKind::List {
        has_no_limit: is_judged && given("limit").is_none_or(|limit| limit == "0"),
        skips_the_cache: is_judged
            && !request.is_for_the_cache()
            && given("continue").is_none()
            && target.resource != "events",
    }
}

fn may_be_a_habit(kind: CountedKind, outline: &Outline<'_>) -> bool {
    matches!(kind, CountedKind::List { .. } | CountedKind::Watch { .. })
        || matches!(outline.status, Some(400..500))
}

/// As an audit log spells it.
fn verb<'a>(outline: &'a Outline<'_>) -> &'a [u8] {
    match (outline.log, outline.operation) {
        (RequestLog::Audit, _) if !outline.verb.is_empty() => &outline.verb,
        _ if *outline.verb == *b"DELETECOLLECTION" => b"deletecollection",
        (_, Operation::Get) => b"get",
        (_, Operation::List) => b"list",
        (_, Operation::Watch | Operation::WatchList) => b"watch",
        (_, Operation::Create) => b"create",
        (_, Operation::Update) => b"update",
        (_, Operation::Patch) => b"patch",
        (_, Operation::Delete) => b"delete",
        (_, Operation::Connect) => b"connect",
    }
}
