//! What to do next. The steps are those of etcd's and Kubernetes' own documentation.

use super::{Wording, listed};
use crate::diagnose::{Explanation, Incident, Lack, Member, UsageChange};
use crate::inventory::Platform;
use crate::model::{LogKind, MINUTE, Reason, SECOND, program};

/// `--vmodule=trace=2` would log less, but an apiserver that logs JSON refuses to start with it.
pub const START_WITH_BLOCKS: &str = "start the apiserver with -v=2";
pub const RAISE_VERBOSITY: &str = "printf 2 | kubectl replace --raw /debug/flags/v -f -";
pub const ABOUT_RAISING_VERBOSITY: &str = "The same with 0 sets it back. It gets a 404 under --profiling=false, as on Talos, k0s and k3s.";

impl Wording<'_> {
    pub(super) fn advice(&self, incident: &Incident) -> String {
        let explanation = match &incident.explanation {
            Ok(explanation) => explanation,
            Err(lack) => return self.for_lack(*lack, incident),
        };
        let reason = explanation.reason();
        match (reason, incident.etcd_lack) {
            (Reason::EtcdQuota, _) if self.is_hosted() => format!(
                "Find the resource with the most objects (apiserver_resource_objects, or before 1.34 apiserver_storage_objects), and delete what is not needed. The provider must then defragment etcd. {ASK_THE_PROVIDER}"
            ),
            _ if self.is_hosted() && reason.is_in_the_providers_hands() => {
                format!("The provider runs that part of the control plane. {ASK_THE_PROVIDER}")
            }
            (Reason::EtcdElection | Reason::EtcdQuorum, Some(lack)) if is_a_symptom(incident) => {
                format!(
                    "A slow disk or network can bring that on. {}",
                    self.for_lack(lack, incident)
                )
            }
            (Reason::HeavyClient, _) if incident.culprit().is_none() => {
                let has_audit_log = self.backdrop.logs.iter().any(|log| log.kind == LogKind::Audit);
                let lack = if has_audit_log { Lack::AuditLogOfThatTime } else { Lack::AuditLog };
                let get_it = incident.load.is_empty().then(|| self.for_lack(lack, incident) + " ");
                get_it.unwrap_or_default() + "Large lists should be paged, or replaced by a watch."
            }
            (Reason::HeavyClient, _) => {
                let load = self.culprits_load(incident);
                let how = match load {
                    Some(load) if load.during.lists == 0 => {
                        "Find out why it asks so often, and lower its limit of requests a second."
                    }
                    _ => for_reason(explanation),
                };
                format!("{} {how}", stop_the_client(load))
            }
            _ => for_reason(explanation).into(),
        }
    }

    pub fn is_hosted(&self) -> bool {
        self.backdrop.platform == Platform::Hosted
    }

    /// Says that an election is a symptom, where the log that would show of what is missing.
    pub(super) fn unseen_cause(&self, incident: &Incident) -> Option<String> {
        let missing = match (&incident.explanation, &incident.members_without_logs[..]) {
            (_, []) => return None,
            (Ok(Explanation::Election { old: Some(old), .. }), all) if all.contains(old) => {
                std::slice::from_ref(old)
            }
            (Ok(Explanation::Election { .. } | Explanation::NoQuorum { .. }), all) => all,
            _ => return None,
        };
        let whose = if missing.len() == 1 { "whose log is" } else { "whose logs are" };
        Some(format!(
            ". That is a symptom, and its cause may be on another node: that of {}, {whose} missing",
            self.listed_members(missing)
        ))
    }

    pub(super) fn listed_members(&self, members: &[Member]) -> String {
        listed(&members.iter().map(|&member| self.member(member)).collect::<Vec<_>>())
    }

    fn culprits_load<'a>(&self, incident: &'a Incident) -> Option<&'a UsageChange> {
        let name = |client| self.backdrop.names.get(client).map(program);
        incident.load.iter().find(|it| name(it.client) == name(incident.culprit()))
    }

    fn for_lack(&self, lack: Lack, incident: &Incident) -> String {
        let (platform, since) =
            (self.backdrop.platform, (incident.interval.start - MINUTE).floor(SECOND));
        let how = how_to_get_etcds_log(platform);
        match (lack, platform) {
            (Lack::ARuleForThisError, _) => "Read the lines around the one that is quoted, and look its words up in the documentation and the issues of that program.".into(),
            (Lack::AuditLog, Platform::Hosted) => {
                "Turn on the provider's audit log, and add it to the inputs. It shows who made the load.".into()
            }
            (Lack::AuditLog, Platform::OpenShift) => {
                "Add the audit log, which shows who made the load: oc adm must-gather -- /usr/bin/gather_audit_logs".into()
            }
            (Lack::AuditLog, _) => {
                "Add the audit log, which shows who made the load: the file that the apiserver's --audit-log-path names.".into()
            }
            (Lack::AuditLogOfThatTime, _) => {
                format!("Add the part of the audit log from {since} on, which shows who made the load.")
            }
            (Lack::EtcdLog, Platform::Hosted) => {
                format!("A hosted control plane does not give out etcd's log. {ASK_THE_PROVIDER}")
            }
            (_, Platform::Hosted) => ASK_THE_PROVIDER.into(),
            (Lack::EtcdLog, _) => format!("Add each etcd member's log to the inputs. {how}"),
            (Lack::EtcdLogOfThatTime, _) => {
                format!("Add each etcd member's log from {since}, with its rotated files and earlier runs, to the inputs. {how}")
            }
            (Lack::OtherMembersLogs, _) if incident.members_without_logs.is_empty() => {
                format!("If a member's log is not among the inputs, add it. {how}")
            }
            (Lack::OtherMembersLogs, _) => format!(
                "Add the log of {}; etcdctl member list says which node that is. {how}",
                self.listed_members(&incident.members_without_logs)
            ),
            (Lack::AnyOtherMembersLogs, _) => format!("{LOOK_AT_THE_HOSTS} If etcd has more than one member, the others may have logged why."),
            (Lack::EtcdsLastLines, _) => format!(
                "If you fetched etcd's log before {}, fetch it again. Otherwise etcd saw no trouble. {LOOK_AT_THE_HOSTS}",
                incident.interval.end.floor(SECOND) + SECOND
            ),
            (Lack::EtcdInfoLevel, _) => {
                format!("Run etcd with --log-level=info, which is its default. {LOOK_AT_THE_HOSTS}")
            }
            (Lack::DatabaseLog, _) => {
                "Check the database behind kine for locks and a slow disk. kine logs a statement that takes a second, but not a wait to begin or to commit.".into()
            }
            (Lack::ApiserverLog, _) => {
                "Add the apiserver's own log, which has its errors and may say where the time went.".into()
            }
            (Lack::Blocks, Platform::Unknown) => format!(
                "To see where the time goes the next time, {START_WITH_BLOCKS}, or run this against each: {RAISE_VERBOSITY} ({ABOUT_RAISING_VERBOSITY})"
            ),
            (Lack::Blocks, _) => format!("To see where the time goes the next time, {START_WITH_BLOCKS}."),
            (Lack::Metrics, _) => LOOK_AT_THE_HOSTS.into(),
        }
    }
}

