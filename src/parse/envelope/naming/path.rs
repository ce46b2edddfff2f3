//! The namespace, the pod and the container in a log's path.

use std::sync::LazyLock;

use regex::Regex;

use super::services::{pattern, service_named};
use crate::model::rotation::Rotation;
use crate::model::{Emitter, Instance, Log};

/// The file that the user knows as `name`. Its `path` may tell who wrote it.
pub fn log_at(name: &str, path: &str) -> Log {
    let (name, family) = (name.into(), Rotation::of(name).live_name);
    let log = Log { name, family, ..Log::default() };
    match PodLog::in_text(path) {
        Some(pod) => pod.of(log),
        None => log,
    }
}

pub(super) struct PodLog<'a> {
    pub namespace: &'a str,
    pub pod: &'a str,
    pub container: &'a str,
}

impl<'a> PodLog<'a> {
    /// The one whose path is somewhere in `text`.
    pub fn in_text(text: &'a str) -> Option<Self> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?x)
                # /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log
                ([a-z0-9.-]+) _ ([a-z0-9-]+) _ ([a-z0-9-]+) - [0-9a-f]{64} \.log
                # /var/log/pods/NAMESPACE_POD_UID/CONTAINER/0.log
                | ([a-z0-9-]+) _ ([a-z0-9.-]+) _ [0-9a-f-]{32,36} [/\\] ([a-z0-9-]+) [/\\] [0-9]+ \.log
                # must-gather
                | namespaces/ ([a-z0-9-]+) /pods/ ([a-z0-9.-]+) / ([a-z0-9-]+) / [a-z0-9-]+ /logs/
                # A support bundle of Troubleshoot's
                | /pods/logs/ ([a-z0-9-]+) / ([a-z0-9.-]+) / ([a-z0-9-]+?) (?:-previous)? \.log",
            )
        });
        // Compiling the pattern takes longer than searching a small log.
        if !text.contains(".log") || !(text.contains('_') || text.contains("/pods/")) {
            return None;
        }
        let found = PATH.captures(text)?;
        let (_, [first, second, container]) = found.extract();
        let is_pod_first = found.get(1).is_some();
        let (namespace, pod) = if is_pod_first { (second, first) } else { (first, second) };
        Some(Self { namespace, pod, container })
    }

    pub fn emitter(&self) -> Emitter {
        let instance = Some(Instance::Pod(self.pod.into()));
        Emitter { service: service_named(self.container), instance }
    }

    /// `log`, as this pod's.
    pub fn of(&self, log: Log) -> Log {
        Log { emitter: self.emitter(), namespace: Some(self.namespace.into()), ..log }
    }
}
