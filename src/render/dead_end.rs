//! What to do when a cluster gives no log: why that is, and the command that gets the logs in another way.

use super::wording::not_fetched;
use crate::model::{Interval, LogKind, SECOND, UtcOffset};
use crate::read::cluster::{ContextNames, DeadEnd, FetchError, Provider};

/// `command` is the one that the user ran, with its filters, such as `search --name web`.
pub fn lines(
    dead_end: &DeadEnd,
    names: &ContextNames,
    provider: Option<&Provider>,
    range: Interval,
    command: &str,
) -> Vec<String> {
    let cluster = format!("the context {} ({})", names.context, names.host);
    let why = match (dead_end, provider) {
        (DeadEnd::Failed(FetchError::Local(words)), _) => return vec![format!("error: {words}")],
        (DeadEnd::Failed(error), _) if error.status() == Some(401) => {
            format!("{cluster} does not accept your credentials; log in again")
        }
        (DeadEnd::Failed(error @ FetchError::Refused { retry_after: Some(wait), .. }), _) => {
            format!("{cluster} is too busy, and asks for a wait of {} s: {error}", wait.as_secs())
        }
        (DeadEnd::Failed(error), _) => format!("cannot reach {cluster}: {error}"),
        (DeadEnd::Blocked(obstacle), _) => {
            format!("{cluster} gave no log. {}", not_fetched(LogKind::Other, obstacle).0)
        }
        (DeadEnd::Hosted, Some(provider)) => {
            format!("{cluster} is {}, whose control plane does not run in its pods", name(provider))
        }
        _ => format!("{cluster} has no pod of kube-apiserver, so its API does not serve that log"),
    };
    let range = Interval::new(range.start.floor(SECOND), range.end.floor(SECOND));
    let (how, shell) = other_way(provider, range, command);
    let shell = shell.lines().map(|line| format!("  {line}"));
    [format!("error: {why}"), how.into(), String::new()].into_iter().chain(shell).collect()
}

fn name(provider: &Provider) -> &'static str {
    match provider {
        Provider::Eks { .. } => "EKS",
        Provider::Gke { .. } => "GKE",
        Provider::Aks { .. } => "AKS",
        Provider::K3s => "k3s",
        Provider::K0s => "k0s",
    }
}

/// The sentence that leads to the command, and the command. `docs/getting-logs.md` and `docs/hosted.md` explain each.
fn other_way(
    provider: Option<&Provider>,
    range: Interval,
    command: &str,
) -> (&'static str, String) {
    let Interval { start, end } = range;
    let or = |name: &Option<String>, placeholder: &str| name.clone().unwrap_or(placeholder.into());
    let journal = |unit: &str| {
        let [since, until] = [start, end].map(|it| it.at(UtcOffset::UTC).format("%F %T UTC"));
        let shell = format!(
            "sudo journalctl -u {unit} -o short-iso-precise --since '{since}' --until '{until}' | klogspan {command}"
        );
        ("The logs are in the journal. Run this on each server:", shell)
    };
    match provider {
        Some(Provider::Eks { cluster, region }) => (
            "If the api and audit log types are enabled, this gets the logs from CloudWatch:",
            format!(
                "aws logs filter-log-events --region {} --log-group-name /aws/eks/{}/cluster \\\n  \
                 --log-stream-name-prefix kube-apiserver --start-time {} --end-time {} \\\n  \
                 --output json | klogspan {command}",
                or(region, "REGION"),
                or(cluster, "CLUSTER"),
                start.unix_nanos() / 1_000_000,
                end.unix_nanos() / 1_000_000,
            ),
        ),
        Some(Provider::Gke { project, location, cluster }) => (
            "This gets the audit log from Cloud Logging, and the apiserver's log if API_SERVER logging is enabled:",
            format!(
                "gcloud logging read --project {} --format json '\n  \
                 resource.labels.cluster_name=\"{}\" resource.labels.location=\"{}\"\n  \
                 timestamp>=\"{start}\" timestamp<=\"{end}\"\n  \
                 (resource.labels.component_name=\"apiserver\" OR protoPayload.serviceName=\"k8s.io\")' | klogspan {command}",
                or(project, "PROJECT"),
                or(cluster, "CLUSTER"),
                or(location, "LOCATION"),
            ),
        ),
        Some(Provider::Aks { cluster }) => (
            "If a diagnostic setting sends kube-apiserver and kube-audit to Log Analytics, put that workspace's id into this:",
            format!(
                "az monitor log-analytics query --workspace WORKSPACE_ID --timespan {start}/{end} \\\n  \
                 --output json --analytics-query 'union isfuzzy=true\n  \
                 (AzureDiagnostics | where Category in (\"kube-apiserver\", \"kube-audit\")\n   \
                 | project TimeGenerated, _ResourceId, PodName = pod_s, Message = log_s),\n  \
                 (AKSControlPlane | where Category == \"kube-apiserver\" | project TimeGenerated, _ResourceId, PodName, Message),\n  \
                 (AKSAudit | project-away RequestObject, ResponseObject)\n  \
                 | where _ResourceId endswith \"/managedClusters/{}\" | order by TimeGenerated desc' | klogspan {command}",
                or(cluster, "CLUSTER"),
            ),
        ),
        Some(Provider::K3s) => journal("k3s"),
        Some(Provider::K0s) => journal("k0scontroller"),
        None => (
            "The files on a control-plane node need no apiserver. Run this there:",
            format!(
                "sudo klogspan {command} '/var/log/pods/*_kube-apiserver-*' '/var/log/pods/*_etcd-*' \\\n  \
                 --since {start} --until {end}"
            ),
        ),
    }
}
