//! A line with its envelopes taken off.

use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::{naming, pattern, runtime, stamp, streams};
use crate::model::{Emitter, Log, Position, Written};

/// Why a line is handed out. A first or last line that holds an anchor is handed out for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It holds the anchor with this index.
    Anchor(usize),
    /// It is the first line with a date in a log, or in a section of one.
    First,
    /// It is the last such line so far. In a log that is newest first, that is the oldest.
    Last,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub selection: Selection,
    /// As its program wrote it. A JSON object may be cut short.
    pub text: &'a [u8],
    /// All that was taken off.
    pub envelope: &'a [u8],
    pub log: &'a Arc<Log>,
    pub position: Position,
}

impl Line<'_> {
    /// Who wrote it, by its envelope or else by its log's banner or path.
    pub fn emitter(&self) -> Emitter {
        naming::emitter(&self.envelope.to_str_lossy(), self.log)
    }

    /// Whether it has no envelope but a runtime's stamp, which names nothing.
    #[inline]
    pub fn is_bare(&self) -> bool {
        runtime::stamp_length(self.envelope) == self.envelope.len()
    }

    /// The name that grep, compose or `oc adm node-logs` put first on the line.
    pub fn stream_label(&self) -> Option<&str> {
        let valid_start = || Some(self.envelope.utf8_chunks().next()?.valid());
        streams::label(str::from_utf8(self.envelope).ok().or_else(valid_start)?)
    }

    /// `server.go:150`, if the envelope has fields for the source file and its line.
    pub fn caller(&self) -> Option<Vec<u8>> {
        static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)([\w-]+\.go)\b(?::(\d+))?"));
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)line\W{1,6}(\d+)"));
        // Most envelopes name no file, and are spared the patterns.
        self.envelope.find(".go")?;
        let file = FILE.captures(self.envelope)?;
        let number = file.get(2).or_else(|| NUMBER.captures(self.envelope)?.get(1));
        Some([&file[1], b":", number.map_or(&[], |number| number.as_bytes())].concat())
    }

    /// The envelope's own time.
    pub fn stamp(&self) -> Option<Written> {
        stamp::of(self.envelope)
    }
}
