//! The flags that commands share.

pub mod cluster;
mod count;
mod filter;
mod read;

pub use count::how_many;
pub use filter::FilterFlags;
pub use read::ReadFlags;
