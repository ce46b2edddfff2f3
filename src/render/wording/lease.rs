//! Leader election in words.

use super::{ReportWording, Wording};
use crate::diagnose::{Deadline, Lease, Risk};
use crate::model::Duration;

impl ReportWording<'_> {
    /// The verdict on the worst renewal.
    pub(super) fn leader_election(&self) -> Option<String> {
        let lease = self.report.leases.first()?;
        let deadline = lease.deadline?;
        // No log holds the renewals that a server refused while it was down.
        let may_hide_worse = !self.report.filters.is_empty()
            || self.report.incidents.iter().any(|it| it.interval.length() > deadline.length() / 2);
        let judgement = match lease.risk {
            Risk::Lost if lease.loss.is_some() => "Leadership was lost",
            Risk::Lost => "Leadership was probably lost",
            Risk::Real => "Leader election was at risk",
            Risk::Possible => "Leader election may have been at risk",
            Risk::None if !may_hide_worse => "Leader election had time to spare",
            Risk::None | Risk::Unknown => "No lease is known to have been at risk",
        };
        let (name, time) = (self.name(lease.name), self.time(lease.renewal.end));
        let took = if lease.has_failed { "failed after" } else { "took" };
        Some(if lease.renewal.length().is_positive() {
            format!(
                "{judgement}: the worst renewal, of {name}, {took} {}.",
                against_deadline(lease)
            )
        } else {
            format!("{judgement}: {name}, at {time}.")
        })
    }
}

impl Wording<'_> {
    /// As an incident's effect.
    pub(super) fn lease_effect(&self, lease: &Lease) -> String {
        let name = self.name(lease.name);
        let holder = name.strip_prefix("kube-system/").unwrap_or(&name);
        match lease.risk {
            Risk::Lost if lease.loss.is_some() => format!("{holder} lost its lease"),
            Risk::Lost => format!(
                "{holder} probably lost its lease, after {}",
                lease.renewal.length().rough()
            ),
            _ => format!(
                "{holder} nearly lost its lease: a renewal took {}",
                against_deadline(lease)
            ),
        }
    }
}

fn against_deadline(lease: &Lease) -> String {
    let round = |length: Duration| length.rough().replace(".0 s", " s");
    let took = lease.renewal.length().rough();
    match lease.deadline {
        Some(Deadline::Known(length)) => format!("{took} of the {} allowed", round(length)),
        Some(Deadline::Usual(length)) if lease.risk == Risk::Unknown => {
            format!(
                "{took}; the logs do not show its deadline, which is {} by default",
                round(length)
            )
        }
        Some(Deadline::Usual(length)) => format!("{took} of its default {}", round(length)),
        Some(Deadline::Unknown) => format!("{took}; the logs do not show its deadline"),
        None => took,
    }
}

/// As a table shows it.
pub fn risk(lease: &Lease) -> &'static str {
    match lease.risk {
        Risk::None if lease.deadline.is_none() => "none, a heartbeat",
        Risk::None => "in time",
        Risk::Unknown => "risk unknown",
        Risk::Possible => "maybe at risk",
        Risk::Real => "at risk",
        Risk::Lost if lease.loss.is_some() => "lost",
        Risk::Lost => "probably lost",
    }
}
