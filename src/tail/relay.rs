//! Carries bytes from the logs to the pipeline, and positions back.

use std::time::{Duration, SystemTime};

use crate::model::Instant;
use crate::tail::follow::{Checkpoint, Logs, News, Start, Turn};
use crate::tail::live::Live;

pub struct Relay {
    pub logs: Logs,
    pub live: Live,
    buffer: Vec<u8>,
    began: std::time::Instant,
    began_at: Instant,
}

impl Relay {
    pub fn new(logs: Logs, live: Live) -> Self {
        let (began, began_at) = (std::time::Instant::now(), Instant::from(SystemTime::now()));
        Self { logs, live, buffer: Vec::new(), began, began_at }
    }

    /// The wall clock, as if nobody ever set it.
    pub fn now(&self) -> Instant {
        self.after(self.began.elapsed())
    }

    fn after(&self, elapsed: Duration) -> Instant {
        self.began_at + elapsed.into()
    }

    pub fn look(&mut self, start: Start) -> Vec<News> {
        self.confirm();
        let elapsed = self.began.elapsed();
        let news = self.logs.refresh(elapsed, start);
        self.live.look(self.after(elapsed), self.logs.survey());
        news
    }

    /// Gives the logs turns enough to read a little of each and find its end, so that all can be
    /// caught up at once however many there are. Returns whether any had a turn.
    pub fn read(&mut self) -> bool {
        let turns = 2 * self.logs.count();
        (0..turns).take_while(|_| self.take_turn()).count() > 0
    }

    fn take_turn(&mut self) -> bool {
        let is_wanted = |name: &str| self.live.wants(name);
        let chunk = self.logs.read(is_wanted, &mut self.buffer, self.began.elapsed());
        let Some(Turn { log: name, reading }) = chunk else { return false };
        if let Some(log) = self.live.log_mut(&name) {
            log.keep_lanes(|lane| self.logs.has_lane(&name, lane));
            log.take(reading, &self.buffer);
        }
        true
    }

    pub fn confirm(&mut self) {
        for (name, lane, offset) in self.live.positions() {
            self.logs.confirm(name, lane, offset);
        }
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.confirm();
        let notes_of = |name: &str| self.live.log(name).map(|log| log.notes()).unwrap_or_default();
        Checkpoint { logs: self.logs.checkpoint(notes_of), etcd: self.live.memory().clone() }
    }
}
