//! The banners with which a dump of several logs says whose lines follow.

use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::{path, service_named, with_emitter};
use crate::model::{Emitter, Instance, Log};

pub const BANNER_OPENINGS: [&[u8]; 2] = [b"==== ", b"==> "];

/// The part of `input` that follows `line`, if that is a banner.
pub fn section(line: &[u8], input: &Arc<Log>) -> Option<Arc<Log>> {
    // Older minikubes put `* ` before every line, and Markdown quotes with `> `.
    let banner = str::from_utf8(line).ok()?.trim_start_matches(['*', '>', ' ']).trim_end();
    let emitter = if let Some(title) = between("==== ", banner, " ====") {
        cluster_dump(title, input)?
    } else {
        minikube(between("==> ", banner, " <==")?).unwrap_or_else(|| input.emitter.clone())
    };
    Some(with_emitter(input, emitter))
}

/// The section in which `lines` end, if they hold a banner.
pub fn last_section(lines: &[u8], input: &Arc<Log>) -> Option<Arc<Log>> {
    static RULE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("=="));
    let (mut rest, mut last) = (lines, None);
    while let Some(at) = RULE.find(rest) {
        let start = rest[..at].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let end = rest[at..].find_byte(b'\n').map_or(rest.len(), |length| at + length);
        last = section(&rest[start..end], input).or(last);
        rest = &rest[end..];
    }
    last
}

fn between<'a>(opening: &str, text: &'a str, closing: &str) -> Option<&'a str> {
    text.strip_prefix(opening)?.strip_suffix(closing)
}

/// `START logs for container etcd of pod kube-system/etcd-cp1`, from `kubectl cluster-info dump`.
fn cluster_dump(title: &str, input: &Log) -> Option<Emitter> {
    if title.starts_with("END logs for ") {
        return Some(input.emitter.clone());
    }
    let (container, pod) =
        title.strip_prefix("START logs for container ")?.split_once(" of pod ")?;
    let (_namespace, pod) = pod.split_once('/')?;
    Some(Emitter { service: service_named(container), instance: Some(Instance::Pod(pod.into())) })
}

/// `etcd [0c5d1e77ab32]` or `kubelet`, from `minikube logs`. The id is the container's: two of
/// them are one server that restarted. `tail` and `head` draw the same banner around a path.
fn minikube(title: &str) -> Option<Emitter> {
    let program = match title.split_once(" [") {
        Some((container, _id)) => container,
        None if title == "kubelet" => title,
        None => return path::pod_log(title),
    };
    Some(Emitter { service: service_named(program), instance: None })
}
