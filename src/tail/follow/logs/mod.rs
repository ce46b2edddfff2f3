//! All the logs that are being followed: looking at them, taking turns, and their positions.

mod dangling;
mod finding;
mod news;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;
use std::path::PathBuf;
use std::time::Duration;

use super::chain::{Chain, FileNotice, Start};
use super::disk::{DiskRotations, Folders, Watch};
use super::patterns::Patterns;
use super::pipe::Pipe;
use super::state::SavedLog;
use crate::read::input::STDIN;
use crate::tail::live::{Lane, LogNotes, ReadEvent, Unread};
use dangling::DanglingLinks;
pub use news::News;

const CHUNK: usize = 64 << 10;

struct Followed {
    chain: Chain<DiskRotations>,
    watch: Watch,
    /// Its last look failed, or a read since.
    is_failing: bool,
}

/// What one log gave in its turn.
pub struct Turn {
    pub log: String,
    pub reading: ReadEvent,
}

pub struct Logs {
    patterns: Patterns,
    /// How many files may stay open in all.
    descriptors: usize,
    followed: BTreeMap<String, Followed>,
    stdin: Option<Pipe>,
    /// Saved logs that the patterns have not led to. They are stored again untouched.
    dormant: BTreeMap<String, SavedLog>,
    folders: Folders,
    /// On the folders that the patterns lead through.
    watch: Watch,
    dangling: DanglingLinks,
    unreadable_folders: usize,
    /// The archives that have been mentioned.
    archives: BTreeSet<PathBuf>,
    /// The last fault of each path, so that it is told once.
    faults: BTreeMap<String, String>,
    /// The logs that may have more to read.
    waiting: BTreeSet<String>,
    /// Where in `waiting` the next turn is.
    next_turn: Bound<String>,
    news: Vec<News>,
}

impl Logs {
    pub fn new(
        patterns: Patterns,
        stdin: Option<Pipe>,
        saved: Vec<SavedLog>,
        descriptors: usize,
    ) -> Self {
        Self {
            patterns,
            descriptors,
            followed: BTreeMap::new(),
            stdin,
            dormant: saved.into_iter().map(|log| (log.path.clone(), log)).collect(),
            folders: Folders::default(),
            watch: Watch::default(),
            dangling: DanglingLinks::default(),
            unreadable_folders: 0,
            archives: BTreeSet::new(),
            faults: BTreeMap::new(),
            waiting: BTreeSet::new(),
            next_turn: Bound::Unbounded,
            news: Vec::new(),
        }
    }

    /// Finds new logs, which begin at `start`, and new files.
    pub fn refresh(&mut self, now: Duration, start: Start) -> Vec<News> {
        if !self.watch.is_quiet(now) {
            self.find(now, start);
        }
        self.dangling.report(now, &mut self.news);

        let mut notices = Vec::new();
        let mut faults = Vec::new();
        let mut gone = Vec::new();
        for (name, Followed { chain, watch, is_failing }) in &mut self.followed {
            let is_quiet = watch.is_quiet(now) && chain.is_at_rest();
            if !is_quiet {
                let outcome = chain.refresh(now, &mut notices);
                *is_failing = outcome.is_err();
                faults.extend(outcome.err().map(|error| (name.clone(), error)));
                watch.renew(chain.family.paths_to_watch(), now);
                if chain.is_gone() && chain.family.is_gone() {
                    gone.push(name.clone());
                }
            }
            // Time must pass for an unfinished block even if its file is quiet.
            if !is_quiet || chain.bytes_behind() > 0 {
                self.waiting.insert(name.clone());
            }
        }
        if self.stdin.is_some() {
            self.waiting.insert(STDIN.into());
        }

        self.news.extend(notices.into_iter().map(News::File));
        for (name, error) in faults {
            self.note_fault(name, &error);
        }
        for name in gone {
            self.drop_log(&name);
            self.news.push(News::Gone(name));
        }
        std::mem::take(&mut self.news)
    }

    /// Every log, with how much it has to read. A pipe cannot tell.
    pub fn survey(&self) -> impl Iterator<Item = (&str, Unread)> {
        let files = self.followed.iter().map(|(name, followed)| {
            (name.as_str(), self.waiting.contains(name).then(|| followed.chain.unread()))
        });
        files.chain(self.stdin.iter().map(|_| (STDIN, Some(u64::MAX))))
    }

