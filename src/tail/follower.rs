//! The loop of `tail`: look, read, send, save.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::dispatch::Dispatch;
use super::incidents::Sentry;
use super::metrics::Metrics;
use super::notice::{Notice, Tell};
use super::relay::Relay;
use super::review::Review;
use super::saver::Saver;
use crate::Summary;
use crate::correlate::SETTLE;
use crate::model::{Finding, Slack};
use crate::otlp::send::Failure;
use crate::read::input::STDIN;
use crate::tail::follow::{SavedState, Start};

const POLL: Duration = Duration::from_millis(200);
const SAVE: Duration = Duration::from_secs(1);
/// How often memory that is no longer needed goes back to the system.
const TIDY: Duration = Duration::from_secs(5);
/// How long a stop waits for the receiver.
const DRAIN: Duration = Duration::from_secs(5);
/// How much of that goes on reading, and on waiting for other logs.
const LAST_CALL: Duration = Duration::from_millis(4500);

#[derive(PartialEq)]
enum WorkDone {
    /// There may be more to do at once.
    Made,
    /// Nothing more can be done until the receiver answers, or until the next look.
    Waited,
}

pub enum RunResult {
    Done,
    /// Some spans were not delivered.
    Failed,
    /// Standard input was read to its end and gave no span. The summary may show why.
    NothingInThePipe(Box<Summary>),
}

pub struct Follower {
    relay: Relay,
    sentry: Sentry,
    /// Standard input alone has no position.
    saver: Option<Saver>,
    review: Review,
    dispatch: Dispatch,
    metrics: Arc<Metrics>,
    tell: Tell,
    last_look: Instant,
    next_save: Instant,
    next_tidy: Instant,
    next_ticket: u64,
}

impl Follower {
    pub fn new(
        relay: Relay,
        sentry: Sentry,
        saver: Option<Saver>,
        review: Review,
        dispatch: Dispatch,
        metrics: Arc<Metrics>,
        tell: Tell,
    ) -> Self {
        let [last_look, next_save, next_tidy] = [Instant::now(); 3];
        Self {
            relay,
            sentry,
            saver,
            review,
            dispatch,
            metrics,
            tell,
            last_look,
            next_save,
            next_tidy,
            next_ticket: 0,
        }
    }

    pub fn run(mut self, start: Start, stop: &AtomicBool) -> Result<RunResult> {
        // Pages that wait to be returned are used again, and then stay resident however little they hold.
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
        self.look(start);
        if self.relay.logs.count() == 0 {
            (self.tell)(Notice::NoFileYet);
        }
        while self.dispatch.failure().is_none()
            && !stop.load(Ordering::Relaxed)
            && !self.have_logs_ended()
        {
            self.step();
        }
        if self.have_logs_ended() {
            self.give_up_waiting();
            self.sentry.give_up_waiting();
            self.save();
            self.send_incidents();
            while self.is_sending() && !stop.load(Ordering::Relaxed) {
                self.step();
            }
        }
        self.drain();
        self.finish()
    }

    /// Delivers what is written by now, if that can be done in time. What must wait longer for the
    /// rest of its trace is left for the next run, unless it came through a pipe.
    fn drain(&mut self) {
        let deadline = Instant::now() + DRAIN;
        self.look(Start::Beginning);
        let last_call = self.relay.now() + LAST_CALL.into();
        let mut caught_up = None;
        while self.dispatch.failure().is_none() && self.relay.now() < last_call {
            let is_busy = self.work() == WorkDone::Made || !self.dispatch.has_room();
            if !is_busy {
                let read_by = *caught_up.get_or_insert(self.relay.now());
                let relays = [&self.relay, &self.sentry.relay];
                if !relays.iter().any(|it| it.live.has_more_due(read_by, last_call)) {
                    break;
                }
            }
            self.step();
        }
        if self.is_pipe_undelivered() {
            self.give_up_waiting();
        }
        if self.saver.is_some() {
            self.sentry.wind_down();
        } else {
            self.sentry.give_up_waiting();
        }
        self.save();
        self.send_incidents();
        while self.is_sending() && Instant::now() < deadline {
            self.deliver(POLL);
        }
    }

    fn have_logs_ended(&self) -> bool {
        self.relay.logs.have_ended() && self.sentry.relay.logs.have_ended()
    }

    fn is_sending(&self) -> bool {
        self.dispatch.failure().is_none() && !self.dispatch.is_idle()
    }

    fn is_pipe_undelivered(&self) -> bool {
        self.relay.live.log(STDIN).is_some_and(|log| log.has_undelivered())
    }

    /// Looks and saves if it is time to. Then works, or else waits for the receiver.
    fn step(&mut self) {
        if self.until_next_look().is_zero() {
            self.look(Start::Beginning);
        }
        if Instant::now() >= self.next_save || self.sentry.lookout.outbox.has_unsaved() {
            self.save();
        }
        let progress = self.work();
        if progress == WorkDone::Waited && Instant::now() >= self.next_tidy {
            self.tidy();
        }
        self.deliver(if progress == WorkDone::Made {
            Duration::ZERO
        } else {
            self.until_next_look()
        });
    }

