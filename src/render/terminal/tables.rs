//! The tables below the verdict.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use unicode_width::UnicodeWidthStr;

use super::{COLUMN, Section};
use crate::diagnose::{Call, Lease, LoggedError, Occurrence, Ranked, Report, Risk, UsageChange};
use crate::model::{Cause, Interest, Interval, Service};
use crate::render::style;
use crate::render::style::{WIDTH, fit};
use crate::render::text::{clip, counted, number};
use crate::render::wording::{self, ReportWording};

const ROWS: usize = 3;
const SLOWEST_ROWS: usize = 5;
const EVENT_ROWS: usize = 8;
const ROOM: usize = WIDTH - 2;

pub struct Tables<'a> {
    pub report: &'a Report,
    pub words: &'a ReportWording<'a>,
}

impl Tables<'_> {
    pub fn load(&self) -> Section {
        let changes = self.report.incidents.first().map_or(&[][..], |worst| &worst.load);
        let row = |change: &UsageChange| {
            let names = [change.client, change.user].map(|name| self.report.names.get(name));
            let names: Vec<&str> = names.into_iter().flatten().collect();
            let before = change.before.map_or("?".into(), |before| number(before.requests));
            let during = change.during;
            let [requests, lists, throttled] =
                [during.requests, during.lists, during.throttled].map(number);
            let time = if during.time.is_positive() { during.time.rough() } else { "?".into() };
            format!(
                "{} {time:>8} {requests:>8} {before:>7} {lists:>6} {throttled:>6}",
                fit(&names.join(" "), 38)
            )
        };
        let title =
            "Load in the worst incident (all requests)    time requests  before  lists   429s";
        Section::new(title, changes.iter().take(ROWS).map(row))
    }

    /// Like events are one row, whoever wrote them.
    pub fn events(&self) -> Section {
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
            let when = if lines(events) == 1 || first == last {
                first
            } else {
                format!("{first} to {last}")
            };
            let what = match events.iter().all(|event| event.writer == events[0].writer) {
                true if self.report.sources.len() > 1 => {
                    format!(
                        "{}: {}",
                        self.words.server(events[0].writer),
                        self.words.event(events[0])
                    )
                }
                _ => what.clone(),
            };
            let count = format!("{:>6}×", number(lines(events)));
            format!("{count} {} {when}", fit(&what, ROOM - count.width() - when.width() - 2))
        };
        Section::new("What else the logs say", alike.iter().take(EVENT_ROWS).map(row))
    }

    pub fn errors(&self) -> Section {
        let row = |error: &LoggedError| {
            let count = format!("{:>6}×", number(error.count));
            let words = format!("{}: {}", self.words.server(error.writer), error.example.text);
            format!("{count} {}", fit(&words, ROOM - count.width() - 1))
        };
        Section::new(
            "Other errors that flooded a log or came with an incident",
            self.report.errors.iter().take(SLOWEST_ROWS).map(row),
        )
    }

    pub fn causes(&self) -> Section {
        let figures = &self.report.figures;
        let row = |cause: Cause| {
            let (time, share) = (figures.split[cause].rough(), figures.split.percent(cause));
            let bar = painted(cause, &"█".repeat((share * 0.4).ceil() as usize));
            format!("{:<18}{time:>9} {share:>4}%  {bar}", self.words.cause(cause))
        };
        let causes =
            figures.causes().into_iter().filter(|&cause| figures.split.percent(cause) >= 1.0);
        Section::new("Time by cause", causes.map(row))
    }

    pub fn webhooks(&self, title: &str, ranking: &[Ranked]) -> Section {
        let row = |&Ranked { name, tally }: &Ranked| {
            let failed =
                (tally.failed > 0).then(|| format!("{} failed open", number(tally.failed)));
            let (name, calls) = (fit(&self.report.names[name], 35), counted(tally.count, "call"));
            let failed = clip(&failed.unwrap_or_default(), 18);
            format!("{name} {calls:>12} {:>9}  {failed}", tally.total.rough())
        };
        Section::new(title, ranking.iter().take(ROWS).map(row))
    }

    pub fn ranking(&self, title: &str, ranking: &[Ranked]) -> Section {
        let rows = ranking.iter().take(ROWS).map(|row| self.ranked(row, COLUMN - 4));
        Section::new(format!("{title}, by time"), rows)
    }

    pub fn etcd_members(&self) -> Section {
        let row = |&Ranked { name, tally }: &Ranked| {
            let (member, calls) = (fit(self.words.server(name), 30), counted(tally.count, "call"));
            format!("{member} {calls:>14} {:>9}  longest {}", tally.total.rough(), tally.longest)
        };
        let rows = self.report.etcd_members.iter().take(SLOWEST_ROWS).map(row);
        Section::new("Calls that etcd logged as slow, by time", rows)
    }

    pub fn other_programs(&self) -> Section {
        let rows =
            self.report.other_programs.iter().take(SLOWEST_ROWS).map(|row| self.ranked(row, 60));
        Section::new("Other programs' traces, by time (not requests, and in no figure above)", rows)
    }

    fn ranked(&self, &Ranked { name, tally }: &Ranked, width: usize) -> String {
        let figures = format!("{:>3} {:>8}", number(tally.count), tally.total.rough());
        format!("{} {figures}", fit(&self.report.names[name], width.saturating_sub(figures.len())))
    }

    pub fn error_statuses(&self) -> Section {
        let mut statuses: Vec<_> = self.report.figures.statuses.range(400..).collect();
        statuses.sort_by_key(|&(_, count)| Reverse(count));
        let row = |(&code, &count): (&u16, &u64)| {
            let name = http::StatusCode::from_u16(code).ok().and_then(|it| it.canonical_reason());
            format!("{code} {} {:>7}", fit(name.unwrap_or_default(), 25), number(count))
        };
        Section::new("Error statuses", statuses.into_iter().take(ROWS).map(row))
    }

    pub fn slowest(&self) -> Section {
        let figures = &self.report.figures;
        let row = |call: &Call| {
            let cause = call.cause;
            let label = if cause == Cause::EtcdOrResponse { "etcd/resp" } else { cause.as_str() };
            let status = call.status.filter(|&code| code >= 400).map(|code| format!(" {code}"));
            let status = status.unwrap_or_default();
            let name = fit(&self.report.names[call.name], 20 - status.len()) + &status;
            let start =
                || format!("at {}", call.interval.start.at(self.report.clock).format("%T%.3f"));
            let id = call.audit_id.as_deref().map_or_else(start, |id| clip(id, 36));
            format!("{:>8}  {name} {} {id}", call.duration(), painted(cause, &fit(label, 10)))
        };
        let (median, p99) = (figures.percentiles.p50, figures.percentiles.p99);
        let title =
            format!("Slowest requests (of slow or failed ones only: median {median}, p99 {p99})");
        Section::new(title, figures.slowest.iter().take(SLOWEST_ROWS).map(row))
    }

    pub fn leases(&self) -> Section {
        let row = |lease: &Lease| {
            let note =
                format!("{}  {:<13}", self.words.time(lease.renewal.start), wording::risk(lease));
            let length = Some(lease.renewal.length()).filter(|it| it.is_positive());
            let length = length.map(|it| it.to_string()).unwrap_or_default();
            format!(
                "{length:>8}  {} {note}",
                fit(&self.report.names[lease.name], ROOM - 11 - note.len())
            )
        };
        let grave = self.report.leases.iter().take_while(|lease| lease.risk >= Risk::Real).count();
        let rows = self.report.leases.iter().take(grave.clamp(ROWS, EVENT_ROWS)).map(row);
        Section::new("Worst lease renewals", rows)
    }
}

fn painted(cause: Cause, text: &str) -> String {
    let style = style::colour(cause);
    format!("{style}{text}{style:#}")
}
