//! What the logs could not show, and what would.

use super::ReportWording;
use super::advice::START_WITH_BLOCKS;
use super::not_fetched::not_fetched;
#[cfg(feature = "cli")]
use crate::diagnose::Health;
use crate::inventory::{BlindSpot, Blindness, Visibility};
use crate::render::text::{counted, number};

/// The longest that are put into words. The JSON has all.
#[cfg(feature = "cli")]
const LISTED: usize = 3;

/// Whether a report with no incident can be trusted.
#[cfg(feature = "cli")]
pub struct StatusText {
    pub headline: &'static str,
    /// For each blind spot, its server and time, and then why it is one and the remedy.
    pub blind_spots: Vec<(String, String)>,
    pub more: Option<String>,
}

impl ReportWording<'_> {
    /// Nothing where there is an incident, or where all is clear and the report says more than that.
    #[cfg(feature = "cli")]
    pub fn status(&self) -> Option<StatusText> {
        let report = self.report;
        let headline = match report.status() {
            Health::Unknown => "The logs show no incident, but they cannot rule one out.",
            Health::Clear if report.is_empty() => {
                "No incident, and the logs show requests throughout."
            }
            Health::Clear | Health::Incident => return None,
        };
        let mut spots = Vec::from_iter(&report.blind_spots);
        spots.sort_by_key(|spot| spot.interval.map(|interval| -interval.length()));
        let describe = |spot: &&BlindSpot| {
            let time = spot.interval.map(|interval| interval.describe(report.clock));
            let place: Vec<&str> =
                [spot.server.as_deref(), time.as_deref()].into_iter().flatten().collect();
            let (why, remedy) = blind_spot(spot, self.is_hosted());
            (place.join(", "), format!("{why} {remedy}"))
        };
        let more = spots.len().checked_sub(LISTED).filter(|&more| more > 0);
        Some(StatusText {
            headline,
            blind_spots: spots.iter().take(LISTED).map(describe).collect(),
            more: more
                .map(|more| format!("--json has {}.", counted(more as u64, "more blind spot"))),
        })
    }
}

/// Why the logs are blind there, and the remedy.
pub fn blind_spot(spot: &BlindSpot, is_hosted: bool) -> (String, String) {
    let add_audit_log = if is_hosted {
        "Turn on the provider's audit log, and add it to the inputs."
    } else {
        "Add each apiserver's audit log to the inputs."
    };
    let (why, remedy): (String, &str) = match spot.why {
        Blindness::NoKnownLog => (
            "The input holds no line that klogspan knows from a control plane's logs.".into(),
            "Give it the apiserver's log, its audit log and etcd's log.",
        ),
        Blindness::BeyondTheLogs { is_later } => (
            format!("The logs {} the time that you asked about.", if is_later { "end before" } else { "begin after" }),
            "Leave out --since and --until, or get the logs of that time.",
        ),
        Blindness::NoApiserverLog => {
            ("No log of an apiserver or of its requests covers this time.".into(), add_audit_log)
        }
        Blindness::NoRequestLog(Visibility::Blocks | Visibility::Requests) => (
            "Its log shows the requests that were slow in their handler, but not those that waited in the queue or failed quickly.".into(),
            add_audit_log,
        ),
        Blindness::NoRequestLog(visibility) => {
            let why = if visibility == Visibility::Blind {
                "From Kubernetes 1.31 an apiserver logs no slow request below -v=2, and this one logged none."
            } else {
                "Its log does not state its version, and from Kubernetes 1.31 an apiserver logs no slow request below -v=2."
            };
            let or_else = format!(" Or {START_WITH_BLOCKS}.");
            return (why.into(), format!("{add_audit_log}{}", if is_hosted { "" } else { &or_else }));
        }
        Blindness::Silence => (
            "It has no request that ended in this time. A part of the log is missing, its policy leaves most requests out, or the server answered nothing.".into(),
            "Add the files that cover this time, or narrow the range with --since and --until.",
        ),
        Blindness::MissingEnds => (
            "Requests were received, and the log does not show them to end. They hung, or their events were lost.".into(),
            "The apiserver's own log shows whether they timed out. If a shipper carried the audit log, get it as the apiserver wrote it.",
        ),
        Blindness::RepeatedTime => (
            "Time steps back in this log. Either its clock was set back, or the logs of two servers were joined and neither covers all of the range.".into(),
            "Give each apiserver's audit log as a file of its own.",
        ),
        Blindness::FilteredOut => (
            "There was an incident at this time, and the filters leave it out.".into(),
            "Run this again with no filter but --since and --until.",
        ),
        Blindness::Unhealthy => (
            "Health checks failed, as they do after a restart, and no log shows the requests that find a server down.".into(),
            "The apiserver's own log for this time shows whether it restarted.",
        ),
        Blindness::Refusals => (
            "Many requests were refused with 401, and this log does not show whether the clients or the server were at fault.".into(),
            "Look for \"Unable to authenticate the request\" in the apiserver's own log.",
        ),
        Blindness::NoReads => (
            "It has no get and no list, so its policy probably logs only writes.".into(),
            "Use an audit log that has reads too. On AKS that is kube-audit, not kube-audit-admin. On GKE, turn on the Data Access logs.",
        ),
        Blindness::NoLengths => (
            "GKE's audit entries do not say how long a request took, so they cannot show that none was slow.".into(),
            "Turn on API_SERVER logging, and add that log to the inputs.",
        ),
        Blindness::FewerLogsThanServers { logs, servers } => (
            format!(
                "There are {} apiservers but {} of requests, so some server's requests may be missing.",
                number(servers as u64),
                counted(logs as u64, "log")
            ),
            "Give each apiserver's audit log as a file of its own.",
        ),
        Blindness::UnreadableEvents(count) => (
            format!("{} could not be read.", counted(count, "audit event")),
            "Get the audit log as the apiserver wrote it, at the Metadata level.",
        ),
        Blindness::NotFetched(log, ref obstacle) => return not_fetched(log, obstacle),
        Blindness::UnreadableInput => (
            "An input could not be read to its end.".into(),
            "Mend the error that is reported with it, and run this again.",
        ),
    };
    (why, remedy.into())
}
