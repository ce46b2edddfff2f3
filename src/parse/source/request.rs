//! What audit events and httplog lines have in common.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use percent_encoding::percent_decode;

use super::limits::NAME_BYTES;
use super::text;
use crate::model::{
    Duration, Operation, Request, RequestLog, RequestRecord, Target, is_server_trouble, redact,
    scan,
};

/// etcd logs a call from this length, so a shorter request has nothing to be joined with.
const NOTABLE: Duration = Duration::millis(100);

/// Whether a request that is no watch is worth a record of its own.
pub fn is_notable(length: Duration, status: Option<u16>) -> bool {
    length >= NOTABLE || status.is_some_and(is_server_trouble)
}

/// A request as an audit event or an httplog line has it. Nothing is decoded until it is asked for.
pub trait LoggedRequest {
    fn outline(&self) -> Outline<'_>;
    fn record(&self) -> RequestRecord;
    /// Whether it was answered and is over. Otherwise a later line will tell how it ended.
    fn has_ended(&self) -> bool {
        true
    }
    /// Whether priority and fairness lets it pass, whatever the FlowSchemas say.
    fn is_exempt(&self) -> bool;
    /// For a watch that began by sending what a list would, as informers ask from client-go 0.35:
    /// how long that part took.
    fn initial_list(&self) -> Option<Duration>;
    /// Whether it is the last event of such a watch.
    fn ends_a_watch_list(&self) -> bool {
        false
    }
}

/// Enough of a finished request to count it, and to decide whether to read the rest.
/// It borrows from the line, except where that has escapes.
pub struct Outline<'a> {
    pub log: RequestLog,
    pub id: Cow<'a, [u8]>,
    pub operation: Operation,
    /// As logged: `update` in the audit log, `PUT` in httplog.
    pub verb: Cow<'a, [u8]>,
    /// Still percent-encoded.
    pub path: Cow<'a, [u8]>,
    /// Still escaped, as the log has it.
    pub query: &'a [u8],
    pub user: Cow<'a, [u8]>,
    pub user_agent: Cow<'a, [u8]>,
    pub status: Option<u16>,
    pub length: Duration,
    /// Its log has no queries, and the lengths of only some slow requests.
    pub is_a_summary: bool,
    pub has_failed_open: bool,
}

impl Outline<'_> {
    pub fn is_notable(&self) -> bool {
        let waited = if self.operation == Operation::Watch { Duration::ZERO } else { self.length };
        self.has_failed_open || is_notable(waited, self.status)
    }

    /// An audit log has such a request only at an early stage, and does not say whose it was.
    pub fn is_refused_in_the_audit_log(&self) -> bool {
        self.status == Some(401) && self.log == RequestLog::Audit
    }

    /// See [`CountedRequest::identity`](crate::model::CountedRequest::identity). `end` stands in
    /// for the id, which httplog lacks up to 1.21.
    pub fn identity(&self, end: Duration) -> u64 {
        let instead_of_an_id = self.id.is_empty().then_some((end, self.length));
        FixedState::default().hash_one((&self.id, &self.path, instead_of_an_id))
    }

    pub fn is_stream(&self) -> bool {
        let may_be_one = self.path.starts_with(b"/debug/") || Target::may_be_a_stream(&self.path);
        let path = &*if may_be_one { text::lossy(&self.path) } else { Cow::default() };
        let (operation, status) = (self.operation, self.status);
        let target = if may_be_one { Target::of(path) } else { Target::default() };
        Request { operation, status, path, target, ..Request::default() }.is_stream()
    }
}

/// A request's path, and its query if it has one.
#[inline]
pub fn split_uri(uri: &[u8]) -> (&[u8], Option<&[u8]>) {
    scan::first(uri, *b"?").map_or((uri, None), |at| (&uri[..at], Some(&uri[at + 1..])))
}

pub fn decoded(path: &[u8]) -> Cow<'_, [u8]> {
    if scan::first(path, *b"%").is_some() { percent_decode(path).into() } else { path.into() }
}

/// Decoded, as a block logs it.
pub fn path_of(uri: &[u8]) -> String {
    text::name(&decoded(split_uri(uri).0))
}

pub fn query_of(uri: &[u8]) -> Option<String> {
    let mut query = redact::query(&text::lossy(split_uri(uri).1?), &path_of(uri));
    query.truncate(query.floor_char_boundary(NAME_BYTES));
    Some(query)
}
