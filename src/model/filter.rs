//! The one set of filters that every command has. It is applied to whole traces.

use std::sync::Arc;

use super::{
    DAY, Duration, IdPattern, Interval, Moment, Request, Target, Trace, UnclearDay, UtcOffset,
};

/// A trace must meet every condition, and within a list any one value.
#[derive(Clone, Default)]
pub struct Filter {
    pub audit_ids: Vec<IdPattern>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    pub min_duration: Duration,
    /// For each of the other filters that was given, its values.
    pub conditions: Vec<Vec<Wanted>>,
}

/// One value of a filter.
#[derive(Clone)]
pub struct Wanted {
    /// Saved state is found by this text, so its spelling must not change.
    pub text: String,
    pub condition: Condition,
    /// Where a request's address, the user that it impersonates or the name of the object that it
    /// creates may meet it: a text that its line then holds. Those take long to read.
    pub clue: Option<String>,
}

/// What a filter looks at decides how early it can be applied.
#[derive(Clone)]
pub enum Condition {
    /// What was asked for and by whom, which a request's own line shows.
    Asked(Arc<AskedTest>),
    /// A word of the name of a server, which only all of the logs settle.
    RanOn(String),
    /// What only a whole trace shows.
    Traced(Arc<dyn Fn(&Trace) -> bool + Send + Sync>),
}

/// Work that is no request has only a target.
type AskedTest = dyn Fn(&Target<'_>, Option<&Request<'_>>) -> bool + Send + Sync;

impl Filter {
    /// Gives a date to times that lack one, once the range of the logs is known.
    pub fn date(&mut self, logs: Interval, offset: UtcOffset) -> Result<(), UnclearDay> {
        let are_both_undated = is_time_of_day(self.since) && is_time_of_day(self.until);
        for moment in [&mut self.since, &mut self.until].into_iter().flatten() {
            *moment = moment.dated(logs, offset)?;
        }
        // `--since 23:45 --until 00:15` crosses midnight, even if the logs so far do not.
        if let (Some(Moment::OnTheLogsClock(since)), Some(Moment::OnTheLogsClock(until))) =
            (&mut self.since, &mut self.until)
            && are_both_undated
            && since > until
        {
            if until.in_zone(offset) >= logs.start {
                *since = *since - DAY;
            } else {
                *until = *until + DAY;
            }
        }
        Ok(())
    }

    /// If the logs were empty or are a pipe, only their first trace can show what day is meant.
    /// Returns whether it was still needed.
    #[cfg(feature = "cli")]
    pub fn date_by(&mut self, first: &Trace) -> bool {
        let was_needed = self.needs_a_date();
        if was_needed {
            // One instant holds no time of day twice.
            _ = self.date(Interval::at(first.interval().start), first.clock().offset);
        }
        was_needed
    }

    /// Whether it has a time of day, to which only all of the logs can give a date.
    pub fn needs_a_date(&self) -> bool {
        is_time_of_day(self.since) || is_time_of_day(self.until)
    }

    pub fn matches(&self, trace: &Trace) -> bool {
        self.allows_id(|| trace.audit_id().unwrap_or_default().as_bytes())
            && self.covers(trace.interval(), trace.clock().offset)
            && trace.interval().length() >= self.min_duration
            && self.meets_conditions(trace)
    }

    fn meets_conditions(&self, trace: &Trace) -> bool {
        if self.conditions.is_empty() {
            return true;
        }
        let request = trace.request();
        let target = request.map_or_else(|| trace.target(), |request| request.target);
        self.meets_all(|condition| match condition {
            Condition::Asked(test) => test(&target, request.as_ref()),
            Condition::RanOn(word) => {
                trace.evidence.iter().any(|seen| has_word(&seen.origin.server, word))
            }
            Condition::Traced(test) => trace.is_remarkable && test(trace),
        })
    }

