//! Takes the plain lines of requests out of a chunk of a log, and reads them. They are nearly all of a
//! large log, and depend on no other line, so any thread can do that for any chunk.
//!
//! Each line that is taken leaves an empty one behind. The log's one [`Decoder`](super::Decoder)
//! reads what is left, in order, and so still knows the number of every line.

use std::sync::{Arc, LazyLock};

use memchr::{memchr, memrchr};

use super::demand::Demand;
use super::envelope::{
    self, CandidateLines, Line, Needle, Selection, Sinks, Unwrapper, klog, marker,
};
use super::line_reader::{AuditCounts, LineReader, Undated};
use super::log_line::LogLine;
use super::source::block::text::Assembler;
use super::source::request::LoggedRequest;
use super::source::table::AUDIT_EVENT;
use super::source::{audit, httplog};
use crate::model::{Duration, Focus, Log, MINUTE, Position};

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

struct SieveNeedles {
    events: [Needle; 3],
    marker: Needle,
    watch_list: Needle,
    id_in_httplog: Needle,
    id_in_a_block: Needle,
}

static NEEDLES: LazyLock<SieveNeedles> = LazyLock::new(|| SieveNeedles {
    events: [audit::ANCHOR, audit::aks::ANCHOR, audit::gke::ANCHOR].map(Needle::new),
    marker: Needle::new("Trace["),
    watch_list: Needle::new("sendInitialEvents"),
    id_in_httplog: Needle::new("audit-ID=\""),
    id_in_a_block: Needle::new("audit-id:"),
});

struct Sieve<'a> {
    log: &'a Arc<Log>,
    demand: &'a Demand,
    /// Nothing if every request is wanted.
    focus: Option<&'a Focus>,
    reader: LineReader,
    /// For events that a shipper has wrapped.
    unwrapper: Option<(Unwrapper, Assembler)>,
    position: Position,
}

/// What a line is to the sieve.
#[derive(Clone, Copy)]
enum Grain {
    Event,
    WrappedEvent,
    /// A line that klog wrote at this time of day, with its caller at this index.
    Httplog(Duration, usize),
    Block(Duration),
    /// Any other line with klog's header.
    Message,
    /// It may be a part of something that goes on in the next line.
    Unknown,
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
    let (reader, position) = (LineReader::new(demand.clone()), Position::default());
    let mut sieve = Sieve { log, demand, focus, reader, unwrapper: None, position };
    let (mut rest, mut left_from) = (Vec::new(), first_line);
    let (mut at, mut is_settled) = (first_line, false);
    while at < last_line {
        let line = first_of(&chunk[at..last_line]);
        let (envelope, text) = split(line);
        let grain = grain(line, text);
        sieve.position.offset = (rest.len() + at - left_from) as u64;
        sieve.position.last_offset = sieve.position.offset;
        let taken = if is_settled {
            sieve.take((envelope, text), grain, &chunk[at..last_line], line.len())
        } else {
            None
        };
        let (lines, length) = taken.unwrap_or((1, line.len() + 1));
        if taken.is_some() {
            rest.extend_from_slice(&chunk[left_from..at]);
            rest.resize(rest.len() + lines, b'\n');
            left_from = at + length;
        } else if line.trim_ascii_end().ends_with(b"==") && envelope::section(line, log).is_some() {
            return None;
        }
        is_settled = taken.is_some() || is_the_last_of_its_record(text, grain);
        sieve.position.line += lines as u64;
        at += length;
    }
    if rest.is_empty() {
        return None;
    }
    rest.extend_from_slice(&chunk[left_from..]);
    let Sieve { mut reader, .. } = sieve;
    reader.flush();
    let candidates = CandidateLines::from_line(&rest, 0, demand.anchors());
    let (taken, audit_counts) = (reader.pending.lines, reader.audit_counts);
    Some(Sieved { first_line, rest, candidates, taken, audit_counts })
}

/// `lines` ends with a line break.
fn first_of(lines: &[u8]) -> &[u8] {
    &lines[..memchr(b'\n', lines).unwrap_or(lines.len())]
}

/// The runtime's stamp, if the line has one, and the text after it.
#[inline(always)]
fn split(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    line.split_at(envelope::stamp_length(line))
}

