//! Lines to blocks: gathering them, putting them in order, and the grammar.

mod assemble;
mod block;
mod draft;
mod fields;
mod grammar;
mod nesting;
mod shelf;

pub use assemble::Assembler;
pub(crate) use block::{Block, Grammar, Item, ItemKind};
pub(crate) use draft::Draft;
