//! The quick way to an answer about some times, or about a request: decode only what is near them.
//!
//! Every line is still looked at, so a log may be in any order. Slow and failed requests and all
//! events are kept from everywhere, since clocks and servers are known by those. Once there is an
//! answer, the times that it rests on are known. If the focus lacked one, the logs are read again.

use std::collections::BTreeSet;

use super::{Evidence, Reader, Summary, guess};
use crate::diagnose::{REACH, Report};
use crate::model::{
    Duration, Filter, Focus, Interval, LogKind, Times, UnclearDay, UtcOffset, ZoneBasis,
};
use crate::parse::Demand;

/// An incident that reaches this far beyond what was asked about needs no second reading.
const SLACK: Duration = Duration::seconds(120);

/// The times of an answer: those that were asked about, and those of the incidents that it tells of.
pub struct Grounds {
    pub times: Vec<Interval>,
    /// Blocks from other times may change its words, as they do the count of all that were searched.
    pub needs_every_block: bool,
}

impl Grounds {
    pub fn of_a_range(summary: &Summary, filter: &Filter, is_empty: bool) -> Self {
        let range = summary.range().map(|logs| filter.range_or(logs, summary.inventory.offset));
        Self { times: Vec::from_iter(range), needs_every_block: is_empty }
    }

    pub fn of_a_report(report: &Report, summary: &Summary, filter: &Filter) -> Self {
        let mut grounds = Self::of_a_range(summary, filter, report.is_empty());
        grounds.times.extend(report.incidents.iter().map(|incident| incident.interval));
        grounds.needs_every_block |= report.has_a_nameless_client();
        grounds
    }
}

pub struct Answered<T> {
    pub answer: T,
    pub evidence: Evidence,
    /// A time of day in it has its date.
    pub filter: Filter,
}

/// `ask` may be called up to three times, and only its last answer counts.
pub fn answer<T>(
    reader: &Reader,
    filter: &Filter,
    demand: impl Fn() -> Demand,
    mut ask: impl FnMut(&mut Evidence, &Filter) -> (T, Grounds),
) -> Result<Answered<T>, UnclearDay> {
    let mut focus = guess::focus(&reader.inputs, reader.zone, filter, REACH + SLACK);
    let mut is_a_guess = true;
    loop {
        let mut evidence = reader.gather_within(&demand(), focus.as_ref());
        let (filter, reading) = (evidence.dated(filter)?, PartialReading::of(&evidence));
        let (answer, grounds) = ask(&mut evidence, &filter);
        match &focus {
            Some(used) if !reading.is_enough(used, &grounds) => {
                // It may only have been on another clock. An incident may go on and on.
                let may_narrow = is_a_guess && !reading.needs_every_line;
                focus = may_narrow.then(|| reading.focus_for(used, &grounds));
                is_a_guess = false;
            }
            _ => return Ok(Answered { answer, evidence, filter }),
        }
    }
}

/// What a reading has shown of the logs as a whole.
struct PartialReading {
    range: Interval,
    /// Those on which the logs write their times.
    clocks: BTreeSet<UtcOffset>,
    has_only_apiservers: bool,
    /// Where time steps back, or autumn repeats an hour, a line's server or zone depends on all others.
    needs_every_line: bool,
}

impl PartialReading {
    fn of(evidence: &Evidence) -> Self {
        let (range, logs) = (evidence.summary.range(), &evidence.summary.inventory.logs);
        let clocks = Vec::from_iter(evidence.placements.iter().flat_map(|it| it.clocks()));
        Self {
            range: range.unwrap_or_default(),
            needs_every_line: evidence.has_a_step_back
                || clocks.iter().any(|clock| clock.basis == ZoneBasis::Repeated),
            clocks: clocks.iter().map(|clock| clock.offset).collect(),
            has_only_apiservers: logs
                .iter()
                .all(|it| matches!(it.kind, LogKind::Apiserver | LogKind::Other)),
        }
    }

    fn may_skip_blocks(&self, grounds: &Grounds) -> bool {
        self.has_only_apiservers && !grounds.needs_every_block
    }

    fn is_enough(&self, focus: &Focus, grounds: &Grounds) -> bool {
        !self.needs_every_line
            && (!focus.skips_blocks || self.may_skip_blocks(grounds))
            && self.needed(grounds, REACH).all(|(time, clock)| focus.covers(time, clock))
    }

    fn focus_for(&self, earlier: &Focus, grounds: &Grounds) -> Focus {
        let mut focus = Focus::default();
        focus.skips_blocks = earlier.skips_blocks && self.may_skip_blocks(grounds);
        for (time, clock) in self.needed(grounds, REACH + SLACK) {
            focus.add(time.start.at(clock).time_of_day(), time.length());
        }
        focus
    }

    fn needed(
        &self,
        grounds: &Grounds,
        margin: Duration,
    ) -> impl Iterator<Item = (Interval, UtcOffset)> {
        let padded = Times::from_iter(grounds.times.iter().map(|time| time.padded(margin)));
        let within = Vec::from_iter(padded.iter().filter(|it| it.overlaps(self.range)));
        let times = within.into_iter().map(|time| time.clipped_to(self.range));
        times.flat_map(|time| self.clocks.iter().map(move |&clock| (time, clock)))
    }
}
