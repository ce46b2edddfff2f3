//! Drafts and lines to observations: who wrote each, and when.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::block::text::{Damage, DamageKind, Draft};
use super::dating::Dater;
use super::lines::{self, Demand, LineSources, Reading};
use super::{Sought, block};
use crate::envelope::{self, Line};
use crate::model::{Body, Emitter, Load, Log, Observation, Origin, Position, Service};
use crate::time::{Duration, Instant, Interval, Written, Zone};

/// A line that has been read, and is not dated yet. It owns its text, so it can change threads.
pub struct Statement {
    reading: Reading,
    origin: Arc<Origin>,
    stamp: Option<Written>,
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
        if matches!(line.anchor, Line::FIRST | Line::LAST)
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

pub struct Observer {
    pub dater: Dater,
    origins: Origins,
    /// The lines of blocks that are in no observation.
    pub damage: BTreeMap<DamageKind, Damage>,
}

impl Observer {
    pub fn new(zone: Option<Zone>, now: Instant) -> Self {
        Self { dater: Dater::new(zone, now), origins: Origins::default(), damage: BTreeMap::new() }
    }

    pub fn block(&mut self, mut draft: Draft) -> Option<Observation> {
        let (block, loss) = draft.take_block(block::may_hold);
        if let Some(loss) = loss {
            self.damage.entry(loss.kind).or_default().add(loss.lines, &loss.source.name, loss.line);
        }
        let mut block = Box::new(block?);
        block.redact();
        let label = envelope::streams::label(block.envelope());
        let origin =
            self.origins.of(envelope::emitter(block.envelope(), &draft.log), label, &draft.log);
        let clock = self.dater.block(&origin.family, &block);
        let start = block.local_start.in_zone(clock.offset);
        let interval = Interval::new(start, start + block.duration());
        Some(Observation {
            origin,
            position: draft.position,
            interval,
            clock,
            body: Body::Block(block),
        })
    }

    pub fn statement(&mut self, statement: Statement) -> Option<Observation> {
        let Statement { reading, origin, stamp, position } = statement;
        let (end, clock) = self.dater.line(&origin.family, reading.written, stamp)?;
        let interval = Interval::ending(end, reading.length);
        Some(Observation { origin, position, interval, clock, body: reading.body })
    }
}

/// Observations share their origins, of which a log has few.
#[derive(Default)]
struct Origins {
    known: HashSet<Arc<Origin>>,
    last: Option<Arc<Origin>>,
}

impl Origins {
    /// A log whose every line has another label must not fill the memory.
    const MOST: usize = 4096;

    fn of(&mut self, emitter: Emitter, label: Option<&str>, log: &Log) -> Arc<Origin> {
        let named = emitter.instance.as_ref().map(|instance| instance.name().clone());
        let server = named.as_deref().or(label).unwrap_or(&log.family);
        let is_same = |origin: &&Arc<Origin>| {
            origin.emitter == emitter && *origin.server == *server && *origin.file == *log.name
        };
        if let Some(last) = self.last.as_ref().filter(is_same) {
            return last.clone();
        }
        let (file, family) = (log.name.as_str().into(), log.family.as_str().into());
        let origin = Origin { emitter, server: server.into(), file, family };
        let origin = self.known.get(&origin).cloned().unwrap_or_else(|| Arc::new(origin));
        if self.known.len() < Self::MOST {
            self.known.insert(origin.clone());
        }
        self.last.insert(origin).clone()
    }
}
