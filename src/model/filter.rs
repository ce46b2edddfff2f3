//! The one set of filters that every command has. It is applied to whole traces.

use std::ops::RangeInclusive;

use regex::Regex;

use super::{Cause, EventKind, IdPattern, Moment, Request, Target, Trace, UnclearDay};
use crate::model::time::{DAY, Duration, Interval, UtcOffset};

/// A trace must meet every condition, and within a list any one value.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub audit_ids: Vec<IdPattern>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    pub min_duration: Duration,
    pub verbs: Vec<String>,
    pub resources: Vec<String>,
    pub namespaces: Vec<String>,
    pub names: Vec<String>,
    pub clients: Vec<String>,
    pub servers: Vec<String>,
    pub webhooks: Vec<String>,
    pub causes: Vec<Cause>,
    pub user_agent: Option<Regex>,
    pub users: Vec<String>,
    pub statuses: Vec<RangeInclusive<u16>>,
}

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

    /// Whether it has a time of day, to which only all of the logs can give a date.
    pub fn needs_a_date(&self) -> bool {
        is_time_of_day(self.since) || is_time_of_day(self.until)
    }

    pub fn matches(&self, trace: &Trace) -> bool {
        let has_id = |wanted: &IdPattern| trace.audit_id().is_some_and(|id| wanted.matches(id));
        any_of(&self.audit_ids, has_id)
            && self.covers(trace.interval(), trace.clock().offset)
            && trace.interval().length() >= self.min_duration
            && any_of(&self.causes, |&cause| cause == trace.cause())
            && any_of(&self.servers, |server| ran_on(trace, server))
            && any_of(&self.webhooks, |webhook| called(trace, webhook))
            && (!self.asks_about_the_target() || self.matches_target(&trace.target()))
            && (!self.asks_about_the_request()
                || trace.request().is_some_and(|request| self.matches_request(&request)))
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

    /// Whether it may leave out a trace for anything but its time or its audit-id.
    pub fn narrows_more_than_time(&self) -> bool {
        self.asks_about_the_target()
            || self.asks_about_the_request()
            || self.min_duration.is_positive()
            || !(self.causes.is_empty() && self.servers.is_empty() && self.webhooks.is_empty())
    }

    fn asks_about_the_target(&self) -> bool {
        !(self.resources.is_empty() && self.namespaces.is_empty() && self.names.is_empty())
    }

    fn asks_about_the_request(&self) -> bool {
        [&self.verbs, &self.clients, &self.users].iter().any(|wanted| !wanted.is_empty())
            || !self.statuses.is_empty()
            || self.user_agent.is_some()
    }

    fn matches_target(&self, target: &Target<'_>) -> bool {
        let is_resource = |wanted: &String| match wanted.split_once('/') {
            Some((resource, subresource)) => {
                resource.eq_ignore_ascii_case(target.resource)
                    && target.subresource == Some(subresource)
            }
            None => wanted.eq_ignore_ascii_case(target.resource),
        };
        let is_name = |wanted: &String| {
            target.name == Some(wanted) || target.object().is_some_and(|object| object == *wanted)
        };
        any_of(&self.resources, is_resource)
            && any_of(&self.namespaces, |namespace| target.namespace == Some(namespace))
            && any_of(&self.names, is_name)
    }

    fn matches_request(&self, request: &Request<'_>) -> bool {
        let verbs = [Some(request.operation.name()), Some(request.verb()), request.logged_verb];
        let users = [request.user, request.impersonated_user];
        let is_agent = |wanted: &Regex| request.user_agent.is_some_and(|its| wanted.is_match(its));
        any_of(&self.verbs, |verb| is_among(verb, &verbs))
            && any_of(&self.clients, |client| {
                is_among(client, &[request.client(), request.address])
            })
            && any_of(&self.users, |user| users.contains(&Some(user)))
            && any_of(&self.statuses, |codes| {
                request.status.is_some_and(|its| codes.contains(&its))
            })
            && self.user_agent.as_ref().is_none_or(is_agent)
    }
}

fn is_time_of_day(moment: Option<Moment>) -> bool {
    matches!(moment, Some(Moment::TimeOfDay(_)))
}

fn any_of<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

fn is_among(wanted: &str, names: &[Option<&str>]) -> bool {
    names.iter().flatten().any(|name| name.eq_ignore_ascii_case(wanted))
}

fn ran_on(trace: &Trace, wanted: &str) -> bool {
    trace.evidence.iter().any(|seen| has_word(&seen.origin.server, wanted))
}

/// `cp1` is in `kube-apiserver-cp1` and in `logs/cp1.log`, but not in `cp10`.
fn has_word(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(start, _)| {
        !name[..start].ends_with(char::is_alphanumeric)
            && !name[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

fn called(trace: &Trace, wanted: &str) -> bool {
    let names_it = |kind: &EventKind| matches!(kind, EventKind::WebhookFailed { webhook, .. } if webhook == wanted);
    trace.webhook_calls().any(|call| call.name == wanted)
        || trace.record().is_some_and(|record| record.failed_open.iter().any(|its| its == wanted))
        || trace.evidence.iter().filter_map(|seen| seen.event()).any(|event| names_it(&event.kind))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::{HOUR, LocalTime};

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

    #[test]
    fn a_server_is_named_by_any_whole_word() {
        let names = ["cp1", "kube-apiserver-cp1", "logs/cp1.log", "cp10", "scp1"];
        assert_eq!(names.map(|name| has_word(name, "cp1")), [true, true, true, false, false]);
    }
}
