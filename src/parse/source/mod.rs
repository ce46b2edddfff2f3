//! What each kind of line in a log says. `table` lists them all.

mod apiserver;
pub mod audit;
pub mod block;
mod election;
mod etcd;
pub mod httplog;
mod kernel;
mod kine;
pub mod limits;
mod line_kind;
pub mod request;
mod statement;
pub mod table;
pub mod text;
pub mod unknown;

pub use apiserver::failure_in;
pub use line_kind::{EarlierLines, LineKind, Source};
pub use statement::Statement;
