//! Traces and reports for people and for scripts: the terminal, JSON and the page.

pub mod account;
pub mod delivery;
pub mod json;
pub mod list;
pub mod page;
pub mod tail_log;
pub mod terminal;
pub mod text;
pub mod tree_json;
pub mod waterfall;
pub mod wording;
