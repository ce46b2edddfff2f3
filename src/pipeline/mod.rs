//! The one pipeline behind every command: bytes, drafts, traces.

mod focus;
mod parser;
mod reader;
mod rebuild;
mod summary;

pub use parser::Parser;
pub use reader::Reader;
pub use summary::Summary;
