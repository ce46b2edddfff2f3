//! Takes the plain lines of requests out of a chunk of a log, and reads them. They are nearly all of a
//! large log, and depend on no other line, so any thread can do that for any chunk.
//!
//! Each line that is taken leaves an empty one behind. The log's one [`Decoder`](super::Decoder)
//! reads what is left, in order, and so still knows the number of every line.

mod grain;
#[cfg(test)]
mod tests;
mod wrapped;

use std::sync::{Arc, LazyLock};

use memchr::{memchr, memchr_iter, memrchr};

use super::demand::Demand;
use super::envelope::{self, CandidateLines, Line, Needle, klog, marker};
use super::line_reader::{AuditCounts, LineReader, Undated};
use super::log_line::LogLine;
use super::source::request::LoggedRequest;
use super::source::table::AUDIT_EVENT;
use super::source::{audit, httplog};
use crate::model::time::parse;
use crate::model::{Duration, Focus, Log, MINUTE, Position};
use grain::{Grain, GrainKind};
use wrapped::WrappedRecords;

static ID_IN_HTTPLOG: LazyLock<Needle> = LazyLock::new(|| Needle::new("audit-ID=\""));
static ID_IN_A_BLOCK: LazyLock<Needle> = LazyLock::new(|| Needle::new("audit-id:"));

/// What is made of a chunk.
pub struct Sieved {
    /// The length of its first line, which may have begun in the chunk before, and is left as it is.
    pub first_line: usize,
    /// What is left of the text after that.
    pub rest: Vec<u8>,
    pub candidates: CandidateLines,
    /// Their positions count from the start of `rest`.
    pub taken: Vec<Undated>,
    pub audit_counts: AuditCounts,
}

struct Sieve<'a> {
    log: &'a Arc<Log>,
    demand: &'a Demand,
    /// Nothing if every request is wanted.
    focus: Option<&'a Focus>,
    reader: LineReader,
    wrapped: Option<WrappedRecords>,
    /// The number of the next line, from 0.
    line: usize,
}

/// Nothing if no line could be taken, or if a banner in the chunk changes whose lines they are.
pub fn sieve(
    chunk: &[u8],
    log: &Arc<Log>,
    demand: &Demand,
    focus: Option<&Focus>,
) -> Option<Sieved> {
    static NO_TIME: LazyLock<Focus> = LazyLock::new(Focus::default);
    let first_line = memchr(b'\n', chunk)? + 1;
    // The last whole line is left, since it may be the one that shows how far the log reaches.
    let last_line = memrchr(b'\n', &chunk[..memrchr(b'\n', chunk)?])? + 1;
    let focus = if demand.counts_requests() { focus } else { Some(&*NO_TIME) };
    let reader = LineReader::new(demand.clone());
    let mut sieve = Sieve { log, demand, focus, reader, wrapped: None, line: 0 };
    let (mut rest, mut left_from) = (Vec::new(), first_line);
    let (mut at, mut is_settled) = (first_line, false);
    // So is the first that has a date, which may be the one that shows where the log begins.
    let mut has_left_a_date = false;
    while at < last_line {
        let grain = Grain::first_of(&chunk[at..last_line]);
        let taken = if is_settled { sieve.take(&grain, &chunk[at..last_line]) } else { None };
        let (lines, length) = taken.unwrap_or((grain.lines, grain.whole.len()));
        if taken.is_some() {
            rest.extend_from_slice(&chunk[left_from..at]);
            rest.extend(std::iter::repeat_n(b'\n', lines));
            left_from = at + length;
        } else if is_a_banner(&grain, log) {
            return None;
        }
        has_left_a_date = has_left_a_date || envelope::is_dated(grain.whole);
        is_settled = has_left_a_date && (taken.is_some() || grain.ends_its_record());
        (sieve.line, at) = (sieve.line + lines, at + length);
    }
    let Sieve { mut reader, wrapped, .. } = sieve;
    if rest.is_empty() || wrapped.is_some_and(|wrapped| !wrapped.finish(&mut reader)) {
        return None;
    }
    reader.flush();
    rest.extend_from_slice(&chunk[left_from..]);
    let candidates = CandidateLines::from_line(&rest, 0, demand.anchors());
    let (taken, audit_counts) = (placed_in(&rest, reader.pending.lines), reader.audit_counts);
    Some(Sieved { first_line, rest, candidates, taken, audit_counts })
}

fn is_a_banner(grain: &Grain<'_>, log: &Arc<Log>) -> bool {
    grain.text.trim_ascii_end().ends_with(b"==") && envelope::section(grain.whole, log).is_some()
}

