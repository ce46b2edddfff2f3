//! Says what went wrong. `entries` keeps a little of each trace, `analysis` draws the conclusions,
//! and `terminal`, `json` and `page` show them.

mod analysis;
mod entries;
pub mod json;
mod leases;
pub mod page;
mod parts;
mod stalls;
pub mod terminal;
mod verdict;

pub use analysis::Report;
pub use entries::Entries;
