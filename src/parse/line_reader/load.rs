//! Notes every request by the second in which it ended.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::model::{
    CountedRequest, Duration, Load, Operation, RequestLog, Requester, program_length,
};
use crate::parse::source::limits::{TALLIED_NAMES, TALLIED_REQUESTS};
use crate::parse::source::request::{LoggedRequest, Outline};
use crate::parse::source::text;

pub struct LoadCounter {
    pub load: Load,
    /// Indices into the requesters by a hash of the names, so that a known pair is found without a copy.
    indices: HashMap<u64, u16>,
}

impl LoadCounter {
    pub fn new(log: RequestLog) -> Self {
        Self { load: Load { log, ..Load::default() }, indices: HashMap::default() }
    }

    /// A full tally is handed out, and the rest of its second goes into another.
    pub fn is_full(&self) -> bool {
        self.load.requesters.len() == TALLIED_NAMES || self.load.requests.len() == TALLIED_REQUESTS
    }

    /// `end` is its time on any scale.
    pub fn add(&mut self, outline: &Outline<'_>, end: Duration, request: &impl LoggedRequest) {
        if outline.status == Some(401) {
            self.load.unauthenticated += 1;
            if outline.log == RequestLog::Audit {
                return;
            }
        }
        let hasher = FixedState::default();
        let client = &outline.user_agent[..program_length(&outline.user_agent)];
        let requesters = &mut self.load.requesters;
        let requester =
            *self.indices.entry(hasher.hash_one((&outline.user, client))).or_insert_with(|| {
                let (user, client) = (text::name(&outline.user), text::name(client));
                requesters.push(Requester { user, client, is_exempt: request.is_exempt() });
                requesters.len() as u16 - 1
            });
        self.load.has_reads |= matches!(outline.operation, Operation::Get | Operation::List);
        let core_paths = ["/api/", "/apis/coordination.k8s.io/"];
        self.load.has_core_requests |=
            core_paths.iter().any(|it| outline.path.starts_with(it.as_bytes()));
        // A review is answered, and never stored.
        let has_stored = outline.operation.is_write()
            && matches!(outline.status, Some(200..300))
            && !outline.path.ends_with(b"reviews")
            && !outline.path.ends_with(b"/token");
        self.load.has_stored |= has_stored;
        self.load.requests.push(CountedRequest {
            identity: identity(outline, end),
            end: hasher.hash_one(end) as u32,
            requester,
            is_list: outline.operation == Operation::List,
            is_create: has_stored && outline.operation == Operation::Create,
            is_throttled: outline.status == Some(429),
            time: outline.length,
        });
    }
}

/// See [`CountedRequest::identity`]. `end` stands in for the id, which httplog lacks up to 1.21.
pub fn identity(outline: &Outline<'_>, end: Duration) -> u64 {
    let instead_of_an_id = outline.id.is_empty().then_some((end, outline.length));
    FixedState::default().hash_one((outline.log, &outline.id, &outline.path, instead_of_an_id))
}
