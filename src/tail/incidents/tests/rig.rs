//! A lookout over logs in memory, which are written as they once were, by a clock of the test's own.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::super::lookout::Lookout;
use super::super::vigil::Haste;
use super::super::{Bulletin, SavedIncidents, Standings};
use crate::correlate::EtcdState;
use crate::model::{Duration, Filter, IncidentSpan, Instant, Log, SECOND};
use crate::parse::Demand;
use crate::render::wording::incident_span;
use crate::tail::live::{Lane, Live, LogNotes, ReadEvent};

const POLL: Duration = Duration::millis(500);
const CHUNK: usize = 64 << 10;

pub struct Capture {
    pub paths: Vec<PathBuf>,
    logs: Vec<TimedLog>,
    pub start: Instant,
    pub end: Instant,
}

struct TimedLog {
    name: String,
    text: Vec<u8>,
    /// When each line was written, and where it ends.
    lines: Vec<(Instant, usize)>,
}

impl TimedLog {
    fn length_at(&self, time: Instant) -> usize {
        let count = self.lines.partition_point(|line| line.0 <= time);
        self.lines[..count].last().map_or(0, |line| line.1)
    }
}

impl Capture {
    /// Has one more line written into that log at `time`, whatever time it states.
    pub fn insert(&mut self, log: &str, time: Instant, line: &str) {
        let log = self.logs.iter_mut().find(|it| it.name.ends_with(log)).unwrap();
        let place = log.lines.partition_point(|line| line.0 <= time);
        let offset = log.lines[..place].last().map_or(0, |line| line.1);
        log.text.splice(offset..offset, line.bytes());
        log.lines.insert(place, (time, offset));
        log.lines[place..].iter_mut().for_each(|it| it.1 += line.len());
    }

    /// Saves the logs in `folder` as they stood at `time`.
    pub fn save_as_of(&self, time: Instant, folder: &Path) -> Vec<PathBuf> {
        let save = |log: &TimedLog| {
            let path = folder.join(Path::new(&log.name).file_name().unwrap());
            std::fs::write(&path, &log.text[..log.length_at(time)]).unwrap();
            path
        };
        self.logs.iter().map(save).collect()
    }

    /// The folder's logs, which are all in UTC and of one year.
    pub fn of(folder: &str) -> Self {
        let is_a_log = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_str().unwrap();
            name.contains(".log") || name.starts_with("audit")
        };
        let paths = glob::glob(&format!("{folder}/*")).unwrap().map(Result::unwrap);
        Self::of_files(paths.filter(is_a_log).collect())
    }

    pub fn of_files(paths: Vec<PathBuf>) -> Self {
        let read = |path: &PathBuf| {
            let (bytes, mut text) = (std::fs::read(path).unwrap(), Vec::new());
            let unpacked = flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut text);
            if unpacked.is_ok() { text } else { bytes }
        };
        let texts = Vec::from_iter(paths.iter().map(read));
        let stated = Regex::new(
            r#"(?:^\{"level":"\w+","ts":"|"stageTimestamp":"|^\S+\[)([\d-]{10}T[\d:.]+)Z"#,
        )
        .unwrap();
        let header = Regex::new(r"^[IWEF](\d\d)(\d\d) ([\d:.]+)").unwrap();
        let year =
            texts.iter().find_map(|text| Some(stated.captures(text)?[1][..4].to_vec())).unwrap();
        let time_of = |line: &[u8]| {
            let of_klog = |it: regex::bytes::Captures<'_>| {
                [&year[..], b"-", &it[1], b"-", &it[2], b"T", &it[3]].concat()
            };
            let text = header
                .captures(line)
                .map(of_klog)
                .or_else(|| Some(stated.captures(line)?[1].to_vec()))?;
            Some(Instant::from(humantime::parse_rfc3339_weak(str::from_utf8(&text).ok()?).ok()?))
        };
        let mut logs = Vec::new();
        for (path, text) in paths.iter().zip(texts) {
            let (mut time, mut end, mut lines) = (Instant::MIN, 0, Vec::new());
            for line in text.split_inclusive(|&byte| byte == b'\n') {
                (time, end) = (time.max(time_of(line).unwrap_or(time)), end + line.len());
                lines.push((time, end));
            }
            logs.push(TimedLog { name: path.to_str().unwrap().into(), text, lines });
        }
        let times = || {
            logs.iter().flat_map(|log| &log.lines).map(|it| it.0).filter(|&it| it > Instant::MIN)
        };
        Self { paths, start: times().min().unwrap(), end: times().max().unwrap(), logs }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    logs: BTreeMap<String, (usize, LogNotes)>,
    etcd: EtcdState,
}

pub struct Rig<'a> {
    capture: &'a Capture,
    /// The wall clock. The logs are written up to it.
    pub now: Instant,
    live: Live,
    lookout: Lookout<Position>,
    /// For each log, where this run began to read, and how far it has got.
    read: Vec<(usize, usize)>,
    saved: String,
    pub standings: Standings,
    pub are_acknowledgements_lost: bool,
    /// Each with when it first came. A resend that is the same is not listed.
    pub received: Vec<(Instant, IncidentSpan)>,
    pub bulletins: Vec<(Instant, Bulletin)>,
}

