//! What would help most, where the logs show no reason.

use crate::diagnose::incident::explanation::Lack;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::track::TroubleTrack;
use crate::model::{Cause, Duration, LogKind, UsedLog};

/// A healthy member logs only its compactions, which are five minutes apart.
const HEALTHY_SILENCE: Duration = Duration::seconds(330);

pub fn lack(scene: &Scene<'_>) -> Lack {
    let has = |kind| scene.facts.has(kind);
    match scene.track {
        TroubleTrack::Errors => return Lack::ARuleForThisError,
        TroubleTrack::Credentials if !has(LogKind::Apiserver) => return Lack::ApiserverLog,
        TroubleTrack::Credentials => return Lack::ARuleForThisError,
        _ if scene.calls.is_empty()
            && scene.events.iter().any(|it| it.is_an_unknown_fatal_error()) =>
        {
            return Lack::ARuleForThisError;
        }
        _ => {}
    }
    let cause = scene.split.cause();
    let is_about_load = scene.track == TroubleTrack::Queue
        || matches!(cause, Cause::Queue | Cause::Response | Cause::Cache);
    if let Some(lack) = lack_of_etcds_log(scene).filter(|_| !is_about_load) {
        return lack;
    }
    let lacks_steps = cause == Cause::Unknown && !scene.calls.is_empty();
    match (scene.load.is_empty(), lacks_steps) {
        (true, _) if has(LogKind::Audit) => Lack::AuditLogOfThatTime,
        (true, _) => Lack::AuditLog,
        (false, true) if has(LogKind::Apiserver) => Lack::Blocks,
        (false, true) => Lack::ApiserverLog,
        (false, false) => Lack::Metrics,
    }
}

/// Nothing if every member's log shows all of that time.
pub fn lack_of_etcds_log(scene: &Scene<'_>) -> Option<Lack> {
    let (history, time) = (scene.facts.history, scene.interval);
    let (size, witnesses) = (history.size_at(time.start), history.witnesses(time).len());
    let may_be_healthy = |log: &UsedLog| {
        log.range.start <= time.start
            && (log.range.end..log.range.end + HEALTHY_SILENCE).contains(&time.end)
    };
    let silent = history.etcd_logs().filter(|log| may_be_healthy(log)).count();
    let given = history.etcd_logs().count();
    Some(match given {
        0 if history.has_kine => Lack::DatabaseLog,
        0 => Lack::EtcdLog,
        _ if scene.is_seen_by_every_member() => return None,
        _ if history.lacks_info(time) => Lack::EtcdInfoLevel,
        _ if witnesses + silent < given
            && size.is_none_or(|size| witnesses == 0 || given >= size) =>
        {
            Lack::EtcdLogOfThatTime
        }
        _ if history.has_peers(time.start) && given < size.unwrap_or(history.likely_size()) => {
            Lack::OtherMembersLogs
        }
        _ if silent > 0 => Lack::EtcdsLastLines,
        _ => Lack::AnyOtherMembersLogs,
    })
}
