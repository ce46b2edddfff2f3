//! Reads a draft's lines as a block.

use std::ops::Range;
use std::sync::Arc;

use super::draft::{Draft, LineOrder};
use super::line::{BlockLineKind, KeptLine};
use super::nesting::{self, Integrity, ItemLine};
use super::tails::{HeaderTail, ItemTail, OldStep};
use super::{DamageKind, continuation, fields};
use crate::model::{Block, Duration, Grammar, Item, ItemKind, Log, Slice};
use crate::parse::envelope;

/// Lines that did not become spans.
pub struct LostLines {
    pub kind: DamageKind,
    pub lines: u64,
    pub source: Arc<Log>,
    pub line: u64,
}

impl Draft {
    /// The block, unless too little of it is there, and what was lost.
    /// `may_hold` takes the names of a nested trace and an item, and helps to sort shuffled lines.
    pub fn take_block(
        &mut self,
        may_hold: fn(&str, &str) -> bool,
    ) -> (Option<Block>, Option<LostLines>) {
        match self.read(may_hold) {
            Ok((block, loss)) => (Some(block), loss),
            Err(kind) => (None, Some(self.loss(kind, self.marked_lines, self.position.line))),
        }
    }

    fn read(
        &mut self,
        may_hold: fn(&str, &str) -> bool,
    ) -> Result<(Block, Option<LostLines>), DamageKind> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        let order = self.orient();
        let (header, tail) = self.header_line().ok_or_else(|| self.why_no_header())?;
        let grammar =
            tail.utc_offset.map_or(Grammar::Current, |utc_offset| Grammar::Old { utc_offset });
        let mut reader =
            BlockBuilder { text: std::mem::take(&mut self.text), fields: Vec::with_capacity(16) };
        let start = header.body.range().start;
        let mut root = reader
            .named(ItemKind::Block, start..start + tail.start)
            .ok_or(DamageKind::Unreadable)?;
        root.duration = self.end.map_or(tail.total, |end| end.total.or_zero());

        let (mut entries, loss) = self.entries(&mut reader, grammar);
        let origin = match grammar {
            Grammar::Current => tail.local_start.time_of_day(),
            Grammar::Old { .. } => {
                entries.sort_by_key(|entry| entry.item.clock);
                Duration::ZERO
            }
        };
        let may_hold = |nested: &Item, item: &Item| {
            may_hold(nested.name.of(&reader.text), item.name.of(&reader.text))
        };
        let items = nesting::nest(root, entries, origin, self.integrity(loss.as_ref()), may_hold);
        let block = Block {
            id: self.id,
            grammar,
            local_start: tail.local_start,
            is_complete: self.end.is_some() || grammar != Grammar::Current,
            is_newest_first: order == LineOrder::NewestFirst,
            unreadable_lines: loss.as_ref().map_or(0, |loss| loss.lines),
            items: items.ok_or(DamageKind::TooDeep)?,
            text: reader.text,
            fields: reader.fields,
            header: header.body,
            envelope: header.envelope(),
        };
        Ok((block, loss))
    }

    fn header_line(&self) -> Option<(KeptLine, HeaderTail)> {
        let line = self.lines.iter().find(|line| line.kind == Some(BlockLineKind::Header))?;
        Some((*line, HeaderTail::last_in(line.body.of(&self.text).as_bytes())?))
    }

    fn why_no_header(&self) -> DamageKind {
        let is_broken_header = |line: &KeptLine| {
            line.kind == Some(BlockLineKind::Unreadable)
                && line.body.of(&self.text).starts_with('"')
        };
        if self.lines.iter().any(is_broken_header) {
            DamageKind::Unreadable
        } else {
            DamageKind::HeaderMissing
        }
    }

    /// The steps and nested traces, and the lines that should have been one.
    fn entries(
        &self,
        reader: &mut BlockBuilder,
        grammar: Grammar,
    ) -> (Vec<ItemLine>, Option<LostLines>) {
        let mut entries = Vec::with_capacity(self.lines.len().saturating_sub(2));
        let mut loss = None;
        for (index, line) in self.lines.iter().enumerate() {
            let entry = match (line.kind, grammar) {
                (None | Some(BlockLineKind::Header | BlockLineKind::End), _) => continue,
                (Some(BlockLineKind::Item), Grammar::Current) => {
                    reader.item(line, &self.lines[index + 1..])
                }
                (Some(BlockLineKind::OldStep), Grammar::Old { .. }) => reader.old_step(line),
                _ => None,
            };
            match entry {
                Some(entry) => entries.push(entry),
                None => {
                    let none_yet = || self.loss(DamageKind::Unreadable, 0, line.number);
                    loss.get_or_insert_with(none_yet).lines += 1;
                }
            }
        }
        (entries, loss)
    }

    fn integrity(&self, loss: Option<&LostLines>) -> Integrity {
        let mut kinds = self.lines.iter().filter_map(|line| line.kind);
        let are_bounds_in_place = kinds.next() == Some(BlockLineKind::Header)
            && (self.end.is_none() || kinds.next_back() == Some(BlockLineKind::End));
        if !are_bounds_in_place {
            Integrity::Shuffled
        } else if loss.is_some() || self.end.is_none() {
            Integrity::LacksLines
        } else {
            Integrity::HasAllLines
        }
    }

    fn loss(&self, kind: DamageKind, lines: u64, line: u64) -> LostLines {
        LostLines { kind, lines, source: self.log.clone(), line }
    }
}

