//! Recognises a line that was shipped twice.
//!
//! Equal lines can also be real: two webhooks may end in the same millisecond, and so may two
//! steps that took no time.

use super::line::{BlockLine, BlockLineKind, KeptLine};
use super::tails::{ItemTail, OldStep};

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    InTime,
    /// A header or an END of a block that has one, or any line of a block that has both.
    Late,
}

pub struct RepeatedLines {
    /// How many times the block has begun to arrive.
    copies: u32,
    /// The index after that of the line that was repeated last.
    next: usize,
}

impl Default for RepeatedLines {
    fn default() -> Self {
        Self { copies: 1, next: 0 }
    }
}

impl RepeatedLines {
    /// Whether `arrived` adds nothing to `lines`, whose bodies are in `text`.
    pub fn absorb(
        &mut self,
        arrived: &BlockLine<'_>,
        arrival: Arrival,
        lines: &mut [KeptLine],
        text: &str,
    ) -> bool {
        let is_equal = |line: &KeptLine| {
            line.kind == Some(arrived.kind) && is_same_text(line.body.of(text), arrived.body)
        };
        let is_bound = matches!(arrived.kind, BlockLineKind::Header | BlockLineKind::End);
        if arrival == Arrival::InTime && (is_bound || self.copies == 1) {
            return lines.last().is_some_and(is_equal) && took_time(arrived);
        }
        let is_due = |line: &KeptLine| arrival == Arrival::Late || line.copies < self.copies;
        let original =
            self.likely_places(lines.len()).find(|&at| is_due(&lines[at]) && is_equal(&lines[at]));
        let Some(index) = original else {
            return is_bound;
        };
        lines[index].copies = lines[index].copies.saturating_add(1);
        self.next = index + 1;
        if is_bound {
            self.copies = self.copies.max(lines[index].copies);
        }
        true
    }

    /// A repeat goes on from the line that was repeated last, or starts near either end. Looking
    /// only there keeps the search short in a block of thousands.
    fn likely_places(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        const NEAR_AN_END: usize = 128;
        let places =
            [self.next..self.next + 8, count.saturating_sub(NEAR_AN_END)..count, 0..NEAR_AN_END];
        places.into_iter().flatten().filter(move |&index| index < count)
    }
}

/// A step that took time cannot end twice at once, so a second in a row is a repeat.
fn took_time(line: &BlockLine<'_>) -> bool {
    let duration = match line.kind {
        BlockLineKind::OldStep => OldStep::of(line.body).map(|step| step.duration),
        _ => ItemTail::last_in(line.body).map(|tail| tail.duration),
    };
    duration.is_some_and(|duration| duration.is_positive())
}

/// Kept text has had invalid UTF-8 replaced.
pub fn is_same_text(kept: &str, arrived: &[u8]) -> bool {
    kept.as_bytes() == arrived
        || (kept.len() > arrived.len()
            && kept.as_bytes().last_chunk::<8>() == arrived.last_chunk()
            && kept == String::from_utf8_lossy(arrived))
}
