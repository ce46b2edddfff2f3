//! How long a holder may take to renew its lease. Each program sets its own.

use crate::model::time::parse;
use crate::model::{Duration, Request};

/// What the control plane and controller-runtime use unless told otherwise.
const COMMON: Duration = Duration::seconds(10);
const KUBE_VIP: Duration = Duration::seconds(3);
const OPENSHIFT: Duration = Duration::seconds(107);
const CONTROL_PLANE: [&str; 3] = [
    "kube-system/kube-scheduler",
    "kube-system/kube-controller-manager",
    "kube-system/cloud-controller-manager",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadline {
    /// The user or the request says so.
    Known(Duration),
    /// That program's default, which its flags may have changed.
    Usual(Duration),
    Unknown,
}

impl Deadline {
    /// The best guess there is.
    pub fn length(self) -> Duration {
        match self {
            Self::Known(length) | Self::Usual(length) => length,
            Self::Unknown => COMMON,
        }
    }
}

/// A client that is made for leader election says so, and gives each request half of its deadline.
pub fn stated_by(request: &Request<'_>) -> Option<Duration> {
    let timeout = parse::duration(request.parameter("timeout")?.as_bytes())?;
    (request.user_agent?.ends_with("leader-election") && timeout.is_positive()).then(|| timeout * 2)
}

pub fn usual(lease: &str, client: &str) -> Deadline {
    if lease.starts_with("openshift-") {
        Deadline::Usual(OPENSHIFT)
    } else if client == "kube-vip" || lease.contains("/plndr-") || lease.contains("/kubevip-") {
        Deadline::Usual(KUBE_VIP)
    } else if CONTROL_PLANE.contains(&lease) {
        Deadline::Usual(COMMON)
    } else {
        Deadline::Unknown
    }
}

pub fn lease_of(program: &str) -> Option<&'static str> {
    CONTROL_PLANE.into_iter().find(|lease| lease.strip_prefix("kube-system/") == Some(program))
}
