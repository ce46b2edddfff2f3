//! A block as the log states it: no time has been corrected yet.

use std::borrow::Cow;
use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use super::redact::{self, Sensitivity};
use super::{Duration, LocalTime, Target, UtcOffset, attribute};

/// A part of a block's text. Blocks are limited in size, so 32 bits are plenty.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Slice {
    start: u32,
    end: u32,
}

impl Slice {
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn of(self, text: &str) -> &str {
        text.get(self.range()).unwrap_or_default()
    }

    /// Appends `bytes` to `text`, and returns where they went.
    pub fn append(text: &mut String, bytes: &[u8]) -> Self {
        let start = text.len();
        match simdutf8::basic::from_utf8(bytes) {
            Ok(valid) => text.push_str(valid),
            Err(_) => text.push_str(&String::from_utf8_lossy(bytes)),
        }
        Self::new(start..text.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum ItemKind {
    Block,
    Nested,
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Grammar {
    /// Up to 1.18: the header states its zone, and steps count from the block's start.
    Old {
        utc_offset: UtcOffset,
    },
    Current,
}

/// The block itself, a nested trace or a step.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: Slice,
    /// Indices into the block's fields.
    pub fields: Slice,
    /// As printed.
    pub duration: Duration,
    /// The time since midnight or, in the old grammar, since the block's start.
    pub clock: Duration,
    pub parent: usize,
    /// The index after its last descendant.
    pub subtree_end: usize,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Block {
    pub id: u64,
    pub grammar: Grammar,
    /// The start on the server's clock.
    pub local_start: LocalTime,
    pub is_complete: bool,
    /// Its lines came in reverse, so the blocks around it do too.
    pub is_newest_first: bool,
    pub unreadable_lines: u64,
    /// In the order of the log. The first is the block itself.
    pub items: Vec<Item>,
    pub text: String,
    pub fields: Vec<(Slice, Slice)>,
    pub header: Slice,
    pub envelope: Slice,
}

impl Block {
    pub fn duration(&self) -> Duration {
        self.items[0].duration
    }

    pub fn name(&self, item: usize) -> &str {
        self.items[item].name.of(&self.text)
    }

    pub fn fields(&self, item: usize) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.fields[self.items[item].fields.range()]
            .iter()
            .map(|(key, value)| (key.of(&self.text), value.of(&self.text)))
    }

    /// The value of a field, unless it is absent or empty.
    #[inline]
    pub fn field(&self, item: usize, key: &str) -> Option<&str> {
        self.place_of(item, key).map(|place| self.text_of(place))
    }

    pub fn text_of(&self, place: Slice) -> &str {
        place.of(&self.text)
    }

    /// Where a field's value is, unless it is absent or empty.
    // Inlined, a constant key is compared without a call.
    #[inline]
    pub fn place_of(&self, item: usize, key: &str) -> Option<Slice> {
        let fields = &self.fields[self.items[item].fields.range()];
        let is_key = |name: Slice| {
            name.range().len() == key.len()
                && self.text.as_bytes().get(name.range()) == Some(key.as_bytes())
        };
        let (_, value) = fields.iter().find(|&&(name, _)| is_key(name))?;
        Some(*value).filter(|value| !value.range().is_empty())
    }

    pub fn audit_id(&self) -> Option<&str> {
        self.field(0, attribute::AUDIT_ID)
    }

    pub fn is_whole(&self) -> bool {
        self.is_complete && self.unreadable_lines == 0
    }

    /// A request's path. Up to 1.15 it is in the name.
    pub fn path(&self) -> Option<&str> {
        let in_name = || self.name(0).split_once(' ').map(|(_, rest)| rest);
        self.field(0, "url").or_else(|| in_name().filter(|rest| rest.starts_with('/')))
    }

    /// What an item is about, by its path, its storage key or a webhook's fields.
    pub fn target(&self, item: usize) -> Target<'_> {
        let field = |key| self.field(item, key);
        if let Some(path) = self.path().filter(|_| item == 0) {
            return Target::of(path);
        }
        let keyed_name = || self.name(item).split_once(": key=")?.1.split(',').next();
        if let Some(key) = field("key").or_else(keyed_name) {
            return Target::of_key(key);
        }
        // `apps/v1, Resource=deployments` for a webhook, and `deployments.apps` otherwise.
        let named = field("resource").or_else(|| field("custom-resource-definition"));
        let resource = named.and_then(|name| name.rsplit('=').next()?.split('.').next());
        Target {
            resource: resource.unwrap_or_default(),
            subresource: field("subresource"),
            ..Target::default()
        }
    }

    /// `*core.Pod`, or in newer servers `pods`. Up to 1.15 it is in the name.
    pub fn stored_type(&self, item: usize) -> Option<&str> {
        self.field(item, "type")
            .or_else(|| Some(&self.name(item)[self.name(item).find(": *")? + 2..]))
    }

    pub fn error(&self, item: usize) -> Option<&str> {
        // It takes the rest of its line, so it is always the last field.
        let (key, error) = self.fields(item).next_back()?;
        (matches!(key, "err" | "error") && !matches!(error, "" | "<nil>")).then_some(error)
    }

    /// Points each name and value that has a credential at a copy without. Ids hash the header as logged.
    pub fn redact(&mut self) {
        for item in 0..self.items.len() {
            let redact = |error| redact::message(error, Sensitivity::of(&self.target(0)));
            if let Some(Cow::Owned(redacted)) = self.error(item).map(redact) {
                let last_field = self.items[item].fields.range().end - 1;
                self.fields[last_field].1 = Slice::append(&mut self.text, redacted.as_bytes());
            }
        }
        if !redact::may_hold_secret(&self.text) {
            return;
        }
        let names = self.items.iter_mut().map(|item| &mut item.name);
        for place in names.chain(self.fields.iter_mut().map(|(_, value)| value)) {
            if let Cow::Owned(redacted) = redact::text(place.of(&self.text)) {
                *place = Slice::append(&mut self.text, redacted.as_bytes());
            }
        }
    }

    pub fn children(&self, item: usize) -> impl Iterator<Item = usize> + Clone {
        self.siblings(item + 1, self.items[item].subtree_end)
    }

    pub fn later_siblings(&self, item: usize) -> impl Iterator<Item = usize> + Clone {
        self.siblings(self.items[item].subtree_end, self.items[self.items[item].parent].subtree_end)
    }

    fn siblings(&self, first: usize, end: usize) -> impl Iterator<Item = usize> + Clone {
        let within = move |index: usize| (index < end).then_some(index);
        std::iter::successors(within(first), move |&index| within(self.items[index].subtree_end))
    }

    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }

    /// The header's text after the marker.
    pub fn header(&self) -> &str {
        self.header.of(&self.text)
    }

    /// What surrounded the header.
    pub fn envelope(&self) -> &str {
        self.envelope.of(&self.text)
    }
}
