//! Which servers there are, what their logs cover, and which zone each log is in.

mod align;
mod corrections;
mod logs;
mod mark;
mod release;
mod server;

pub use align::{Aligner, LaneId, clear_winner};
pub use corrections::Corrections;
pub use logs::{LogCatalogue, kind_of, kind_of_service};
pub use mark::{Likeness, Mark};
pub use release::{Platform, UntestedRelease, UntestedReleases};
pub use server::{ServerFacts, Visibility};
