//! One scan of a log's bytes, for all sources.

use std::sync::Arc;

use super::block::text::{Assembler, Draft};
use crate::model::Log;
use crate::parse::envelope::{Anchor, Anchors, CandidateLines, Line, Passed, Sinks, Unwrapper};

/// Blocks, and the lines with certain anchors. It is slow to make and cheap to clone.
#[derive(Clone)]
pub struct Sought(Arc<Anchors>);

impl Sought {
    pub fn new(anchors: &[Anchor]) -> Self {
        Self(Arc::new(Anchors::new(anchors)))
    }

    /// The part of a scanner's work on `bytes` that any thread can do ahead.
    pub fn candidates(&self, bytes: &[u8]) -> CandidateLines {
        CandidateLines::ahead(bytes, &self.0)
    }
}

/// Turns the bytes of logs, in pieces of any size, into drafts of blocks and into [`Line`]s.
///
/// A line goes to `take` as soon as it is whole. Drafts are held a while, for lines that come out
/// of order, and then wait in [`Scanner::drafts`].
pub struct Scanner {
    unwrapper: Unwrapper,
    assembler: Assembler,
}

impl Scanner {
    pub fn new(log: Arc<Log>, sought: &Sought) -> Self {
        Self { unwrapper: Unwrapper::new(log, sought.0.clone()), assembler: Assembler::default() }
    }

    /// Goes on with another log. A line or a block may run on into a rotation.
    pub fn open(&mut self, log: Arc<Log>, take: &mut impl FnMut(Line<'_>)) {
        let continues = log.continues;
        self.unwrapper.open(log, &mut Sinks { blocks: &mut self.assembler, lines: take });
        if !continues {
            self.assembler.interrupt();
        }
    }

    pub fn feed(&mut self, bytes: &[u8], take: &mut impl FnMut(Line<'_>)) {
        self.unwrapper.feed(bytes, &mut Sinks { blocks: &mut self.assembler, lines: take });
    }

    /// The same, with what [`Sought::stops`] found in `bytes`.
    pub fn feed_searched(
        &mut self,
        bytes: &[u8],
        candidates: CandidateLines,
        take: &mut impl FnMut(Line<'_>),
    ) {
        let sinks = &mut Sinks { blocks: &mut self.assembler, lines: take };
        self.unwrapper.feed_searched(bytes, candidates, sinks);
    }

    /// Passes over `bytes` without looking for blocks or anchors in them.
    pub fn skip(&mut self, bytes: &[u8], passed: Passed) {
        // No block may be joined across the gap, as if it had lost nothing.
        self.assembler.expire(u64::MAX);
        self.unwrapper.skip(bytes, passed);
    }

    /// Takes the text so far as ended: what follows does not continue its last line.
    pub fn interrupt(&mut self, take: &mut impl FnMut(Line<'_>)) {
        self.unwrapper.interrupt(&mut Sinks { blocks: &mut self.assembler, lines: take });
        self.assembler.interrupt();
    }

    /// Gives up waiting for anything.
    pub fn finish(&mut self, take: &mut impl FnMut(Line<'_>)) {
        self.interrupt(take);
        self.assembler.expire(u64::MAX);
    }

    /// Hands over whole blocks now, instead of holding them for lines that come out of order.
    pub fn release_whole(&mut self) {
        self.assembler.release_whole();
    }

    /// Gives up on the lines and blocks that have not grown since `offset` bytes had been fed.
    pub fn expire(&mut self, offset: u64, take: &mut impl FnMut(Line<'_>)) {
        self.unwrapper.expire(offset, &mut Sinks { blocks: &mut self.assembler, lines: take });
        self.assembler.expire(offset);
    }

    /// The offset from which the log must be read again to rebuild all that is still held here.
    pub fn held_from(&self) -> u64 {
        self.assembler.held_from().into_iter().fold(self.unwrapper.held_from(), u64::min)
    }

    pub fn drafts(&mut self) -> &mut Vec<Draft> {
        self.assembler.closed()
    }
}
