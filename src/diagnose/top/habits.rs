//! The ways of asking that cost an apiserver more than they need to.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::diagnose::distinct::Selected;
use crate::model::{CountedKind, CountedRequest, Duration, Instant, Label, LabelTable, MINUTE};

/// A way of asking is a habit if it recurs often enough within one such time.
const WINDOW: Duration = Duration::seconds(600);
/// The server lets a watch run for five to ten minutes.
const BRIEF_WATCH: Duration = MINUTE;
/// With more, the less frequent half is forgotten.
const MOST_FOLLOWED: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HabitKind {
    NoLimit,
    SkipsTheCache,
    BriefWatches,
    /// It gets this status again and again.
    Repeats(u16),
}

/// What one user does, through one program, with one resource.
pub struct Habit {
    pub kind: HabitKind,
    pub client: Box<str>,
    pub user: Box<str>,
    pub resource: Box<str>,
    pub count: u64,
    is_established: bool,
    /// When the current window began, and how many it has had.
    window: (Instant, u64),
}

#[derive(Default)]
pub struct HabitLog(HashMap<u64, Habit>);

impl HabitKind {
    fn of(request: &CountedRequest) -> [Option<Self>; 2] {
        match (request.status, request.kind) {
            (status @ (403 | 404 | 409), _) => [Some(Self::Repeats(status)), None],
            (_, CountedKind::List { has_no_limit, skips_the_cache }) => [
                has_no_limit.then_some(Self::NoLimit),
                skips_the_cache.then_some(Self::SkipsTheCache),
            ],
            // A kubelet watches each pod's Secrets by name, for as long as the pod lives.
            (0 | 200, CountedKind::Watch { is_of_one_object: false }) => [
                (request.is_timed && request.time < BRIEF_WATCH).then_some(Self::BriefWatches),
                None,
            ],
            _ => [None, None],
        }
    }

    /// How many within the window make a habit. A few conflicts and misses are part of any work.
    fn threshold(self) -> u64 {
        if matches!(self, Self::Repeats(_)) { 20 } else { 10 }
    }
}

impl HabitLog {
    pub fn add(&mut self, selected: &Selected<'_>) {
        let now = selected.seen.interval.end;
        for request in selected.requests {
            for kind in HabitKind::of(request).into_iter().flatten() {
                self.note(kind, &selected.load.labels, request.label, now);
            }
        }
    }

    fn note(&mut self, kind: HabitKind, labels: &LabelTable, label: u16, now: Instant) {
        let Label { client, user, resource, .. } = labels.get(label);
        let key = FixedState::default().hash_one((kind, client, user, resource));
        if self.0.len() >= MOST_FOLLOWED && !self.0.contains_key(&key) {
            self.forget_the_lesser_half();
        }
        let habit = self.0.entry(key).or_insert_with(|| {
            let [client, user, resource] = [client, user, resource].map(Into::into);
            Habit {
                kind,
                client,
                user,
                resource,
                count: 0,
                is_established: false,
                window: (now, 0),
            }
        });
        if now - habit.window.0 > WINDOW {
            habit.window = (now, 0);
        }
        habit.window.1 += 1;
        habit.count += 1;
        habit.is_established |= habit.window.1 >= kind.threshold();
    }

    fn forget_the_lesser_half(&mut self) {
        let mut ranks = Vec::from_iter(self.0.iter().map(|(&key, habit)| (habit.count, key)));
        let middle = *ranks.select_nth_unstable(MOST_FOLLOWED / 2).1;
        self.0.retain(|&key, habit| (habit.count, key) > middle);
    }

    /// By their kinds, and the most frequent first.
    pub fn finish(self) -> Vec<Habit> {
        let mut habits = Vec::from_iter(self.0.into_values().filter(|it| it.is_established));
        habits.sort_by_cached_key(|it| {
            (it.kind, Reverse(it.count), [&it.client, &it.user, &it.resource].map(Clone::clone))
        });
        habits
    }
}
