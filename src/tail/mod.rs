//! Follows live logs, and delivers their traces without losing any.
//!
//! ```text
//! follow ─▶ relay ─▶ live ─▶ review ─▶ dispatch ─▶ the receiver
//!   ▲                 └◀── acknowledgements ──┘
//!   └── positions, which `saver` keeps
//! ```
//!
//! `incidents` reads the same logs for itself, and adds to the dispatch. `follower` is the loop that drives them. All that they have to tell is a [`Notice`].

mod account;
mod dispatch;
pub mod follow;
mod follower;
pub mod incidents;
pub mod live;
pub mod metrics;
mod notice;
mod relay;
mod review;
mod saver;

pub use account::PipeAccount;
pub use dispatch::Dispatch;
pub use follower::{Follower, RunResult};
pub use notice::Notice;
pub use relay::Relay;
pub use review::Review;
pub use saver::Saver;
