//! etcd's own log, from 3.3 on, as JSON or as text.

mod calls;
mod events;
mod proto;
#[cfg(test)]
mod tests;

use super::Source;
use crate::model::Service;
use crate::parse::log_line::Logger;
pub use events::is_etcds;

pub const SOURCE: Source = Source {
    may_have_written: |line| line.logger != Logger::Klog,
    service: || Some(Service::Etcd),
    lines: &[calls::LINES, events::LINES],
};
