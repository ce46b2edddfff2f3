//! Joins the accounts of one request: its audit event, its httplog line and its block.
//! An id alone does not decide, since clients can reuse one.

use foldhash::HashMap;

use super::group::{Gaps, Group};
use super::matching::{DropJoinIf, Fit, Index, ROUNDING, choose, key, uncut};
use super::schedule::{Cutoff, WAIT};
use crate::model::{Body, Duration, Interval, Join, LOGGED_ID_BYTES, Operation, RequestLog};

/// Two accounts of one request end this close, unless it timed out.
const NEAR: Duration = Duration::millis(50);
const LOGGED_AGENT_BYTES: usize = 1024;

/// Returns how many blocks are given up as fitting more than one record.
pub fn join(groups: &mut Vec<Group>, deadline: Cutoff) -> u64 {
    if groups.iter().all(|group| group.record.is_none()) {
        return 0;
    }
    absorb_proxied(groups);
    let is_from = |group: &Group, log| group.record().is_some_and(|record| record.log == log);
    let lacks_event = |group: &Group| is_from(group, RequestLog::Httplog);
    let lacks_line = |group: &Group| is_from(group, RequestLog::Audit) && group.httplog.is_none();
    pair(groups, deadline, lacks_event, lacks_line);

    let lacks_record = |group: &Group| group.record.is_none() && group.operation().is_some();
    let lacks_block = |group: &Group| group.block.is_none();
    pair(groups, deadline, lacks_record, lacks_block)
}

/// An aggregated API server logs the requests that kube-apiserver passes on to it, under the same
/// id. The account that lasts longer is the one that the client lived through.
fn absorb_proxied(groups: &mut Vec<Group>) {
    let mut outer_by_key: HashMap<_, usize> = HashMap::default();
    let mut pairs = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let Some((seen, record)) = group.record.as_ref().zip(group.record()) else { continue };
        if record.id.is_empty() || !record.path.starts_with("/apis/") {
            continue;
        }
        // Accounts come in the order of their ends, so the inner one is usually the first.
        let Some(earlier) = outer_by_key.insert((record.log, &record.id, &record.path), index)
        else {
            continue;
        };
        let Some(other) = &groups[earlier].record else { continue };
        let is_another_writer = (&other.origin.family, &other.origin.server)
            != (&seen.origin.family, &seen.origin.server);
        if is_another_writer && other.interval.overlaps(seen.interval.padded(WAIT)) {
            let is_outer = seen.interval.length() >= other.interval.length();
            pairs.push(if is_outer { (index, earlier) } else { (earlier, index) });
            outer_by_key.remove(&(record.log, &record.id, &record.path));
        }
    }
    for (outer, inner) in pairs {
        if groups[outer].block.is_none() || groups[inner].block.is_none() {
            let mut inner = std::mem::take(&mut groups[inner]);
            groups[outer].learn_from_proxied(inner.record.take());
            absorb(&mut groups[outer], inner, Join::AuditId);
        }
    }
    groups.retain(|group| !group.is_empty());
}

fn pair(
    groups: &mut Vec<Group>,
    deadline: Cutoff,
    is_child: impl Fn(&Group) -> bool,
    is_parent: impl Fn(&Group) -> bool,
) -> u64 {
    let accounts = |wanted: &dyn Fn(&Group) -> bool| -> Vec<LoggedAccount<'_>> {
        let chosen = groups.iter().enumerate().filter(|(_, group)| wanted(group));
        chosen.filter_map(|(index, group)| LoggedAccount::of(index, group)).collect()
    };
    let children = accounts(&is_child);
    if children.is_empty() {
        return 0;
    }
    let parents = accounts(&is_parent);
    let index = Index::new(parents.iter().enumerate().flat_map(|(place, parent)| {
        [parent.id_key(), parent.path_key()].map(|key| (key, parent.interval, place))
    }));
    let mut fits = Vec::new();
    for child in &children {
        let near = index.near([child.id_key()], child.interval);
        fits.extend(near.into_iter().filter_map(|place| child.fit(&parents[place])));
    }

    let choice = choose(fits, DropJoinIf::RivalIsCloseAndFree, |_, _| false);
    let is_due = |index: usize| deadline.has_passed(groups[index].due);
    let given_up = choice.ambiguous.iter().filter(|&&child| is_due(child)).count();
    // A close fit is made at once, so that the two are no rivals for a part or an etcd call.
    let is_sure = |fit: &Fit| {
        let (child, parent) = (&groups[fit.child], &groups[fit.parent]);
        fit.join == Join::AuditId
            && Gaps::between(child.interval(), parent.interval()).end <= NEAR
            && child.blocks().all(|timed| timed.block().is_whole())
    };
    let mut joins = choice.joins;
    joins.retain(|fit| is_sure(fit) || is_due(fit.child) || is_due(fit.parent));
    for fit in joins {
        let child = std::mem::take(&mut groups[fit.child]);
        absorb(&mut groups[fit.parent], child, fit.join);
    }
    groups.retain(|group| !group.is_empty());
    given_up as u64
}

