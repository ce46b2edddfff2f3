//! A reason in words. What is inferred is worded as likely, and what a line states as fact.

use super::{NAME_WIDTH, Wording, listed};
use crate::diagnose::{Explanation, Member, Name, UsageChange};
use crate::model::{Cause, Duration, ErrorDetail, Reason};
use crate::render::text::{clip, counted, number};

impl Wording<'_> {
    pub(super) fn why(&self, explanation: &Explanation, detail: Option<ErrorDetail>) -> String {
        let detail = detail.map(|it| format!(" ({})", it.words())).unwrap_or_default();
        let words = self.finding(explanation) + &detail;
        if explanation.is_inferred() { format!("Likely {words}") } else { words }
    }

    fn finding(&self, explanation: &Explanation) -> String {
        use Explanation::*;
        let subject =
            self.subject(explanation).map(|it| clip(&it, 2 * NAME_WIDTH)).unwrap_or_default();
        match explanation {
            Stated { reason, members, lines, .. } => stated(*reason, &subject, !members.is_empty(), *lines),
            OverQuota { filler } => {
                let filler = filler.map(|it| format!(". {subject} likely filled it: it created {} just before", counted(it.during.creates, "object")));
                format!("etcd's database is over its quota, so it refuses writes{}", filler.unwrap_or_default())
            }
            MemberDown { .. } => format!("The other members of etcd cannot reach {subject}. They still have a leader, but may not survive the loss of another member"),
            Compacting { longest, .. } => format!("a compaction: calls stalled only while {subject} ran one, which took {}", longest.rough()),
            HostPaused { pause } => format!("the whole host stood still for {}: the apiserver took no request, etcd's leader sent no heartbeat, and no other member noticed", pause.rough()),
            StoodStill { pause, .. } => format!("{} stood still for about {}, and perhaps its whole host: no request began or ended", or_the_apiserver(&subject), pause.rough()),
            Throttled { .. } => format!("{} was throttled by its CPU limit: its requests ended in bursts, 100 ms apart", or_the_apiserver(&subject)),
            ListsAtAKill { count, .. } => format!("load from {subject}: {} of its lists were running when the apiserver was killed, as it is when it runs out of memory", number(*count)),
            GroupFailing { .. } => format!("the server behind the aggregated API {subject}: only the requests for that group hung or failed"),
            Queued { users, .. } => {
                let level = if subject.is_empty() { "a priority level".into() } else { format!("the priority level {subject}") };
                format!("{level} is too small: the requests of {} were queued or turned away, though none of them sent more than before", counted(*users, "user"))
            }
            SlowAudit { longest, count } => format!("The audit webhook is slow, and each request waits for it: {} took up to {}", counted(*count, "call"), longest.rough()),
            SlowSignIn { users } => format!("an authentication or authorization webhook: only {} from outside the cluster had to wait, and that was not in the queue or for etcd", counted(*users, "user")),
            Election { is_planned: true, .. } => "etcd's leader handed over on purpose, and some requests failed as it did".into(),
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
            Election { old: Some(old), new: Some(new), .. } if old != new => {
                format!("etcd's leader changed from {subject} to {}", self.member(*new))
            }
            Election { old: Some(_), .. } => {
                format!("etcd lost its leader, {subject}, and held an election")
            }
            Election { .. } => "etcd's errors say that its leader changed".into(),
            CutOff { member: None } => "the network between etcd's members: one had no leader, while writes went on succeeding through the others".into(),
            CutOff { member: Some((member, leaderless)) } => format!(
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
                "The apiserver could not connect to its datastore".into()
            }
            Unreachable { .. } => format!("The apiserver could not connect to its datastore at {subject}"),
            UnseenByEtcd { .. } => format!(
                "the network path from {} to etcd: requests waited for etcd, but no member logged any delay",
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
            Stated { subjects, .. } if !subjects.is_empty() => listed(subjects),
            NoQuorum { lost, .. } => self.listed_members(lost),
            MemberDown { member } => self.member(*member),
            CutOff { member } => self.etcd_member((*member)?.0).into(),
            OverQuota { filler } => {
                self.backdrop.names[(*filler)?.client.or((*filler)?.user)?].into()
            }
            Queued { level, .. } => self.backdrop.names[(*level)?].into(),
            Stated { members, .. }
            | Compacting { members, .. }
            | Defragmented { members, .. }
            | SlowSync { members, .. }
            | SlowApplies { members } => self.members(members),
            LateThoughRunning { leader: member, .. } | MemberPaused { member, .. } => {
                self.etcd_member(*member).into()
            }
            UnseenByEtcd { servers } => {
                listed(&servers.iter().map(|&it| self.server(it)).collect::<Vec<_>>())
            }
            Restart { server, .. } => self.server(*server).into(),
            ApiserverPaused { server, .. } | StoodStill { server, .. } | Throttled { server } => {
                self.server((*server)?).into()
            }
            Election { old, .. } => self.member((*old)?),
            Unreachable { addresses } => listed(addresses),
            Flood(change) => self.backdrop.names[change.client.or(change.user)?].into(),
            SlowLists { client: name, .. }
            | ListsAtAKill { client: name, .. }
            | GroupFailing { group: name } => self.backdrop.names[*name].into(),
            Callee { name, .. } => name.clone()?,
            HostPaused { .. }
            | SlowAudit { .. }
            | SlowSignIn { .. }
            | SlowRaft { .. }
            | LargeReads { .. }
            | SlowSql { .. } => {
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
        let [length, earlier] = change.lengths.map(Duration::rough);
        let before = match before.requests {
            0 => format!("It sent none in the {earlier} before"),
            usual => format!("At its earlier rate it would have sent {}", number(usual)),
        };
        format!("load from {client}{user}, which sent {made} in {length}. {before}")
    }
}

fn stated(reason: Reason, subject: &str, is_by_etcd: bool, lines: u64) -> String {
    let times = super::times(lines);
    match reason {
        Reason::EtcdTls if subject.is_empty() => {
            "The TLS handshake with etcd fails on a certificate".into()
        }
        Reason::EtcdTls if is_by_etcd && !subject.contains(':') => {
            format!("TLS handshakes with {subject} fail on a certificate")
        }
        Reason::EtcdTls => {
            format!("The TLS handshake with etcd at {subject} fails on a certificate")
        }
        Reason::EtcdDiskFull => format!("The disk is full on {subject}"),
        Reason::EtcdCrash => format!("{subject} logged a fatal error, and exited"),
        Reason::EtcdStopped => {
            format!("{subject} was told to stop, and the apiserver could not work without it")
        }
        Reason::OutOfMemory => format!("The kernel killed {subject} for lack of memory"),
        Reason::Credentials if subject.is_empty() => {
            format!("The apiserver rejected a client's certificate or token {times}")
        }
        Reason::Credentials => {
            format!("The apiserver rejected the certificate or token of {subject} {times}")
        }
        Reason::EncryptionKey if subject.is_empty() => {
            "No configured key decrypts a stored object".into()
        }
        Reason::EncryptionKey => {
            format!("No configured key decrypts {subject}, so every list of that resource fails")
        }
        _ => format!("The server behind the APIService {subject} does not answer"),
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
