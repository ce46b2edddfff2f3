//! Notes every request by the second in which it ended.

use super::labels::LabelCollector;
use crate::model::{
    CountedKind, CountedRequest, Duration, Load, MICROSECOND, Operation, Request, RequestLog,
    SECOND, Target, program_length,
};
use crate::parse::envelope::unescape;
use crate::parse::inquiry::InquiryDetail;
use crate::parse::source::limits::{TALLIED_NAMES, TALLIED_REQUESTS};
use crate::parse::source::request::{LoggedRequest, Outline};
use crate::parse::source::text;

const USUAL_REQUESTS: usize = 128;

pub struct LoadCounter {
    pub load: Load,
    labels: LabelCollector,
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
        let requests = Vec::with_capacity(USUAL_REQUESTS);
        Self { load: Load { log, requests, ..Load::default() }, labels: LabelCollector::new() }
    }

    /// A full tally is handed out, and the rest of its second goes into another.
    pub fn is_full(&self) -> bool {
        self.labels.len() == TALLIED_NAMES
            || self.load.requests.len() + self.load.others.len() == TALLIED_REQUESTS
    }

    pub fn add(&mut self, request: Countable<'_, impl LoggedRequest>) -> &mut CountedRequest {
        let Countable { outline, end, mut kind, detail, .. } = request;
        let (user, agent) = (&*outline.user, &*outline.user_agent);
        let client = &agent[..program_length(agent)];
        let label = match detail {
            Some(&InquiryDetail::Label { has_user, has_namespace }) => {
                let path = text::lossy(&outline.path);
                let target = Target::of(&path);
                kind = with_manner(kind, outline, target);
                // A habit is that of one user.
                let user = if has_user || may_be_a_habit(kind, outline) { user } else { &[] };
                let namespace = target.namespace.filter(|_| has_namespace).unwrap_or_default();
                let [resource, namespace] = [target.resource, namespace].map(str::as_bytes);
                self.labels.index_of([user, client, verb(outline), resource, namespace], false)
            }
            _ => self.labels.index_of([user, client], request.logged.is_exempt()),
        };
        let counted = CountedRequest {
            identity: outline.identity(end),
            time: outline.length,
            end: (end.rem_euclid(SECOND).nanos() / MICROSECOND.nanos()) as u32,
            label,
            status: outline.status.unwrap_or(0),
            kind,
            is_timed: !outline.is_a_summary,
            is_wanted: detail.is_some(),
            listing: None,
        };
        let load = &mut self.load;
        load.lacks_lengths |= outline.is_a_summary;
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

    pub fn finish(self) -> Load {
        Load { labels: self.labels.finish(), ..self.load }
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
    if outline.is_a_summary || !matches!(kind, CountedKind::List { .. } | CountedKind::Watch { .. })
    {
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
