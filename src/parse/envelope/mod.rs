//! Bytes to lines as their program wrote them, given what to look for.
//!
//! A log reaches us wrapped in whatever carried it: a runtime's records, the journal, a cloud's
//! JSON, a terminal. No such format is named or declared. The [`Unwrapper`] searches the bytes for
//! [`Anchors`], and reads off the text around each one how it was wrapped.
//!
//! 1. `records` passes over what has no anchor, and cuts out the record around each that it finds.
//! 2. `peel` takes envelopes off a record, outermost first: `fragments` joins split lines, `paste`
//!    undoes a terminal's work, and `quoting` opens strings and cells.
//! 3. What is left is a [`Line`], or a line of a [block](BlockReader). What was taken off is its
//!    envelope, in which `naming` looks for a server and `stamp` for a time.
//!
//! Much of this is guesswork. Each guess is a function, whose comment shows the text that needs it.

mod anchor;
mod block_lines;
mod fragments;
mod heading;
mod json;
pub mod klog;
mod line;
pub mod marker;
mod message;
mod naming;
mod needle;
mod paste;
mod peel;
mod quoting;
mod records;
mod runtime;
mod stamp;
pub mod streams;
#[cfg(test)]
mod tests;
mod unwrapper;

pub use anchor::{Anchor, Anchors, Prefilter, Shape};
pub use block_lines::{BlockReader, Layout, MarkedText, Sinks, Surroundings};
pub use json::string_length;
pub use line::{Line, Selection};
pub use naming::{are_different_servers, emitter, log_at, section};
pub use needle::Needle;
pub use paste::trim_padding;
pub use quoting::unescape;
pub use records::{CandidateLines, is_dated};
pub use runtime::{may_be_partial, stamp_length};
pub use stamp::{STAMP_DELAY, instants};
pub use unwrapper::Unwrapper;

/// What the unwrapper refuses, so that no input can exhaust it. `docs/inputs.md` states these.
mod limits {
    /// Envelopes inside one another.
    pub const DEPTH: usize = 8;
    /// The longest text that is unwrapped in one piece. A block of 1 MiB has room for escapes.
    pub const RECORD_BYTES: usize = 2 << 20;
    /// An audit event with both bodies is a few times etcd's limit for an object at most.
    pub const OBJECT_BYTES: usize = 16 << 20;
    /// How far an object may start before its anchor. With sorted keys, annotations come first.
    pub const OBJECT_LEAD: usize = 64 << 10;
    /// The apiserver cuts a user agent at 1 KiB, so this is past any text of a client's.
    pub const CLIENT_TEXT: usize = 4 << 10;
}

pub use limits::CLIENT_TEXT;
pub use marker::Marker;

fn pattern(source: &str) -> regex::bytes::Regex {
    regex::bytes::Regex::new(source).expect("the pattern is a constant")
}
