//! Tells from a few `stat` calls that a look is not needed, which keeps an idle process idle.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::stamp_of;
use crate::tail::follow::files::FileStamp;

/// Not every change shows in a stamp, so stamps are believed only for this long.
const TRUST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Watch {
    stamps: Vec<(PathBuf, Option<FileStamp>)>,
    trusted_until: Duration,
}

impl Watch {
    pub fn is_quiet(&self, now: Duration) -> bool {
        now < self.trusted_until && self.stamps.iter().all(|(path, then)| stamp_at(path) == *then)
    }

    /// Call it after each look. Stamps that have changed call for one more, since the change may
    /// have come too late for this one.
    pub fn renew(&mut self, paths: Vec<PathBuf>, now: Duration) {
        let stamped = |path: PathBuf| {
            let stamp = stamp_at(&path);
            (path, stamp)
        };
        let stamps: Vec<_> = paths.into_iter().map(stamped).collect();
        self.trusted_until = if stamps == self.stamps { now + TRUST } else { now };
        self.stamps = stamps;
    }
}

fn stamp_at(path: &Path) -> Option<FileStamp> {
    fs::metadata(path).ok().as_ref().map(stamp_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_quiet_only_after_two_like_looks_and_not_for_long() {
        let folder = tempfile::tempdir().unwrap();
        let (path, start) = (folder.path().join("api.log"), Duration::ZERO);
        let mut watch = Watch::default();
        for text in ["created", "and grown"] {
            fs::write(&path, text).unwrap();
            for _ in 0..2 {
                assert!(!watch.is_quiet(start));
                watch.renew(vec![path.clone()], start);
            }
            assert!(watch.is_quiet(start) && !watch.is_quiet(start + TRUST));
        }
    }
}
