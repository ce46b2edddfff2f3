//! The names by which people call a resource. Logs have only its plural.

/// Those of the built-in resources. A custom resource's are known only to its cluster.
const SHORT_NAMES: &[(&str, &str)] = &[
    ("cj", "cronjobs"),
    ("cm", "configmaps"),
    ("crd", "customresourcedefinitions"),
    ("crds", "customresourcedefinitions"),
    ("cs", "componentstatuses"),
    ("csr", "certificatesigningrequests"),
    ("deploy", "deployments"),
    ("ds", "daemonsets"),
    ("ep", "endpoints"),
    ("ev", "events"),
    ("hpa", "horizontalpodautoscalers"),
    ("ing", "ingresses"),
    ("ip", "ipaddresses"),
    ("limits", "limitranges"),
    ("netpol", "networkpolicies"),
    ("no", "nodes"),
    ("ns", "namespaces"),
    ("pc", "priorityclasses"),
    ("pdb", "poddisruptionbudgets"),
    ("po", "pods"),
    ("psp", "podsecuritypolicies"),
    ("pv", "persistentvolumes"),
    ("pvc", "persistentvolumeclaims"),
    ("quota", "resourcequotas"),
    ("rc", "replicationcontrollers"),
    ("rs", "replicasets"),
    ("sa", "serviceaccounts"),
    ("sc", "storageclasses"),
    ("sts", "statefulsets"),
    ("svc", "services"),
    ("vac", "volumeattributesclasses"),
];

/// The plurals that `name` may stand for, in lower case. It may be one, or be singular or short.
pub fn meant_by(name: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    if let Some((_, plural)) = SHORT_NAMES.iter().find(|(short, _)| *short == name) {
        return vec![(*plural).into(), name];
    }
    let of_a_y = name.strip_suffix('y').map(|stem| format!("{stem}ies"));
    [format!("{name}s"), format!("{name}es"), name].into_iter().chain(of_a_y).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_be_short_singular_or_plural() {
        for (name, plural) in [
            ("cm", "configmaps"),
            ("ConfigMap", "configmaps"),
            ("configmaps", "configmaps"),
            ("ingress", "ingresses"),
            ("NetworkPolicy", "networkpolicies"),
            ("gateway", "gateways"),
        ] {
            assert!(meant_by(name).contains(&plural.to_owned()), "{name}");
        }
    }
}
