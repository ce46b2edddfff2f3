//! What a restart must know of incidents.

use serde::{Deserialize, Serialize};

use super::alarms::Alarms;
use crate::diagnose::DetectorMemory;
use crate::inventory::Roster;
use crate::model::{IncidentSpan, Instant};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedIncidents<Position> {
    /// Where to read on. It is a few minutes before all that is not settled.
    pub position: Position,
    #[serde(default)]
    pub(super) roster: Roster,
    #[serde(default)]
    pub(super) detectors: Vec<SavedDetector>,
    #[serde(default)]
    pub(super) alarms: Alarms,
    /// What was open. It is sent as it stands if the logs no longer show it.
    #[serde(default)]
    pub(super) open: Vec<IncidentSpan>,
    /// What is final, and not acknowledged.
    #[serde(default)]
    pub(super) unsent: Vec<IncidentSpan>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedDetector {
    /// The time of its logs at the position.
    pub reached: Instant,
    #[serde(flatten)]
    pub memory: DetectorMemory,
}

impl<Position> SavedIncidents<Position> {
    /// How many are open, or not delivered.
    pub fn left(&self) -> u64 {
        (self.open.len() + self.unsent.len()) as u64
    }
}
