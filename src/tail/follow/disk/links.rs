//! Where symbolic links lead.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::rotation::undated;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The live path of the file that `path` leads to.
pub fn target_of(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path).ok().map(live_path)
}

/// What [`target_of`] would give if the missing file were there.
pub fn destination_of(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { break };
        path.set_file_name(next);
    }
    let resolved = path
        .ancestors()
        .find_map(|start| Some(fs::canonicalize(start).ok()?.join(path.strip_prefix(start).ok()?)));
    live_path(resolved.unwrap_or(path))
}

fn live_path(path: PathBuf) -> PathBuf {
    path.to_str().map_or_else(|| path.clone(), |path| undated(path).into())
}
