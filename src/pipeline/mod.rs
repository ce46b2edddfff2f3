//! The stages above as state machines: bytes, observations, findings.
//! Nothing here does I/O or reads a clock.

mod align;
mod corrections;
mod intake;
mod live;
mod logs;
mod mark;

pub use align::{Aligner, LaneId};
pub use corrections::Corrections;
pub use intake::Intake;
#[cfg(test)]
pub use live::END_WAIT;
pub use live::{Lane, Live, Notes, Reading, Unread};
pub use logs::LogCatalogue;
pub use mark::Mark;
