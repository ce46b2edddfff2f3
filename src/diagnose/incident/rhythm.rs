//! What the timings of one process's work show of how it was held up.
//!
//! | Held up by | Work begins | Work ends |
//! | --- | --- | --- |
//! | Having no CPU | In bursts | In the same bursts |
//! | Something else that stalls | At any time | In bursts |
//! | A slow network | At any time | At any time |

use crate::model::{Duration, Instant, Interval};

/// A process that is let run for a moment does all that it can within this.
const BURST: Duration = Duration::millis(80);
const SILENCE: Duration = Duration::millis(250);
/// Calls that one stall held end within this of one another.
const RELEASE: Duration = Duration::millis(25);

const QUOTA_PERIOD: Duration = Duration::millis(100);
/// By chance, so many are on one beat less than once in ten thousand times.
const MANY_PERIODS: usize = 15;

/// The usual pause of a process that ran only in bursts, if it did.
///
/// Clients that a stall lets go send their next requests together too. But others go on arriving
/// in between, and it takes several bursts to rule out chance.
pub fn usual_pause(work: impl IntoIterator<Item = Interval>) -> Option<Duration> {
    let work: Vec<Interval> = work.into_iter().collect();
    let moments = sorted(work.iter().flat_map(|it| [it.start, it.end]));
    let groups: Vec<&[Instant]> = together(&moments).collect();
    let is_burst =
        |group: &&&[Instant]| group.len() >= 3 && group[group.len() - 1] - group[0] <= BURST;
    let in_bursts: usize = groups.iter().filter(is_burst).map(|burst| burst.len()).sum();
    let starts = sorted(work.iter().filter(|it| it.length() >= SILENCE).map(|it| it.start));
    let wakings = together(&starts).filter(|starts| starts.len() >= 2).count();
    if in_bursts * 100 < moments.len() * 85 || wakings < 3 {
        return None;
    }
    let mut pauses: Vec<_> =
        groups.windows(2).map(|it| it[1][0] - it[0][it[0].len() - 1]).collect();
    pauses.sort_unstable();
    // The longest gaps may hold a burst in which nothing was logged.
    pauses.get(pauses.len().saturating_sub(1) / 2).copied()
}

fn together(sorted: &[Instant]) -> impl Iterator<Item = &[Instant]> {
    sorted.chunk_by(|one, next| *next - *one < SILENCE)
}

/// Whether each piece of work took its own time, where a stall would have let many go at once.
pub fn is_steady_delay(work: impl IntoIterator<Item = Interval>) -> bool {
    let ends = sorted(work.into_iter().map(|it| it.end));
    let (mut releases, mut last) = (0, Instant::MIN);
    for &end in &ends {
        if end - last > RELEASE {
            releases += 1;
            last = end;
        }
    }
    // A stall of half a second lets work go at most twice in a second.
    let span = ends.last().zip(ends.first()).map_or(Duration::ZERO, |(&last, &first)| last - first);
    let is_frequent = Duration::millis(200) * releases >= span;
    releases >= 6 && (releases as usize * 3 >= ends.len() * 2 || is_frequent)
}

/// Whether nine in ten of the ends fall into one third of the period, over many periods.
pub fn is_on_a_quotas_beat(work: &[Interval]) -> bool {
    let mut ends = sorted(work.iter().map(|it| it.end));
    ends.dedup_by(|next, last| *next - *last < QUOTA_PERIOD / 2);
    let mut phases = Vec::from_iter(ends.iter().map(|&end| end - end.floor(QUOTA_PERIOD)));
    phases.sort_unstable();
    let wrapped =
        Vec::from_iter(phases.iter().copied().chain(phases.iter().map(|&it| it + QUOTA_PERIOD)));
    let together = |(index, &phase): (usize, &Duration)| {
        wrapped.partition_point(|&it| it <= phase + QUOTA_PERIOD / 3) - index
    };
    // Times that were rounded are on any beat.
    let is_exact = phases.chunk_by(|one, next| one == next).count() * 2 > phases.len();
    phases.len() >= MANY_PERIODS
        && is_exact
        && phases.iter().enumerate().map(together).any(|count| count * 10 >= phases.len() * 9)
}

fn sorted(moments: impl Iterator<Item = Instant>) -> Vec<Instant> {
    let mut moments: Vec<Instant> = moments.collect();
    moments.sort_unstable();
    moments
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::calls::samples::millis;

    /// Work that arrives every 70 ms, with the times that `served` gives it.
    fn judged(served: fn(i64) -> Interval) -> (Option<i64>, bool) {
        let work = || (0..60).map(|index| served(index * 70));
        (usual_pause(work()).map(Duration::whole_millis), is_steady_delay(work()))
    }

    fn next_wake(time: i64) -> i64 {
        time / 700 * 700 + 700
    }

    #[test]
    fn pauses_stalls_and_delays_are_told_apart() {
        assert_eq!(judged(|at| millis(next_wake(at), next_wake(at) + 700)), (Some(700), false));
        assert_eq!(judged(|at| millis(at, next_wake(at))), (None, false));
        assert_eq!(judged(|at| millis(at, at + 600)), (None, true));
    }

    #[test]
    fn requests_that_follow_a_release_show_no_pause() {
        let held = [0, 10, 450, 800, 930].map(|start| millis(start, 1620));
        let following = [1622, 1623, 1624, 1625, 1626].map(|start| millis(start, 2700));
        assert_eq!(usual_pause(held.into_iter().chain(following)), None);
    }

    #[test]
    fn a_few_calls_far_apart_show_no_pause() {
        assert_eq!(usual_pause((0..9).map(|index| millis(index * 2000, index * 2000 + 700))), None);
    }
}
