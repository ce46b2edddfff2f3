//! The report's words. The terminal, the JSON and the page all take theirs from here.
//!
//! What comes back may hold text from a log, so it is not yet safe to print.

pub mod advice;
mod blind_spot;
mod event;
mod impact;
mod incident;
#[cfg(feature = "cli")]
mod incident_span;
mod lease;
mod not_fetched;
mod reason;
mod root_cause;
mod servers;
#[cfg(feature = "cli")]
pub mod trace;
mod verdict;

use std::ops::Deref;

use foldhash::HashMap;

#[cfg(feature = "cli")]
pub use blind_spot::StatusText;
pub use blind_spot::blind_spot;
#[cfg(feature = "cli")]
pub use impact::Affected;
pub use incident::IncidentText;
#[cfg(feature = "cli")]
pub use incident_span::incident_span;
#[cfg(feature = "cli")]
pub use lease::risk;
#[cfg(feature = "cli")]
pub use not_fetched::not_fetched;
#[cfg(feature = "cli")]
pub use root_cause::root_cause;

use crate::diagnose::{Backdrop, Name, Report};
use crate::model::{Cause, Instant, LogKind, Split};
use crate::render::text::{number, shortened};

const NAME_WIDTH: usize = 64;

/// The words for incidents, events and names.
pub struct Wording<'a> {
    backdrop: Backdrop<'a>,
    short_names: HashMap<&'a str, &'a str>,
    has_kine: bool,
}

/// Those, and the words for what only a whole report shows.
pub struct ReportWording<'a> {
    report: &'a Report,
    words: Wording<'a>,
}

impl<'a> ReportWording<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self { report, words: Wording::new(report.backdrop()) }
    }
}

impl<'a> Deref for ReportWording<'a> {
    type Target = Wording<'a>;

    fn deref(&self) -> &Wording<'a> {
        &self.words
    }
}

impl<'a> Wording<'a> {
    pub fn new(backdrop: Backdrop<'a>) -> Self {
        let has_kine = backdrop.logs.iter().any(|log| log.kind == LogKind::Kine);
        Self { backdrop, short_names: servers::short_names(backdrop.logs), has_kine }
    }

    /// A time of day, with the date if the report spans more than one.
    pub fn time(&self, instant: Instant) -> String {
        let clock = self.backdrop.clock;
        let is_one_day = self.backdrop.range.is_none_or(|range| range.is_within_one_day(clock));
        instant.at(clock).format(if is_one_day { "%T" } else { "%b %d %T" })
    }

    /// As little of the name of an apiserver or an etcd member as tells it from the others.
    pub fn server(&self, name: Name) -> &'a str {
        self.short_name(&self.backdrop.names[name])
    }

    fn short_name<'b>(&self, full: &'b str) -> &'b str
    where
        'a: 'b,
    {
        self.short_names.get(full).copied().unwrap_or(full)
    }

    /// An etcd member. One that has only the name of a file of all sorts is just `etcd`.
    fn etcd_member(&self, name: Name) -> &'a str {
        self.etcd_member_called(&self.backdrop.names[name])
    }

    fn etcd_member_called<'b>(&self, full: &'b str) -> &'b str
    where
        'a: 'b,
    {
        let short = self.short_name(full);
        let members = self.backdrop.logs.iter().filter(|log| log.kind == LogKind::Etcd).count();
        let is_a_files = short != full || full.starts_with('(');
        if members <= 1 && is_a_files && !short.contains("etcd") { "etcd" } else { short }
    }

    /// As [`time_spent_in`], for a cluster that may have another datastore than etcd.
    pub fn cause(&self, cause: Cause) -> &'static str {
        if cause == Cause::Etcd && self.has_kine { "datastore" } else { time_spent_in(cause) }
    }

    /// What requests with this cause did. It says where they waited, and not whose fault that was.
    fn waited(&self, cause: Cause) -> Option<&'static str> {
        Some(match cause {
            Cause::Etcd if self.has_kine => "waited on the datastore",
            Cause::Etcd => "waited on etcd",
            Cause::Webhook => "waited on admission webhooks",
            Cause::Conversion => "waited on a conversion webhook",
            Cause::Kms => "waited on encryption",
            Cause::Auth => "waited on authentication or authorization",
            Cause::Proxy => "waited on the egress proxy",
            Cause::Queue => "waited in the queue",
            Cause::Cache => "waited on the watch cache",
            Cause::Response => "waited on large responses or slow readers",
            Cause::EtcdOrResponse => "waited on etcd or on the response",
            Cause::Unknown => return None,
        })
    }

    /// `etcd 60%`, for each known cause that is worth a mention. The greatest comes first.
    fn shares(&self, split: &Split) -> Vec<String> {
        let share = |cause| format!("{} {}%", self.cause(cause), split.percent(cause));
        main_causes(split).into_iter().map(share).collect()
    }

    /// A name from a log, cut to what a sentence can hold.
    fn name(&self, name: Name) -> String {
        shortened(&self.backdrop.names[name], NAME_WIDTH)
    }
}

/// A cause in the words that follow "time spent in". Every table, legend and link has these.
pub fn time_spent_in(cause: Cause) -> &'static str {
    match cause {
        Cause::Etcd => "etcd",
        Cause::Webhook => "webhooks",
        Cause::Conversion => "conversion",
        Cause::Queue => "queue",
        Cause::Auth => "auth",
        Cause::Kms => "encryption",
        Cause::Proxy => "egress proxy",
        Cause::Cache => "watch cache",
        Cause::Response => "response",
        Cause::EtcdOrResponse => "etcd or response",
        Cause::Unknown => "unknown",
    }
}

/// The known causes that are worth a place in a sentence. The greatest comes first.
fn main_causes(split: &Split) -> Vec<Cause> {
    const LEAST_PERCENT: f64 = 10.0;
    let mut causes = Cause::ALL.to_vec();
    causes.retain(|&cause| cause != Cause::Unknown && split.percent(cause) >= LEAST_PERCENT);
    causes.sort_by_key(|&cause| -split[cause]);
    causes
}

/// `a`, `a and b`, `a, b and c`.
fn listed(names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match &names[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{} times", number(count)) }
}
