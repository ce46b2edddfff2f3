//! Drafts and statements to observations: who wrote each, and when.

use std::collections::BTreeMap;

use super::block;
use super::block::text::{Damage, DamageKind, Draft};
use super::dating::Dater;
use super::line_reader::Statement;
use super::origins::Origins;
use crate::model::time::{Instant, Interval, Zone};
use crate::model::{Body, Observation};
use crate::parse::envelope;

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
