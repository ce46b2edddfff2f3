//! What the apiservers' logs state about them, and so what they can show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::release::{Platform, Release};
use crate::model::{Body, EventKind, Observation, RequestLog, Service};

/// From this release, blocks are logged only at `-v=2` or above.
const QUIET_FROM: Release = Release { major: 1, minor: 31 };

/// How much of the slow requests the logs would show, if there were any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Visibility {
    /// An audit log or httplog has every request.
    Requests,
    /// The apiserver logs a block for each that is slow in its handler.
    Blocks,
    /// It logs none, by its version and its flags.
    #[strum(serialize = "none")]
    Blind,
    #[default]
    Unknown,
}

/// `tail` saves it, so its fields' names are part of the state's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerFacts {
    /// At the last start.
    version: Option<String>,
    /// The flags that decide what is logged. They are stated only from `-v=1`.
    flags: BTreeMap<String, String>,
    has_blocks: bool,
    has_httplog: bool,
}

impl ServerFacts {
    pub fn note(&mut self, seen: &Observation) {
        match &seen.body {
            _ if seen.origin.emitter.service != Service::Apiserver => {}
            Body::Block(_) => self.has_blocks = true,
            Body::Request(record) => self.has_httplog |= record.log == RequestLog::Httplog,
            Body::Load(load) => self.has_httplog |= load.log == RequestLog::Httplog,
            Body::Event(event) => match &event.kind {
                EventKind::Started { version: Some(version) } => {
                    self.version = Some(version.clone())
                }
                EventKind::Flag { name, value } => {
                    _ = self.flags.insert(name.clone(), value.clone())
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// By the apiserver's own log, with no audit log.
    pub fn visibility(&self) -> Visibility {
        match self.version().and_then(Release::of) {
            _ if self.has_httplog => Visibility::Requests,
            _ if self.has_blocks || self.trace_verbosity() >= 2 => Visibility::Blocks,
            Some(release) if release >= QUIET_FROM => Visibility::Blind,
            Some(_) => Visibility::Blocks,
            None => Visibility::Unknown,
        }
    }

    pub fn platform(&self) -> Platform {
        self.version().map(Platform::of).unwrap_or_default()
    }

    /// The level that `trace.go` logs at.
    fn trace_verbosity(&self) -> u32 {
        let flag = |name: &str| self.flags.get(name).map_or("", String::as_str);
        let matches_trace = |pattern: &str| match pattern.strip_suffix('*') {
            Some(start) => "trace".starts_with(start),
            None => pattern == "trace",
        };
        let modules = flag("vmodule").split(',').filter_map(|rule| rule.split_once('='));
        let levels = modules.filter(|(pattern, _)| matches_trace(pattern)).map(|(_, level)| level);
        levels.chain([flag("v")]).filter_map(|level| level.parse().ok()).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_and_flags_decide_whether_blocks_can_be_logged() {
        for (version, flag, expected) in [
            (Some("v1.30.3"), ("v", "0"), Visibility::Blocks),
            (Some("v1.31.0+k3s1"), ("v", "1"), Visibility::Blind),
            (Some("v1.34.3"), ("v", "2"), Visibility::Blocks),
            (Some("v1.34.3"), ("vmodule", "httplog=1,trace=2"), Visibility::Blocks),
            (Some("v1.34.3"), ("vmodule", "cacher=4"), Visibility::Blind),
            (None, ("v", "0"), Visibility::Unknown),
        ] {
            let facts = ServerFacts {
                version: version.map(String::from),
                flags: [(flag.0.into(), flag.1.into())].into(),
                ..ServerFacts::default()
            };
            assert_eq!(facts.visibility(), expected, "{version:?} {flag:?}");
        }
    }
}
