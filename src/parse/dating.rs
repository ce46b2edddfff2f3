//! Gives a zone, and a year, to times that lack them. Neither is ever that of the machine that reads.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{
    Block, Clock, DAY, Duration, Grammar, Instant, LocalTime, MINUTE, Observation, UtcOffset,
    Written, YearBasis, Zone, ZoneBasis,
};
use crate::parse::envelope::{self, STAMP_DELAY};

pub struct Dater {
    given: Option<Zone>,
    now: Instant,
    families: HashMap<Arc<str>, LogClock>,
    before: Dating,
}

/// What a log showed of its clock before the place where reading resumes. `tail` saves it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dating {
    block: Option<Shown>,
    line: Option<Shown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    end: Instant,
    clock: Clock,
}

/// How one observation was dated.
#[derive(Clone, Copy)]
pub enum Dated {
    Block(Shown),
    Line(Shown),
}

impl Dated {
    pub fn of(seen: &Observation) -> Self {
        let shown = Shown { end: seen.interval.end, clock: seen.clock };
        if seen.block().is_some() { Self::Block(shown) } else { Self::Line(shown) }
    }
}

impl Dating {
    pub fn note(&mut self, dated: Dated) {
        let (last, shown) = match dated {
            Dated::Block(shown) => (&mut self.block, shown),
            Dated::Line(shown) => (&mut self.line, shown),
        };
        let hides_a_zone =
            shown.previous().is_none() && last.is_some_and(|last| last.previous().is_some());
        if shown.clock.basis != ZoneBasis::Absolute && !hides_a_zone {
            *last = Some(shown);
        }
    }

    fn family(self) -> LogClock {
        let latest = self.block.into_iter().chain(self.line).max_by_key(|shown| shown.end);
        LogClock {
            last_block: self.block.and_then(Shown::previous),
            last_line: self.line.and_then(Shown::previous),
            last_date: latest.map(|Shown { end, clock }| (end.at(clock.offset), clock.year)),
        }
    }
}

impl Shown {
    fn previous(self) -> Option<Previous> {
        let shows_a_zone = !matches!(self.clock.basis, ZoneBasis::Assumed | ZoneBasis::Stated);
        shows_a_zone.then_some(Previous { end: self.end, stamped: Some(self.clock.offset) })
    }
}

/// What the lines so far have shown of one log. Blocks are held back a while, so they and the
/// other lines each keep an order of their own.
struct LogClock {
    last_block: Option<Previous>,
    last_line: Option<Previous>,
    last_date: Option<(LocalTime, YearBasis)>,
}

#[derive(Clone, Copy)]
struct Previous {
    end: Instant,
    stamped: Option<UtcOffset>,
}

/// A stretch of local time, and what its surroundings say.
struct ZoneClues {
    start: LocalTime,
    end: LocalTime,
    stamp: EnvelopeStamp,
    order: TimeOrder,
}

#[derive(Clone, Copy)]
enum EnvelopeStamp {
    Shows(UtcOffset),
    /// A shipper stamped it too late for any zone to fit.
    Late,
    None,
}

#[derive(Clone, Copy, PartialEq)]
enum TimeOrder {
    OldestFirst,
    NewestFirst,
}

impl EnvelopeStamp {
    /// An envelope may also say when the line was shipped, so the instant that fits best is taken.
    fn of(end: LocalTime, instants: impl Iterator<Item = Instant>) -> Self {
        let mut instants = instants.peekable();
        let unfit = if instants.peek().is_some() { Self::Late } else { Self::None };
        let offsets = instants.filter_map(|instant| {
            let offset = UtcOffset::between(end, instant, STAMP_DELAY)?;
            Some(((end.in_zone(offset) - instant).abs(), std::cmp::Reverse(offset)))
        });
        offsets.min().map_or(unfit, |(_, offset)| Self::Shows(offset.0))
    }
}

impl Dater {
    /// `now` only decides the year of a log that states none.
    pub fn new(given: Option<Zone>, now: Instant) -> Self {
        Self { given, now, families: HashMap::default(), before: Dating::default() }
    }

    pub fn resume(&mut self, before: Dating) {
        self.before = before;
    }

    pub fn block(&mut self, family: &Arc<str>, block: &Block) -> Clock {
        let (start, given) = (block.local_start, self.given);
        let family = self.family(family);
        family.last_date = Some((start, YearBasis::Known));
        if let Grammar::Old { utc_offset } = block.grammar {
            return Clock { offset: utc_offset, basis: ZoneBasis::Stated, ..Clock::default() };
        }
        let end = start + block.duration();
        let stamp = EnvelopeStamp::of(end, envelope::instants(block.envelope()));
        let order =
            if block.is_newest_first { TimeOrder::NewestFirst } else { TimeOrder::OldestFirst };
        find_zone(&ZoneClues { start, end, stamp, order }, given, &mut family.last_block)
    }

