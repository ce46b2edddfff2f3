//! The rows of the table of sources.

use std::collections::VecDeque;

use super::Statement;
use crate::model::{Reason, Service, Written};
use crate::parse::log_line::LogLine;

/// A program whose log is read line by line.
pub struct Source {
    /// Whether this program may have written the line, going by its logger.
    pub may_have_written: fn(&LogLine<'_>) -> bool,
    /// Who wrote its lines, unless only their envelope can tell.
    pub service: fn() -> Option<Service>,
    /// The first kind that makes something of a line decides what it says.
    pub lines: &'static [&'static [LineKind]],
}

pub struct LineKind {
    /// Logs are searched for these, so each such line must hold one. They have no quote or
    /// backslash, which an envelope would escape.
    pub phrases: &'static [&'static str],
    /// Each root cause that such a line can state, with a real line that does. A test reads those.
    #[cfg_attr(not(test), expect(dead_code))]
    pub signatures: &'static [(Reason, &'static str)],
    read: Read,
}

type ReadRest = fn(&LogLine<'_>, &[u8]) -> Option<Statement>;
type ReadWhole = fn(&LogLine<'_>, &mut EarlierLines) -> Option<Statement>;

enum Read {
    Rest(ReadRest),
    Whole(ReadWhole),
}

impl LineKind {
    /// A message that starts with one of `phrases`. `read` is also given the rest of it.
    pub const fn starting(phrases: &'static [&'static str], read: ReadRest) -> Self {
        Self { phrases, signatures: &[], read: Read::Rest(read) }
    }

    /// A line that has one of `phrases` anywhere. `read` is given other lines too, and must tell.
    pub const fn holding(phrases: &'static [&'static str], read: ReadWhole) -> Self {
        Self { phrases, signatures: &[], read: Read::Whole(read) }
    }

    pub const fn stating(self, signatures: &'static [(Reason, &'static str)]) -> Self {
        Self { signatures, ..self }
    }

    pub fn read(&self, line: &LogLine<'_>, earlier: &mut EarlierLines) -> Option<Statement> {
        let after = |phrase: &&str| line.message.strip_prefix(phrase.as_bytes());
        match self.read {
            Read::Rest(read) => read(line, self.phrases.iter().find_map(after)?),
            Read::Whole(read) => read(line, earlier),
        }
    }
}

/// What one server's earlier lines mean for its later ones.
#[derive(Default)]
pub struct EarlierLines {
    /// Flags are listed by name, and only an apiserver has `etcd-servers` before its `v`.
    pub is_listing_flags: bool,
    /// A hash of the method and path of each request that has had only the first line of its timeout.
    pub aborted: VecDeque<u64>,
    /// gRPC has begun a message of several lines, at this time if it gave one.
    pub unfinished_dial: Option<Option<Written>>,
}
