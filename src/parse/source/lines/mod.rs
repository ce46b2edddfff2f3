//! All sources whose unit is one line, behind one reader.

mod anchors;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod load;
mod stream;
#[cfg(test)]
pub mod tests;

use self::anchors::AUDIT;
use self::stream::Streams;
use super::audit::{self, Skip};
use super::entry::{Entry, json_time, values_of};
use super::finding::Finding;
use super::request::LoggedRequest;
use super::{election, etcd, httplog, kine, text};
use crate::model::time::{Duration, Written};
use crate::model::{Body, IdPattern, Service};
use crate::parse::envelope::{Anchor, Line, Selection};

/// What one line says, before its zone and its year are known.
#[derive(Debug)]
pub struct Reading {
    /// When the work ended.
    pub written: Written,
    pub length: Duration,
    /// Only where the content shows it. The apiserver's lines leave it to the envelope.
    pub service: Option<Service>,
    pub body: Body,
}

/// Which requests are wanted, besides the slow and the failed.
#[derive(Clone, Debug)]
pub enum Demand {
    Notable,
    /// Those with such an audit-id, and the load too.
    WithIds(Vec<IdPattern>),
    /// All, but only as a count for each second.
    WithLoad,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AuditCounts {
    /// The events that were handed in. Under [`Demand::Notable`], the search passes over most.
    pub events: u64,
    /// Those that are cut short, or lack what every event has.
    pub unreadable: u64,
}

pub struct LineSources {
    demand: Demand,
    streams: Streams,
    audit_counts: AuditCounts,
}

impl LineSources {
    pub fn new(demand: Demand) -> Self {
        Self { demand, streams: Streams::default(), audit_counts: AuditCounts::default() }
    }

    /// What the lines for [`Self::read`] must be found by, in this order.
    pub fn anchors(&self) -> Vec<Anchor> {
        anchors::all(&self.demand)
    }

    /// Hands each reading to `out`, with the line that it is from.
    ///
    /// A second's load is handed out once its log is two seconds further on, or at its last line.
    /// It comes with the envelope and the place of its first request, and no text.
    pub fn read(&mut self, line: &Line<'_>, out: &mut impl FnMut(&Line<'_>, Reading)) {
        match line.selection {
            Selection::First => {}
            Selection::Last => self.streams.flush(Some(line.log), out),
            Selection::Anchor(AUDIT) => self.read_audit_event(line, out),
            _ => self.read_message(line, out),
        }
    }

    /// Hands out the load of the seconds that are still open.
    pub fn flush(&mut self, out: &mut impl FnMut(&Line<'_>, Reading)) {
        self.streams.flush(None, out);
    }

    /// Any line's own time, or else its envelope's: for the first and the last line of a log.
    pub fn written_at(
        &mut self,
        line: &Line<'_>,
        out: &mut impl FnMut(&Line<'_>, Reading),
    ) -> Option<Written> {
        time_at_the_edge(line, audit::WRITTEN_AT)
            .or_else(|| self.streams.of(line, out).time_of(&Entry::of(line)))
            .or_else(|| time_at_the_edge(line, "ts"))
            .or_else(|| line.stamp())
    }

    pub fn audit_counts(&self) -> AuditCounts {
        self.audit_counts
    }

    fn read_audit_event(&mut self, line: &Line<'_>, out: &mut impl FnMut(&Line<'_>, Reading)) {
        match audit::parse(line.text) {
            Ok(event) => self.take_request(line, Written::Instant(event.end()), &event, out),
            Err(Skip::Early) => {}
            Err(Skip::Unreadable) if audit::is_only_a_mention(line.text) => {
                return self.read_message(line, out);
            }
            Err(Skip::Unreadable) => self.audit_counts.unreadable += 1,
        }
        self.audit_counts.events += 1;
    }

    fn read_message(&mut self, line: &Line<'_>, out: &mut impl FnMut(&Line<'_>, Reading)) {
        let entry = Entry::of(line);
        if let Some(access) = httplog::parse(&entry) {
            if let Some(end) = entry.time.or_else(|| line.stamp()) {
                self.take_request(line, end, &access, out);
            }
            return;
        }
        let stream = self.streams.of(line, out);
        let time = stream.time_of(&entry);
        let finding = etcd::read(&entry)
            .or_else(|| kine::read(&entry))
            .or_else(|| stream.apiserver.read(&entry))
            .or_else(|| election::read(&entry));
        if let Some(Finding { end, length, service, body }) = finding
            && let Some(written) = end.or(time).or_else(|| line.stamp())
            && let Some(reading) = stream.admit(Reading { written, length, service, body })
        {
            out(line, reading);
        }
    }

    fn take_request(
        &mut self,
        line: &Line<'_>,
        end: Written,
        request: &impl LoggedRequest,
        out: &mut impl FnMut(&Line<'_>, Reading),
    ) {
        let outline = request.outline();
        if !matches!(self.demand, Demand::Notable) {
            self.streams.of(line, out).count(line, end, &outline, request, out);
        }
        if (outline.is_notable() || self.demand.has_id(&outline.id))
            && let Some(record) = request.record()
        {
            let body = Body::Request(Box::new(record));
            out(line, Reading { written: end, length: outline.length, service: None, body });
        }
    }
}

impl Demand {
    fn has_id(&self, id: &[u8]) -> bool {
        let Self::WithIds(wanted) = self else { return false };
        let id = text::lossy(id);
        wanted.iter().any(|wanted| wanted.matches(&id))
    }
}

/// Whether a log's first or last line shows it to be an audit log, though nothing in it is notable.
pub fn is_audit_event(line: &Line<'_>) -> bool {
    time_at_the_edge(line, audit::WRITTEN_AT).is_some()
}

/// A log's first or last line may be one member of a record, or a whole array of records.
fn time_at_the_edge(line: &Line<'_>, key: &str) -> Option<Written> {
    // A number is known to be whole only by what follows it.
    let text = [line.text, b"\n"].concat();
    let mut times = values_of(&text, key).filter_map(json_time);
    if line.selection == Selection::Last { times.last() } else { times.next() }
}
