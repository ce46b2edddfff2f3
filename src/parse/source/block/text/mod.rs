//! A block's text: finding its lines, gathering them, putting them in order, and the grammar.
//!
//! The [`Assembler`] hands out [`Draft`]s: the lines of one block, not yet interpreted.

mod assemble;
mod continuation;
mod damage;
mod draft;
mod fields;
mod grammar;
mod limits;
mod line;
mod nesting;
mod queue;
mod repeats;
mod tails;
#[cfg(test)]
mod tests;

pub use assemble::Assembler;
pub use damage::{Damage, DamageKind};
pub use draft::Draft;
