//! The trouble that makes an incident only where no other incident accounts for it.

use super::signs::{self, Sign, Weight};
use super::stretches::{self, Stretch};
use super::{Facts, Numbering, errors};
use crate::diagnose::events::LONGEST_RUN;
use crate::diagnose::track::TroubleTrack::{self, Core, Errors, Recurring};
use crate::model::{Interval, Times};

pub fn recurring(others: &[Stretch], numbering: &Numbering, facts: &Facts<'_>) -> Vec<Stretch> {
    let earlier = numbering.earlier().iter().filter(|it| !it.is_on(Recurring, facts.names));
    let times = others.iter().map(|it| it.interval).chain(earlier.map(|it| it.interval));
    let known: Times = times.map(|it| it.padded(Recurring.lull())).collect();
    incidents(Recurring, signs::slight(facts).filter(|sign| !known.contains(sign.interval)))
}

pub fn floods(others: &[Stretch], numbering: &Numbering, facts: &Facts<'_>) -> Vec<Stretch> {
    let is_one_open = numbering.is_open(Errors, facts.turn.start, facts.names);
    let earlier = numbering.earlier().iter().filter(|it| !it.is_on(Errors, facts.names));
    let others: Vec<(Interval, bool)> = (others.iter().map(|it| (it.interval, it.track == Core)))
        .chain(earlier.map(|it| (it.interval, it.is_on(Core, facts.names))))
        .collect();
    // A run of lines is settled with its last one.
    let turn = Interval::new(facts.turn.start - LONGEST_RUN, facts.turn.end);
    let is_an_effect = |flood: Interval| {
        let goes_on = flood.start <= facts.turn.start;
        let flood = flood.clipped_to(turn);
        let accounts_for_it = |&(other, is_of_the_core): &(Interval, bool)| {
            let began_with_it = (flood.start - other.start).abs() <= errors::ONSET;
            let covers_it = other.padded(Errors.lull()).shared_with(flood) * 2 >= flood.length();
            covers_it && (began_with_it || is_of_the_core)
        };
        !(goes_on && is_one_open) && others.iter().any(accounts_for_it)
    };
    let floods = errors::dense_floods(facts).into_iter().filter(|&flood| !is_an_effect(flood));
    incidents(Errors, floods.map(|flood| Sign::new(flood.clipped_to(turn), Weight::Grave, Errors)))
}

fn incidents(track: TroubleTrack, signs: impl Iterator<Item = Sign>) -> Vec<Stretch> {
    stretches::spells(track, signs).into_iter().filter(Stretch::is_an_incident).collect()
}
