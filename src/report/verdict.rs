//! The report's conclusions, in plain words.

use super::Report;
use crate::parse::gotime::SECOND;
use crate::trace::Cause;
use crate::view::text::{clip, counted, number, rough_duration};

/// client-go's default: a leader that cannot renew for this long steps down.
const RENEW_DEADLINE: i64 = 10 * SECOND;
const NAME_WIDTH: usize = 60;

impl Report {
    /// The headline comes first.
    pub(super) fn verdict(&self) -> Vec<String> {
        if self.requests == 0 {
            return vec![format!(
                "Nothing was slow: the log holds only {}, and those are long by nature.",
                counted(self.streams, "stream")
            )];
        }
        [Some(self.headline()), Some(self.incidents()), self.victims(), self.leader_election()]
            .into_iter()
            .flatten()
            .collect()
    }

    fn headline(&self) -> String {
        let of_the_time = format!("of the time in {}", counted(self.requests, "slow request"));
        let mut known = self
            .causes()
            .into_iter()
            .filter(|&cause| cause != Cause::Unknown && self.share(cause) >= 10.0);
        let Some(first) = known.next() else {
            return format!("The log does not say what took most {of_the_time}.");
        };
        let others: String =
            known.map(|other| format!(", {} {}%", noun(other), self.share(other))).collect();
        let culprit = match first {
            _ if self.split.cause() != first => format!("No single cause: {} took", noun(first)),
            Cause::Etcd => "etcd was slow: it took".into(),
            Cause::Webhook => format!("Admission webhooks were slow{}: they took", self.worst_webhook()),
            Cause::Response => "Responses were slow, from large answers or slow clients: they took".into(),
            Cause::Cache => "The watch cache was slow: it took".into(),
            _ => "Lists were slow in etcd or in their responses, which this log cannot tell apart: they took".into(),
        };
        format!("{culprit} {}% {of_the_time}{others}.", self.share(first))
    }

    fn worst_webhook(&self) -> String {
        let name =
            self.webhooks.first().map(|&(webhook, _)| clip(self.words.text(webhook), NAME_WIDTH));
        name.map(|name| format!(", {name} above all")).unwrap_or_default()
    }

    fn incidents(&self) -> String {
        let Some(worst) = self.episodes.first() else {
            return "No stall: no two requests were held up and released together.".into();
        };
        format!(
            "{} of them were caught in {}, in {}. The worst began at {}, lasted {} and held up {}.",
            number(self.stalls.iter().map(|stall| stall.traces).sum()),
            counted(self.stalls.len() as u64, "stall"),
            counted(self.episodes.len() as u64, "episode"),
            self.moment(worst.start),
            rough_duration(worst.end - worst.start),
            counted(worst.traces, "request"),
        )
    }

    fn victims(&self) -> Option<String> {
        let &(client, tally) = self.clients.first()?;
        let failures = match (self.failed, self.statuses.is_empty()) {
            (0, true) => String::new(),
            (0, false) => " None failed.".into(),
            (failed, true) => format!(
                " {} logged an error; the audit log would show all failures.",
                counted(failed, "request")
            ),
            (failed, false) => format!(" {} failed.", counted(failed, "request")),
        };
        let name = clip(self.words.text(client), NAME_WIDTH);
        Some(format!("Hit hardest: {name}, with {}.{failures}", counted(tally.count, "request")))
    }

    fn leader_election(&self) -> Option<String> {
        let is_heartbeat = |lease: &str| {
            ["kube-node-lease/", "kube-system/apiserver-", "kube-system/kube-apiserver-"]
                .iter()
                .any(|start| lease.starts_with(start))
        };
        let renewal =
            self.renewals.iter().find(|renewal| !is_heartbeat(self.words.text(renewal.lease)))?;
        let judgement = match renewal.duration {
            // A client that gives up at the deadline leaves a block just short of it.
            duration if duration >= RENEW_DEADLINE * 95 / 100 => "Leadership was probably lost",
            duration if duration >= RENEW_DEADLINE / 2 || renewal.has_failed => {
                "Leader election was at risk"
            }
            _ => "Leader election had time to spare",
        };
        Some(format!(
            "{judgement}: the slowest renewal, of {}, {} {} of the usual 10 s.",
            clip(self.words.text(renewal.lease), NAME_WIDTH),
            if renewal.has_failed { "failed after" } else { "took" },
            rough_duration(renewal.duration),
        ))
    }

    /// What the figures cover.
    pub(super) fn scope(&self) -> String {
        let mut scope =
            format!("{}, {}", counted(self.traces, "trace"), self.clock.range(self.range));
        if self.servers.len() > 1 {
            scope += &format!(", from {}", counted(self.servers.len() as u64, "server"));
        }
        if self.parts > 0 {
            scope += &format!("; {} counted with their requests", counted(self.parts, "part"));
        }
        if self.streams > 0 {
            scope += &format!("; {} left out (log, exec, watch)", counted(self.streams, "stream"));
        }
        scope + "."
    }
}

pub(super) fn noun(cause: Cause) -> &'static str {
    match cause {
        Cause::Webhook => "webhooks",
        Cause::Response => "responses",
        Cause::EtcdOrResponse => "etcd or responses",
        Cause::Unknown => "unexplained",
        Cause::Etcd | Cause::Cache => cause.as_str(),
    }
}
