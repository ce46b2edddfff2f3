//! The pod and the container in a log's path.

use std::sync::LazyLock;

use regex::Regex;

use super::{pattern, service_named};
use crate::model::{Emitter, Instance};

/// Who wrote the file at `path`, as far as that tells.
pub fn emitter_in_path(path: &str) -> Emitter {
    pod_log(path).unwrap_or_default()
}

/// The emitter of a pod's log whose path is somewhere in `text`.
pub(super) fn pod_log(text: &str) -> Option<Emitter> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x)
            # /var/log/pods/NAMESPACE_POD_UID/CONTAINER/0.log
              [a-z0-9-]+ _ ([a-z0-9.-]+) _ [0-9a-f-]{32,36} [/\\] ([a-z0-9-]+) [/\\] [0-9]+ \.log
            # /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log
            | ([a-z0-9.-]+) _ [a-z0-9-]+ _ ([a-z0-9-]+) - [0-9a-f]{64} \.log
            # must-gather
            | namespaces/ [a-z0-9-]+ /pods/ ([a-z0-9.-]+) / ([a-z0-9-]+) / [a-z0-9-]+ /logs/",
        )
    });
    // Compiling the pattern takes longer than searching a small log.
    if !text.contains(".log") || !(text.contains('_') || text.contains("/pods/")) {
        return None;
    }
    let (_, [pod, container]) = PATH.captures(text)?.extract();
    Some(Emitter { service: service_named(container), instance: Some(Instance::Pod(pod.into())) })
}