    fn save(&mut self) {
        if let Some(saver) = &mut self.saver {
            saver.save_or_warn(state(&mut self.relay, &self.sentry));
        }
        self.sentry.lookout.outbox.note_saved();
        self.next_save = Instant::now() + SAVE;
    }

    /// The allocator returns freed memory only as it is used, and an idle process hardly uses it.
    fn tidy(&mut self) {
        self.relay.live.release_slack();
        self.sentry.relay.live.release_slack();
        mimalloc::collect(true);
        self.next_tidy = Instant::now() + TIDY;
    }

    fn until_next_look(&self) -> Duration {
        let pause = if self.relay.live.is_settling() { SETTLE.into() } else { POLL };
        pause.saturating_sub(self.last_look.elapsed())
    }

    /// Goes on during an outage too, since an open file can be read after it is deleted.
    fn look(&mut self, start: Start) {
        for news in self.relay.look(start) {
            if news.is_gap() {
                self.metrics.gaps.inc();
            }
            (self.tell)(Notice::Files(news));
        }
        self.sentry.look(start);
        self.last_look = Instant::now();
        self.metrics.looked(&self.relay.logs);
        self.review.note_visibility(&self.relay.live);
    }

    /// Incidents are found during an outage of the receiver too.
    fn work(&mut self) -> WorkDone {
        let mut has_more = self.sentry.work();
        if self.dispatch.has_room() {
            self.send_incidents();
            has_more |= self.work_on_spans();
        }
        if has_more { WorkDone::Made } else { WorkDone::Waited }
    }

    /// Reads a little of each log, and sends what is then ready. Returns whether there may be more.
    fn work_on_spans(&mut self) -> bool {
        // What goes to the correlator makes room for more, so a turn is tried after that too.
        let has_read = self.relay.read();
        let findings = self.relay.live.findings(self.next_ticket);
        self.send(findings);
        has_read || self.relay.read()
    }

    fn send_incidents(&mut self) {
        let incidents = self.sentry.lookout.outbox.take(self.next_ticket);
        if !incidents.is_empty() {
            self.dispatch.add(self.next_ticket, &incidents);
            self.next_ticket += 1;
        }
    }

    fn give_up_waiting(&mut self) {
        let findings = self.relay.live.last_findings(self.next_ticket);
        self.send(findings);
    }

    fn send(&mut self, findings: Vec<Finding>) {
        for (kind, damage) in self.relay.live.take_damage() {
            self.review.note_damage(kind, damage);
        }
        if !findings.is_empty() {
            self.dispatch.add(self.next_ticket, &self.review.select(findings));
            self.next_ticket += 1;
        }
    }

    fn deliver(&mut self, wait: Duration) {
        for ticket in self.dispatch.advance(wait) {
            self.relay.live.acknowledge(ticket);
            self.sentry.lookout.outbox.acknowledge(ticket);
        }
    }

    fn finish(mut self) -> Result<RunResult> {
        let ending = match self.dispatch.failure() {
            None => StopCause::Stopped,
            Some(Failure::OutputClosed) => StopCause::OutputClosed,
            Some(failure) => {
                (self.tell)(Notice::GaveUp(failure, self.dispatch.transport()));
                StopCause::Failed
            }
        };
        let saved = state(&mut self.relay, &self.sentry);
        let incidents = if ending == StopCause::OutputClosed { 0 } else { saved.incidents.left() };
        if let Some(saver) = &mut self.saver {
            saver.save(saved)?;
        }
        let piped = self.relay.logs.pipe().map_or(0, |pipe| pipe.bytes_behind());
        (self.tell)(Notice::Stopped {
            sent: self.metrics.spans_sent.get(),
            rejected: self.metrics.spans_rejected.get(),
            on_disk: self.relay.logs.bytes_behind() - piped,
            piped: if ending == StopCause::OutputClosed { 0 } else { piped },
            incidents,
        });
        Ok(self.result(ending))
    }

    fn result(self, ending: StopCause) -> RunResult {
        let pipe = self.relay.logs.pipe();
        let is_pipe_lost = pipe.is_some_and(|pipe| pipe.has_failed())
            || self.is_pipe_undelivered()
            || (self.saver.is_none() && self.sentry.lookout.outbox.spans().next().is_some());
        if ending == StopCause::Failed || (ending == StopCause::Stopped && is_pipe_lost) {
            return RunResult::Failed;
        }
        let Some((pipe, account)) = pipe.filter(|pipe| pipe.has_ended()).zip(self.review.account)
        else {
            return RunResult::Done;
        };
        // A pipe that was read to its end is judged as `replay` would judge it.
        if self.metrics.spans_rejected.get() > 0 {
            RunResult::Failed
        } else if self.metrics.spans_sent.get() == 0 && ending == StopCause::Stopped {
            RunResult::NothingInThePipe(account.finish(pipe.bytes_read()).into())
        } else {
            RunResult::Done
        }
    }
}

fn state(relay: &mut Relay, sentry: &Sentry) -> SavedState {
    SavedState { spans: relay.checkpoint(), incidents: sentry.lookout.saved() }
}

#[derive(Clone, Copy, PartialEq)]
enum StopCause {
    /// By a signal, or by the end of standard input.
    Stopped,
    /// Whoever read our output has had enough, as `head` does.
    OutputClosed,
    Failed,
}