    /// Reads on in the next log that may have more and is wanted. Any text is in `buffer`.
    pub fn read(
        &mut self,
        is_wanted: impl Fn(&str) -> bool,
        buffer: &mut Vec<u8>,
        now: Duration,
    ) -> Option<Turn> {
        let later = self.waiting.range::<String, _>((self.next_turn.as_ref(), Bound::Unbounded));
        // There is one spare descriptor for reading, so whoever has it must finish.
        let has_the_spare = |name: &String| self.next_turn.as_ref() == Bound::Included(name);
        let mut in_turn = later.chain(&self.waiting);
        let log = in_turn.find(|name| has_the_spare(name) || is_wanted(name))?.clone();
        let reading = self.read_chunk(&log, buffer, now).unwrap_or_else(|error| {
            self.note_fault(log.clone(), &error);
            ReadEvent::Blocked
        });
        let is_flowing = log == STDIN && self.pipe().is_some_and(Pipe::is_flowing);
        if matches!(reading, ReadEvent::CaughtUp | ReadEvent::Blocked) && !is_flowing {
            self.waiting.remove(&log);
        }
        self.next_turn = match self.followed.get(&log) {
            Some(followed) if followed.chain.is_over_allowance() => Bound::Included(log.clone()),
            _ => Bound::Excluded(log.clone()),
        };
        Some(Turn { log, reading })
    }

    fn read_chunk(
        &mut self,
        name: &str,
        buffer: &mut Vec<u8>,
        now: Duration,
    ) -> io::Result<ReadEvent> {
        if let Some(followed) = self.followed.get_mut(name) {
            let reading = followed.chain.read(buffer, CHUNK, now);
            followed.is_failing |= reading.is_err();
            return reading;
        }
        self.stdin.as_mut().map_or(Ok(ReadEvent::CaughtUp), |pipe| pipe.read(buffer))
    }

    pub fn has_lane(&self, name: &str, lane: Lane) -> bool {
        self.followed.get(name).is_none_or(|followed| followed.chain.has_lane(lane))
    }

    /// The lane's text is delivered up to `offset`.
    pub fn confirm(&mut self, name: &str, lane: Lane, offset: u64) {
        if let Some(followed) = self.followed.get_mut(name) {
            followed.chain.confirm(lane, offset);
        } else if let Some(pipe) = self.stdin.as_mut().filter(|_| name == STDIN) {
            pipe.confirm(offset);
        }
    }

    /// Each log's notes must be as of the position that was last confirmed.
    pub fn checkpoint(&self, notes_of: impl Fn(&str) -> LogNotes) -> Vec<SavedLog> {
        let followed = self.followed.iter().map(|(name, Followed { chain, .. })| SavedLog {
            path: name.clone(),
            targets: chain.family.targets().map(|path| path.to_string_lossy().into()).collect(),
            files: chain.checkpoint(),
            unreadable: chain.unreadable().clone(),
            notes: notes_of(name),
        });
        self.dormant.values().cloned().chain(followed).collect()
    }

    pub fn bytes_behind(&self) -> u64 {
        let on_disk = self.followed.values().map(|followed| followed.chain.bytes_behind());
        on_disk.fold(self.pipe().map_or(0, Pipe::bytes_behind), u64::saturating_add)
    }

    pub fn count(&self) -> usize {
        self.followed.len() + usize::from(self.stdin.is_some())
    }

    /// The files, folders and links that cannot be read just now.
    pub fn unreadable(&self) -> usize {
        let files = self
            .followed
            .values()
            .map(|followed| followed.chain.unreadable().count() + usize::from(followed.is_failing));
        files.sum::<usize>() + self.unreadable_folders + self.dangling.reported()
    }

    /// Standard input, if it is followed.
    pub fn pipe(&self) -> Option<&Pipe> {
        self.stdin.as_ref()
    }

    /// Whether there was only standard input, and it is over.
    pub fn have_ended(&self) -> bool {
        self.patterns.is_empty() && self.pipe().is_some_and(Pipe::has_ended)
    }

    fn drop_log(&mut self, name: &str) {
        self.followed.remove(name);
        self.waiting.remove(name);
        self.faults.remove(name);
    }

    fn note_fault(&mut self, file: String, error: &io::Error) {
        let cause = error.to_string();
        if self.faults.insert(file.clone(), cause.clone()).as_ref() != Some(&cause) {
            self.news.push(News::File(FileNotice::Unreadable { file, cause }));
        }
    }
}