impl<'a> Rig<'a> {
    pub fn new(capture: &'a Capture, now: Instant) -> Self {
        let saved = serde_json::to_string(&SavedIncidents::<Position>::default()).unwrap();
        let (live, lookout, read) = resumed(capture, &saved, now);
        let (standings, are_acknowledgements_lost, received, bulletins) = Default::default();
        Self {
            capture,
            now,
            live,
            lookout,
            read,
            saved,
            standings,
            are_acknowledgements_lost,
            received,
            bulletins,
        }
    }

    /// Only what was saved is left.
    pub fn kill(&mut self) {
        (self.live, self.lookout, self.read) = resumed(self.capture, &self.saved, self.now);
    }

    /// As a kill, after which all that was written is gone.
    pub fn kill_and_delete_the_logs(&mut self) {
        self.kill();
        self.read = self.capture.logs.iter().map(|log| (log.text.len(), log.text.len())).collect();
    }

    pub fn run_until(&mut self, end: Instant) {
        while self.now < end {
            self.poll();
            self.now = self.now + POLL;
        }
    }

    fn poll(&mut self) {
        let logs = &self.capture.logs;
        let written =
            logs.iter().zip(&self.read).map(|(log, at)| log.length_at(self.now).max(at.1));
        let written = Vec::from_iter(written);
        let unread = |index: usize| Some((written[index] - self.read[index].1) as u64);
        self.live.look(self.now, logs.iter().enumerate().map(|(at, log)| (&*log.name, unread(at))));
        let mut waiting = BTreeSet::from_iter(0..logs.len());
        loop {
            let wanted = Vec::from_iter(
                waiting.iter().copied().filter(|&at| self.live.wants(&logs[at].name)),
            );
            for &at in &wanted {
                if !self.read_on(at, written[at]) {
                    waiting.remove(&at);
                }
            }
            let findings = self.live.findings(0);
            let has_moved = !wanted.is_empty() || !findings.is_empty();
            self.live.acknowledge(0);
            self.lookout.take_from(&self.live, findings, self.now);
            self.lookout.keep_a_bookmark(|| position(self.capture, &self.live, &self.read));
            if !has_moved {
                break;
            }
        }
        if !self.live.is_behind() && self.now.floor(POLL) == self.now.floor(SECOND) {
            self.standings = self.lookout.review(&self.live, Haste::None);
            self.save_and_send();
        }
    }

    /// Returns whether there was any text.
    fn read_on(&mut self, index: usize, written: usize) -> bool {
        let (log, read) = (&self.capture.logs[index], &mut self.read[index].1);
        let text = &log.text[*read..written.min(*read + CHUNK)];
        *read += text.len();
        let file = Arc::new(Log {
            continues: true,
            ..crate::parse::envelope::log_at(&log.name, &log.name)
        });
        let event = if text.is_empty() {
            ReadEvent::CaughtUp
        } else {
            ReadEvent::Text { lane: Lane::default(), file }
        };
        self.live.log_mut(&log.name).unwrap().take(event, text);
        !text.is_empty()
    }

    fn save_and_send(&mut self) {
        self.saved = serde_json::to_string(&self.lookout.saved()).unwrap();
        self.lookout.outbox.note_saved();
        for span in self.lookout.outbox.take(0) {
            if self.received.iter().all(|(_, known)| *known != span) {
                self.received.push((self.now, span));
            }
        }
        if !self.are_acknowledgements_lost {
            self.lookout.outbox.acknowledge(0);
        }
        self.bulletins.extend(self.lookout.bulletins.drain(..).map(|it| (self.now, it)));
    }

    pub fn room(&self) -> usize {
        self.lookout.room()
    }

    pub fn recent_incidents(&self) -> i64 {
        self.standings.incidents.values().map(|&(_, recent)| recent).sum()
    }
}

fn position(capture: &Capture, live: &Live, read: &[(usize, usize)]) -> Position {
    let of_log = |(log, &(base, _)): (&TimedLog, &(usize, usize))| {
        let offset = live.positions().find(|it| it.0 == log.name).map_or(0, |it| it.2 as usize);
        (log.name.clone(), (base + offset, live.log(&log.name).unwrap().notes()))
    };
    Position {
        logs: capture.logs.iter().zip(read).map(of_log).collect(),
        etcd: live.memory().clone(),
    }
}

fn resumed(
    capture: &Capture,
    saved: &str,
    now: Instant,
) -> (Live, Lookout<Position>, Vec<(usize, usize)>) {
    let saved: SavedIncidents<Position> = serde_json::from_str(saved).unwrap();
    let Position { logs, etcd } = saved.position.clone();
    let offsets = capture.logs.iter().map(|log| logs.get(&log.name).map_or(0, |it| it.0));
    let read = offsets.map(|offset| (offset, offset)).collect();
    let notes = logs.into_iter().map(|(name, (_, notes))| (name, notes)).collect();
    let live = Live::new(Demand::WithLoad, None, capture.logs.len(), notes, etcd);
    (live, Lookout::new(saved, Filter::default(), incident_span, now), read)
}
