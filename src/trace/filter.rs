//! The one set of filters that every command has.

use std::ops::RangeInclusive;

use regex::Regex;

use super::{AuditEvent, Cause, Target, Trace};

/// An audit-id or the start of one, in any case and with or without hyphens.
#[derive(Clone, Debug)]
pub struct IdPattern {
    pub given: String,
    significant: Vec<u8>,
}

/// The server cuts a longer id, and says so.
pub const LOGGED_ID_BYTES: usize = 64;

impl IdPattern {
    /// Nothing if the text would match every id.
    pub fn new(text: &str) -> Option<Self> {
        let given = text.trim();
        let significant: Vec<u8> =
            significant(&given.as_bytes()[..given.len().min(LOGGED_ID_BYTES)]).collect();
        (!significant.is_empty()).then(|| Self { given: given.into(), significant })
    }

    pub fn matches(&self, id: &str) -> bool {
        let mut id = significant(id.as_bytes());
        self.significant.iter().all(|&byte| id.next() == Some(byte))
    }

    /// Whether an id at the start of `raw` may match, whatever quoting or colour it is in.
    pub fn may_match(&self, raw: &[u8]) -> bool {
        let mut raw = significant(raw);
        for &wanted in self.significant.iter().take_while(|byte| byte.is_ascii_alphanumeric()) {
            match raw.next() {
                None | Some(0x1b) => return true,
                Some(byte) if byte != wanted => return false,
                Some(_) => {}
            }
        }
        true
    }

    /// The trace id, if this is a whole UUID.
    pub fn trace_id(&self) -> Option<&str> {
        let is_whole =
            self.significant.len() == 32 && self.significant.iter().all(u8::is_ascii_hexdigit);
        str::from_utf8(&self.significant).ok().filter(|_| is_whole)
    }
}

fn significant(id: &[u8]) -> impl Iterator<Item = u8> {
    id.iter().filter(|&&byte| byte != b'-').map(u8::to_ascii_lowercase)
}

/// One end of a range of time.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Instant(i64),
    /// A time with no zone, as someone would copy it from the log or from our output.
    OnTheLogsClock(i64),
}

impl Moment {
    pub fn instant(self, utc_offset: i64) -> i64 {
        match self {
            Self::Instant(instant) => instant,
            Self::OnTheLogsClock(local) => local - utc_offset,
        }
    }
}

/// A trace must meet every condition, and within a list any one value.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub audit_ids: Vec<IdPattern>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    pub min_duration: i64,
    pub verbs: Vec<String>,
    pub resources: Vec<String>,
    pub namespaces: Vec<String>,
    pub clients: Vec<String>,
    pub causes: Vec<Cause>,
    pub user_agent: Option<Regex>,
    pub users: Vec<String>,
    pub statuses: Vec<RangeInclusive<u16>>,
}

fn any_of<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

fn is_among(wanted: &str, names: [Option<&str>; 2]) -> bool {
    names.into_iter().flatten().any(|name| name.eq_ignore_ascii_case(wanted))
}

impl Filter {
    pub fn matches(&self, trace: &Trace) -> bool {
        any_of(&self.audit_ids, |pattern| {
            trace.any_audit_id().is_some_and(|id| pattern.matches(id))
        }) && any_of(&self.causes, |&cause| cause == trace.cause())
            && self.matches_audit(trace.audit())
            && self.may_match_before_join(trace)
    }

    /// The conditions that the audit log cannot change.
    pub fn may_match_before_join(&self, trace: &Trace) -> bool {
        let verbs = || {
            trace
                .request()
                .map_or([None; 2], |request| [Some(request.operation), Some(request.verb())])
        };
        any_of(&self.audit_ids, |pattern| trace.audit_id().is_none_or(|id| pattern.matches(id)))
            && self.matches_times(trace.start(), trace.end(), trace.utc_offset())
            && any_of(&self.verbs, |verb| is_among(verb, verbs()))
            && any_of(&self.clients, |client| {
                is_among(client, [trace.client_name(), trace.field("client")])
            })
            && (self.resources.is_empty() && self.namespaces.is_empty()
                || self.matches_target(&trace.target()))
            && self.user_agent.as_ref().is_none_or(|pattern| {
                trace.field("user-agent").is_some_and(|agent| pattern.is_match(agent))
            })
    }

    /// For a request that has an audit event and no block. `utc_offset` is the apiserver log's.
    pub fn matches_event(&self, event: &AuditEvent, utc_offset: i64) -> bool {
        any_of(&self.audit_ids, |pattern| pattern.matches(&event.id))
            && self.causes.is_empty()
            && self.matches_audit(Some(event))
            && self.matches_times(event.received, event.completed, utc_offset)
            && any_of(&self.verbs, |verb| verb.eq_ignore_ascii_case(&event.verb))
            && any_of(&self.clients, |client| {
                client.eq_ignore_ascii_case(Trace::program(&event.user_agent))
            })
            && self.matches_target(&Target::of(&event.path))
            && self.user_agent.as_ref().is_none_or(|pattern| pattern.is_match(&event.user_agent))
    }

    /// Whether it may leave out a trace that has one of its audit-ids.
    pub fn has_more_than_ids(&self) -> bool {
        let texts = [&self.verbs, &self.resources, &self.namespaces, &self.clients, &self.users];
        texts.iter().any(|texts| !texts.is_empty())
            || self.since.or(self.until).is_some()
            || self.min_duration > 0
            || self.user_agent.is_some()
            || !self.causes.is_empty()
            || !self.statuses.is_empty()
    }

    fn matches_times(&self, start: i64, end: i64, utc_offset: i64) -> bool {
        self.since.is_none_or(|since| end >= since.instant(utc_offset))
            && self.until.is_none_or(|until| start <= until.instant(utc_offset))
            && end - start >= self.min_duration
    }

    fn matches_target(&self, target: &Target<'_>) -> bool {
        let is_resource = |wanted: &String| match wanted.split_once('/') {
            Some((resource, subresource)) => {
                resource.eq_ignore_ascii_case(target.resource)
                    && target.subresource == Some(subresource)
            }
            None => wanted.eq_ignore_ascii_case(target.resource),
        };
        any_of(&self.resources, is_resource)
            && any_of(&self.namespaces, |namespace| target.namespace == Some(namespace))
    }

    fn matches_audit(&self, event: Option<&AuditEvent>) -> bool {
        let users = event
            .map_or([None; 2], |event| [event.user.as_deref(), event.impersonated_user.as_deref()]);
        let status = event.and_then(|event| event.status);
        any_of(&self.users, |user| users.contains(&Some(user)))
            && any_of(&self.statuses, |range| status.is_some_and(|code| range.contains(&code)))
    }
}
