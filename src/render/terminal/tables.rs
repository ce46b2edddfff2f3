//! The tables that only the terminal has. The page works out its own, under its filters.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::diagnose::{Call, Explanation, Occurrence, Ranked, Report, Tally};
use crate::model::{Cause, EventKind, Interest, Interval, Service};
use crate::render::style::width;
use crate::render::table::Column::{Figure, Name, Words};
use crate::render::table::{Cell, Table};
use crate::render::wording::{ReportWording, trace};

pub const ROWS: usize = 3;
const MORE_ROWS: usize = 5;
const EVENT_ROWS: usize = 8;
/// In a narrower terminal, a UUID is shown by its start, which `search --audit-id` takes too.
const WIDE_ENOUGH_FOR_IDS: usize = 100;

pub struct Tables<'a> {
    pub report: &'a Report,
    pub words: &'a ReportWording<'a>,
}

impl Tables<'_> {
    /// Like events are one row, whoever wrote them.
    pub fn events(&self) -> Option<Table> {
        let interest = |event: &Occurrence| event.kind.traits().interest;
        let mut alike: IndexMap<String, Vec<&Occurrence>, RandomState> = IndexMap::default();
        for event in self.report.events.iter().filter(|event| interest(event) < Interest::Detail) {
            let service = if event.service == Service::Etcd { "etcd: " } else { "" };
            alike.entry(format!("{service}{}", self.words.event(event))).or_default().push(event);
        }
        let lines = |events: &[&Occurrence]| events.iter().map(|event| event.lines).sum::<u64>();
        alike.sort_by_cached_key(|_, events| (interest(events[0]), Reverse(lines(events))));
        let row = |(what, events): (&String, &Vec<&Occurrence>)| {
            let range =
                events.iter().map(|it| it.interval).fold(events[0].interval, Interval::hull);
            let (first, last) = (self.words.time(range.start), self.words.time(range.end));
            let is_one_time = lines(events) == 1 || first == last;
            let when = if is_one_time { first } else { format!("{first} to {last}") };
            let has_one_writer = events.iter().all(|event| event.writer == events[0].writer);
            let what = if has_one_writer && self.report.sources.len() > 1 {
                format!("{}: {}", self.words.server(events[0].writer), self.words.event(events[0]))
            } else {
                what.clone()
            };
            [Cell::unless_zero(lines(events)), Cell::plain(what), Cell::plain(when)]
        };
        let columns = [Figure("Lines"), Words("Event"), Figure("When")];
        Table::new("What else the logs say", "", columns, alike.iter().take(EVENT_ROWS).map(row))
    }

    /// A chart with one bar would say no more than the verdict does.
    pub fn causes(&self) -> Option<Table> {
        let split = &self.report.figures.split;
        let mut causes = self.report.figures.causes();
        causes.retain(|&cause| split.percent(cause) >= 1.0);
        let longest_bar = (width() - 42).min(50) as f64;
        let row = |&cause: &Cause| {
            let share = split.percent(cause);
            let bar = "█".repeat((share / 100.0 * longest_bar).ceil() as usize);
            [self.words.cause(cause), &split[cause].rough(), &format!("{share}%"), &bar]
                .map(Cell::plain)
        };
        let columns = [Name("Where"), Figure("Time"), Figure("Share"), Name("")];
        Table::new("Time spent in", "", columns, causes.iter().map(row))
            .filter(|_| causes.len() > 1)
    }

    /// One that caused an incident comes first. It may be known only from the apiserver's errors.
    pub fn webhooks(&self, title: &'static str, cause: Cause) -> Option<Table> {
        let Report { figures, names, events, incidents, .. } = self.report;
        let ranking =
            if cause == Cause::Webhook { &figures.webhooks } else { &figures.conversions };
        let mut rows: IndexMap<&str, Tally, RandomState> =
            ranking.iter().map(|row| (&names[row.name], row.tally)).collect();
        let culprits = incidents.iter().rev().filter_map(|incident| match &incident.explanation {
            Ok(Explanation::Callee { cause: its, name, .. }) if *its == cause => name.as_deref(),
            _ => None,
        });
        for culprit in culprits {
            let from_errors = || {
                let mut tally = Tally::default();
                for event in events {
                    let is_open = match &event.kind {
                        EventKind::WebhookFailed { webhook, failed_open } if webhook == culprit => {
                            *failed_open
                        }
                        EventKind::ConversionFailed { kind } if kind == culprit => false,
                        _ => continue,
                    };
                    *if is_open { &mut tally.failed_open } else { &mut tally.failed } +=
                        event.lines;
                }
                tally
            };
            let tally = rows.shift_remove(culprit).unwrap_or_else(from_errors);
            rows.shift_insert(0, culprit, tally);
        }
        let row = |(name, tally): (&str, Tally)| {
            let time = if tally.total.is_positive() { tally.total.rough() } else { String::new() };
            let [requests, failed, ignored] =
                [tally.count, tally.failed, tally.failed_open].map(Cell::unless_zero);
            [Cell::plain(name), requests, failed, ignored, Cell::plain(time)]
        };
        let columns = [
            Name("Name"),
            Figure("Requests"),
            Figure("Failed"),
            Figure("Failed open"),
            Figure("Time"),
        ];
        Table::new(title, "", columns, rows.into_iter().take(MORE_ROWS).map(row))
    }

    pub fn ranking(&self, title: &'static str, ranking: &[Ranked]) -> Option<Table> {
        let row = |&Ranked { name, tally }: &Ranked| {
            let [requests, failed] = [tally.count, tally.failed].map(Cell::unless_zero);
            [
                Cell::plain(&self.report.names[name]),
                requests,
                failed,
                Cell::plain(tally.total.rough()),
            ]
        };
        let columns = [Name("Name"), Figure("Requests"), Figure("Failed"), Figure("Time")];
        Table::new(title, "", columns, ranking.iter().take(ROWS).map(row))
    }

    /// Most clients have a user of their own, and that table then only repeats the clients'.
    pub fn users(&self) -> Option<Table> {
        let figures = &self.report.figures;
        let users = &figures.users[..figures.users.len().min(ROWS)];
        let is_a_clients = |user: &&Ranked| {
            figures.clients.iter().take(ROWS).any(|it| it.tally.total == user.tally.total)
        };
        self.ranking("Users", users)
            .filter(|_| users.iter().filter(is_a_clients).count() * 2 < users.len())
    }

    pub fn error_statuses(&self) -> Option<Table> {
        let mut statuses: Vec<_> = self.report.figures.statuses.range(400..).collect();
        statuses.sort_by_key(|&(_, count)| Reverse(count));
        let row = |(&code, &count): (&u16, &u64)| {
            [Cell::plain(trace::status(code)), Cell::unless_zero(count)]
        };
        let columns = [Name("Status"), Figure("Requests")];
        Table::new("Error statuses", "", columns, statuses.into_iter().take(ROWS).map(row))
    }

    pub fn slowest(&self) -> Option<Table> {
        let row = |call: &Call| {
            let status = call.status.filter(|&code| code >= 400).map(|code| code.to_string());
            let id = match call.audit_id.as_deref() {
                Some(id) if width() < WIDE_ENOUGH_FOR_IDS && uuid::Uuid::try_parse(id).is_ok() => {
                    id[..13].into()
                }
                Some(id) => id.into(),
                None => format!(
                    "none; began {}",
                    call.interval.start.at(self.report.clock).format("%T%.3f")
                ),
            };
            let (name, cause) = (&self.report.names[call.name], self.words.cause(call.cause));
            [&call.duration().to_string(), name, &status.unwrap_or_default(), cause, &id]
                .map(Cell::plain)
        };
        let columns = [
            Figure("Took"),
            Name("Request"),
            Figure("Status"),
            Name("Time spent in"),
            Name("Audit-id"),
        ];
        Table::new(
            "Slowest requests",
            "",
            columns,
            self.report.figures.slowest.iter().take(MORE_ROWS).map(row),
        )
    }
}
