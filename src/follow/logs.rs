//! All the logs that are being followed: finding new ones, taking turns, dropping those that are gone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::chain::{Chain, Notice, Reading};
use super::disk::{DiskFamily, target_of};
use super::patterns::Patterns;
use super::pipe::Pipe;
use super::state::SavedLog;
use super::stream::Stream;
use crate::input::STDIN;
use crate::pipeline::Summary;
use crate::trace::{Trace, Zone};

const CHUNK: usize = 64 << 10;
/// What one log may read in its turn.
const CHUNKS_IN_A_TURN: usize = 4;

enum Supply {
    Files(Box<Chain<DiskFamily>>),
    Pipe(Pipe),
}

struct Log {
    supply: Supply,
    stream: Stream,
    is_caught_up: bool,
}

/// What an operator should know.
pub enum News {
    Found(String),
    Gone(String),
    /// A link was turned to another log while we were down.
    Moved {
        link: String,
        from: String,
    },
    Notice(Notice),
}

pub struct Logs {
    patterns: Patterns,
    zone: Option<Zone>,
    logs: BTreeMap<String, Log>,
    /// Saved logs that the patterns have not led to. They are stored again untouched.
    dormant: BTreeMap<String, SavedLog>,
    /// The last fault of each path, so that it is told once.
    faults: BTreeMap<String, String>,
    last_read: String,
    buffer: Vec<u8>,
    pub news: Vec<News>,
}

impl Logs {
    pub fn new(patterns: Patterns, saved: Vec<SavedLog>, zone: Option<Zone>) -> Self {
        let dormant = saved.into_iter().map(|log| (log.path.clone(), log)).collect();
        let (logs, faults) = (BTreeMap::new(), BTreeMap::new());
        Self {
            patterns,
            zone,
            logs,
            dormant,
            faults,
            last_read: String::new(),
            buffer: Vec::new(),
            news: Vec::new(),
        }
    }

    pub fn follow_stdin(&mut self) {
        let stream = Stream::new(STDIN, self.zone);
        self.logs.insert(
            STDIN.into(),
            Log { supply: Supply::Pipe(Pipe::stdin()), stream, is_caught_up: false },
        );
    }

    /// Finds new logs, which start at their end if asked to, and new files.
    pub fn refresh(&mut self, now: Duration, skips_to_end: bool) {
        let mut faults = Vec::new();
        // A saved log whose files are all gone must be looked at too, to report the gap.
        let is_covered = |log: &&SavedLog| {
            let mut names = log.files.iter().map(|file| &file.name).chain([&log.path]);
            names.any(|name| self.patterns.covers(name.as_ref()))
        };
        let saved = self.dormant.values().filter(is_covered).map(|log| PathBuf::from(&log.path));
        let paths: Vec<PathBuf> = saved
            .chain(self.patterns.live_paths(|path, error| {
                faults.push((path.display().to_string(), error.to_string()))
            }))
            .collect();
        paths.into_iter().for_each(|path| self.follow(path, now, skips_to_end));
        let mut notices = Vec::new();
        for (path, log) in &mut self.logs {
            log.is_caught_up = false;
            if let Supply::Files(chain) = &mut log.supply
                && let Err(error) = chain.refresh(now, &mut notices)
            {
                faults.push((path.clone(), error.to_string()));
            }
        }
        self.news.extend(notices.into_iter().map(News::Notice));
        faults.into_iter().for_each(|(path, cause)| self.note_fault(path, cause));
        let is_over = |path: &String, log: &mut Log| {
            let is_gone = matches!(&log.supply, Supply::Files(chain) if chain.is_gone())
                && !Path::new(path).exists();
            if is_gone {
                log.stream.handle(&Reading::Break, &[], now);
            }
            is_gone && log.stream.undelivered_bytes() == 0
        };
        self.news.extend(self.logs.extract_if(.., is_over).map(|(path, _)| News::Gone(path)));
    }

