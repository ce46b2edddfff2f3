//! What the findings add up to: figures, incidents with their reasons, and leases.
//!
//! The `detector` finds incidents as the findings stream through it. A [`Collector`] keeps a little of what it
//! hands out, and then makes the [`Report`]. No wording is chosen here.

mod backdrop;
mod calls;
mod citation;
mod clients;
mod collector;
mod detector;
#[cfg(feature = "cli")]
mod distinct;
mod etcd;
mod events;
mod figure_counter;
mod figures;
mod history;
mod incident;
mod leases;
mod load;
mod names;
mod quotes;
mod repeats;
mod report;
mod siding;
#[cfg(feature = "cli")]
mod slowest;
mod start_up;
#[cfg(feature = "cli")]
pub mod top;
mod track;
mod usage;
#[cfg(feature = "cli")]
pub mod witnesses;

pub use backdrop::Backdrop;
#[cfg(test)]
pub use calls::samples;
pub use calls::{Call, Work};
pub use citation::Citation;
pub use collector::{Collector, ReportOptions, Setting};
pub use detector::REACH;
#[cfg(feature = "cli")]
pub use detector::{Detector, DetectorMemory, Marks, Outlook, Settled};
#[cfg(feature = "cli")]
pub use distinct::{DistinctRequests, Selected};
pub use events::Occurrence;
pub use figures::{Figures, Ranked, Tally};
pub use history::Member;
pub use incident::errors::LoggedError;
pub use incident::{Explanation, Incident, Lack};
pub use leases::{Deadline, Lease, Risk};
pub use load::UsageChange;
pub use names::{Name, Names};
pub use report::{Health, Report};
#[cfg(feature = "cli")]
pub use slowest::Slowest;
pub use start_up::StartUp;
pub use track::TroubleTrack;
pub use usage::Usage;
