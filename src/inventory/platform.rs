//! Where a control plane runs, which decides what its user can get and change.

use serde::{Deserialize, Serialize};

use crate::model::{Instance, Origin};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Platform {
    /// EKS, GKE or AKS. The apiserver's flags and etcd are out of the user's reach.
    Hosted,
    K3s,
    K0s,
    OpenShift,
    /// Any whose logs have no mark of their own, such as kubeadm or Talos.
    #[default]
    Unknown,
}

/// What the apiserver's version holds.
const VERSIONS: [(&str, Platform); 4] = [
    ("-eks-", Platform::Hosted),
    ("-gke.", Platform::Hosted),
    ("+k3s", Platform::K3s),
    ("+k0s", Platform::K0s),
];

/// How the names of the platform's own users begin.
const USERS: [(&str, Platform); 6] = [
    ("eks:", Platform::Hosted),
    ("aksService", Platform::Hosted),
    ("system:gke-", Platform::Hosted),
    ("system:gcp-controller-manager", Platform::Hosted),
    ("system:k3s-", Platform::K3s),
    ("system:serviceaccount:openshift-kube-apiserver", Platform::OpenShift),
];

impl Platform {
    pub fn of_version(version: &str) -> Option<Self> {
        VERSIONS.into_iter().find(|(mark, _)| version.contains(mark)).map(|(_, it)| it)
    }

    pub(super) fn of_user(user: &str) -> Option<Self> {
        USERS.into_iter().find(|(start, _)| user.starts_with(start)).map(|(_, it)| it)
    }

    pub(super) fn of_origin(origin: &Origin) -> Option<Self> {
        match (&origin.emitter.instance, &origin.namespace) {
            (Some(Instance::Id(_)), _) => Some(Self::Hosted),
            (_, Some(namespace)) if namespace.starts_with("openshift-") => Some(Self::OpenShift),
            (Some(Instance::Pod(pod)), None) if is_of_a_deployment(pod) => Some(Self::Hosted),
            _ => names_a_stream_of_eks(&origin.file).then_some(Self::Hosted),
        }
    }
}

/// AKS runs `kube-apiserver-6d4f8b9c7d-x2k9p`. On a node of one's own, the pod is named after the node.
fn is_of_a_deployment(pod: &str) -> bool {
    let is_generated =
        |part: &str| part.chars().all(|it| "bcdfghjklmnpqrstvwxz2456789".contains(it));
    let parts = pod.strip_prefix("kube-apiserver-").and_then(|rest| rest.split_once('-'));
    parts.is_some_and(|(set, own)| {
        set.len() >= 7 && own.len() == 5 && is_generated(set) && is_generated(own)
    })
}

/// An export to S3 has a folder for each, such as `kube-apiserver-audit-` and 32 hex digits.
fn names_a_stream_of_eks(path: &str) -> bool {
    let mut ids = path
        .split(['/', '\\'])
        .filter_map(|it| it.strip_prefix("kube-apiserver-")?.rsplit('-').next());
    ids.any(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
