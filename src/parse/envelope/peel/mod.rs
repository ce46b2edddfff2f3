//! Takes envelopes off a record, outermost first, until a program's own text is left.

mod edge;
mod habits;
mod outside;
mod peeler;

pub use edge::edge;
pub use habits::Habits;
pub use peeler::Peeler;
