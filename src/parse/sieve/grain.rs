//! Cuts whole lines into the records that the sieve may take, and says what each is.

use std::sync::LazyLock;

use memchr::memchr;

use crate::model::Duration;
use crate::parse::envelope::{self, Needle, klog, marker};
use crate::parse::source::audit;

/// One line or, of an indented JSON document, one element.
pub struct Grain<'a> {
    pub kind: GrainKind,
    /// With its last line break.
    pub whole: &'a [u8],
    pub lines: usize,
    /// A runtime's stamp, if its first line has one, and the rest of that line.
    pub stamp: &'a [u8],
    pub text: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum GrainKind {
    Event,
    /// A shipper's or a provider's record of one request.
    Wrapped,
    /// klog wrote it at this time of day, and its caller is at this index.
    Httplog(Duration, usize),
    /// The first line of a block.
    Block(Duration),
    /// Any other line with klog's header.
    Message,
    /// It may be a part of something that goes on in the next line.
    Unknown,
}

struct GrainNeedles {
    events: [Needle; 3],
    httplog: Needle,
    caller: Needle,
    marker: Needle,
    watch_list: Needle,
}

static NEEDLES: LazyLock<GrainNeedles> = LazyLock::new(|| GrainNeedles {
    events: [audit::ANCHOR, audit::aks::ANCHOR, audit::gke::ANCHOR].map(Needle::new),
    httplog: Needle::new("httplog.go:"),
    caller: Needle::new(".go:"),
    marker: Needle::new(marker::OPENING),
    watch_list: Needle::new("sendInitialEvents"),
});

impl<'a> Grain<'a> {
    /// `lines` ends with a line break.
    #[inline(always)]
    pub fn first_of(lines: &'a [u8]) -> Self {
        let line = Self::line(lines);
        if line.text.starts_with(audit::OPENING) {
            let is_whole = line.text.ends_with(b"}");
            return Self { kind: if is_whole { GrainKind::Event } else { line.kind }, ..line };
        }
        if let Some((header, caller)) = klog::header_and_caller(line.text) {
            let kind = match &line.text[caller..] {
                it if it.starts_with(b"httplog.go:") => GrainKind::Httplog(header.clock, caller),
                it if it.starts_with(b"trace.go:") => GrainKind::Block(header.clock),
                _ => GrainKind::Message,
            };
            return Self { kind, ..line };
        }
        match line.text {
            [b' ' | b'\t', .., b'{'] => line.with_its_element(lines).unwrap_or(line),
            [b'!'..=b'~', .., b'}'] if wraps_a_request(line.whole) => {
                Self { kind: GrainKind::Wrapped, ..line }
            }
            _ => line,
        }
    }

    /// The first line, with no look at what it is.
    #[inline(always)]
    pub fn line(lines: &'a [u8]) -> Self {
        let whole = &lines[..memchr(b'\n', lines).map_or(lines.len(), |end| end + 1)];
        let line = whole.strip_suffix(b"\n").unwrap_or(whole);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let (stamp, text) = line.split_at(envelope::stamp_length(line));
        Self { kind: GrainKind::Unknown, whole, lines: 1, stamp, text }
    }

    /// For a line that may be only an indented brace: the element that it opens, if that has a request.
    fn with_its_element(&self, lines: &'a [u8]) -> Option<Self> {
        const MOST_LINES: usize = 256;
        let indent = self.text.strip_suffix(b"{").filter(|it| it.trim_ascii().is_empty())?;
        let mut length = self.whole.len();
        for count in 2..MOST_LINES {
            let line = Self::line(&lines[length..]);
            length += line.whole.len();
            let inside = line.text.strip_prefix(indent)?;
            // Such an element is one field of a record, and the others name its server.
            if inside.trim_ascii_start().starts_with(b"\"field\"") {
                return None;
            }
            if matches!(inside, b"}" | b"},") {
                let (kind, whole) = (GrainKind::Wrapped, &lines[..length]);
                return wraps_a_request(whole).then_some(Self {
                    kind,
                    whole,
                    lines: count,
                    ..*self
                });
            }
        }
        None
    }

    /// After any other, the next line may continue a block's error, or a line that a runtime has split.
    pub fn ends_its_record(&self) -> bool {
        match self.kind {
            GrainKind::Unknown => {
                self.text.starts_with(marker::OPENING) && self.text.ends_with(marker::LAST_LINE_END)
            }
            GrainKind::Block(_) => false,
            _ => true,
        }
    }
}

/// Whether it has audit events or one httplog line, and nothing that depends on other records.
fn wraps_a_request(record: &[u8]) -> bool {
    let GrainNeedles { events, httplog, caller, marker, watch_list } = &*NEEDLES;
    let is_one_httplog_line =
        || httplog.is_in(record) && caller.after(record).is_some_and(|rest| !caller.is_in(rest));
    (events.iter().any(|anchor| anchor.is_in(record)) || is_one_httplog_line())
        && !marker.is_in(record)
        && !watch_list.is_in(record)
        && !envelope::may_be_partial(record.trim_ascii())
}
