//! Traces and reports for people and for scripts: the terminal, JSON, Markdown and the page.

pub mod json;
mod report;
pub mod text;
#[cfg(feature = "cli")]
pub mod top;
pub mod wording;

#[cfg(feature = "cli")]
pub mod account;
#[cfg(feature = "cli")]
pub mod dead_end;
#[cfg(feature = "cli")]
pub mod delivery;
#[cfg(feature = "cli")]
pub mod list;
#[cfg(feature = "cli")]
pub mod markdown;
#[cfg(feature = "cli")]
pub mod page;
#[cfg(feature = "cli")]
pub mod style;
#[cfg(feature = "cli")]
mod table;
#[cfg(feature = "cli")]
mod tables;
#[cfg(feature = "cli")]
pub mod tail_log;
#[cfg(feature = "cli")]
pub mod terminal;
#[cfg(feature = "cli")]
pub mod tree_json;
#[cfg(feature = "cli")]
pub mod waterfall;
