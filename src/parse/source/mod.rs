//! What each kind of line in a log says. Nothing here does I/O or reads a clock.

mod apiserver;
mod audit;
pub mod block;
mod dating;
mod election;
mod entry;
mod etcd;
mod finding;
mod httplog;
mod kine;
mod limits;
mod line_reader;
pub mod lines;
mod observer;
mod origins;
mod request;
mod scanner;
mod text;

pub use apiserver::failure_in;
pub use dating::{Dated, Dating};
pub use line_reader::LineReader;
pub use lines::{AuditCounts, Demand};
pub use observer::Observer;
pub use scanner::{Scanner, Sought};
