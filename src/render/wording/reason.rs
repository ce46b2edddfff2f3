//! A reason in words. What is inferred is worded as likely, and what a line states as fact.

use super::{NAME_WIDTH, Wording, listed};
use crate::diagnose::{Explanation, Member, Name, UsageChange};
use crate::model::{Cause, Duration};
use crate::render::text::{clip, counted, number};

impl Wording<'_> {
    pub(super) fn why(&self, explanation: &Explanation) -> String {
        let words = self.finding(explanation);
        if explanation.is_inferred() { format!("Likely {words}") } else { words }
    }

    fn finding(&self, explanation: &Explanation) -> String {
        use Explanation::*;
        let subject =
            self.subject(explanation).map(|it| clip(&it, 2 * NAME_WIDTH)).unwrap_or_default();
        match explanation {
            OverQuota => "etcd's database is over its quota, so it refuses writes".into(),
            NoQuorum { lost, leaderless } => {
                let time = leaderless.map(|it| format!(" for {}", it.rough())).unwrap_or_default();
                let gone = if lost.is_empty() {
                    String::new()
                } else {
                    format!(", with {subject} out of reach")
                };
                let lead = if explanation.is_inferred() {
                    "a loss of quorum: etcd had"
                } else {
                    "etcd lost its quorum, and had"
                };
                format!("{lead} no leader{time}{gone}")
            }
            Defragmented { members, longest } if members.len() == 1 => {
                format!("{subject} was defragmented, which blocked it for {}", longest.rough())
            }
            Defragmented { longest, .. } => {
                format!(
                    "{subject} were defragmented, which blocked each for up to {}",
                    longest.rough()
                )
            }
            SlowSync { members, longest, count: 1 } => {
                format!("{}: a WAL sync took {}", self.disks(members), longest.rough())
            }
            SlowSync { members, longest, count } => {
                let syncs = counted(*count, "WAL sync");
                format!("{}: {syncs} took up to {} each", self.disks(members), longest.rough())
            }
            LateThoughRunning { longest, .. } => format!(
                "{subject}'s disk: the leader kept running, but its heartbeats were up to {} late",
                longest.rough()
            ),
            SlowApplies { members } => {
                format!("{}: etcd kept running, but was slow to apply writes", self.disks(members))
            }
            MemberPaused { pause, .. } => {
                format!("{subject} had no CPU: it did nothing for {} at a time", pause.rough())
            }
            Election { old: Some(old), new: Some(new) } if old != new => {
                format!("etcd's leader changed from {subject} to {}", self.member(*new))
            }
            Election { old: Some(_), .. } => {
                format!("etcd lost its leader, {subject}, and held an election")
            }
            Election { .. } => "etcd's errors say that its leader changed".into(),
            CutOff { member, leaderless } => format!(
                "the network between etcd's members: {} had no leader for {}, while the others kept theirs",
                self.etcd_member(*member),
                leaderless.rough()
            ),
            SlowRaft { members, longest } => format!(
                "the network between etcd's members: calls on {} waited up to {} for raft, and no member stalled",
                self.members(members),
                longest.rough()
            ),
            Unreachable { addresses } if addresses.is_empty() => {
                "The datastore could not be connected to".into()
            }
            Unreachable { .. } => format!("The datastore at {subject} could not be connected to"),
            UnseenByEtcd { .. } => format!(
                "the path from {} to etcd: every member's log covers this time, and has no such delay",
                or_the_apiserver(&subject)
            ),
            ApiserverPaused { pause, .. } => format!(
                "{} had no CPU: its requests began and ended in bursts, {} apart",
                or_the_apiserver(&subject),
                pause.rough()
            ),
            Restart { was_stopped: true, down, .. } => {
                format!("{subject} was stopped and restarted, which took {}", down.rough())
            }
            Restart { .. } => format!(
                "{subject} restarted with no shutdown in its log, as after a crash or a kill"
            ),
            Flood(change) => self.flood(change),
            SlowLists { resource, count, bytes, .. } => {
                let lists = counted(*count, "slow list");
                let of = resource.map(|it| format!(" of {}", self.name(it))).unwrap_or_default();
                let size = bytes
                    .map(|it| format!(", of up to {} each", megabytes(it)))
                    .unwrap_or_default();
                format!("load from {subject}: most of the time went to its {lists}{of}{size}")
            }
            LargeReads { count, bytes } => format!(
                "load from some client's lists: etcd served {} of up to {} each",
                counted(*count, "read"),
                megabytes(*bytes)
            ),
            Callee { cause, longest, failures, .. } => {
                callee(*cause, &subject, *longest, *failures)
            }
            SlowSql { longest } => {
                format!("kine's database: an SQL statement took {}", longest.rough())
            }
        }
    }

    pub(super) fn subject(&self, explanation: &Explanation) -> Option<String> {
        use Explanation::*;
        let subject = match explanation {
            NoQuorum { lost, .. } => self.listed_members(lost),
            Defragmented { members, .. } | SlowSync { members, .. } | SlowApplies { members } => {
                self.members(members)
            }
            LateThoughRunning { leader: member, .. } | MemberPaused { member, .. } => {
                self.etcd_member(*member).into()
            }
            UnseenByEtcd { servers } => {
                listed(&servers.iter().map(|&it| self.server(it)).collect::<Vec<_>>())
            }
            Restart { server, .. } => self.server(*server).into(),
            ApiserverPaused { server, .. } => self.server((*server)?).into(),
            Election { old, .. } => self.member((*old)?),
            Unreachable { addresses } => listed(addresses),
            Flood(change) => self.report.names[change.client.or(change.user)?].into(),
            SlowLists { client, .. } => self.report.names[*client].into(),
            Callee { name, .. } => name.clone()?,
            OverQuota | CutOff { .. } | SlowRaft { .. } | LargeReads { .. } | SlowSql { .. } => {
                return None;
            }
        };
        Some(subject).filter(|subject| !subject.is_empty())
    }

    pub(super) fn member(&self, member: Member) -> String {
        match member {
            Member::Named(name) => self.etcd_member(name).into(),
            Member::Id(id) => format!("member {id:x}"),
        }
    }

    fn members(&self, names: &[Name]) -> String {
        let mut names: Vec<&str> = names.iter().map(|&name| self.etcd_member(name)).collect();
        names.sort_unstable();
        listed(&names)
    }

    fn disks(&self, members: &[Name]) -> String {
        match members {
            &[member] => format!("{}'s disk", self.etcd_member(member)),
            _ => format!("the disks of {}", self.members(members)),
        }
    }

    fn flood(&self, change: &UsageChange) -> String {
        let client = change.client.map_or("a client with no name".into(), |it| self.name(it));
        let user = change.user.map(|it| format!(" ({})", self.name(it))).unwrap_or_default();
        let (during, before) = (change.during, change.before.unwrap_or_default());
        let made = match during.lists {
            0 => counted(during.requests, "request"),
            lists if lists == during.requests => counted(lists, "list"),
            lists => {
                format!("{} ({})", counted(during.requests, "request"), counted(lists, "list"))
            }
        };
        let before = if before.requests == 0 { "none".into() } else { number(before.requests) };
        format!("load from {client}{user}: {made}, against {before} in as long a time before")
    }
}

fn callee(cause: Cause, name: &str, longest: Option<Duration>, failures: u64) -> String {
    let who = match (cause, name) {
        (Cause::Webhook, "") => "An admission webhook".into(),
        (Cause::Webhook, _) => format!("The admission webhook {name}"),
        (Cause::Conversion, "") => "A conversion webhook".into(),
        (Cause::Conversion, _) => format!("The conversion webhook of {name}"),
        (Cause::Kms, _) => "The KMS plugin".into(),
        (Cause::Proxy, _) => "Dialling through the egress proxy".into(),
        _ => "Authentication or authorization".to_owned(),
    };
    let took = longest.map(|longest| format!("took up to {}", longest.rough()));
    let failed = (failures > 0).then(|| format!("failed {}", super::times(failures)));
    let did: Vec<String> = took.into_iter().chain(failed).collect();
    format!("{who} {}", if did.is_empty() { "was slow".into() } else { did.join(", and ") })
}

fn or_the_apiserver(name: &str) -> &str {
    if name.is_empty() { "the apiserver" } else { name }
}

fn megabytes(bytes: u64) -> String {
    format!("{} MB", number(bytes.div_ceil(1_000_000)))
}
