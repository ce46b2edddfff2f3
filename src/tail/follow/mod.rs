//! Follows live logs. The log is the queue: we keep only how far the receiver has got.
//!
//! ```text
//! patterns ─▶ logs ─▶ chain ─▶ files ◀─ disk
//!              └─▶ pipe, state
//! ```
//!
//! It hands out bytes and takes back positions; `live` makes sense of them. `chain`
//! (rotation) and `fingerprint` (identity) do no I/O and read no clock, and `tests` drives them with
//! random scripts. `disk`, `pipe` and `state` are the real world.

mod chain;
mod disk;
mod files;
mod fingerprint;
mod logs;
mod migrate;
mod patterns;
mod pipe;
mod state;
#[cfg(test)]
mod tests;

pub use chain::{FileNotice, Start};
pub use disk::live_paths;
pub use logs::{Logs, News, Turn};
pub use patterns::Patterns;
pub use pipe::Pipe;
pub use state::{Checkpoint, SavedState, SkipHistory, StateDir};
