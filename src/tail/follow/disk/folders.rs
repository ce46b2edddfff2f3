//! What folders hold. Each is read again only when it changes, however many logs share it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{fs, io};

use super::stamp_of;
use crate::model::rotation::Rotation;
use crate::read::input::walk;
use crate::tail::follow::files::FileStamp;

/// Two changes that are as close as this may leave a folder with the same time.
const FINE_TICK: Duration = Duration::from_millis(50);
/// How close two such changes may be where times are whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(3);
const UNUSED_FOR: Duration = Duration::from_secs(20);

pub struct LogFile {
    pub name: String,
    pub is_link: bool,
}

/// Its clones share what it holds.
#[derive(Clone)]
pub struct LogFolder {
    pub listing: Rc<walk::Folder>,
    /// Files and links, by the name that each had while it was being written.
    pub logs: Rc<BTreeMap<String, Vec<LogFile>>>,
}

impl AsRef<walk::Folder> for LogFolder {
    fn as_ref(&self) -> &walk::Folder {
        &self.listing
    }
}

impl LogFolder {
    fn read(path: &Path) -> io::Result<Self> {
        let (listing, mut logs) = (walk::Folder::read(path)?, BTreeMap::<_, Vec<_>>::new());
        for (names, is_link) in [(&listing.files, false), (&listing.links, true)] {
            for name in names.iter().filter_map(|name| name.to_str()) {
                let entries = logs.entry(Rotation::of(name).live_name).or_default();
                entries.push(LogFile { name: name.into(), is_link });
            }
        }
        Ok(Self { listing: listing.into(), logs: logs.into() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names_of(&Rotation::of(name).live_name).any(|found| found == name)
    }

    /// The live file of that name, and its rotations.
    pub fn names_of(&self, live_name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.logs.get(live_name).into_iter().flatten().map(|entry| entry.name.as_str())
    }
}

struct Cached {
    folder: LogFolder,
    stamp: FileStamp,
    /// When we first saw that stamp.
    stamped: Instant,
    /// Read so long after `stamped` that any later change gives a new stamp.
    is_final: bool,
    used: Instant,
}

/// Its clones share what they have read.
#[derive(Clone, Default)]
pub struct Folders(Rc<RefCell<HashMap<PathBuf, Cached>>>);

impl Folders {
    pub fn read(&self, path: &Path) -> io::Result<LogFolder> {
        let stamp = stamp_of(&fs::metadata(path)?);
        let now = Instant::now();
        let mut cache = self.0.borrow_mut();
        let stamped = match cache.get_mut(path).filter(|cached| cached.stamp == stamp) {
            Some(cached) if cached.is_final => {
                cached.used = now;
                return Ok(cached.folder.clone());
            }
            Some(cached) => cached.stamped,
            None => now,
        };
        let tick =
            if stamp.modified.is_multiple_of(1_000_000_000) { COARSE_TICK } else { FINE_TICK };
        let folder = LogFolder::read(path)?;
        let is_final = now - stamped > tick;
        cache.insert(
            path.into(),
            Cached { folder: folder.clone(), stamp, stamped, is_final, used: now },
        );
        Ok(folder)
    }

    pub fn forget_unused(&self) {
        self.0.borrow_mut().retain(|_, cached| cached.used.elapsed() < UNUSED_FOR);
    }
}
