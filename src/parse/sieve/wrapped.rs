//! Takes the envelopes off the records that the sieve takes, as the log's own decoder would.

use std::sync::Arc;

use crate::model::{Log, Position};
use crate::parse::demand::Demand;
use crate::parse::envelope::{Line, Selection, Sinks, Unwrapper};
use crate::parse::line_reader::LineReader;
use crate::parse::source::block::text::Assembler;

pub struct WrappedRecords {
    unwrapper: Unwrapper,
    /// No record that is taken has a line of a block.
    no_blocks: Assembler,
    lines_fed: usize,
}

impl WrappedRecords {
    pub fn new(log: &Arc<Log>, demand: &Demand) -> Self {
        let unwrapper = Unwrapper::new(log.clone(), demand.anchors().clone());
        Self { unwrapper, no_blocks: Assembler::default(), lines_fed: 0 }
    }

    /// `lines` are the numbers of the record's lines, from 0. It may be read only with a later one.
    pub fn feed(&mut self, record: &[u8], lines: std::ops::Range<usize>, reader: &mut LineReader) {
        let sinks =
            &mut Sinks { blocks: &mut self.no_blocks, lines: &mut |line| read(line, reader) };
        if lines.start > self.lines_fed {
            self.unwrapper.feed(&vec![b'\n'; lines.start - self.lines_fed], None, sinks);
        }
        self.unwrapper.feed(record, None, sinks);
        self.lines_fed = lines.end;
    }

    /// Whether the records could be read by themselves. Inside them, a runtime may have split a line.
    pub fn finish(mut self, reader: &mut LineReader) -> bool {
        let sinks =
            &mut Sinks { blocks: &mut self.no_blocks, lines: &mut |line| read(line, reader) };
        self.unwrapper.interrupt(sinks);
        !self.unwrapper.has_fragments_inside_envelopes()
    }
}

/// The first and the last of these are not those of the log.
fn read(line: Line<'_>, reader: &mut LineReader) {
    if matches!(line.selection, Selection::Anchor(_)) {
        let position = Position { line: line.position.line - 1, ..line.position };
        reader.read(&Line { position, ..line });
    }
}
