//! The conclusions about the whole report.

use super::{ReportWording, listed};
use crate::diagnose::{Incident, Lease, Risk};
use crate::inventory::{Drift, Visibility};
use crate::model::{Cause, EventKind, LogKind, Reason, SLOW, program};
use crate::render::text::{counted, number};

impl ReportWording<'_> {
    /// Sentences on all of the report. The first is its headline.
    pub fn verdict(&self) -> Vec<String> {
        let figures =
            [self.worst_incident(), self.no_incident(), self.victims(), self.leader_election()];
        let sentences = [self.headline()].into_iter().chain(figures.into_iter().flatten());
        sentences.chain(self.doubts()).chain(self.filters()).collect()
    }

    /// The verdict, less what a reader has from the incidents and the filters themselves.
    pub fn overview(&self) -> Vec<String> {
        let report = self.report;
        let is_in_an_incident = |worst: &Lease| {
            let mut leases = report.incidents.iter().flat_map(|incident| &incident.leases);
            worst.risk >= Risk::Real && leases.any(|it| it.name == worst.name)
        };
        let is_news = !report.is_one_incident();
        let may_lack_failures = report.figures.without_status > 0;
        let sentences = [
            is_news.then(|| self.headline()),
            self.no_incident(),
            if is_news { self.victims() } else { self.failures().filter(|_| may_lack_failures) },
            self.leader_election()
                .filter(|_| !report.leases.first().is_some_and(is_in_an_incident)),
        ];
        sentences.into_iter().flatten().chain(self.doubts()).collect()
    }

    /// What may have put the evidence together wrongly.
    fn doubts(&self) -> impl Iterator<Item = String> {
        let all =
            [self.drifts(), self.unchecked_clocks(), self.etcd_clusters(), self.peer_clocks()];
        all.into_iter().flatten()
    }

    fn drifts(&self) -> Option<String> {
        let describe = |drift: &Drift| {
            let way = if drift.ahead.is_positive() { "ahead" } else { "behind" };
            let (member, calls) = (self.etcd_member_called(&drift.member), number(drift.pairs));
            let (is, when) =
                if drift.is_temporary { ("was", " for part of the time") } else { ("is", "") };
            format!(
                "{member} {is} {} {way}{when}, as {calls} of its calls show",
                drift.ahead.abs().rough()
            )
        };
        let drifts: Vec<String> = self.report.drifts.iter().map(describe).collect();
        (!drifts.is_empty()).then(|| {
            let drifts = drifts.join("; ");
            format!("The clocks differ, so etcd's times are moved to the apiserver's: {drifts}.")
        })
    }

    fn peer_clocks(&self) -> Option<String> {
        let line = self
            .report
            .events
            .iter()
            .find(|it| matches!(it.kind, EventKind::PeerClockOff { .. }))?;
        Some(format!(
            "{} says that another member's clock is off by over a second. Check NTP on the members' hosts.",
            self.etcd_member(line.writer)
        ))
    }

    fn etcd_clusters(&self) -> Option<String> {
        let clusters = self.report.etcd_clusters;
        (clusters > 1).then(|| format!("etcd's logs are from {clusters} clusters, and nothing shows which of them the apiservers use. A root cause may belong to the wrong one, so leave out the logs of any other."))
    }

    /// Evidence from two hosts is put together by its times alone.
    fn unchecked_clocks(&self) -> Option<String> {
        let report = self.report;
        let members =
            Vec::from_iter(report.unchecked_clocks.iter().map(|it| self.etcd_member_called(it)));
        let is_in_etcd = |incident: &Incident| incident.reason().is_some_and(Reason::is_in_etcd);
        let has_audit_log = report.sources.iter().any(|log| log.kind == LogKind::Audit);
        let are_all =
            members.len() >= report.sources.iter().filter(|log| log.kind == LogKind::Etcd).count();
        (!members.is_empty() && report.incidents.iter().any(is_in_etcd)).then(|| {
            format!(
                "These logs cannot show whether the clock of {} agrees with the apiserver's. If it is over 400 ms off, a root cause may belong to another time.{}",
if are_all { "etcd".into() } else { listed(&members) },
                if has_audit_log { "" } else { " The audit log would show that." }
            )
        })
    }

    pub fn filters(&self) -> Option<String> {
        let flags = self.report.filters.join(" ");
        (!flags.is_empty()).then(|| format!("This report covers only what matches {flags}."))
    }

    fn headline(&self) -> String {
        let figures = &self.report.figures;
        if figures.calls() == 0 {
            return self.without_requests();
        }
        let known = self.shares(&figures.split);
        let (work, main) = (self.slow_work(), figures.split.cause());
        let (above_all, share) = (self.worst_callee(main), figures.split.percent(main));
        let waiting = figures.calls_by_cause[main as usize];
        let waiting_requests = figures.requests_by_cause[main as usize];
        match (self.waited(main), &known[..]) {
            (Some(waited), [_]) if waiting == figures.calls() => {
                format!("{work} {waited}{above_all}, for {share}% of the time.")
            }
            (Some(waited), [_]) if waiting_requests > 0 => format!(
                "{} {waited}{above_all}. That was {share}% of the time of {work}.",
                counted(waiting_requests, "request")
            ),
            (_, []) if self.report.incidents.iter().any(|it| it.reason().is_some()) => {
                format!("The logs have {work}, but do not split their time into steps.")
            }
            (_, []) => format!("The logs have {work}, but do not show where the time went."),
            _ => {
                let unexplained = figures.split.percent(Cause::Unknown);
                let rest = (unexplained >= 30.0)
                    .then(|| format!(". No log says where another {unexplained}% went"));
                format!(
                    "The logs have {work}. Their time was spent in: {}{}.",
                    known.join(", "),
                    rest.unwrap_or_default()
                )
            }
        }
    }

    fn slow_work(&self) -> String {
        let figures = &self.report.figures;
        let noun =
            if figures.has_quick_failures { "slow or failed request" } else { "slow request" };
        let (requests, calls) =
            (counted(figures.requests, noun), counted(figures.background, "background call"));
        match (figures.requests, figures.background) {
            (_, 0) => requests,
            (0, _) => calls,
            _ => format!("{requests} and {calls}"),
        }
    }

    fn worst_callee(&self, cause: Cause) -> String {
        let worst = match cause {
            Cause::Webhook => self.report.figures.webhooks.first(),
            Cause::Conversion => self.report.figures.conversions.first(),
            _ => None,
        };
        let worst = worst.filter(|row| row.tally.total.is_positive());
        worst.map(|row| format!(", mostly on {}", self.name(row.name))).unwrap_or_default()
    }

    fn without_requests(&self) -> String {
        let report = self.report;
        let streams = counted(report.streams, "stream");
        let is_in_an_apiservers_log = |incident: &Incident| {
            let mut logs = report.sources.iter().filter(|log| log.kind == LogKind::Apiserver);
            logs.any(|log| log.range.contains(incident.interval))
        };
        match report.visibility {
            _ if !report.filters.is_empty() => "No slow request passes the filters.".into(),
            Visibility::Requests if !report.incidents.is_empty() => {
                "The trouble left no slow or failed request in the log of requests.".into()
            }
            Visibility::Requests => "No logged request was slow, or failed.".into(),
            _ if report.streams > 0 => {
                format!(
                    "The log has no slow request, only {streams}, and those are long by nature."
                )
            }
            Visibility::Blocks if !report.incidents.iter().all(is_in_an_apiservers_log) => {
                "The apiserver logged no slow request, but its log does not cover every incident."
                    .into()
            }
            Visibility::Blocks => "The apiserver logged no slow request.".into(),
            Visibility::Blind | Visibility::Unknown => {
                "These logs show no slow request, but they could not show every one.".into()
            }
        }
    }

    fn no_incident(&self) -> Option<String> {
        let report = self.report;
        (report.incidents.is_empty() && report.filters.is_empty() && report.figures.calls() > 0)
            .then(|| {
                "That makes no incident, since there was too little at any one time, or a server was starting.".into()
            })
    }

    pub fn worst_incident(&self) -> Option<String> {
        let worst = self.report.incidents.first()?;
        let (text, count) = (self.incident(worst), self.report.incidents.len() as u64);
        let which = match count {
            1 => "One incident".into(),
            _ => format!("The worst of {}", counted(count, "incident")),
        };
        let why = worst.reason().map(|_| format!(" Root cause: {}.", text.why)).unwrap_or_default();
        let (start, length) = (self.time(worst.interval.start), worst.interval.length().rough());
        Some(format!("{which} began at {start} and lasted {length}: {}.{why}", text.headline))
    }

    fn victims(&self) -> Option<String> {
        let (report, figures) = (self.report, &self.report.figures);
        let floods = report.incidents.iter().filter(|it| it.reason() == Some(Reason::HeavyClient));
        let culprits: Vec<_> = floods.filter_map(|incident| incident.culprit()).collect();
        let is_culprit = |client: &str| {
            culprits.iter().any(|&it| [client, program(client)].contains(&&report.names[it]))
        };
        let victims = figures.clients.iter().filter(|row| !is_culprit(&report.names[row.name]));
        let worst = victims.rev().max_by_key(|row| row.tally.harm());
        let hit = worst.filter(|row| row.tally.failed > 0 || row.tally.total >= SLOW).map(|row| {
            let (name, tally) = (self.name(row.name), row.tally);
            let (requests, time) = (counted(tally.count, "request"), tally.total.rough());
            match tally.failed {
                0 => format!("{name} was hit hardest: it waited {time} in {requests}."),
                failed => {
                    format!("{name} was hit hardest: {} of its requests failed.", number(failed))
                }
            }
        });
        let sentences: Vec<String> =
            self.failures().into_iter().chain(self.unfinished()).chain(hit).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn unfinished(&self) -> Option<String> {
        let count = self.report.figures.unfinished;
        (count > 0).then(|| {
            format!(
                "{} never finished, and the times include only as much of that wait as the audit log shows.",
                counted(count, "request")
            )
        })
    }

    fn failures(&self) -> Option<String> {
        let figures = &self.report.figures;
        let (failed, lacking) =
            (counted(figures.failed, "request"), number(figures.without_status));
        Some(match (figures.failed, figures.without_status) {
            (0, _) if figures.statuses.is_empty() || !self.report.filters.is_empty() => {
                return None;
            }
            _ if figures.statuses.is_empty() => {
                format!("{failed} logged an error; the audit log would show all failures.")
            }
            (0, 0) if figures.unfinished > 0 => return None,
            (0, 0) if self.report.blind_spots.is_empty() => "None failed.".into(),
            (0, 0) => "No failure was logged, but the logs do not show every request.".into(),
            (_, 0) => format!("{failed} failed."),
            (0, _) => {
                format!("No failure is known, but the audit log lacks {lacking} of the requests.")
            }
            _ => {
                format!("At least {failed} failed; the audit log lacks {lacking} of the requests.")
            }
        })
    }

    /// What the figures cover.
    pub fn scope(&self) -> String {
        let report = self.report;
        let time = report.range.map(|it| format!(" from {}", it.describe(report.clock)));
        let servers = Some(report.figures.servers.len() as u64).filter(|&count| count > 1);
        let servers = servers.map(|count| format!(", on {}", counted(count, "server")));
        let left_out = [
            (report.streams, "log, exec or watch stream", ""),
            (report.start_up_polls, "health poll", " of a starting server"),
        ];
        let left_out = left_out.into_iter().filter(|&(count, ..)| count > 0);
        let left_out =
            Vec::from_iter(left_out.map(|(count, noun, rest)| counted(count, noun) + rest));
        let rest = if left_out.is_empty() {
            String::new()
        } else {
            format!(" They leave out {}.", listed(&left_out))
        };
        format!(
            "These figures are of the slow and failed requests{}{}.{rest}",
            time.unwrap_or_default(),
            servers.unwrap_or_default()
        )
    }
}