/// Gives each the offset of the empty line that it left.
fn placed_in(rest: &[u8], mut taken: Vec<Undated>) -> Vec<Undated> {
    taken.sort_by_key(|it| it.position.line);
    let (mut ends, mut line, mut offset) = (memchr_iter(b'\n', rest), 0, 0);
    for Undated { position, .. } in &mut taken {
        if let Some(between) = position.line.checked_sub(line + 1) {
            offset = ends.nth(between as usize).map_or(offset, |end| end as u64 + 1);
        }
        line = position.line;
        *position = Position { line, offset, last_offset: offset };
    }
    taken
}

impl Sieve<'_> {
    /// How many lines it took from the start of `lines`, and how many bytes.
    #[inline(always)]
    fn take(&mut self, grain: &Grain<'_>, lines: &[u8]) -> Option<(usize, usize)> {
        let Grain { text, stamp: envelope, .. } = *grain;
        let position = Position { line: self.line as u64, ..Position::default() };
        let line = Line { selection: AUDIT_EVENT, text, envelope, log: self.log, position };
        let is_taken = match grain.kind {
            GrainKind::Event => self.take_event(&line),
            GrainKind::Httplog(end, caller) => self.take_httplog(&line, end, caller),
            GrainKind::Wrapped => {
                let wrapped =
                    self.wrapped.get_or_insert_with(|| WrappedRecords::new(self.log, self.demand));
                wrapped.feed(grain.whole, self.line..self.line + grain.lines, &mut self.reader);
                true
            }
            GrainKind::Block(end) => return self.pass_over_block(grain, end, lines),
            GrainKind::Message | GrainKind::Unknown => false,
        };
        is_taken.then_some((grain.lines, grain.whole.len()))
    }

    /// `id` gives a text that starts with its audit-id.
    fn is_far<'t>(
        &self,
        end: Duration,
        length: Duration,
        id: impl Fn() -> Option<&'t [u8]>,
    ) -> bool {
        self.focus.is_some_and(|focus| !focus.touches(end, length))
            && !self.demand.ids().iter().any(|wanted| id().is_some_and(|id| wanted.may_match(id)))
    }

    fn take_event(&mut self, line: &Line<'_>) -> bool {
        if self.focus.is_some()
            && let Some((id, end, length)) = audit::prefilter::glance(line.text)
            && self.is_far(end, length, || Some(id))
        {
            return true;
        }
        match audit::parse_plain(line.text) {
            Some(Ok(event)) if is_of_a_watch_list(&event) => false,
            None | Some(Err(audit::Skip::Unreadable)) => false,
            Some(parsed) => {
                self.reader.read_audit_event(line, parsed);
                true
            }
        }
    }

    fn take_httplog(&mut self, line: &Line<'_>, end: Duration, caller: usize) -> bool {
        // With a bracket, it may have run together with a block or another message.
        let message = klog::after_file(&line.text[caller + "httplog.go".len()..]);
        if !message.is_some_and(|it| it.starts_with(b" \"HTTP\" ") && memchr(b']', it).is_none()) {
            return false;
        }
        // One that is not notable is so short that its end stands for it.
        if self.is_far(end, Duration::ZERO, || ID_IN_HTTPLOG.after(line.text))
            && !httplog::prefilter::may_be_notable(line.text, caller)
        {
            return true;
        }
        let logged = LogLine::of(line);
        let request = httplog::parse(&logged).filter(|it| !is_of_a_watch_list(it));
        let read =
            request.zip(logged.time).map(|(it, end)| self.reader.read_request(line, end, &it));
        read.is_some()
    }

    /// Only one that is whole, with no other line among its own.
    fn pass_over_block(
        &self,
        first: &Grain<'_>,
        end: Duration,
        lines: &[u8],
    ) -> Option<(usize, usize)> {
        let header = first.text;
        let is_far = self.focus?.skips_blocks
            && took_under_a_minute(header)
            && self.is_far(end, MINUTE, || ID_IN_A_BLOCK.after(header));
        let own = is_far.then(|| marker::find(header, 0)).flatten()?;
        let (mut count, mut length) = (1, first.whole.len());
        loop {
            let line = Grain::line(&lines[length..]);
            let item = line.text.strip_prefix(&header[own.start..own.end])?;
            (count, length) = (count + 1, length + line.whole.len());
            if item.ends_with(marker::LAST_LINE_END) {
                return Some((count, length));
            }
        }
    }
}

/// How such a watch counts depends on the lines before it.
fn is_of_a_watch_list(request: &impl LoggedRequest) -> bool {
    request.initial_list().is_some() || request.ends_a_watch_list()
}

/// A block's first line ends like `(total time: 923ms):`.
fn took_under_a_minute(header: &[u8]) -> bool {
    let total = header.strip_suffix(b"):").and_then(|it| it.rsplit(|&byte| byte == b' ').next());
    total.and_then(parse::duration).is_some_and(|total| total < MINUTE)
}
