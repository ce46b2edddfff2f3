//! The state file. Every release must open what an earlier one wrote: `tests/fixtures/state` holds
//! one file of each version, and `docs/tail.md` describes the format.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::chain::SavedFile;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedLog {
    pub path: String,
    pub targets: Vec<String>,
    pub files: Vec<SavedFile>,
}

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    logs: Vec<SavedLog>,
}

pub struct StateDir {
    path: PathBuf,
    /// The kernel frees the lock when the process ends, however it ends.
    _lock: File,
    written: Option<Vec<SavedLog>>,
}

impl StateDir {
    pub fn lock(folder: &Path) -> Result<Self> {
        let lock_path = folder.join("lock");
        let lock = fs::create_dir_all(folder)
            .and_then(|()| File::options().create(true).append(true).open(&lock_path));
        let lock = lock.with_context(|| {
            format!(
                "cannot keep state in {}; choose another folder with --state-dir",
                folder.display()
            )
        })?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: folder.join("state.json"), _lock: lock, written: None }),
            Err(TryLockError::WouldBlock) => bail!(
                "another klogspan holds the lock {}; stop it, or give this one its own --state-dir",
                lock_path.display()
            ),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", lock_path.display()))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Nothing if this is the first run. A damaged file is set aside, and `warn` is told.
    pub fn load(&self, mut warn: impl FnMut(String)) -> Result<Option<Vec<SavedLog>>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let mut was_damaged = false;
        for (path, fallback) in [
            (self.path.clone(), "trying the previous copy"),
            (self.beside("previous"), "giving it up"),
        ] {
            let bytes = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && was_damaged => break,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                read => read.with_context(|| format!("cannot read {}", path.display()))?,
            };
            if let Ok(Versioned { version }) = serde_json::from_slice(&bytes)
                && version > VERSION
            {
                bail!(
                    "{} has format version {version}, from a newer klogspan; upgrade, or use another --state-dir",
                    path.display()
                );
            }
            match serde_json::from_slice::<State>(&bytes) {
                Ok(state) => return Ok(Some(state.logs)),
                Err(error) => {
                    let aside = path.with_added_extension("damaged");
                    fs::write(&aside, &bytes)
                        .with_context(|| format!("cannot set aside {}", path.display()))?;
                    warn(format!(
                        "the state is damaged ({error}); kept it as {}, and {fallback}",
                        aside.display()
                    ));
                    was_damaged = true;
                }
            }
        }
        warn("no usable state: reading every log from its beginning".into());
        Ok(Some(Vec::new()))
    }

    /// Whatever fails, the file is whole: either the old state or the new.
    pub fn save(&mut self, logs: Vec<SavedLog>) -> io::Result<()> {
        if self.written.as_ref() == Some(&logs) {
            return Ok(());
        }
        let (state, draft, previous) =
            (State { version: VERSION, logs }, self.beside("new"), self.beside("previous"));
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(&state)?)?;
        file.sync_all()?;
        // The spare copy is a courtesy, and some file systems have no links.
        _ = fs::remove_file(&previous);
        _ = fs::hard_link(&self.path, &previous);
        fs::rename(&draft, &self.path)?;
        #[cfg(unix)]
        File::open(self.path.with_file_name("."))?.sync_all()?;
        self.written = Some(state.logs);
        Ok(())
    }

    fn beside(&self, ending: &str) -> PathBuf {
        self.path.with_added_extension(ending)
    }
}
