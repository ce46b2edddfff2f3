//! Finds the traces that one thing held up, and then let go together.

use super::{Call, Name};
use crate::model::Split;
use crate::model::time::{Duration, Interval};

/// Measured from a stall's first end, not its latest, so that on a busy server ends do not chain.
const RELEASE: Duration = Duration::millis(100);
const EPISODE_GAP: Duration = Duration::millis(250);

/// A stall, or an episode of several.
#[derive(Clone, Copy, Debug)]
pub struct Stall {
    pub server: Option<Name>,
    pub interval: Interval,
    pub traces: u64,
    pub stalls: u64,
    /// The time of its own traces, which alone decides its cause.
    pub split: Split,
}

impl Stall {
    fn of(call: &Call) -> Self {
        let (server, interval) = (call.server, call.interval);
        Self { server, interval, traces: 1, stalls: 0, split: call.split }
    }

    fn absorb(&mut self, other: &Self) {
        self.interval = self.interval.hull(other.interval);
        self.traces += other.traces;
        self.stalls += other.stalls;
        self.split += other.split;
    }
}

/// `calls` are in the order of their ends. The stalls are in that of server and start.
pub fn stalls(calls: &[Call]) -> Vec<Stall> {
    // A request that was refused at once was not held up.
    let is_held = |call: &&Call| !call.has_failed || call.duration() >= RELEASE;
    let mut by_server: Vec<&Call> = calls.iter().filter(is_held).collect();
    by_server.sort_by_key(|call| call.server);
    let (mut rest, mut stalls) = (by_server.as_slice(), Vec::new());
    while let Some((first, later)) = rest.split_first() {
        let released = first.interval.end;
        let ends_with_it =
            |call: &&&Call| call.server == first.server && call.interval.end - released <= RELEASE;
        let together = later.iter().take_while(ends_with_it).count();
        let mut stall = Stall { stalls: 1, ..Stall::of(first) };
        for call in later[..together].iter().filter(|call| call.interval.start < released) {
            stall.absorb(&Stall::of(call));
        }
        stalls.extend((stall.traces > 1).then_some(stall));
        rest = if stall.traces > 1 { &later[together..] } else { later };
    }
    stalls.sort_by_key(|stall| (stall.server, stall.interval.start));
    stalls
}

/// The worst first, by the time that their traces waited.
pub fn episodes(stalls: &[Stall]) -> Vec<Stall> {
    let mut episodes: Vec<Stall> = Vec::new();
    for stall in stalls {
        match episodes.last_mut() {
            Some(episode)
                if episode.server == stall.server
                    && stall.interval.start - episode.interval.end <= EPISODE_GAP =>
            {
                episode.absorb(stall)
            }
            _ => episodes.push(*stall),
        }
    }
    episodes.sort_by_key(|episode| std::cmp::Reverse(episode.split.total()));
    episodes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::calls::samples::{call, millis};

    fn calls(times: impl IntoIterator<Item = (i64, i64)>) -> Vec<Call> {
        times.into_iter().map(|(start, end)| call(millis(start, end))).collect()
    }

    #[test]
    fn a_stall_takes_two_that_overlap_and_end_together() {
        let found =
            stalls(&calls([(0, 1000), (400, 1090), (500, 1200), (5000, 5050), (5060, 5100)]));
        assert_eq!(
            found.iter().map(|stall| (stall.interval, stall.traces)).collect::<Vec<_>>(),
            [(millis(0, 1090), 2)]
        );
    }

    #[test]
    fn ends_do_not_chain_on_a_busy_server() {
        let found = stalls(&calls((0..1000).map(|n| (n * 40, n * 40 + 600))));
        assert_eq!(found.iter().map(|stall| stall.traces).max(), Some(3));
    }

    #[test]
    fn stalls_within_a_quarter_second_are_one_episode() {
        let found = stalls(&calls([
            (0, 600),
            (0, 600),
            (850, 1500),
            (850, 1500),
            (1751, 2400),
            (1751, 2400),
        ]));
        assert_eq!(
            episodes(&found).iter().map(|episode| episode.stalls).collect::<Vec<_>>(),
            [2, 1]
        );
    }
}
