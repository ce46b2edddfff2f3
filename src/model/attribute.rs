//! The keys of our attributes. Queries and dashboards depend on them; `docs/spans.md` lists them.

pub const ITEM: &str = "klogspan.item";
pub const CAUSE: &str = "klogspan.cause";
pub const BLOCK_ID: &str = "klogspan.block.id";
pub const LOGGED_NAME: &str = "klogspan.logged_name";
pub const LOGGED_MS: &str = "klogspan.logged_ms";
pub const INCOMPLETE: &str = "klogspan.incomplete";
pub const UNREADABLE_LINES: &str = "klogspan.unreadable_lines";
pub const ORIGINAL_START: &str = "klogspan.original_start";
pub const END_ESTIMATED: &str = "klogspan.end_estimated";
pub const DURATION_MIN_MS: &str = "klogspan.duration_min_ms";
pub const DURATION_MAX_MS: &str = "klogspan.duration_max_ms";
pub const BEFORE_BLOCK_MS: &str = "klogspan.before_block_ms";
pub const IMPERSONATED_USER: &str = "klogspan.impersonated_user";
pub const FAILED_OPEN: &str = "klogspan.failed_open";
pub const OBJECT: &str = "klogspan.object";
pub const JOINED_BY: &str = "klogspan.joined_by";
pub const INFERRED: &str = "klogspan.inferred";
pub const CLOCK_OFFSET_MS: &str = "klogspan.clock_offset_ms";
pub const LOGGED_ERROR: &str = "klogspan.logged_error";
pub const MESSAGE: &str = "klogspan.message";

pub const QUEUE_MS: &str = "klogspan.queue_ms";
pub const AUTH_MS: &str = "klogspan.auth_ms";
pub const WEBHOOK_MS: &str = "klogspan.webhook_ms";
pub const ETCD_MS: &str = "klogspan.etcd_ms";
pub const DECODE_MS: &str = "klogspan.decode_ms";
pub const RESPONSE_MS: &str = "klogspan.response_ms";

pub const ETCD_KEY: &str = "etcd.key";
pub const ETCD_RANGE_END: &str = "etcd.range_end";
pub const ETCD_EXPECTED_REVISION: &str = "etcd.expected_revision";
pub const ETCD_REVISION: &str = "etcd.response.revision";
pub const ETCD_COUNT: &str = "etcd.response.count";
pub const ETCD_BYTES: &str = "etcd.response.size";
pub const ETCD_STEPS: &str = "etcd.steps";

// Of an incident, and of its events.
#[cfg(feature = "cli")]
pub mod incident {
    pub const ID: &str = "klogspan.incident.id";
    pub const PIECE: &str = "klogspan.incident.piece";
    pub const REASON: &str = "klogspan.reason";
    pub const SUBJECT: &str = "klogspan.subject";
    pub const CONFIDENCE: &str = "klogspan.confidence";
    pub const HEADLINE: &str = "klogspan.headline";
    pub const WHY: &str = "klogspan.why";
    pub const ADVICE: &str = "klogspan.advice";
    pub const REQUESTS: &str = "klogspan.requests";
    pub const FAILED: &str = "klogspan.failed";
    pub const UNFINISHED: &str = "klogspan.unfinished";
    pub const REQUEST_CAUSES: &str = "klogspan.request_causes";
    /// Jaeger sorts attributes by key, and this long one must come after the words.
    pub const REQUEST_IDS: &str = "klogspan.with_requests";
    pub const LOGS: &str = "klogspan.logs";
    pub const LOG: &str = "klogspan.log";
}

// As Kubernetes spells them in a block.
pub const AUDIT_ID: &str = "audit-id";
pub const USER_AGENT: &str = "user-agent";
pub const VERB: &str = "verb";

// The semantic conventions.
pub const METHOD: &str = "http.request.method";
pub const STATUS: &str = "http.response.status_code";
pub const SCHEME: &str = "url.scheme";
pub const PATH: &str = "url.path";
pub const QUERY: &str = "url.query";
pub const USER: &str = "user.name";
pub const AGENT_ORIGINAL: &str = "user_agent.original";
pub const AGENT_NAME: &str = "user_agent.name";
pub const CLIENT_ADDRESS: &str = "client.address";
pub const NAMESPACE: &str = "k8s.namespace.name";
pub const ERROR_TYPE: &str = "error.type";
pub const DB_SYSTEM: &str = "db.system.name";
pub const PEER_NAME: &str = "service.peer.name";
/// The older name, which is the only one that Jaeger reads.
pub const PEER_SERVICE: &str = "peer.service";

// Of a resource.
pub const SERVICE: &str = "service.name";
pub const POD: &str = "k8s.pod.name";
pub const HOST: &str = "host.name";
#[cfg(feature = "cli")]
pub const NODE: &str = "k8s.node.name";
#[cfg(feature = "cli")]
pub const CLUSTER: &str = "k8s.cluster.name";
pub const INSTANCE_ID: &str = "service.instance.id";
pub const INSTANCES: [&str; 3] = [POD, HOST, INSTANCE_ID];