/// Text that must be rewritten, such as an escaped name, is appended to the block's own.
struct BlockBuilder {
    text: String,
    fields: Vec<(Slice, Slice)>,
}

impl BlockBuilder {
    /// `"NAME" FIELDS`
    fn named(&mut self, kind: ItemKind, range: Range<usize>) -> Option<Item> {
        let quoted = self.text.as_bytes().get(range.start + 1..range.end)?;
        let length = envelope::string_length(quoted);
        quoted.get(length).filter(|&&b| b == b'"')?;
        let mut name = Slice::new(range.start + 1..range.start + 1 + length);
        let fields = (name.range().end + 2).min(range.end)..range.end;
        if quoted[..length].contains(&b'\\') {
            let plain = envelope::unescape(&quoted[..length]);
            name = Slice::append(&mut self.text, &plain);
        }
        Some(self.with_fields(kind, name, fields))
    }

    fn with_fields(&mut self, kind: ItemKind, name: Slice, range: Range<usize>) -> Item {
        let first = self.fields.len();
        fields::split(&self.text, range, &mut self.fields);
        let (fields, zero) = (Slice::new(first..self.fields.len()), Duration::ZERO);
        Item { kind, name, fields, duration: zero, clock: zero, parent: 0, subtree_end: 0 }
    }

    fn item(&mut self, line: &KeptLine, later: &[KeptLine]) -> Option<ItemLine> {
        let body = continuation::joined(line, later, &self.text)
            .map_or(line.body, |joined| Slice::append(&mut self.text, &joined));
        let text = body.of(&self.text);
        let tail = ItemTail::last_in(text.as_bytes())?;
        let (kind, opening) =
            if text.starts_with('[') { (ItemKind::Nested, 1) } else { (ItemKind::Step, 3) };
        let start = body.range().start;
        let item = self.named(kind, start + opening..start + tail.start)?;
        Some(ItemLine {
            item: Item { duration: tail.duration, clock: tail.clock, ..item },
            indent: line.indent,
            closes: tail.closes,
        })
    }

    /// `[SINCE START] [DURATION] name FIELDS`
    fn old_step(&mut self, line: &KeptLine) -> Option<ItemLine> {
        let step = OldStep::of(line.body.of(&self.text).as_bytes())?;
        let (end, length) = (line.body.range().end, step.text.len());
        let starts_fields = |&blank: &usize| {
            let rest = &step.text[blank + 1..];
            fields::key_length(rest).is_some_and(|key| rest.get(key + 1) != Some(&b' '))
        };
        let name_end = end - length
            + memchr::memchr_iter(b' ', step.text).find(starts_fields).unwrap_or(length);
        let (duration, clock) = (step.duration, step.since_start);
        let item = self.with_fields(
            ItemKind::Step,
            Slice::new(end - length..name_end),
            (name_end + 1).min(end)..end,
        );
        Some(ItemLine { item: Item { duration, clock, ..item }, indent: 0, closes: 0 })
    }
}