/// `text` is the line without its stamp.
fn grain(line: &[u8], text: &[u8]) -> Grain {
    if text.starts_with(audit::OPENING) {
        return if text.ends_with(b"}") { Grain::Event } else { Grain::Unknown };
    }
    if let Some((header, caller)) = klog::header_and_caller(text) {
        return match &text[caller..] {
            it if it.starts_with(b"httplog.go:") => Grain::Httplog(header.clock, caller),
            it if it.starts_with(b"trace.go:") => Grain::Block(header.clock),
            _ => Grain::Message,
        };
    }
    let is_a_wrapped_event = text.ends_with(b"}")
        && !text[0].is_ascii_whitespace()
        && NEEDLES.events.iter().any(|anchor| anchor.is_in(text))
        && !NEEDLES.marker.is_in(text)
        && !envelope::may_be_partial(line);
    if is_a_wrapped_event { Grain::WrappedEvent } else { Grain::Unknown }
}

/// After any other line, the next may continue a block's error or a line that a runtime has split.
fn is_the_last_of_its_record(text: &[u8], grain: Grain) -> bool {
    match grain {
        Grain::Unknown => {
            text.starts_with(marker::OPENING)
                && text.trim_ascii_end().ends_with(marker::LAST_LINE_END)
        }
        Grain::Block(_) => false,
        _ => true,
    }
}

impl Sieve<'_> {
    /// How many lines it took from the start of `lines`, and how many bytes. The first is `length` long.
    fn take(
        &mut self,
        (envelope, text): (&[u8], &[u8]),
        grain: Grain,
        lines: &[u8],
        length: usize,
    ) -> Option<(usize, usize)> {
        let (selection, log, position) = (AUDIT_EVENT, self.log, self.position);
        let bare = Line { selection, text, envelope, log, position };
        let is_taken = match grain {
            Grain::Event => self.take_event(&bare),
            Grain::WrappedEvent => self.take_wrapped_event(&lines[..=length]),
            Grain::Httplog(end, caller) => self.take_httplog(&bare, end, caller),
            Grain::Block(end) => return self.pass_over_block(text, end, lines),
            Grain::Message | Grain::Unknown => false,
        };
        is_taken.then_some((1, length + 1))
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

    /// `line` has its line break.
    fn take_wrapped_event(&mut self, line: &[u8]) -> bool {
        if NEEDLES.watch_list.is_in(line) {
            return false;
        }
        let (unwrapper, blocks) = self.unwrapper.get_or_insert_with(|| {
            (Unwrapper::new(self.log.clone(), self.demand.anchors().clone()), Assembler::default())
        });
        let lines = &mut |line: Line<'_>| {
            if matches!(line.selection, Selection::Anchor(_)) {
                self.reader.read(&Line { position: self.position, ..line });
            }
        };
        unwrapper.feed(line, None, &mut Sinks { blocks, lines });
        true
    }

    fn take_httplog(&mut self, line: &Line<'_>, end: Duration, caller: usize) -> bool {
        // With a bracket, it may have run together with a block or another message.
        let message = klog::after_file(&line.text[caller + "httplog.go".len()..]);
        if !message.is_some_and(|it| it.starts_with(b" \"HTTP\" ") && memchr(b']', it).is_none()) {
            return false;
        }
        // One that is not notable is so short that its end stands for it.
        if self.is_far(end, Duration::ZERO, || NEEDLES.id_in_httplog.after(line.text))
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
        header: &[u8],
        end: Duration,
        lines: &[u8],
    ) -> Option<(usize, usize)> {
        let is_far = self.focus?.skips_blocks
            && took_under_a_minute(header)
            && self.is_far(end, MINUTE, || NEEDLES.id_in_a_block.after(header));
        let own = marker::find(header, 0).filter(|_| is_far)?;
        let (mut count, mut at) = (1, first_of(lines).len() + 1);
        loop {
            let line = first_of(lines.get(at..)?);
            let item = split(line).1.strip_prefix(&header[own.start..own.end])?;
            (count, at) = (count + 1, at + line.len() + 1);
            if item.ends_with(marker::LAST_LINE_END) {
                return Some((count, at));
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
    total.and_then(crate::model::time::parse::duration).is_some_and(|total| total < MINUTE)
}
