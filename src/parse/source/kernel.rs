//! The kernel, whose lines are in a journal or a syslog with those of the control plane.

use super::text::between;
use super::{LineKind, Source, Statement};
use crate::model::{Reason, Service};
use crate::parse::log_line::Logger;

/// The kernel cuts a name at 15 letters.
const PROGRAMS: [&str; 6] =
    ["etcd", "k3s", "k3s-server", "kube-apiserver", "kube-controller", "kube-scheduler"];

pub const SOURCE: Source = Source {
    may_have_written: |line| line.logger == Logger::Other,
    service: || Some(Service::Other("kernel".into())),
    lines: &[&[LineKind::holding(&["Killed process "], |line, _| {
        let process = between(between(&line.message, "Killed process ", " total-vm")?, "(", ")")?;
        let is_ours = PROGRAMS.iter().any(|program| program.as_bytes() == process);
        is_ours.then(|| Statement::fault(Reason::OutOfMemory, Some(process), &line.message))
    })
    .stating(&[(
        Reason::OutOfMemory,
        "2027-01-02T13:27:44.050000+00:00 cp1 kernel: Memory cgroup out of memory: Killed process 2204 (kube-apiserver) total-vm:9940000kB, anon-rss:7270400kB, file-rss:0kB",
    )])]],
};