fn stop_the_client(its_load: Option<&UsageChange>) -> &'static str {
    match its_load.map(|load| load.is_exempt) {
        Some(true) => {
            "Stop that client. No FlowSchema can confine it while it is exempt, as all of system:masters is, so give it a user of its own."
        }
        Some(false) => {
            "Stop that client, or confine it with a FlowSchema and a small priority level."
        }
        None => {
            "Stop that client or, unless it is in system:masters, confine it with a FlowSchema and a small priority level."
        }
    }
}

/// Whether a log that would show what brought an election on is missing.
fn is_a_symptom(incident: &Incident) -> bool {
    use Explanation::{Election, NoQuorum};
    let is_hearsay = matches!(
        incident.explanation,
        Ok(Election { old: None, .. } | NoQuorum { leaderless: None, .. })
    );
    is_hearsay || !incident.members_without_logs.is_empty()
}

fn how_to_get_etcds_log(platform: Platform) -> &'static str {
    match platform {
        Platform::K3s => "On each server: journalctl -u k3s -o short-iso-precise",
        Platform::K0s => "On each controller: journalctl -u k0scontroller -o short-iso-precise",
        Platform::OpenShift => {
            "oc adm inspect ns/openshift-etcd has them, and --rotated-pod-logs adds the older files."
        }
        Platform::Unknown | Platform::Hosted => {
            "With kubeadm, that is kubectl -n kube-system logs etcd-NODE. For other platforms, see docs/getting-logs.md."
        }
    }
}

