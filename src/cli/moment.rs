//! The ways to write a time after `--since` or `--until`.

use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::model::time::parse;
use crate::model::{DAY, Duration, Filter, Instant, Interval, Moment, NANOSECOND, UtcOffset, Zone};

/// Which of its two instants a time in autumn's repeated hour stands for.
#[derive(Clone, Copy)]
pub enum RepeatedHour {
    Earlier,
    Later,
}

pub fn now() -> Instant {
    SystemTime::now().into()
}

/// A time with no zone is in the log's. A length is counted back from `now`.
pub fn parse(
    text: &str,
    zone: Option<Zone>,
    repeated: RepeatedHour,
    now: Instant,
) -> Result<Moment> {
    let text = text.trim();
    let time_of_day = || clock(text).filter(|_| text.contains(':')).map(Moment::TimeOfDay);
    on_the_calendar(text, zone, repeated).or_else(time_of_day).or_else(|| ago(text, now)).with_context(|| {
        format!("{text:?} is no time; write 15:04, '2026-01-02 15:04', 2026-01-02T15:04:05Z, or 30m for that long ago")
    })
}

/// `15:04:05.000`, or its first fields. The hour may have one digit.
fn clock(text: &str) -> Option<Duration> {
    let has_short_hour = text.split(':').next().is_some_and(|hour| hour.len() == 1);
    let padded = if has_short_hour { format!("0{text}") } else { text.into() };
    let rest = "00:00:00".get(padded.len()..).unwrap_or_default();
    // Half a field, as in `15:4`, could be either half.
    if padded.len() % 3 == 1 && !rest.is_empty() {
        return None;
    }
    parse::clock(format!("{padded}{rest}").as_bytes())
}

fn on_the_calendar(text: &str, zone: Option<Zone>, repeated: RepeatedHour) -> Option<Moment> {
    let (date, rest) = text.split_at_checked(10)?;
    let rest = rest.trim_start_matches(['T', ' ']);
    let (time, offset) = rest.split_at(rest.find(['Z', 'U', '+', '-', ' ']).unwrap_or(rest.len()));
    let local = parse::date(date.as_bytes())? + clock(time)?;
    let offset = match (offset.trim(), zone.map(|zone| zone.offsets(local)), repeated) {
        ("", None, _) => return Some(Moment::OnTheLogsClock(local)),
        ("", Some(offsets), RepeatedHour::Earlier) => offsets.first_time,
        ("", Some(offsets), RepeatedHour::Later) => offsets.second_time,
        (offset, ..) => {
            let number = offset.strip_prefix("UTC").filter(|number| !number.is_empty());
            parse::offset(number.unwrap_or(offset).as_bytes())?
        }
    };
    Some(Moment::Instant(local.in_zone(offset)))
}

fn ago(text: &str, now: Instant) -> Option<Moment> {
    let length = humantime::parse_duration(text.trim_end_matches(" ago")).ok()?;
    Some(Moment::Instant((now - Duration::from(length)).max(Instant::default())))
}

pub fn offset(zone: Option<Zone>, now: Instant) -> UtcOffset {
    zone.map_or(UtcOffset::UTC, |zone| zone.offsets(now.at(UtcOffset::UTC)).first_time)
}

/// With no log to date them, `--since 23:50` is the last such time, and `--until` the next after it.
pub fn without_a_log(
    filter: &Filter,
    zone: Option<Zone>,
    now: Instant,
) -> Result<(Option<Instant>, Option<Instant>)> {
    let offset = offset(zone, now);
    let in_the_day_from = |start: Instant, moment: Option<Moment>| -> Result<Option<Instant>> {
        let Some(moment) = moment else { return Ok(None) };
        Ok(moment.dated(Interval::new(start, start + DAY - NANOSECOND), offset)?.instant(offset))
    };
    let since = in_the_day_from(now - DAY, filter.since)?;
    let today = now.at(offset).midnight().in_zone(offset);
    Ok((since, in_the_day_from(since.unwrap_or(today), filter.until)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{HOUR, LocalTime};

    #[test]
    fn a_time_of_day_is_in_the_given_zone_and_starts_in_the_past() {
        let now = LocalTime::date(2026, 1, 2).unwrap().in_zone(UtcOffset::UTC) + HOUR;
        let [since, until] = [23, 2].map(|hour| Some(Moment::TimeOfDay(HOUR * hour)));
        let filter = Filter { since, until, ..Filter::default() };
        let found = without_a_log(&filter, "+02:00".parse().ok(), now).unwrap();
        assert_eq!(found, (Some(now - HOUR * 4), Some(now - HOUR)));
    }
}
