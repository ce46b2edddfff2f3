//! Puts the signs of trouble on each track together into stretches of time.

use std::collections::BTreeMap;

use super::bursts::Bursts;
use super::signs::{ENOUGH_SIGNS, Sign, Weight};
use crate::diagnose::track::TroubleTrack;
use crate::model::{Duration, Instant, Interval, MINUTE, SECOND, SLOW, Times};

/// Trouble that lasts longer may be a cluster's steady state, and have bursts in it.
pub const LONG_SPELL: Duration = MINUTE;
/// Fewer signs than [`ENOUGH_SIGNS`] are an incident only if they add up to this.
const ENOUGH_WAITING: Duration = Duration::seconds(4);
/// A few stale tokens are everyday.
const ENOUGH_REJECTIONS: u64 = 20;
const ENOUGH_RECURRENCES: u64 = 10;
/// A member that is restarted is back sooner.
const ENOUGH_ABSENCE: Duration = Duration::seconds(45);

/// Signs that hang together.
#[derive(Clone, Default)]
pub struct Stretch {
    pub interval: Interval,
    /// It decides which rules apply. Signs of other tracks may have been taken in.
    pub track: TroubleTrack,
    /// In the order of their starts.
    pub signs: Vec<Sign>,
    /// For steady trouble, the times of the bursts that were taken out of it, in order.
    pub gaps: Vec<Interval>,
    pub is_a_burst: bool,
}

impl Stretch {
    /// Nothing if all of them are incidental.
    pub fn of(track: TroubleTrack, signs: Vec<Sign>) -> Option<Self> {
        let telling = signs.iter().filter(|sign| sign.weight != Weight::Incidental);
        let interval = telling.map(|sign| sign.interval).reduce(Interval::hull)?;
        Some(Self { interval, track, signs, ..Self::default() })
    }

    /// Indices into the calls.
    pub fn calls(&self) -> impl Iterator<Item = u32> {
        self.signs.iter().filter_map(|sign| sign.call)
    }

