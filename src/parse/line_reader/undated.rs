//! Lines that have been read, and wait for the blocks before them to show their year.

use std::sync::Arc;

use crate::model::{Body, Duration, Origin, Position, Service, Written};
use crate::parse::envelope::Line;
use crate::parse::origins::Origins;
use crate::parse::source::Statement;

/// An observation whose zone and year are not known yet.
#[derive(Debug)]
pub struct Undated {
    pub origin: Arc<Origin>,
    pub position: Position,
    pub end: Written,
    /// The envelope's time, if `end` needs it.
    pub stamp: Option<Written>,
    pub length: Duration,
    pub body: Body,
}

#[derive(Default)]
pub struct Pending {
    pub lines: Vec<Undated>,
    pub origins: Origins,
}

impl Pending {
    pub fn add(&mut self, line: &Line<'_>, end: Written, statement: Statement) {
        let undated = self.attribute(line, end, statement);
        self.lines.push(undated);
    }

    /// Notes who wrote the statement, and where.
    pub fn attribute(&mut self, line: &Line<'_>, end: Written, statement: Statement) -> Undated {
        let Statement { length, service, body, .. } = statement;
        let mut emitter = line.emitter();
        // A path or a banner may name a program, but only a line's content shows etcd inside k3s.
        if let Some(service) = service
            && (emitter.service == Service::Apiserver || service == Service::Etcd)
        {
            emitter.service = service;
        }
        let origin = self.origins.of(emitter, line.stream_label(), line.log);
        let stamp = if matches!(end, Written::Instant(_)) { None } else { line.stamp() };
        Undated { origin, position: line.position, end, stamp, length, body }
    }
}
