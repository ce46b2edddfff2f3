//! Standard input as a log. It cannot be read again, so it has no saved position.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use crate::model::Log;
use crate::read::input::STDIN;
use crate::read::input::unpack::decode;
use crate::tail::live::{Lane, ReadEvent};

const CHUNK: usize = 64 << 10;
/// Long enough for a busy writer to refill the pipe.
const WAIT: Duration = Duration::from_millis(2);
/// A writer that keeps us waiting this long in all is no backlog, even if it never pauses.
const KEEPING_UP: Duration = Duration::from_millis(20);

type PipedBytes = io::Result<Vec<u8>>;

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Flowing,
    /// The last read found nothing.
    Dry,
    /// An error was read, and the end comes next.
    Failing,
    Ended,
    Failed,
}

pub struct Pipe {
    chunks: Receiver<PipedBytes>,
    flow: Flow,
    /// For text, since we were last caught up.
    waited: Duration,
    handed_out: u64,
    delivered: u64,
}

impl Pipe {
    /// Two readers, each of which gets all of it. Neither gets far ahead of the other.
    pub fn stdin() -> [Self; 2] {
        let [(one, first), (other, second)] = [(); 2].map(|()| mpsc::sync_channel(16));
        std::thread::spawn(move || forward(decode(io::stdin()), &[one, other]));
        [first, second].map(|chunks| Self {
            chunks,
            flow: Flow::Dry,
            waited: Duration::ZERO,
            handed_out: 0,
            delivered: 0,
        })
    }

    pub fn confirm(&mut self, offset: u64) {
        self.delivered = offset;
    }

    pub fn bytes_read(&self) -> u64 {
        self.handed_out
    }

    pub fn bytes_behind(&self) -> u64 {
        self.handed_out - self.delivered
    }

    pub fn is_flowing(&self) -> bool {
        self.flow == Flow::Flowing
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.flow, Flow::Ended | Flow::Failed)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.flow, Flow::Failing | Flow::Failed)
    }

    /// The end is one `Break`.
    pub fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<ReadEvent> {
        if self.has_ended() || self.waited >= KEEPING_UP {
            self.waited = Duration::ZERO;
            return Ok(ReadEvent::CaughtUp);
        }
        let began = Instant::now();
        match self.chunks.recv_timeout(WAIT) {
            Ok(Ok(chunk)) => {
                self.flow = Flow::Flowing;
                self.waited += began.elapsed();
                self.handed_out += chunk.len() as u64;
                *buffer = chunk;
                Ok(ReadEvent::Text { lane: Lane::default(), file: Log::named(STDIN) })
            }
            Ok(Err(error)) => {
                self.flow = Flow::Failing;
                Err(error)
            }
            Err(RecvTimeoutError::Timeout) => {
                if self.is_flowing() {
                    self.flow = Flow::Dry;
                }
                self.waited = Duration::ZERO;
                Ok(ReadEvent::CaughtUp)
            }
            Err(RecvTimeoutError::Disconnected) => {
                self.flow = if self.has_failed() { Flow::Failed } else { Flow::Ended };
                Ok(ReadEvent::Break { lane: Lane::default() })
            }
        }
    }
}

/// Runs on a thread of its own, since a read of a pipe cannot be given a deadline.
fn forward(mut source: impl Read, senders: &[SyncSender<PipedBytes>]) {
    let mut buffer = vec![0; CHUNK];
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return,
            Ok(length) => {
                if senders.iter().any(|it| it.send(Ok(buffer[..length].to_vec())).is_err()) {
                    return;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                let copy = || io::Error::new(error.kind(), error.to_string());
                senders.iter().for_each(|sender| _ = sender.send(Err(copy())));
                return;
            }
        }
    }
}
