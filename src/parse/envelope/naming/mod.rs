//! Who wrote a line, by its envelope, its section's banner or its file's path.
//!
//! An envelope is never parsed as any one format. It is searched for names.

mod banner;
mod path;
mod services;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;

pub use banner::{BANNER_OPENINGS, section};
use path::PodLog;
pub use path::log_at;

use super::streams;
use crate::model::{Emitter, Instance, Log, Service};
use services::{pattern, service_named};

/// Programs that are known by name where nothing says that the name is a program's.
const CONTROL_PLANE: &str = "etcd|kube-scheduler|kube-controller-manager|cloud-controller-manager|kubelet|kube-proxy|coredns";

/// What the envelope says of a line's emitter, and for the rest what its log does.
pub fn emitter(envelope: &str, log: &Log) -> Emitter {
    if names_nothing(envelope) {
        return log.emitter.clone();
    }
    let envelope = &*without_user_agents(envelope);
    Emitter {
        service: service(envelope).unwrap_or_else(|| log.emitter.service.clone()),
        instance: pod_or_host(envelope).or_else(|| log.emitter.instance.clone()),
    }
}

/// The pod or, failing that, the host that an envelope names.
fn instance(envelope: &str) -> Option<Instance> {
    if names_nothing(envelope) { None } else { pod_or_host(&without_user_agents(envelope)) }
}

/// The log of the lines that all stand under `heading`.
pub(super) fn under(log: &Arc<Log>, heading: &[u8]) -> Arc<Log> {
    with_emitter(log, emitter(&String::from_utf8_lossy(heading), log))
}

fn with_emitter(log: &Arc<Log>, emitter: Emitter) -> Arc<Log> {
    if emitter == log.emitter { log.clone() } else { Arc::new(Log { emitter, ..Log::clone(log) }) }
}

/// A runtime's own record has only times and its fixed words. Seeing that is faster than a search.
fn names_nothing(envelope: &str) -> bool {
    streams::names(envelope.as_bytes())
        .all(|name| matches!(name, b"stderr" | b"stdout" | b"F" | b"log" | b"stream" | b"time"))
}

/// A shipper may have copied the user agent into a field of its own, and a client wrote it.
fn without_user_agents(envelope: &str) -> Cow<'_, str> {
    static AGENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"[Uu]ser[_-]?[Aa]gent"? ?[:=] ?(?:"(?:[^"\\]|\\.)*"|(?:[^"\\]|\\.)*)"#)
    });
    if envelope.contains("gent") { AGENT.replace_all(envelope, " ") } else { envelope.into() }
}

fn pod_or_host(envelope: &str) -> Option<Instance> {
    labelled_pod(envelope)
        .map(|pod| Instance::Pod(pod.into()))
        .or_else(|| PodLog::in_text(envelope)?.emitter().instance)
        .or_else(|| apiserver_by_name(envelope))
        .or_else(|| sterns_prefix(envelope).map(|prefix| Instance::Pod(prefix.pod.into())))
        .or_else(|| {
            labelled_host(envelope)
                .or_else(|| syslog_host(envelope))
                .map(|host| Instance::Host(host.into()))
        })
}

fn service(envelope: &str) -> Option<Service> {
    labelled_container(envelope)
        .map(service_named)
        .or_else(|| Some(service_named(PodLog::in_text(envelope)?.container)))
        .or_else(|| sterns_prefix(envelope).map(|prefix| service_named(prefix.container)))
        .or_else(|| known_program(envelope).map(service_named))
}

fn first_group<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.iter().skip(1).flatten().next()?.as_str())
}

/// `[pod/api-1/…]`, `pod="api-1"`, `"pod_name": "api-1"`, `"pod":{"name":"api-1"}`
fn labelled_pod(envelope: &str) -> Option<&str> {
    static POD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:\[pod/|(?i-u:(?:\b|_)pod(?:[._]?name)?)"? ?[:=] ?(?:\{\s*"name" ?: ?)?"?)([a-z0-9][a-z0-9.-]*)"#,
        )
    });
    first_group(&POD, envelope)
}

/// `host=n1`, `"_HOSTNAME":"n1"`, `"node_name":"n1"`, `"Computer":"n1"`, `"host":{"name":"n1"}`
fn labelled_host(envelope: &str) -> Option<&str> {
    static HOST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i-u:(?:\b|_)(?:(?:host|node)[._]?name|host|computer))"? ?[:=] ?(?:\{\s*"(?:host)?name" ?: ?)?"?([A-Za-z0-9][A-Za-z0-9._-]*)"#,
        )
    });
    first_group(&HOST, envelope)
}

