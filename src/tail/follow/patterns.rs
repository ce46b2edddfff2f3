//! The user's paths and globs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use glob::{MatchOptions, Pattern};

use crate::model::rotation::{Rotation, undated};
use crate::read::input::walk::Route;

/// The paths and globs that the user gave, made absolute.
#[derive(Clone)]
pub struct Patterns {
    wanted: Vec<GivenPath>,
    /// The file that the spans go to.
    output: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct GivenPath {
    /// For a folder it is `FOLDER/**/*.log`. Saved state is found by this text, so it must not change.
    pattern: Pattern,
    /// In a folder, any other file is a log too if it holds text.
    is_folder: bool,
}

impl Patterns {
    /// `output` is an absolute path.
    pub fn new(given: &[PathBuf], output: Option<PathBuf>) -> Result<Self> {
        let wanted = |path: &PathBuf| {
            let pattern =
                pattern(path).with_context(|| format!("cannot follow {}", path.display()))?;
            Ok(GivenPath { pattern, is_folder: path.is_dir() })
        };
        let mut wanted: Vec<GivenPath> = given.iter().map(wanted).collect::<Result<_>>()?;
        wanted.sort();
        wanted.dedup();
        Ok(Self { wanted, output })
    }

    pub fn texts(&self) -> Vec<&str> {
        let mut texts: Vec<_> = self.wanted.iter().map(|it| it.pattern.as_str()).collect();
        texts.dedup();
        texts
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Whether the output's name would make it a log, as a live file or as a rotation.
    pub fn would_read_the_output(&self) -> bool {
        let Some(output) = &self.output else { return false };
        let live_name = Rotation::of(&output.to_string_lossy()).live_name;
        let is_named = |path: &Path| self.wanted.iter().any(|it| it.names(path));
        is_named(output) || is_named(live_name.as_ref())
    }

    pub fn is_the_output(&self, path: &Path) -> bool {
        self.output.as_deref() == Some(path)
    }

    /// Whether a log at this path would be followed.
    pub fn covers(&self, path: &Path) -> bool {
        let as_a_log = path.with_added_extension("log");
        self.wanted.iter().any(|it| it.names(if it.is_folder { &as_a_log } else { path }))
    }

    /// Each route, and whether any file of text at its end is a log.
    pub(super) fn routes(&self) -> impl Iterator<Item = (Route, bool)> {
        self.wanted
            .iter()
            .filter_map(|it| Some((Route::of(it.pattern.as_str()).ok()?, it.is_folder)))
    }
}

impl GivenPath {
    fn names(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.pattern.matches_path_with(path, options)
    }
}

fn pattern(path: &Path) -> Result<Pattern> {
    let text = path.to_str().context("the path is not UTF-8")?;
    let own = match fs::metadata(path) {
        Ok(found) if found.is_dir() => Path::new(&Pattern::escape(text)).join("**/*.log"),
        Ok(found) if found.is_file() => Pattern::escape(text).into(),
        Ok(_) => bail!("it is no regular file; pipe it to standard input instead"),
        Err(_) => path.into(),
    };
    let here = Pattern::escape(&std::env::current_dir()?.to_string_lossy());
    let absolute = std::path::absolute(Path::new(&here).join(own))?;
    let absolute = absolute.to_string_lossy();
    let is_file = !text.contains(['*', '?']) && !path.is_symlink();
    // A file that is named by date stands for its log, also when it has been deleted.
    Ok(Pattern::new(&if is_file { undated(&absolute) } else { absolute.into() })?)
}
