//! Which stretches are one incident, and which stretch is several. One root cause makes one incident.

use super::Facts;
use super::rules::{self, ONSET};
use super::scene::Scene;
use super::signs::{Sign, Weight};
use super::stretches::{LONG_SPELL, Stretch};
use crate::diagnose::track::TroubleTrack;
use crate::model::{Cause, Duration, Instant, Interval, Reason, SECOND, Times};

/// An effect may be seen this long before its cause is, or after it has ended.
const SLACK: Duration = Duration::seconds(6);

struct Judged {
    stretch: Stretch,
    reason: Option<Reason>,
}

pub fn incidents(spells: Vec<Stretch>, facts: &Facts<'_>) -> Vec<Stretch> {
    let (core, sides): (Vec<_>, Vec<_>) =
        spells.into_iter().partition(|it| it.track == TroubleTrack::Core);
    let core = core
        .into_iter()
        .flat_map(|it| whole_or_parts(it, facts))
        .flat_map(|it| one_or_two(it, facts));
    let mut all: Vec<Judged> = core.map(|it| Judged::new(it, facts)).collect();
    // The queue comes last, since trouble on any other track may fill it.
    let (queued, sides): (Vec<_>, Vec<_>) =
        sides.into_iter().partition(|it| it.track == TroubleTrack::Queue);
    for side in sides.into_iter().chain(queued) {
        let mut merged = Judged::new(side, facts);
        all.retain(|other| {
            let is_near = other
                .stretch
                .interval
                .padded(TroubleTrack::Core.lull())
                .overlaps(merged.stretch.interval);
            let both = is_near.then(|| {
                other
                    .with_its_effect(&merged, facts)
                    .or_else(|| merged.with_its_effect(other, facts))
            });
            both.flatten().map(|both| merged = both).is_none()
        });
        all.push(merged);
    }
    all.into_iter().map(|it| it.stretch).filter(Stretch::is_an_incident).collect()
}

impl Judged {
    fn new(stretch: Stretch, facts: &Facts<'_>) -> Self {
        Self { reason: reason(&stretch, facts), stretch }
    }

    /// Both as one, if this one's root cause accounts for the other.
    fn with_its_effect(&self, other: &Self, facts: &Facts<'_>) -> Option<Self> {
        let (own, its) = (&self.stretch, &other.stretch);
        let slack = SLACK.max(its.track.lull().min(own.interval.length()));
        let is_within = own.interval.padded(slack).contains(its.interval);
        let is_core = |it: &Stretch| it.track == TroubleTrack::Core;
        // Steady trouble is no cause of what merely falls into it.
        let outlasts_it = own.interval.length() > LONG_SPELL.max(its.interval.length() * 4);
        if own.is_steady() || its.is_steady() || (outlasts_it && !is_core(own)) {
            return None;
        }
        let both = Self::new(own.with(its), facts);
        let has_errors =
            its.signs.iter().any(|sign| sign.call.is_none() && sign.track == its.track);
        let is_one = match (both.reason, other.reason) {
            (Some(shared), _) if is_within && its.track.may_follow_from(shared, has_errors) => {
                self.reason.is_none_or(|it| it == shared)
            }
            (Some(shared), Some(its_own)) => {
                shared == its_own
                    && self.reason == Some(shared)
                    && (is_core(own) || is_core(its) || own.track == its.track)
            }
            (Some(shared), None) => {
                self.reason.is_none_or(|it| it == shared)
                    && (is_core(own) || may_take_in(own.track, its, facts))
                    && (is_within || is_core(its))
            }
            (None, its_own) => {
                is_core(own) && is_within && self.reason.is_none() && its_own.is_none()
            }
        };
        is_one.then_some(both)
    }
}

/// A stock server does not say where a request's time went, so such calls are on the core's track.
fn may_take_in(track: TroubleTrack, other: &Stretch, facts: &Facts<'_>) -> bool {
    let causes = || other.calls().map(|index| facts.calls[index as usize].cause);
    let elsewhere = causes().filter(|&it| it != Cause::Unknown && !it.is_callee()).count();
    match track {
        TroubleTrack::Callee(..) | TroubleTrack::Aggregated(_) => elsewhere * 2 <= causes().count(),
        _ => track == TroubleTrack::Queue,
    }
}

fn reason(stretch: &Stretch, facts: &Facts<'_>) -> Option<Reason> {
    Some(rules::diagnose(&Scene::new(stretch, Instant::MIN, facts))?.explanation.reason())
}

/// Long trouble with bursts is one incident only if one reason accounts for all of it.
fn whole_or_parts(whole: Stretch, facts: &Facts<'_>) -> Vec<Stretch> {
    let parts = whole.parts();
    let agrees =
        |part: &Stretch, shared| reason(part, facts).map_or(!part.is_steady(), |own| own == shared);
    let has_one_reason = || {
        reason(&whole, facts).is_some_and(|shared| parts.iter().all(|part| agrees(part, shared)))
    };
    if parts.is_empty() || has_one_reason() { vec![whole] } else { parts }
}

/// One fault may follow another with hardly a pause. They are two if the first has a reason outside etcd,
/// which holds no longer. The second begins where a line states it, or else after the longest pause.
fn one_or_two(whole: Stretch, facts: &Facts<'_>) -> Vec<Stretch> {
    use Reason::*;
    let fault = facts.events_starting_in(whole.interval).iter().find(|it| {
        matches!(it.kind.supports(), Some(EtcdDisk | EtcdQuota | EtcdDiskFull | EtcdTls))
    });
    let troubled: Times = whole
        .signs
        .iter()
        .filter(|it| it.weight != Weight::Incidental)
        .map(|it| it.interval)
        .collect();
    let pauses = troubled.gaps().filter(|it| whole.interval.contains(*it) && it.length() >= SECOND);
    let onset = fault
        .map(|it| it.interval.start)
        .or_else(|| Some(pauses.max_by_key(|it| it.length())?.end));
    let two = || {
        let onset = onset.filter(|&it| it - whole.interval.start >= ONSET && !whole.is_steady())?;
        let (before, after) = whole.signs.iter().partition(|it: &&Sign| it.interval.end < onset);
        let (before, after) = (Stretch::of(whole.track, before)?, Stretch::of(whole.track, after)?);
        let first =
            reason(&before, facts).filter(|it| !it.is_in_etcd() && before.is_an_incident())?;
        let since = Stretch { interval: Interval::new(onset, after.interval.end), ..after.clone() };
        let has_ended = rules::all_that_hold(&Scene::new(&since, Instant::MIN, facts))
            .all(|it| it.explanation.reason() != first);
        let is_stated = |it: Reason| {
            fault.map_or(it == EtcdElection, |fault| fault.kind.supports() == Some(it))
        };
        (has_ended && reason(&after, facts).is_some_and(is_stated)).then(|| vec![before, after])
    };
    two().unwrap_or_else(|| vec![whole])
}
