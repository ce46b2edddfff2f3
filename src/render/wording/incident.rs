//! An incident in words.

use super::root_cause::root_cause;
use super::{Wording, advice, listed, main_causes};
use crate::diagnose::{Explanation, Incident, Lack, TroubleTrack};
#[cfg(feature = "cli")]
use crate::model::IncidentMention;
use crate::model::{Cause, LogKind, Reason};
use crate::render::text::{counted, number};

const CAUSES: usize = 2;

/// An incident in words. They may hold text from a log, which is not escaped for any use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IncidentText {
    /// `10:25:58  for 2.7 s`
    pub when: String,
    /// `18 requests on all 3 servers waited on etcd`
    pub headline: String,
    /// The root cause, or that the logs show none.
    pub why: String,
    /// The member, server, client or webhook that the reason is about.
    pub subject: Option<String>,
    /// What was lost, and who suffered.
    pub effects: Vec<String>,
    /// What to do or, with no reason, which log to get.
    pub next: String,
}

impl Wording<'_> {
    pub fn incident(&self, incident: &Incident) -> IncidentText {
        let (start, length) = (self.time(incident.interval.start), incident.interval.length());
        let why = match &incident.explanation {
            Ok(explanation) => {
                self.why(explanation, incident.detail)
                    + &self.unseen_cause(incident).unwrap_or_default()
            }
            Err(lack) => self.why_not(*lack, incident),
        };
        IncidentText {
            when: if length.is_positive() {
                format!("{start}  for {}", length.rough())
            } else {
                start
            },
            headline: self.what(incident, &self.place(incident)),
            why,
            subject: incident.explanation.as_ref().ok().and_then(|it| self.subject(it)),
            effects: self.effects(incident).into_iter().map(|effect| effect.words).collect(),
            next: self.advice(incident),
        }
    }

    fn why_not(&self, lack: Lack, incident: &Incident) -> String {
        let shares = self.shares(&incident.split);
        let is_mixed = incident.cause == Cause::Unknown && shares.len() > 1;
        let mix = is_mixed.then(|| format!(". The time was spent in: {}", shares.join(", ")));
        format!("{}{}", advice::why_not(lack), mix.unwrap_or_default())
    }

    /// For a request that was in it.
    #[cfg(feature = "cli")]
    pub fn mention(&self, incident: &Incident) -> IncidentMention {
        let explanation = incident.explanation.as_ref().ok();
        let why = explanation.map(|it| self.why(it, incident.detail));
        let root_cause = incident.reason().map(|it| it.as_str().into()).zip(why.as_deref());
        let (what, subject) =
            (self.what(incident, ""), explanation.and_then(|it| self.subject(it)));
        IncidentMention::new(incident.interval, self.backdrop.clock, &what, root_cause, subject)
    }

    /// In a few words, for a row of a table: its root cause, or else what happened.
    pub fn incident_label(&self, incident: &Incident) -> String {
        match &incident.explanation {
            Ok(it) => root_cause(it.reason(), self.subject(it).as_deref(), it.is_inferred()),
            Err(_) => format!("not known; {}", self.what(incident, &self.place(incident))),
        }
    }

    fn what(&self, incident: &Incident, place: &str) -> String {
        let who = match (incident.requests, incident.background) {
            (0, 0) => return self.without_calls(incident),
            (0, calls) => counted(calls, "background call"),
            (requests, _) => counted(requests, "request"),
        };
        let (who, failed) = (who + place, incident.failed);
        let all: u64 = incident.calls_by_cause.iter().sum();
        let were = if all == 1 { "was" } else { "were" };
        let have_all_failed = failed > 0 && failed == incident.requests;
        let were_most_quick = incident.slow * 2 < incident.requests;
        let outcome = |count, what| {
            if count > 0 { format!("; {} {what}", number(count)) } else { String::new() }
        };
        let failures = outcome(failed, "failed") + &outcome(incident.unfinished, "never finished");
        let how = if incident.slow < incident.requests && failed > 0 { " or failed" } else { "" };
        match &self.waits(incident)[..] {
            _ if incident.unfinished == all && incident.requests > 0 => {
                format!("{who} {were} received, and never finished")
            }
            _ if have_all_failed && were_most_quick => format!("{who} failed"),
            _ if failed > 0 && were_most_quick => format!("{who} {were} slow or failed{failures}"),
            [(count, waited)] if *count == all && have_all_failed => {
                format!("{who} {waited} and failed")
            }
            [(count, waited)] if *count == all => format!("{who} {waited}{failures}"),
            [] if have_all_failed => format!("{who} {were} slow and failed"),
            [] => format!("{who} {were} slow{how}{failures}"),
            waits => {
                let waits: Vec<_> = waits
                    .iter()
                    .map(|(count, waited)| format!("{} {waited}", number(*count)))
                    .collect();
                format!("{who} {were} slow{how}: {}{failures}", listed(&waits))
            }
        }
    }

    /// How many of its requests waited where, for the causes that took the most time.
    fn waits(&self, incident: &Incident) -> Vec<(u64, &'static str)> {
        let wait = |cause: Cause| {
            let count = incident.calls_by_cause[cause as usize];
            self.waited(cause).filter(|_| count > 0).map(|waited| (count, waited))
        };
        main_causes(&incident.split).into_iter().filter_map(wait).take(CAUSES).collect()
    }

    /// Nothing where there is one server, or the logs do not say whose requests they are.
    fn place(&self, incident: &Incident) -> String {
        let apiservers = || self.backdrop.logs.iter().filter(|log| log.kind == LogKind::Apiserver);
        let mut watching: Vec<&str> = apiservers()
            .filter(|log| log.range.overlaps(incident.interval))
            .map(|log| &*log.name)
            .collect();
        watching.dedup();
        let names: Vec<&str> = incident.servers.iter().map(|&it| self.server(it)).collect();
        match names.len() {
            0 => String::new(),
            1 if apiservers().count() <= 1 => String::new(),
            2 if watching.len() == 2 => " on both servers".into(),
            count if count > 1 && count == watching.len() => format!(" on all {count} servers"),
            _ if incident.is_partly_unplaced => String::new(),
            1 if watching.len() > 1 => format!(" on {} alone", names[0]),
            1 | 2 => format!(" on {}", listed(&names)),
            count => format!(" on {count} servers"),
        }
    }

    fn without_calls(&self, incident: &Incident) -> String {
        match &incident.explanation {
            Ok(Explanation::Stated { reason, .. }) => match reason {
                Reason::Credentials => "clients were turned away",
                Reason::AggregatedApi => "an aggregated API was unavailable",
                Reason::EncryptionKey => "a stored object could not be read",
                Reason::OutOfMemory => "a process was killed",
                Reason::EtcdTls => "etcd could not be reached",
                _ => "a member of etcd was down",
            }
            .into(),
            Ok(Explanation::MemberDown { .. }) => "a member of etcd was out of reach".into(),
            Ok(Explanation::HostPaused { .. }) => "nothing was served".into(),
            Err(_) if incident.track == TroubleTrack::Credentials => {
                format!("{} refused with 401", counted(incident.lines, "request"))
            }
            Err(_) if incident.track == TroubleTrack::Errors => "an error flooded the log".into(),
            Err(_) if incident.track == TroubleTrack::Recurring && incident.servers.is_empty() => {
                "etcd's leader sent its heartbeats late again and again".into()
            }
            Err(_) if incident.track == TroubleTrack::Recurring => {
                "requests timed out again and again".into()
            }
            Err(Lack::ARuleForThisError) => "the apiserver logged a fatal error".into(),
            Ok(Explanation::OverQuota { .. }) => "etcd refused writes".into(),
            Ok(Explanation::NoQuorum { .. }) => "etcd had no leader".into(),
            Ok(Explanation::Election { .. }) => "etcd changed its leader".into(),
            Ok(Explanation::CutOff { .. }) => "a member of etcd had no leader".into(),
            Ok(Explanation::Unreachable { .. }) => "the datastore could not be reached".into(),
            Ok(Explanation::Restart { server, .. }) => format!("{} was down", self.server(*server)),
            Ok(Explanation::SlowSql { .. }) => "the datastore logged delays".into(),
            _ if incident.servers.is_empty()
                || incident.reason().is_some_and(Reason::is_in_etcd) =>
            {
                "etcd logged delays".into()
            }
            _ => format!("errors were logged{}", self.place(incident)),
        }
    }
}
