//! What the version that a server states says about it.

use std::fmt;

/// `1.34` of `v1.34.3-eks-1`, or `3.6` of `3.6.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl Release {
    /// The newest whose real logs the tests read. `docs/inputs.md` has all that they do.
    pub const NEWEST_TESTED_KUBERNETES: Self = Self { major: 1, minor: 38 };
    pub const NEWEST_TESTED_ETCD: Self = Self { major: 3, minor: 7 };

    pub fn of(version: &str) -> Option<Self> {
        let mut numbers = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit());
        Some(Self { major: numbers.next()?.parse().ok()?, minor: numbers.next()?.parse().ok()? })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Where a control plane runs, which decides what its user can get and change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Platform {
    /// EKS or GKE. The apiserver's flags and etcd are out of the user's reach.
    Hosted,
    K3s,
    K0s,
    /// Any whose version has no mark of its own, such as kubeadm, OpenShift, Talos or AKS.
    #[default]
    Unknown,
}

impl Platform {
    pub fn of(apiserver_version: &str) -> Self {
        let marks = [
            ("-eks-", Self::Hosted),
            ("-gke.", Self::Hosted),
            ("+k3s", Self::K3s),
            ("+k0s", Self::K0s),
        ];
        let found = marks.into_iter().find(|(mark, _)| apiserver_version.contains(mark));
        found.map_or(Self::Unknown, |(_, platform)| platform)
    }
}