    pub fn allows_id<'a>(&self, id: impl Fn() -> &'a [u8]) -> bool {
        self.audit_ids.is_empty() || self.audit_ids.iter().any(|wanted| wanted.matches(id()))
    }

    /// Whether a request meets the conditions that its own line can decide.
    pub fn allows(&self, request: &Request<'_>) -> bool {
        self.meets_all(|condition| match condition {
            Condition::Asked(test) => test(&request.target, Some(request)),
            Condition::RanOn(_) | Condition::Traced(_) => true,
        })
    }

    pub fn allows_server(&self, server: &str) -> bool {
        self.meets_all(|it| !matches!(it, Condition::RanOn(word) if !has_word(server, word)))
    }

    /// Whether only a trace can meet it.
    pub fn needs_a_trace(&self) -> bool {
        !self.meets_all(|condition| !matches!(condition, Condition::Traced(_)))
    }

    fn meets_all(&self, is_met: impl Fn(&Condition) -> bool) -> bool {
        self.conditions.iter().all(|values| values.iter().any(|wanted| is_met(&wanted.condition)))
    }

    /// From `since` to `until`. For an end that is not given, that of `logs` stands in.
    pub fn range_or(&self, logs: Interval, offset: UtcOffset) -> Interval {
        let [since, until] = [self.since, self.until].map(|moment| moment?.instant(offset));
        let start = since.unwrap_or(until.map_or(logs.start, |until| until.min(logs.start)));
        Interval::new(start, until.unwrap_or(logs.end).max(start))
    }

    /// Whether any of `interval` lies between `since` and `until`.
    pub fn covers(&self, interval: Interval, offset: UtcOffset) -> bool {
        let instant = |moment: Option<Moment>| moment?.instant(offset);
        instant(self.since).is_none_or(|since| interval.end >= since)
            && instant(self.until).is_none_or(|until| interval.start <= until)
    }

    /// Whether it may leave out a trace that has one of its audit-ids.
    pub fn has_more_than_ids(&self) -> bool {
        self.since.or(self.until).is_some() || self.narrows_more_than_time()
    }

    /// What is no request passes only such a filter.
    pub fn asks_only_about_time(&self) -> bool {
        self.audit_ids.is_empty() && !self.narrows_more_than_time()
    }

    /// Whether it may leave out a trace for anything but its time or its audit-id.
    pub fn narrows_more_than_time(&self) -> bool {
        self.min_duration.is_positive() || !self.conditions.is_empty()
    }
}

/// `cp1` is in `kube-apiserver-cp1` and in `logs/cp1.log`, but not in `cp10`.
fn has_word(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(start, _)| {
        !name[..start].ends_with(char::is_alphanumeric)
            && !name[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

fn is_time_of_day(moment: Option<Moment>) -> bool {
    matches!(moment, Some(Moment::TimeOfDay(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{HOUR, LocalTime};

    #[test]
    fn a_server_is_named_by_any_whole_word() {
        let names = ["cp1", "kube-apiserver-cp1", "logs/cp1.log", "cp10", "scp1"];
        assert_eq!(names.map(|name| has_word(name, "cp1")), [true, true, true, false, false]);
    }

    #[test]
    fn a_range_may_cross_a_midnight_that_the_logs_do_not() {
        let at = |hours| LocalTime::date(2026, 1, 2).unwrap() + HOUR * hours;
        for (logs, expected) in [([22, 23], [23, 25]), ([0, 2], [-1, 1]), ([22, 26], [23, 25])] {
            let [start, end] = logs.map(|hours| at(hours).in_zone(UtcOffset::UTC));
            let [since, until] = [23, 1].map(|hours| Some(Moment::TimeOfDay(HOUR * hours)));
            let mut filter = Filter { since, until, ..Filter::default() };
            filter.date(Interval::new(start, end), UtcOffset::UTC).unwrap();
            let expected = expected.map(|hours| Some(Moment::OnTheLogsClock(at(hours))));
            assert_eq!([filter.since, filter.until], expected, "{logs:?}");
        }
    }
}
