//! Which servers there are, what their logs cover, and what time it was on each.
//!
//! | Question | Answer |
//! | --- | --- |
//! | Who is there? | A `survey` cuts the logs into passages. The `census` gives each to one of the `servers`, or finds it to be one of the `bystanders`. |
//! | What time was it? | `clock` finds the offsets, and a `placement` applies them to a passage. |
//! | What could we see? | `logs` has each one's range, `runs` what an apiserver would log, `fetch` what a cluster did not give, and `coverage` the blind spots. |
//!
//! For live logs, a `roster` answers the first and the last as far as it can.

mod bystanders;
mod census;
pub mod clock;
mod content;
mod coverage;
mod fetch;
mod logs;
mod placement;
mod platform;
mod release;
#[cfg(feature = "cli")]
mod roster;
mod runs;
mod sample;
mod servers;
mod survey;

#[cfg(feature = "cli")]
pub use bystanders::CallCounts;
pub use census::{Drift, Inventory};
#[cfg(feature = "cli")]
pub use content::{kind_of, kind_of_service};
pub use coverage::{BlindSpot, Blindness, Coverage};
pub use fetch::{FetchGap, FetchRecord, Obstacle};
pub use logs::{range_of, short_audit_range};
pub use placement::Placement;
pub use platform::Platform;
#[cfg(feature = "cli")]
pub use release::UntestedRelease;
pub use release::UntestedReleases;
#[cfg(feature = "cli")]
pub use roster::Roster;
#[cfg(feature = "cli")]
pub use runs::Runs;
pub use runs::{ServerRun, Visibility};
#[cfg(feature = "cli")]
pub use servers::names_in_several_namespaces;
pub use survey::{Passage, PassageId, Survey};
