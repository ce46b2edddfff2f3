//! Stretches of trouble, and why they happened.
//!
//! `stretches` finds when there was trouble on each track, from its `signs`. For each, `scene` gathers
//! what the logs hold of that time, and the `rules` look there for a reason. `grouping` makes one
//! incident of those that share a reason, and `description` says what it cost.

mod bursts;
mod description;
pub mod errors;
mod explanation;
mod facts;
mod grouping;
mod leftovers;
mod numbering;
mod planned;
mod record;
mod rhythm;
mod rules;
mod scene;
mod signs;
mod stretches;

pub use explanation::{Explanation, Lack};
pub use facts::Facts;
pub use numbering::Numbering;
pub use record::Incident;

use crate::model::{Duration, Instant, Interval};
use errors::LoggedError;
use scene::Scene;
use stretches::LONG_SPELL;

pub(super) struct FoundIncidents {
    /// Each with the indices of its calls.
    pub incidents: Vec<(Incident, Vec<u32>)>,
    /// All that ended by then has been looked at.
    pub until: Instant,
    pub errors: Vec<LoggedError>,
    pub long_spells: Vec<Interval>,
}

/// It goes up to a calm moment at most `patience` before the end of the turn.
pub(super) fn find(
    facts: &Facts<'_>,
    patience: Duration,
    numbering: &mut Numbering,
) -> FoundIncidents {
    let (mut signs, start) = (signs::all(facts), facts.turn.start);
    let until =
        stretches::calm_moment(&signs, Interval::ending(facts.turn.end, patience)).max(start);
    let facts = &Facts { turn: Interval::new(start, until), ..*facts };
    signs.retain(|sign| {
        sign.call.map_or(sign.interval, |index| facts.calls[index as usize].interval).end <= until
    });

    let spells = stretches::find(signs);
    let long_spells =
        spells.iter().map(|it| it.interval).filter(|it| it.length() > LONG_SPELL).collect();
    let mut chosen = grouping::incidents(spells, facts);
    chosen.extend(leftovers::recurring(&chosen, numbering, facts));
    chosen.extend(leftovers::floods(&chosen, numbering, facts));
    chosen.sort_by_key(|stretch| stretch.interval);

    // The load of an incident is compared with that of the calm before it.
    let mut ends = Vec::from_iter(
        chosen.iter().filter(|it| it.calls().next().is_some()).map(|it| it.interval.end),
    );
    ends.extend(numbering.earlier().iter().filter(|it| it.has_calls).map(|it| it.interval.end));
    ends.sort_unstable();
    let mut incidents = Vec::new();
    for stretch in chosen {
        let earlier = &ends[..ends.partition_point(|&end| end < stretch.interval.start)];
        let scene = Scene::new(&stretch, earlier.last().copied().unwrap_or(Instant::MIN), facts);
        let mut incident = description::describe(&stretch, scene);
        numbering.number(&mut incident, &stretch, until, facts.names);
        incidents.push((incident, stretch.calls().collect()));
    }
    numbering.close(until);
    FoundIncidents { incidents, until, errors: errors::of_the_turn(facts), long_spells }
}

/// The times of all signs that are not settled, be they enough for an incident or not, with their lulls.
/// Trouble that goes on from an earlier turn is left out, since it is in pieces already.
#[cfg(feature = "cli")]
pub(super) fn new_trouble(facts: &Facts<'_>, numbering: &Numbering) -> crate::model::Times {
    let mut is_new = foldhash::HashMap::default();
    let mut signs = signs::all(facts);
    signs.retain(|sign| {
        let goes_on = || {
            numbering.is_open(
                sign.track,
                facts.turn.start + super::events::LONGEST_RUN,
                facts.names,
            )
        };
        *is_new.entry(sign.track).or_insert_with(|| !goes_on())
    });
    let with_its_lull =
        |it: &signs::Sign| Interval::new(it.interval.start, it.interval.end + it.track.lull());
    signs.iter().map(with_its_lull).collect()
}
