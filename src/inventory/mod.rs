//! Which servers there are, what their logs cover, and which zone each log is in.

mod align;
mod corrections;
mod logs;
mod mark;
mod release;
mod server;

#[cfg(feature = "cli")]
pub use align::clear_winner;
pub use align::{Aligner, LaneId};
pub use corrections::Corrections;
pub use logs::LogCatalogue;
#[cfg(feature = "cli")]
pub use logs::{kind_of, kind_of_service};
#[cfg(feature = "cli")]
pub use mark::Likeness;
pub use mark::Mark;
#[cfg(feature = "cli")]
pub use release::UntestedRelease;
pub use release::{Platform, UntestedReleases};
pub use server::{ServerFacts, Visibility};
