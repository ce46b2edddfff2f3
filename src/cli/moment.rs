//! The ways to write a time after `--since` or `--until`.

use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::model::time::parse;
use crate::model::{Duration, Instant, Moment, Zone};

/// Which of its two instants a time in autumn's repeated hour stands for.
#[derive(Clone, Copy)]
pub enum RepeatedHour {
    Earlier,
    Later,
}

pub fn now() -> Instant {
    SystemTime::now().into()
}

/// A time with no zone is in the log's.
pub fn parse(text: &str, zone: Option<Zone>, repeated: RepeatedHour) -> Result<Moment> {
    let text = text.trim();
    let time_of_day = || clock(text).filter(|_| text.contains(':')).map(Moment::TimeOfDay);
    on_the_calendar(text, zone, repeated).or_else(time_of_day).or_else(|| ago(text)).with_context(|| {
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

fn ago(text: &str) -> Option<Moment> {
    let length = humantime::parse_duration(text.trim_end_matches(" ago")).ok()?;
    Some(Moment::Instant((now() - Duration::from(length)).max(Instant::default())))
}
