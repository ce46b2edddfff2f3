//! Joins a part that was logged as a block of its own to the request that it was done for: a
//! storage or webhook call up to 1.25, a slow response up to 1.31, a conversion.

use super::group::{Group, Part, TimedBlock};
use super::matching::{DropJoinIf, Fit, Index, ROUNDING, SIBLINGS, choose, key, uncut};
use super::schedule::Cutoff;
use crate::model::{Cause, Duration, Interval, Join, Operation, Request, Target};
use crate::parse::source::block::{self, Role};

/// The apiserver's background work looks the same, so a part must start or end with something of
/// its request's. A starved server takes this long between the two.
const LINED_UP: Duration = Duration::millis(100);
/// A request that times out is answered first, and its call notices a moment later.
const OVERHANG: Duration = Duration::millis(20);
/// A Go type and its resource agree in this many letters: `*core.Pod`, `pods`.
const STEM: usize = 3;

pub fn join(groups: &mut Vec<Group>, deadline: Cutoff) {
    if !groups.iter().any(Group::seeks_its_request) {
        return;
    }
    let requests: Vec<Option<Request<'_>>> = groups.iter().map(Group::request).collect();
    let mut entries = Vec::new();
    for (place, (group, request)) in groups.iter().zip(&requests).enumerate() {
        let Some(request) = request else { continue };
        let keys = [group.audit_id().map(id_key), Some(stem_key(request.target.resource))];
        let of_any_kind = request.target.group.contains('.').then(|| stem_key(""));
        let keys = keys.into_iter().chain([of_any_kind]).flatten();
        entries.extend(keys.map(|key| (key, group.interval(), place)));
    }
    let index = Index::new(entries);

    let part_at = |place: usize| groups[place].block.as_ref();
    let mut fits = Vec::new();
    for child in (0..groups.len()).filter(|&place| groups[place].seeks_its_request()) {
        let Some(part) = part_at(child).map(Sought::of) else { continue };
        for parent in index.near([part.key()], part.interval) {
            let fit = requests[parent].and_then(|request| part.fit(&groups[parent], &request));
            fits.extend(fit.map(|(join, misfit)| Fit { join, misfit, child, parent }));
        }
    }
    let can_share =
        |one, other| part_at(one).zip(part_at(other)).is_some_and(|(a, b)| may_share(a, b));
    let mut joins = choose(fits, DropJoinIf::RivalIsCloseAndFree, can_share).joins;
    joins.retain(|fit| {
        [fit.child, fit.parent].iter().any(|&it| deadline.has_passed(groups[it].due))
    });

    for Fit { child, parent, join, .. } in joins {
        let Group { block, calls, errors, .. } = std::mem::take(&mut groups[child]);
        groups[parent].parts.extend(block.map(|block| Part { block, join }));
        groups[parent].calls.extend(calls);
        groups[parent].errors.extend(errors);
    }
    groups.retain(|group| !group.is_empty());
}

/// How `part` fits `group`, if it may have been done for it.
pub fn fit(part: &Group, group: &Group) -> Option<(Join, Duration)> {
    let is_inside = group.interval().padded(OVERHANG).contains(part.interval());
    let part = Sought::of(part.block.as_ref().filter(|_| is_inside)?);
    let is_its_id = |id| group.audit_id().map(id_key) == Some(id_key(id));
    part.fit(group, &group.request()?).filter(|_| part.part.audit_id().is_none_or(is_its_id))
}

fn id_key(id: &str) -> u64 {
    key(uncut(id))
}

fn stem_key(resource: &str) -> u64 {
    let mut stem = [0; STEM];
    for (letter, byte) in stem.iter_mut().zip(resource.bytes()) {
        *letter = byte.to_ascii_lowercase();
    }
    key(stem)
}

/// Two calls of one kind cannot overlap in one request, but for validating webhooks.
fn may_share(one: &TimedBlock, other: &TimedBlock) -> bool {
    let (role, other_role) = (one.role(), other.role());
    let is_same_webhook = one.block().field(0, "webhook") == other.block().field(0, "webhook");
    let is_exclusive = role == other_role && (role != Role::ValidatingWebhook || is_same_webhook);
    one.audit_id().is_some()
        || !is_exclusive
        || one.interval().shared_with(other.interval()) <= ROUNDING
}

/// A part, and what it says of its request.
struct Sought<'a> {
    part: &'a TimedBlock,
    interval: Interval,
    target: Target<'a>,
    /// `Pod`, where the part names only a Go type. Custom resources all have the same one.
    kind: Option<&'a str>,
}

