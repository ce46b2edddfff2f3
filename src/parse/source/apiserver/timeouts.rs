//! Requests that the apiserver gave up on.
//!
//! It writes one line if it breaks a response off, and another when the handler ends after all.

use std::collections::VecDeque;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::EventKind;
use crate::model::time::parse;
use crate::parse::source::entry::{Entry, Fields, Value, quoted};
use crate::parse::source::finding::Finding;
use crate::parse::source::limits::LIST_ITEMS;
use crate::parse::source::{request, text};

#[derive(Default)]
pub struct Timeouts {
    /// A hash of the method and path of each request that has had only its first line.
    aborted: VecDeque<u64>,
}

struct Subject {
    method: String,
    path: String,
}

impl Timeouts {
    pub fn read(&mut self, entry: &Entry<'_>, words: &[u8]) -> Option<Finding> {
        match &*entry.message {
            b"Timeout or abort while handling" => {
                self.abort(entry.fields, &entry.with_fields(&["method", "URI", "auditID"]))
            }
            b"Post-timeout activity" => {
                let bytes = |key| entry.get(key).map(Value::bytes);
                let subject = Subject::new(&bytes("method")?, text::name(&bytes("path")?));
                let words = entry.with_fields(&["timeElapsed", "method", "path"]);
                self.late_end(subject, &bytes("timeElapsed")?, &words)
            }
            _ => self.in_words(words),
        }
    }

    fn in_words(&mut self, words: &[u8]) -> Option<Finding> {
        if let Some(rest) = words.strip_prefix(b"timeout or abort while handling: ") {
            if rest.starts_with(b"method=") {
                return self.abort(Fields::Pairs(rest), words);
            }
            let (subject, _) = Subject::in_words(rest)?;
            self.remember(&subject);
            return Some(subject.timed_out(None, words));
        }
        let rest = words.strip_prefix(b"post-timeout activity - time-elapsed: ")?;
        let (elapsed, rest) = rest.split_once_str(", ")?;
        let (subject, result) = Subject::in_words(rest)?;
        self.late_end(subject, elapsed, &words[..words.len() - result.len()])
    }

    fn abort(&mut self, fields: Fields<'_>, words: &[u8]) -> Option<Finding> {
        let path = request::path_of(&fields.get("URI")?.bytes());
        let subject = Subject::new(fields.get("method")?.raw(), path);
        let id = fields.get("auditID").or_else(|| fields.get("audit-ID"));
        let id = id.map(|id| text::name(&id.bytes())).filter(|id| !id.is_empty());
        self.remember(&subject);
        Some(subject.timed_out(id, words))
    }

    fn remember(&mut self, subject: &Subject) {
        self.aborted.truncate(LIST_ITEMS - 1);
        self.aborted.push_front(subject.hash());
    }

    /// It lasts from the timeout to the handler's end.
    fn late_end(&mut self, subject: Subject, elapsed: &[u8], words: &[u8]) -> Option<Finding> {
        let hash = subject.hash();
        if let Some(index) = self.aborted.iter().position(|&aborted| aborted == hash) {
            self.aborted.remove(index);
            return None;
        }
        Some(subject.timed_out(None, words).lasting(parse::duration(elapsed)?))
    }
}

impl Subject {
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

    fn timed_out(self, audit_id: Option<String>, words: &[u8]) -> Finding {
        let Self { method, path } = self;
        Finding::event(EventKind::TimedOut { audit_id, method, path }, words)
    }
}
