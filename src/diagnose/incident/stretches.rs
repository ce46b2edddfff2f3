//! Puts the signs of trouble together into the stretches of time that are incidents.

use super::Facts;
use super::bursts::Bursts;
use super::signs::{self, ENOUGH_SIGNS, Sign, Weight};
use crate::model::{Cause, Duration, Interval, MINUTE};

/// Trouble that pauses for longer is over.
const LULL: Duration = Duration::seconds(3);
/// A webhook that is slow for longer than this is an incident of its own, and hides no other.
const LONG_SPELL: Duration = MINUTE;
/// Fewer signs than [`ENOUGH_SIGNS`] are an incident only if they add up to this.
const ENOUGH_WAITING: Duration = Duration::seconds(4);

#[derive(Default)]
pub struct Stretch {
    pub interval: Interval,
    /// Indices into the calls.
    pub calls: Vec<u32>,
    /// For steady trouble, the times of the bursts that were taken out of it, in order.
    pub gaps: Vec<Interval>,
    /// For a long one with bursts, another way to see it: each burst, and last the steady rest.
    pub parts: Vec<Stretch>,
}

impl Stretch {
    pub fn is_steady(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub fn has_gap_at(&self, time: Interval) -> bool {
        let next = self.gaps.get(self.gaps.partition_point(|gap| gap.end < time.start));
        next.is_some_and(|gap| gap.overlaps(time))
    }
}

#[derive(Default)]
pub struct Stretches {
    /// In the order of their starts.
    pub incidents: Vec<Stretch>,
    /// Each time that trouble of any kind went on for longer than [`LONG_SPELL`].
    pub long_spells: Vec<Interval>,
}

pub fn find(facts: &Facts<'_>) -> Stretches {
    let mut signs = signs::all(facts);
    signs.sort_unstable_by_key(|sign| (sign.interval, sign.call));
    let mut found = Stretches::default();
    for spell in spells(signs) {
        if spell.interval.length() <= LONG_SPELL {
            found.incidents.extend(spell.incident());
        } else {
            found.long_spells.push(spell.interval);
            let with_parts = |it: &Spell| Some(Stretch { parts: it.parts(), ..it.incident()? });
            found.incidents.extend(untangle(spell.signs).iter().filter_map(with_parts));
        }
    }
    found.incidents.sort_by_key(|stretch| stretch.interval);
    found
}

struct Spell {
    interval: Interval,
    signs: Vec<Sign>,
}

impl Spell {
    fn incident(&self) -> Option<Stretch> {
        let (mut count, mut waiting) = (0, Duration::ZERO);
        for sign in self.signs.iter().filter(|sign| sign.weight != Weight::Incidental) {
            count += sign.weight.count();
            waiting += sign.interval.length();
        }
        let calls = self.signs.iter().filter_map(|sign| sign.call);
        (count >= ENOUGH_SIGNS || waiting >= ENOUGH_WAITING).then(|| Stretch {
            interval: self.interval,
            calls: calls.collect(),
            ..Stretch::default()
        })
    }

    /// Nothing if it is short or has no burst.
    fn parts(&self) -> Vec<Stretch> {
        if self.interval.length() <= LONG_SPELL {
            return Vec::new();
        }
        let bursts = Bursts::of(&self.signs, self.interval);
        let crowded = spells(self.signs.iter().copied().filter(|sign| bursts.has(sign)).collect());
        let gaps: Vec<Interval> =
            crowded.iter().filter_map(Spell::incident).map(|burst| burst.interval).collect();
        if gaps.is_empty() {
            return Vec::new();
        }
        let empty = |&interval: &Interval| Self { interval, signs: Vec::new() };
        let (mut parts, mut steady) =
            (Vec::from_iter(gaps.iter().map(empty)), empty(&self.interval));
        for &sign in &self.signs {
            let next = gaps.partition_point(|gap| gap.end < sign.interval.end);
            let burst = parts.get_mut(next).filter(|burst| burst.interval.contains(sign.interval));
            burst.unwrap_or(&mut steady).signs.push(sign);
        }
        let steady = steady.incident().map(|steady| Stretch { gaps, ..steady });
        parts.iter().filter_map(Spell::incident).chain(steady).collect()
    }
}

/// `signs` are in the order of their starts.
fn spells(signs: Vec<Sign>) -> Vec<Spell> {
    let mut spells: Vec<Spell> = Vec::new();
    for sign in signs {
        match (spells.last_mut(), sign.weight) {
            (Some(spell), Weight::Incidental) if spell.interval.overlaps(sign.interval) => {
                spell.signs.push(sign);
            }
            (_, Weight::Incidental) => {}
            (Some(spell), _) if spell.interval.padded(LULL).overlaps(sign.interval) => {
                spell.interval = spell.interval.hull(sign.interval);
                spell.signs.push(sign);
            }
            _ => spells.push(Spell { interval: sign.interval, signs: vec![sign] }),
        }
    }
    spells
}

/// Takes the lasting trouble of each callee out of a long spell, and sees how the rest hangs together.
fn untangle(mut signs: Vec<Sign>) -> Vec<Spell> {
    let mut apart = Vec::new();
    for callee in Cause::ALL.into_iter().filter(|&cause| cause.is_callee()) {
        let is_its =
            |sign: &mut Sign| sign.callee == Some(callee) && sign.weight != Weight::Incidental;
        for spell in spells(signs.extract_if(.., is_its).collect()) {
            if spell.interval.length() > LONG_SPELL {
                apart.push(spell);
            } else {
                signs.extend(spell.signs);
            }
        }
    }
    signs.sort_unstable_by_key(|sign| (sign.interval, sign.call));
    apart.extend(spells(signs));
    apart
}