    /// The instant of a line. Nothing if there is no such day.
    pub fn line(
        &mut self,
        family: &Arc<str>,
        written: Written,
        stamp: Option<Written>,
    ) -> Option<(Instant, Clock)> {
        let (given, today) = (self.given, self.now.at(UtcOffset::UTC));
        let stamped = match stamp {
            Some(Written::Instant(instant)) => Some(instant),
            _ => None,
        };
        let (end, year) = match written {
            Written::Instant(instant) => return Some((instant, Clock::default())),
            Written::Local(local) => (local, YearBasis::Known),
            Written::Yearless(yearless) => {
                let on_the_envelope = match stamp {
                    Some(Written::Local(local)) => Some(local),
                    _ => stamped.map(|instant| instant.at(UtcOffset::UTC)),
                };
                // The text around a line may hold any number or date. Its own stamp has its day.
                let has_its_day = |date: &LocalTime| {
                    yearless.nearest(*date).is_some_and(|time| (time - *date).abs() <= DAY * 2)
                };
                let known =
                    on_the_envelope.filter(has_its_day).map(|date| (date, YearBasis::Known));
                match known.or(self.family(family).last_date) {
                    Some((date, year)) => (yearless.nearest(date)?, year),
                    None => (yearless.latest(today)?, YearBasis::Guessed),
                }
            }
        };
        let family = self.family(family);
        family.last_date = Some((end, year));
        let stamp = EnvelopeStamp::of(end, stamped.into_iter());
        let sighting = ZoneClues { start: end, end, stamp, order: TimeOrder::OldestFirst };
        let clock = find_zone(&sighting, given, &mut family.last_line);
        Some((end.in_zone(clock.offset), Clock { year, ..clock }))
    }

    fn family(&mut self, name: &Arc<str>) -> &mut LogClock {
        self.families.entry(name.clone()).or_insert_with(|| self.before.family())
    }
}

fn find_zone(sighting: &ZoneClues, given: Option<Zone>, previous: &mut Option<Previous>) -> Clock {
    // A line that a shipper stamped late is still in the zone of the one before it.
    let stamped = match sighting.stamp {
        EnvelopeStamp::Shows(offset) => Some((offset, ZoneBasis::Stamped)),
        EnvelopeStamp::Late => {
            previous.and_then(|it| it.stamped).map(|it| (it, ZoneBasis::Inherited))
        }
        EnvelopeStamp::None => None,
    };
    let (offset, basis) = match given {
        Some(zone) => in_given_zone(sighting, zone, stamped.map(|(offset, _)| offset), *previous),
        None => stamped.unwrap_or((UtcOffset::UTC, ZoneBasis::Assumed)),
    };
    if basis != ZoneBasis::Assumed {
        let stamped = stamped.map(|(offset, _)| offset);
        *previous = Some(Previous { end: sighting.end.in_zone(offset), stamped });
    }
    Clock { offset, basis, ..Clock::default() }
}

fn in_given_zone(
    sighting: &ZoneClues,
    zone: Zone,
    stamped: Option<UtcOffset>,
    previous: Option<Previous>,
) -> (UtcOffset, ZoneBasis) {
    let offsets = zone.offsets(sighting.start);
    if offsets.first_time == offsets.second_time {
        return (offsets.first_time, ZoneBasis::Given);
    }
    // Work is logged as it ends, so a step against the log's order is the hour coming round again.
    let (usual, other, direction) = match sighting.order {
        TimeOrder::OldestFirst => (offsets.first_time, offsets.second_time, 1),
        TimeOrder::NewestFirst => (offsets.second_time, offsets.first_time, -1),
    };
    let step = previous.map_or(Duration::ZERO, |it| sighting.end.in_zone(usual) - it.end);
    let by_order = if step * direction < -MINUTE { other } else { usual };
    let by_stamp = stamped.filter(|offset| [usual, other].contains(offset));
    (by_stamp.unwrap_or(by_order), ZoneBasis::Repeated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_takes_its_year_only_from_a_stamp_of_its_own_day() {
        let day = |year, month, day| LocalTime::date(year, month, day).unwrap();
        let year_with = |stamp: LocalTime| {
            let mut dater = Dater::new(None, day(2026, 12, 1).in_zone(UtcOffset::UTC));
            let written = Written::Yearless(day(2000, 6, 26).into());
            let (end, _) = dater.line(&"log".into(), written, Some(Written::Local(stamp))).unwrap();
            end.at(UtcOffset::UTC).year()
        };
        assert_eq!([day(2021, 6, 25), day(2033, 5, 18)].map(year_with), [2021, 2026]);
    }
}
