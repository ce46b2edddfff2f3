//! What the one-line sources keep, so that no input can exhaust them. `docs/inputs.md` states these.

/// A line's text, as it is cited.
pub const CITATION_BYTES: usize = 400;
/// Why a request failed.
pub const MESSAGE_BYTES: usize = 1 << 10;
/// A path, a query, a key, a user agent or any other name.
pub const NAME_BYTES: usize = 4 << 10;
/// The steps of an etcd call, the members of a cluster, and the webhooks that one request ignored.
pub const LIST_ITEMS: usize = 256;
/// Servers whose lines may be mixed in one stream, and still be counted apart.
pub const STREAMS: usize = 256;
/// The pairs of user and program, and the requests, that one piece of a second's load holds.
pub const TALLIED_NAMES: usize = 4096;
pub const TALLIED_REQUESTS: usize = 1 << 16;
