//! What a request asked for. Newer servers log it in fields; for older ones the path tells.

use super::Trace;
use super::catalogue::Role;

/// The object or collection that a path names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Target<'a> {
    pub namespace: Option<&'a str>,
    pub resource: &'a str,
    pub name: Option<&'a str>,
    pub subresource: Option<&'a str>,
}

impl<'a> Target<'a> {
    pub fn of(path: &'a str) -> Self {
        // Several times as fast as `str::split`, on parts this short.
        let mut start = 0;
        let ends = memchr::memchr_iter(b'/', path.as_bytes()).chain([path.len()]);
        let parts = ends.map(|end| &path[std::mem::replace(&mut start, end + 1)..end]);
        let mut parts = parts.filter(|part| !part.is_empty()).peekable();
        let group_and_version = match parts.next() {
            Some("api") => 1,
            Some("apis") => 2,
            _ => return Self::default(),
        };
        parts.nth(group_and_version - 1);
        parts.next_if_eq(&"watch");
        match [(); 5].map(|()| parts.next()) {
            [Some("namespaces"), name, subresource @ (None | Some("status" | "finalize")), ..] => {
                Self { namespace: name, resource: "namespaces", name, subresource }
            }
            [Some("namespaces"), namespace, Some(resource), name, subresource] => {
                Self { namespace, resource, name, subresource }
            }
            [resource, name, subresource, ..] => {
                Self { namespace: None, resource: resource.unwrap_or_default(), name, subresource }
            }
        }
    }

    /// `Patch pods/status`.
    pub fn title(&self, verb: &str) -> String {
        match (self.resource, self.subresource) {
            ("", _) => verb.into(),
            (resource, None) => [verb, " ", resource].concat(),
            (resource, Some(subresource)) => [verb, " ", resource, "/", subresource].concat(),
        }
    }
}

pub struct Request<'a> {
    /// The block's name: Get, List, Create, Update, Patch or Delete.
    pub operation: &'a str,
    pub path: &'a str,
    pub target: Target<'a>,
    logged_verb: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// The logged verb may be LIST or APPLY, which HTTP does not have.
    pub fn method(&self) -> &'static str {
        match self.operation {
            "Create" => "POST",
            "Update" => "PUT",
            "Patch" => "PATCH",
            "Delete" => "DELETE",
            _ => "GET",
        }
    }

    /// As the server would log it, also where it is too old to.
    pub fn verb(&self) -> &'a str {
        self.logged_verb.unwrap_or(if self.operation == "List" { "LIST" } else { self.method() })
    }

    /// Whether it is long by nature.
    pub fn is_stream(&self) -> bool {
        matches!(self.logged_verb, Some("WATCH" | "WATCHLIST" | "CONNECT"))
            || matches!(
                self.target.subresource,
                Some("log" | "exec" | "attach" | "portforward" | "proxy")
            )
    }
}

impl Trace {
    pub(crate) fn request(&self) -> Option<Request<'_>> {
        if self.timings[0].facts.role != Role::Request {
            return None;
        }
        let name = self.block.name(0);
        let (operation, path) =
            name.split_once([' ']).or_else(|| Some((name, self.field("url")?)))?;
        Some(Request { operation, path, target: Target::of(path), logged_verb: self.field("verb") })
    }

    /// What the block is about, whether it is a request or a part of one.
    pub(crate) fn target(&self) -> Target<'_> {
        if let Some(path) = self.request().map(|request| request.path).or_else(|| self.field("url"))
        {
            return Target::of(path);
        }
        // `apps/v1, Resource=deployments` for a webhook, and `deployments.apps` for storage.
        let named = self
            .field("resource")
            .and_then(|resource| resource.rsplit('=').next()?.split('.').next());
        let keyed =
            || self.field("key")?.split('/').find(|part| !part.is_empty() && !part.contains('.'));
        let resource = named.or_else(keyed).unwrap_or_default();
        Target {
            namespace: self.field("namespace"),
            resource,
            name: None,
            subresource: self.field("subresource"),
        }
    }

    /// `Pod`, for a storage block that names only the type `*core.Pod`.
    pub(crate) fn stored_kind(&self) -> Option<&str> {
        let go_type =
            self.field("type").or_else(|| Some(self.block.name(0).split_once(": *")?.1))?;
        go_type.rsplit('.').next().filter(|&kind| kind != "Unstructured")
    }

    /// The program in the user agent: `kubelet` for `kubelet/v1.28.13 (linux/amd64)`.
    pub(crate) fn client_name(&self) -> Option<&str> {
        self.field("user-agent").map(Self::program)
    }

    pub(crate) fn program(user_agent: &str) -> &str {
        user_agent.split(['/', ' ']).next().filter(|name| !name.is_empty()).unwrap_or(user_agent)
    }

    /// Whether it is long by nature, and so says nothing about the server's health.
    pub(crate) fn is_stream(&self) -> bool {
        let is_watch = || {
            matches!(self.block.name(0), "WatchList" | "WatchServer.HandleHTTP" | "cacher.Watch")
        };
        self.request().map_or_else(is_watch, |request| request.is_stream())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_name_their_targets() {
        for (path, namespace, resource, name, subresource) in [
            ("/api/v1/pods", None, "pods", None, None),
            ("/api/v1/nodes/n/status", None, "nodes", Some("n"), Some("status")),
            (
                "/apis/apps/v1/namespaces/a/deployments/d/scale",
                Some("a"),
                "deployments",
                Some("d"),
                Some("scale"),
            ),
            ("/api/v1/namespaces/a/finalize", Some("a"), "namespaces", Some("a"), Some("finalize")),
            ("/api/v1/namespaces", None, "namespaces", None, None),
            ("/healthz", None, "", None, None),
        ] {
            assert_eq!(Target::of(path), Target { namespace, resource, name, subresource });
        }
    }
}
