//! The apiserver's `Trace[...]` blocks: `text` reads them, and the rest says what they mean.

mod catalogue;
mod clocks;
mod ends;
pub mod text;
mod timed;
mod timing;

pub use catalogue::{CACHE_PATIENCE, Role, may_hold, plain_name, role, storage_cause};
pub use ends::settle;
pub use timed::{
    Timing, blame, callee, is_marked_as_background, may_hide_its_response, nests_its_parts,
    read_or_response, shows_success, timings,
};
