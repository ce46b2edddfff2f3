//! The flags that commands share.

mod filter;
mod read;

pub use filter::FilterFlags;
pub use read::ReadFlags;
