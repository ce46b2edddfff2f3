//! What a cluster did not give, and how to get it.

use crate::inventory::Obstacle;
use crate::model::LogKind;

/// Why that log is missing, and the remedy.
pub fn not_fetched(log: LogKind, obstacle: &Obstacle) -> (String, String) {
    let what = match log {
        LogKind::Audit => "The audit log",
        LogKind::Etcd => "etcd's log",
        _ => "The log",
    };
    let (why, remedy) = match obstacle {
        Obstacle::Forbidden(right) if log != LogKind::Audit && right.contains("nodes/") => (
            format!("The rotated files of the log cannot be fetched without the right to {right}."),
            "Ask an administrator to run this with --save, or run klogspan on that node.",
        ),
        Obstacle::Forbidden(right) => (
            format!("{what} cannot be fetched without the right to {right}."),
            "Ask an administrator to run this with --save, or run klogspan on that node.",
        ),
        Obstacle::Failed(words) => (
            format!("{what} could not be fetched: {}.", words.trim_end_matches('.')),
            "Try again, or run klogspan on that node.",
        ),
        Obstacle::Gone => (
            format!(
                "{what} does not reach back that far. Older files were removed, or the pod is newer."
            ),
            "If a shipper keeps these logs, add its copy to the inputs. Otherwise give a later --since.",
        ),
        Obstacle::Stopped => (
            "The pod's status says that its container has stopped, so the log ends there.".into(),
            "Find out why with kubectl describe pod, and read the last lines of its log.",
        ),
        Obstacle::TooLarge => (
            format!("{what} has over 1 GiB in that range, so its older part was not fetched."),
            "Narrow the range with --since and --until, or run klogspan on that node.",
        ),
        Obstacle::NoAuditFile => (
            "The apiserver writes no audit log to a file.".into(),
            "Start it with --audit-policy-file, and with an --audit-log-path under /var/log.",
        ),
        Obstacle::OutsideVarLog(path) => (
            format!("The audit log is {path}, and the API serves only what is under /var/log."),
            "Copy it from each node, and add it to the inputs.",
        ),
        Obstacle::NoPod => (
            "etcd does not run in a pod here, so the API does not serve its log.".into(),
            "Save each member's log with talosctl -n NODE logs etcd or journalctl -u etcd, and add those files to the inputs.",
        ),
        Obstacle::Interrupted => (
            "The fetch was interrupted, so any of the logs may be missing or cut short.".into(),
            "Fetch them again, into a new folder.",
        ),
    };
    (why, remedy.into())
}
