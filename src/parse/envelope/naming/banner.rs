//! The banners with which a dump of several logs says whose lines follow.

use std::sync::Arc;

use super::path::PodLog;
use super::services::service_named;
use crate::model::rotation::Rotation;
use crate::model::{Emitter, Log};

pub const BANNER_OPENINGS: [&[u8]; 2] = [b"==== ", b"==> "];

/// The sections of `minikube logs` that are no container's.
const MINIKUBES_OWN: [&str; 10] = [
    "Audit",
    "CRI-O",
    "Docker",
    "Last Start",
    "container status",
    "containerd",
    "describe nodes",
    "dmesg",
    "kernel",
    "kubelet",
];

/// The part of `input` that follows `line`, if that is a banner.
pub fn section(line: &[u8], input: &Arc<Log>) -> Option<Arc<Log>> {
    // Older minikubes put `* ` before every line, and Markdown quotes with `> `.
    let banner = str::from_utf8(line).ok()?.trim_start_matches(['*', '>', ' ']).trim_end();
    // What a banner heads is a log, even where the dump around it is a document.
    let section = Log { is_document: false, ..Log::clone(input) };
    match between("==== ", banner, " ====") {
        Some(title) if title.starts_with("END logs for ") => Some(input.clone()),
        Some(title) => Some(Arc::new(cluster_dump(title)?.of(section))),
        None => Some(Arc::new(titled(between("==> ", banner, " <==")?, section))),
    }
}

fn between<'a>(opening: &str, text: &'a str, closing: &str) -> Option<&'a str> {
    text.strip_prefix(opening)?.strip_suffix(closing)
}

/// `START logs for container etcd of pod kube-system/etcd-cp1`, from `kubectl cluster-info dump`.
fn cluster_dump(title: &str) -> Option<PodLog<'_>> {
    let (container, pod) =
        title.strip_prefix("START logs for container ")?.split_once(" of pod ")?;
    let (namespace, pod) = pod.split_once('/')?;
    Some(PodLog { namespace, pod, container })
}

/// `etcd [0c5d1e77ab32]` or `kubelet`, from `minikube logs`. The id is the container's: two of
/// them are one server that restarted. `tail` and `head` draw the same banner around a path.
fn titled(title: &str, section: Log) -> Log {
    let program = match title.split_once(" [") {
        Some((container, _id)) => container,
        None if MINIKUBES_OWN.contains(&title) => title,
        None if let Some(pod) = PodLog::in_text(title) => return pod.of(section),
        None => {
            let family = format!("{}!{}", section.family, Rotation::of(title).live_name);
            return Log { family, ..section };
        }
    };
    Log { emitter: Emitter { service: service_named(program), instance: None }, ..section }
}