fn absorb(group: &mut Group, other: Group, join: Join) {
    if other.record.is_none() && other.block.is_some() {
        group.record_join = Some(join);
    }
    group.record_join = group.record_join.or(other.record_join);
    group.block = group.block.take().or(other.block);
    if let Some(line) = other.record {
        let event = group.record.as_mut().map(|event| &mut event.body);
        if let (Some(Body::Request(event)), Some(line)) = (event, line.request()) {
            // Some servers annotate nothing, and then httplog alone has the waits.
            event.latencies.queue = event.latencies.queue.max(line.latencies.queue);
            event.latencies.auth = event.latencies.auth.max(line.latencies.auth);
        }
        group.httplog = Some(Box::new(line));
    }
    group.httplog = group.httplog.take().or(other.httplog);
    group.proxied.extend(other.proxied);
    group.parts.extend(other.parts);
    group.calls.extend(other.calls);
    group.errors.extend(other.errors);
    group.reschedule();
}

/// What one log says of a request.
struct LoggedAccount<'a> {
    index: usize,
    group: &'a Group,
    id: Option<&'a str>,
    operation: Operation,
    path: &'a str,
    user_agent: Option<&'a str>,
    address: Option<&'a str>,
    interval: Interval,
}

impl<'a> LoggedAccount<'a> {
    fn of(index: usize, group: &'a Group) -> Option<Self> {
        let request = group.request()?;
        Some(Self {
            index,
            group,
            id: group.audit_id(),
            operation: request.operation,
            path: request.path,
            user_agent: request.user_agent,
            address: request.address,
            interval: group.interval(),
        })
    }

    /// By the id or, lacking one, by the path.
    fn id_key(&self) -> u64 {
        self.id.map_or_else(|| self.path_key(), |id| key((uncut(id), self.path)))
    }

    fn path_key(&self) -> u64 {
        key(self.path)
    }

    fn fit(&self, parent: &Self) -> Option<Fit> {
        let gaps = Gaps::between(self.interval, parent.interval);
        let agree = |ours: Option<&str>, theirs: Option<&str>, limit| {
            ours.zip(theirs).is_none_or(|(ours, theirs)| is_logged_form(ours, theirs, limit))
        };
        let is_same_request = self.path == parent.path
            && self.operation.method() == parent.operation.method()
            && self.is_during(parent)
            && self.group.server().is_none_or(|server| parent.group.may_be_on(server));
        let join = if self.id.is_some() {
            agree(self.id, parent.id, LOGGED_ID_BYTES).then_some(Join::AuditId)?
        } else {
            // A watch that was open all along must not pass for a list of the same path.
            let is_alike = agree(self.user_agent, parent.user_agent, LOGGED_AGENT_BYTES)
                && parent.operation != Operation::Watch
                && gaps.least() <= NEAR;
            is_alike.then_some(Join::KeyAndTime)?
        };
        // A proxy may stand between, so another address is a worse fit and no more.
        let is_elsewhere = self.address.zip(parent.address).is_some_and(|(ours, its)| ours != its);
        let misfit = gaps.sum() + if is_elsewhere { NEAR } else { Duration::ZERO };
        is_same_request.then_some(Fit { join, misfit, child: self.index, parent: parent.index })
    }

    /// A block starts after its request's receipt. httplog's clock runs only near the audit log's.
    fn is_during(&self, parent: &Self) -> bool {
        if self.group.record.is_some() {
            self.interval.padded(NEAR).overlaps(parent.interval)
        } else {
            parent.interval.padded(ROUNDING).contains(Interval::at(self.interval.start))
        }
    }
}

/// Whether a value is the record's, which the server may have cut at `limit`.
fn is_logged_form(logged: &str, whole: &str, limit: usize) -> bool {
    logged == whole
        || (whole.len() > limit
            && logged.as_bytes().get(..limit - 4) == whole.as_bytes().get(..limit - 4))
}
