//! Why there is little to see, and what to do about it.

use crate::inventory::{self, Platform, ServerRun, Visibility};
use crate::model::LogKind;
use crate::render::wording::advice::{ABOUT_RAISING_VERBOSITY, RAISE_VERBOSITY, START_WITH_BLOCKS};
use crate::{DamageKind, Summary};

/// Whether the user has yet to be told how to see more.
#[derive(Clone, Copy, PartialEq)]
pub enum Remedy {
    Wanted,
    Given,
    /// The command does not look for slow requests.
    Needless,
}

fn remedy(platform: Platform, has_etcds_log: bool) -> Vec<String> {
    if platform == Platform::Hosted {
        return vec![
            "to see slow requests, turn on the provider's audit log and add it to the inputs"
                .into(),
        ];
    }
    vec![
        "to see slow requests, do one of these:".into(),
        format!(
            "  - add the audit log{} to the inputs",
            if has_etcds_log { "" } else { " and etcd's log" }
        ),
        format!("  - {START_WITH_BLOCKS}"),
        format!("  - with no restart, against each apiserver: {RAISE_VERBOSITY}"),
        format!("    {ABOUT_RAISING_VERBOSITY}"),
    ]
}

/// For a run of the apiserver that logs no slow request.
pub fn blind(run: &ServerRun, platform: Option<Platform>, has_etcds_log: bool) -> Vec<String> {
    let version = run.version.as_deref().unwrap_or_default();
    let why = format!(
        "kube-apiserver {version} logs no Trace[...] block below -v=2, and no audit log was given: this does not show that nothing was slow"
    );
    let platform = platform.or(Platform::of_version(version)).unwrap_or_default();
    [vec![why], remedy(platform, has_etcds_log)].concat()
}

/// `matched` is the number of results. The first line says why, and the rest are the remedy.
/// Nothing if the logs could show all that was asked for.
pub fn explain(summary: &Summary, matched: u64) -> Vec<String> {
    let (platform, has_etcds_log) = (summary.inventory.platform, summary.has(LogKind::Etcd));
    let with_remedy = |why: String| [vec![why], remedy(platform, has_etcds_log)].concat();
    let line = |why: &str| vec![why.to_owned()];
    let run = summary.dimmest_run();
    let version = run.version.as_deref().unwrap_or_default();
    let visibility = summary.visibility();
    let may_hide_trouble = visibility == Visibility::Blind
        || (visibility != Visibility::Requests && summary.traces == 0);
    if let Some(range) =
        inventory::short_audit_range(&summary.inventory.logs).filter(|_| may_hide_trouble)
    {
        return vec![format!(
            "the audit log covers only {}, less than the apiserver's log: this does not show that nothing was slow at other times; add its rotated files",
            range.describe(summary.inventory.offset)
        )];
    }
    match visibility {
        Visibility::Blind => blind(&run, Some(platform), has_etcds_log),
        _ if matched > 0 || summary.traces > 0 => Vec::new(),
        _ if summary.coverage.lacks_lengths() => line(
            "no logged request ended in 429 or 5xx, but GKE's audit entries do not say how long one took; add the apiserver's log",
        ),
        _ if summary.text_bytes == 0 => line("the input is empty"),
        _ if summary.damage.contains_key(&DamageKind::Unreadable) => line(
            "no whole Trace[...] block found; get the log again with no pager or wrapping, into a file",
        ),
        _ if !summary.damage.is_empty() => {
            line("no whole Trace[...] block found; each starts at a line with \"(total time:\"")
        }
        Visibility::Requests => {
            line("no logged request took 500 ms, or ended in 429 or 5xx")
        }
        Visibility::Blocks => vec![format!(
            "no Trace[...] block found, though kube-apiserver {version} logs one for each request that spends 500 ms in its handler; an audit log would also show queueing and quick failures"
        )],
        Visibility::Unknown if summary.has(LogKind::Etcd) && !summary.has(LogKind::Apiserver) => {
            line("etcd logged no slow call; add the apiserver's log and the audit log to see requests")
        }
        Visibility::Unknown if !summary.has(LogKind::Apiserver) => with_remedy(
            "no Trace[...] block found, nor any other line that klogspan knows from an apiserver; if this is an apiserver's log, no request took 500 ms, or it is from Kubernetes 1.31 or later, which logs them only at -v=2 or above".into(),
        ),
        Visibility::Unknown => with_remedy(
            "no Trace[...] block found, and the log does not state its version: no request took 500 ms, or it is from Kubernetes 1.31 or later, which logs them only at -v=2 or above".into(),
        ),
    }
}