    /// Reads on in the next log that may have more. Nothing when all have been read to their end.
    pub fn read(&mut self, ticket: u64, now: Duration) -> Option<(Vec<Trace>, Summary)> {
        let waiting =
            || self.logs.iter().filter(|(_, log)| !log.is_caught_up).map(|(path, _)| path);
        self.last_read =
            waiting().find(|path| **path > self.last_read).or_else(|| waiting().next())?.clone();
        let log = self.logs.get_mut(&self.last_read)?;
        let mut fault = None;
        for _ in 0..CHUNKS_IN_A_TURN {
            let reading = match &mut log.supply {
                Supply::Files(chain) => {
                    chain.next_file().into_iter().for_each(|file| log.stream.turn_to(file));
                    chain.read(&mut self.buffer, CHUNK)
                }
                Supply::Pipe(pipe) => pipe.read(&mut self.buffer),
            };
            let reading = reading
                .map_err(|error| fault = Some(error.to_string()))
                .unwrap_or(Reading::Blocked);
            log.stream.handle(&reading, &self.buffer, now);
            if matches!(reading, Reading::CaughtUp | Reading::Blocked) {
                log.is_caught_up = true;
                break;
            }
        }
        let read = (log.stream.take(ticket), log.stream.parser.take_summary());
        fault.into_iter().for_each(|cause| self.note_fault(self.last_read.clone(), cause));
        Some(read)
    }

    pub fn acknowledge(&mut self, ticket: u64) {
        self.logs.values_mut().for_each(|log| log.stream.acknowledge(ticket));
    }

    pub fn checkpoint(&mut self) -> Vec<SavedLog> {
        let mut saved: Vec<SavedLog> = self.dormant.values().cloned().collect();
        saved.extend(self.chains().map(|(path, chain, stream)| {
            SavedLog {
                path: path.clone(),
                targets: chain
                    .family
                    .targets
                    .iter()
                    .map(|target| target.to_string_lossy().into_owned())
                    .collect(),
                files: chain.checkpoint(stream.position()),
            }
        }));
        saved
    }

    pub fn bytes_behind(&mut self) -> u64 {
        let unread = self.chains().map(|(_, chain, _)| chain.unread()).fold(0, u64::saturating_add);
        self.logs
            .values()
            .map(|log| log.stream.undelivered_bytes())
            .fold(unread, u64::saturating_add)
    }

    pub fn count(&self) -> usize {
        self.logs.len()
    }

    /// Standard input, if it is followed.
    pub fn pipe(&self) -> Option<(&Pipe, &Stream)> {
        let log = self.logs.get(STDIN)?;
        let Supply::Pipe(pipe) = &log.supply else { return None };
        Some((pipe, &log.stream))
    }

    /// Whether there was only standard input, and it is over.
    pub fn have_ended(&self) -> bool {
        self.patterns.is_empty() && self.pipe().is_some_and(|(pipe, _)| pipe.has_ended)
    }

    fn chains(&mut self) -> impl Iterator<Item = (&String, &mut Chain<DiskFamily>, &Stream)> {
        self.logs.iter_mut().filter_map(|(path, log)| match &mut log.supply {
            Supply::Files(chain) => Some((path, &mut **chain, &log.stream)),
            Supply::Pipe(_) => None,
        })
    }

    fn follow(&mut self, path: PathBuf, now: Duration, skips_to_end: bool) {
        let name = path.to_string_lossy().into_owned();
        if self.logs.contains_key(&name) {
            return;
        }
        // A link and its target are one log.
        let target = target_of(&path).unwrap_or_else(|| path.clone());
        if self.chains().any(|(_, chain, _)| chain.family.targets.contains(&target)) {
            return;
        }
        let (targets, files) = self
            .dormant
            .remove(&name)
            .map(|saved| (saved.targets, saved.files))
            .unwrap_or_default();
        // The link may have led to other files meanwhile, and nothing shows which.
        if let Some(last) = targets
            .last()
            .filter(|&last| path.is_symlink() && path.exists() && Path::new(last) != target)
        {
            self.news.push(News::Moved { link: name.clone(), from: last.clone() });
        }
        let family = DiskFamily::new(path, targets.into_iter().map(PathBuf::from).collect());
        let mut chain = Chain::new(family, files, now);
        chain.skips_to_end = skips_to_end;
        let (supply, stream) = (Supply::Files(Box::new(chain)), Stream::new(&name, self.zone));
        self.logs.insert(name.clone(), Log { supply, stream, is_caught_up: false });
        self.news.push(News::Found(name));
    }

    fn note_fault(&mut self, file: String, cause: String) {
        if self.faults.insert(file.clone(), cause.clone()).as_ref() != Some(&cause) {
            self.news.push(News::Notice(Notice::Unreadable { file, cause }));
        }
    }
}
