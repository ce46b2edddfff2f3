//! The trouble that makes an incident only where no other incident accounts for it.

use super::signs::{self, Sign, Weight};
use super::stretches::{self, Stretch};
use super::{Facts, errors};
use crate::diagnose::events::LONGEST_RUN;
use crate::diagnose::track::TroubleTrack::{self, Errors, Recurring};
use crate::model::{Interval, Times};

pub fn recurring(others: &[Stretch], facts: &Facts<'_>) -> Vec<Stretch> {
    let known: Times = others.iter().map(|it| it.interval.padded(Recurring.lull())).collect();
    incidents(Recurring, signs::slight(facts).filter(|sign| !known.contains(sign.interval)))
}

/// `is_one_open` says whether a flood was an incident up to this turn.
pub fn floods(others: &[Stretch], facts: &Facts<'_>, is_one_open: bool) -> Vec<Stretch> {
    // A run of lines is settled with its last one.
    let turn = Interval::new(facts.turn.start - LONGEST_RUN, facts.turn.end);
    let is_an_effect = |flood: Interval| {
        let goes_on = flood.start <= facts.turn.start;
        let flood = flood.clipped_to(turn);
        let accounts_for_it = |other: &Stretch| {
            let began_with_it = (flood.start - other.interval.start).abs() <= errors::ONSET;
            let covers_it =
                other.interval.padded(Errors.lull()).shared_with(flood) * 2 >= flood.length();
            covers_it && (began_with_it || other.track == TroubleTrack::Core)
        };
        !(goes_on && is_one_open) && others.iter().any(accounts_for_it)
    };
    let floods = errors::dense_floods(facts).into_iter().filter(|&flood| !is_an_effect(flood));
    incidents(Errors, floods.map(|flood| Sign::new(flood.clipped_to(turn), Weight::Grave, Errors)))
}

fn incidents(track: TroubleTrack, signs: impl Iterator<Item = Sign>) -> Vec<Stretch> {
    stretches::spells(track, signs).into_iter().filter(Stretch::is_an_incident).collect()
}