impl<'a> Sought<'a> {
    fn of(part: &'a TimedBlock) -> Self {
        let target = part.block().target(0);
        let stored = part.block().stored_type(0).filter(|_| target.resource.is_empty());
        let kind = stored.and_then(|name| name.rsplit('.').next());
        let kind = kind.filter(|&kind| kind != "Unstructured");
        Self { part, interval: part.interval(), target, kind }
    }

    fn key(&self) -> u64 {
        let by_name = || stem_key(self.kind.unwrap_or(self.target.resource));
        self.part.audit_id().map_or_else(by_name, id_key)
    }

    fn fit(&self, group: &Group, request: &Request<'_>) -> Option<(Join, Duration)> {
        let outer = group.block.as_ref().map_or(group.interval(), TimedBlock::interval);
        let outer = Interval::new(outer.start - ROUNDING, outer.end + OVERHANG);
        if !outer.contains(self.interval) || !group.may_be_on(&self.part.observation.origin) {
            return None;
        }
        let gaps = group.gaps_to(self.interval);
        if self.part.audit_id().is_some() {
            return Some((Join::AuditId, gaps.sum()));
        }
        let role = self.part.role();
        let has_it_inside = role != Role::Conversion
            && group.block.as_ref().is_some_and(|own| block::nests_its_parts(own.block()));
        // Only a request calls an admission webhook, so such a call need not line up with anything.
        let is_placed = role.is_admission() || gaps.least() <= LINED_UP;
        let fits = is_placed
            && !has_it_inside
            && self.serves(request)
            && group
                .parts
                .iter()
                .rev()
                .take(SIBLINGS)
                .all(|known| may_share(self.part, &known.block));
        fits.then_some((Join::KeyAndTime, gaps.sum()))
    }

    /// Whether such a request does such work.
    fn serves(&self, request: &Request<'_>) -> bool {
        let (asked, operation) = (&request.target, request.operation);
        let is_of_a_collection = asked.name.is_none() && operation != Operation::Create;
        let is_same_object = self.target.name.zip(asked.name).is_none_or(|(ours, its)| ours == its);
        let does_such_work = match self.part.role() {
            role if role.is_storage() && block::storage_cause(asked) != Cause::Etcd => false,
            Role::MutatingWebhook | Role::ValidatingWebhook => {
                self.target.subresource == asked.subresource && self.admits(operation)
            }
            // A create updates its parent through a subresource, such as a pod's binding.
            Role::GuaranteedUpdate if operation == Operation::Create => {
                asked.subresource.is_some() && is_same_object
            }
            Role::GuaranteedUpdate | Role::EtcdCreate => operation.is_write() && is_same_object,
            Role::EtcdList | Role::CacheList => {
                (is_of_a_collection || operation == Operation::List) && self.lists(asked)
            }
            Role::Serialize => self.part.block().path() == Some(request.path),
            _ => !request.is_stream(),
        };
        does_such_work && self.is_about(asked.resource)
    }

    fn admits(&self, operation: Operation) -> bool {
        match self.part.block().field(0, "operation") {
            // An update or a patch may create its object.
            Some("CREATE") => operation.is_write() && operation != Operation::Delete,
            Some("UPDATE") => matches!(operation, Operation::Update | Operation::Patch),
            Some("DELETE") => operation == Operation::Delete,
            _ => true,
        }
    }

    /// The first segment of a list's key is the namespace, or the one name that it selects.
    fn lists(&self, asked: &Target<'_>) -> bool {
        let has_key = !self.target.resource.is_empty();
        let first = self.target.namespace.or(self.target.name);
        let is_in_its_namespace = asked.namespace.is_none_or(|namespace| first == Some(namespace));
        !has_key || (is_in_its_namespace && self.target.stored_group() == asked.stored_group())
    }

    fn is_about(&self, resource: &str) -> bool {
        match self.kind {
            // The last letter may change: `NetworkPolicy`, `networkpolicies`.
            Some(kind) => {
                let stem = &kind.as_bytes()[..kind.len().saturating_sub(1)];
                resource.len() <= kind.len() + 2
                    && resource
                        .as_bytes()
                        .get(..stem.len())
                        .is_some_and(|it| it.eq_ignore_ascii_case(stem))
            }
            None => self.target.resource.is_empty() || self.target.resource == resource,
        }
    }
}
