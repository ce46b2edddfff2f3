//! Where `tail` keeps its position, where it starts without one, and what it says if it cannot save.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::log;
use super::metrics::Metrics;
use crate::cli::flags::FilterFlags;
use crate::tail::follow::{Patterns, Saved, Skip, Start, StateDir};

/// A trial run, with filters or into a file, must not move the position of the real one.
pub fn default_folder(
    patterns: &Patterns,
    output: Option<&Path>,
    filter: &FilterFlags,
) -> Result<PathBuf> {
    let base = dirs::state_dir()
        .or_else(dirs::data_local_dir)
        .context("this user has no state folder; name one with --state-dir")?;
    let output = output.unwrap_or(Path::new("")).display().to_string();
    let key = [patterns.texts().join("\0"), output, filter.texts().join("\0")].join("\0");
    Ok(base.join("klogspan").join(format!("{:016x}", xxh3_64(key.as_bytes()))))
}

/// `--from-end` must not skip what was written since a run that could not save its position.
pub fn start_from_end(state: &StateDir, metrics: &Metrics) -> Start {
    match state.note_skip() {
        Skip::First => Start::End,
        Skip::Repeated => {
            log(
                "an earlier run with --from-end saved no position: reading every log from its beginning",
            );
            Start::Beginning
        }
        Skip::Unknown(error) => {
            metrics.gaps.inc();
            log(&format!(
                "gap: no position can be kept in {} ({error}), so --from-end skips all that was written since any earlier run",
                state.path().display()
            ));
            Start::End
        }
    }
}

#[derive(Clone, Copy)]
enum LastSave {
    Worked,
    Failed,
}

pub struct Saver {
    state: StateDir,
    last_save: LastSave,
}

impl Saver {
    pub fn new(state: StateDir) -> Self {
        Self { state, last_save: LastSave::Worked }
    }

    pub fn save(&mut self, saved: Saved) -> Result<()> {
        let outcome = self.state.save(saved);
        outcome.with_context(|| format!("cannot save {}", self.state.path().display()))
    }

    /// A full or read-only disk must not stop the sending.
    pub fn save_or_warn(&mut self, saved: Saved) {
        match (self.save(saved), self.last_save) {
            (Err(error), LastSave::Worked) => {
                log(&format!(
                    "{error:#}; still sending, but a restart would send some spans again"
                ));
                self.last_save = LastSave::Failed;
            }
            (Ok(()), LastSave::Failed) => {
                log("the state is being saved again");
                self.last_save = LastSave::Worked;
            }
            _ => {}
        }
    }
}
