//! Recognises the platforms whose control planes are not pods of the cluster.

use serde_json::Value;

use super::api::ClusterApi;
use super::kubeconfig::ContextNames;
use super::pods::is_plain;

/// A name is absent where the kubeconfig does not show it. Those that are there are [plain](is_plain).
#[derive(Debug, PartialEq)]
pub enum Provider {
    Eks { cluster: Option<String>, region: Option<String> },
    Gke { project: Option<String>, location: Option<String>, cluster: Option<String> },
    Aks { cluster: Option<String> },
    K3s,
    K0s,
}

impl Provider {
    /// `version` is the apiserver's, or empty if it could not be asked.
    pub fn of(version: &str, names: &ContextNames) -> Option<Self> {
        let host = names.host.split(':').next().unwrap_or_default();
        if version.contains("-eks-") || host.ends_with(".eks.amazonaws.com") {
            Some(Self::eks(names, host))
        } else if version.contains("-gke.") || names.cluster.starts_with("gke_") {
            // gcloud writes `gke_PROJECT_LOCATION_NAME`.
            let parts = names.cluster.strip_prefix("gke_").unwrap_or_default().splitn(3, '_');
            let [project, location, cluster] = first_three(parts);
            Some(Self::Gke { project, location, cluster })
        } else if host.ends_with(".azmk8s.io") {
            Some(Self::aks(names))
        } else {
            let marks = [("+k3s", Self::K3s), ("+k0s", Self::K0s)];
            marks.into_iter().find(|(mark, _)| version.contains(mark)).map(|(_, it)| it)
        }
    }

    /// AKS's version has no mark, and a tunnel hides its host. Ask this once no pods were found.
    pub async fn of_a_plain_version(api: &ClusterApi<'_>, names: &ContextNames) -> Option<Self> {
        let has_its_label = async || {
            let list = api.read("/api/v1/nodes?limit=1", 1 << 20).await.ok()?;
            let list: Value = serde_json::from_slice(&list).ok()?;
            list["items"][0]["metadata"]["labels"].get("kubernetes.azure.com/cluster").map(|_| ())
        };
        let is_its_user =
            ["clusterUser_", "clusterAdmin_"].iter().any(|it| names.user.starts_with(it));
        (is_its_user || has_its_label().await.is_some()).then(|| Self::aks(names))
    }

    /// The AWS CLI writes `arn:aws:eks:REGION:ACCOUNT:cluster/NAME`, and eksctl `NAME.REGION.eksctl.io`.
    fn eks(names: &ContextNames, host: &str) -> Self {
        let [cluster, region, _] = match names.cluster.split_once(":cluster/") {
            Some((arn, name)) => first_three([name].into_iter().chain(arn.split(':').nth(3))),
            None => first_three(names.cluster.strip_suffix(".eksctl.io").unwrap_or("").split('.')),
        };
        let in_host = host.strip_suffix(".eks.amazonaws.com").and_then(|it| it.rsplit('.').next());
        Self::Eks { cluster, region: region.or(in_host.and_then(plain)) }
    }

    fn aks(names: &ContextNames) -> Self {
        Self::Aks { cluster: plain(&names.cluster) }
    }
}

fn plain(name: &str) -> Option<String> {
    is_plain(name).then(|| name.into())
}

fn first_three<'a>(mut parts: impl Iterator<Item = &'a str>) -> [Option<String>; 3] {
    std::array::from_fn(|_| parts.next().and_then(plain))
}
