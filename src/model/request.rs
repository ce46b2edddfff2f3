//! What a request asked for, whichever log says so.

use super::{Block, Duration, Operation, RequestRecord, Target, scan};

/// The apiserver logs a block from this length, and a request with no block is a trace from it too.
pub const SLOW: Duration = Duration::millis(500);

/// What stands before the namespace and the name in the user name of a service account.
pub const SERVICE_ACCOUNT: &str = "system:serviceaccount:";

/// Whether a status says that the server failed, or turned the request away.
pub fn is_server_trouble(status: u16) -> bool {
    status == 429 || status >= 500
}

/// One view of a request, whether its block, its audit event or its httplog line gives the facts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub operation: Operation,
    /// It may be one that HTTP does not have, such as APPLY or deletecollection.
    pub logged_verb: Option<&'a str>,
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub target: Target<'a>,
    pub user_agent: Option<&'a str>,
    pub address: Option<&'a str>,
    pub user: Option<&'a str>,
    pub impersonated_user: Option<&'a str>,
    pub status: Option<u16>,
}

impl<'a> Request<'a> {
    /// The block's word counts where both give one, so that its span is the same with or without a record.
    pub fn of(
        operation: Operation,
        block: Option<&'a Block>,
        record: Option<&'a RequestRecord>,
    ) -> Self {
        let path = block.and_then(Block::path).or(record.map(|record| &*record.path));
        let mut target = Target::of(path.unwrap_or_default());
        target.name = target.name.or_else(|| record?.object_name.as_deref());
        Self {
            operation,
            logged_verb: block
                .and_then(|it| it.field(0, "verb"))
                .or(record.map(|record| &*record.verb)),
            path: path.unwrap_or_default(),
            query: record.and_then(|record| record.query.as_deref()),
            target,
            user_agent: block
                .and_then(|it| it.field(0, "user-agent"))
                .or_else(|| Some(&*record?.user_agent).filter(|agent| !agent.is_empty())),
            address: block
                .and_then(|it| it.field(0, "client"))
                .or_else(|| record?.address.as_deref()),
            user: record.and_then(|record| record.user.as_deref()),
            impersonated_user: record.and_then(|record| record.impersonated_user.as_deref()),
            status: record.and_then(|record| record.status),
        }
    }

    /// As a newer server would log it in a block.
    pub fn verb(&self) -> &'a str {
        let is_upper_case = |verb: &&str| verb.starts_with(char::is_uppercase);
        self.logged_verb.filter(is_upper_case).unwrap_or(self.operation.verb())
    }

    /// Whether it is long by nature, and so says nothing about the server's health.
    pub fn is_stream(&self) -> bool {
        let is_long_verb = match self.operation {
            Operation::WatchList => false,
            Operation::Watch | Operation::Connect => true,
            _ => matches!(self.logged_verb, Some("WATCH" | "WATCHLIST" | "CONNECT" | "watch")),
        };
        // An aggregated API has streams of its own, such as a virtual machine's console.
        let is_upgraded = self.status == Some(101);
        let is_profiling = self.path.starts_with("/debug/pprof/");
        is_long_verb || is_upgraded || is_profiling || self.target.is_stream()
    }

    /// The program in the user agent.
    pub fn client(&self) -> Option<&'a str> {
        self.user_agent.map(program)
    }

    /// Whether it is a read that the watch cache answers by its query. Events have no cache.
    pub fn is_for_the_cache(&self) -> bool {
        let given = |name| self.parameter(name).filter(|value| !value.is_empty());
        let Some(version) = given("resourceVersion") else { return false };
        let is_of_one_revision = match given("resourceVersionMatch") {
            Some(rule) => rule == "Exact",
            None => version != "0" && given("limit").is_some_and(|limit| limit != "0"),
        };
        matches!(self.operation, Operation::Get | Operation::List)
            && self.target.resource != "events"
            && given("continue").is_none()
            && !is_of_one_revision
    }

    /// The value of a query parameter, still percent-encoded.
    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        self.query?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

/// `kubelet` for `kubelet/v1.28.13 (linux/amd64)`.
pub fn program(user_agent: &str) -> &str {
    &user_agent[..program_length(user_agent.as_bytes())]
}

#[inline]
pub fn program_length(user_agent: &[u8]) -> usize {
    scan::first(user_agent, *b"/ ").filter(|&end| end > 0).unwrap_or(user_agent.len())
}
