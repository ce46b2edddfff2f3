//! Requests were held up before their handler: in the queue, or while their user was checked.

use super::{Diagnosis, distinct, heavy_client, holds};
use crate::diagnose::incident::Explanation;
use crate::diagnose::incident::scene::Scene;
use crate::diagnose::{Call, figures};
use crate::model::Cause;

/// Fewer may be one application, which asks too much.
const SEVERAL_USERS: usize = 3;
const SEVERAL_CALLS: usize = 5;

/// Ordinary traffic is queued: that of many users, of whom none asks more than before.
pub fn flow_control(scene: &Scene<'_>) -> Option<Diagnosis> {
    let is_queued = |call: &Call| call.measured.in_the_queue == Some(true);
    let queued = || scene.calls.iter().copied().filter(|call| is_queued(call));
    let users = figures::rank(queued(), |call| call.user.or(call.client));
    let is_spread = users.len() >= SEVERAL_USERS
        && users.iter().all(|it| it.tally.count as usize * 2 < queued().count());
    let is_known_to_be_usual = !scene.load.is_empty()
        && scene.load.iter().all(|it| it.before.is_some() && !heavy_client::has_grown(it));
    if !are_nearly_all(scene, is_queued) || !is_spread || !is_known_to_be_usual {
        return None;
    }
    let level = figures::rank(queued(), |call| call.priority_level).first().map(|it| it.name);
    holds(
        Explanation::Queued { level, users: users.len() as u64 },
        scene.cite_slowest_call(is_queued),
    )
}

/// No line names it. It is what remains when the server measured the queue and storage to be quick, and
/// only the users whom the apiserver cannot check by itself suffer.
pub fn slow_sign_in(scene: &Scene<'_>) -> Option<Diagnosis> {
    let names = scene.facts.names;
    let is_built_in = |user: &str| user.starts_with("system:");
    let is_one = |call: &Call| {
        call.measured.in_the_queue == Some(false)
            && call.measured.in_etcd != Some(true)
            && matches!(call.cause, Cause::Unknown | Cause::Queue)
            && names.get(call.user).is_some_and(|user| !is_built_in(user))
    };
    let users =
        distinct(scene.calls.iter().filter(|call| is_one(call)).filter_map(|call| call.user));
    let others_were_served =
        scene.load.iter().any(|it| names.get(it.user).is_some_and(is_built_in));
    if !are_nearly_all(scene, is_one) || users.len() < 2 || !others_were_served {
        return None;
    }
    holds(Explanation::SlowSignIn { users: users.len() as u64 }, scene.cite_slowest_call(is_one))
}

fn are_nearly_all(scene: &Scene<'_>, wanted: impl Fn(&Call) -> bool) -> bool {
    let count = scene.calls.iter().filter(|call| wanted(call)).count();
    count >= SEVERAL_CALLS && count * 5 >= scene.calls.len() * 4
}
