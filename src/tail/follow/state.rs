//! The state file. Every release must open what an earlier one wrote: `tests/fixtures/state` holds
//! one file of each version, and `docs/architecture.md` describes the format.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chain::{SavedFile, Unreadable};
use super::migrate;
use crate::correlate::EtcdState;
use crate::tail::incidents::SavedIncidents;
use crate::tail::live::LogNotes;

const VERSION: u32 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedLog {
    pub path: String,
    pub targets: Vec<String>,
    pub files: Vec<SavedFile>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: Unreadable,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: LogNotes,
}

/// How far one reader has got in all logs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub logs: Vec<SavedLog>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub etcd: EtcdState,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct SavedState {
    /// How far the spans of requests are delivered.
    #[serde(flatten)]
    pub spans: Checkpoint,
    pub incidents: SavedIncidents<Checkpoint>,
}

impl SavedState {
    /// Of any version. It is not derived, since serde reads no 128-bit number into a flattened field.
    pub(super) fn from_json(state: Value) -> serde_json::Result<Self> {
        let state = migrate::to_latest(state);
        let incidents = Deserialize::deserialize(&state["incidents"])?;
        Ok(Self { spans: Deserialize::deserialize(&state)?, incidents })
    }
}

#[derive(Serialize)]
struct State<'a> {
    version: u32,
    #[serde(flatten)]
    saved: &'a SavedState,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Whether a run with no saved state can start at the end of the logs and lose nothing.
pub enum SkipHistory {
    First,
    /// An earlier run did so and saved no position, so the end is no longer where it stopped.
    Repeated,
    /// The folder takes no note, so an earlier run could have left none.
    Unknown(io::Error),
}

pub struct StateDir {
    path: PathBuf,
    /// The kernel frees the lock when the process ends, however it ends.
    lock: Option<File>,
    written: Option<SavedState>,
}

impl StateDir {
    /// A folder that is full or read-only is no error until [`Self::save`], which tries again.
    pub fn open(folder: &Path) -> Result<Self> {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let mut state = Self { path: folder.join("state.json"), lock: None, written: None };
        let Err(error) = state.lock() else { return Ok(state) };
        match error.kind() {
            PermissionDenied | ReadOnlyFilesystem | StorageFull | QuotaExceeded => Ok(state),
            io::ErrorKind::WouldBlock => Err(error.into()),
            _ => bail!(
                "cannot keep state in {}: {error}; choose another folder with --state-dir",
                folder.display()
            ),
        }
    }

    fn lock(&mut self) -> io::Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        let path = self.path.with_file_name("lock");
        fs::create_dir_all(self.folder())?;
        let lock = File::options().create(true).append(true).open(&path);
        // A file that cannot be written can still be locked.
        let lock = lock.or_else(|error| File::open(&path).map_err(|_| error))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => error,
            TryLockError::WouldBlock => io::Error::new(
                io::ErrorKind::WouldBlock,
                format!(
                    "another klogspan holds the lock {}; stop it, or give this one its own --state-dir",
                    path.display()
                ),
            ),
        })?;
        self.lock = Some(lock);
        Ok(())
    }

    /// Leaves a note that lasts until a position is saved. It is empty, so a full disk takes it.
    pub fn note_skip(&self) -> SkipHistory {
        match File::create_new(self.skip_note()) {
            Ok(_) => SkipHistory::First,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => SkipHistory::Repeated,
            Err(error) => SkipHistory::Unknown(error),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Nothing if this is the first run. A damaged file is set aside, and `warn` is told.
    pub fn load(&self, mut warn: impl FnMut(String)) -> Result<Option<SavedState>> {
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
            match serde_json::from_slice(&bytes).and_then(SavedState::from_json) {
                Ok(saved) => return Ok(Some(saved)),
                Err(error) => {
                    let aside = path.with_added_extension("damaged");
                    let kept = match fs::write(&aside, &bytes) {
                        Ok(()) => format!("kept it as {}", aside.display()),
                        Err(error) => format!("could not set it aside ({error})"),
                    };
                    warn(format!("the state is damaged ({error}); {kept}, and {fallback}"));
                    was_damaged = true;
                }
            }
        }
        warn("no usable state: reading every log from its beginning".into());
        Ok(Some(SavedState::default()))
    }

    /// Whatever fails, the file is whole: either the old state or the new.
    pub fn save(&mut self, saved: SavedState) -> io::Result<()> {
        if self.written.as_ref() == Some(&saved) {
            return Ok(());
        }
        self.lock()?;
        let state = State { version: VERSION, saved: &saved };
        let (draft, previous) = (self.beside("new"), self.beside("previous"));
        let mut options = File::options();
        // An incident quotes the logs, which others may not be allowed to read.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create(true).truncate(true).open(&draft)?;
        file.write_all(&serde_json::to_vec(&state)?)?;
        file.sync_all()?;
        // The spare copy is a courtesy, and some file systems have no links.
        _ = fs::remove_file(&previous);
        _ = fs::hard_link(&self.path, &previous);
        fs::rename(&draft, &self.path)?;
        #[cfg(unix)]
        File::open(self.folder())?.sync_all()?;
        if self.written.is_none() {
            // It is looked at only when there is no state, so one that stays does no harm.
            _ = fs::remove_file(self.skip_note());
        }
        self.written = Some(saved);
        Ok(())
    }

    fn folder(&self) -> PathBuf {
        self.path.with_file_name("")
    }

    fn skip_note(&self) -> PathBuf {
        self.path.with_file_name("started-from-end")
    }

    fn beside(&self, ending: &str) -> PathBuf {
        self.path.with_added_extension(ending)
    }
}