const LOOK_AT_THE_HOSTS: &str = "Look at CPU, memory and network on the apiservers' and etcd's hosts at that time. A member with no CPU may log nothing.";
const ASK_THE_PROVIDER: &str =
    "Give the provider's support this time, and the audit-id of a slow request.";

fn for_reason(explanation: &Explanation) -> &'static str {
    match explanation.reason() {
        Reason::EtcdDisk => {
            "Check that disk's latency (etcd_disk_wal_fsync_duration_seconds: p99 should be under 10 ms), and what shares it. Give etcd an SSD of its own."
        }
        Reason::EtcdPaused => {
            "Look for CPU throttling, steal time or swapping on that host. Reserve CPU for etcd, and set no CPU limit on it."
        }
        Reason::EtcdPeers => {
            "Check latency and loss between the members (etcd_network_peer_round_trip_time_seconds), and what else fills that network."
        }
        Reason::EtcdElection
            if matches!(explanation, Explanation::Election { is_planned: true, .. }) =>
        {
            "A handover fails the few calls that are under way, and clients try those again. If nobody meant it, find out what stopped or moved the leader."
        }
        Reason::EtcdElection => {
            "Find out why the old leader went quiet: a restart, its host or its network. Before planned work, hand over with etcdctl move-leader."
        }
        Reason::EtcdQuorum => {
            "Find out why most members were out of reach at once (etcdctl endpoint status --cluster). Restart or upgrade one member at a time."
        }
        Reason::EtcdDefrag => {
            "A member serves nothing while it is defragmented. Do it at a quiet time, one member at a time, and only when much of the database is unused."
        }
        Reason::EtcdQuota => {
            "Compact, defragment each member, and run etcdctl alarm disarm. Then find what filled it (apiserver_resource_objects, or before 1.34 apiserver_storage_objects), or raise --quota-backend-bytes."
        }
        Reason::EtcdUnreachable => {
            "Check that the datastore is running at that address (etcdctl endpoint health), and read its own log for why it stopped."
        }
        Reason::PathToEtcd => {
            "Check the network, and any proxy or load balancer, between the apiserver and etcd. An apiserver that is short of CPU can look the same."
        }
        Reason::ApiserverPaused => {
            "Look for CPU throttling (container_cpu_cfs_throttled_seconds_total), steal time or swapping on that host. Raise or remove the CPU limit."
        }
        Reason::ApiserverRestart => match explanation {
            Explanation::Restart { was_stopped: true, .. } => {
                "If nobody meant it, look for a failed liveness probe in the kubelet's log. --shutdown-delay-duration lets a load balancer move clients first."
            }
            _ => {
                "See how it ended: Last State in kubectl describe pod, or the kernel's log for an out-of-memory kill."
            }
        },
        Reason::HeavyClient => {
            "It should watch for changes instead of listing again, and ask for its lists in pages."
        }
        Reason::Webhook if matches!(explanation, Explanation::Callee { longest: None, .. }) => {
            "Check that webhook's pods, its certificate, and that its Service has endpoints. Its failurePolicy decides whether requests fail with it."
        }
        Reason::Webhook => {
            "Check that webhook's pods and their logs. Lower its timeoutSeconds, and narrow its rules and namespaceSelector to what it needs."
        }
        Reason::Conversion => {
            "Check the pods behind that CRD's spec.conversion. Objects that are stored in the version that clients ask for need no conversion."
        }
        Reason::Kms => {
            "Check the KMS plugin on that node, its socket and the key service behind it (kubectl get --raw '/readyz?verbose')."
        }
        Reason::Auth => {
            "Check the authentication and authorization webhooks, and the path to them. A longer cache TTL means fewer calls."
        }
        Reason::Proxy => {
            "Check the konnectivity server and its agents, or whichever proxy --egress-selector-config-file names."
        }
        Reason::AggregatedApi => {
            "See why with kubectl get apiservices, and check the pods and the Service that it names. If that API is no longer used, delete its APIService, since it also holds up discovery and the deletion of namespaces."
        }
        Reason::Credentials => {
            "Renew those clients' credentials. For certificates, see kubeadm certs check-expiration and each kubelet's own. A pod whose service account was made anew must be restarted. If all were rejected at once, check the clocks."
        }
        Reason::FlowControl => {
            "Find the level in apiserver_flowcontrol_rejected_requests_total and apiserver_flowcontrol_request_wait_duration_seconds. Raise its nominalConcurrencyShares, or give some of its traffic a FlowSchema of its own."
        }
        Reason::AuditBackend => {
            "Check the server that --audit-webhook-config-file names. With --audit-webhook-mode=batch, no request waits for it."
        }
        Reason::EncryptionKey => {
            "Put the key that the object was written with back into the file that --encryption-provider-config names, on every apiserver. If that key is lost, the object has to be deleted from etcd."
        }
        Reason::OutOfMemory => {
            "Give it more memory, or raise its limit. Large lists are what usually fills an apiserver's memory, and the audit log shows who sent them."
        }
        Reason::HostPaused => {
            "Ask what stopped the machine: a snapshot or a live migration of it, a suspend, or heavy swapping. Its kernel's log and its hypervisor's will show that."
        }
        Reason::EtcdTls => {
            "Check the dates, the names and the CA of etcd's certificates and of apiserver-etcd-client (kubeadm certs check-expiration). The side that logs x509 is the one that checked, so the other's certificate is the bad one."
        }
        Reason::EtcdDiskFull => {
            "Free space on the disk that holds etcd's data, and start the member again. Do not delete its WAL or snapshot files. This is not etcd's quota, so no alarm needs disarming."
        }
        Reason::EtcdCrash => {
            "Read the member's log from the quoted line on. If its data is damaged, remove the member and add it anew, or restore a snapshot."
        }
        Reason::EtcdStopped => {
            "If nobody meant it, look in the kubelet's or systemd's log for a failed liveness probe or a changed manifest. Stop only one member at a time."
        }
        Reason::EtcdMemberDown => {
            "Check that member's host, and its own log (etcdctl member list says which it is). If it is gone for good, remove it with etcdctl member remove before you add another."
        }
        Reason::EtcdCompaction => {
            "A compaction is long when there are many revisions to remove, so find the clients that write most. A lower --compaction-batch-limit (before 3.6, with experimental- before it) makes each stall shorter."
        }
        Reason::Sql => {
            "Check the database behind kine: its disk, its load, and whether compaction keeps the kine table small."
        }
    }
}

pub fn why_not(lack: Lack) -> &'static str {
    match lack {
        Lack::EtcdLog => "Not known without etcd's log",
        Lack::EtcdLogOfThatTime => "Not known: etcd's log does not cover this time",
        Lack::EtcdsLastLines => {
            "Not known: etcd's log ends too early, or its members were healthy and logged nothing"
        }
        Lack::EtcdInfoLevel => {
            "Not known: etcd's log has only warnings, so it shows no election, start or defragmentation"
        }
        Lack::OtherMembersLogs => "Not known without the log of every etcd member",
        Lack::AuditLogOfThatTime => "Not known: the audit log has no request of this time",
        Lack::ApiserverLog => "Not known without the apiserver's own log",
        Lack::DatabaseLog => "Not known: kine logged no slow statement then",
        Lack::ARuleForThisError => "Not known: klogspan has no rule for this error",
        Lack::AuditLog => "Not known without the audit log",
        Lack::Blocks => "Not known: no log says where the time went",
        Lack::Metrics | Lack::AnyOtherMembersLogs => {
            "Not known: no line in these logs accounts for it"
        }
    }
}
