//! Keeps `tail`'s position, and goes on if it cannot.

use anyhow::{Context, Result};

use super::metrics::Metrics;
use super::notice::{Notice, Tell};
use crate::tail::follow::{SavedState, SkipHistory, Start, StateDir};

pub struct Saver {
    state: StateDir,
    has_failed: bool,
    tell: Tell,
}

impl Saver {
    pub fn new(state: StateDir, tell: Tell) -> Self {
        Self { state, has_failed: false, tell }
    }

    /// `--from-end` must not skip what was written since a run that could not save its position.
    pub fn start_from_end(&self, metrics: &Metrics) -> Start {
        match self.state.note_skip() {
            SkipHistory::First => Start::End,
            SkipHistory::Repeated => {
                (self.tell)(Notice::SkipRefused);
                Start::Beginning
            }
            SkipHistory::Unknown(cause) => {
                metrics.gaps.inc();
                (self.tell)(Notice::SkipUnrecorded { folder: self.state.path(), cause });
                Start::End
            }
        }
    }

    pub fn save(&mut self, saved: SavedState) -> Result<()> {
        let outcome = self.state.save(saved);
        outcome.with_context(|| format!("cannot save {}", self.state.path().display()))
    }

    /// A full or read-only disk must not stop the sending.
    pub fn save_or_warn(&mut self, saved: SavedState) {
        let outcome = self.save(saved);
        match (&outcome, self.has_failed) {
            (Err(error), false) => (self.tell)(Notice::CannotSave(error)),
            (Ok(()), true) => (self.tell)(Notice::SavingAgain),
            _ => {}
        }
        self.has_failed = outcome.is_err();
    }
}
