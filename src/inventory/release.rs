//! What the version that a server states says about it.

use std::fmt;

use crate::model::{EventKind, Observation, Service};

/// `1.34` of `v1.34.3-eks-1`, or `3.6` of `3.6.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl Release {
    /// The newest whose real logs the tests read. `docs/inputs.md` has all that they do.
    const NEWEST_TESTED_KUBERNETES: Self = Self { major: 1, minor: 38 };
    const NEWEST_TESTED_ETCD: Self = Self { major: 3, minor: 7 };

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

/// The versions that logs have stated, and that are newer than any that was tested.
#[derive(Debug, Default)]
pub struct UntestedReleases(Vec<UntestedRelease>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UntestedRelease {
    pub program: &'static str,
    pub stated: Release,
    pub newest_tested: Release,
}

impl UntestedReleases {
    /// Returns the release that `seen` states, if it is the first of that program to be too new.
    pub fn note(&mut self, seen: &Observation) -> Option<UntestedRelease> {
        let EventKind::Started { version } = &seen.event()?.kind else { return None };
        let (program, newest_tested) = match seen.origin.emitter.service {
            Service::Apiserver => ("Kubernetes", Release::NEWEST_TESTED_KUBERNETES),
            Service::Etcd => ("etcd", Release::NEWEST_TESTED_ETCD),
            Service::Other(_) => return None,
        };
        let stated = Release::of(version.as_deref()?)?;
        if stated <= newest_tested || self.iter().any(|known| known.program == program) {
            return None;
        }
        Some(*self.0.push_mut(UntestedRelease { program, stated, newest_tested }))
    }

    pub fn iter(&self) -> impl Iterator<Item = UntestedRelease> {
        self.0.iter().copied()
    }
}
