//! Lines to statements, which own what they say.

use std::sync::Arc;

use super::Sought;
use super::lines::{self, Demand, LineSources, Reading};
use super::origins::Origins;
use crate::model::time::{Duration, Written};
use crate::model::{Body, Load, Origin, Position, Service};
use crate::parse::envelope::{Line, Selection};

/// A line that has been read, and is not dated yet.
pub struct Statement {
    pub(super) reading: Reading,
    pub(super) origin: Arc<Origin>,
    pub(super) stamp: Option<Written>,
    pub position: Position,
}

/// Reads the lines that a [`Scanner`](super::Scanner) hands out, while they are still borrowed.
pub struct LineReader {
    pub sources: LineSources,
    origins: Origins,
    pub statements: Vec<Statement>,
}

impl LineReader {
    pub fn new(demand: Demand) -> Self {
        Self {
            sources: LineSources::new(demand),
            origins: Origins::default(),
            statements: Vec::new(),
        }
    }

    pub fn sought(&self) -> Sought {
        Sought::new(&self.sources.anchors())
    }

    pub fn read(&mut self, line: Line<'_>) {
        let mut keep = |line: &Line<'_>, reading| {
            self.statements.push(Statement::of(line, reading, &mut self.origins));
        };
        self.sources.read(&line, &mut keep);
        if matches!(line.selection, Selection::First | Selection::Last)
            && let Some(written) = self.sources.written_at(&line, &mut keep)
        {
            // An audit log in which nothing is notable must still be known for one.
            let body =
                if lines::is_audit_event(&line) { Body::Load(Load::default()) } else { Body::Edge };
            keep(&line, Reading { written, length: Duration::ZERO, service: None, body });
        }
    }

    /// Call it when all logs have ended.
    pub fn flush(&mut self) {
        self.sources.flush(&mut |line, reading| {
            self.statements.push(Statement::of(line, reading, &mut self.origins));
        });
    }
}

impl Statement {
    fn of(line: &Line<'_>, mut reading: Reading, origins: &mut Origins) -> Self {
        let mut emitter = line.emitter();
        // A path or a banner may name a program, but only a line's content shows etcd inside k3s.
        if let Some(service) = reading.service.take()
            && (emitter.service == Service::Apiserver || service == Service::Etcd)
        {
            emitter.service = service;
        }
        let origin = origins.of(emitter, line.stream_label(), line.log);
        let is_dated = matches!(reading.written, Written::Instant(_));
        let stamp = if is_dated { None } else { line.stamp() };
        Self { reading, origin, stamp, position: line.position }
    }
}
