//! Which servers there are, what their logs cover, and which zone each log is in.

mod align;
mod corrections;
mod coverage;
mod logs;
mod probe;
mod release;
mod server;

pub use align::Aligner;
#[cfg(feature = "cli")]
pub use align::clear_winner;
pub use corrections::{ClockGroupId, Corrections};
pub use coverage::{BlindSpot, Blindness, Coverage, RAGGED_EDGE};
pub use logs::LogCatalogue;
#[cfg(feature = "cli")]
pub use logs::{kind_of, kind_of_service};
#[cfg(feature = "cli")]
pub use probe::ProbeMatch;
pub use probe::ZoneProbe;
#[cfg(feature = "cli")]
pub use release::UntestedRelease;
pub use release::{Platform, UntestedReleases};
pub use server::{ServerFacts, Visibility};
