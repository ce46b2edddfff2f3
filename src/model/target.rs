//! What a request or a storage key is about.

use super::scan;

/// The subresources that are long by nature.
const STREAMS: [&str; 5] = ["log", "exec", "attach", "portforward", "proxy"];

/// The built-in groups, less `.k8s.io`, whose storage keys do not name them.
const UNPREFIXED_GROUPS: [&str; 15] = [
    "admissionregistration",
    "auditregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// The object or collection that a path names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Target<'a> {
    /// Empty for the core group.
    pub group: &'a str,
    pub namespace: Option<&'a str>,
    /// Empty for a path that is no resource, such as `/healthz`.
    pub resource: &'a str,
    pub name: Option<&'a str>,
    pub subresource: Option<&'a str>,
}

impl<'a> Target<'a> {
    /// The segments of the longest path: `/apis/apps/v1/watch/namespaces/shop/deployments/web/scale`.
    /// One more holds all that follows them.
    const SEGMENTS: usize = 10;

    pub fn of(path: &'a str) -> Self {
        let (mut all, mut count) = ([""; Self::SEGMENTS], 0);
        let (inner, mut start) = (path.trim_start_matches('/').trim_end_matches('/'), 0);
        for slash in scan::all(inner.as_bytes(), *b"/").take(Self::SEGMENTS - 1) {
            (all[count], count, start) = (&inner[start..slash], count + 1, slash + 1);
        }
        (all[count], count) = (&inner[start..], count + 1);
        let (group, parts) = match &all[..count] {
            ["api", _version, parts @ ..] => ("", parts),
            ["apis", group, _version, parts @ ..] => (*group, parts),
            ["apis", group] => (*group, &[][..]),
            _ => return Self::default(),
        };
        let parts = parts.strip_prefix(&["watch"]).unwrap_or(parts);
        match std::array::from_fn::<_, 5, _>(|index| parts.get(index).copied()) {
            [Some("namespaces"), name, subresource @ (None | Some("status" | "finalize")), ..] => {
                Self { group, namespace: name, resource: "namespaces", name, subresource }
            }
            [Some("namespaces"), namespace, Some(resource), name, subresource] => {
                // Some clients write all namespaces as `/namespaces//pods`.
                let namespace = namespace.filter(|namespace| !namespace.is_empty());
                Self { group, namespace, resource, name, subresource }
            }
            [resource, name, subresource, ..] => {
                let resource = resource.unwrap_or_default();
                Self { group, namespace: None, resource, name, subresource }
            }
        }
    }

    /// The object or prefix that a storage key names, less etcd's own prefix: `/pods/shop/web-1`.
    /// A key does not say whether its one last segment is a name or a namespace.
    pub fn of_key(key: &'a str) -> Self {
        let mut parts = segments(key).filter(|part| !part.is_empty()).peekable();
        let group = parts.next_if(|part| part.contains('.')).unwrap_or_default();
        let resource = match parts.next().unwrap_or_default() {
            "minions" => "nodes",
            "controllers" => "replicationcontrollers",
            "ingress" => "ingresses",
            "podsecuritypolicy" => "podsecuritypolicies",
            "services" if parts.next_if_eq(&"endpoints").is_some() => "endpoints",
            "services" if parts.next_if_eq(&"specs").is_some() => "services",
            resource => resource,
        };
        let (namespace, name) = match (parts.next(), parts.next()) {
            (name, None) => (None, name),
            both => both,
        };
        Self { group, namespace, resource, name, subresource: None }
    }

    /// The target of a key as etcd has it: `/registry/pods/shop/web-1`.
    pub fn of_etcd_key(key: &'a str) -> Self {
        // Most servers keep the default prefix, perhaps below one of their own. Others have one segment.
        let after_default = key.split_once("/registry/").map(|(_, rest)| rest);
        let after_first = || Some(key.trim_start_matches('/').split_once('/')?.1);
        Self::of_key(after_default.or_else(after_first).unwrap_or_default())
    }

    /// The group, if it tells keys apart: many groups have a resource called `nodes` or `backups`.
    pub fn stored_group(&self) -> &'a str {
        let is_built_in = !self.group.contains('.')
            || self.group.ends_with(".openshift.io")
            || self.group.strip_suffix(".k8s.io").is_some_and(|it| UNPREFIXED_GROUPS.contains(&it));
        if is_built_in { "" } else { self.group }
    }

    pub fn is_stream(&self) -> bool {
        self.subresource.is_some_and(|subresource| STREAMS.contains(&subresource))
    }

    /// A quick look at a path, which spares nearly all of them being taken apart.
    #[inline]
    pub fn may_be_a_stream(path: &[u8]) -> bool {
        // Only a proxied request has more after its subresource.
        let is_proxied = |x: usize| path[..x].ends_with(b"/pro");
        STREAMS.iter().any(|name| path.ends_with(name.as_bytes()))
            || path.ends_with(b"/")
            || scan::all(path, *b"x").any(is_proxied)
    }

    /// `Patch pods/status`.
    pub fn title(&self, verb: &str) -> String {
        match (self.resource, self.subresource) {
            ("", _) => verb.into(),
            (resource, None) => [verb, " ", resource].concat(),
            (resource, Some(subresource)) => [verb, " ", resource, "/", subresource].concat(),
        }
    }

    /// `shop/web-1`, or as much of it as there is.
    pub fn object(&self) -> Option<String> {
        match (self.namespace.filter(|_| self.resource != "namespaces"), self.name?) {
            (Some(namespace), name) => Some(format!("{namespace}/{name}")),
            (None, name) => Some(name.into()),
        }
    }
}

/// Several times as fast as `str::split`, on parts this short.
#[inline]
fn segments(path: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = scan::all(path.as_bytes(), *b"/").chain([path.len()]);
    ends.map(move |end| &path[std::mem::replace(&mut start, end + 1)..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(target: Target<'_>) -> String {
        let Target { group, namespace, resource, name, subresource } = target;
        let rest = [namespace, name, subresource].map(Option::unwrap_or_default);
        format!("{group}|{resource}|{}", rest.join("|"))
    }

    #[test]
    fn paths_name_their_targets() {
        for (path, expected) in [
            ("/api/v1/pods", "|pods|||"),
            ("/api/v1/pods/", "|pods|||"),
            ("/api/v1/namespaces//pods", "|pods|||"),
            ("/api/v1/nodes/n/status", "|nodes||n|status"),
            ("/apis/apps/v1/namespaces/a/deployments/d/scale", "apps|deployments|a|d|scale"),
            ("/api/v1/watch/namespaces/a/pods", "|pods|a||"),
            ("/api/v1/namespaces/a/finalize", "|namespaces|a|a|finalize"),
            ("/api/v1/namespaces", "|namespaces|||"),
            ("/healthz", "||||"),
        ] {
            assert_eq!(shown(Target::of(path)), expected, "{path}");
        }
    }

    #[test]
    fn keys_name_their_targets() {
        for (key, expected) in [
            ("/pods", "|pods|||"),
            ("/pods/shop/web-1", "|pods|shop|web-1|"),
            ("/minions/n1", "|nodes||n1|"),
            ("/services/endpoints/shop/web", "|endpoints|shop|web|"),
            ("/services/specs/", "|services|||"),
            ("/lab.example/widgets/shop/w", "lab.example|widgets|shop|w|"),
        ] {
            assert_eq!(shown(Target::of_key(key)), expected, "{key}");
        }
    }
}
