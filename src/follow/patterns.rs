//! Which logs the user's paths and globs lead to.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use glob::Pattern;

use crate::input::rotation::{Age, Rotation, undated};

/// The paths and globs that the user gave, made absolute.
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    /// A folder stands for every `*.log` below it.
    pub fn new(given: &[PathBuf]) -> Result<Self> {
        let pattern = |path: &PathBuf| {
            let text = path.to_str().context("the path is not UTF-8")?;
            let own = match fs::metadata(path) {
                Ok(found) if found.is_dir() => Path::new(&Pattern::escape(text)).join("**/*.log"),
                Ok(found) if found.is_file() => Pattern::escape(text).into(),
                Ok(_) => anyhow::bail!("it is no regular file; pipe it to standard input instead"),
                Err(_) => path.clone(),
            };
            let here = Pattern::escape(&std::env::current_dir()?.to_string_lossy());
            let absolute = std::path::absolute(Path::new(&here).join(own))?;
            let absolute = absolute.to_string_lossy();
            let is_file = !text.contains(['*', '?']) && !path.is_symlink();
            // A file that is named by date stands for its log, also when it has been deleted.
            Ok(Pattern::new(&if is_file { undated(&absolute) } else { absolute.into() })?)
        };
        let patterns = given
            .iter()
            .map(|path| pattern(path).with_context(|| format!("cannot follow {}", path.display())));
        let mut patterns: Vec<Pattern> = patterns.collect::<Result<_>>()?;
        patterns.sort();
        patterns.dedup();
        Ok(Self(patterns))
    }

    pub fn texts(&self) -> Vec<&str> {
        self.0.iter().map(Pattern::as_str).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a file of this name would be read, as a live file or as a rotation.
    pub fn would_read(&self, path: &Path) -> bool {
        self.covers(path) || self.covers(Rotation::of(&path.to_string_lossy()).live_name.as_ref())
    }

    pub fn covers(&self, path: &Path) -> bool {
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        self.0.iter().any(|pattern| pattern.matches_path_with(path, options))
    }

    /// The live path of each log that has a matching file, or only rotations just now. Links come last.
    pub fn live_paths(&self, mut unreadable: impl FnMut(&Path, &io::Error)) -> Vec<PathBuf> {
        let matches =
            self.0.iter().filter_map(|pattern| glob::glob(&with_rotations(pattern)).ok()).flatten();
        let matches = matches.filter_map(|found| {
            found.inspect_err(|error| unreadable(error.path(), error.error())).ok()
        });
        // The kubelet compresses by way of a `.tmp` file.
        let files = matches
            .filter(|path| path.is_file() && path.extension().is_none_or(|ending| ending != "tmp"));
        let live = |path: PathBuf| {
            let Rotation { live_name, age, .. } = Rotation::of(&path.to_string_lossy());
            let live = PathBuf::from(live_name);
            if !self.covers(&path) {
                return self.covers(&live).then_some(live);
            }
            // `cp.1` may be a rotation of `cp`, or a server's name.
            let is_log = |path: &Path| path.extension().is_some_and(|ending| ending == "log");
            let is_dated = matches!(age, Age::Dated(..)) && !path.is_symlink();
            let is_rotation = is_dated || live.exists() || (is_log(&live) && !is_log(&path));
            Some(if is_rotation { live } else { path })
        };
        let mut paths: Vec<PathBuf> = files.filter_map(live).collect();
        paths.sort_by_cached_key(|path| path.is_symlink());
        paths
    }
}

/// A glob that also matches whatever rotation adds to a name, before or after `.log`.
fn with_rotations(pattern: &Pattern) -> String {
    let text = pattern.as_str();
    let (stem, ending) = text.strip_suffix(".log").map_or((text, ""), |stem| (stem, ".log*"));
    format!("{}*{ending}", stem.strip_suffix('*').unwrap_or(stem))
}
