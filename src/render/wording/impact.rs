//! What an incident cost, in words. Failures come before seconds.

use super::{Wording, times};
use crate::diagnose::{Citation, Explanation, Incident, Lease, Ranked, Risk};
use crate::model::{Instant, Reason, SLOW};
use crate::render::text::{clip, counted, number};

const LEASES: usize = 3;
const ERRORS: usize = 2;
const ERROR_WIDTH: usize = 110;
const VICTIMS: usize = 3;

pub struct Effect<'a> {
    /// What is true of all of the incident has the time of its end.
    pub time: Instant,
    pub words: String,
    pub affected: Affected<'a>,
}

/// What more there is to an effect than its words.
pub enum Affected<'a> {
    /// This line shows a lease to be lost.
    LostLease(&'a Citation),
    /// Its words end with these, which are from a log.
    Quote(String),
    Clients(&'a [Ranked]),
    Namespaces(&'a [Ranked]),
    Nothing,
}

impl Wording<'_> {
    pub fn effects<'a>(&self, incident: &'a Incident) -> Vec<Effect<'a>> {
        let end = incident.interval.end;
        let plain = |time, words| Effect { time, words, affected: Affected::Nothing };
        let grave = incident.leases.iter().filter(|lease| lease.risk >= Risk::Real);
        let of_lease = |lease: &'a Lease| Effect {
            time: lease.loss.as_ref().map_or(lease.renewal.end, |line| line.time),
            words: self.lease_effect(lease),
            affected: lease.loss.as_ref().map_or(Affected::Nothing, Affected::LostLease),
        };
        let mut effects = Vec::from_iter(grave.clone().take(LEASES).map(of_lease));
        if let Some(more) = grave.count().checked_sub(LEASES).filter(|&more| more > 0) {
            let were = if more == 1 { "was" } else { "were" };
            effects.push(plain(
                end,
                format!("{} {were} lost or at risk", counted(more as u64, "more lease")),
            ));
        }
        effects.extend(share(incident).map(|words| plain(end, words)));
        effects.extend(self.changes(incident).into_iter().map(|(time, words)| plain(time, words)));
        let unquoted = incident.errors.iter().filter(|it| !incident.evidence.contains(&it.example));
        for error in unquoted.take(ERRORS) {
            let (server, line) =
                (self.server(error.writer), clip(&error.example.text, ERROR_WIDTH));
            let words = format!("{server} logged this {}: {line}", times(error.count));
            effects.push(Effect {
                time: error.interval.start,
                words,
                affected: Affected::Quote(line),
            });
        }
        let [clients, namespaces] =
            [&incident.clients, &incident.namespaces].map(|it| &it[..it.len().min(VICTIMS)]);
        for (who, rows, affected) in [
            ("Clients", clients, Affected::Clients(clients)),
            ("Namespaces", namespaces, Affected::Namespaces(namespaces)),
        ] {
            if !rows.is_empty() {
                let rows = Vec::from_iter(rows.iter().map(|row| self.victim(row))).join(", ");
                effects.push(Effect { time: end, words: format!("{who} hit: {rows}"), affected });
            }
        }
        effects
    }

    /// The elections and the restarts in it.
    fn changes(&self, incident: &Incident) -> Vec<(Instant, String)> {
        let (mut changes, explanation) = (Vec::new(), incident.explanation.as_ref().ok());
        let is_the_reason = matches!(explanation, Some(Explanation::Election { .. }));
        if let Some((leader, time)) = incident.new_leader.filter(|_| !is_the_reason) {
            changes
                .push((time, format!("etcd held an election, which {} won", self.member(leader))));
        }
        for (&server, &time) in &incident.restarted {
            let name = self.server(server);
            let what = match explanation {
                Some(Explanation::Restart { server: its, .. }) if *its == server => {
                    format!("How many requests failed while {name} was down")
                }
                _ => format!("{name} restarted. How many requests failed while it was down"),
            };
            changes.push((time, format!("{what} is unknown, since no log has those")));
        }
        changes
    }

    /// `kubelet (9 failed, waited 107.4 s)`
    fn victim(&self, &Ranked { name, tally }: &Ranked) -> String {
        let failed = (tally.failed > 0).then(|| format!("{} failed", number(tally.failed)));
        let has_waited = tally.longest >= SLOW || failed.is_none();
        let waited = has_waited.then(|| format!("waited {}", tally.total.rough()));
        format!(
            "{} ({})",
            self.name(name),
            Vec::from_iter(failed.into_iter().chain(waited)).join(", ")
        )
    }
}

/// `14 of 1,203 requests failed, and 51 were slow`
fn share(incident: &Incident) -> Option<String> {
    if incident.reason() == Some(Reason::Credentials) {
        let requests = counted(incident.rejections(), "request");
        return Some(format!(
            "{requests} got a 401. The other figures do not count those as failed"
        ));
    }
    let all = counted(incident.all_requests?, "request");
    let were = if incident.slow == 1 { "was" } else { "were" };
    let [failed, slow] = [incident.failed, incident.slow].map(number);
    match (incident.failed, incident.slow) {
        (0, 0) => None,
        (0, _) => Some(format!("{slow} of {all} {were} slow")),
        (_, 0) => Some(format!("{failed} of {all} failed")),
        _ => Some(format!("{failed} of {all} failed, and {slow} {were} slow")),
    }
}
