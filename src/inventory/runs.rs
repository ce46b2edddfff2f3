//! The runs of one apiserver. An upgrade or a flag changes what it logs, so each has facts of its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::release::Release;
use crate::model::{Body, Duration, EventKind, Instant, Interval, Observation, RequestLog};

/// From this release, blocks are logged only at `-v=2` or above.
const QUIET_FROM: Release = Release { major: 1, minor: 31 };
/// A server logs this long before it serves, and files are not all fetched at one moment.
pub const RAGGED_EDGE: Duration = Duration::seconds(8);

/// How much of the slow requests the logs would show, if there were any. The least comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Visibility {
    /// The apiserver logs none, by its version and its flags.
    #[strum(serialize = "none")]
    Blind,
    #[default]
    Unknown,
    /// It logs a block for each that is slow in its handler.
    Blocks,
    /// An audit log or httplog has every request.
    Requests,
}

/// `tail` saves these, so their fields' names are part of the state's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Runs {
    /// Before any start that is known.
    first: ServerRun,
    later: Vec<ServerRun>,
    /// A server lists its flags before it states its version.
    next_flags: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerRun {
    pub started: Option<Instant>,
    pub version: Option<String>,
    /// The flags that decide what is logged. They are stated only from `-v=1`.
    flags: BTreeMap<String, String>,
    has_blocks: bool,
    has_httplog: bool,
}

impl Runs {
    /// Takes a line of the server's own log. A start that is read again is no new run.
    pub fn note(&mut self, seen: &Observation) {
        let time = Some(seen.interval.end);
        let is_new = time > self.latest().started;
        let run = self.later.iter_mut().rfind(|run| run.started <= time).unwrap_or(&mut self.first);
        match &seen.body {
            Body::Block(_) => run.has_blocks = true,
            Body::Request(record) => run.has_httplog |= record.log == RequestLog::Httplog,
            Body::Load(load) => run.has_httplog |= load.log == RequestLog::Httplog,
            Body::Event(event) if is_new => match &event.kind {
                EventKind::Flag { name, value } => {
                    _ = self.next_flags.insert(name.clone(), value.clone())
                }
                EventKind::Started { version: version @ Some(_) } => {
                    let (version, flags) = (version.clone(), std::mem::take(&mut self.next_flags));
                    self.later.push(ServerRun {
                        started: time,
                        version,
                        flags,
                        ..ServerRun::default()
                    });
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub fn latest(&self) -> &ServerRun {
        self.later.last().unwrap_or(&self.first)
    }

    /// For a log that is followed for ever.
    pub fn forget_all_but_the_latest(&mut self) {
        self.later.drain(..self.later.len().saturating_sub(1));
    }

    /// Each run, with the part of the log's time that it has.
    pub fn within(&self, log: Interval) -> impl Iterator<Item = (Interval, &ServerRun)> {
        let starts = self.later.iter().filter_map(|run| run.started);
        // The few lines before a log's first start are of that start.
        let begins_with_a_start =
            starts.clone().next().is_some_and(|it| it - log.start < RAGGED_EDGE);
        let runs = [&self.first].into_iter().chain(&self.later).zip(starts.chain([log.end]));
        runs.skip(usize::from(begins_with_a_start)).map(move |(run, end)| {
            let start = run.started.unwrap_or(log.start);
            (Interval::new(start, end.max(start)), run)
        })
    }
}

impl ServerRun {
    /// By the apiserver's own log, with no audit log.
    pub fn visibility(&self) -> Visibility {
        match self.version.as_deref().and_then(Release::of) {
            _ if self.has_httplog => Visibility::Requests,
            _ if self.has_blocks || self.trace_verbosity() >= 2 => Visibility::Blocks,
            Some(release) if release >= QUIET_FROM => Visibility::Blind,
            Some(_) => Visibility::Blocks,
            None => Visibility::Unknown,
        }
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
            let facts = ServerRun {
                version: version.map(String::from),
                flags: [(flag.0.into(), flag.1.into())].into(),
                ..ServerRun::default()
            };
            assert_eq!(facts.visibility(), expected, "{version:?} {flag:?}");
        }
    }
}