/// `15:04:05 n1 k3s[7]: `, or RFC 5424's `15:04:05Z n1 k3s 7 - `. In `15:04:05Z INFO klog: ` it is a level.
fn syslog_host(envelope: &str) -> Option<&str> {
    static SYSLOG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?::[0-9]{2}[0-9.:+Z-]*|\.[0-9]{6}\]?) (?:[A-Z]{3,5} )?([A-Za-z0-9][A-Za-z0-9._-]*) [A-Za-z0-9._@/-]+(?:(?:\[[0-9]+\])?:| [0-9-]+ -) ",
        )
    });
    const NOT_HOSTS: [&str; 4] = ["info", "debug", "stderr", "stdout"];
    first_group(&SYSLOG, envelope)
        .filter(|name| !NOT_HOSTS.iter().any(|word| name.eq_ignore_ascii_case(word)))
}

/// A bare `kube-apiserver-NAME`, under any key or none.
fn apiserver_by_name(envelope: &str) -> Option<Instance> {
    const STEM: &str = "kube-apiserver-";
    let rest = &envelope[envelope.find(STEM)?..];
    let is_in_name = |b: &u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b"-.".contains(b);
    let (name, after) = rest.split_at(rest.bytes().take_while(is_in_name).count());
    let suffix = &name[STEM.len()..];
    // `kube-apiserver-fips[7]:` is a program, but `kube-apiserver-cp1[kube-apiserver]` a pod.
    let is_program = after.strip_prefix('[').is_some_and(|id| id.starts_with(char::is_numeric));
    // grep may have run the name into a date, up to its `T`.
    let is_file = suffix.contains(".log") || after.starts_with([':', '/', '_', 'T']);
    let is_query = !suffix.ends_with(char::is_alphanumeric) || after.starts_with('*');
    if is_program || is_file || is_query {
        return None;
    }
    // EKS names a server's two streams `kube-apiserver-ID` and `kube-apiserver-audit-ID`.
    let id = suffix.strip_prefix("audit-").unwrap_or(suffix);
    let is_hosted = id.len() == 32 && id.bytes().all(|b| b.is_ascii_hexdigit());
    Some(if is_hosted {
        Instance::Id([STEM, id].concat().into())
    } else {
        Instance::Pod(name.into())
    })
}

struct PodAndContainer<'a> {
    pod: &'a str,
    container: &'a str,
}

/// `etcd-cp1 etcd `: two bare words, which only a pod that is named after its container gives away.
fn sterns_prefix(envelope: &str) -> Option<PodAndContainer<'_>> {
    let words = || envelope.split(' ').take(3);
    let is_pod_of = |(pod, container): &(&str, &str)| {
        container.starts_with(|c: char| c.is_ascii_lowercase())
            && pod.strip_prefix(container).is_some_and(|suffix| suffix.starts_with('-'))
    };
    let (pod, container) = words().zip(words().skip(1)).find(is_pod_of)?;
    Some(PodAndContainer { pod, container })
}

/// `[pod/etcd-1/etcd]`, `container="etcd"`, `"container_name":"etcd"`. Docker's names for
/// containers, such as `k8s_etcd_…` and `/kind-control-plane`, are no program's.
fn labelled_container(envelope: &str) -> Option<&str> {
    static CONTAINER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\[pod/[a-z0-9.-]+/([a-z0-9-]+)\]|(?-u:\b|_)container(?:[._]?[Nn]ame)?"? ?[:=] ?"([a-z][a-z0-9-]*)""#,
        )
    });
    // Without a pod, the name is whatever someone gave to `docker run`.
    let has_container = envelope.contains("[pod/") || envelope.contains("container");
    (has_container && labelled_pod(envelope).is_some())
        .then(|| first_group(&CONTAINER, envelope))?
}

/// The journal's `etcd[7]: ` and `"SYSLOG_IDENTIFIER":"etcd"`, AKS's `"category":"kube-scheduler"`,
/// and EKS's stream `kube-scheduler-` with 32 hex digits.
fn known_program(envelope: &str) -> Option<&str> {
    static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#" ({CONTROL_PLANE})(?:\[[0-9]+\])?: |"(?:SYSLOG_IDENTIFIER|[Cc]ategory)" ?: ?"({CONTROL_PLANE})"|({CONTROL_PLANE})-[0-9a-f]{{32}}"#
        ))
    });
    // Compiling the pattern takes longer than searching a small log.
    let is_named = CONTROL_PLANE.split('|').any(|name| envelope.contains(name));
    is_named.then(|| first_group(&PROGRAM, envelope))?
}

/// Whether two envelopes name different servers. Most that differ only carry an id for each record.
pub fn are_different_servers(one: &[u8], other: &[u8]) -> bool {
    if one.is_empty() || other.is_empty() || streams::are_alike(one, other) {
        return false;
    }
    let name = |envelope: &[u8]| {
        let envelope = String::from_utf8_lossy(envelope);
        instance(&envelope)
            .map(|instance| instance.name().clone())
            .or_else(|| streams::stream_label(&envelope).map(Into::into))
    };
    name(one).zip(name(other)).is_some_and(|(one, other)| one != other)
}

#[cfg(test)]
mod tests;
