//! What the audit log adds to a request.

/// One finished request, as the audit log has it. It holds nothing that must not be exported.
#[derive(Clone, Debug, Default)]
pub struct AuditEvent {
    pub id: String,
    pub verb: String,
    pub path: String,
    pub query: Option<String>,
    pub user_agent: String,
    pub user: Option<String>,
    pub impersonated_user: Option<String>,
    pub status: Option<u16>,
    pub received: i64,
    pub completed: i64,
    /// Webhooks that failed, and were ignored by their policy.
    pub failed_open: Vec<String>,
    pub latencies: Option<Latencies>,
}

/// The `apiserver.latency.k8s.io/` annotations, which servers from 1.24 to 1.33 put on slow requests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latencies {
    pub etcd: i64,
    pub webhooks: i64,
    /// Transforming, encoding and writing the response.
    pub response: i64,
}
