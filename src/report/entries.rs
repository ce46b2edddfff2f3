//! The little that a report needs of each trace, so that it can hold them all.

use std::sync::Arc;

use foldhash::HashMap;

use crate::trace::{Split, Trace};
use crate::view::text::Clock;

/// Stands for a string that many entries share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(u32);

impl Word {
    pub const NONE: Self = Self(0);
}

#[derive(Default)]
pub struct Words {
    texts: Vec<Arc<str>>,
    known: HashMap<Arc<str>, Word>,
}

impl Words {
    fn of(&mut self, text: &str) -> Word {
        if text.is_empty() {
            return Word::NONE;
        }
        if let Some(&word) = self.known.get(text) {
            return word;
        }
        let text: Arc<str> = text.into();
        self.texts.push(text.clone());
        *self.known.entry(text).or_insert(Word(self.texts.len() as u32))
    }

    pub fn text(&self, word: Word) -> &str {
        (word.0 as usize).checked_sub(1).map_or("", |index| &self.texts[index])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Nature {
    Get,
    List,
    /// An update, a patch, a create or a delete.
    Write,
    /// Work that older servers log apart from its request.
    Part,
    Stream,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub start: i64,
    pub end: i64,
    pub split: Split,
    pub nature: Nature,
    pub audit_id: Box<str>,
    pub server: Word,
    pub name: Word,
    pub resource: Word,
    pub client: Word,
    pub user: Word,
    pub status: Option<u16>,
    pub has_failed: bool,
    /// For a read or an update of one lease: its name, and who asked.
    pub lease: Option<(Word, Word)>,
    /// The webhooks that it called, and with no duration those that failed open.
    pub webhooks: Vec<(Word, Option<i64>)>,
    /// The blocks that were folded into it.
    pub parts: u32,
    /// It meets the filters. The others are kept only so that their parts find them.
    pub is_wanted: bool,
}

impl Entry {
    pub fn duration(&self) -> i64 {
        self.end - self.start
    }
}

/// How often something was involved, and for how long.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u64,
    pub total: i64,
    pub longest: i64,
    pub failed: u64,
}

impl Tally {
    pub fn add(&mut self, duration: i64, has_failed: bool) {
        self.count += 1;
        self.total = self.total.saturating_add(duration);
        self.longest = self.longest.max(duration);
        self.failed += u64::from(has_failed);
    }
}

pub struct Entries {
    pub(super) entries: Vec<Entry>,
    pub(super) words: Words,
    pub(super) clock: Option<Clock>,
    scratch: String,
}

impl Default for Entries {
    fn default() -> Self {
        // Memory that is never touched costs nothing, whereas growing would copy and touch it twice.
        let entries = Vec::with_capacity(1 << 18);
        Self { entries, words: Words::default(), clock: None, scratch: String::new() }
    }
}

impl Entries {
    pub fn add(&mut self, trace: &Trace, is_wanted: bool) {
        let (request, audit) = (trace.request(), trace.audit());
        let target = request.as_ref().map_or_else(|| trace.target(), |request| request.target);
        let nature = match request.as_ref().map(|request| (request.operation, request.is_stream()))
        {
            Some((_, true)) => Nature::Stream,
            Some(("Get", _)) => Nature::Get,
            Some(("List", _)) => Nature::List,
            Some(_) => Nature::Write,
            None if trace.is_stream() => Nature::Stream,
            None if trace.is_part_of_a_request() => Nature::Part,
            None => Nature::Other,
        };
        let is_renewal = request
            .as_ref()
            .is_some_and(|request| matches!(request.operation, "Get" | "Update" | "Patch"))
            && target.resource == "leases";
        let lease = target.name.filter(|_| is_renewal).map(|name| {
            let who = ["client", "user-agent"].map(|key| trace.field(key).unwrap_or_default());
            (self.joined([target.namespace.unwrap_or_default(), name], '/'), self.joined(who, ' '))
        });
        let status = audit.and_then(|event| event.status);
        let resource = if target.resource.is_empty() {
            trace.stored_kind().unwrap_or_default()
        } else {
            target.resource
        };
        let calls = trace.webhook_calls().map(|(webhook, duration)| (webhook, Some(duration)));
        let failed_open =
            audit.iter().flat_map(|event| &event.failed_open).map(|webhook| (&**webhook, None));
        self.entries.push(Entry {
            start: trace.start(),
            end: trace.end(),
            split: trace.split(),
            nature,
            audit_id: trace.any_audit_id().unwrap_or_default().into(),
            server: self.words.of(trace.server()),
            name: self.words.of(&trace.span_name(0, request.as_ref())),
            resource: self.words.of(resource),
            client: self.words.of(trace.client_name().unwrap_or_default()),
            user: self.words.of(audit.and_then(|event| event.user.as_deref()).unwrap_or_default()),
            status,
            has_failed: status.map_or_else(|| trace.error().is_some(), |code| code >= 400),
            lease,
            webhooks: calls
                .chain(failed_open)
                .map(|(webhook, duration)| (self.words.of(webhook), duration))
                .collect(),
            parts: 0,
            is_wanted,
        });
        self.clock.get_or_insert(Clock { utc_offset: trace.utc_offset() });
    }

    fn joined(&mut self, [first, second]: [&str; 2], separator: char) -> Word {
        self.scratch.clear();
        self.scratch.push_str(first);
        self.scratch.push(separator);
        self.scratch.push_str(second);
        self.words.of(&self.scratch)
    }
}