    pub fn is_steady(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub fn has_gap_at(&self, time: Interval) -> bool {
        let next = self.gaps.get(self.gaps.partition_point(|gap| gap.end < time.start));
        next.is_some_and(|gap| gap.overlaps(time))
    }

    /// It stays on its own track.
    pub fn with(&self, other: &Self) -> Self {
        let mut signs = [&self.signs[..], &other.signs].concat();
        signs.sort_by_key(|sign| (sign.interval, sign.call));
        Self {
            interval: self.interval.hull(other.interval),
            track: self.track,
            signs,
            gaps: self.gaps.clone(),
            is_a_burst: self.is_a_burst,
        }
    }

    pub fn is_an_incident(&self) -> bool {
        let (mut count, mut waiting) = (0, Duration::ZERO);
        for sign in self.signs.iter().filter(|sign| sign.weight != Weight::Incidental) {
            count += sign.weight.count();
            waiting += sign.interval.length();
        }
        match self.track {
            TroubleTrack::Credentials => count >= ENOUGH_REJECTIONS,
            TroubleTrack::Recurring => count >= ENOUGH_RECURRENCES,
            TroubleTrack::Member(_) => self.interval.length() >= ENOUGH_ABSENCE,
            _ => count >= ENOUGH_SIGNS || waiting >= ENOUGH_WAITING,
        }
    }

    /// Another way to see a long one: each burst, and last the steady rest. Nothing if it has no burst.
    pub fn parts(&self) -> Vec<Self> {
        if self.interval.length() <= LONG_SPELL || self.track != TroubleTrack::Core {
            return Vec::new();
        }
        let bursts = Bursts::of(&self.signs, self.interval);
        let crowded =
            spells(self.track, self.signs.iter().copied().filter(|sign| bursts.has(sign)));
        let gaps: Vec<Interval> =
            crowded.iter().filter(|it| it.is_an_incident()).map(|burst| burst.interval).collect();
        if gaps.is_empty() {
            return Vec::new();
        }
        let empty = |&interval: &Interval| Self { interval, is_a_burst: true, ..Self::default() };
        let (mut parts, mut steady) =
            (Vec::from_iter(gaps.iter().map(empty)), empty(&self.interval));
        for &sign in &self.signs {
            let next = gaps.partition_point(|gap| gap.end < sign.interval.end);
            let burst = parts.get_mut(next).filter(|burst| burst.interval.contains(sign.interval));
            burst.unwrap_or(&mut steady).signs.push(sign);
        }
        parts.push(Self { gaps, is_a_burst: false, ..steady });
        parts.retain(Self::is_an_incident);
        parts
    }
}

/// The spells of all tracks. A few slow calls that make no incident on their own track count on the core's.
pub fn find(signs: Vec<Sign>) -> Vec<Stretch> {
    let is_a_slow_call = |sign: &Sign| sign.call.is_some() && sign.interval.length() >= SLOW;
    let of_all_kinds =
        signs.iter().copied().filter(|it| it.track == TroubleTrack::Core && is_a_slow_call(it));
    let slow_for_all: Times = spells(TroubleTrack::Core, of_all_kinds)
        .iter()
        .filter(|it| it.is_an_incident())
        .map(|it| it.interval.padded(SECOND))
        .collect();
    let mut by_track: BTreeMap<TroubleTrack, Vec<Sign>> = BTreeMap::new();
    for sign in signs {
        // Nothing says that its time was spent behind the proxy, and other requests were slow too.
        let is_like_the_rest = matches!(sign.track, TroubleTrack::Aggregated(_))
            && is_a_slow_call(&sign)
            && slow_for_all.contains(sign.interval);
        let track = if sign.weight == Weight::Incidental || is_like_the_rest {
            TroubleTrack::Core
        } else {
            sign.track
        };
        by_track.entry(track).or_default().push(sign);
    }
    let (mut core, mut found) =
        (by_track.remove(&TroubleTrack::Core).unwrap_or_default(), Vec::new());
    for spell in by_track.into_iter().flat_map(|(track, signs)| spells(track, signs)) {
        if spell.is_an_incident() {
            found.push(spell);
        } else {
            core.extend(
                spell
                    .signs
                    .iter()
                    .filter(|it| it.call.is_some() || matches!(it.track, TroubleTrack::Callee(..))),
            );
        }
    }
    core.sort_by_key(|sign| (sign.interval, sign.call));
    found.extend(spells(TroubleTrack::Core, core));
    found
}

/// `signs` are in the order of their starts.
pub fn spells(track: TroubleTrack, signs: impl IntoIterator<Item = Sign>) -> Vec<Stretch> {
    let mut spells: Vec<Stretch> = Vec::new();
    for sign in signs {
        match (spells.last_mut(), sign.weight) {
            (Some(spell), Weight::Incidental) if spell.interval.overlaps(sign.interval) => {
                spell.signs.push(sign)
            }
            (_, Weight::Incidental) => {}
            (Some(spell), _) if spell.interval.padded(track.lull()).overlaps(sign.interval) => {
                spell.interval = spell.interval.hull(sign.interval);
                spell.signs.push(sign);
            }
            _ => spells.extend(Stretch::of(track, vec![sign])),
        }
    }
    spells
}

/// The last moment of `range` that is in no spell or, failing that, in none on the core's track.
pub fn calm_moment(signs: &[Sign], range: Interval) -> Instant {
    let last_without = |counts: fn(&Sign) -> bool| {
        let troubled: Times = signs
            .iter()
            .filter(|it| counts(it))
            .map(|it| it.interval.padded(it.track.lull()))
            .collect();
        troubled.gaps().filter(|gap| gap.overlaps(range)).last().map(|gap| gap.end.min(range.end))
    };
    last_without(|_| true)
        .or_else(|| last_without(|sign| sign.track == TroubleTrack::Core))
        .unwrap_or(range.end)
}
