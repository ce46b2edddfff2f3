//! Which of etcd's keys a request touches, and how.

use super::super::group::{Group, MOST_COMPARED};
use super::super::matching::key;
use crate::model::{EtcdCall, EtcdMethod, Operation, Request, Target};
use crate::parse::source::block::Role;

#[derive(Clone, Copy, Hash)]
enum KeyAccess {
    Read,
    Write,
    List,
    /// A create of this object or, where its name is not known, under this prefix.
    Create,
    /// A delete of all under this prefix.
    Delete,
}

/// A key does not say whether its only segment is a namespace or a name, so neither does this.
fn key_of(access: KeyAccess, target: &Target<'_>, segments: [Option<&str>; 2]) -> u64 {
    let mut segments = segments.into_iter().flatten();
    key((access, target.stored_group(), target.resource, segments.next(), segments.next()))
}

fn exact(access: KeyAccess, target: &Target<'_>) -> u64 {
    let namespace = target.namespace.filter(|_| target.resource != "namespaces");
    key_of(access, target, [namespace, target.name])
}

pub fn of_call(call: &EtcdCall) -> Vec<u64> {
    // The apiserver counts objects for its metrics, never for a request.
    let Some(key) = call.key.as_deref().filter(|_| !call.counts_only) else { return Vec::new() };
    // A later page starts in the middle, but the end of the range is still that of the prefix.
    if let Some(prefix) = call.range_end.as_deref().and_then(|end| end.strip_suffix('0')) {
        return vec![exact(KeyAccess::List, &Target::of_etcd_key(prefix))];
    }
    let target = Target::of_etcd_key(key);
    let below = |access| key_of(access, &target, [target.namespace, None]);
    match (&call.method, call.expected_revision) {
        (EtcdMethod::Range, _) => vec![exact(KeyAccess::Read, &target)],
        // An update or a patch may create its object too.
        (_, Some(0)) => vec![
            exact(KeyAccess::Write, &target),
            exact(KeyAccess::Create, &target),
            below(KeyAccess::Create),
        ],
        (_, Some(_)) => vec![exact(KeyAccess::Write, &target), below(KeyAccess::Delete)],
        (_, None) => vec![
            exact(KeyAccess::Write, &target),
            exact(KeyAccess::Create, &target),
            below(KeyAccess::Delete),
        ],
    }
}

/// The cache's own relists have the same keys as the lists that it answers.
fn may_reach_etcd(request: &Request<'_>, group: &Group) -> bool {
    let mut items = group.blocks().flat_map(|timed| &timed.timings).take(MOST_COMPARED);
    let is_cached = items.any(|it| it.facts.role == Role::CacheList);
    let was_turned_away = matches!(request.status, Some(401 | 429));
    !(is_cached || was_turned_away || request.is_stream())
}

fn accesses_of(request: &Request<'_>) -> &'static [KeyAccess] {
    let Target { name, subresource, .. } = request.target;
    let stores_nothing = request.parameter("dryRun").is_some() || subresource == Some("token");
    match (request.operation, name) {
        (Operation::Get | Operation::List, Some(_)) => &[KeyAccess::Read],
        (Operation::List, None) => &[KeyAccess::List],
        _ if stores_nothing => &[KeyAccess::Read],
        (Operation::Create, _) if subresource.is_none() => &[KeyAccess::Create],
        (Operation::Delete, None) => &[KeyAccess::List, KeyAccess::Delete],
        (operation, Some(_)) if operation.is_write() => &[KeyAccess::Read, KeyAccess::Write],
        _ => &[],
    }
}

pub fn of_group(group: &Group) -> Vec<u64> {
    let mut keys = Vec::new();
    if let Some(request) = group.request().filter(|request| may_reach_etcd(request, group)) {
        keys.extend(accesses_of(&request).iter().map(|&access| exact(access, &request.target)));
    }
    for timed in group.blocks() {
        for (item, timing) in timed.timings.iter().enumerate().take(MOST_COMPARED) {
            let accesses: &[KeyAccess] = match timing.facts.role {
                Role::GuaranteedUpdate => &[KeyAccess::Read, KeyAccess::Write],
                Role::EtcdCreate => &[KeyAccess::Create],
                Role::EtcdGet => &[KeyAccess::Read],
                // A list of one key is how a cached list asks for the current revision.
                Role::EtcdList => &[KeyAccess::List, KeyAccess::Read],
                _ => continue,
            };
            let target = timed.block().target(item);
            keys.extend(accesses.iter().map(|&access| exact(access, &target)));
        }
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}
