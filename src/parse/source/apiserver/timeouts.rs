//! Requests that the apiserver gave up on.
//!
//! It writes one line if it breaks a response off, and another when the handler ends after all.

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::EventKind;
use crate::model::time::parse;
use crate::parse::log_line::{Fields, LogLine, Value, quoted};
use crate::parse::source::limits::LIST_ITEMS;
use crate::parse::source::{EarlierLines, LineKind, Statement, request, text};

struct MethodAndPath {
    method: String,
    path: String,
}

pub const LINES: &[LineKind] = &[LineKind::holding(&["timeout activity", "imeout or abort"], read)];

fn read(line: &LogLine<'_>, earlier: &mut EarlierLines) -> Option<Statement> {
    match &*line.message {
        b"Timeout or abort while handling" => {
            abort(earlier, line.fields, &line.with_fields(&["method", "URI", "auditID"]))
        }
        b"Post-timeout activity" => {
            let bytes = |key| line.get(key).map(Value::bytes);
            let subject = MethodAndPath::new(&bytes("method")?, text::name(&bytes("path")?));
            let words = line.with_fields(&["timeElapsed", "method", "path"]);
            late_end(earlier, subject, &bytes("timeElapsed")?, &words)
        }
        _ => in_words(earlier, &line.words()),
    }
}

fn in_words(earlier: &mut EarlierLines, words: &[u8]) -> Option<Statement> {
    if let Some(rest) = words.strip_prefix(b"timeout or abort while handling: ") {
        if rest.starts_with(b"method=") {
            return abort(earlier, Fields::Pairs(rest), words);
        }
        let (subject, _) = MethodAndPath::in_words(rest)?;
        remember(earlier, &subject);
        return Some(subject.timed_out(None, words));
    }
    let rest = words.strip_prefix(b"post-timeout activity - time-elapsed: ")?;
    let (elapsed, rest) = rest.split_once_str(", ")?;
    let (subject, result) = MethodAndPath::in_words(rest)?;
    late_end(earlier, subject, elapsed, &words[..words.len() - result.len()])
}

fn abort(earlier: &mut EarlierLines, fields: Fields<'_>, words: &[u8]) -> Option<Statement> {
    let path = request::path_of(&fields.get("URI")?.bytes());
    let subject = MethodAndPath::new(fields.get("method")?.raw(), path);
    let id = fields.get("auditID").or_else(|| fields.get("audit-ID"));
    let id = id.map(|id| text::name(&id.bytes())).filter(|id| !id.is_empty());
    remember(earlier, &subject);
    Some(subject.timed_out(id, words))
}

fn remember(earlier: &mut EarlierLines, subject: &MethodAndPath) {
    earlier.aborted.truncate(LIST_ITEMS - 1);
    earlier.aborted.push_front(subject.hash());
}

/// It lasts from the timeout to the handler's end.
fn late_end(
    earlier: &mut EarlierLines,
    subject: MethodAndPath,
    elapsed: &[u8],
    words: &[u8],
) -> Option<Statement> {
    let hash = subject.hash();
    if let Some(index) = earlier.aborted.iter().position(|&aborted| aborted == hash) {
        earlier.aborted.remove(index);
        return None;
    }
    Some(subject.timed_out(None, words).lasting(parse::duration(elapsed)?))
}

impl MethodAndPath {
    fn new(method: &[u8], path: String) -> Self {
        Self { method: text::name(method), path }
    }

    /// `GET "/api/v1/pods"`, and what follows it.
    fn in_words(words: &[u8]) -> Option<(Self, &[u8])> {
        let (method, rest) = words.split_once_str(" ")?;
        let (path, rest) = quoted(rest)?;
        Some((Self::new(method, text::name(&Value::Quoted(path).bytes())), rest))
    }

    fn hash(&self) -> u64 {
        xxh3_64([&*self.method, &self.path].concat().as_bytes())
    }

    fn timed_out(self, audit_id: Option<String>, words: &[u8]) -> Statement {
        let Self { method, path } = self;
        Statement::event(EventKind::TimedOut { audit_id, method, path }, words)
    }
}
