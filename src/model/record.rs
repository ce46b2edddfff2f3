//! A finished request, as an audit event or an httplog line has it.

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Duration, Operation};

/// It lasts from receipt to completion, and holds nothing that must not be exported.
#[derive(Clone, Debug, Default, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub struct RequestRecord {
    pub log: RequestLog,
    /// Empty in the httplog lines of servers before 1.22.
    pub id: String,
    pub operation: Operation,
    /// As logged: `update` in the audit log, `PUT` in httplog.
    pub verb: String,
    /// Decoded, as a block has it.
    pub path: String,
    /// Redacted.
    pub query: Option<String>,
    pub user_agent: String,
    /// The client's, with no port.
    pub address: Option<String>,
    pub user: Option<String>,
    pub impersonated_user: Option<String>,
    pub status: Option<u16>,
    /// Why it failed, for a status of 429 or from 500. Redacted, and cut to 1 KiB.
    pub message: Option<String>,
    /// The object's name, which the path of a create lacks.
    pub object_name: Option<String>,
    /// The revision that an update means to replace.
    pub revision: Option<u64>,
    /// Webhooks that failed, and were ignored by their policy.
    pub failed_open: Vec<String>,
    pub latencies: Latencies,
    /// Only httplog names it.
    #[cfg_attr(test, serde(skip))]
    pub priority_level: Option<String>,
    /// The [identity](super::CountedRequest::identity) by which the load counts it.
    #[cfg_attr(test, serde(skip))]
    pub identity: u64,
    /// The log has only its receipt.
    #[cfg_attr(test, serde(skip))]
    pub is_unfinished: bool,
    /// Its log does not say how long it took.
    #[cfg_attr(test, serde(skip))]
    pub is_untimed: bool,
}

impl RequestRecord {
    pub fn is_health_check(&self) -> bool {
        ["/healthz", "/livez", "/readyz"].iter().any(|path| self.path.starts_with(path))
    }

    pub fn audit_id(&self) -> Option<&str> {
        Some(&*self.id).filter(|id| !id.is_empty())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub enum RequestLog {
    #[default]
    Audit,
    Httplog,
}

/// What the server measured of a request. Zero means only that it says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
pub struct Latencies {
    /// In priority and fairness.
    pub queue: Duration,
    /// Authentication, impersonation and authorization.
    pub auth: Duration,
    pub webhooks: Duration,
    pub etcd: Duration,
    /// Decoding what etcd answered.
    pub decode: Duration,
    /// Transforming, encoding and writing the response.
    pub response: Duration,
}
