//! What to do next. The steps are those of etcd's and Kubernetes' own documentation.

use super::Wording;
use crate::diagnose::{Explanation, Incident, Lack, Reason};
use crate::inventory::Platform;
use crate::model::{MINUTE, SECOND, program};

/// `--vmodule=trace=2` would log less, but an apiserver that logs JSON refuses to start with it.
pub const START_WITH_BLOCKS: &str = "start the apiserver with -v=2";
pub const RAISE_VERBOSITY: &str = "printf 2 | kubectl replace --raw /debug/flags/v -f -";
pub const ABOUT_RAISING_VERBOSITY: &str = "The same with 0 sets it back. It gets a 404 under --profiling=false, as on Talos, k0s and k3s.";

impl Wording<'_> {
    pub(super) fn advice(&self, incident: &Incident) -> String {
        use Explanation::{Election, NoQuorum};
        let explanation = match &incident.explanation {
            Ok(explanation) => explanation,
            Err(lack) => return self.for_lack(*lack, incident),
        };
        match explanation {
            Election { old: None, .. } | NoQuorum { leaderless: None, .. } => {
                format!("A slow disk or network can bring that on. {}", self.get_etcd_logs(""))
            }
            _ if incident.culprit().is_some() => {
                format!("{} {}", self.stop_the_client(incident), for_reason(explanation))
            }
            _ => for_reason(explanation).into(),
        }
    }

    fn stop_the_client(&self, incident: &Incident) -> &'static str {
        let name = |client| self.report.names.get(client).map(program);
        let its_load = incident.load.iter().find(|it| name(it.client) == name(incident.culprit()));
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

    fn for_lack(&self, lack: Lack, incident: &Incident) -> String {
        let since = (incident.interval.start - MINUTE).floor(SECOND);
        match (lack, self.report.platform) {
            (Lack::EtcdLog | Lack::OtherMembersLogs, _) => self.get_etcd_logs(""),
            (Lack::EtcdLogOfThatTime, _) => {
                self.get_etcd_logs(&format!(" from {since}, with its rotated files and earlier runs,"))
            }
            (Lack::DatabaseLog, _) => {
                "Check the database behind kine for locks and a slow disk. kine logs a statement that takes a second, but not a wait to begin or to commit.".into()
            }
            (Lack::AuditLog, Platform::Hosted) => {
                "Turn on the provider's audit log, and add it to the inputs. It shows who made the load.".into()
            }
            (Lack::AuditLog, _) => {
                "Add the audit log, which shows who made the load: the file that the apiserver's --audit-log-path names.".into()
            }
            (Lack::Blocks | Lack::Metrics, Platform::Hosted) => ASK_THE_PROVIDER.into(),
            (Lack::Blocks, Platform::K3s | Platform::K0s) => {
                format!("To see where the time goes the next time, {START_WITH_BLOCKS}.")
            }
            (Lack::Blocks, Platform::Unknown) => format!(
                "To see where the time goes the next time, {START_WITH_BLOCKS}, or run this against each: {RAISE_VERBOSITY} ({})",
                ABOUT_RAISING_VERBOSITY
            ),
            (Lack::Metrics, _) => {
                "Look at CPU, memory and network on the apiservers' and etcd's hosts at that time. A member with no CPU may log nothing.".into()
            }
        }
    }

    /// `which` narrows down the part of the logs.
    fn get_etcd_logs(&self, which: &str) -> String {
        let how = match self.report.platform {
            Platform::Hosted => {
                return format!(
                    "A hosted control plane does not give out etcd's log. {ASK_THE_PROVIDER}"
                );
            }
            Platform::K3s => "On each server: journalctl -u k3s -o short-iso-precise",
            Platform::K0s => "On each controller: journalctl -u k0scontroller -o short-iso-precise",
            Platform::Unknown => {
                "With kubeadm, that is kubectl -n kube-system logs etcd-NODE. For other platforms, see docs/getting-logs.md."
            }
        };
        format!("Add each etcd member's log{which} to the inputs. {how}")
    }
}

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
        Reason::HeavyClient if explanation.culprit().is_none() => {
            "Add the audit log to the inputs: it names the client. Large lists should be paged, or replaced by a watch."
        }
        Reason::HeavyClient => "Have it watch, and page its lists, in place of listing again.",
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
        Reason::Sql => {
            "Check the database behind kine: its disk, its load, and whether compaction keeps the kine table small."
        }
    }
}

pub fn why_not(lack: Lack) -> &'static str {
    match lack {
        Lack::EtcdLog => "Not known without etcd's log",
        Lack::EtcdLogOfThatTime => "Not known: etcd's log does not cover this time",
        Lack::OtherMembersLogs => "Not known without the log of every etcd member, from its start",
        Lack::DatabaseLog => "Not known: kine logged no slow statement then",
        Lack::AuditLog => "Not known without the audit log",
        Lack::Blocks => "Not known: no log says where the time went",
        Lack::Metrics => "Not known: no line in these logs accounts for it",
    }
}
